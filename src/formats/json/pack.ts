import { checkDepth, parseDeviceJson, parseJsonNumber } from '../../values/json.js';
import type { Arena } from '../../values/packed/arena.js';
import { isValidUtf8, mix } from '../../values/packed/bytes.js';
import { endOf, POWERS_OF_TEN, Size, Tag, writeFloat, writeHeader, writeInt } from '../../values/packed/layout.js';
import { dropRepeatedKeys } from '../../values/packed/members.js';
import { pack } from '../../values/packed/pack.js';
import type { Dynamic } from '../../values/value.js';
import { input, isDigit, overInput, textBetween } from '../bytes/input.js';
import {
  Byte,
  isExponent,
  isFalse,
  notFiniteAt,
  placeOfFirst,
  skipSpace,
  specialsIn,
  stringBetween,
  Word,
} from './scan.js';

/**
 * JSON to packed values in one pass, with no object for any value. Each step reads the input at `position`, writes one
 * value at `at` in the arena, and gives the position after it, or `NOT_JSON`.
 */

export const NOT_JSON = -1;

/** No JSON packs to more than this many times its bytes. `1e9` does, and so does a byte that becomes U+FFFD. */
const MOST_GROWTH = 3;
/** Up to this many digits fit 32 bits, a double exactly, and 64 bits. */
const INT_DIGITS = 9;
const EXACT_DIGITS = 15;
const LONG_DIGITS = 18;
const HIGH_BITS = 0x80808080 | 0;
const KEY_HASH_BITS = 11;

/** By the letter after the backslash. */
const UNESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

