import { crc32 } from 'node:zlib';
import type { Ledger } from '../../core/ledger.js';
import { networkLimits } from '../limits.js';
import type { MqttHost } from './host.js';
import type { Publish } from './packets.js';

/** A checksum and a length, as one exact number. */
function digestOf(payload: Buffer, seed = 0): number {
  return crc32(payload, seed) + (payload.length % 2 ** 20) * 2 ** 32;
}

function oldestKey(entries: ReadonlyMap<string, unknown>): string {
  const [key] = entries.keys();
  return key;
}

/** The QoS 2 messages that were taken and that their senders may still send again, by session and packet id. */
export class Receipts {
  private readonly ledger: Ledger<number>;
  /** The ledger's entries, with those that are not stored yet or need not last. */
  private readonly digests = new Map<string, number>();
  /** The packet ids among those, by session. */
  private readonly ids = new Map<string, Set<number>>();

  constructor(engine: MqttHost) {
    this.ledger = engine.ledger('mqtt-receipts');
    for (const [key, digest] of this.ledger.entries) this.put(...partsOf(key), digest);
  }

  /** The content counts too: a sender that has lost its session uses the same ids for new messages. */
  has(session: string, message: Publish): boolean {
    return this.digests.get(keyOf(session, message.id)) === receiptOf(message);
  }

  add(session: string, message: Publish): void {
    if (this.digests.size >= networkLimits.unreleasedMessages) this.release(...partsOf(oldestKey(this.digests)));
    this.put(session, message.id, receiptOf(message));
  }

  /** Call it in the turn that stores the message, so that a crash keeps both or neither. */
  persist(session: string, id: number): void {
    const key = keyOf(session, id);
    const digest = this.digests.get(key);
    if (digest !== undefined) this.ledger.set(key, digest);
  }

  release(session: string, id: number): void {
    const ids = this.ids.get(session);
    if (!ids?.delete(id)) return;
    if (ids.size === 0) this.ids.delete(session);
    const key = keyOf(session, id);
    this.digests.delete(key);
    this.ledger.delete(key);
  }

  forget(session: string): void {
    for (const id of this.ids.get(session) ?? []) this.release(session, id);
  }

  /** Moves the receipt of a packet id, if there is one, from one session to another. */
  move(from: string, to: string, id: number): void {
    const digest = this.digests.get(keyOf(from, id));
    if (digest === undefined) return;
    this.release(from, id);
    this.put(to, id, digest);
    this.persist(to, id);
  }

  private put(session: string, id: number, digest: number): void {
    this.digests.set(keyOf(session, id), digest);
    this.ids.set(session, (this.ids.get(session) ?? new Set<number>()).add(id));
  }
}

function keyOf(session: string, id: number): string {
  return `${session}\0${id}`;
}

function partsOf(key: string): [session: string, id: number] {
  const end = key.lastIndexOf('\0');
  return [key.slice(0, end), Number(key.slice(end + 1))];
}

function receiptOf({ topic, payload }: Publish): number {
  return digestOf(payload, crc32(topic));
}

/** The digests of a topic's last message, and of the last that came marked as retained. */
type Seen = readonly [last: number, retained: number];

const NOTHING_SEEN: Seen = [-1, -1];

/**
 * What one source has seen on one topic of an outside broker. A broker sends its retained message on each new
 * subscription, and does not say of a live message whether it is retained, so the last of every topic is noted.
 */
export class RetainedFilter {
  private readonly key: string;
  /** The payloads that are accepted and not yet noted. Only a batch's last is worth a digest. */
  private last: Buffer | undefined;
  private lastRetained: Buffer | undefined;

  constructor(
    private readonly ledger: Ledger<Seen>,
    source: string,
    topic: string,
  ) {
    // Joined, it is one flat string, which is quicker to write to the log again and again.
    this.key = [source, topic].join('\0');
  }

  static ledgerOf(engine: MqttHost): Ledger<Seen> {
    return engine.ledger('mqtt-retained');
  }

  /** Whether a retained message has been taken before. */
  repeats(payload: Buffer): boolean {
    const known = this.ledger.get(this.key);
    const seen = this.current(known);
    const digest = digestOf(payload);
    if (!seen.includes(digest)) return false;
    if (this.last) this.lastRetained = payload;
    else this.note(known, [seen[0], digest]);
    return true;
  }

  see({ payload, retained }: Publish): void {
    this.last = payload;
    if (retained) this.lastRetained = payload;
  }

  /** Runs in the turn that stores a message, which also stores all that were accepted after it. */
  readonly settled = (): void => {
    if (!this.last) return;
    const known = this.ledger.get(this.key);
    this.note(known, this.current(known));
    this.last = undefined;
    this.lastRetained = undefined;
  };

  private current(known = NOTHING_SEEN): Seen {
    return [this.last ? digestOf(this.last) : known[0], this.lastRetained ? digestOf(this.lastRetained) : known[1]];
  }

  private note(known: Seen | undefined, seen: Seen): void {
    const { ledger, key } = this;
    if (known?.[0] === seen[0] && known[1] === seen[1]) return;
    if (!known && ledger.entries.size >= networkLimits.rememberedTopics) ledger.delete(oldestKey(ledger.entries));
    ledger.set(key, seen);
  }
}
