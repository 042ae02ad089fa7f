import type { Duplex } from 'node:stream';
import { type ErrorWithReasonCode, MqttClient } from 'mqtt';
import { createWebSocketStream, WebSocket } from 'ws';
import { giveUp, retryLater } from '../../connector/retry.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { drained, whenClosed } from '../../runtime/flow.js';
import { networkLimits } from '../limits.js';
import { connectTo } from '../tls.js';
import { varintSize } from './fields.js';
import type { MqttHost } from './host.js';
import { Link, type Receiver } from './link.js';
import type { Publish, QoS } from './packets.js';
import type { RemotePlan } from './plan.js';
import { HangUpError, SendWindow } from './window.js';

const DEFAULT_KEEPALIVE_SECONDS = 30;
const CONNECT_MILLISECONDS = 10_000;
const SUBSCRIBE_MILLISECONDS = 5000;
const EXPIRY_BYTES = 5;
const NEVER_EXPIRES = 0xffff_ffff;
/** The reason codes of MQTT 5 that may be due to one message: not authorized, topic invalid, too large, bad payload. */
const REFUSALS_OF_MESSAGE = [0x87, 0x90, 0x95, 0x99];

export type SubscribeAnswer =
  | { readonly kind: 'granted'; readonly qos: QoS }
  | { readonly kind: 'refused'; readonly reason: string }
  | { readonly kind: 'unanswered' };

export interface ConnectionOptions {
  readonly clientId: string;
  readonly isClean: boolean;
  /** Called when the broker has accepted the connection, before any message. */
  readonly receiver: (isSessionPresent: boolean) => Receiver;
}

/** One connection to an outside broker. It is never made again, so nothing is sent again behind its caller's back. */
export class Connection {
  /** Resolves, with the cause, when the connection has failed or ended. */
  readonly ended: Promise<EdgehouseError>;
  /** Rejects if the broker cannot be reached or refuses. */
  readonly opened: Promise<void>;
  private readonly link: Link;
  private readonly client: MqttClient;
  private readonly waiting = new Set<(error: Error) => void>();
  private readonly label: string;
  private readonly window = new SendWindow();
  /** Rings when no acknowledgement has come for a while. */
  private readonly stall = setTimeout(() => this.onStall(), networkLimits.stallMilliseconds).unref();
  private maxPacketBytes = Number.POSITIVE_INFINITY;
  private isGivenUp = false;

  constructor(engine: MqttHost, plan: RemotePlan, { clientId, isClean, receiver }: ConnectionOptions) {
    const { label, version, username, password, keepalive = DEFAULT_KEEPALIVE_SECONDS } = plan.address;
    const link = new Link(engine, socketFor(plan), { isVersion5: version === 5 });
    const client = new MqttClient(() => link, {
      protocolVersion: version === 5 ? 5 : 4,
      properties: version === 5 && !isClean ? { sessionExpiryInterval: NEVER_EXPIRES } : undefined,
      clientId,
      clean: isClean,
      username,
      password,
      keepalive,
      connectTimeout: CONNECT_MILLISECONDS,
      reconnectPeriod: 0,
      resubscribe: false,
      writeCache: false,
    });
    this.label = label;
    this.link = link;
    this.client = client;
    // The answer to a ping can lie behind any number of messages, and those show as well that the broker is there.
    client.onKeepaliveTimeout = (): void => {
      if (link.silentMilliseconds > keepalive * 1000) this.giveUpOn('it did not answer a ping');
      else {
        client.sendPing();
        client.reschedulePing(true);
      }
    };
    this.ended = this.watch();
    this.opened = this.answered((resolve) =>
      client.once('connect', ({ sessionPresent, properties }) => {
        this.window.capacity = properties?.receiveMaximum ?? this.window.capacity;
        this.maxPacketBytes = properties?.maximumPacketSize ?? this.maxPacketBytes;
        link.open(receiver(sessionPresent));
        resolve();
      }),
    );
  }

  get hasEnded(): boolean {
    return this.link.destroyed;
  }

  /** `onLateAnswer` is called if the broker answers after this has given up. */
  subscribe(filter: string, qos: QoS, onLateAnswer?: () => void): Promise<SubscribeAnswer> {
    const { link, client } = this;
    return this.answered((resolve) => {
      let isLate = false;
      const timer = setTimeout(() => {
        if (link.destroyed) return;
        // The answer may lie unread behind messages that wait for the disk.
        isLate = !link.socket.isPaused();
        if (isLate) resolve({ kind: 'unanswered' });
        else timer.refresh();
      }, SUBSCRIBE_MILLISECONDS).unref();
      client.subscribe(filter, { qos }, (error, grants) => {
        clearTimeout(timer);
        if (link.destroyed) return;
        if (isLate) onLateAnswer?.();
        else if (error) resolve({ kind: 'refused', reason: error.message.replace(/^Subscribe error: /, '') });
        else resolve({ kind: 'granted', qos: grants?.[0].qos as QoS });
      });
    });
  }

  unsubscribe(filters: string[]): Promise<void> {
    return this.answered((resolve) => this.client.unsubscribe(filters, () => this.link.destroyed || resolve()));
  }

