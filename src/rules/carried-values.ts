import { type Column, valueAt } from '../columns/column.js';
import { packedSizeAt } from '../columns/sizes.js';
import { heapBytesOf } from '../values/tree-budget.js';
import type { Value } from '../values/value.js';

const SMALL_BYTES = 256;
const LARGEST_BYTES = 1024 * 1024;
/** What the values that are not small may take, as objects, in the alerts of one batch. */
const BATCH_HEAP_BYTES = 32 * 1024 * 1024;

/** Copies values into alerts. An alert matters more than a bulky value in it, so a note stands in for one too many. */
export class CarriedValues {
  private heapBytes = 0;

  /** For the next batch. */
  reset(): void {
    this.heapBytes = 0;
  }

  at(column: Column, row: number): Value {
    const size = packedSizeAt(column, row);
    if (size <= SMALL_BYTES) return valueAt(column, row);
    if (size > LARGEST_BYTES) return leftOut(size, 'one value of an alert');
    if (this.heapBytes > BATCH_HEAP_BYTES) return leftOut(size, 'the alerts of one batch');
    const value = valueAt(column, row);
    this.heapBytes += heapBytesOf(value);
    return value;
  }
}

function leftOut(size: number, holder: string): string {
  return `(${size} bytes left out: over the limit for ${holder})`;
}
