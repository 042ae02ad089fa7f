import { type Batch, rowAt } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { int64AsNumber, valueAt } from '../../columns/column.js';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { toDynamic } from '../../values/dynamic.js';
import { type Dynamic, missingValue } from '../../values/value.js';
import type { Plan } from '../plan/plan.js';
import type { Holding, Run } from '../plan/run.js';
import { collect, holdingWhile } from './collect.js';
import { groupedRows } from './partition.js';

/** The bins of a series, by number. An end that is absent comes from each series' own rows. */
export interface Axis {
  readonly first?: number;
  readonly last?: number;
  pointAt(bin: number): Dynamic;
}

export interface SeriesShape {
  readonly keyCount: number;
  /** Whether no input still gives a row. */
  readonly nonEmpty: boolean;
  axisOf(run: Run): Axis;
  /** For each aggregate, the value of a bin that has no rows. */
  defaultsOf(run: Run): Dynamic[];
}

/** `make-series`. The input has the keys, the number of a bin, and the aggregates of that bin. */
export class Series implements Plan {
  readonly stamped = false;
  readonly serialized = false;

  constructor(
    private readonly input: Plan,
    private readonly shape: SeriesShape,
    readonly schema: Schema,
  ) {}

  batches(run: Run): Iterable<Batch> {
    return holdingWhile(run, (holding) => this.build(run, holding));
  }

  private *build(run: Run, holding: Holding): Iterable<Batch> {
    const { keyCount, nonEmpty } = this.shape;
    const axis = this.shape.axisOf(run);
    const bins = yield* collect(this.input, run, holding);
    if (bins.length === 0 && !nonEmpty) return;
    const defaults = this.shape.defaultsOf(run);
    const keyFields = this.schema.slice(0, keyCount);
    const groups = bins.length === 0 ? [new Int32Array(0)] : yield* groupedRows(bins, keyFields.keys());
    let output = new BatchBuilder(this.schema);
    let shared: { first: number; points: Dynamic[] } | undefined;
    let cells = 0;
    for (const rows of groups) {
      const { first, length } = this.extent(bins, rows, axis);
      if (shared?.first !== first || shared.points.length !== length) {
        shared = { first, points: Array.from({ length }, (_, index) => axis.pointAt(first + index)) };
      }
      const keys = rows.length > 0 ? rowAt(bins, keyFields, rows[0]) : keyFields.map(({ type }) => missingValue(type));
      const series = defaults.map((fallback, index) => {
        const values = new Array<Dynamic>(length).fill(fallback);
        const column = bins.column(keyCount + 1 + index);
        for (const row of rows) values[this.binOf(bins, row) - first] = toDynamic(valueAt(column, row), column.type);
        return values;
      });
      output.appendValues([...keys, ...series, shared.points]);
      cells += Math.max(1, length);
      if (cells < limits.batchRows) continue;
      yield output;
      cells = 0;
      output = new BatchBuilder(this.schema);
    }
    yield output;
  }

  private binOf(bins: Batch, row: number): number {
    return int64AsNumber(bins.column(this.shape.keyCount).words, row);
  }

  private extent(bins: Batch, rows: Int32Array, axis: Axis): { first: number; length: number } {
    let [lowest, highest] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (const row of rows) {
      lowest = Math.min(lowest, this.binOf(bins, row));
      highest = Math.max(highest, this.binOf(bins, row));
    }
    const { first = lowest, last = highest } = axis;
    const length = Math.max(0, last - first + 1);
    if (length > limits.arrayLength) throw overLimit('The length of a series', limits.arrayLength);
    return { first, length };
  }
}
