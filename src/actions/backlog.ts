import { ByteReader, ByteWriter } from '../core/bytes.js';
import { Fifo } from '../core/fifo.js';
import type { Ledger } from '../core/ledger.js';
import { record } from '../core/shape.js';
import type { Alert } from '../rules/alert.js';
import type { Engine } from '../runtime/engine.js';
import { readData, writeData } from '../values/data-codec.js';
import { type Delivery, deliveryOf, fullnessOf, type Note } from './delivery.js';

const FAILURE = record<NonNullable<Note['failure']>>({ error: 'error', attempts: 'attempts', time: 'time' });
const NOTE = record<Note>({
  action: 'action',
  id: 'id',
  rule: 'rule',
  object: 'object',
  alert: 'alert',
  since: 'since',
  date: 'date',
  failure: ['failure', FAILURE],
});

/** The undelivered alerts of all actions. */
export function notesLedger(engine: Engine): Ledger<Note> {
  return engine.ledger('outbox', NOTE);
}

/** Alert ids have no spaces. */
function keyOf({ id, action }: Note): string {
  return `${id} ${action}`;
}

/** One action's undelivered alerts, by id and oldest first, kept in step with the ledger. */
export class Backlog {
  readonly pending = new Map<string, Delivery>();
  readonly failed = new Map<string, Delivery>();
  /** Of the packed alerts. */
  bytes = 0;
  /** Kept only from when the backlog is full until it is half empty, so that it costs nothing otherwise. */
  private shares: Shares | undefined;

  constructor(private readonly ledger: Ledger<Note>) {}

  get size(): number {
    return this.pending.size + this.failed.size;
  }

  get fullness(): number {
    return fullnessOf(this.size, this.bytes);
  }

  /** The delivery that should make room for a new alert, unless that alert should be dropped itself. */
  toDropFor(alert: Pick<Note, 'rule' | 'object'>): Delivery | undefined {
    this.shares ??= new Shares([...this.failed.values(), ...this.pending.values()]);
    return this.shares.toDropFor(alert);
  }

  /** Takes a note that the ledger already holds. */
  adopt(note: Note): Delivery {
    const delivery = deliveryOf(note);
    (note.failure ? this.failed : this.pending).set(note.id, delivery);
    this.bytes += note.alert.length;
    this.shares?.add(delivery);
    return delivery;
  }

  add(note: Note): Delivery {
    this.ledger.set(keyOf(note), note);
    return this.adopt(note);
  }

  remove(delivery: Delivery): void {
    const { note } = delivery;
    this.ledger.delete(keyOf(note));
    if (!this.pending.delete(note.id) && !this.failed.delete(note.id)) return;
    this.bytes -= note.alert.length;
    if (this.shares && this.fullness < 0.5) this.shares = undefined;
    this.shares?.remove(delivery);
  }

  /** The changed note goes to the back, in the ledger too, so that a restart finds the same order. */
  replace(delivery: Delivery, change: Partial<Note>): Delivery {
    this.remove(delivery);
    return this.add({ ...delivery.note, ...change });
  }
}

/** One rule's part of a queue. */
class RuleShare {
  count = 0;
  bytes = 0;
  readonly failed = new Fifo<Delivery>();
  private readonly pendingByObject = new Map<string, Fifo<Delivery>>();
  /** The objects' lists by their length, so that the longest is found without a search. */
  private readonly listsByLength = new Map<number, Fifo<Fifo<Delivery>>>();
  private longest = 0;

  get fullness(): number {
    return fullnessOf(this.count, this.bytes);
  }

  /** The newest of the object that has the most pending. */
  get noisiest(): Delivery | undefined {
    return this.listsByLength.get(this.longest)?.newest?.newest;
  }

  /** Whether another object would still have as many pending if one of its places went to this one. */
  hasNoisierThan(object: string): boolean {
    return this.longest > (this.pendingByObject.get(object)?.length ?? 0) + 1;
  }

