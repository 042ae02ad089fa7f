import { TICKS_PER_SECOND } from '../../core/types.js';
import { fromNative } from '../../values/native.js';
import type { Dynamic } from '../../values/value.js';
import { bytes, input, textBetween, view } from '../bytes/input.js';
import { datetimeOf } from '../counted-values.js';
import { FALSE, findStringEnd, findTimestampEnd, isExtension, isString, NIL, TRUE } from './scan.js';

const BIN8 = 0xc4;
const BIN32 = 0xc6;
/** The head of the one extension besides timestamps that `skipValue` lets through. */
const UNDEFINED = 0xd4;
const FLOAT32 = 0xca;
const FLOAT64 = 0xcb;
export const UINT64 = 0xcf;
export const INT64 = 0xd3;

/** A value that is no array or map. */
export function scalarBetween(start: number, end: number): Dynamic {
  const head = bytes[start];
  if (head === TRUE || head === FALSE) return head === TRUE;
  if (isString(head)) {
    findStringEnd(start);
    return textBetween(input.end, end);
  }
  if (isExtension(start)) return timestampAt(start);
  if (head >= BIN8 && head <= BIN32) return fromNative(bytes.subarray(start + 1 + (1 << (head - BIN8)), end));
  if (head === UINT64) return fromNative(view.getBigUint64(start + 1));
  if (head === INT64) return view.getBigInt64(start + 1);
  return head === NIL || head === UNDEFINED ? null : fromNative(numberAt(start));
}

function timestampAt(start: number): Dynamic {
  const size = findTimestampEnd(start) - input.end;
  const at = input.end;
  let seconds = BigInt(view.getUint32(at));
  let nanoseconds = 0;
  if (size === 8) [seconds, nanoseconds] = [BigInt.asUintN(34, view.getBigUint64(at)), view.getUint32(at) >>> 2];
  if (size === 12) [seconds, nanoseconds] = [view.getBigInt64(at + 4), view.getUint32(at)];
  return datetimeOf(seconds * TICKS_PER_SECOND + BigInt(nanoseconds) / 100n);
}

/** The nearest double to a number, with `input.end` set after it, or NaN for any other value. */
export function numberAt(start: number): number {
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
