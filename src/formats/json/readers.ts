import { parseDeviceJson } from '../../values/json.js';
import { bytes, isDigit, overInput, textBetween, view } from '../bytes/input.js';
import { readIsoDatetime } from '../bytes/iso-datetime.js';
import type { Syntax } from '../bytes/record-reader.js';
import { storeBool, storeEpoch, storeInt, storeInt64, storeReal } from '../bytes/store.js';
import { hashOfWords, mix, textCodesBy } from '../bytes/text-codes.js';
import type { ColumnWriter } from '../column-writer.js';
import {
  findClosingQuote,
  isExponent,
  isFalse,
  MINUS,
  NULL,
  POINT,
  placeOfFirst,
  QUOTE,
  skipNumber,
  skipValue,
  specialsIn,
  stringBetween,
  TRUE,
  ZERO,
} from './scan.js';

/** Below this, the rounding of a long's nearest double cannot hide an overflow. */
const SURELY_LONG = 9.2e18;
/** Each is exact, so that dividing an exact integer by one rounds once, as `JSON.parse` does. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

export function readAny(start: number, writer: ColumnWriter, row: number): number {
  if (view.getInt32(start, true) === NULL) {
    writer.vector.setNull(row);
    return start + 4;
  }
  const end = skipValue(start);
  const value = bytes[start] === QUOTE ? stringBetween(start + 1, end - 1) : parseDeviceJson(textBetween(start, end));
  writer.write(row, value ?? null);
  return end;
}

function readBool(start: number, writer: ColumnWriter, row: number): number {
  const isTrue = view.getInt32(start, true) === TRUE;
  if (isTrue || isFalse(start)) {
    storeBool(writer.vector, row, isTrue ? 1 : 0);
    return start + (isTrue ? 4 : 5);
  }
  const digit = bytes[start] - ZERO;
  if (digit >>> 0 > 1 || skipNumber(start) !== start + 1) return readAny(start, writer, row);
  storeBool(writer.vector, row, digit);
  return start + 1;
}

/** Whether the digits from `start` to `end` are a valid whole part: at least one, and no leading zero. */
const isWholePart = overInput(({ bytes }) => (start: number, end: number): boolean => {
  return end === start + 1 || (end > start && bytes[start] !== ZERO);
});

const isInteger = overInput(({ bytes }) => (start: number, end: number): boolean => {
  return isWholePart(start, end) && bytes[end] !== POINT && !isExponent(bytes[end]);
});

const readInt = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let position = first;
  let value = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) value = value * 10 + (byte - ZERO);
  const isStored = isInteger(first, position) && storeInt(writer.vector, row, first === start ? value : 0 - value);
  return isStored ? position : readAny(start, writer, row);
});

const readLong = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let position = first;
  let low = 0;
  let near = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) {
    low = (Math.imul(low, 10) + byte - ZERO) | 0;
    near = near * 10 + (byte - ZERO);
  }
  if (!isInteger(first, position) || near > SURELY_LONG) return readAny(start, writer, row);
  if (first === start) storeInt64(writer.vector, row, low, near);
  else storeInt64(writer.vector, row, -low | 0, -near);
  return position;
});

const readReal = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let position = first;
  // Integer arithmetic is quicker than a double's, and is exact for the nine digits that most reals keep within.
  let low = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position])
    low = (Math.imul(low, 10) + byte - ZERO) | 0;
  if (!isWholePart(first, position)) return readAny(start, writer, row);
  let decimals = 0;
  if (bytes[position] === POINT) {
    const point = position++;
    for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position])
      low = (Math.imul(low, 10) + byte - ZERO) | 0;
    decimals = position - point - 1;
    if (decimals === 0) return readAny(start, writer, row);
  }
  const digits = position - first - Math.sign(decimals) <= 9 ? low : digitsBetween(first, position);
  if (digits > Number.MAX_SAFE_INTEGER || decimals >= POWERS_OF_TEN.length || isExponent(bytes[position])) {
    return readLongReal(start, writer, row);
  }
  const value = digits / POWERS_OF_TEN[decimals];
  storeReal(writer.vector, row, first === start ? value : -value);
  return position;
});

/** The number that the digits make when the point is left out. */
const digitsBetween = overInput(({ bytes }) => (start: number, end: number): number => {
  let digits = 0;
  for (let at = start; at < end; at++) if (bytes[at] !== POINT) digits = digits * 10 + (bytes[at] - ZERO);
  return digits;
});

function readLongReal(start: number, writer: ColumnWriter, row: number): number {
  const end = skipNumber(start);
  storeReal(writer.vector, row, Number(textBetween(start, end)));
  return end;
}

const readDatetime = overInput(({ bytes }) => (start: number, writer: ColumnWriter, row: number): number => {
  if (bytes[start] !== QUOTE) return readEpoch(start, writer, row);
  const end = readIsoDatetime(start + 1, writer, row);
  return end >= 0 && bytes[end] === QUOTE ? end + 1 : readAny(start, writer, row);
});

function readEpoch(start: number, writer: ColumnWriter, row: number): number {
  let position = start;
  let count = 0;
  for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) count = count * 10 + (byte - ZERO);
  return isInteger(start, position) && storeEpoch(writer, row, count) ? position : readAny(start, writer, row);
}

const textCodesOf = textCodesBy(stringBetween);

const readString = overInput(({ bytes, view }) => (start: number, writer: ColumnWriter, row: number): number => {
  if (bytes[start] !== QUOTE) return readNumberAsText(start, writer, row);
  let end = start + 1;
  let hash = 0;
  let word = view.getInt32(end, true);
  for (; specialsIn(word) === 0; word = view.getInt32((end += 4), true)) hash = mix(hash, word);
  end += placeOfFirst(specialsIn(word));
  if (bytes[end] !== QUOTE) {
    end = findClosingQuote(end);
    hash = hashOfWords(start + 1, end);
  }
  writer.writeText(row, start + 1, end, hash, textCodesOf);
  return end + 1;
});

/** A number keeps all its digits in a string or a decimal column, which a double would round. */
function readNumberAsText(start: number, writer: ColumnWriter, row: number): number {
  if (!isDigit(bytes[bytes[start] === MINUS ? start + 1 : start])) return readAny(start, writer, row);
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
};
