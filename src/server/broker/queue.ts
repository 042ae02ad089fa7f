import type { Moment } from '../../core/clock.js';
import { Fifo } from '../../core/fifo.js';
import { Signal } from '../../core/signal.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import { networkLimits } from '../../net/limits.js';
import type { Losses } from './losses.js';
import type { QueueEntry, RelayedMessage, Terms } from './message.js';
import { GRACE_MILLISECONDS, type Store } from './store.js';

const LARGEST_PACKET_ID = 65_535;
/** About what an entry takes, besides the message that it shares. */
const ENTRY_BYTES = 64;

/** The connection through which a queue empties. */
export interface Outlet {
  /** How many messages it may have unacknowledged. */
  readonly window: number;
  /** False if the message is too large for the client, which MQTT treats as sent and acknowledged. */
  send(message: RelayedMessage, terms: Terms, id: number, isDuplicate: boolean): boolean;
  /** Sends a PUBREL, once the disk has what led to it. */
  release(id: number): void;
}

/** What all the queues of a broker share. */
export interface QueueContext {
  readonly store: Store;
  readonly losses: Losses;
  readonly moment: () => Moment;
  /** The memory of all the queues, and the number that are not empty. */
  readonly usage: { bytes: number; queues: number };
}

/** The messages that one session has not acknowledged, in order, and the window of those that are on their way. */
export class Queue {
  bytes = 0;
  /** When the client last acknowledged a message or connected, by `performance.now()`. */
  lastProgress = 0;
  private outlet: Outlet | undefined;
  private waiting = new Fifo<QueueEntry>();
  /** By packet id. */
  private readonly inFlight = new Map<number, QueueEntry>();
  private inFlightBytes = 0;
  private lastId = 0;
  /** Whether the client's last acknowledgement came soon enough to spare the disk a write. */
  private isPrompt = true;
  private nextSweep: Ticks = 0n;
  private caughtUp: Signal | undefined;

  constructor(
    private readonly context: QueueContext,
    /** The number of its session, if that is persistent. */
    private readonly storedAs: number | undefined,
    stored: readonly QueueEntry[] = [],
  ) {
    for (const entry of stored) this.push(entry);
    this.lastId = stored.at(-1)?.id ?? 0;
  }

  get length(): number {
    return this.waiting.length + this.inFlight.size;
  }

  /** It holds more than is kept for a client that is away. */
  get isFull(): boolean {
    return this.length >= networkLimits.queuedMessages || this.bytes >= networkLimits.queuedBytes;
  }

  /** Resolves once it is no longer full, or its client has gone. */
  untilCaughtUp(): Promise<void> {
    return this.isFull && this.outlet ? (this.caughtUp ??= new Signal()).promise : Promise.resolve();
  }

  /** A QoS 0 message needs no room, unless it has to wait behind others. */
  sendsAtOnce({ qos }: Terms): boolean {
    return qos === 0 && this.waiting.length === 0;
  }

  add(message: RelayedMessage, terms: Terms): void {
    if (this.sendsAtOnce(terms)) {
      this.outlet?.send(message, terms, 0, false);
      return;
    }
    const { qos, retain, subscriptionIds, group } = terms;
    // The id is given now, so that it is stored with the entry and sending writes nothing.
    if (qos > 0) this.lastId = (this.lastId % LARGEST_PACKET_ID) + 1;
    const entry: QueueEntry = {
      message: message.keep(),
      sequence: this.context.store.nextNumber(),
      qos,
      id: qos > 0 ? this.lastId : 0,
      retain,
      subscriptionIds,
      group,
      state: 'new',
      isStored: false,
      isHeld: false,
    };
    this.push(entry);
    if (qos > 0 && this.storedAs !== undefined) this.save(this.storedAs, entry);
    this.pump();
  }

  connect(outlet: Outlet): void {
    this.outlet = outlet;
    this.isPrompt = true;
    this.lastProgress = performance.now();
    this.pump();
  }

  /** What was on its way will be sent again first. QoS 0 messages are not kept. */
  disconnect(): void {
    this.outlet = undefined;
    this.keepOnly(({ qos }) => qos > 0);
    this.wake();
  }

  /** A PUBACK, a PUBCOMP, or a PUBREC that refuses. */
  complete(id: number): void {
    const entry = this.inFlight.get(id);
    if (!entry) return;
    this.inFlight.delete(id);
    this.inFlightBytes -= entry.message.bytes;
    this.lastProgress = performance.now();
    this.isPrompt = this.lastProgress - entry.message.queuedAt < GRACE_MILLISECONDS;
    this.forget(entry);
    this.pump();
    if (this.caughtUp && !this.isFull) this.wake();
  }

  /** A PUBREC. */
  received(id: number): void {
    const entry = this.inFlight.get(id);
    if (entry) this.release(entry);
    // An unknown id is released so that the client can free it, unless its message may be among those that wait.
    else if (this.waiting.length === 0) this.outlet?.release(id);
  }

