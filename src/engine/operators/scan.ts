import type { Batch } from '../../columns/batch.js';
import { layoutOf } from '../../columns/column.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { compileValue } from '../codegen/kernels.js';
import type { Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { boundOf, conjunctsOf, type Scalar } from '../plan/scalar.js';
import { Feed, type Scanning, type Source, type ValueRange } from '../plan/source.js';

export interface RangeOfRun {
  readonly column: number;
  of(run: Run): ValueRange;
}

const NO_RANGES: readonly ValueRange[] = [];
/** What a long batch may take, and so keep ingestion waiting. */
const LONG_BATCH_MILLISECONDS = 0.3;

/** Reads a table, a view or a feed. */
export class Scan implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized = false;
  readonly rowwiseOver: Source;

  constructor(
    readonly source: Source,
    readonly label?: string,
    private readonly ranges: readonly RangeOfRun[] = [],
  ) {
    this.schema = source.schema;
    this.stamped = source.stamped;
    this.rowwiseOver = source;
  }

  batches(run: Run): Iterable<Batch> {
    return this.read(run, this.source instanceof Feed ? undefined : { batchRows: limits.batchRows });
  }

  /**
   * Gives long batches, to spread the fixed cost of a batch, for as long as the reader is quick with them. The time
   * includes any pause, so batches stay short while other work is going on.
   */
  *longBatches(run: Run): Iterable<Batch> {
    const scan: { batchRows: number } = { batchRows: limits.batchRows };
    for (const batch of this.read(run, scan)) {
      const { length } = batch;
      const start = performance.now();
      yield batch;
      const isQuick = (performance.now() - start) * limits.longBatchRows < LONG_BATCH_MILLISECONDS * length;
      scan.batchRows = isQuick ? limits.longBatchRows : limits.batchRows;
    }
  }

  expecting(predicate: Scalar, isBar = false): Plan {
    // A feed has no chunks to skip.
    if (this.source instanceof Feed) return this;
    return new Scan(this.source, this.label, [...this.ranges, ...rangesOf(predicate, isBar)]);
  }

  private read(run: Run, scan: Scanning | undefined): Iterable<Batch> {
    const ranges = this.ranges.length === 0 ? NO_RANGES : this.ranges.map((range) => range.of(run));
    return run.read(this.source).batches(run.reads?.firstRow ?? 0, ranges, scan);
  }
}

export function rangesOf(predicate: Scalar, isBar: boolean): RangeOfRun[] {
  return conjunctsOf(predicate).flatMap((test) => rangeOf(test, isBar));
}

function rangeOf(test: Scalar, isBar: boolean): RangeOfRun[] {
  const bound = boundOf(test);
  if (!bound || (layoutOf[bound.column.type] !== 'int64' && bound.column.type !== 'real')) return [];
  const { operator } = bound;
  const column = bound.column.soleColumn;
  const valueOfBound = compileValue(bound.value);
  const endOf = (run: Run): bigint | number | undefined => (valueOfBound(run) as bigint | number | null) ?? undefined;
  const bestEnd = operator.startsWith('>') ? 'high' : 'low';
  // The bound is read anew for each chunk, since `top` raises it as it goes.
  return [
    {
      column,
      of: (run) => ({
        column,
        wantsFirst: isBar ? bestEnd : undefined,
        get low() {
          return operator.startsWith('<') ? undefined : endOf(run);
        },
        get high() {
          return operator.startsWith('>') ? undefined : endOf(run);
        },
      }),
    },
  ];
}
