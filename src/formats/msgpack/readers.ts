import { js } from '../../core/codegen.js';
import { scratchArena } from '../../values/packed/arena.js';
import { hashOfBytes, mixCode } from '../../values/packed/bytes.js';
import { textAt } from '../../values/packed/unpack.js';
import { bytes, input, view } from '../bytes/input.js';
import { readIsoDatetime } from '../bytes/iso-datetime.js';
import { storeBool, storeEpoch, storeInt, storeInt64, storeReal, storeUnixTime } from '../bytes/store.js';
import type { Shortcut, Syntax } from '../bytes/syntax.js';
import { startHashCode, storeTextCode } from '../bytes/text-shortcut.js';
import type { ColumnWriter } from '../column-writer.js';
import { packKey, packMessagePack } from './pack.js';
import { INT64, numberAt, scalarBetween, UINT64 } from './scalars.js';
import { FALSE, findStringEnd, isList, isMap, isString, readCount, skipValue, TRUE } from './scan.js';

export const readers: Syntax['readers'] = {
  bool: readBool,
  int: readInt,
  long: readLong,
  real: readReal,
  datetime: readDatetime,
  string: readString,
  decimal: readUnsignedAsText,
};

/** A text of up to 31 bytes, whose length is in its head. */
export const shortText: Shortcut = (writer, slots) => js`
  const start = (position + 1) | 0;
  const end = (start + (bytes[position] & 0x1f)) | 0;
  if (bytes[position] >> 5 === 0x5 && end <= ${slots.add(input)}.length) {
    let tail = start;
    ${startHashCode}
    for (; tail < end - 3; tail = (tail + 4) | 0) { ${mixCode(js`view.getInt32(tail, true)`)} }
    const word = view.getInt32(tail, true);
    ${storeTextCode(writer)}
    position = end;
    break read;
  }`;

export function readAny(start: number, writer: ColumnWriter, row: number): number {
  const end = skipValue(start);
  if (isMap(bytes[start]) || isList(bytes[start])) writer.writePacked(row, start, packMessagePack);
  else writer.write(row, scalarBetween(start, end));
  return end;
}

/** Sets `input.end` to the key's end. */
export function keyAt(start: number): string {
  const arena = scratchArena();
  const key = arena.length;
  input.end = packKey(start, arena);
  return textAt(arena, key);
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
    return readIsoDatetime(view, input.end, writer.vector, row, writer.hasTimeZone) === end
      ? end
      : readAny(start, writer, row);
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

function readString(start: number, writer: ColumnWriter, row: number): number {
  if (!isString(bytes[start])) return readUnsignedAsText(start, writer, row);
  const end = findStringEnd(start);
  writer.writeText(row, input.end, end, hashOfBytes(view, input.end, end));
  return end;
}

/** An integer too large for a long keeps all its digits in a string or a decimal column. */
function readUnsignedAsText(start: number, writer: ColumnWriter, row: number): number {
  if (bytes[start] !== UINT64) return readAny(start, writer, row);
  writer.write(row, String(view.getBigUint64(start + 1)));
  return start + 9;
}