  add(delivery: Delivery): void {
    const { alert, failure, object } = delivery.note;
    this.count++;
    this.bytes += alert.length;
    if (failure) this.failed.push(delivery);
    else this.changePending(object, (list) => list.push(delivery));
  }

  remove(delivery: Delivery): void {
    const { alert, failure, object } = delivery.note;
    this.count--;
    this.bytes -= alert.length;
    if (failure) this.failed.remove(delivery);
    else this.changePending(object, (list) => list.remove(delivery));
  }

  /** The change makes the list one longer or one shorter. */
  private changePending(object: string, change: (list: Fifo<Delivery>) => void): void {
    const { pendingByObject, listsByLength } = this;
    const list = pendingByObject.get(object) ?? new Fifo();
    const before = listsByLength.get(list.length);
    before?.remove(list);
    if (before?.length === 0) listsByLength.delete(list.length);
    change(list);
    if (list.length === 0) pendingByObject.delete(object);
    else {
      const after = listsByLength.get(list.length) ?? new Fifo();
      after.push(list);
      listsByLength.set(list.length, after);
      pendingByObject.set(object, list);
    }
    if (list.length > this.longest || !listsByLength.has(this.longest)) this.longest = list.length;
  }
}

/** How a full queue is divided among rules and their objects, and so which delivery makes room for a new one. */
export class Shares {
  private readonly byRule = new Map<string, RuleShare>();

  constructor(deliveries: Iterable<Delivery>) {
    for (const delivery of deliveries) this.add(delivery);
  }

  add(delivery: Delivery): void {
    const { rule } = delivery.note;
    const share = this.byRule.get(rule) ?? new RuleShare();
    share.add(delivery);
    this.byRule.set(rule, share);
  }

  remove(delivery: Delivery): void {
    const { rule } = delivery.note;
    const share = this.byRule.get(rule);
    share?.remove(delivery);
    if (share?.count === 0) this.byRule.delete(rule);
  }

  /**
   * The rule with the largest share pays: first with its failed deliveries, oldest first, and then with the newest of
   * its noisiest object. Gives nothing if that is the new alert itself.
   */
  toDropFor({ rule, object }: Pick<Note, 'rule' | 'object'>): Delivery | undefined {
    const own = this.byRule.get(rule);
    let largest = own;
    // The new alert counts, or two rules that are level would push each other's deliveries out in turn.
    let fullness = own ? fullnessOf(own.count + 1, own.bytes) : 0;
    for (const share of this.byRule.values()) {
      if (share.fullness <= fullness) continue;
      largest = share;
      fullness = share.fullness;
    }
    const isQuieter = largest !== own || own?.hasNoisierThan(object);
    return largest?.failed.oldest ?? (isQuieter ? largest?.noisiest : undefined);
  }
}

/** Their order is stored. */
const PACKED_MEMBERS = [
  ...(['id', 'rule', 'object', 'time', 'value', 'message', 'row', 'state'] as const),
  ...(['subject', 'headline', 'context', 'severity'] as const),
];
const out = new ByteWriter();

/**
 * Bytes keep every value's type, have a size to bound a queue by, and hold on to no batch.
 * They are kept as a string of one byte a character, which is far lighter than a buffer for each alert.
 */
export function packAlert(alert: Alert): string {
  out.length = 0;
  writeData(
    out,
    PACKED_MEMBERS.map((name) => alert[name]),
  );
  return out.bytes.toString('latin1', 0, out.length);
}

export function unpackAlert(packed: string): Alert {
  const values = readData(new ByteReader(Buffer.from(packed, 'latin1'))) as unknown[];
  const members = Object.fromEntries(PACKED_MEMBERS.map((name, index) => [name, values[index]]));
  return { ...(members as Pick<Alert, (typeof PACKED_MEMBERS)[number]>), actions: [] };
}
