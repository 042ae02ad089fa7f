import { type Batch, pieces } from '../../columns/batch.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { RowFilter } from '../codegen/row-filter.js';
import { longBatchesOf, narrowed, type Plan, soleBatch } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { columnsReadBy, type Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';
import type { Source } from '../plan/source.js';
import { selectedPieces } from './sort.js';
import { inputFor } from './windows.js';

/** `where`. */
export class Filter implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized: boolean;
  readonly label?: string;
  readonly rowwiseOver?: Source;
  readonly input: Plan;
  readonly narrowedTo?: Plan['narrowedTo'];
  /** The input as it is run: without the columns that nothing reads. */
  private readonly source: Plan;
  private filter: RowFilter | undefined;
  private readonly slicer: Slicer;

  constructor(
    input: Plan,
    readonly predicate: Scalar,
    /** Whether the input has been told of the predicate already. */
    isExpected = false,
    /** The columns that are read of its rows. Without it, all are. */
    read?: ReadonlySet<number>,
  ) {
    this.input =
      predicate.isWindowed || isExpected ? inputFor(input, [predicate]) : (input.expecting?.(predicate) ?? input);
    this.source = narrowed(this.input, read && new Set([...read, ...columnsReadBy([predicate])]));
    if (this.input.narrowedTo) this.narrowedTo = (columns) => new Filter(input, predicate, isExpected, columns);
    this.schema = input.schema;
    this.stamped = input.stamped;
    this.serialized = input.serialized;
    this.label = input.label;
    this.slicer = new Slicer([predicate]);
    this.rowwiseOver = this.input.rowwiseOver;
  }

  batches(run: Run): Iterable<Batch> {
    const input = longBatchesOf(this.source, run);
    const batch = soleBatch(input, run);
    return batch ? [this.passing(batch, run)] : this.stream(input, run);
  }

  expecting(predicate: Scalar, isBar?: boolean): Plan {
    const input = this.input.expecting?.(predicate, isBar);
    return input ? new Filter(input, this.predicate, true) : this;
  }

  private *stream(input: Iterable<Batch>, run: Run): Iterable<Batch> {
    for (const batch of this.slicer.over(input, run)) {
      const passed = this.passing(batch, run);
      if (passed.length <= limits.batchRows) yield passed;
      else if (passed === batch) yield* pieces(batch);
      else yield* selectedPieces(batch, (this.filter as RowFilter).rows.subarray(0, passed.length));
    }
  }

  private passing(batch: Batch, run: Run): Batch {
    return batch.length === 0 ? batch : (this.filter ??= new RowFilter(this.predicate)).apply(batch, run);
  }
}
