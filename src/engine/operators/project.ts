import { type Batch, pieces } from '../../columns/batch.js';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { missingValue } from '../../values/value.js';
import { Computed } from '../codegen/kernels.js';
import type { NamedScalar } from '../functions/site.js';
import { narrowed, type Plan, soleBatch } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { columnAt, columnsReadBy, literal, type Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';
import type { Source } from '../plan/source.js';
import { inputFor } from './windows.js';

/** `project`, `extend` and their kin. A column that nothing reads is never worked out. */
export class Projection implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized: boolean;
  readonly rowwiseOver?: Source;
  readonly input: Plan;
  readonly narrowedTo?: Plan['narrowedTo'];
  /** Projections that follow one another run as one: over this plan, and with all their expressions. */
  private readonly source: Plan;
  private readonly expressions: readonly Scalar[];
  private readonly output: Computed;
  private readonly slicer: Slicer;

  constructor(
    input: Plan,
    readonly columns: readonly NamedScalar[],
  ) {
    if (columns.length > limits.columns) throw overLimit('The number of columns', limits.columns);
    const scalars = columns.map((column) => column.scalar);
    this.input = inputFor(input, scalars);
    this.schema = columns.map(({ name, scalar }) => ({ name, type: scalar.type }));
    this.stamped = input.stamped;
    this.serialized = input.serialized;
    this.rowwiseOver = this.input.rowwiseOver;
    const source = this.input.narrowedTo ? narrowed(this.input, columnsReadBy(scalars)) : this.input;
    const below = source instanceof Projection ? source : undefined;
    this.source = below?.source ?? source;
    if (this.input.narrowedTo) this.narrowedTo = (read) => new Projection(input, withOnly(read, columns));
    this.output = new Computed(
      input.stamped ? [...scalars, columnAt(input.schema.length, 'datetime')] : scalars,
      below?.output,
    );
    this.expressions = [...(below?.expressions ?? []), ...scalars.filter(({ kind }) => kind !== 'column')];
    this.slicer = new Slicer(this.expressions);
  }

  batches(run: Run): Iterable<Batch> {
    const input = this.source.batches(run);
    const batch = soleBatch(input, run);
    return batch ? [this.output.over(batch, run)] : this.stream(input, run);
  }

  expecting(predicate: Scalar, isBar?: boolean): Plan {
    const keepsPlaces = this.input.schema.every((_, index) => {
      const scalar = this.columns[index]?.scalar;
      return scalar?.kind === 'column' && scalar.index === index;
    });
    const readsInput = predicate.soleColumn >= 0 && predicate.soleColumn < this.input.schema.length;
    const input = keepsPlaces && readsInput && this.input.expecting?.(predicate, isBar);
    return input ? new Projection(input, this.columns) : this;
  }

  limitedTo(count: (run: Run) => number): Plan {
    const input = this.input.limitedTo?.(count);
    return input ? new Projection(input, this.columns) : this;
  }

  private *stream(input: Iterable<Batch>, run: Run): Iterable<Batch> {
    for (const batch of this.slicer.over(input, run)) {
      if (batch.length <= limits.batchRows) yield this.output.over(batch, run);
      else yield* pieces(this.output.over(batch, run));
    }
  }
}

/** The other columns become constants, so that they read nothing. */
function withOnly(read: ReadonlySet<number>, columns: readonly NamedScalar[]): NamedScalar[] {
  return columns.map(({ name, scalar }, index) => ({
    name,
    scalar: read.has(index) ? scalar : literal(scalar.type, missingValue(scalar.type)),
  }));
}

/** A plan's own columns, as a projection would list them. */
export function columnsOf({ schema }: Pick<Plan, 'schema'>): NamedScalar[] {
  return schema.map(({ name, type }, index) => ({ name, scalar: columnAt(index, type) }));
}
