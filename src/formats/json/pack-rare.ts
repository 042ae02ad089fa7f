import { parseDeviceJson, parseJsonNumber } from '../../values/json.js';
import type { Arena } from '../../values/packed/arena.js';
import { isValidUtf8 } from '../../values/packed/bytes.js';
import { POWERS_OF_TEN, Size, Tag, writeFloat, writeHeader } from '../../values/packed/layout.js';
import { pack } from '../../values/packed/pack.js';
import type { Dynamic } from '../../values/value.js';
import { bytes, isDigit, textBetween, view } from '../bytes/input.js';
import { Byte, isExponent, notFiniteAt, stringBetween } from './scan.js';

/**
 * The values that the loop in pack.ts has no quick way for. Each function writes one value at `at`, where there is room
 * already, and gives the position after it in the input, or `NOT_JSON`.
 */

export const NOT_JSON = -1;

/** Up to this many digits fit a double exactly, and 64 bits. */
const EXACT_DIGITS = 15;
const LONG_DIGITS = 18;

/** By the letter after the backslash. */
const UNESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** A text that is long, is not ASCII, or has escapes. It starts after its quote, and is copied up to `plainEnd`. */
export function finishString(start: number, plainEnd: number, arena: Arena, at: number): number {
  const { view: out } = arena;
  let position = plainEnd;
  let end = at + 1 + plainEnd - start;
  let hasSurrogates = false;
  for (let byte = bytes[position]; byte !== Byte.Quote; byte = bytes[++position]) {
    if (byte < 32) return NOT_JSON;
    if (byte !== Byte.Backslash) out.setUint8(end++, byte);
    else if (UNESCAPED[bytes[++position]] !== 0) out.setUint8(end++, UNESCAPED[bytes[position]]);
    else {
      const unit = bytes[position] === Byte.LetterU ? hexAt(position + 1) : -1;
      if (unit < 0) return NOT_JSON;
      hasSurrogates ||= unit >> 11 === 0x1b;
      end = writeUtf8(out, end, unit);
      position += 4;
    }
  }
  if (hasSurrogates || !isValidUtf8(view, start, position)) {
    packOver(arena, at, stringBetween(start, position));
  } else if (end - at - 1 <= Tag.LongestShortText) out.setUint8(at, end - at - 1);
  else {
    arena.bytes.copyWithin(at + Size.Header, at + 1, end);
    writeHeader(out, at, Tag.Text, end + Size.Header - 1);
  }
  return position + 1;
}

/** The number that four hexadecimal digits spell, or -1. */
function hexAt(start: number): number {
  let unit = 0;
  for (let position = start; position < start + 4; position++) {
    const letter = (bytes[position] | 0x20) - 0x61;
    if (!isDigit(bytes[position]) && letter >>> 0 > 5) return -1;
    unit = unit * 16 + (isDigit(bytes[position]) ? bytes[position] - Byte.Zero : letter + 10);
  }
  return unit;
}

/** A number with many digits or an exponent, or minus zero. Its digits, which are valid, end at `digitsEnd`. */
export function packWideNumber(start: number, digitsEnd: number, decimals: number, arena: Arena, at: number): number {
  const sign = bytes[start] === Byte.Minus ? -1 : 1;
  // The digits without their point: the low word exactly, and all of them as nearly as a double can.
  let low = 0;
  let near = 0;
  let digits = 0;
  for (let position = start; position < digitsEnd; position++) {
    if (!isDigit(bytes[position])) continue;
    low = (Math.imul(low, 10) + sign * (bytes[position] - Byte.Zero)) | 0;
    near = near * 10 + sign * (bytes[position] - Byte.Zero);
    digits++;
  }
  if (isExponent(bytes[digitsEnd]) || near === 0 || digits > (decimals === 0 ? LONG_DIGITS : EXACT_DIGITS)) {
    return packByParsing(start, digitsEnd, arena, at);
  }
  const { view: out } = arena;
  if (decimals > 0) writeFloat(out, at, near / POWERS_OF_TEN[decimals]);
  else {
    out.setUint8(at, Tag.Int64);
    out.setInt32(at + 1, low, true);
    out.setInt32(at + 5, Math.round((near - (low >>> 0)) / 2 ** 32), true);
  }
  return digitsEnd;
}

function packByParsing(start: number, digitsEnd: number, arena: Arena, at: number): number {
  let end = digitsEnd;
  if (isExponent(bytes[end])) {
    end += bytes[end + 1] === Byte.Minus || bytes[end + 1] === Byte.Plus ? 2 : 1;
    if (!isDigit(bytes[end])) return NOT_JSON;
    while (isDigit(bytes[end])) end++;
  }
  packOver(arena, at, parseJsonNumber(textBetween(start, end)));
  return end;
}

export function packNotFinite(start: number, arena: Arena, at: number): number {
  const word = notFiniteAt(start);
  if (!word) return NOT_JSON;
  packOver(arena, at, parseDeviceJson(word) ?? null);
  return start + word.length;
}

/** Writes past the arena's end, where there is room already. */
function packOver(arena: Arena, at: number, value: Dynamic): void {
  const { length } = arena;
  arena.length = at;
  pack(arena, value);
  arena.length = length;
}

function writeUtf8(out: DataView, at: number, unit: number): number {
  const count = unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
  out.setUint8(at, count === 1 ? unit : (0xff00 >> count) | (unit >> (6 * (count - 1))));
  for (let byte = 1; byte < count; byte++) out.setUint8(at + byte, 0x80 | ((unit >> (6 * (count - 1 - byte))) & 0x3f));
  return at + count;
}
