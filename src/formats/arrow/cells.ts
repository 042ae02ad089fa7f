import { type Data, DataType, DateUnit, type Field, Vector } from 'apache-arrow';
import { invalid, unsupported } from '../../core/errors.js';
import { TICKS_PER_DAY, TICKS_PER_MILLISECOND } from '../../core/types.js';
import { toText } from '../../values/convert.js';
import { checkDepth } from '../../values/json.js';
import { fromNative } from '../../values/native.js';
import type { Dynamic } from '../../values/value.js';
import { cellValue } from '../cell.js';
import { datetimeOf, decimalOf, ticksOf, timespanOf, type UnitOfTime } from '../counted-values.js';
import { bufferOf, utf8Text } from '../utf8.js';
import { TYPE_KEY } from './columns.js';

export type CellReader = (row: number) => Dynamic;

/** By Arrow's number for them. */
const UNITS: readonly UnitOfTime[] = ['s', 'ms', 'us', 'ns'];

/** Reads a field's values exactly, where the library's own getters round times and leave decimals raw. */
export function cellReader(field: Field, data: Data, depth = 0): CellReader {
  const read = nullableReader(data, depth);
  if (field.metadata.get(TYPE_KEY) !== 'dynamic') return read;
  return (row) => {
    const text = read(row);
    return typeof text === 'string' ? cellValue(text, 'dynamic') : text;
  };
}

export function structReader(fields: readonly Field[], data: Data, depth = 0): CellReader {
  const readers = fields.map((field, index) => cellReader(field, data.children[index], depth + 1));
  return (row) => new Map(fields.map((field, index) => [field.name, readers[index](row)]));
}

function nullableReader(data: Data, depth: number): CellReader {
  checkDepth(depth);
  if (DataType.isNull(data.type)) return () => null;
  const read = nestedReader(data, depth) ?? timeReader(data) ?? scalarReader(data);
  return (row) => {
    if (!(row >= 0 && row < data.length)) throw damaged();
    return data.getValid(row) ? read(row) : null;
  };
}

function damaged(): Error {
  return invalid('The message is not valid Arrow IPC: a column is shorter than it says.');
}

/** A number from one of a column's buffers. */
function at<T>(values: ArrayLike<T>, index: number): T {
  if (index >= values.length) throw damaged();
  return values[index];
}

function scalarReader(data: Data): CellReader {
  const { type, values } = data;
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) {
    const buffer = bufferOf(values);
    return (row) => utf8Text(buffer, ...rangeOf(data, row, buffer.length));
  }
  if (DataType.isInt(type)) return (row) => fromNative(at(values, row));
  if (DataType.isDecimal(type)) return (row) => decimalAt(values, row, type.bitWidth / 32, type.scale);
  if (DataType.isInterval(type) || DataType.isUnion(type)) throw unsupported(`The Arrow type ${type}`);
  const vector = new Vector([data]);
  return (row) => {
    const value: unknown = vector.get(row);
    if (value === undefined) throw damaged();
    return typeof value === 'number' ? value : fromNative(value);
  };
}

function decimalAt(words: Uint32Array, row: number, width: number, scale: number): Dynamic {
  let digits = 0n;
  for (let word = width - 1; word >= 0; word--) digits = (digits << 32n) | BigInt(at(words, row * width + word));
  return decimalOf(BigInt.asIntN(width * 32, digits), scale);
}

function timeReader({ type, values }: Data): CellReader | undefined {
  const countAt = (row: number): bigint => BigInt(at<number | bigint>(values, row));
  if (DataType.isDate(type)) {
    const ticks = type.unit === DateUnit.DAY ? TICKS_PER_DAY : TICKS_PER_MILLISECOND;
    return (row) => datetimeOf(countAt(row) * ticks);
  }
  if (!DataType.isTimestamp(type) && !DataType.isDuration(type) && !DataType.isTime(type)) return undefined;
  const ticksAt = (row: number): bigint => ticksOf(countAt(row), UNITS[type.unit]);
  if (DataType.isTimestamp(type)) return (row) => datetimeOf(ticksAt(row));
  return (row) => timespanOf(ticksAt(row));
}

function nestedReader(data: Data, depth: number): CellReader | undefined {
  const { type, children } = data;
  if (DataType.isStruct(type)) return structReader(type.children, data, depth);
  if (DataType.isDictionary(type)) return dictionaryReader(data, depth);
  if (children.length !== 1 || DataType.isUnion(type)) return undefined;
  const [child] = children;
  const listOf = (read: CellReader, row: number): Dynamic[] => {
    const [start, end] = DataType.isFixedSizeList(type)
      ? [row * type.listSize, (row + 1) * type.listSize]
      : rangeOf(data, row, child.length);
    if (end > child.length) throw damaged();
    return Array.from({ length: end - start }, (_, index) => read(start + index));
  };
  if (!DataType.isMap(type)) {
    const readItem = cellReader(type.children[0], child, depth + 1);
    return (row) => listOf(readItem, row);
  }
  const [readKey, readValue] = child.children.map((part) => nullableReader(part, depth + 1));
  const readEntry: CellReader = (row) => [toText(readKey(row), 'dynamic'), readValue(row)];
  return (row) => new Map(listOf(readEntry, row) as [string, Dynamic][]);
}

function rangeOf({ valueOffsets }: Data, row: number, limit: number): [start: number, end: number] {
  const start = Number(at(valueOffsets, row));
  const end = Number(at(valueOffsets, row + 1));
  if (start < 0 || end < start || end > limit) throw damaged();
  return [start, end];
}

function dictionaryReader({ values, dictionary }: Data, depth: number): CellReader {
  const parts = (dictionary?.data ?? []).map((part) => ({
    length: part.length,
    read: nullableReader(part, depth + 1),
  }));
  const entries = new Map<number, Dynamic>();
  const entryAt = (code: number): Dynamic => {
    let index = code;
    for (const { length, read } of parts) {
      if (index < length) return read(index);
      index -= length;
    }
    throw damaged();
  };
  return (row) => {
    const code = Number(at(values, row));
    if (!entries.has(code)) entries.set(code, entryAt(code));
    return entries.get(code) ?? null;
  };
}
