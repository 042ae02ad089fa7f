import { invalid, overLimit } from '../../core/errors.js';
import type { Chunk } from '../database/chunk.js';
import type { Commit } from '../database/commit.js';
import type { Database } from '../database/database.js';
import { Definitions } from '../database/redefinition.js';
import type { Table } from '../database/table.js';

const MAX_ENTITIES = 10_000;

/** What a command may do besides editing the database's maps and settings. */
export interface Change {
  /** Removes all the table's rows. */
  empty(table: Table): void;
  /** Rows to stage once the edits are made. */
  ingest(stage: () => Commit): void;
}

/**
 * Makes an edit whole or not at all. The host hears of it only if some entity or settings object was replaced,
 * so an edit must leave in place whatever it does not change.
 */
export function change(database: Database, edit: (change: Change) => void): void {
  const before = new Definitions(database);
  const emptied = new Map<Table, readonly Chunk[]>();
  let stage: (() => Commit) | undefined;
  let isTold = false;
  try {
    edit({
      empty(table) {
        if (table.rows.length === 0) return;
        table.rows.seal();
        emptied.set(table, table.rows.chunks);
        table.rows.clear();
      },
      ingest(staging) {
        stage = staging;
      },
    });
    const changes = before.changes(new Set(emptied.keys()));
    if (changes) {
      database.relink();
      checkIntegrity(database);
      // Telling the host can store rows of its own, which would spoil a staged commit: this one is only a trial.
      stage?.();
      isTold = true;
      database.redefined(changes);
    }
    const commit = stage?.();
    if (commit?.writes.length) database.host.commit(commit);
  } catch (error) {
    for (const [{ rows }, chunks] of emptied) rows.replaceChunks(chunks);
    before.restore();
    if (isTold) database.redefined({ kind: 'rollback', moment: database.host.moment() });
    else database.relink();
    throw error;
  }
}

/** What must hold after every command, whichever side of a link it changed. */
function checkIntegrity(database: Database): void {
  const { tables, views, functions } = database;
  if (tables.size + views.size + functions.size > MAX_ENTITIES) {
    throw overLimit('The number of tables, views and functions', MAX_ENTITIES);
  }
  for (const { name, sourceName, definition } of views.values()) {
    const table = tables.get(sourceName);
    if (definition.sourceType === 'table' ? !table : !views.has(sourceName)) {
      throw invalid(`'${sourceName}' is the source of the materialized view '${name}'. Drop that view first.`);
    }
    if (table && !database.keepsRows(table)) {
      throw invalid(`'${sourceName}' cannot both have softdelete = 0s and be the source of the view '${name}'.`);
    }
  }
  for (const { source, target, entry } of database.updatePolicies()) {
    if (entry.IsTransactional || database.keepsRows(source)) continue;
    throw invalid(
      `With softdelete = 0s on '${source.name}', the update policy of '${target.name}' must be transactional.`,
    );
  }
  checkAcyclic(database);
}

function checkAcyclic(database: Database): void {
  const cleared = new Set<Table>();
  const visit = (table: Table, path: readonly Table[]): void => {
    if (cleared.has(table)) return;
    if (path.includes(table)) {
      const names = [...path.slice(path.indexOf(table)), table].map(({ name }) => name);
      throw invalid(`The update policies would form a cycle: ${names.join(' -> ')}.`);
    }
    for (const target of database.targetsOf(table)) visit(target, [...path, table]);
    cleared.add(table);
  };
  for (const { source } of database.updatePolicies()) visit(source, []);
}
