/**
 * A query pauses only between batches, and a function call may take a nanosecond or a tenth of a second. So an
 * operator with calls cuts its input into slices: one row at first, and then as many as the last slice shows to be
 * cheap. Rows can turn costly without warning, and a loop cannot pause. A loop that overruns therefore lowers the size
 * of its slices for good, and the query starts again. That is safe, since it reads snapshots and has sent nothing yet.
 */

import { type Batch, slice } from '../../columns/batch.js';
import { limits } from '../../core/limits.js';
import { PAUSE, type Work } from './plan.js';
import type { Run } from './run.js';
import { isUniform, nodesOf, type Scalar } from './scalar.js';
import type { Task } from './task.js';

/** The effort that a slice should take. */
export const SLICE_EFFORT = 4;
/** A slice has at most this many times the rows of the last, and an overrun divides them by as much. */
const GROWTH = 16;

const RESTART = new Error('A slice overran, and nothing started its query again.');

/** Slices the input of one operator. Only queries are sliced, since policies, views and rules cannot pause. */
export class Slicer {
  private size = 1;
  private largestSize: number = limits.batchRows;
  /** Of the slice that is being read. */
  private length = 0;
  /** What the loops that read the slices work out. It is empty if all of that is cheap. */
  private subjects: Set<object> | undefined;

  constructor(
    private readonly scalars: readonly Scalar[],
    /** Costly work other than expressions. */
    private readonly others: readonly object[] = [],
  ) {}

  over(batches: Iterable<Batch>, run: Run): Iterable<Batch> {
    const { task } = run;
    if (!task) return batches;
    this.subjects ??= this.findSubjects();
    return this.subjects.size === 0 ? batches : this.slices(batches, run, task);
  }

  /** Starts the query again with smaller slices, if the loop for `subject` reads these and they can be smaller. */
  overran(subject: object): void {
    if (this.length <= 1 || !this.subjects?.has(subject)) return;
    this.size = this.largestSize = powerOfTwoBelow(this.length / GROWTH);
    throw RESTART;
  }

  private *slices(batches: Iterable<Batch>, run: Run, task: Task): Iterable<Batch> {
    run.slicers?.add(this);
    for (const batch of batches) {
      if (batch.length === 0) yield batch;
      for (let start = 0, end = 0; start < batch.length; start = end) {
        // Slices that start at a multiple of their size need no copy.
        end = Math.min(batch.length, start - (start % this.size) + this.size);
        const length = (this.length = end - start);
        const effortBefore = task.effort;
        yield length === batch.length ? batch : slice(batch, start, end);
        const affordable = (length * SLICE_EFFORT) / (task.effort - effortBefore);
        this.size = powerOfTwoBelow(Math.min(affordable, Math.max(this.size, length * GROWTH), this.largestSize));
      }
    }
  }

  private findSubjects(): Set<object> {
    // The input has worked a window function out already.
    const parts = nodesOf(this.scalars, ({ kind }) => kind === 'window');
    const isCostly = this.others.length > 0 || parts.some((part) => part.kind === 'call' && !isUniform(part));
    return new Set(isCostly ? [...parts, ...this.others] : []);
  }
}

function powerOfTwoBelow(count: number): number {
  return count < 2 ? 1 : 1 << (31 - Math.clz32(count));
}

/** Does work that changes nothing, and begins it anew whenever one of its slices overruns. */
export function* restarting<T>(run: Run, begin: () => Work<T>): Work<T> {
  const outer = run.slicers;
  for (;;) {
    run.slicers = new Set();
    try {
      return yield* begin();
    } catch (thrown) {
      if (thrown !== RESTART) throw thrown;
    } finally {
      run.slicers = outer;
    }
    yield PAUSE;
  }
}
