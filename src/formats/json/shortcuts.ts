import { type Code, js } from '../../core/codegen.js';
import { mixCode } from '../../values/packed/bytes.js';
import { POWERS_OF_TEN } from '../../values/packed/layout.js';
import type { Shortcut, Syntax } from '../bytes/syntax.js';
import { startHashCode, storeTextCode } from '../bytes/text-shortcut.js';
import { Byte, Word } from './scan.js';

/** Short numbers and plain texts, read in the record's own code. A call for each would take a third of the time. */

/** So many digits always fit 32 bits. */
const MOST_DIGITS = 9;

/** Adds the digits from `end` on to `digits`, and leaves the byte after them in `byte`. */
const moreDigits = js`for (byte = bytes[end]; (byte - ${Byte.Zero}) >>> 0 < 10; byte = bytes[(end = (end + 1) | 0)])
  digits = (Math.imul(digits, 10) + byte - ${Byte.Zero}) | 0;`;

const wholePart = js`
  const isNegative = bytes[position] === ${Byte.Minus};
  const first = isNegative ? (position + 1) | 0 : position;
  let end = first, digits = 0, byte = 0;
  ${moreDigits}
  const isWhole = end === first + 1 || (end > first && bytes[first] !== ${Byte.Zero});`;

const hasNoExponent = js`(byte | 0x20) !== 0x65`;

function storing(writer: Code, condition: Code, store: Code): Code {
  return js`if (${condition}) {
    const { vector } = ${writer};
    ${store}
    if (vector.validity !== null) vector.markValid(row);
    position = end;
    break read;
  }`;
}

function isInteger(mostDigits: number): Code {
  return js`isWhole && end - first <= ${mostDigits} && byte !== ${Byte.Point} && ${hasNoExponent}`;
}

const int: Shortcut = (writer) =>
  js`${wholePart} ${storing(writer, isInteger(MOST_DIGITS), js`vector.words[row] = isNegative ? -digits | 0 : digits;`)}`;

/** `digits` is the low word however many there are. The billions are near enough to the value to settle the high one. */
const long: Shortcut = (writer) => {
  const store = js`const { words } = vector;
    const low = (words[2 * row] = isNegative ? -digits | 0 : digits);
    if (end - first <= ${MOST_DIGITS}) words[2 * row + 1] = low >> 31;
    else {
      let billions = 0;
      for (let at = first; at < end - ${MOST_DIGITS}; at++) billions = (Math.imul(billions, 10) + bytes[at] - ${Byte.Zero}) | 0;
      words[2 * row + 1] = Math.floor((billions * (isNegative ? -1e9 : 1e9) - (low >>> 0)) / ${2 ** 32} + 0.5);
    }`;
  return js`${wholePart} ${storing(writer, isInteger(2 * MOST_DIGITS), store)}`;
};

const real: Shortcut = (writer, slots) => {
  const isShort = js`isWhole && decimals >= 0 && point - first + decimals <= ${MOST_DIGITS} && ${hasNoExponent}`;
  const store = js`const value = digits / ${slots.add(POWERS_OF_TEN)}[decimals];
    vector.values[row] = isNegative ? -value : value;`;
  return js`${wholePart}
    const point = end;
    let decimals = 0;
    if (byte === ${Byte.Point}) {
      end = (end + 1) | 0;
      ${moreDigits}
      decimals = (end - point - 1) | 0 || -1;
    }
    ${storing(writer, isShort, store)}`;
};

/** The test for a quote, a backslash or a control character is that of `specialsIn`. */
const text: Shortcut = (writer) => js`if (bytes[position] === ${Byte.Quote}) {
  const start = (position + 1) | 0;
  let tail = start, word = 0, specials = 0;
  ${startHashCode}
  for (; ; tail = (tail + 4) | 0) {
    word = view.getInt32(tail, true);
    specials = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & -0x7f7f7f80;
    if (specials !== 0) break;
    ${mixCode(js`word`)}
  }
  const end = (tail + ((31 - Math.clz32(specials & (-specials | 0))) >> 3)) | 0;
  if (bytes[end] === ${Byte.Quote}) {
    ${storeTextCode(writer)}
    position = (end + 1) | 0;
    break read;
  }
}`;

const bool: Shortcut = (writer) => js`
  const word = view.getInt32(position, true);
  const isTrue = word === ${Word.True};
  const end = (position + (isTrue ? 4 : 5)) | 0;
  ${storing(writer, js`isTrue || (bytes[position] === 0x66 && view.getInt32(end - 4, true) === ${Word.False})`, js`vector.values[row] = isTrue ? 1 : 0;`)}`;

export const shortcuts: Syntax['shortcuts'] = {
  bool,
  int,
  long,
  real,
  string: text,
};
