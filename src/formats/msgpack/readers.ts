import { TICKS_PER_SECOND, UNIX_EPOCH } from '../../core/types.js';
import { toText } from '../../values/convert.js';
import { checkedDatetime } from '../../values/datetime.js';
import { fromNative } from '../../values/native.js';
import { type Dynamic, Tagged } from '../../values/value.js';
import { bytes, input, textBetween, view } from '../bytes/input.js';
import { readIsoDatetime } from '../bytes/iso-datetime.js';
import type { Syntax } from '../bytes/record-reader.js';
import { storeBool, storeEpoch, storeInt, storeInt64, storeReal, storeUnixTime } from '../bytes/store.js';
import { hashOfWords, textCodesBy } from '../bytes/text-codes.js';
import type { ColumnWriter } from '../column-writer.js';
import {
  FALSE,
  findStringEnd,
  findTimestampEnd,
  isExtension,
  isList,
  isMap,
  isString,
  NIL,
  readCount,
  skipValue,
  TRUE,
} from './scan.js';

const BIN8 = 0xc4;
const BIN32 = 0xc6;
/** The head of the one extension besides timestamps that `skipValue` lets through. */
const UNDEFINED = 0xd4;
const FLOAT32 = 0xca;
const FLOAT64 = 0xcb;
const UINT64 = 0xcf;
const INT64 = 0xd3;

export const readers: Syntax['readers'] = {
  bool: readBool,
  int: readInt,
  long: readLong,
  real: readReal,
  datetime: readDatetime,
  string: readString,
  decimal: readUnsignedAsText,
};

export function readAny(start: number, writer: ColumnWriter, row: number): number {
  const end = skipValue(start);
  writer.write(row, valueAt(start));
  return end;
}

/** The value must have been through `skipValue`, which bounds its depth. Sets `input.end` to its end. */
function valueAt(start: number): Dynamic {
  const head = bytes[start];
  if (isMap(head) || isList(head)) return containerAt(start);
  const end = skipValue(start);
  const value = scalarBetween(start, end);
  input.end = end;
  return value;
}

function containerAt(start: number): Dynamic {
  const length = readCount(start);
  if (isList(bytes[start])) return Array.from({ length }, () => valueAt(input.end));
  const bag = new Map<string, Dynamic>();
  for (let entry = 0; entry < length; entry++) bag.set(keyAt(input.end), valueAt(input.end));
  return bag;
}

function scalarBetween(start: number, end: number): Dynamic {
  const head = bytes[start];
  if (head === TRUE || head === FALSE) return head === TRUE;
  if (isString(head)) {
    findStringEnd(start);
    return textBetween(input.end, end);
  }
  if (isExtension(start)) {
    const ticks = timestampAt(start);
    return ticks === null ? 'a time outside the years 1 to 9999' : new Tagged('datetime', ticks);
  }
  if (head >= BIN8 && head <= BIN32) return fromNative(bytes.subarray(start + 1 + (1 << (head - BIN8)), end));
  if (head === UINT64) return fromNative(view.getBigUint64(start + 1));
  if (head === INT64) return view.getBigInt64(start + 1);
  return head === NIL || head === UNDEFINED ? null : fromNative(numberAt(start));
}

/** Sets `input.end` to the key's end. */
export function keyAt(start: number): string {
  return toText(valueAt(start), 'dynamic');
}

export function readOddKey(start: number): string | undefined {
  input.end = skipValue(start);
  return bytes[start] >> 5 === 0x5 ? undefined : keyAt(start);
}

export function* membersAt(start: number): Generator<[string | number, number]> {
  const head = bytes[start];
  if (!isMap(head) && !isList(head)) return;
  const count = readCount(start);
  let position = input.end;
  for (let index = 0; index < count; index++) {
    const step = isMap(head) ? keyAt(position) : index;
    if (typeof step === 'string') position = input.end;
    yield [step, position];
    position = skipValue(position);
  }
}

