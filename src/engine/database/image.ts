import { type Batch, slice } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';
import type { Chunk, StoredField } from './chunk.js';
import type { IngestionFailure } from './commit.js';
import { Database, type DatabaseHost, type StoredFunction } from './database.js';
import { lambdaText, parseLambda } from './definition-text.js';
import type { FunctionImage, ViewImage } from './restructuring.js';
import { copyOfGroups, type SavedGroups } from './saved-groups.js';
import { type Capacity, type EntitySettings, Table, type TableSettings } from './table.js';
import { View } from './view.js';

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

/**
 * All the state of a database at one moment. Later changes leave it alone, but for the hot groups of its views,
 * which are the views' own. But for chunks, tails and columns it is plain data, with Maps and bigints.
 */
export interface DatabaseImage {
  readonly settings: EntitySettings;
  readonly tables: readonly TableImage[];
  readonly functions: readonly FunctionImage[];
  readonly views: readonly ViewImage[];
  readonly failures: readonly IngestionFailure[];
}

export function liveImageOf(database: Database): DatabaseImage {
  return {
    settings: database.settings,
    tables: [...database.tables.values()].map(({ name, columns, capacity, settings, rows }) => {
      const { chunks, tail, newest, appended } = rows;
      return { name, columns, capacity, settings, chunks, tail: slice(tail, 0, tail.length), newest, appended };
    }),
    functions: [...database.functions.values()].map(functionImageOf),
    views: [...database.views.values()].map(viewImageOf),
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
  for (const each of image.functions) database.functions.set(each.name, functionFrom(each));
  for (const each of image.views) database.views.set(each.definition.name, viewFrom(database, each));
  for (const failure of image.failures) database.recordFailure(failure);
  database.relink();
}

export function functionImageOf({ lambda, ...rest }: StoredFunction): FunctionImage {
  return { ...rest, text: lambdaText(lambda), ...(lambda.isView && { isView: true }) };
}

export function functionFrom({ text, isView, ...rest }: FunctionImage): StoredFunction {
  return { ...rest, lambda: { ...parseLambda(rest.name, text), isView: isView ?? false } };
}

/** Its groups are the view's own, and valid until that next takes a batch. */
export function viewImageOf(view: View): ViewImage {
  // First, since adding the rows that wait can leave a gap.
  const groups = view.saved();
  const { definition, settings, gap, lastRun, layers } = view;
  return { definition, settings, gap, lastRun, layers, groups };
}

/** It takes over the image's groups, and waits for the database's `relink`. */
export function viewFrom(database: Database, { definition, groups, layers, settings, gap, lastRun }: ViewImage): View {
  return Object.assign(View.unbound(database, definition, groups, layers), { settings, gap, lastRun });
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