const packAt = overInput(({ bytes, view }) => {
  /** By depth and a key's hash: the bag that had such a key last. Only a bag that finds itself here can repeat a key. */
  const lastBags = new Int32Array(128 << KEY_HASH_BITS);
  const state = { bags: 0, textHash: 0, takesNotFinite: false };

  const packValue = (position: number, arena: Arena, out: DataView, at: number, depth: number): number => {
    const first = bytes[position];
    if (first === Byte.Quote) return packString(position + 1, arena, out, at);
    if (first === Byte.OpenObject) return packObject(position, arena, out, at, depth);
    if (first === Byte.OpenArray) return packArray(position, arena, out, at, depth);
    return isDigit(first) || first === Byte.Minus
      ? packNumber(position, arena, out, at)
      : packWord(position, arena, out, at);
  };

  const afterSpace = (position: number): number => (bytes[position] > 32 ? position : skipSpace(position));

  const packObject = (start: number, arena: Arena, out: DataView, bag: number, depth: number): number => {
    checkDepth(depth);
    const serial = (state.bags = (state.bags + 1) & 0x3fffffff);
    let mayRepeat = false;
    let at = bag + Size.Header;
    let position = afterSpace(start + 1);
    if (bytes[position] !== Byte.CloseObject) {
      for (; ; position = afterSpace(position + 1)) {
        if (bytes[position] !== Byte.Quote) return NOT_JSON;
        position = packString(position + 1, arena, out, at);
        if (position === NOT_JSON || bytes[(position = afterSpace(position))] !== Byte.Colon) return NOT_JSON;
        const slot = (depth << KEY_HASH_BITS) | (state.textHash >>> (32 - KEY_HASH_BITS));
        if (lastBags[slot] === serial || state.textHash === 0) mayRepeat = true;
        lastBags[slot] = serial;
        at = endOf(out, at);
        position = packValue(afterSpace(position + 1), arena, out, at, depth + 1);
        if (position === NOT_JSON) return NOT_JSON;
        at = endOf(out, at);
        if (bytes[(position = afterSpace(position))] !== Byte.Comma) break;
      }
      if (bytes[position] !== Byte.CloseObject) return NOT_JSON;
    }
    writeHeader(out, bag, Tag.Bag, at);
    if (mayRepeat) dropRepeatedKeys(arena, bag);
    return position + 1;
  };

  const packArray = (start: number, arena: Arena, out: DataView, array: number, depth: number): number => {
    checkDepth(depth);
    let at = array + Size.Header;
    let position = afterSpace(start + 1);
    if (bytes[position] !== Byte.CloseArray) {
      for (; ; position = afterSpace(position + 1)) {
        position = packValue(position, arena, out, at, depth + 1);
        if (position === NOT_JSON) return NOT_JSON;
        at = endOf(out, at);
        if (bytes[(position = afterSpace(position))] !== Byte.Comma) break;
      }
      if (bytes[position] !== Byte.CloseArray) return NOT_JSON;
    }
    writeHeader(out, array, Tag.Array, at);
    return position + 1;
  };

  /** Starts after the quote. Sets `state.textHash`, to zero for a text that has other spellings. */
  const packString = (start: number, arena: Arena, out: DataView, at: number): number => {
    const shift = at + 1 - start;
    let position = start;
    let hash = 0;
    let bits = 0;
    let word = view.getInt32(position, true);
    for (; specialsIn(word) === 0; word = view.getInt32((position += 4), true)) {
      out.setInt32(position + shift, word, true);
      hash = mix(hash, word);
      bits |= word;
    }
    out.setInt32(position + shift, word, true);
    const place = placeOfFirst(specialsIn(word));
    const tail = word & ((1 << (place << 3)) - 1);
    position += place;
    const isShortAscii = ((bits | tail) & HIGH_BITS) === 0 && position - start <= Tag.LongestShortText;
    state.textHash = mix(hash, tail) | 1;
    if (!isShortAscii || bytes[position] !== Byte.Quote) return finishString(start, position, arena, out, at);
    out.setUint8(at, position - start);
    return position + 1;
  };

  /** For a text that is long, is not ASCII, or has escapes. All before `plainEnd` has been copied. */
  const finishString = (start: number, plainEnd: number, arena: Arena, out: DataView, at: number): number => {
    let position = plainEnd;
    let end = at + 1 + plainEnd - start;
    let hasSurrogates = false;
    for (let byte = bytes[position]; byte !== Byte.Quote; byte = bytes[++position]) {
      state.textHash = 0;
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
      state.textHash = 0;
      packOver(arena, at, stringBetween(start, position));
    } else if (end - at - 1 <= Tag.LongestShortText) out.setUint8(at, end - at - 1);
    else {
      arena.bytes.copyWithin(at + Size.Header, at + 1, end);
      writeHeader(out, at, Tag.Text, end + Size.Header - 1);
    }
    return position + 1;
  };

  /** The number that four hexadecimal digits spell, or -1. */
  const hexAt = (start: number): number => {
    let unit = 0;
    for (let position = start; position < start + 4; position++) {
      const letter = (bytes[position] | 0x20) - 0x61;
      if (!isDigit(bytes[position]) && letter >>> 0 > 5) return -1;
      unit = unit * 16 + (isDigit(bytes[position]) ? bytes[position] - Byte.Zero : letter + 10);
    }
    return unit;
  };

  const packNumber = (start: number, arena: Arena, out: DataView, at: number): number => {
    const first = bytes[start] === Byte.Minus ? start + 1 : start;
    let position = first;
    // The digits without their point: the low word exactly, and all of them as nearly as a double can.
    let low = 0;
    let near = 0;
    for (let byte = bytes[position]; isDigit(byte); byte = bytes[++position]) {
      low = (Math.imul(low, 10) + byte - Byte.Zero) | 0;
      near = near * 10 + (byte - Byte.Zero);
    }
    const wholeDigits = position - first;
    if (wholeDigits === 0) return packNotFinite(start, arena, at);
    if (wholeDigits > 1 && bytes[first] === Byte.Zero) return NOT_JSON;
    let decimals = 0;
    if (bytes[position] === Byte.Point) {
      for (let byte = bytes[++position]; isDigit(byte); byte = bytes[++position], decimals++) {
        low = (Math.imul(low, 10) + byte - Byte.Zero) | 0;
        near = near * 10 + (byte - Byte.Zero);
      }
      if (decimals === 0) return NOT_JSON;
    }
    const digits = wholeDigits + decimals;
    const isUnusual = isExponent(bytes[position]) || digits > (decimals === 0 ? LONG_DIGITS : EXACT_DIGITS);
    if (isUnusual || (first > start && near === 0)) return packUnusualNumber(start, position, arena, at);
    if (first > start) {
      low = -low | 0;
      near = -near;
    }
    if (decimals === 0 && digits <= INT_DIGITS) writeInt(out, at, low);
    else if (digits <= INT_DIGITS) {
      out.setUint8(at, Tag.Int32 + decimals);
      out.setInt32(at + 1, low, true);
    } else if (decimals > 0) writeFloat(out, at, near / POWERS_OF_TEN[decimals]);
    else {
      out.setUint8(at, Tag.Int64);
      out.setInt32(at + 1, low, true);
      out.setInt32(at + 5, Math.round((near - (low >>> 0)) / 2 ** 32), true);
    }
    return position;
  };

  const packUnusualNumber = (start: number, digitsEnd: number, arena: Arena, at: number): number => {
    let end = digitsEnd;
    if (isExponent(bytes[end])) {
      end += bytes[end + 1] === Byte.Minus || bytes[end + 1] === Byte.Plus ? 2 : 1;
      if (!isDigit(bytes[end])) return NOT_JSON;
      while (isDigit(bytes[end])) end++;
    }
    packOver(arena, at, parseJsonNumber(textBetween(start, end)));
    return end;
  };

  const packWord = (position: number, arena: Arena, out: DataView, at: number): number => {
    const word = view.getInt32(position, true);
    if (word === Word.True || word === Word.Null) {
      out.setUint8(at, word === Word.True ? Tag.True : Tag.Null);
      return position + 4;
    }
    out.setUint8(at, Tag.False);
    return isFalse(position) ? position + 5 : packNotFinite(position, arena, at);
  };

  const packNotFinite = (start: number, arena: Arena, at: number): number => {
    const word = state.takesNotFinite && notFiniteAt(start);
    if (!word) return NOT_JSON;
    packOver(arena, at, parseDeviceJson(word) ?? null);
    return start + word.length;
  };

  return (position: number, arena: Arena, takesNotFinite: boolean): number => {
    // All the room is made first, so that the steps can hold on to the arena's view.
    arena.reserve(MOST_GROWTH * (input.length - position) + 32);
    const { view: out, length: at } = arena;
    state.takesNotFinite = takesNotFinite;
    const end = packValue(position, arena, out, at, 0);
    if (end !== NOT_JSON) arena.length = endOf(out, at);
    return end;
  };
});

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

/** Appends the value at a position of a device's message, and gives the position after it, or `NOT_JSON`. */
export function packJson(position: number, arena: Arena): number {
  return packAt(position, arena, true);
}

/** Appends the whole input, and gives where it starts in the arena. Undefined unless it is one value of JSON. */
export function packWholeJson(arena: Arena, takesNotFinite: boolean): number | undefined {
  const start = arena.length;
  const end = packAt(skipSpace(0), arena, takesNotFinite);
  if (end !== NOT_JSON && skipSpace(end) === input.length) return start;
  arena.length = start;
  return undefined;
}
