import { type Batch, Selection, slice } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { layoutOf } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import type { Value } from '../../values/value.js';
import { RowFilter } from '../codegen/row-filter.js';
import { narrowed, PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Holding, Run } from '../plan/run.js';
import { columnAt, compare, perRun } from '../plan/scalar.js';
import { Blanks } from './blanks.js';
import { holdingWhile } from './collect.js';
import { compileOrdering, mergeSortedRows, type Ordering, type OrderKey } from './ordering.js';
import { radixSortedRows, suitsRadixSort } from './radix-sort.js';

/** Candidates are sorted, and the bar raised, once there are this many and twice as many as are wanted. */
const FEWEST_CANDIDATES = 16;
const SHORT_START = 256;
const SORTING_BYTES_PER_ROW = 10;

/** `sort` and, with a count, `top`, which holds only the rows that can still be among the first. */
export class Sort implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized = true;
  private readonly ordering: Ordering;
  /** The input, less the chunks that hold nothing as good as the bar. */
  private readonly contenders: Plan;
  /** The first key of the last row that is among the first so far, or null. */
  private bar: Value = null;
  /** Quicker than comparing whole rows with the last. */
  private readonly barFilter: RowFilter | undefined;

  constructor(
    readonly input: Plan,
    readonly keys: readonly OrderKey[],
    readonly countOf?: (run: Run) => number,
    /** The columns that anything reads, the keys among them. Without it, all are read. */
    private readonly read?: ReadonlySet<number>,
  ) {
    this.schema = input.schema;
    this.stamped = input.stamped;
    this.ordering = compileOrdering(keys);
    const [{ column, type, descending, nullsFirst }] = keys;
    const reachesBar = compare(
      descending ? '>=' : '<=',
      columnAt(column, type),
      perRun(type, () => this.bar),
    );
    const hasPlainBar = countOf !== undefined && !nullsFirst && layoutOf[type] !== 'coded';
    this.barFilter = hasPlainBar ? new RowFilter(reachesBar) : undefined;
    this.contenders = narrowed((hasPlainBar && input.expecting?.(reachesBar, true)) || input, read);
  }

  batches(run: Run): Iterable<Batch> {
    return holdingWhile(run, (holding) => this.sort(run, holding));
  }

  private *sort(run: Run, holding: Holding): Iterable<Batch> {
    const count = this.countOf?.(run) ?? Number.POSITIVE_INFINITY;
    if (count === 0) return;
    const blanks = new Blanks(this.input, this.read);
    let candidates = new BatchBuilder(blanks.fields);
    /** Once set, the first `count` candidates are in order, and a new row has to beat the last of them. */
    let hasBar = false;
    let chosen = new Int32Array(0);
    this.bar = null;
    for (const rows of withShortStart(this.contenders.batches(run))) {
      const passed = this.barFilter && this.bar !== null && rows.length > 0 ? this.barFilter.apply(rows, run) : rows;
      if (passed.length === 0) {
        yield PAUSE;
        continue;
      }
      const batch = blanks.over(passed);
      if (hasBar) {
        chosen = grown(chosen, batch.length);
        candidates.appendRows(batch, chosen, this.ordering.rowsBefore(batch, candidates, count - 1, chosen));
      } else candidates.append(batch);
      holding.resize(candidates.byteLength() + SORTING_BYTES_PER_ROW * candidates.length);
      yield PAUSE;
      if (candidates.length > Math.max(2 * count, FEWEST_CANDIDATES)) {
        const order = yield* this.sortedRows(candidates);
        candidates = new BatchBuilder(candidates.schema).appendRows(candidates, order, count);
        hasBar = true;
        const last = candidates.column(this.keys[0].column).get(count - 1);
        this.bar = Number.isNaN(last) ? null : last;
      }
    }
    const order = yield* this.sortedRows(candidates);
    yield* selectedPieces(candidates, order.subarray(0, Math.min(count, order.length)));
  }

  private sortedRows(rows: Batch): Work<Int32Array> {
    return suitsRadixSort(rows, this.keys) ? radixSortedRows(rows, this.keys) : mergeSortedRows(rows, this.ordering);
  }

  limitedTo(countOf: (run: Run) => number): Plan {
    return this.countOf ? this : new Sort(this.input, this.keys, countOf, this.read);
  }

  narrowedTo(columns: ReadonlySet<number>): Plan {
    return new Sort(
      this.input,
      this.keys,
      this.countOf,
      new Set([...columns, ...this.keys.map(({ column }) => column)]),
    );
  }
}

/** Splits the first rows off, so that a small `top` has its bar without sorting a whole batch. */
function* withShortStart(batches: Iterable<Batch>): Generator<Batch> {
  let isSplit = false;
  for (const batch of batches) {
    if (isSplit || batch.length <= SHORT_START) yield batch;
    else {
      isSplit = true;
      yield slice(batch, 0, SHORT_START);
      yield slice(batch, SHORT_START, batch.length);
    }
  }
}

/** The given rows of a batch, in pieces that are small enough to pause between. */
export function* selectedPieces(batch: Batch, rows: Int32Array): Generator<Batch> {
  const selection = new Selection();
  for (let start = 0; start < rows.length; start += limits.batchRows) {
    const piece = rows.subarray(start, start + limits.batchRows);
    yield selection.of(batch, piece, piece.length);
  }
}
