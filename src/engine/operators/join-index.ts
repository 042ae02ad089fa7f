import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import type { Column } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { KeyIndex } from '../../columns/key-index.js';
import type { ScalarType, Schema } from '../../core/types.js';
import { compileColumn } from '../codegen/kernels.js';
import { Cached } from '../plan/cached.js';
import { PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';

export const NO_ROW = -1;

export interface JoinSide {
  readonly plan: Plan;
  /** Each has the type of its partner on the other side. */
  readonly keys: readonly Scalar[];
}

/** An index that lasts while what the side reads is unchanged, and takes in the rows that a table gains. */
export function cachedIndex({ plan, keys }: JoinSide, keptFields: Schema): Cached<JoinIndex> {
  const kernels = keys.map(compileColumn);
  const types = keys.map((key) => key.type);
  const slicer = new Slicer(keys);
  return new Cached<JoinIndex>({
    growsWith: plan.rowwiseOver,
    bytesOf: (index) => index.byteLength(),
    *compute(run, index = new JoinIndex(keptFields, types)): Work<JoinIndex> {
      const holding = run.holdingOf(kernels);
      for (const batch of slicer.over(plan.batches(run), run)) {
        if (batch.length > 0) {
          const keyColumns = kernels.map((kernel) => kernel(batch, run));
          yield* index.add(batch, keyColumns);
        }
        holding.resize(index.byteLength());
        yield PAUSE;
      }
      return index;
    },
  });
}

/** One side of a join: its rows, chained by key in their order. Rows can be added at any time. */
export class JoinIndex {
  readonly rows: BatchBuilder;
  readonly keys: KeyIndex;
  /** By key id. */
  firstRow = new Int32Array(0);
  /** By row: the next row with the same key, or `NO_ROW`. */
  nextRow = new Int32Array(0);
  private lastRow = new Int32Array(0);

  constructor(schema: Schema, keyTypes: readonly ScalarType[]) {
    this.rows = new BatchBuilder(schema);
    this.keys = new KeyIndex(keyTypes);
  }

  /** The keys, the rows and the chains all double at about the same size, so there is a pause between them. */
  *add(batch: Batch, keyColumns: readonly Column[]): Work<void> {
    let knownKeys = this.keys.size;
    const ids = this.keys.assign(keyColumns, batch.length);
    yield PAUSE;
    const start = this.rows.length;
    this.rows.append(batch);
    yield PAUSE;
    const firstRow = (this.firstRow = grown(this.firstRow, this.keys.size));
    const lastRow = (this.lastRow = grown(this.lastRow, this.keys.size));
    const nextRow = (this.nextRow = grown(this.nextRow, this.rows.length));
    for (let row = start; row < this.rows.length; row++) {
      const id = ids[row - start];
      if (id === knownKeys) firstRow[knownKeys++] = row;
      else nextRow[lastRow[id]] = row;
      lastRow[id] = row;
      nextRow[row] = NO_ROW;
    }
  }

  /** In their order. */
  rowsWithKeysOf({ keys }: JoinIndex): Int32Array {
    const rows: number[] = [];
    for (const id of this.keys.find(keys.keys, keys.size).subarray(0, keys.size)) {
      if (id >= 0) for (let row = this.firstRow[id]; row !== NO_ROW; row = this.nextRow[row]) rows.push(row);
    }
    return Int32Array.from(rows).sort();
  }

  byteLength(): number {
    return this.rows.byteLength() + this.keys.byteLength() + 2 * this.firstRow.byteLength + this.nextRow.byteLength;
  }
}
