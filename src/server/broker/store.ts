// What the broker keeps over a restart, in the engine's ledgers. Every write wears flash memory, so:
//
// - A message is written once, however many queues hold it.
// - A QoS 1 message for a connected subscriber first waits a moment for the subscriber's acknowledgement, as does the
//   acknowledgement to its publisher. Usually the subscriber's comes, and nothing is written.
// - A retained topic that changes quickly at QoS 0 is written a few times a second.
// - Nobody waits for a removal. One that a crash loses only makes a message come again.

import type { Ledger } from '../../core/ledger.js';
import { MOMENT, record } from '../../core/shape.js';
import { Signal } from '../../core/signal.js';
import type { Ticks } from '../../core/types.js';
import type { QoS } from '../../net/mqtt/packets.js';
import type { Subscription } from './control-packets.js';
import type { BrokerHost } from './host.js';
import { type MessageContent, type QueueEntry, RelayedMessage } from './message.js';

/** About what a sync takes on an SD card, so waiting this long costs a publisher little. */
export const GRACE_MILLISECONDS = 20;
const RETAINED_DELAY_MILLISECONDS = 200;

export interface SessionRecord {
  readonly tokenId: string;
  readonly clientId: string;
  /** What its client asked for. */
  readonly expirySeconds: number;
  /** The uptime at which its client left, if that was long ago. */
  readonly leftAt?: Ticks;
}

interface EntryRecord {
  readonly session: number;
  readonly message: string;
  readonly qos: QoS;
  readonly id: number;
  readonly retain?: true;
  readonly subscriptionIds?: number[];
  readonly group?: string;
  readonly isReleased?: true;
}

const SESSION = record<SessionRecord>({
  tokenId: 'tokenId',
  clientId: 'clientId',
  expirySeconds: 'expirySeconds',
  leftAt: 'leftAt',
});
const SUBSCRIPTION = record<Subscription>({
  filter: 'filter',
  qos: 'qos',
  noLocal: 'noLocal',
  retainAsPublished: 'retainAsPublished',
  id: 'id',
});
const ENTRY = record<EntryRecord>({
  session: 'session',
  message: 'message',
  qos: 'qos',
  id: 'id',
  retain: 'retain',
  subscriptionIds: 'subscriptionIds',
  group: 'group',
  isReleased: 'isReleased',
});
const MESSAGE = record<MessageContent>({
  topic: 'topic',
  payload: 'payload',
  qos: 'qos',
  properties: 'properties',
  expiresAt: ['expiresAt', MOMENT],
});

export interface StoredSession extends SessionRecord {
  readonly number: number;
  readonly subscriptions: Subscription[];
  readonly entries: QueueEntry[];
}

type SaveEntry = (entry: QueueEntry) => void;

/** Entries that are saved unless they are acknowledged first. */
interface Grace {
  readonly entries: Map<QueueEntry, SaveEntry>;
  readonly over: Signal;
  readonly timer: NodeJS.Timeout;
}

export class Store {
  private readonly sessions: Ledger<SessionRecord>;
  /** By session number and filter. */
  private readonly subscriptions: Ledger<Subscription>;
  /** By sequence. */
  private readonly entries: Ledger<EntryRecord>;
  /** By the sequence of the first entry that stored each. */
  private readonly messages: Ledger<MessageContent>;
  private readonly retained: Ledger<MessageContent>;
  private readonly graces = new Set<Grace>();
  private readonly graceOf = new Map<QueueEntry, Grace>();
  /** New entries join it until someone waits for it. */
  private openGrace: Grace | undefined;
  private readonly changedRetained = new Map<string, MessageContent | undefined>();
  private retainedTimer: NodeJS.Timeout | undefined;
  private hasUnsyncedWrites = false;
  private lastSync = Promise.resolve();
  private lastNumber = 0;

  constructor(private readonly host: Pick<BrokerHost, 'ledger' | 'durable'>) {
    this.sessions = host.ledger('broker-sessions', SESSION);
    this.subscriptions = host.ledger('broker-subscriptions', SUBSCRIPTION);
    this.entries = host.ledger('broker-queues', ENTRY);
    this.messages = host.ledger('broker-messages', MESSAGE);
    this.retained = host.ledger('broker-retained', MESSAGE);
    for (const { entries } of [this.sessions, this.entries, this.messages])
      for (const key of entries.keys()) this.lastNumber = Math.max(this.lastNumber, Number(key));
  }

  /** For a session or an entry. It is higher than any that is stored. */
  nextNumber(): number {
    return ++this.lastNumber;
  }

