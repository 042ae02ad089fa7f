import { type EdgehouseError, invalid } from '../../core/errors.js';
import { checkDepth } from '../../values/json.js';
import { bytes, input, isDigit, overInput, textBetween, view } from '../bytes/input.js';

/** Finds where JSON values end, and refuses whatever `JSON.parse` would, except `nan`, `inf` and `Infinity`. */

/** Enums, unlike constants, are written into the code that uses them when it is bundled. */
export enum Byte {
  Quote = 0x22,
  Plus = 0x2b,
  Comma = 0x2c,
  Minus = 0x2d,
  Point = 0x2e,
  Zero = 0x30,
  Colon = 0x3a,
  OpenArray = 0x5b,
  Backslash = 0x5c,
  CloseArray = 0x5d,
  LetterU = 0x75,
  OpenObject = 0x7b,
  CloseObject = 0x7d,
}

/** The last four letters of each word, as a little-endian integer. */
export enum Word {
  True = 0x65757274,
  False = 0x65736c61,
  Null = 0x6c6c756e,
}

export function syntaxError(position: number): EdgehouseError {
  if (position >= input.length) return invalid('The message is not valid JSON: it ends too early.');
  const found = JSON.stringify(textBetween(position, Math.min(position + 20, input.length)));
  return invalid(`The message is not valid JSON: ${found} is not expected at byte ${position + 1}.`);
}

export const skipSpace = overInput(({ bytes }) => (start: number): number => {
  let position = start;
  for (let byte = bytes[position]; byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09; ) {
    byte = bytes[++position];
  }
  return position;
});

/** Passes white space, one expected byte, and more white space. */
export function skipMark(start: number, mark: number): number {
  const position = skipSpace(start);
  if (bytes[position] !== mark) throw syntaxError(position);
  return skipSpace(position + 1);
}

export function isFalse(position: number): boolean {
  return bytes[position] === 0x66 && view.getInt32(position + 1, true) === Word.False;
}

export function isExponent(byte: number): boolean {
  return (byte | 0x20) === 0x65;
}

/** Not zero if one of four bytes is a quote, a backslash or a control character. Its lowest bit marks the first. */
function specialsIn(word: number): number {
  // A subtraction sets a byte's top bit where the byte is below the amount. Flipping bit 1 puts the quote at 0x20.
  const below = ((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return below & ~word & 0x80808080;
}

function placeOfFirst(specials: number): number {
  return (31 - Math.clz32(specials & -specials)) >> 3;
}

export const findSpecial = overInput(({ view }) => (start: number): number => {
  for (let position = start; ; position += 4) {
    const specials = specialsIn(view.getInt32(position, true));
    if (specials !== 0) return position + placeOfFirst(specials);
  }
});

/** The position of the quote that closes a string whose content starts here. */
export const findClosingQuote = overInput(({ bytes }) => (start: number): number => {
  let position = findSpecial(start);
  while (bytes[position] !== Byte.Quote) position = findSpecial(skipEscape(position));
  return position;
});

const SHORT_ESCAPES = new Set(Buffer.from('"\\/bfnrt'));

function skipEscape(position: number): number {
  if (bytes[position] !== Byte.Backslash) throw syntaxError(position);
  if (SHORT_ESCAPES.has(bytes[position + 1])) return position + 2;
  if (bytes[position + 1] !== Byte.LetterU) throw syntaxError(position);
  for (let at = position + 2; at < position + 6; at++) {
    if (!isDigit(bytes[at]) && ((bytes[at] | 0x20) - 0x61) >>> 0 > 5) throw syntaxError(position);
  }
  return position + 6;
}

/** The text between the quotes of a string that is known to be valid. */
export function stringBetween(start: number, end: number): string {
  return findSpecial(start) === end ? textBetween(start, end) : (JSON.parse(textBetween(start - 1, end + 1)) as string);
}

export function readOddKey(position: number): string | undefined {
  if (bytes[position] !== Byte.Quote) throw syntaxError(position);
  const plainEnd = findSpecial(position + 1);
  const end = bytes[plainEnd] === Byte.Quote ? plainEnd : findClosingQuote(plainEnd);
  input.end = end + 1;
  return end === plainEnd ? undefined : stringBetween(position + 1, end);
}

const skipDigits = overInput(({ bytes }) => (start: number): number => {
  let position = start;
  while (isDigit(bytes[position])) position++;
  if (position === start) throw syntaxError(position);
  return position;
});

const NOT_FINITE = /^[+-]?(?:nan|inf(?:inity)?)/i;

/** `nan`, `inf` or `Infinity` as it is spelt at a position, if it is. */
export function notFiniteAt(start: number): string | undefined {
  return NOT_FINITE.exec(String.fromCharCode(...bytes.subarray(start, start + '-infinity'.length)))?.[0];
}

function skipNotFinite(start: number): number {
  const word = notFiniteAt(start);
  if (!word) throw syntaxError(bytes[start] === Byte.Minus ? start + 1 : start);
  return start + word.length;
}

export const skipNumber = overInput(({ bytes }) => (start: number): number => {
  let position = bytes[start] === Byte.Minus ? start + 1 : start;
  if (!isDigit(bytes[position])) return skipNotFinite(start);
  position = bytes[position] === Byte.Zero ? position + 1 : skipDigits(position);
  if (bytes[position] === Byte.Point) position = skipDigits(position + 1);
  if (!isExponent(bytes[position])) return position;
  const sign = bytes[position + 1];
  return skipDigits(sign === Byte.Minus || sign === Byte.Plus ? position + 2 : position + 1);
});

export const skipValue = overInput(({ bytes, view }) => (position: number, depth = 0): number => {
  const first = bytes[position];
  if (first === Byte.Quote) return findClosingQuote(position + 1) + 1;
  if (first === Byte.OpenObject) return skipContainer(position, Byte.CloseObject, depth);
  if (first === Byte.OpenArray) return skipContainer(position, Byte.CloseArray, depth);
  const word = view.getInt32(position, true);
  if (word === Word.True || word === Word.Null) return position + 4;
  return isFalse(position) ? position + 5 : skipNumber(position);
});

export function keyAt(position: number): string {
  return stringBetween(position + 1, findClosingQuote(position + 1));
}

export function* membersAt(start: number): Generator<[string | number, number]> {
  if (bytes[start] !== Byte.OpenObject && bytes[start] !== Byte.OpenArray) return;
  let position = skipSpace(start + 1);
  for (let index = 0; bytes[position] !== Byte.CloseObject && bytes[position] !== Byte.CloseArray; index++) {
    const step = bytes[start] === Byte.OpenObject ? keyAt(position) : index;
    if (typeof step === 'string') position = skipMark(skipValue(position), Byte.Colon);
    yield [step, position];
    position = skipSpace(skipValue(position));
    if (bytes[position] === Byte.Comma) position = skipSpace(position + 1);
  }
}

function skipContainer(start: number, close: number, depth: number): number {
  checkDepth(depth);
  let position = skipSpace(start + 1);
  if (bytes[position] === close) return position + 1;
  for (;;) {
    if (close === Byte.CloseObject) {
      if (bytes[position] !== Byte.Quote) throw syntaxError(position);
      position = skipMark(findClosingQuote(position + 1) + 1, Byte.Colon);
    }
    position = skipSpace(skipValue(position, depth + 1));
    if (bytes[position] === close) return position + 1;
    position = skipMark(position, Byte.Comma);
  }
}
