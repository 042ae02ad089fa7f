import type { Batch } from '../../columns/batch.js';
import { layoutOf } from '../../columns/column.js';
import type { Schema } from '../../core/types.js';
import { compileValue } from '../codegen/kernels.js';
import type { Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { type Comparison, isUniform, type Scalar } from '../plan/scalar.js';
import { Feed, type Source, type ValueRange } from '../plan/source.js';

export interface RangeOfRun {
  readonly column: number;
  of(run: Run): ValueRange;
}

const NO_RANGES: readonly ValueRange[] = [];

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
    const ranges = this.ranges.length === 0 ? NO_RANGES : this.ranges.map((range) => range.of(run));
    return run.read(this.source).batches(run.reads?.firstRow ?? 0, ranges, true);
  }

  expecting(predicate: Scalar, isBar = false): Plan {
    // A feed has no chunks to skip.
    if (this.source instanceof Feed) return this;
    return new Scan(this.source, this.label, [...this.ranges, ...rangesOf(predicate, isBar)]);
  }
}

const mirrored: Record<Comparison, Comparison> = { '==': '==', '!=': '!=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

export function rangesOf(predicate: Scalar, isBar: boolean): RangeOfRun[] {
  if (predicate.kind === 'and') return predicate.args.flatMap((arg) => rangesOf(arg, isBar));
  if (predicate.kind !== 'compare') return [];
  const [left, right] = predicate.args;
  return [
    ...rangeOf(left, predicate.operator, right, isBar),
    ...rangeOf(right, mirrored[predicate.operator], left, isBar),
  ];
}

function rangeOf(column: Scalar, operator: Comparison, bound: Scalar, isBar: boolean): RangeOfRun[] {
  const hasBounds = layoutOf[column.type] === 'int64' || column.type === 'real';
  if (column.kind !== 'column' || !hasBounds || operator === '!=' || !isUniform(bound)) return [];
  const valueOfBound = compileValue(bound);
  const endOf = (run: Run): bigint | number | undefined => (valueOfBound(run) as bigint | number | null) ?? undefined;
  const bestEnd = operator.startsWith('>') ? 'high' : 'low';
  // The bound is read anew for each chunk, since `top` raises it as it goes.
  return [
    {
      column: column.index,
      of: (run) => ({
        column: column.index,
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
