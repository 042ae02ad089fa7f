import { type Batch, slice } from '../../columns/batch.js';
import type { Schema } from '../../core/types.js';
import type { Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';

/** `take`. It stops its input as soon as it has enough. */
export class Take implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized: boolean;
  readonly input: Plan;

  constructor(
    whole: Plan,
    readonly countOf: (run: Run) => number,
  ) {
    this.input = whole.limitedTo?.(countOf) ?? whole;
    this.schema = this.input.schema;
    this.stamped = this.input.stamped;
    this.serialized = this.input.serialized;
  }

  *batches(run: Run): Iterable<Batch> {
    let wanted = this.countOf(run);
    if (wanted === 0) return;
    for (const batch of this.input.batches(run)) {
      const { length } = batch;
      yield length > wanted ? slice(batch, 0, wanted) : batch;
      wanted -= length;
      if (wanted <= 0) return;
    }
  }
}
