import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { invalid, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Engine } from '../../runtime/engine.js';
import { Acknowledger, untilTaking } from '../../runtime/flow.js';
import { droppedMessages } from '../counters.js';
import { networkLimits } from '../limits.js';
import { Outflow } from './outflow.js';
import {
  acknowledgement,
  acknowledgementBytes,
  Framer,
  type Packet,
  PacketType,
  type Publish,
  qosOf,
  readPacketId,
  readPublish,
  typeOf,
} from './packets.js';

/** Room for the topic and the properties around a message of the largest size. */
const ENVELOPE_BYTES = 1024;

/** Where a connection's messages go. What it throws ends the connection. */
export interface Receiver {
  /** False if the message cannot be taken now. It is offered again once the engine has room. */
  publish(message: Publish): boolean;
  /** The sender of a QoS 2 message will not send it again. */
  release(id: number): void;
}

export interface LinkOptions {
  /** Which end Edgehouse is. */
  readonly side: 'broker' | 'client';
  readonly isVersion5?: boolean;
}

/** A read of this size probably has more behind it. */
const LARGE_READ_BYTES = 32 * 1024;

/**
 * Stands between a socket and an MQTT library. Neither library can delay an acknowledgement until the disk has a
 * message without delaying the next message too, so incoming messages are read and acknowledged here.
 * The library gets every other packet, and does all the rest of the protocol.
 */
export class Link extends Duplex {
  /** By `performance.now()`. */
  private lastHeard = performance.now();
  private receiver: Receiver | undefined;
  private isGreeted = false;
  private isFinished = false;
  private hasPeerEnded = false;
  /** While it is set, messages join the backlog. */
  private isHolding = true;
  private isYielding = false;
  private backlog: Packet[] = [];
  private backlogBytes = 0;
  private readonly outflow: Outflow;
  private readonly acknowledger: Acknowledger<number>;
  private readonly framer = new Framer({
    admits: (type, bodyBytes) => this.admits(type, bodyBytes),
    take: (packet) => this.sort(packet),
  });

  constructor(
    private readonly engine: Engine,
    readonly socket: Socket,
    private readonly options: LinkOptions,
  ) {
    super({ writableHighWaterMark: Number.MAX_SAFE_INTEGER });
    this.outflow = new Outflow(socket, options.side === 'broker');
    this.acknowledger = new Acknowledger(
      engine,
      (acknowledgements) => this.outflow.send(acknowledgementBytes(acknowledgements)),
      (error) => this.destroy(error as Error),
    );
    socket.setNoDelay(true).setKeepAlive(true, networkLimits.stallMilliseconds);
    socket.on('data', (chunk: Buffer) => this.guarded(() => this.onData(chunk)));
    socket.on('end', () => this.onEnd());
    socket.on('error', (error) => this.destroy(error));
    socket.on('close', () => this.destroy());
  }

  /** Time in which Edgehouse was not reading is not the peer's silence. */
  get silentMilliseconds(): number {
    return this.socket.isPaused() ? 0 : performance.now() - this.lastHeard;
  }

  /** Call it once the connection has been accepted. What came early has waited. */
  open(receiver: Receiver): void {
    this.receiver = receiver;
    this.guarded(() => this.catchUp());
  }

  /** Takes no more messages, and resolves once those taken have been acknowledged. */
  finish(): Promise<void> {
    this.isFinished = true;
    this.guarded(() => this.catchUp());
    return this.acknowledger.sent;
  }

  override _read(): void {
    // It is called just before the library takes what is buffered.
    if (this.socket.isPaused()) process.nextTick(() => this.throttle());
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.outflow.queue(chunk);
    done();
  }

  override _final(done: () => void): void {
    this.outflow.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.isFinished = true;
    for (const packet of this.backlog.splice(0)) this.discard(packet);
    this.outflow.end();
    this.socket.resume();
    done(error);
  }

  private onData(chunk: Buffer): void {
    if (this.destroyed) return;
    this.lastHeard = performance.now();
    const { sent } = this.acknowledger;
    this.framer.feed(chunk);
    if (chunk.length >= LARGE_READ_BYTES && this.acknowledger.sent !== sent) this.yieldTurn();
  }

  /** Reading a sender's whole window at once would leave the disk idle meanwhile, and this thread idle afterwards. */
  private yieldTurn(): void {
    this.engine.intake.flush();
    this.isYielding = true;
    this.throttle();
    setImmediate(() => {
      this.isYielding = false;
      this.throttle();
    });
  }

