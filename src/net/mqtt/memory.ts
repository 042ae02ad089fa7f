import { crc32 } from 'node:zlib';
import type { Ledger } from '../../core/ledger.js';
import type { Engine } from '../../runtime/engine.js';
import { networkLimits } from '../limits.js';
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
  private readonly digests: Map<string, number>;

  constructor(engine: Engine) {
    this.ledger = engine.ledger('mqtt-receipts');
    this.digests = new Map(this.ledger.entries);
  }

  /** The content counts too: a sender that has lost its session uses the same ids for new messages. */
  has(session: string, message: Publish): boolean {
    return this.digests.get(keyOf(session, message.id)) === receiptOf(message);
  }

  add(session: string, message: Publish): void {
    if (this.digests.size >= networkLimits.unreleasedMessages) this.remove(oldestKey(this.digests));
    this.digests.set(keyOf(session, message.id), receiptOf(message));
  }

  /** Call it in the turn that stores the message, so that a crash keeps both or neither. */
  persist(session: string, id: number): void {
    const key = keyOf(session, id);
    const digest = this.digests.get(key);
    if (digest !== undefined) this.ledger.set(key, digest);
  }

  release(session: string, id: number): void {
    this.remove(keyOf(session, id));
  }

  forget(session: string): void {
    const prefix = `${session}\0`;
    for (const key of this.digests.keys()) if (key.startsWith(prefix)) this.remove(key);
  }

  /** Gives one session's receipts to another. */
  move(from: string, to: string): void {
    const prefix = `${from}\0`;
    for (const [key, digest] of this.digests) {
      if (!key.startsWith(prefix)) continue;
      const id = Number(key.slice(prefix.length));
      this.remove(key);
      this.digests.set(keyOf(to, id), digest);
      this.persist(to, id);
    }
  }

  private remove(key: string): void {
    this.digests.delete(key);
    this.ledger.delete(key);
  }
}

function keyOf(session: string, id: number): string {
  return `${session}\0${id}`;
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
export class Sighting {
  private readonly key: string;
  /** The payloads that are accepted and not yet noted. Only a batch's last is worth a digest. */
  private last: Buffer | undefined;
  private lastRetained: Buffer | undefined;

  constructor(
    private readonly ledger: Ledger<Seen>,
    source: string,
    topic: string,
  ) {
    this.key = `${source}\0${topic}`;
  }

  static ledgerOf(engine: Engine): Ledger<Seen> {
    return engine.ledger('mqtt-retained');
  }

  /** Whether a retained message has been taken before. */
  repeats(payload: Buffer): boolean {
    const seen = this.current();
    const digest = digestOf(payload);
    if (!seen.includes(digest)) return false;
    if (this.last) this.lastRetained = payload;
    else this.note([seen[0], digest]);
    return true;
  }

  see({ payload, retained }: Publish): void {
    this.last = payload;
    if (retained) this.lastRetained = payload;
  }

  /** Runs in the turn that stores a message, which also stores all that were accepted after it. */
  readonly settled = (): void => {
    if (!this.last) return;
    this.note(this.current());
    this.last = undefined;
    this.lastRetained = undefined;
  };

  private current(): Seen {
    const [last, retained] = this.ledger.get(this.key) ?? NOTHING_SEEN;
    return [this.last ? digestOf(this.last) : last, this.lastRetained ? digestOf(this.lastRetained) : retained];
  }

  private note(seen: Seen): void {
    const { ledger, key } = this;
    const known = ledger.get(key);
    if (known?.[0] === seen[0] && known[1] === seen[1]) return;
    if (!known && ledger.entries.size >= networkLimits.rememberedTopics) ledger.delete(oldestKey(ledger.entries));
    ledger.set(key, seen);
  }
}
