// Making a string of each log line costs more than searching its bytes does. The tests of operators.ts are the
// meaning, and this is a shortcut to them for a short ASCII pattern.
import type { Dictionary } from '../../../columns/dictionary.js';
import { isAllAscii } from '../../../values/packed/bytes.js';
import { bodyOf, endOf, kindOf, Tag } from '../../../values/packed/layout.js';
import { isAscii, isTermCharacter } from './characters.js';

/** The search goes back after a partial match, so both are bounded. */
const LONGEST_PATTERN = 64;
const LONGEST_TEXT = 16 * 1024;
const LAST_ASCII = 127;
const EACH_BYTE = 0x01010101;
/** The only ASCII letters that are the lower case of something beyond ASCII: of İ, and of the kelvin sign. */
const FOLDED_FROM_BEYOND = /[ik]/;

const byteTable = (map: (character: string) => number): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => (byte > LAST_ASCII ? byte : map(String.fromCharCode(byte))));
const AS_IT_IS = byteTable((character) => character.charCodeAt(0));
const LOWERED = byteTable((character) => character.toLowerCase().charCodeAt(0));
/** Zero for a byte that ends a term, one for a letter or a digit, and more for a part of another character. */
const TERM_KIND = byteTable((character) => Number(isTermCharacter(character, 0)));

/** What must lie on one side of a match. */
export type Edge = 'anything' | 'end of term' | 'end of text';

/** Gives nothing where the bytes alone do not tell. */
export type PackedSearch = (dictionary: Dictionary, code: number) => boolean | undefined;

/** With `ignoresCase`, the pattern is in lower case. */
export function packedSearch(
  pattern: string,
  [left, right]: readonly Edge[],
  ignoresCase: boolean,
): PackedSearch | undefined {
  if (pattern === '' || pattern.length > LONGEST_PATTERN || !isAscii(pattern)) return undefined;
  const wanted = Uint8Array.from(Buffer.from(pattern));
  const { length } = wanted;
  const folded = ignoresCase ? LOWERED : AS_IT_IS;
  const checksStart = left === 'end of term' && isTermCharacter(pattern, 0);
  const checksEnd = right === 'end of term' && isTermCharacter(pattern, length - 1);
  const needsAscii = ignoresCase && FOLDED_FROM_BEYOND.test(pattern);
  const initials = Math.imul(wanted[0], EACH_BYTE);
  const caseBits = ignoresCase && /^[a-z]/.test(pattern) ? 0x20 * EACH_BYTE : 0;
  return ({ arena: { bytes, view }, starts }, code) => {
    const start = bodyOf(view, starts[code]);
    const end = endOf(view, starts[code]);
    if (end - start > LONGEST_TEXT || kindOf(view, starts[code]) !== Tag.Text) return undefined;
    const first = right === 'end of text' ? Math.max(start, end - length) : start;
    const last = left === 'end of text' ? Math.min(start, end - length) : end - length;
    for (let at = first; (at = nextInitial(view, at, last, initials, caseBits)) <= last; at++) {
      let matched = 1;
      while (matched < length && folded[bytes[at + matched]] === wanted[matched]) matched++;
      if (matched < length) continue;
      const before = checksStart && at > start ? TERM_KIND[bytes[at - 1]] : 0;
      const after = checksEnd && at + length < end ? TERM_KIND[bytes[at + length]] : 0;
      if ((before | after) !== 1) return (before | after) === 0 || undefined;
    }
    return needsAscii && !isAllAscii(view, start, end) ? undefined : false;
  };
}

/** The next place with the pattern's first byte, or one past `last`. It reads four at a time, as an arena allows. */
function nextInitial(view: DataView, from: number, last: number, initials: number, caseBits: number): number {
  for (let at = from; at <= last; at += 4) {
    const differences = (view.getInt32(at, true) | caseBits) ^ initials;
    // The lowest bit that is set here is in the first byte that is zero.
    const zeros = (differences - EACH_BYTE) & ~differences & 0x80808080;
    if (zeros !== 0) return at + ((31 - Math.clz32(zeros & -zeros)) >> 3);
  }
  return last + 1;
}
