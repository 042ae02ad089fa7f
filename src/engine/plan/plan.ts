import { type Batch, batchOf } from '../../columns/batch.js';
import { limits } from '../../core/limits.js';
import type { Field, Schema } from '../../core/types.js';
import type { Run } from './run.js';
import type { Scalar } from './scalar.js';
import type { Source } from './source.js';

/** A tree of operators, compiled once and run many times, though never twice at once. */
export interface Plan {
  readonly schema: Schema;
  /** Whether batches have the time of ingestion as one more column, after those of the schema. */
  readonly stamped: boolean;
  /** Whether Kusto promises the order of the rows, which window functions need. */
  readonly serialized: boolean;
  /** The name under which `union withsource` and `search` show it. */
  readonly label?: string;
  /** Set when each row comes from one row of this source alone, so that rows added there only add rows here. */
  readonly rowwiseOver?: Source;
  /**
   * A batch is valid until the next one is asked for. An empty batch is a pause, and has no columns:
   * an operator gives one for each batch that it swallows, so that a long query can make way for ingestion.
   */
  batches(run: Run): Iterable<Batch>;
  /** The same for a reader that can take up to `limits.longBatchRows` at once. */
  longBatches?(run: Run): Iterable<Batch>;
  /** A plan that may leave out rows that fail the predicate and, with `isBar`, give first those that pass it by most. */
  expecting?(predicate: Scalar, isBar?: boolean): Plan;
  /** A cheaper plan for the first rows of this one. */
  limitedTo?(count: (run: Run) => number): Plan;
  /** A cheaper plan for a reader that asks for no other columns than these. Only a plan that keeps rows, or is over one, has it. */
  narrowedTo?(columns: ReadonlySet<number>): Plan;
}

/** The plan itself, unless a cheaper one gives these columns. Without `columns`, all are wanted. */
export function narrowed(plan: Plan, columns: ReadonlySet<number> | undefined): Plan {
  if (!columns || !plan.narrowedTo || plan.schema.every((_, index) => columns.has(index))) return plan;
  return plan.narrowedTo(columns);
}

export const PAUSE: Batch = batchOf([], 0);

/**
 * A policy or a view mostly runs on one batch, often of one row, where a generator for each operator would cost more
 * than the work. So a feed gives a list of one batch, and an operator that makes one batch of it gives such a list too.
 * This gives the batch of such a list, and nothing for any other input or for a run that can pause.
 */
export function soleBatch(batches: Iterable<Batch>, run: Run): Batch | undefined {
  if (run.canPause || !Array.isArray(batches) || batches.length !== 1) return undefined;
  return batches[0].length <= limits.batchRows ? batches[0] : undefined;
}

/** Only work that can pause is given long batches, as their lengths depend on the clock. */
export function longBatchesOf(plan: Plan, run: Run): Iterable<Batch> {
  return run.canPause && plan.longBatches ? plan.longBatches(run) : plan.batches(run);
}

/** Work that pauses now and then. Inside a plan, `yield*` it. */
export type Work<T> = Generator<Batch, T, undefined>;

/** Does work without pausing. */
export function finish<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

export const INGESTION_TIME: Field = { name: '$IngestionTime', type: 'datetime' };

/** The fields of every column that batches have, the hidden one included. */
export function storedFields({ schema, stamped }: Pick<Plan, 'schema' | 'stamped'>): Schema {
  return stamped ? [...schema, INGESTION_TIME] : schema;
}
