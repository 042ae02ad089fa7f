import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { type IClientPublishOptions, MqttClient } from 'mqtt';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import type { Engine } from '../../runtime/engine.js';
import { drained, whenClosed } from '../../runtime/flow.js';
import { networkLimits } from '../limits.js';
import { Link, type Receiver } from './link.js';
import type { QoS } from './packets.js';
import type { RemotePlan } from './plan.js';

const DEFAULT_KEEPALIVE_SECONDS = 30;
const CONNECT_MILLISECONDS = 10_000;
const SUBSCRIBE_MILLISECONDS = 5000;
const NEVER_EXPIRES = 0xffff_ffff;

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

  constructor(engine: Engine, plan: RemotePlan, { clientId, isClean, receiver }: ConnectionOptions) {
    const { label, version, username, password, keepalive = DEFAULT_KEEPALIVE_SECONDS } = plan.address;
    const link = new Link(engine, socketFor(plan), { side: 'client', isVersion5: version === 5 });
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
      if (link.silentMilliseconds > keepalive * 1000) link.destroy(new Error('it did not answer a ping'));
      else {
        client.sendPing();
        client.reschedulePing(true);
      }
    };
    this.ended = this.watch();
    this.opened = this.answered((resolve) =>
      client.once('connect', ({ sessionPresent }) => {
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

  async publish(topic: string, payload: Buffer, options: IClientPublishOptions): Promise<void> {
    const seconds = networkLimits.stallMilliseconds / 1000;
    const timer = setTimeout(() => {
      // A large or backed-up message may still be on its way, and keepalive tells if the line is dead.
      if (this.link.socket.writableLength > 0 || this.link.socket.isPaused()) timer.refresh();
      else this.link.destroy(new Error(`it left a message unacknowledged for ${seconds} s`));
    }, networkLimits.stallMilliseconds);
    const refusal = await this.answered<Error | undefined>((resolve) =>
      this.client.publish(topic, payload, options, (error) => this.link.destroyed || resolve(error)),
    ).finally(() => clearTimeout(timer));
    if (refusal) throw new EdgehouseError('failed', `The broker ${this.label} refused a message: ${refusal.message}.`);
  }

  /** Takes no more messages, and resolves once those taken have been acknowledged. */
  finish(): Promise<void> {
    return this.link.finish();
  }

  async close(): Promise<void> {
    const { link, client } = this;
    await link.finish();
    if (client.connected) {
      client.end();
      await drained(whenClosed(link.socket));
    }
    link.socket.destroy();
    await this.ended;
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

function socketFor({ address: { host, port, isSecure }, certificates }: RemotePlan): Socket {
  if (!isSecure) return connect({ host, port });
  return connectTls({ host, port, ...certificates, servername: isIP(host) === 0 ? host : undefined });
}
