import { type Delivery, fullnessOf, type Note } from './delivery.js';
import { Fifo } from './fifo.js';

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
