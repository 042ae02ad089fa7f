import { limits } from '../../core/limits.js';
import { checkDepth } from '../../values/json.js';
import type { Arena } from '../../values/packed/arena.js';
import { endOf, Size, Tag } from '../../values/packed/layout.js';
import { dropRepeatedKeys } from '../../values/packed/members.js';
import { input, overInput } from '../bytes/input.js';
import { finishString, NOT_JSON, packNotFinite, packWideNumber } from './pack-rare.js';
import { Byte, isFalse, skipSpace, Word } from './scan.js';

/** No JSON packs to more than this many times its bytes. `1e9` does, and so does a byte that becomes U+FFFD. */
const MOST_GROWTH = 3;
/** Brackets that are never closed grow more: each is one byte, and takes a whole header. */
const UNCLOSED_BYTES = limits.valueDepth * Size.Header;

enum Bits {
  /** Of a key's hash. */
  Hash = 11,
  /** The top one of each byte in a word. */
  High = -0x7f7f7f80,
}

/**
 * JSON to a packed value in one pass, with no object for any value in it. It reads the input at `position` and writes
 * at `at`, where there is room already, and gives the position after the value, or `NOT_JSON`.
 *
 * This is the hottest loop for nested payloads. It is one function with its own stack because calls, which V8 inlines
 * only up to a budget, took half of its time.
 */
