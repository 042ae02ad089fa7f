import type { Ledger } from '../../core/ledger.js';
import { record } from '../../core/shape.js';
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

const BIRTH = record<StoredBirth>({
  metrics: 'metrics',
  session: 'session',
  bdSeq: 'bdSeq',
  isDead: 'isDead',
  aliasesSince: 'aliasesSince',
  unreadSince: 'unreadSince',
});

export class Birth {
  /** The `seq` that a node's next message should have, or -1. */
  nextSeq = -1;
  /** Whether it was born in this run of Edgehouse. */
  wasWitnessed = false;
  /** Set when a node may have been born again unseen, or its values may be stale. */
  isInDoubt = false;
  wasReadInDoubt = false;
  isSeqUnsaved = false;
  isCurrent = true;
  private built: Definitions | undefined = undefined;

  constructor(
    readonly key: string,
    public stored: StoredBirth,
  ) {}

  get definitions(): Definitions {
    return (this.built ??= new Definitions(this.stored.metrics ?? []));
  }

  /** It lets go of its metrics, as a `BirthKey` may still hold it. */
  retire(): void {
    this.isCurrent = false;
    this.stored = { session: this.stored.session };
    this.built = undefined;
  }
}

/** Names a node or a device, and remembers what it last found, which spares each message two look-ups by text. */
export class BirthKey {
  found: Birth | undefined = undefined;

  constructor(readonly text: string) {}
}

/** The births of one source's nodes and devices, in a ledger. Past its bound, it forgets the oldest. */
export class Births {
  private readonly byKey = new Map<string, Birth>();
  private readonly unsaved: Birth[] = [];
  private bytes = 0;

  constructor(
    private readonly ledger: Ledger<unknown>,
    private readonly source: string,
    private readonly onForgotten: () => void,
  ) {
    for (const [ledgerKey, stored] of ledger.entries) {
      const [owner, kind, key] = JSON.parse(ledgerKey);
      if (owner !== source || kind !== 'birth') continue;
      this.add(key, BIRTH.load(stored)).nextSeq = (ledger.get(this.ledgerKey('seq', key)) as number) ?? -1;
    }
  }

  get(key: BirthKey): Birth | undefined {
    if (key.found?.isCurrent !== true) key.found = this.byKey.get(key.text);
    return key.found;
  }

  /** Takes the place of any earlier one. */
  set({ text: key }: BirthKey, stored: StoredBirth): Birth {
    this.remove(this.byKey.get(key));
    const room = sparkplugLimits.birthBytes - bytesOf(key, stored);
    for (const oldest of this.byKey.values()) {
      if (this.bytes <= room) break;
      this.remove(oldest);
      this.onForgotten();
    }
    this.ledger.set(this.ledgerKey('birth', key), BIRTH.store(stored));
    return this.add(key, stored);
  }

  /** One that has had no birth is kept only while there is room. */
  update(key: BirthKey, change: Partial<StoredBirth>): void {
    const birth = this.get(key);
    const stored = { session: 0, ...birth?.stored, ...change };
    if (birth) this.ledger.set(this.ledgerKey('birth', key.text), BIRTH.store((birth.stored = stored)));
    else if (this.bytes + bytesOf(key.text, stored) <= sparkplugLimits.birthBytes) this.set(key, stored);
  }

  /** A note for each message would cost more than its rows, so these wait for `saveSeqs`. True for the first to wait. */
  seqMoved(node: Birth): boolean {
    if (node.isSeqUnsaved) return false;
    node.isSeqUnsaved = true;
    return this.unsaved.push(node) === 1;
  }

  saveSeqs(): void {
    for (const node of this.unsaved.splice(0)) {
      node.isSeqUnsaved = false;
      if (node.isCurrent) this.ledger.set(this.ledgerKey('seq', node.key), node.nextSeq);
    }
  }

  private add(key: string, stored: StoredBirth): Birth {
    const birth = new Birth(key, stored);
    this.byKey.set(key, birth);
    this.bytes += bytesOf(key, stored);
    return birth;
  }

  private remove(birth: Birth | undefined): void {
    if (!birth) return;
    this.bytes -= bytesOf(birth.key, birth.stored);
    this.byKey.delete(birth.key);
    for (const kind of ['birth', 'seq']) this.ledger.delete(this.ledgerKey(kind, birth.key));
    birth.retire();
  }

  private ledgerKey(kind: string, key: string): string {
    return JSON.stringify([this.source, kind, key]);
  }
}

function bytesOf(key: string, { metrics }: StoredBirth): number {
  return BIRTH_BYTES + key.length + sizeOf(metrics);
}