  private onEnd(): void {
    this.hasPeerEnded = true;
    if (this.backlog.length === 0) void this.acknowledger.sent.then(() => this.push(null));
  }

  private admits(type: number, bodyBytes: number): boolean {
    const isBroker = this.options.side === 'broker';
    if (isBroker && !this.isGreeted && type !== PacketType.connect)
      throw invalid('It does not speak MQTT, or speaks TLS to a port that does not.');
    // Only a client that has been let in can make Edgehouse hold a large packet.
    const isMessage = type === PacketType.publish && (this.receiver !== undefined || !isBroker);
    const limit = isMessage ? limits.messageBytes : networkLimits.controlPacketBytes;
    if (bodyBytes <= limit + ENVELOPE_BYTES) return true;
    // An outside broker would send the same message on every new connection.
    if (isMessage && !isBroker) return false;
    throw overLimit('The size of its packet in bytes', limit);
  }

  /** Pings and the like pass a backlog, so that waiting for the disk does not look like a dead connection. */
  private sort(packet: Packet): void {
    const type = typeOf(packet);
    const isOrdered = type === PacketType.publish || type === PacketType.pubrel || type === PacketType.disconnect;
    const mustWait = this.isGreeted && this.isHolding && (isOrdered || !this.receiver);
    this.isGreeted = true;
    if (!mustWait && this.handle(packet)) return;
    this.backlog.push(packet);
    this.backlogBytes += packet.end - packet.start;
    this.throttle();
  }

  /** False if the packet has to wait. */
  private handle(packet: Packet): boolean {
    const type = typeOf(packet);
    const { receiver } = this;
    if (type !== PacketType.publish && type !== PacketType.pubrel) this.pass(packet);
    else if (this.isFinished || !receiver) this.discard(packet);
    else if (type === PacketType.publish) return this.deliver(receiver, packet);
    else {
      const id = readPacketId(packet);
      receiver.release(id);
      this.acknowledger.add(acknowledgement(PacketType.pubcomp, id));
    }
    return true;
  }

  private deliver(receiver: Receiver, packet: Packet): boolean {
    const message = readPublish(packet, this.options.isVersion5 === true);
    if (!receiver.publish(message)) {
      this.holdUntil(untilTaking(this.engine, () => this.isFinished));
      return false;
    }
    if (message.qos > 0)
      this.acknowledger.add(acknowledgement(message.qos === 1 ? PacketType.puback : PacketType.pubrec, message.id));
    return true;
  }

  private pass(packet: Packet): void {
    if (!this.push(packet.bytes.subarray(packet.start, packet.end))) this.throttle();
    // A client hears its own message if it subscribed first.
    if (typeOf(packet) === PacketType.subscribe && !this.isHolding) this.holdUntil(this.libraryCaughtUp());
  }

  /** Any other message was not acknowledged, so its sender still has it. */
  private discard(packet: Packet): void {
    if (this.receiver && typeOf(packet) === PacketType.publish && qosOf(packet) === 0)
      droppedMessages(this.engine, 'disconnected').value++;
  }

  private async libraryCaughtUp(): Promise<void> {
    do await nextTurn();
    while (this.readableLength > 0 && !this.destroyed);
  }

  private holdUntil(ready: Promise<void>): void {
    this.isHolding = true;
    ready.then(
      () => this.guarded(() => this.catchUp()),
      (error) => this.destroy(error),
    );
  }

  private catchUp(): void {
    if (this.destroyed) return;
    const { backlog } = this;
    let handled = 0;
    this.isHolding = false;
    this.backlog = [];
    for (; handled < backlog.length && !this.isHolding && this.handle(backlog[handled]); handled++)
      this.backlogBytes -= backlog[handled].end - backlog[handled].start;
    this.backlog = backlog.slice(handled);
    this.throttle();
    if (this.hasPeerEnded && handled > 0) this.onEnd();
  }

  private throttle(): void {
    const isBacklogged = Math.max(this.backlogBytes, this.readableLength) > networkLimits.backlogBytes;
    const isFull = !this.destroyed && (isBacklogged || this.isYielding);
    if (isFull === this.socket.isPaused()) return;
    this.lastHeard = performance.now();
    if (isFull) this.socket.pause();
    else this.socket.resume();
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      // The messages before the offender are acknowledged first, or their sender would repeat them.
      this.isFinished = true;
      this.socket.removeAllListeners('data');
      void this.acknowledger.sent.then(() => this.destroy(error as Error));
    }
  }
}
