import { type Batch, slice } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';
import type { Chunk, StoredField } from './chunk.js';
import type { IngestionFailure } from './commit.js';
import { Database, type DatabaseHost } from './database.js';
import { lambdaText, parseLambda } from './definition-text.js';
import { copyOfGroups, type SavedGroups } from './saved-groups.js';
import type { Layer } from './sealed/piece.js';
import { type Capacity, type EntitySettings, Table, type TableSettings } from './table.js';
import { type Gap, View } from './view.js';
import type { ViewDefinition } from './view-plan.js';

export interface TableImage {
  readonly name: string;
  readonly columns: readonly StoredField[];
  readonly capacity?: Capacity;
  readonly settings: TableSettings;
  readonly chunks: readonly Chunk[];
  /** The table's columns and then the time of ingestion. */
  readonly tail: Batch;
  readonly newest: Moment;
  readonly appended: number;
}

export interface FunctionImage {
  readonly name: string;
  /** The parameters and the body, as KQL. */
  readonly text: string;
  /** Absent for a function that is no view. */
  readonly isView?: true;
  readonly folder: string;
  readonly docString: string;
}

export interface ViewImage {
  readonly definition: ViewDefinition;
  readonly settings: EntitySettings;
  readonly groups: SavedGroups;
  readonly layers: readonly Layer[];
  readonly gap?: Gap;
  readonly lastRun?: Moment;
}

/**
 * All the state of a database at one moment. Later changes leave it alone, though its columns' buffers and
 * dictionaries may be longer than it needs. But for chunks, tails and columns it is plain data, with Maps and bigints.
 */
export interface DatabaseImage {
  readonly settings: EntitySettings;
  readonly tables: readonly TableImage[];
  readonly functions: readonly FunctionImage[];
  readonly views: readonly ViewImage[];
  readonly failures: readonly IngestionFailure[];
}

export function imageOf(database: Database): DatabaseImage {
  return {
    settings: database.settings,
    tables: [...database.tables.values()].map(({ name, columns, capacity, settings, rows }) => {
      const { chunks, tail, newest, appended } = rows;
      return { name, columns, capacity, settings, chunks, tail: slice(tail, 0, tail.length), newest, appended };
    }),
    functions: [...database.functions.values()].map(({ lambda, ...rest }) => ({
      ...rest,
      text: lambdaText(lambda),
      ...(lambda.isView && { isView: true }),
    })),
    views: [...database.views.values()].map((view) => {
      const { definition, settings, gap, lastRun, layers } = view;
      return { definition, settings, gap, lastRun, layers, groups: copyOfGroups(view.saved()) };
    }),
    failures: [...database.failures],
  };
}

/**
 * Puts an image's state into a new database, and tells its host nothing. The image's tables replace those of the same
 * name, and the views take over its objects. Nothing is validated: a definition that does not work fails when it is used, as it did before.
 */
export function restoreImage(database: Database, image: DatabaseImage): void {
  database.settings = image.settings;
  for (const { name, columns, capacity, settings, chunks, tail, newest, appended } of image.tables) {
    const table = Object.assign(new Table(name, columns, capacity), { settings });
    table.rows.replaceChunks(chunks);
    table.rows.append(tail, newest);
    table.rows.appended = appended;
    database.tables.set(name, table);
  }
  for (const { text, isView = false, ...rest } of image.functions) {
    database.functions.set(rest.name, { ...rest, lambda: { ...parseLambda(rest.name, text), isView } });
  }
  for (const { definition, groups, layers, settings, gap, lastRun } of image.views) {
    const view = View.unbound(database, definition, groups, layers);
    database.views.set(definition.name, Object.assign(view, { settings, gap, lastRun }));
  }
  for (const failure of image.failures) database.recordFailure(failure);
  database.relink();
}

/** The same definitions with no rows, to try a script on. */
export function emptyCopyOf(database: Database, host: DatabaseHost): Database {
  const copy = new Database(host);
  copy.settings = database.settings;
  for (const { name, columns, capacity, settings } of database.tables.values()) {
    copy.tables.set(name, Object.assign(new Table(name, columns, capacity), { settings }));
  }
  for (const stored of database.functions.values()) copy.functions.set(stored.name, stored);
  for (const view of database.views.values()) {
    const empty = View.unbound(
      copy,
      view.definition,
      copyOfGroups({ ...withoutObjects(view.saved()), groupCount: 0 }),
      [],
    );
    copy.views.set(view.name, Object.assign(empty, { settings: view.settings }));
  }
  copy.relink();
  return copy;
}

function withoutObjects(groups: SavedGroups): SavedGroups {
  return { ...groups, accumulators: groups.accumulators.map(({ vectors }) => ({ vectors })) };
}
