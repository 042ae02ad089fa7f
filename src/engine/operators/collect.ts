import { type Batch, pieces } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import type { Schema } from '../../core/types.js';
import { Cached } from '../plan/cached.js';
import { PAUSE, type Plan, type Work } from '../plan/plan.js';
import { Holding, type Run } from '../plan/run.js';
import { Blanks } from './blanks.js';

/** All the rows of a plan as one batch, the hidden column included. The run is charged for them. */
export function* collect(plan: Plan, run: Run, holding: Holding, blanks = new Blanks(plan)): Work<BatchBuilder> {
  const rows = new BatchBuilder(blanks.fields);
  for (const batch of plan.batches(run)) {
    holding.resize(rows.append(blanks.over(batch)).byteLength());
    yield PAUSE;
  }
  return rows;
}

/** Batches that take memory to make. It is given back even when the reader stops early. */
export function* holdingWhile(run: Run, produce: (holding: Holding) => Iterable<Batch>): Iterable<Batch> {
  const holding = new Holding(run);
  try {
    yield* produce(holding);
  } finally {
    holding.release();
  }
}

/** `materialize()`: rows that are worked out once. Unlike other plans, it can be read in several places at once. */
export class Materialized implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized: boolean;
  private readonly rows: Cached<BatchBuilder>;

  constructor(input: Plan) {
    this.schema = input.schema;
    this.stamped = input.stamped;
    this.serialized = input.serialized;
    this.rows = new Cached({
      compute: (run) => collect(input, run, run.holdingOf(this)),
      bytesOf: (rows) => rows.byteLength(),
    });
  }

  *batches(run: Run): Iterable<Batch> {
    yield* pieces(yield* this.rows.get(run));
  }
}
