import * as arrow from 'apache-arrow';
import { type Column, isClear } from '../../columns/column.js';
import { overLimit } from '../../core/errors.js';
import type { Field, ScalarType } from '../../core/types.js';

/** The key in an Arrow field's metadata under which its KQL type is kept. */
export const TYPE_KEY = 'kql.type';

/** Arrow's offsets have 32 bits. */
const MAX_TEXT_BYTES = 2 ** 31 - 1;

export function arrowField({ name, type }: Field, arrowType: arrow.DataType): arrow.Field {
  return new arrow.Field(name, arrowType, true, new Map([[TYPE_KEY, type]]));
}

export function recordBatchOf(schema: arrow.Schema, children: arrow.Data[], length: number): arrow.RecordBatch {
  const type = new arrow.Struct(schema.fields);
  return new arrow.RecordBatch(schema, arrow.makeData({ type, length, nullCount: 0, children }));
}

/** The Arrow type that holds a type's values as they lie in our columns. Ticks are plain integers. */
export function storageTypeOf(type: ScalarType): arrow.DataType {
  switch (type) {
    case 'bool':
      return new arrow.Bool();
    case 'int':
      return new arrow.Int32();
    case 'real':
      return new arrow.Float64();
    case 'long':
    case 'datetime':
    case 'timespan':
      return new arrow.Int64();
    default:
      return new arrow.Utf8();
  }
}

function bitmapOf(length: number, isSet: (row: number) => boolean): Uint8Array {
  const bitmap = new Uint8Array((length + 7) >> 3);
  for (let row = 0; row < length; row++) if (isSet(row)) bitmap[row >> 3] |= 1 << (row & 7);
  return bitmap;
}

/** A copy of a column that is not coded. */
export function fixedWidthData({ layout, values, validity }: Column, type: arrow.DataType, length: number): arrow.Data {
  const data = layout === 'byte' ? bitmapOf(length, (row) => values[row] !== 0) : values.slice(0, length);
  const nullBitmap = validity && bitmapOf(length, (row) => !isClear(validity, row));
  return arrow.makeData({ type: type as arrow.Int, length, data: data as Int32Array, nullBitmap });
}

export function utf8Data(texts: readonly (string | null)[]): arrow.Data<arrow.Utf8> {
  const { length } = texts;
  const size = texts.reduce((bytes, text) => bytes + Buffer.byteLength(text ?? ''), 0);
  if (size > MAX_TEXT_BYTES) throw overLimit('The size in bytes of an Arrow text column', MAX_TEXT_BYTES);
  const data = Buffer.alloc(size);
  const valueOffsets = new Int32Array(length + 1);
  for (let row = 0; row < length; row++) {
    valueOffsets[row + 1] = valueOffsets[row] + data.write(texts[row] ?? '', valueOffsets[row]);
  }
  const nullBitmap = bitmapOf(length, (row) => texts[row] !== null);
  return arrow.makeData({ type: new arrow.Utf8(), length, data, valueOffsets, nullBitmap });
}
