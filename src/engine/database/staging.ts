import { type Batch, batchOf } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import type { Moment } from '../../core/clock.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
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

/** A commit while it is made. */
interface Draft extends Commit {
  readonly writes: Write[];
  readonly failures: IngestionFailure[];
}

/** Runs a batch through its cascade of update policies, and changes nothing. */
export class Staging {
  private readonly stamp = new Stamp();

  constructor(
    private readonly routeOf: (source: Table) => Route,
    private readonly limits: StagingLimits,
  ) {}

  commitOf(table: Table, rows: Batch, moment: Moment, seed: number): Commit {
    if (rows.length === 0) return { moment, seed, writes: [], failures: [] };
    // Views and rules draw on the seed itself, and must not repeat the policies' numbers.
    const run = new Run(moment.now, ~seed);
    run.supervisor = this.limits.for(rows.length);
    run.limitsCalls = true;
    const draft: Draft = { moment, seed, writes: [], failures: [] };
    this.write(draft, table, this.stamp.on(rows, table.schema.length, moment.now), run);
    return draft;
  }

  private write(draft: Draft, table: Table, batch: Batch, run: Run): void {
    const { keepsRows, mayRepeat, policies, views } = this.routeOf(table);
    if (!keepsRows && policies.length === 0) {
      const details = `'${table.name}' keeps no rows (softdelete = 0s), and no update policy reads it.`;
      throw rejection(draft, table, details, { errorCode: 'BadRequest_TableKeepsNoRows', dependsOnRows: false });
    }
    for (const view of views) rehearse(draft, view, table, batch, run);
    draft.writes.push({ table, batch });
    for (const policy of policies) {
      const written = draft.writes.length;
      try {
        const output = this.outputOf(draft, policy, batch, run, mayRepeat);
        if (output.length > 0) this.write(draft, policy.target, output, run);
      } catch (error) {
        if (policy.entry.IsTransactional || !(error instanceof RejectedBatchError)) throw error;
        draft.writes.length = written;
        // What this policy has spent must not fail the next.
        this.limits.reset();
        draft.failures.push(error.failure);
      }
    }
  }

  private outputOf(draft: Draft, policy: UpdatePolicy, batch: Batch, run: Run, mayRepeat: boolean): Batch {
    let binds = false;
    try {
      policy.prepared();
      binds = true;
      const rows = policy.apply(batch, run, this.limits, mayRepeat);
      // Stamping works the columns out, so it is here that an expression fails.
      const output = rows.length === 0 ? rows : this.stamp.on(rows, policy.target.schema.length, draft.moment.now);
      run.kept = undefined;
      return output;
    } catch (error) {
      const { target, source } = policy;
      const isMismatch = error instanceof SchemaMismatchError;
      throw rejection(draft, target, `The update policy of '${target.name}' failed: ${messageOf(error)}`, {
        errorCode: isMismatch ? 'UpdatePolicy_QuerySchemaDoesNotMatchTableSchema' : 'UpdatePolicy_BadRequest',
        originatesFromUpdatePolicy: true,
        dependsOnRows: binds && error !== run.exemptFailure,
        source: source.name,
      });
    }
  }
}

function rehearse(draft: Draft, view: View, table: Table, batch: Batch, run: Run): void {
  try {
    view.rehearse(batch, run);
  } catch (error) {
    throw rejection(draft, table, `The materialized view '${view.name}' failed: ${messageOf(error)}`, {
      errorCode: 'BadRequest_MaterializedViewFailed',
      dependsOnRows: true,
      source: table.name,
      view: view.name,
    });
  }
}

function rejection({ moment }: Draft, table: Table, details: string, traits: Traits): RejectedBatchError {
  const failure = { table: table.name, failedOn: moment.now, details, originatesFromUpdatePolicy: false };
  return new RejectedBatchError({ ...failure, ...traits });
}
