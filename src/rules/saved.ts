import type { Batch } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import { rowRange } from '../columns/rows.js';
import { Vector } from '../columns/vector.js';
import type { Schema } from '../core/types.js';

export interface SavedTable {
  readonly schema: Schema;
  readonly rows: Batch;
}

/** The bulk of the saved state. Everything else refers to it by position. */
export interface Attachments {
  readonly arrays: Uint8Array[];
  readonly tables: SavedTable[];
  /** Nothing is copied: what is saved is valid only in that turn, and what is loaded becomes the engine's. */
  readonly isShared?: boolean;
}

/** All the state of a rule engine. Unless it is shared, later work of the engine does not change it. */
export interface SavedRules extends Attachments {
  /** JSON text. */
  readonly data: string;
}

/** Attaches the columns' first rows, and gives its position. */
export function attachTable(to: Attachments, schema: Schema, columns: readonly Column[], length: number): number {
  const kept = to.isShared
    ? columns
    : columns.map((column) => new Vector(column.type).gather(column, rowRange(length), length));
  return to.tables.push({ schema, rows: { length, column: (index) => kept[index] } }) - 1;
}

/** Where one set of attachments lies within another: its first and its end among the arrays, and among the tables. */
export type Span = readonly [number, number, number, number];

export function attachAll(to: Attachments, { arrays, tables }: Attachments): Span {
  return [to.arrays.length, to.arrays.push(...arrays), to.tables.length, to.tables.push(...tables)];
}

export function spanOf(
  { arrays, tables }: Attachments,
  [firstArray, arraysEnd, firstTable, tablesEnd]: Span,
): Attachments {
  return { arrays: arrays.slice(firstArray, arraysEnd), tables: tables.slice(firstTable, tablesEnd) };
}
