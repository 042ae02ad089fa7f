import { type Batch, slice } from '../../columns/batch.js';
import { type Column, isClear } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { ByteWriter } from '../../core/bytes.js';
import { limits } from '../../core/limits.js';
import { type Field, type ScalarType, UNIX_EPOCH } from '../../core/types.js';
import { checkedLong } from '../../values/number.js';
import type { StoredColumn } from './column-compressor.js';
import { storeColumns } from './encoder-thread.js';
import {
  Converted,
  CREATED_BY,
  Logical,
  MAGIC,
  NOTE_KEY,
  type Note,
  Physical,
  Repetition,
  TimeUnit,
} from './format.js';
import { type Struct, writeStruct } from './thrift.js';

/** An id becomes Parquet's `field_id`, by which a reader can follow a column that was renamed. */
export type FileField = Field & { readonly id?: number };

/** The fields of a `SchemaElement` that give its type. */
type Element = Struct & { readonly 1: Physical };

const TEXT: Element = { 1: Physical.Bytes, 6: Converted.Utf8, 10: { [Logical.String]: {} } };
const NANOSECONDS: Element = { 1: Physical.Int64, 10: timestampIn(TimeUnit.Nanos) };
const ELEMENTS: Readonly<Record<ScalarType, Element>> = {
  bool: { 1: Physical.Boolean },
  int: { 1: Physical.Int32 },
  long: { 1: Physical.Int64 },
  real: { 1: Physical.Double },
  datetime: { 1: Physical.Int64, 6: Converted.TimestampMicros, 10: timestampIn(TimeUnit.Micros) },
  timespan: { 1: Physical.Int64 },
  string: TEXT,
  guid: TEXT,
  // Parquet's decimals have one scale for a whole column, and ours float.
  decimal: TEXT,
  dynamic: { 1: Physical.Bytes, 6: Converted.Json, 10: { [Logical.Json]: {} } },
};

function timestampIn(unit: TimeUnit): Struct {
  return { [Logical.Timestamp]: { 1: true, 2: { [unit]: {} } } };
}

/** A file from which `ParquetReader` gives back the very same rows. They must not change until it is done. */
export function encodeParquet(fields: readonly FileField[], rows: Batch): Promise<Buffer> {
  return encodeFile(fields, rows, new Set());
}

/** As `encodeParquet`, for a file that stands alone: a datetime column whose values need nanoseconds is given them. */
export function exportParquet(fields: readonly Field[], rows: Batch): Promise<Buffer> {
  const exact = new Map<number, Column>();
  for (const [index, { type }] of fields.entries()) {
    const column = type === 'datetime' && rows.length > 0 && inNanoseconds(rows.column(index), rows.length);
    if (column) exact.set(index, column);
  }
  const column = (index: number): Column => exact.get(index) ?? rows.column(index);
  return encodeFile(fields, { length: rows.length, column }, new Set(exact.keys()));
}

/** Gives nothing if microseconds are enough, or if a value lies outside the 584 years that nanoseconds cover. */
function inNanoseconds({ values, validity }: Column, length: number): Column | undefined {
  const ticks = (values as BigInt64Array).subarray(0, length);
  if (ticks.every((value) => value % 10n === 0n)) return undefined;
  const column = Object.assign(new Vector('long', length), { validity });
  for (let row = 0; row < length; row++) {
    const nanoseconds = isClear(validity, row) ? 0n : checkedLong((ticks[row] - UNIX_EPOCH) * 100n);
    if (nanoseconds === null) return undefined;
    column.values[row] = nanoseconds;
  }
  return column;
}

async function encodeFile(fields: readonly FileField[], rows: Batch, inNanos: ReadonlySet<number>): Promise<Buffer> {
  const elements = fields.map(({ name, type, id }, index) => ({
    ...(inNanos.has(index) ? NANOSECONDS : ELEMENTS[type]),
    3: Repetition.Optional,
    4: name,
    9: id,
  }));
  const parts: Uint8Array[] = [Buffer.from(MAGIC)];
  const groups: Struct[] = [];
  const noted: Note['columns'][number][] = [];
  let position = MAGIC.length;
  for (let start = 0; start < rows.length; start += limits.chunkRows) {
    const group = slice(rows, start, Math.min(start + limits.chunkRows, rows.length));
    const columns = await storeColumns(group, fields.length);
    const places = columns.map((column, index) => {
      const place = placeOf(column, elements[index], group.length, position);
      parts.push(column.bytes);
      position += column.bytes.length;
      return place;
    });
    groups.push({
      1: places,
      2: BigInt(columns.reduce((sum, { rawBytes }) => sum + rawBytes, 0)),
      3: BigInt(group.length),
    });
    noted.push(columns.map(({ checksum, annexBytes }) => [checksum, annexBytes]));
  }
  const note: Note = { types: fields.map(({ type }) => type), columns: noted };
  const footer = new ByteWriter();
  writeStruct(footer, {
    1: 1,
    2: [{ 4: 'schema', 5: fields.length }, ...elements],
    3: BigInt(rows.length),
    4: groups,
    5: [{ 1: NOTE_KEY, 2: JSON.stringify(note) }],
    6: CREATED_BY,
  });
  footer.int32(footer.length);
  return Buffer.concat([...parts, footer.bytes.subarray(0, footer.length), Buffer.from(MAGIC)]);
}

function placeOf(column: StoredColumn, element: Struct, length: number, start: number): Struct {
  const metadata = {
    1: element[1],
    2: column.encodings,
    3: [element[4] as string],
    4: column.codec,
    5: BigInt(length),
    6: BigInt(column.rawBytes),
    7: BigInt(column.bytes.length - column.annexBytes),
    9: BigInt(start + column.dictionaryBytes),
    11: column.dictionaryBytes > 0 ? BigInt(start) : undefined,
  };
  return { 2: 0n, 3: metadata };
}
