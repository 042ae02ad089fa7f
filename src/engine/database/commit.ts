import type { Batch } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';
import type { Ticks } from '../../core/types.js';
import type { Table } from './table.js';

export interface Write {
  readonly table: Table;
  /** The table's columns and then the time of ingestion. Valid until the next batch is staged. */
  readonly batch: Batch;
}

/** A row of `.show ingestion failures`. */
export interface IngestionFailure {
  readonly table: string;
  readonly failedOn: Ticks;
  readonly details: string;
  readonly errorCode: string;
  readonly originatesFromUpdatePolicy: boolean;
  /** False when any rows would have failed, as with a policy that no longer binds. */
  readonly dependsOnRows: boolean;
  /** The table whose batch a policy or a view failed on. */
  readonly source?: string;
  /** The view that failed, if it was one. */
  readonly view?: string;
}

/** A batch and all that its update policies made of it. Applying it again to the same state gives the same state. */
export interface Commit {
  readonly moment: Moment;
  /** For `rand()` in views and rules. */
  readonly seed: number;
  readonly writes: readonly Write[];
  /** The policies that failed without failing the batch. */
  readonly failures: readonly IngestionFailure[];
}
