import type { Database } from './database.js';
import { functionFrom, functionImageOf, viewFrom, viewImageOf } from './image.js';
import type { Redefinition, TableChange, ViewChange, ViewImage } from './restructuring.js';
import { Table } from './table.js';
import type { View } from './view.js';

/** A database's definitions at one moment, to compare it with or to go back to. */
export class Definitions {
  private readonly settings;
  private readonly functions;
  /** By identity. */
  private readonly tables;
  private readonly views;

  constructor(private readonly database: Database) {
    this.settings = database.settings;
    this.functions = new Map(database.functions);
    this.tables = new Map(
      Array.from(database.tables.values(), (table) => [table.identity, { table, settings: table.settings }]),
    );
    this.views = new Map(
      Array.from(database.views.values(), (view) => [view.identity, { view, settings: view.settings, gap: view.gap }]),
    );
  }

  /** What has been edited since, if anything. Ask before `relink`, whose own changes follow from these. */
  changes(emptied: ReadonlySet<Table>): Redefinition | undefined {
    const { database } = this;
    const removed = {
      tables: namesOutOfPlace(
        [...this.tables.values()].map(({ table }) => table.name),
        database.tables,
      ),
      views: namesOutOfPlace(
        [...this.views.values()].map(({ view }) => view.name),
        database.views,
      ),
      functions: namesOutOfPlace([...this.functions.keys()], database.functions),
    };
    const tables = [...database.tables.values()].flatMap(
      (table) => this.tableChange(table, emptied.has(table), removed.tables.includes(table.name)) ?? [],
    );
    const views = [...database.views.values()].flatMap(
      (view) => this.viewChange(view, removed.views.includes(view.name)) ?? [],
    );
    const functions = [...database.functions.values()]
      .filter((stored) => stored !== this.functions.get(stored.name) || removed.functions.includes(stored.name))
      .map(functionImageOf);
    const settings = database.settings === this.settings ? undefined : database.settings;
    if (!settings && [tables, views, functions, ...Object.values(removed)].every(({ length }) => length === 0))
      return undefined;
    return { kind: 'definitions', moment: database.host.moment(), settings, removed, tables, views, functions };
  }

  restore(): void {
    const { database } = this;
    const { tables, views, functions } = database;
    for (const map of [tables, views, functions]) map.clear();
    database.settings = this.settings;
    for (const { table, settings } of this.tables.values()) tables.set(table.name, Object.assign(table, { settings }));
    for (const { view, settings } of this.views.values()) views.set(view.name, Object.assign(view, { settings }));
    for (const [name, stored] of this.functions) functions.set(name, stored);
  }

  private tableChange(table: Table, isEmptied: boolean, hasMoved: boolean): TableChange | undefined {
    const { name, columns, settings } = table;
    const old = this.tables.get(table.identity);
    if (old?.table !== table) return { name, from: old?.table.name, columns, settings, isEmptied };
    return old.settings === settings && !isEmptied && !hasMoved ? undefined : { name, from: name, settings, isEmptied };
  }

  private viewChange(view: View, hasMoved: boolean): ViewChange | ViewImage | undefined {
    const { definition, settings, gap } = view;
    const old = this.views.get(view.identity);
    if (!old) return viewImageOf(view);
    const isAltered = old.view !== view;
    if (!isAltered && old.settings === settings && old.gap === gap && !hasMoved) return undefined;
    return { from: old.view.name, definition, isAltered, settings, gap };
  }
}

/** The order of a map decides that of update policies. A name keeps its place unless it was deleted, and perhaps set again. */
function namesOutOfPlace(before: readonly string[], after: ReadonlyMap<string, unknown>): string[] {
  const names = [...after.keys()];
  let inPlace = 0;
  return before.filter((name) => {
    if (name !== names[inPlace]) return true;
    inPlace++;
    return false;
  });
}

/** Makes the edits again. Nothing is validated, and the database has yet to be relinked. */
export function redefine(database: Database, change: Redefinition): void {
  const { tables, views, functions } = database;
  const [oldTables, oldViews] = [new Map(tables), new Map(views)];
  database.settings = change.settings ?? database.settings;
  for (const name of change.removed.tables) tables.delete(name);
  for (const name of change.removed.views) views.delete(name);
  for (const name of change.removed.functions) functions.delete(name);
  for (const { name, from, columns, settings, isEmptied } of change.tables) {
    const old = from === undefined ? undefined : oldTables.get(from);
    const table = (columns ? old?.reshaped(name, columns) : old) ?? new Table(name, columns ?? []);
    table.settings = settings;
    if (isEmptied) table.rows.clear();
    tables.set(name, table);
  }
  for (const image of change.functions) functions.set(image.name, functionFrom(image));
  for (const each of change.views) {
    const view = 'from' in each ? changedView(oldViews.get(each.from) as View, each) : viewFrom(database, each);
    views.set(view.name, view);
  }
}

function changedView(old: View, { definition, isAltered, settings, gap }: ViewChange): View {
  return Object.assign(isAltered ? old.alteredOrStalled(definition) : old, { settings, gap });
}
