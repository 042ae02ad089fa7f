import type { Ledger } from '../../core/ledger.js';
import type { Ticks } from '../../core/types.js';
import { type Declaration, Definitions, sizeOf } from './definitions.js';
import { sparkplugLimits } from './limits.js';

/** About what a node or a device takes in memory, besides its metrics and its name. */
const BIRTH_BYTES = 512;

/** What lasts of a node or a device. */
export interface StoredBirth {
  /** None until its first birth. */
  readonly metrics?: readonly Declaration[];
  /** Counts a node's births. A device's birth holds only while it has its node's number. */
  readonly session: number;
  readonly bdSeq?: number;
  readonly isDead?: boolean;
  /** The aliases of messages that came before this meant other metrics. */
  readonly aliasesSince?: Ticks;
  /** When a message first could not be read, since the birth. From then on, messages belong to the next birth. */
  readonly unreadSince?: Ticks;
}

export class Birth {
  /** The `seq` that a node's next message should have, or -1. */
  nextSeq = -1;
  /** Whether it was born in this run of Edgehouse. */
  wasWitnessed = false;
  /** Set when a node may have been born again unseen, or its values may be stale. */
  isInDoubt = false;
  wasReadInDoubt = false;
  private built: Definitions | undefined = undefined;

  constructor(
    public stored: StoredBirth,
    readonly bytes: number,
  ) {}

  get definitions(): Definitions {
    return (this.built ??= new Definitions(this.stored.metrics ?? []));
  }
}

/** The births of one source's nodes and devices, in a ledger. Past its bound, it forgets the oldest. */
export class Births {
  private readonly byKey = new Map<string, Birth>();
  private readonly unsaved = new Set<string>();
  private bytes = 0;

  constructor(
    private readonly ledger: Ledger<unknown>,
    private readonly source: string,
    private readonly onForgotten: () => void,
  ) {
    for (const [ledgerKey, stored] of ledger.entries) {
      const [owner, kind, key] = JSON.parse(ledgerKey);
      if (owner !== source || kind !== 'birth') continue;
      this.add(key, stored as StoredBirth).nextSeq = (ledger.get(this.ledgerKey('seq', key)) as number) ?? -1;
    }
  }

  get(key: string): Birth | undefined {
    return this.byKey.get(key);
  }

  /** Takes the place of any earlier one. */
  set(key: string, stored: StoredBirth): Birth {
    this.remove(key);
    for (const oldest of this.byKey.keys()) {
      if (this.bytes + bytesOf(key, stored) <= sparkplugLimits.birthBytes) break;
      this.remove(oldest);
      this.onForgotten();
    }
    this.ledger.set(this.ledgerKey('birth', key), stored);
    return this.add(key, stored);
  }

  /** One that has had no birth is kept only while there is room. */
  update(key: string, change: Partial<StoredBirth>): void {
    const birth = this.get(key);
    const stored = { session: 0, ...birth?.stored, ...change };
    if (birth) this.ledger.set(this.ledgerKey('birth', key), (birth.stored = stored));
    else if (this.bytes + bytesOf(key, stored) <= sparkplugLimits.birthBytes) this.set(key, stored);
  }

  /** A note for every message would cost more than its rows, so these wait for `saveSeqs`. True for the first that does. */
  seqMoved(key: string): boolean {
    const isFirst = this.unsaved.size === 0;
    this.unsaved.add(key);
    return isFirst;
  }

  saveSeqs(): void {
    for (const key of this.unsaved) this.ledger.set(this.ledgerKey('seq', key), this.get(key)?.nextSeq);
    this.unsaved.clear();
  }

  private add(key: string, stored: StoredBirth): Birth {
    const birth = new Birth(stored, bytesOf(key, stored));
    this.byKey.set(key, birth);
    this.bytes += birth.bytes;
    return birth;
  }

  private remove(key: string): void {
    this.bytes -= this.get(key)?.bytes ?? 0;
    this.byKey.delete(key);
    for (const kind of ['birth', 'seq']) this.ledger.delete(this.ledgerKey(kind, key));
  }

  private ledgerKey(kind: string, key: string): string {
    return JSON.stringify([this.source, kind, key]);
  }
}

function bytesOf(key: string, { metrics }: StoredBirth): number {
  return BIRTH_BYTES + key.length + sizeOf(metrics);
}
