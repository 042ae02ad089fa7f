import { type Batch, Selection } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { valueAt } from '../../columns/column.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import type { Value } from '../../values/value.js';
import { Cached } from '../plan/cached.js';
import { PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { NO_ROW } from './join-index.js';
import { Pairs } from './pairs.js';

/** Effort is counted in steps of some tens of nanoseconds. */
const EFFORT_BETWEEN_PAUSES = 100_000;

/** An index of a lookup table's keys, for a match that is not equality. */
export interface Matcher {
  /** Takes the key of each row in turn, and gives the effort. */
  add(key: Value, row: number): number;
  /** Puts the rows that match a source's values into `rows`, in ascending order, and gives the effort. */
  find(values: readonly Value[], rows: number[]): number;
  byteLength(): number;
}

export interface Matching {
  /** Columns of the source, and a column of the lookup table. */
  readonly sourceColumns: readonly number[];
  readonly keyColumn: number;
  readonly keepsUnmatched: boolean;
  createMatcher(): Matcher;
}

interface Index {
  readonly rows: BatchBuilder;
  readonly matcher: Matcher;
}

const bytesOf = ({ rows, matcher }: Index): number => rows.byteLength() + matcher.byteLength();

/** Pairs each row of the source with every row of a table that it matches. The index lasts while the table is unchanged. */
export class MatchingLookup implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized = false;
  private readonly index: Cached<Index>;
  private readonly pairs: Pairs;
  private readonly sourceSelection = new Selection();
  private readonly tableSelection = new Selection();

  constructor(
    private readonly source: Plan,
    private readonly table: Plan,
    private readonly matching: Matching,
  ) {
    this.schema = [...source.schema, ...table.schema];
    this.stamped = source.stamped;
    this.pairs = new Pairs(source.schema.length, table.schema.length);
    this.index = new Cached<Index>({ bytesOf, compute: (run) => this.build(run) });
  }

  *batches(run: Run): Iterable<Batch> {
    const index = this.index.current(run) ?? (yield* this.index.get(run));
    for (const batch of this.source.batches(run)) {
      if (batch.length === 0) yield batch;
      else yield* this.pairUp(batch, index, run);
    }
  }

  private *build(run: Run): Work<Index> {
    const index = { rows: new BatchBuilder(this.table.schema), matcher: this.matching.createMatcher() };
    const holding = run.holdingOf(this);
    for (const batch of this.table.batches(run)) {
      let effort = 0;
      for (let row = 0; row < batch.length; row++) {
        effort += index.matcher.add(valueAt(batch.column(this.matching.keyColumn), row), index.rows.length + row);
        if (effort < EFFORT_BETWEEN_PAUSES) continue;
        effort = 0;
        holding.resize(bytesOf(index));
        run.check();
        yield PAUSE;
      }
      if (batch.length > 0) index.rows.append(batch);
      holding.resize(bytesOf(index));
      yield PAUSE;
    }
    return index;
  }

  private *pairUp(batch: Batch, { rows, matcher }: Index, run: Run): Iterable<Batch> {
    const { sourceColumns, keepsUnmatched } = this.matching;
    const columns = sourceColumns.map((column) => batch.column(column));
    for (let row = 0; row < batch.length; ) {
      const sourceRows: number[] = [];
      const tableRows: number[] = [];
      let effort = 0;
      for (; row < batch.length && tableRows.length < limits.batchRows && effort < EFFORT_BETWEEN_PAUSES; row++) {
        effort += matcher.find(
          columns.map((column) => valueAt(column, row)),
          tableRows,
        );
        if (keepsUnmatched && tableRows.length === sourceRows.length) tableRows.push(NO_ROW);
        while (sourceRows.length < tableRows.length) sourceRows.push(row);
      }
      run.check();
      if (tableRows.length === 0) yield PAUSE;
      for (let start = 0; start < tableRows.length; start += limits.batchRows) {
        const [left, right] = [sourceRows, tableRows].map((all) =>
          Int32Array.from(all.slice(start, start + limits.batchRows)),
        );
        yield this.pairs.of(
          this.sourceSelection.of(batch, left, left.length),
          this.tableSelection.of(rows, right, right.length, keepsUnmatched),
        );
      }
    }
  }
}
