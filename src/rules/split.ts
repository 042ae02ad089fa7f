import type { Batch } from '../columns/batch.js';
import { type Column, valueAt } from '../columns/column.js';
import { Vector } from '../columns/vector.js';
import type { ScalarType, Schema } from '../core/types.js';
import { columnIndex } from '../engine/binder/row.js';
import { converter } from '../values/convert.js';
import { toDynamic } from '../values/dynamic.js';
import type { RuleDefinition } from './definition.js';
import { atKey } from './rule-error.js';
import { displayText } from './template.js';

/** The columns that name a rule's objects. Without any, it has one object. */
export function splitColumnsOf({ splitColumn = [] }: RuleDefinition): string[] {
  return [splitColumn].flat();
}

export function bindSplit(definition: RuleDefinition, schema: Schema): number[] {
  const isList = Array.isArray(definition.splitColumn);
  return splitColumnsOf(definition).map((text, place) =>
    atKey(definition, isList ? ['splitColumn', place] : ['splitColumn'], () => columnIndex(schema, { text })),
  );
}

export function keyText(key: Column, row: number): string {
  const value = valueAt(key, row);
  if (typeof value === 'string') return value;
  return typeof value === 'number' ? String(value) : displayText(toDynamic(value, key.type));
}

/** Two objects can have the same name, as `a/b`, `c` and `a`, `b/c` do. */
export function objectName(keys: readonly Column[], row: number): string {
  return keys.length === 1 ? keyText(keys[0], row) : keys.map((key) => keyText(key, row)).join('/');
}

/** A column of a batch as keys of another type. Absent if there is no such conversion. */
export function keysAs(type: ScalarType, batch: Batch, index: number): Column | undefined {
  const column = batch.column(index);
  if (column.type === type) return column;
  const convert = converter(column.type, type);
  if (!convert) return undefined;
  return Vector.of(
    type,
    Array.from({ length: batch.length }, (_, row) => convert(valueAt(column, row))),
  );
}

/** Whether an edited rule still splits by the same things. A column that is gone is taken to have been renamed. */
export function splitsAlike(before: RuleDefinition, after: RuleDefinition, schema: Schema = []): boolean {
  const [old, names] = [before, after].map(splitColumnsOf);
  const isGone = (name: string): boolean => schema.length > 0 && !schema.some((field) => field.name === name);
  return old.length === names.length && old.every((name, place) => name === names[place] || isGone(name));
}
