import { networkLimits } from '../../net/limits.js';

/** Past the limit it frees a little more than it must, so that not every read has to measure all connections. */
const REMAINING = 7 / 8;

export interface Holder {
  readonly heldBytes: number;
  evict(reason: string): void;
}

/** Bounds the memory of all connections together. Each has its own bounds, but thousands can be at theirs at once. */
export class ConnectionMemory {
  /** As last measured. Bytes leave unannounced, so the total can be too high. */
  private readonly measured = new Map<Holder, number>();
  private total = 0;

  /** Call it when a connection may hold more. */
  check(holder: Holder): void {
    this.measure(holder);
    if (this.total <= networkLimits.connectionBytes) return;
    for (const each of this.measured.keys()) this.measure(each);
    // The very largest is spared, so that among many large messages one always gets through.
    const [, ...largestFirst] = [...this.measured].sort(([, left], [, right]) => right - left);
    for (const [each] of largestFirst) {
      if (this.total <= REMAINING * networkLimits.connectionBytes) return;
      each.evict('All connections together are at their limit on memory, and it held among the most.');
      this.forget(each);
    }
  }

  forget(holder: Holder): void {
    this.total -= this.measured.get(holder) ?? 0;
    this.measured.delete(holder);
  }

  private measure(holder: Holder): void {
    const bytes = holder.heldBytes;
    this.total += bytes - (this.measured.get(holder) ?? 0);
    this.measured.set(holder, bytes);
  }
}