function timestampAt(start: number): bigint | null {
  const size = findTimestampEnd(start) - input.end;
  const at = input.end;
  let seconds = BigInt(view.getUint32(at));
  let nanoseconds = 0;
  if (size === 8) [seconds, nanoseconds] = [BigInt.asUintN(34, view.getBigUint64(at)), view.getUint32(at) >>> 2];
  if (size === 12) [seconds, nanoseconds] = [view.getBigInt64(at + 4), view.getUint32(at)];
  return checkedDatetime(UNIX_EPOCH + seconds * TICKS_PER_SECOND + BigInt(nanoseconds) / 100n);
}

/** The nearest double to a number, with `input.end` set after it, or NaN for any other value. */
function numberAt(start: number): number {
  const head = bytes[start];
  if (head < 0x80 || head >= 0xe0) {
    input.end = start + 1;
    return view.getInt8(start);
  }
  input.end = start + 1 + (1 << (head & 3));
  switch (head) {
    case FLOAT32:
      return view.getFloat32(start + 1);
    case FLOAT64:
      return view.getFloat64(start + 1);
    case 0xcc:
      return bytes[start + 1];
    case 0xcd:
      return view.getUint16(start + 1);
    case 0xce:
      return view.getUint32(start + 1);
    case UINT64:
      return view.getUint32(start + 1) * 2 ** 32 + view.getUint32(start + 5);
    case 0xd0:
      return view.getInt8(start + 1);
    case 0xd1:
      return view.getInt16(start + 1);
    case 0xd2:
      return view.getInt32(start + 1);
    case INT64:
      return view.getInt32(start + 1) * 2 ** 32 + view.getUint32(start + 5);
    default:
      return Number.NaN;
  }
}

function readBool(start: number, writer: ColumnWriter, row: number): number {
  const head = bytes[start];
  if (head !== TRUE && head !== FALSE && head > 1) return readAny(start, writer, row);
  storeBool(writer.vector, row, head & 1);
  return start + 1;
}

function readInt(start: number, writer: ColumnWriter, row: number): number {
  const value = numberAt(start);
  return Number.isInteger(value) && storeInt(writer.vector, row, value) ? input.end : readAny(start, writer, row);
}

function readLong(start: number, writer: ColumnWriter, row: number): number {
  const value = numberAt(start);
  if (Number.isSafeInteger(value)) storeInt64(writer.vector, row, value | 0, value);
  else if (bytes[start] === INT64 || (bytes[start] === UINT64 && bytes[start + 1] < 0x80)) {
    storeInt64(writer.vector, row, view.getInt32(start + 5), value);
  } else return readAny(start, writer, row);
  return input.end;
}

function readReal(start: number, writer: ColumnWriter, row: number): number {
  const value = numberAt(start);
  if (Number.isNaN(value)) return readAny(start, writer, row);
  storeReal(writer.vector, row, value);
  return input.end;
}

function readDatetime(start: number, writer: ColumnWriter, row: number): number {
  if (isString(bytes[start])) {
    const end = findStringEnd(start);
    return readIsoDatetime(input.end, writer, row) === end ? end : readAny(start, writer, row);
  }
  // The timestamps of 32 and of 64 bits: the second has 30 bits of nanoseconds, then 34 of seconds.
  const header = view.getUint16(start);
  const word = view.getUint32(start + 2);
  if (header === 0xd6ff) {
    storeUnixTime(writer.vector, row, word, 0);
    return start + 6;
  }
  if (header === 0xd7ff) {
    const seconds = (word & 3) * 2 ** 32 + view.getUint32(start + 6);
    storeUnixTime(writer.vector, row, seconds, Math.floor((word >>> 2) / 100));
    return start + 10;
  }
  return storeEpoch(writer, row, numberAt(start)) ? input.end : readAny(start, writer, row);
}

const textCodesOf = textCodesBy(textBetween);

function readString(start: number, writer: ColumnWriter, row: number): number {
  if (!isString(bytes[start])) return readUnsignedAsText(start, writer, row);
  const end = findStringEnd(start);
  writer.writeText(row, input.end, end, hashOfWords(input.end, end), textCodesOf);
  return end;
}

/** An integer too large for a long keeps all its digits in a string or a decimal column. */
function readUnsignedAsText(start: number, writer: ColumnWriter, row: number): number {
  if (bytes[start] !== UINT64) return readAny(start, writer, row);
  writer.write(row, String(view.getBigUint64(start + 1)));
  return start + 9;
}
