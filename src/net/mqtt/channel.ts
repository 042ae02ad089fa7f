import type { Duplex } from 'node:stream';
import { Acknowledger, untilTaking } from '../../runtime/flow.js';
import { networkLimits } from '../limits.js';
import { Outflow } from './outflow.js';
import { type Acknowledgement, acknowledgementBytes, Framer, type Packet, PacketType, typeOf } from './packets.js';

/** Room for the topic and the properties around a message of the largest size. */
export const ENVELOPE_BYTES = 1024;

/** A read of this size probably has more behind it. */
const LARGE_READ_BYTES = 32 * 1024;

/** The engine, as far as it sets the pace of a connection. */
export interface Pace {
  readonly refusal: string | undefined;
  readonly congestion: Promise<void> | undefined;
  readonly intake: { flush(): void };
  durable(): Promise<void>;
}

/** The protocol above a channel. What it throws comes back to it through `fail`. */
export interface PacketHandler {
  /** Hears of a packet before its body is kept. Gives false to get only its start. */
  admits(type: number, bodyBytes: number): boolean;
  /** False for a message that cannot be taken now. It comes again once the engine has room. */
  handle(packet: Packet): boolean;
  /** A message, or its release, that will be neither handled nor acknowledged. */
  discard(packet: Packet): void;
  /** The peer has sent its last packet, and that has been handled. */
  end(): void;
  /** Nothing more is read. */
  fail(error: Error): void;
  /** The channel may hold more bytes than it did. */
  onGrowth?(): void;
}

/**
 * One MQTT connection, to a client or to an outside broker, as a stream of packets with back-pressure.
 * Messages are handled in order, and wait in a backlog while the engine has no room. Acknowledgements wait for the
 * disk, without delaying the messages behind them.
 */
export class Channel {
  /** By `performance.now()`. */
  private lastHeard = performance.now();
  private isFinished = false;
  private isReading = true;
  private hasPeerEnded = false;
  /** While it is set, messages join the backlog. */
  private isHolding = false;
  private isYielding = false;
  private backlog: Packet[] = [];
  private backlogBytes = 0;
  /** Of the requests that wait in `confirm`. */
  private unconfirmedBytes = 0;
  private readonly outflow: Outflow;
  private readonly acknowledger: Acknowledger<Acknowledgement>;
  private readonly framer = new Framer({
    admits: (type, bodyBytes) => !this.isReading || this.handler.admits(type, bodyBytes),
    take: (packet) => this.sort(packet),
  });

  constructor(
    private readonly pace: Pace,
    readonly socket: Duplex,
    private readonly handler: PacketHandler,
    /** Whether a peer that reads too slowly is dropped. */
    isBounded: boolean,
  ) {
    this.outflow = new Outflow(socket, isBounded, () => handler.onGrowth?.());
    this.acknowledger = new Acknowledger(
      pace,
      (acknowledgements) => this.outflow.send(acknowledgementBytes(acknowledgements)),
      (error) => this.abort(error as Error),
    );
    socket.on('data', (chunk: Buffer) => this.guarded(() => this.onData(chunk)));
    socket.on('end', () => this.onEnd());
    socket.on('error', (error) => this.abort(error));
    socket.on('close', () => this.stopReading() && handler.end());
  }

  /** Time in which Edgehouse was not reading is not the peer's silence. */
  get silentMilliseconds(): number {
    return this.socket.isPaused() ? 0 : performance.now() - this.lastHeard;
  }

  /** What it has read and not handled, and has been given and not sent. */
  get heldBytes(): number {
    return this.framer.bytes + this.backlogBytes + this.outflow.bytes;
  }

  /** Resolves once every acknowledgement so far has been sent, or has failed. */
  get acknowledged(): Promise<void> {
    return this.acknowledger.sent;
  }

  /** It leaves at the end of this turn. All the parts of a packet must come in one synchronous step. */
  send(bytes: Buffer): void {
    this.outflow.queue(bytes);
  }

  /** It leaves once all that has been done so far is safe. */
  acknowledge(acknowledgement: Acknowledgement): void {
    this.acknowledger.add(acknowledgement);
  }

