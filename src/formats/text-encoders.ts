import type { Batch } from '../columns/batch.js';
import { type Column, valueAt } from '../columns/column.js';
import type { ScalarType, Schema } from '../core/types.js';
import { toText } from '../values/convert.js';
import { formatIsoDatetime } from '../values/datetime.js';
import { toJsonText } from '../values/json.js';
import { jsonTextAt } from '../values/packed/json-text.js';
import { isText, Tag } from '../values/packed/layout.js';
import type { Dynamic, Value } from '../values/value.js';
import { csvField, csvRecord } from './csv-text.js';

/** A value as Kusto's REST API gives it: a long is exact, and a decimal, NaN and the infinities are strings. */
export function jsonValue(value: Value, type: ScalarType): string {
  if (value === null) return 'null';
  switch (type) {
    case 'int':
      return String(value);
    case 'datetime':
    case 'timespan':
    case 'decimal':
      return `"${displayText(value, type)}"`;
    default:
      return toJsonText(value as Dynamic);
  }
}

/** A value as people read it in a table: as `jsonValue`, without the quotes around a scalar. A null is empty. */
export function displayText(value: Value, type: ScalarType): string {
  if (value === null) return '';
  if (type === 'datetime') return formatIsoDatetime(value as bigint);
  return type === 'bool' || type === 'real' ? String(value) : toText(value, type);
}

/** The packed array or bag in a row, as JSON. It is not built of objects first, since it may be large. */
function containerJsonAt({ type, words, dictionary: { arena, starts } }: Column, row: number): string | undefined {
  const isContainer = type === 'dynamic' && arena.view.getUint8(starts[words[row]]) >= Tag.Array;
  return isContainer ? jsonTextAt(arena, starts[words[row]]) : undefined;
}

/** As `jsonValue`, for a row of a column. */
export function jsonAt(column: Column, row: number): string {
  return containerJsonAt(column, row) ?? jsonValue(valueAt(column, row), column.type);
}

/** As `displayText`, for a row of a column. */
export function displayTextAt(column: Column, row: number): string {
  return containerJsonAt(column, row) ?? displayText(valueAt(column, row), column.type);
}

/** Each row as a JSON array. */
export function jsonArrays(schema: Schema, batch: Batch): string[] {
  return joinCells(schema, batch, jsonAt).map((cells) => `[${cells}]`);
}

/** Each row as a JSON object. */
export function jsonObjects(schema: Schema, batch: Batch): string[] {
  const keys = schema.map((field) => JSON.stringify(field.name));
  const member = (column: Column, row: number, index: number): string => `${keys[index]}:${jsonAt(column, row)}`;
  return joinCells(schema, batch, member).map((members) => `{${members}}`);
}

/** An object a line, each with its line break. */
export function jsonLines(schema: Schema, batch: Batch): string {
  return asLines(jsonObjects(schema, batch));
}

export function csvHeader(schema: Schema): string {
  return asLines([schema.map((field) => csvField(field.name, true)).join(',')]);
}

/** A record a line, each with its line break. */
export function csvLines(schema: Schema, batch: Batch): string {
  return asLines(joinCells(schema, batch, csvFieldAt).map(csvRecord));
}

function csvFieldAt(column: Column, row: number): string {
  const { layout, words, dictionary } = column;
  return csvField(
    displayTextAt(column, row),
    layout === 'coded' && isText(dictionary.arena.view, dictionary.starts[words[row]]),
  );
}

function joinCells(
  schema: Schema,
  batch: Batch,
  format: (column: Column, row: number, index: number) => string,
): string[] {
  if (batch.length === 0) return [];
  const columns = schema.map((_, index) => batch.column(index));
  return Array.from({ length: batch.length }, (_, row) =>
    columns.map((column, index) => format(column, row, index)).join(','),
  );
}

function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}
