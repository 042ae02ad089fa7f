import { Duplex } from 'node:stream';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { Signal } from '../../core/signal.js';
import type { Metrics } from '../../health/metrics.js';
import { droppedMessages } from '../counters.js';
import { networkLimits } from '../limits.js';
import { Channel, ENVELOPE_BYTES, type Pace } from './channel.js';
import {
  acknowledgement,
  answerTo,
  type Packet,
  PacketType,
  type Publish,
  qosOf,
  readPacketId,
  readPublish,
  typeOf,
} from './packets.js';

/** Where a connection's messages go. What it throws ends the connection. */
export interface Receiver {
  /** False if the message cannot be taken now. It is offered again once the engine has room. */
  publish(message: Publish): boolean;
  /** The sender of a QoS 2 message will not send it again. */
  release(id: number): void;
}

/**
 * Stands between the socket to an outside broker and the `mqtt` client. That cannot delay an acknowledgement until the
 * disk has a message without delaying the next message too, so incoming messages are read and acknowledged here.
 * The client gets every other packet, and does all the rest of the protocol.
 */
export class Link extends Duplex {
  private receiver: Receiver | undefined;
  private readonly opened = new Signal();
  private readonly channel: Channel;

  constructor(
    private readonly engine: Pace & { readonly metrics: Metrics },
    readonly socket: Duplex,
    private readonly options: { readonly isVersion5: boolean },
  ) {
    super({ writableHighWaterMark: Number.MAX_SAFE_INTEGER });
    const handler = {
      admits,
      handle: (packet: Packet) => this.handle(packet),
      discard: (packet: Packet) => this.discard(packet),
      end: () => void this.channel.acknowledged.then(() => this.push(null)),
      // The messages before the offender are acknowledged first, or the broker would repeat them.
      fail: (error: Error) => void this.channel.acknowledged.then(() => this.destroy(error)),
    };
    this.channel = new Channel(engine, socket, handler, false);
    this.channel.holdUntil(this.opened.promise);
    socket.on('error', (error) => this.destroy(error));
    socket.on('close', () => this.destroy());
  }

  get silentMilliseconds(): number {
    return this.channel.silentMilliseconds;
  }

  /** Call it once the connection has been accepted. What came early has waited. */
  open(receiver: Receiver): void {
    this.receiver = receiver;
    this.opened.resolve();
  }

  /** Takes no more messages, and resolves once those taken have been acknowledged. */
  finish(): Promise<void> {
    return this.channel.finish();
  }

  override _read(): void {}

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.channel.send(chunk);
    done();
  }

  override _final(done: () => void): void {
    void this.channel.close();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    void this.channel.close();
    done(error);
  }

  private handle(packet: Packet): boolean {
    const type = typeOf(packet);
    const { receiver, channel } = this;
    if (receiver && type === PacketType.publish) {
      const message = readPublish(packet, this.options.isVersion5);
      if (!receiver.publish(message)) return false;
      if (message.qos > 0) channel.acknowledge(acknowledgement(answerTo(message.qos), message.id));
    } else if (receiver && type === PacketType.pubrel) {
      const id = readPacketId(packet);
      receiver.release(id);
      channel.acknowledge(acknowledgement(PacketType.pubcomp, id));
    } else this.push(packet.bytes.subarray(packet.start, packet.end));
    return true;
  }

  /** Any other message was not acknowledged, so the broker still has it. */
  private discard(packet: Packet): void {
    if (this.receiver && typeOf(packet) === PacketType.publish && qosOf(packet) === 0)
      droppedMessages(this.engine, 'disconnected').value++;
  }
}

/** A message that is too large is cut, not refused, as the broker would send it again on every new connection. */
function admits(type: number, bodyBytes: number): boolean {
  if (type === PacketType.publish) return bodyBytes <= limits.messageBytes + ENVELOPE_BYTES;
  if (bodyBytes <= networkLimits.controlPacketBytes) return true;
  throw overLimit('The size of its packet in bytes', networkLimits.controlPacketBytes);
}