  /** While the client is away: makes room by removing what has expired. It looks at most once a second. */
  sweep(): void {
    const { losses, moment } = this.context;
    const { uptime } = moment();
    if (uptime < this.nextSweep) return;
    this.nextSweep = uptime + TICKS_PER_SECOND;
    const expired = this.keepOnly((entry) => isClientWaitingFor(entry) || entry.message.secondsLeft(moment) !== 0);
    if (expired.length > 0) losses.add('expired', expired.length);
  }

  /** While the client is away: removes the newest messages, and gives their number. */
  shrinkTo(bytes: number): number {
    const { length } = this;
    for (let entry = this.waiting.newest; entry && this.bytes > bytes; entry = this.waiting.newest) {
      this.waiting.remove(entry);
      this.forget(entry);
    }
    return length - this.length;
  }

  entries(): QueueEntry[] {
    return [...this.inFlight.values(), ...this.waiting];
  }

  /** While the client is away: removes the other entries, and gives them. */
  keepOnly(isKept: (entry: QueueEntry) => boolean): QueueEntry[] {
    const entries = this.entries();
    const removed: QueueEntry[] = [];
    this.waiting = new Fifo();
    this.inFlight.clear();
    this.inFlightBytes = 0;
    for (const entry of entries) (isKept(entry) ? this.waiting : removed).push(entry);
    for (const entry of removed) this.forget(entry);
    return removed;
  }

  /**
   * A QoS 2 publisher's retransmission is ignored after a crash, so its message is written at once. A QoS 2 subscriber
   * remembers packet ids, so it is sent none that a crash could make the broker forget.
   */
  private save(session: number, entry: QueueEntry): void {
    const { store } = this.context;
    if (this.outlet && this.isPrompt && entry.message.content.qos < 2) store.unlessAcknowledged(entry, this.saveLate);
    else store.saveEntry(session, entry);
    if (entry.qos < 2) return;
    entry.isHeld = true;
    const letGo = (): void => {
      entry.isHeld = false;
      this.pump();
    };
    store.synced().then(letGo, letGo);
  }

  /** Publishers do not wait again for a subscriber that has let the grace pass. */
  private readonly saveLate = (entry: QueueEntry): void => {
    this.isPrompt = false;
    if (this.storedAs !== undefined) this.context.store.saveEntry(this.storedAs, entry);
  };

  private pump(): void {
    const { waiting, outlet } = this;
    if (!outlet) return;
    for (let entry = waiting.oldest; entry && this.maySend(entry, outlet); entry = waiting.oldest) {
      waiting.take(1);
      if (!this.send(entry, outlet) || entry.qos === 0) this.forget(entry);
      else {
        this.inFlight.set(entry.id, entry);
        this.inFlightBytes += entry.message.bytes;
      }
    }
  }

  private maySend({ qos, id, isHeld }: QueueEntry, { window }: Outlet): boolean {
    if (qos === 0) return true;
    const hasRoom = this.inFlight.size < window && this.inFlightBytes < networkLimits.sentInFlightBytes;
    return hasRoom && !isHeld && !this.inFlight.has(id);
  }

  /** False if no acknowledgement will come. */
  private send(entry: QueueEntry, outlet: Outlet): boolean {
    const { losses, moment } = this.context;
    const { message, state } = entry;
    const isExpired = message.secondsLeft(moment) === 0;
    if (isExpired && state !== 'released') losses.add('expired', 1);
    if (state === 'released' || (isExpired && isClientWaitingFor(entry))) {
      this.release(entry);
      return true;
    }
    entry.state = 'sent';
    return !isExpired && outlet.send(message, entry, entry.id, state === 'sent');
  }

  private release(entry: QueueEntry): void {
    const isNews = entry.state !== 'released';
    entry.state = 'released';
    if (isNews && entry.isStored && this.storedAs !== undefined) this.context.store.saveEntry(this.storedAs, entry);
    this.outlet?.release(entry.id);
  }

  private push(entry: QueueEntry): void {
    const { usage } = this.context;
    const { message } = entry;
    if (this.bytes === 0) usage.queues++;
    this.bytes += message.bytes;
    usage.bytes += ENTRY_BYTES + (message.holders++ === 0 ? message.bytes : 0);
    this.waiting.push(entry);
  }

  private forget(entry: QueueEntry): void {
    const { usage, store } = this.context;
    const { message } = entry;
    this.bytes -= message.bytes;
    if (this.bytes === 0) usage.queues--;
    usage.bytes -= ENTRY_BYTES + (--message.holders === 0 ? message.bytes : 0);
    if (this.storedAs !== undefined) store.removeEntry(entry);
  }

  private wake(): void {
    this.caughtUp?.resolve();
    this.caughtUp = undefined;
  }
}

/** A client that has had a QoS 2 message ignores any other with its id, until the PUBREL comes. */
export function isClientWaitingFor({ qos, state }: QueueEntry): boolean {
  return qos === 2 && state !== 'new';
}
