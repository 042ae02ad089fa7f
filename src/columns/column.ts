import { type Code, js } from '../core/codegen.js';
import type { ScalarType } from '../core/types.js';
import type { Value } from '../values/value.js';
import { Dictionary } from './dictionary.js';

/** How a type's values lie in memory. A `coded` column holds 32-bit codes into a dictionary. */
export type Layout = 'byte' | 'int32' | 'int64' | 'float64' | 'coded';

export const layoutOf: Readonly<Record<ScalarType, Layout>> = {
  bool: 'byte',
  int: 'int32',
  long: 'int64',
  datetime: 'int64',
  timespan: 'int64',
  real: 'float64',
  string: 'coded',
  guid: 'coded',
  decimal: 'coded',
  dynamic: 'coded',
};

export const bytesPerValue: Readonly<Record<Layout, number>> = { byte: 1, int32: 4, coded: 4, int64: 8, float64: 8 };

export type Values = Uint8Array | Int32Array | BigInt64Array | Float64Array;

/**
 * Values in Arrow's layout, except that a bool takes a byte. The buffers may be longer than the batch.
 * A null's slot holds zero.
 */
export interface Column {
  readonly type: ScalarType;
  readonly layout: Layout;
  readonly values: Values;
  /** The same memory as `values`: one word a value, or the low and then the high word. Unused for bools. */
  readonly words: Int32Array;
  /** A set bit is a value and a clear bit a null. Null when there are no nulls, and always for coded columns. */
  readonly validity: Uint8Array | null;
  /** Where a coded column keeps its values, nulls included. Unused for other layouts. */
  readonly dictionary: Dictionary;
}

export const NO_DICTIONARY = new Dictionary('dynamic');

export function viewOf(layout: Layout, words: Int32Array): Values {
  if (layout === 'int64') return new BigInt64Array(words.buffer, words.byteOffset, words.length >> 1);
  if (layout === 'float64') return new Float64Array(words.buffer, words.byteOffset, words.length >> 1);
  return layout === 'byte' ? new Uint8Array(words.buffer, words.byteOffset, words.length * 4) : words;
}

export function isClear(validity: Uint8Array | null, row: number): boolean {
  return validity !== null && (validity[row >> 3] & (1 << (row & 7))) === 0;
}

/** The same test, for generated loops. */
export function isClearCode(validity: Code = js`validity`, row: Code = js`row`): Code {
  return js`${validity} !== null && (${validity}[${row} >> 3] & (1 << (${row} & 7))) === 0`;
}

export function isNullAt(column: Column, row: number): boolean {
  return column.layout === 'coded' ? column.dictionary.isNull(column.words[row]) : isClear(column.validity, row);
}

/** One value, for code that is not a hot loop. */
export function valueAt(column: Column, row: number): Value {
  if (column.layout === 'coded') return column.dictionary.get(column.words[row]);
  if (isClear(column.validity, row)) return null;
  return column.layout === 'byte' ? column.values[row] !== 0 : column.values[row];
}

/** The nearest double to a 64-bit value, without making a bigint. */
export function int64AsNumber(words: Int32Array, row: number): number {
  return words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
}

export function columnByteLength(column: Column, withDictionary = true): number {
  const dictionaryBytes = withDictionary && column.layout === 'coded' ? column.dictionary.byteLength() : 0;
  // `byteLength` of the values, which are of many kinds, would be a slow call.
  const valueBytes = column.layout === 'byte' ? column.values.length : 4 * column.words.length;
  return valueBytes + (column.validity?.length ?? 0) + dictionaryBytes;
}