const packAt = overInput(({ bytes, view }) => {
  /** By depth: where each open container starts, the byte that closes it, and whether it may repeat a key. */
  const starts = new Int32Array(limits.valueDepth + 1);
  const closers = new Uint8Array(limits.valueDepth + 1);
  const mayRepeat = new Uint8Array(limits.valueDepth + 1);
  /**
   * By depth and a key's hash: the bag that had such a key last. If that is the bag at hand, the key may be a repeat, and
   * `dropRepeatedKeys` checks the bag when it closes. Otherwise it cannot be one.
   */
  const lastBags = new Int32Array((limits.valueDepth + 1) << Bits.Hash);
  /** Bags are told apart by their place among all the bytes that were ever packed. */
  const packedBefore = new Int32Array(1);

  return (first: number, arena: Arena, takesNotFinite: boolean): number => {
    const { view: out } = arena;
    const origin = (packedBefore[0] - arena.length) | 0;
    let position = first | 0;
    let at = arena.length | 0;
    let depth = 0;
    let closer = 0;
    let isKey = false;
    for (;;) {
      let byte = bytes[position];
      if (byte === Byte.Quote) {
        const start = (position = (position + 1) | 0);
        let to = (at + 1) | 0;
        let hash = 0;
        let bits = 0;
        let word = 0;
        let specials = 0;
        // The test is that of `specialsIn`.
        for (; ; position = (position + 4) | 0, to = (to + 4) | 0) {
          word = view.getInt32(position, true);
          out.setInt32(to, word, true);
          specials = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & Bits.High;
          if (specials !== 0) break;
          hash = Math.imul(hash ^ word, 0x9e3779b1);
          bits |= word;
        }
        const firstSpecial = specials & (-specials | 0);
        word &= ((firstSpecial >>> 7) - 1) | 0;
        position = (position + ((31 - Math.clz32(firstSpecial)) >> 3)) | 0;
        const length = (position - start) | 0;
        const isPlain = bytes[position] === Byte.Quote;
        if (isPlain && ((bits | word) & Bits.High) === 0 && length <= Tag.LongestShortText) {
          out.setUint8(at, length);
          at = (at + 1 + length) | 0;
          position = (position + 1) | 0;
        } else {
          position = finishString(start, position, arena, at) | 0;
          if (position === NOT_JSON) return NOT_JSON;
          at = endOf(out, at) | 0;
          // Such a key has other spellings, which hash differently.
          if (isKey) mayRepeat[depth] = 1;
        }
        if (isKey) {
          const slot = (depth << Bits.Hash) | (Math.imul(hash ^ word, 0x9e3779b1) >>> (32 - Bits.Hash));
          const bag = (origin + starts[depth]) | 0;
          if (lastBags[slot] === bag) mayRepeat[depth] = 1;
          lastBags[slot] = bag;
          if (bytes[position] !== Byte.Colon && bytes[(position = skipSpace(position) | 0)] !== Byte.Colon)
            return NOT_JSON;
          position = (position + 1) | 0;
          isKey = false;
          continue;
        }
      } else if (byte <= 32) {
        if (byte !== 32 && byte !== 10 && byte !== 13 && byte !== 9) return NOT_JSON;
        position = (position + 1) | 0;
        continue;
      } else if (isKey) return NOT_JSON;
      else if (byte === Byte.OpenObject || byte === Byte.OpenArray) {
        if (depth === limits.valueDepth) checkDepth(depth);
        depth = (depth + 1) | 0;
        starts[depth] = at;
        // In ASCII, each closing bracket is two after its opening one.
        closers[depth] = closer = (byte + 2) | 0;
        mayRepeat[depth] = 0;
        at = (at + Size.Header) | 0;
        position = (position + 1) | 0;
        if (bytes[position] <= 32) position = skipSpace(position) | 0;
        if (bytes[position] !== closer) {
          isKey = byte === Byte.OpenObject;
          continue;
        }
      } else if (
        (byte - Byte.Zero) >>> 0 < 10 ||
        (byte === Byte.Minus && (bytes[position + 1] - Byte.Zero) >>> 0 < 10)
      ) {
        const start = position;
        const isNegative = byte === Byte.Minus;
        if (isNegative) byte = bytes[(position = (position + 1) | 0)];
        const firstDigit = position;
        let digits = 0;
        for (; (byte - Byte.Zero) >>> 0 < 10; byte = bytes[(position = (position + 1) | 0)]) {
          digits = (Math.imul(digits, 10) + byte - Byte.Zero) | 0;
        }
        if (position > firstDigit + 1 && bytes[firstDigit] === Byte.Zero) return NOT_JSON;
        let decimals = 0;
        if (byte === Byte.Point) {
          const point = (position = (position + 1) | 0);
          for (byte = bytes[position]; (byte - Byte.Zero) >>> 0 < 10; byte = bytes[(position = (position + 1) | 0)]) {
            digits = (Math.imul(digits, 10) + byte - Byte.Zero) | 0;
          }
          decimals = (position - point) | 0;
          if (decimals === 0) return NOT_JSON;
        }
        // Nine digits fit 32 bits.
        if (
          position - firstDigit > (decimals === 0 ? 9 : 10) ||
          (byte | 0x20) === 0x65 ||
          (isNegative && digits === 0)
        ) {
          position = packWideNumber(start, position, decimals, arena, at) | 0;
          if (position === NOT_JSON) return NOT_JSON;
          at = endOf(out, at) | 0;
        } else {
          const isSmall = decimals === 0 && digits < 128;
          out.setUint8(at, isSmall ? Tag.Int8 : Tag.Int32 + decimals);
          out.setInt32((at + 1) | 0, isNegative ? -digits | 0 : digits, true);
          at = (at + (isSmall ? 2 : 5)) | 0;
        }
      } else {
        const word = view.getInt32(position, true);
        if (word === Word.True || word === Word.Null || isFalse(position)) {
          out.setUint8(at, word === Word.True ? Tag.True : word === Word.Null ? Tag.Null : Tag.False);
          position = (position + (word === Word.True || word === Word.Null ? 4 : 5)) | 0;
        } else if (!takesNotFinite || (position = packNotFinite(position, arena, at) | 0) === NOT_JSON) return NOT_JSON;
        at = endOf(out, at) | 0;
      }

      // After a value come the ends of any containers, and then a comma.
      for (;;) {
        if (depth === 0) {
          packedBefore[0] = origin + at;
          arena.length = at;
          return position;
        }
        byte = bytes[position];
        position = (position + 1) | 0;
        if (byte === Byte.Comma) break;
        if (byte === closer) {
          const start = starts[depth];
          out.setInt32(start, ((closer === Byte.CloseObject ? Tag.Bag : Tag.Array) << 24) | (at - start - Size.Header));
          if (mayRepeat[depth] !== 0) at = dropRepeatedKeys(arena, start) | 0;
          depth = (depth - 1) | 0;
          closer = closers[depth];
        } else if (byte !== 32 && byte !== 10 && byte !== 13 && byte !== 9) return NOT_JSON;
      }
      isKey = closer === Byte.CloseObject;
    }
  };
});

/** Appends the value at a position of the input, and gives the position after it, or `NOT_JSON`. */
export function packJson(position: number, arena: Arena, takesNotFinite: boolean): number {
  arena.reserve(MOST_GROWTH * (input.length - position) + UNCLOSED_BYTES);
  return packAt(position, arena, takesNotFinite);
}

/** Appends the whole input, and gives where it starts in the arena. Undefined unless it is one value of JSON. */
export function packWholeJson(arena: Arena, takesNotFinite: boolean): number | undefined {
  const start = arena.length;
  const end = packJson(skipSpace(0), arena, takesNotFinite);
  if (end !== NOT_JSON && skipSpace(end) === input.length) return start;
  arena.length = start;
  return undefined;
}
