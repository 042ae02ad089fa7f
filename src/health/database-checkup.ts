import { messageOf } from '../core/errors.js';
import type { Commit, IngestionFailure } from '../engine/database/commit.js';
import type { Database } from '../engine/database/database.js';
import { Failures } from './episode.js';
import type { Finding } from './problems.js';

/** Finds the update policies and views that do not work: by their definitions, and by the batches that they fail on. */
export class DatabaseCheckup {
  private readonly failures: Failures;

  constructor(private readonly database: Database) {
    this.failures = new Failures(database);
  }

  committed({ writes, failures }: Commit): void {
    if (failures.length === 0 && this.failures.isEmpty) return;
    const failed = new Map(
      failures.filter(isOfDefinition).map((failure) => [keyOf(nameOf(failure), failure.source), failure]),
    );
    for (const { table } of writes) {
      const policies = this.database.targetsOf(table).map(({ name }) => `policy ${name}`);
      const views = this.database.viewsOn(table.name).map(({ name }) => `view ${name}`);
      for (const key of [...policies, ...views].map((name) => keyOf(name, table.name))) {
        if (!failed.has(key)) this.failures.worked(key);
      }
    }
    for (const [key, failure] of failed) this.failures.failed(key, [nameOf(failure), failure.details]);
  }

  *findings(): Generator<Finding> {
    const { tables, views } = this.database;
    for (const policy of this.database.updatePolicies()) {
      const { name } = policy.target;
      try {
        policy.prepared();
      } catch (error) {
        yield [`policy ${name}`, `The update policy of '${name}' cannot run. ${messageOf(error)}`];
      }
    }
    for (const { name, settings } of tables.values()) {
      for (const { IsEnabled, SourceIsWildCard, Source } of settings.updatePolicy) {
        if (IsEnabled && !SourceIsWildCard && !tables.has(Source))
          yield [`policy ${name}`, `The update policy of '${name}' reads '${Source}', which does not exist.`];
      }
    }
    for (const { name, fault } of views.values()) {
      if (fault !== undefined) yield [`view ${name}`, `The materialized view '${name}' cannot be read. ${fault}`];
    }
    yield* this.failures.findings();
  }
}

/** A command whose own data cannot be read has told its sender, and shows nothing wrong with the table. */
function isOfDefinition({ source, dependsOnRows }: IngestionFailure): boolean {
  return source !== undefined || !dependsOnRows;
}

function nameOf({ table, view, originatesFromUpdatePolicy }: IngestionFailure): string {
  if (originatesFromUpdatePolicy) return `policy ${table}`;
  return view === undefined ? `table ${table}` : `view ${view}`;
}

/** A table can have a policy for each of several sources, and one that works says nothing of the others. */
function keyOf(name: string, source: string | undefined): string {
  return JSON.stringify([name, source]);
}
