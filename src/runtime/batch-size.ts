import { limits } from '../core/limits.js';

/** A batch that takes longer makes the next ones smaller, and the ways in wait for the next turn. */
export const SLOW_BATCH_MILLISECONDS = 100;
/** Nothing is known at first of what a row costs. Quick batches reach the full size in two steps. */
const FIRST_BATCH_ROWS = 1024;

/** The rows at which a table's batch stops gathering: fewer while its policies, views or rules are slow on each row. */
export class BatchSize {
  rows = FIRST_BATCH_ROWS;
  /** Raised where a batch is slow whatever its size, since smaller ones would then only take longer in all. */
  private slowMilliseconds = SLOW_BATCH_MILLISECONDS;
  private lastSlow: { readonly rows: number; readonly milliseconds: number } | undefined;

  learn(rows: number, milliseconds: number): void {
    const { lastSlow } = this;
    this.lastSlow = undefined;
    if (lastSlow && 2 * rows <= lastSlow.rows && milliseconds > 0.75 * lastSlow.milliseconds) {
      this.slowMilliseconds = 4 * milliseconds;
    } else if (milliseconds < SLOW_BATCH_MILLISECONDS / 2) this.slowMilliseconds = SLOW_BATCH_MILLISECONDS;
    const affordable = Math.min(limits.batchRows, Math.ceil((rows * this.slowMilliseconds) / 2 / milliseconds));
    if (milliseconds > this.slowMilliseconds) {
      this.rows = affordable;
      this.lastSlow = { rows, milliseconds };
    } else if (rows >= this.rows) {
      // One slow batch may have met the garbage collector, so quick ones soon undo what it did.
      this.rows = Math.min(4 * this.rows, Math.max(this.rows, affordable));
    }
  }
}
