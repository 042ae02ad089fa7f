import { limits } from '../core/limits.js';

/** A batch that takes longer makes the next ones smaller, and the ways in wait for the next turn. */
export const SLOW_BATCH_MILLISECONDS = 100;

/** The rows at which a batch stops gathering: fewer while policies, views or rules are slow on each. */
export class BatchSize {
  rows: number = limits.batchRows;

  /** Whether a batch of this many messages can change the size. The clock is not read for the others. */
  learnsFrom(messages: number): boolean {
    return messages > 1 || this.rows === 1;
  }

  learn(rows: number, milliseconds: number): void {
    const affordable = Math.ceil((rows * SLOW_BATCH_MILLISECONDS) / 2 / milliseconds);
    // One slow batch may have met the garbage collector, so quick ones soon undo what it did.
    if (milliseconds > SLOW_BATCH_MILLISECONDS) this.rows = affordable;
    else if (rows >= this.rows) this.rows = Math.min(limits.batchRows, 4 * this.rows, Math.max(this.rows, affordable));
  }
}