  readSessions(): StoredSession[] {
    const sessions = new Map<number, StoredSession>();
    for (const [key, record] of this.sessions.entries)
      sessions.set(Number(key), { ...record, number: Number(key), subscriptions: [], entries: [] });
    for (const [key, subscription] of this.subscriptions.entries)
      sessions.get(Number.parseInt(key, 10))?.subscriptions.push(subscription);
    const messages = new Map([...this.messages.entries].map(([key, content]) => [key, new RelayedMessage(content)]));
    for (const [key, record] of this.entries.entries) {
      const { qos, id, retain = false, subscriptionIds, group, isReleased } = record;
      const message = messages.get(record.message) as RelayedMessage;
      message.key = record.message;
      message.storedHolders++;
      // Sending is not written down, so any of them may have been sent.
      const state = isReleased ? 'released' : 'sent';
      const entry = { message, sequence: Number(key), qos, id, retain, subscriptionIds, group };
      sessions.get(record.session)?.entries.push({ ...entry, state, isStored: true, isHeld: false });
    }
    for (const { entries } of sessions.values()) entries.sort((left, right) => left.sequence - right.sequence);
    return [...sessions.values()];
  }

  readRetained(): Iterable<MessageContent> {
    return this.retained.entries.values();
  }

  saveSession(number: number, record: SessionRecord): void {
    const known = this.sessions.get(String(number));
    if (known?.expirySeconds === record.expirySeconds && known.leftAt === record.leftAt) return;
    this.write(this.sessions, String(number), record);
  }

  /** Its subscriptions and entries are removed one by one, in the same turn. */
  removeSession(number: number): void {
    this.sessions.delete(String(number));
  }

  saveSubscription(session: number, subscription: Subscription): void {
    this.write(this.subscriptions, `${session} ${subscription.filter}`, subscription);
  }

  removeSubscription(session: number, filter: string): void {
    this.subscriptions.delete(`${session} ${filter}`);
  }

  saveEntry(session: number, entry: QueueEntry): void {
    const { message, qos, id, retain, subscriptionIds, group, state } = entry;
    const key = String(entry.sequence);
    if (!entry.isStored && message.storedHolders++ === 0) {
      message.key = key;
      this.write(this.messages, key, message.content);
    }
    entry.isStored = true;
    this.write(this.entries, key, {
      session,
      message: message.key,
      qos,
      id,
      ...(retain && { retain }),
      ...(subscriptionIds && { subscriptionIds }),
      ...(group !== undefined && { group }),
      ...(state === 'released' && { isReleased: true }),
    });
  }

  /** Calls `save` unless the entry is removed within the grace. Until then, `safe` waits. */
  unlessAcknowledged(entry: QueueEntry, save: SaveEntry): void {
    this.openGrace ??= this.startGrace();
    this.openGrace.entries.set(entry, save);
    this.graceOf.set(entry, this.openGrace);
  }

  removeEntry(entry: QueueEntry): void {
    if (entry.isStored) {
      this.entries.delete(String(entry.sequence));
      if (--entry.message.storedHolders === 0) this.messages.delete(entry.message.key);
      return;
    }
    const grace = this.graceOf.get(entry);
    if (!grace) return;
    this.graceOf.delete(entry);
    grace.entries.delete(entry);
    if (grace.entries.size === 0) this.endGrace(grace);
  }

  /** With no content, it removes the topic. */
  saveRetained(topic: string, content?: MessageContent): void {
    if (content || this.retained.get(topic)) this.changedRetained.set(topic, content);
    else this.changedRetained.delete(topic);
    this.retainedTimer ??= setTimeout(() => this.writeRetained(), RETAINED_DELAY_MILLISECONDS).unref();
  }

  /** Resolves once all that was saved so far is on the disk, or has been acknowledged and so need not be. */
  async safe(): Promise<void> {
    this.openGrace = undefined;
    if (this.retainedTimer) this.writeRetained();
    if (this.graces.size > 0) await Promise.all([...this.graces].map(({ over }) => over.promise));
    return this.synced();
  }

  /** Resolves once all that was written so far is on the disk. */
  synced(): Promise<void> {
    if (!this.hasUnsyncedWrites) return this.lastSync;
    this.hasUnsyncedWrites = false;
    this.lastSync = this.host.durable();
    this.lastSync.catch(() => {
      this.hasUnsyncedWrites = true;
    });
    return this.lastSync;
  }

  /** Writes all that waits. */
  flush(): void {
    this.writeRetained();
    for (const grace of this.graces) this.endGrace(grace);
  }

  private startGrace(): Grace {
    // After a long turn the timer is due before the acknowledgements that came meanwhile have been read.
    const timer = setTimeout(() => setImmediate(() => this.endGrace(grace)), GRACE_MILLISECONDS);
    const grace: Grace = { entries: new Map(), over: new Signal(), timer };
    this.graces.add(grace);
    return grace;
  }

  private endGrace(grace: Grace): void {
    if (!this.graces.delete(grace)) return;
    if (this.openGrace === grace) this.openGrace = undefined;
    clearTimeout(grace.timer);
    for (const [entry, save] of grace.entries) {
      this.graceOf.delete(entry);
      save(entry);
    }
    grace.over.resolve();
  }

  private writeRetained(): void {
    clearTimeout(this.retainedTimer);
    this.retainedTimer = undefined;
    for (const [topic, content] of this.changedRetained) this.write(this.retained, topic, content);
    this.changedRetained.clear();
  }

  private write<T>(ledger: Ledger<T>, key: string, value: T | undefined): void {
    if (value === undefined) ledger.delete(key);
    else ledger.set(key, value);
    this.hasUnsyncedWrites = true;
  }
}