  /** A message that still waits for its turn when the signal aborts is not sent. */
  async publish({ topic, payload, qos, retained, properties }: Publish, signal?: AbortSignal): Promise<void> {
    const { link, window, label, maxPacketBytes } = this;
    signal?.throwIfAborted();
    const messageExpiryInterval = properties?.expirySeconds;
    const expiry = messageExpiryInterval === undefined ? undefined : { messageExpiryInterval };
    const bytes = packetBytes(topic, payload, qos, expiry ? EXPIRY_BYTES : 0);
    if (bytes > maxPacketBytes)
      throw giveUp(`The broker ${label} takes packets of up to ${maxPacketBytes} bytes, and this one has ${bytes}.`);
    let isProbe = false;
    const refusal = await this.answered<Error | undefined>((resolve) => {
      const send = (done: (error?: Error) => void): unknown =>
        this.client.publish(
          topic,
          payload,
          { qos, retain: retained, properties: expiry },
          (error) => link.destroyed || done(error ?? undefined),
        );
      if (qos === 0) return send(resolve);
      return window.enter(bytes, () => {
        const done = (error?: Error): void => {
          isProbe = false;
          this.stall.refresh();
          window.leave(bytes, !error);
          resolve(error);
        };
        isProbe = window.probeBytes !== undefined;
        if (window.underWay === 1) this.stall.refresh();
        if (signal?.aborted) queueMicrotask(() => done(signal.reason));
        else send(done);
      });
    }).catch((error) => {
      if (!this.hasHungUp) throw error;
      const hint = isProbe ? ` A message of ${bytes} bytes was under way, which may be over its limit.` : '';
      throw new HangUpError(error.reason + hint, isProbe);
    });
    if (!refusal) return;
    signal?.throwIfAborted();
    const reason = `The broker ${label} refused a message: ${refusal.message}.`;
    throw REFUSALS_OF_MESSAGE.includes((refusal as ErrorWithReasonCode).code) ? giveUp(reason, 2) : retryLater(reason);
  }

  /** Whether it ended as a broker does on a message that is too large, rather than by going silent or being closed. */
  get hasHungUp(): boolean {
    return this.hasEnded && !this.isGivenUp && this.window.probeBytes !== undefined;
  }

  /** Takes no more messages, and resolves once those taken have been acknowledged. */
  finish(): Promise<void> {
    return this.link.finish();
  }

  async close(): Promise<void> {
    const { link, client } = this;
    this.isGivenUp = true;
    await link.finish();
    if (client.connected) {
      client.end();
      await drained(whenClosed(link.socket));
    }
    link.socket.destroy();
    await this.ended;
  }

  private onStall(): void {
    const { socket } = this.link;
    if (this.window.underWay === 0) return;
    // A large or backed-up message may still be on its way, and keepalive tells if the line is dead.
    if (socket.writableLength > 0 || socket.isPaused()) this.stall.refresh();
    else this.giveUpOn(`it left a message unacknowledged for ${networkLimits.stallMilliseconds / 1000} s`);
  }

  private giveUpOn(cause: string): void {
    this.isGivenUp = true;
    this.link.destroy(new Error(cause));
  }

  private async watch(): Promise<EdgehouseError> {
    const { link, client } = this;
    let cause: string | undefined;
    const fail = (error: Error): void => {
      // A name with several addresses fails with one error for each.
      cause ??= messageOf(error instanceof AggregateError ? error.errors[0] : error).trim();
      link.destroy();
    };
    link.on('error', fail).on('end', () => link.destroy());
    client.on('error', fail);
    client.on('disconnect', ({ reasonCode }) => fail(new Error(`it ended the connection with code ${reasonCode}`)));
    await whenClosed(link);
    clearTimeout(this.stall);
    const error = new EdgehouseError(
      'unavailable',
      `The broker ${this.label} is offline: ${cause ?? 'the connection closed'}.`,
    );
    for (const reject of this.waiting) reject(error);
    client.end(true);
    return error;
  }

  /** Rejects if the connection ends before the answer. */
  private async answered<T = void>(ask: (resolve: (value: T) => void) => void): Promise<T> {
    if (this.link.destroyed) throw await this.ended;
    return new Promise((resolve, reject) => {
      this.waiting.add(reject);
      ask((value) => {
        this.waiting.delete(reject);
        resolve(value);
      });
    });
  }
}

/** As MQTT 5 counts it. */
function packetBytes(topic: string, payload: Buffer, qos: QoS, propertyBytes: number): number {
  const body = 2 + Buffer.byteLength(topic) + (qos > 0 ? 2 : 0) + 1 + propertyBytes + payload.length;
  return 1 + varintSize(body) + body;
}

function socketFor({ address, certificates }: RemotePlan): Duplex {
  const { webSocketUrl, isSecure } = address;
  if (!webSocketUrl) return connectTo(address, isSecure ? certificates : undefined);
  return createWebSocketStream(new WebSocket(webSocketUrl, 'mqtt', { ...certificates, perMessageDeflate: false }));
}
