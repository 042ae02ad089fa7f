import type { Schema } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import { Table } from '../engine/database/table.js';

/** Gives a built-in table that an earlier release stored the columns added since, empty in its rows. False if it has them. */
export function addNewColumns(database: Database, name: string, schema: Schema): boolean {
  const stored = database.table(name);
  if (stored.columns.length === schema.length) return false;
  database.tables.set(name, stored.reshaped(name, Table.create(name, schema).columns));
  database.relink();
  return true;
}
