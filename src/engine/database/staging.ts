import { type Batch, batchOf } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import type { Moment } from '../../core/clock.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { seededRandom } from '../../core/random.js';
import type { Ticks } from '../../core/types.js';
import { Run } from '../plan/run.js';
import type { Commit, IngestionFailure, Write } from './commit.js';
import type { StagingLimits } from './staging-limits.js';
import type { Table } from './table.js';
import { SchemaMismatchError, type UpdatePolicy } from './update-policy.js';
import type { View } from './view.js';

/** A batch that no table may keep, because a transactional policy or a view failed on it. */
export class RejectedBatchError extends EdgehouseError {
  constructor(readonly failure: IngestionFailure) {
    super('failed', failure.details);
  }
}

type Traits = Pick<IngestionFailure, 'errorCode' | 'dependsOnRows'> & Partial<IngestionFailure>;

/** One time of ingestion for every row of a commit. */
export class Stamp {
  private readonly times = new Vector('datetime');
  private time: Ticks = 0n;
  private filled = 0;

  /** It works out every column now. Batches that were stamped earlier take the new time too. */
  on(batch: Batch, width: number, time: Ticks): Batch {
    if (time !== this.time) this.filled = 0;
    this.time = time;
    const { length } = batch;
    if (length > this.filled) {
      this.times.reserve(length);
      (this.times.values as BigInt64Array).fill(time, this.filled, length);
      this.filled = length;
    }
    const columns = new Array<Column>(width + 1);
    for (let index = 0; index < width; index++) columns[index] = batch.column(index);
    columns[width] = this.times;
    return batchOf(columns, length);
  }
}

/** Where a table's batches go. */
export interface Route {
  /** False under `softdelete = 0s`. */
  readonly keepsRows: boolean;
  /** Whether several paths of a cascade can reach the table in one commit. */
  readonly mayRepeat: boolean;
  readonly policies: readonly UpdatePolicy[];
  readonly views: readonly View[];
}

/** Runs a batch through its cascade of update policies, and changes nothing. */
export class Staging implements Commit {
  readonly writes: Write[] = [];
  readonly failures: IngestionFailure[] = [];
  private readonly run: Run;

  constructor(
    readonly moment: Moment,
    readonly seed: number,
    private readonly stamp: Stamp,
    private readonly routeOf: (source: Table) => Route,
    private readonly limits: StagingLimits,
  ) {
    // Views and rules draw on the seed itself, and must not repeat the policies' numbers.
    this.run = new Run(moment.now, seededRandom(~seed));
    this.run.supervisor = limits;
    this.run.limitsCalls = true;
  }

  add(table: Table, rows: Batch): this {
    if (rows.length > 0) this.write(table, this.stamp.on(rows, table.schema.length, this.moment.now));
    return this;
  }

  private write(table: Table, batch: Batch): void {
    const { keepsRows, mayRepeat, policies, views } = this.routeOf(table);
    if (!keepsRows && policies.length === 0) {
      const details = `'${table.name}' keeps no rows (softdelete = 0s), and no update policy reads it.`;
      throw this.rejection(table, details, { errorCode: 'BadRequest_TableKeepsNoRows', dependsOnRows: false });
    }
    for (const view of views) this.rehearse(view, table, batch);
    this.writes.push({ table, batch });
    for (const policy of policies) {
      const written = this.writes.length;
      try {
        const output = this.outputOf(policy, batch, mayRepeat);
        if (output.length > 0) this.write(policy.target, output);
      } catch (error) {
        if (policy.entry.IsTransactional || !(error instanceof RejectedBatchError)) throw error;
        this.writes.length = written;
        // What this policy has spent must not fail the next.
        this.limits.reset();
        this.failures.push(error.failure);
      }
    }
  }

  private outputOf(policy: UpdatePolicy, batch: Batch, mayRepeat: boolean): Batch {
    let binds = false;
    try {
      policy.prepared();
      binds = true;
      const rows = policy.apply(batch, this.run, this.limits, mayRepeat);
      // Stamping works the columns out, so it is here that an expression fails.
      const output = rows.length === 0 ? rows : this.stamp.on(rows, policy.target.schema.length, this.moment.now);
      this.run.kept = undefined;
      return output;
    } catch (error) {
      const isMismatch = error instanceof SchemaMismatchError;
      throw this.rejection(policy.target, `The update policy of '${policy.target.name}' failed: ${messageOf(error)}`, {
        errorCode: isMismatch ? 'UpdatePolicy_QuerySchemaDoesNotMatchTableSchema' : 'UpdatePolicy_BadRequest',
        originatesFromUpdatePolicy: true,
        dependsOnRows: binds && error !== this.run.exemptFailure,
        source: policy.source.name,
      });
    }
  }

  private rehearse(view: View, table: Table, batch: Batch): void {
    try {
      view.rehearse(batch, this.run);
    } catch (error) {
      const details = `The materialized view '${view.name}' failed: ${messageOf(error)}`;
      throw this.rejection(table, details, {
        errorCode: 'BadRequest_MaterializedViewFailed',
        dependsOnRows: true,
        source: table.name,
        view: view.name,
      });
    }
  }

  private rejection(table: Table, details: string, traits: Traits): RejectedBatchError {
    const failure = { table: table.name, failedOn: this.moment.now, details, originatesFromUpdatePolicy: false };
    return new RejectedBatchError({ ...failure, ...traits });
  }
}
