import { isDeepStrictEqual } from 'node:util';
import { invalid, located, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import type { DefineTablesCommand, DropCommand, Name, RenameCommand, TableDefinition } from '../../parser/ast.js';
import type { StoredField } from '../database/chunk.js';
import type { Database } from '../database/database.js';
import { Table } from '../database/table.js';
import { widens } from '../database/widening.js';
import { INGESTION_TIME } from '../plan/plan.js';
import type { ResultTable } from '../query.js';
import { change } from './change.js';
import { checkNewName, configure, tableNamed, userTable } from './entities.js';
import { Properties } from './properties.js';
import { DATABASE_NAME, resultOf } from './results.js';
import { schemaResult } from './schemas.js';

export function tableList(tables: Iterable<Table>): ResultTable {
  const rows = [...tables].map(({ name, settings }) => [name, DATABASE_NAME, settings.folder, settings.docString]);
  return resultOf('TableName DatabaseName Folder DocString', rows);
}

function checkColumns(schema: Schema): void {
  if (schema.length === 0) throw invalid('A table needs at least one column.');
  if (schema.length > limits.columns) throw overLimit('The number of columns', limits.columns);
  const seen = new Set<string>();
  for (const { name } of schema) {
    if (name === '' || name === INGESTION_TIME.name) throw invalid(`A column cannot be named '${name}'.`);
    if (seen.has(name)) throw invalid(`The table would have two columns named '${name}'.`);
    seen.add(name);
  }
}

export function createTable(database: Database, name: Name, schema: Schema): Table {
  checkNewName(database, name, 'table');
  checkColumns(schema);
  const table = Table.create(name.text, schema);
  database.tables.set(table.name, table);
  return table;
}

/** Gives the table itself if these are its columns already. A column's docstring follows its id. */
export function reshapeTable(database: Database, table: Table, columns: readonly StoredField[]): Table {
  if (isDeepStrictEqual(columns, table.columns)) return table;
  checkColumns(columns);
  const reshaped = table.reshaped(table.name, columns);
  const oldNames = new Map(table.columns.map(({ id, name }) => [id, name]));
  const docStrings = columns.flatMap(({ id, name }) => {
    const text = table.settings.columnDocStrings.get(oldNames.get(id) ?? name);
    return text === undefined ? [] : [[name, text] as const];
  });
  configure(reshaped, { columnDocStrings: new Map(docStrings) });
  database.tables.set(table.name, reshaped);
  return reshaped;
}

/** Stored columns for a schema. One that the table has by that name keeps its values, and so its type can only widen. */
export function columnsFor(table: Table, schema: Schema): StoredField[] {
  const existing = new Map(table.columns.map((column) => [column.name, column]));
  let nextId = table.unusedColumnId();
  return schema.map(({ name, type }) => {
    const column = existing.get(name) ?? { name, type, id: nextId++ };
    if (column.type === type) return column;
    if (widens(column.type, type)) return { ...column, type };
    throw invalid(
      `The column '${name}' of '${table.name}' is a ${column.type}, and cannot become a ${type} this way. Use .alter column, which empties it.`,
    );
  });
}

export function defineTables(database: Database, command: DefineTablesCommand): ResultTable {
  const description = new Properties(command.properties, ['folder', 'docstring']).description();
  const tables: Table[] = [];
  change(database, () => {
    for (const definition of command.tables) {
      const isKept = command.action === 'create' && database.tables.has(definition.name.text);
      const table = located(definition.name.span, () => defineTable(database, command.action, definition));
      if (!isKept) configure(table, description);
      tables.push(table);
    }
  });
  return command.plural ? tableList(tables) : schemaResult(tables[0], 'json');
}

function defineTable(database: Database, action: DefineTablesCommand['action'], definition: TableDefinition): Table {
  const { name, basedOn } = definition;
  const model = basedOn && tableNamed(database, basedOn);
  const schema = model?.schema ?? definition.columns.map((column) => ({ name: column.name.text, type: column.type }));
  if (action.startsWith('create') && !database.tables.has(name.text)) {
    const created = createTable(database, name, schema);
    if (model) created.settings = { ...model.settings, updatePolicy: [] };
    return created;
  }
  const table = userTable(database, name);
  if (action === 'create') return table;
  const listed = columnsFor(table, schema);
  const byId = new Map([...table.columns, ...listed].map((column) => [column.id, column]));
  return reshapeTable(database, table, action === 'alter' ? listed : [...byId.values()]);
}

export function dropTables(database: Database, { names, ifExists }: DropCommand): ResultTable {
  const dropped = names.filter(({ text }) => !ifExists || database.tables.has(text));
  const tables = dropped.map((name) => userTable(database, name));
  removingSources(database, () => {
    for (const { name } of tables) database.tables.delete(name);
  });
  return resultOf(
    'TableName DatabaseName',
    [...database.tables.keys()].map((name) => [name, DATABASE_NAME]),
  );
}

export function renameTables(database: Database, command: RenameCommand): ResultTable {
  const renamings = command.renamings.filter(({ from, ifExists }) => !ifExists || database.tables.has(from.text));
  const moves = renamings.map(({ from, to }) => ({ table: userTable(database, from), from, to }));
  removingSources(database, () => {
    for (const { from } of moves) {
      if (!database.tables.delete(from.text)) throw invalid(`'${from.text}' is renamed twice.`, from.span);
    }
    for (const { table, to } of moves) {
      checkNewName(database, to, 'table');
      database.tables.set(to.text, table.reshaped(to.text, table.columns));
    }
    // The rows that a view missed were those of another table.
    for (const view of moves.flatMap(({ to }) => database.viewsOn(to.text))) view.gap &&= { cause: view.gap.cause };
  });
  return tableList(database.tables.values());
}

/** A policy names its source, so it stops when that name goes. */
function removingSources(database: Database, edit: () => void): void {
  const policies = database.updatePolicies();
  change(database, edit);
  for (const { source, target, entry } of policies) {
    if (entry.SourceIsWildCard || database.tables.has(source.name) || !database.tables.has(target.name)) continue;
    database.host.warn(`The update policy of '${target.name}' reads '${source.name}', which no longer exists.`);
  }
}
