import { type Batch, pieces } from '../../columns/batch.js';
import type { Schema } from '../../core/types.js';
import { longBatchesOf, narrowed, PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Holding, Run } from '../plan/run.js';
import { columnsReadBy } from '../plan/scalar.js';
import { Aggregation, type Grouping } from './aggregation.js';
import { holdingWhile } from './collect.js';
import { inputFor } from './windows.js';

export function* aggregateInto(aggregation: Aggregation, input: Plan, run: Run, holding: Holding): Work<void> {
  for (const batch of aggregation.grouping.slicer.over(longBatchesOf(input, run), run)) {
    if (batch.length > 0) aggregation.addAll(batch, run, holding);
    yield PAUSE;
  }
}

/** `summarize`, `distinct` and `count`. A materialized view runs `input` itself, and keeps the aggregation. */
export class Summarize implements Plan {
  readonly stamped = false;
  readonly serialized = false;
  readonly input: Plan;
  /** The input as it is run: without the columns that nothing reads. */
  private readonly source: Plan;

  constructor(
    input: Plan,
    readonly grouping: Grouping,
    readonly schema: Schema,
  ) {
    this.input = inputFor(input, grouping.scalars);
    this.source = this.input.narrowedTo ? narrowed(this.input, columnsReadBy(grouping.scalars)) : this.input;
  }

  batches(run: Run): Iterable<Batch> {
    return holdingWhile(run, (holding) => this.aggregate(run, holding));
  }

  private *aggregate(run: Run, holding: Holding): Iterable<Batch> {
    const aggregation = new Aggregation(this.grouping);
    yield* aggregateInto(aggregation, this.source, run, holding);
    yield* pieces(aggregation.results());
  }
}