  /** Acknowledges a request that is no message. Reading stops while many wait, so that they cannot outrun the disk. */
  confirm({ start, end }: Packet, reply: Buffer): void {
    const count = (bytes: number): void => {
      this.unconfirmedBytes += bytes;
      this.throttle();
    };
    this.acknowledge(reply);
    count(end - start);
    void this.acknowledged.then(() => count(start - end));
  }

  /** Messages wait until then. */
  holdUntil(ready: Promise<void>): void {
    this.isHolding = true;
    ready.then(
      () => this.guarded(() => this.catchUp()),
      (error) => this.abort(error),
    );
  }

  /** Takes no more messages, while other packets go on. Resolves once those taken have been acknowledged. */
  finish(): Promise<void> {
    this.isFinished = true;
    this.guarded(() => this.catchUp());
    return this.acknowledged;
  }

  /** What was taken is acknowledged first, or its sender would repeat it. Then comes the last packet, if any. */
  async close(last?: Buffer): Promise<void> {
    this.stopReading();
    await this.acknowledged;
    if (last) this.outflow.queue(last);
    this.outflow.end();
  }

  /** Frees what it holds at once. The handler hears of it after the work that is under way. */
  evict(reason: string): void {
    this.outflow.evict(reason);
  }

  private onData(chunk: Buffer): void {
    if (!this.isReading) return;
    this.lastHeard = performance.now();
    const { sent } = this.acknowledger;
    this.framer.feed(chunk);
    this.handler.onGrowth?.();
    if (chunk.length >= LARGE_READ_BYTES && this.acknowledger.sent !== sent) this.yieldTurn();
  }

  /** Reading a sender's whole window at once would leave the disk idle meanwhile, and this thread idle afterwards. */
  private yieldTurn(): void {
    this.pace.intake.flush();
    this.isYielding = true;
    this.throttle();
    setImmediate(() => {
      this.isYielding = false;
      this.throttle();
    });
  }

  private onEnd(): void {
    this.hasPeerEnded = true;
    if (this.backlog.length === 0 && this.stopReading()) this.handler.end();
  }

  /** Pings and the like pass a backlog, so that waiting for the disk does not look like a dead connection. */
  private sort(packet: Packet): void {
    const type = typeOf(packet);
    const isOrdered = type === PacketType.publish || type === PacketType.pubrel || type === PacketType.disconnect;
    if (!(this.isHolding && isOrdered && this.isReading) && this.handle(packet)) return;
    this.backlog.push(packet);
    this.backlogBytes += packet.end - packet.start;
    this.throttle();
  }

  /** False if the packet has to wait. */
  private handle(packet: Packet): boolean {
    const type = typeOf(packet);
    if (this.isFinished && (type === PacketType.publish || type === PacketType.pubrel)) this.handler.discard(packet);
    else if (this.isReading && !this.handler.handle(packet)) {
      this.holdUntil(untilTaking(this.pace, () => this.isFinished));
      return false;
    }
    return true;
  }

  private catchUp(): void {
    if (!this.isReading) return;
    const { backlog } = this;
    let handled = 0;
    this.isHolding = false;
    this.backlog = [];
    for (; handled < backlog.length && !this.isHolding && this.handle(backlog[handled]); handled++)
      this.backlogBytes -= backlog[handled].end - backlog[handled].start;
    this.backlog = backlog.slice(handled);
    this.throttle();
    if (this.hasPeerEnded) this.onEnd();
  }

  private throttle(): void {
    const waitingBytes = this.backlogBytes + this.unconfirmedBytes;
    const isFull = this.isReading && (waitingBytes > networkLimits.backlogBytes || this.isYielding);
    if (isFull === this.socket.isPaused()) return;
    this.lastHeard = performance.now();
    if (isFull) this.socket.pause();
    else this.socket.resume();
  }

  /** False if it had stopped already. What still comes is read and thrown away, so that the peer can close. */
  private stopReading(): boolean {
    if (!this.isReading) return false;
    this.isReading = false;
    this.isFinished = true;
    this.framer.clear();
    for (const packet of this.backlog.splice(0)) this.handle(packet);
    this.throttle();
    return true;
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.abort(error as Error);
    }
  }

  private abort(error: Error): void {
    if (this.stopReading()) this.handler.fail(error);
  }
}
