import { parseDeviceJson } from '../../values/json.js';
import { hashOfBytes } from '../../values/packed/bytes.js';
import { POWERS_OF_TEN } from '../../values/packed/layout.js';
import { bytes, isDigit, overInput, textBetween, view } from '../bytes/input.js';
import { readIsoDatetime } from '../bytes/iso-datetime.js';
import { storeBool, storeEpoch, storeInt, storeInt64, storeReal } from '../bytes/store.js';
import type { Syntax } from '../bytes/syntax.js';
import type { ColumnWriter } from '../column-writer.js';
import { packJson } from './pack.js';
import { Byte, findSpecial, isExponent, isFalse, skipNumber, skipValue, stringBetween, Word } from './scan.js';

/** Below this, the rounding of a long's nearest double cannot hide an overflow. */
const SURELY_LONG = 9.2e18;

export function readAny(start: number, writer: ColumnWriter, row: number): number {
  if (view.getInt32(start, true) === Word.Null) {
    writer.vector.setNull(row);
    return start + 4;
  }
  if (bytes[start] === Byte.OpenObject || bytes[start] === Byte.OpenArray)
    return writer.writePacked(row, start, packJson);
  const end = skipValue(start);
  const value =
    bytes[start] === Byte.Quote ? stringBetween(start + 1, end - 1) : parseDeviceJson(textBetween(start, end));
  writer.write(row, value ?? null);
  return end;
}

function readDynamic(start: number, writer: ColumnWriter, row: number): number {
  return writer.writePacked(row, start, packJson);
}

function readBool(start: number, writer: ColumnWriter, row: number): number {
  const isTrue = view.getInt32(start, true) === Word.True;
  if (isTrue || isFalse(start)) {
    storeBool(writer.vector, row, isTrue ? 1 : 0);
    return start + (isTrue ? 4 : 5);
  }
  const digit = bytes[start] - Byte.Zero;
  if (digit >>> 0 > 1 || skipNumber(start) !== start + 1) return readAny(start, writer, row);
  storeBool(writer.vector, row, digit);
  return start + 1;
}

/** Whether the digits from `start` to `end` are a valid whole part: at least one, and no leading zero. */
const isWholePart = overInput(({ bytes }) => (start: number, end: number): boolean => {
  return end === start + 1 || (end > start && bytes[start] !== Byte.Zero);
});

const isInteger = overInput(({ bytes }) => (start: number, end: number): boolean => {
  return isWholePart(start, end) && bytes[end] !== Byte.Point && !isExponent(bytes[end]);
});

const readInt = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === Byte.Minus ? start + 1 : start;
  let position = first;
  let value = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) value = value * 10 + (byte - Byte.Zero);
  const isStored = isInteger(first, position) && storeInt(writer.vector, row, first === start ? value : 0 - value);
  return isStored ? position : readAny(start, writer, row);
});

const readLong = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === Byte.Minus ? start + 1 : start;
  let position = first;
  let low = 0;
  let near = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) {
    low = (Math.imul(low, 10) + byte - Byte.Zero) | 0;
    near = near * 10 + (byte - Byte.Zero);
  }
  if (!isInteger(first, position) || near > SURELY_LONG) return readAny(start, writer, row);
  if (first === start) storeInt64(writer.vector, row, low, near);
  else storeInt64(writer.vector, row, -low | 0, -near);
  return position;
});

const readReal = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === Byte.Minus ? start + 1 : start;
  let position = first;
  let digits = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) digits = digits * 10 + (byte - Byte.Zero);
  if (!isWholePart(first, position)) return readAny(start, writer, row);
  let decimals = 0;
  if (bytes[position] === Byte.Point) {
    const point = position++;
    for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) digits = digits * 10 + (byte - Byte.Zero);
    decimals = position - point - 1;
    if (decimals === 0) return readAny(start, writer, row);
  }
  if (digits > Number.MAX_SAFE_INTEGER || decimals >= POWERS_OF_TEN.length || isExponent(bytes[position])) {
    return readLongReal(start, writer, row);
  }
  const value = digits / POWERS_OF_TEN[decimals];
  storeReal(writer.vector, row, first === start ? value : -value);
  return position;
});

function readLongReal(start: number, writer: ColumnWriter, row: number): number {
  const end = skipNumber(start);
  storeReal(writer.vector, row, Number(textBetween(start, end)));
  return end;
}

const readDatetime = overInput(({ bytes, view }) => (start: number, writer: ColumnWriter, row: number): number => {
  if (bytes[start] !== Byte.Quote) return readEpoch(start, writer, row);
  const end = readIsoDatetime(view, start + 1, writer.vector, row, writer.hasTimeZone);
  return end >= 0 && bytes[end] === Byte.Quote ? end + 1 : readAny(start, writer, row);
});

function readEpoch(start: number, writer: ColumnWriter, row: number): number {
  let position = start;
  let count = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) count = count * 10 + (byte - Byte.Zero);
  return isInteger(start, position) && storeEpoch(writer, row, count) ? position : readAny(start, writer, row);
}

function readString(start: number, writer: ColumnWriter, row: number): number {
  if (bytes[start] !== Byte.Quote) return readNumberAsText(start, writer, row);
  const end = findSpecial(start + 1);
  if (bytes[end] !== Byte.Quote) return writer.writePacked(row, start, packJson);
  writer.writeText(row, start + 1, end, hashOfBytes(view, start + 1, end));
  return end + 1;
}

/** A number keeps all its digits in a string or a decimal column, which a double would round. */
function readNumberAsText(start: number, writer: ColumnWriter, row: number): number {
  if (!isDigit(bytes[bytes[start] === Byte.Minus ? start + 1 : start])) return readAny(start, writer, row);
  const end = skipNumber(start);
  writer.write(row, textBetween(start, end));
  return end;
}

export const readers: Syntax['readers'] = {
  bool: readBool,
  int: readInt,
  long: readLong,
  real: readReal,
  datetime: readDatetime,
  string: readString,
  decimal: readNumberAsText,
  dynamic: readDynamic,
};
