import { limits } from '../../../core/limits.js';
import { compareText } from '../../../values/order.js';
import type { Dynamic } from '../../../values/value.js';
import { checkLength } from '../collections/bounds.js';
import { type FunctionRecord, scalar } from '../record.js';
import { characterCount, isAscii, lowerCase, offsetAfter, upperCase } from './characters.js';
import { flattened } from './operators.js';
import { checkStringLength, joined, TextBuilder } from './sizes.js';

function substring(text: string, start: number, length = text.length): string {
  const first = start < 0 ? characterCount(text) + start : start;
  if (first < 0) return '';
  const rest = text.slice(offsetAfter(text, first));
  return rest.slice(0, offsetAfter(rest, Math.max(0, length)));
}

function split(text: string, delimiter: string, index?: number): string[] {
  if (index !== undefined && index < 0) return [];
  const most = Math.min(index ?? limits.arrayLength, limits.arrayLength) + 1;
  const parts = delimiter === '' ? [text] : text.split(delimiter, most);
  checkLength(parts.length);
  return parts.slice(index);
}

function repeat(text: string, times: number, delimiter = ''): string {
  if (times < 1) return '';
  checkStringLength(text.length * times + delimiter.length * (times - 1));
  return text + (delimiter + text).repeat(times - 1);
}

function reverse(text: string): string {
  const result = new TextBuilder();
  for (let end = text.length; end > 0; ) {
    const start = end - ((text.codePointAt(end - 2) ?? 0) > 0xffff ? 2 : 1);
    result.add(text.slice(start, end));
    end = start;
  }
  return result.build();
}

function codePointsOf(text: string): bigint[] {
  checkLength(characterCount(text));
  return Array.from(text, (character) => BigInt(character.codePointAt(0) ?? 0));
}

function fromCodePoints(...values: Dynamic[]): string | null {
  const result = new TextBuilder();
  for (const value of flattened(values)) {
    const point = typeof value === 'bigint' ? Number(value) : -1;
    if (point < 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return null;
    result.add(String.fromCodePoint(point));
  }
  return result.build();
}

export const stringFunctions: FunctionRecord[] = [
  scalar({
    name: 'strcat',
    usage: 'value, ...',
    doc: 'The values as text, one after another. A null adds nothing.',
    examples: [['strcat("pump-", 7, long(null))', 'pump-7']],
    params: ['text', 'text...'],
    returns: 'string',
    run: (...parts) => joined(parts),
  }),
  scalar({
    name: 'strcat_delim',
    usage: 'delimiter, value, value, ...',
    doc: 'The values as text, with a delimiter between them.',
    examples: [['strcat_delim("/", "site", 4, "", 1m)', 'site/4//00:01:00']],
    params: ['text', 'text', 'text', 'text...'],
    returns: 'string',
    run: (delimiter, ...parts) => joined(parts, delimiter),
  }),
  scalar({
    name: 'strlen',
    usage: 'text',
    doc: 'The number of Unicode code points.',
    examples: [['strlen("på 🚲")', 4]],
    params: ['string'],
    returns: 'long',
    run: (text) => BigInt(characterCount(text)),
  }),
  scalar({
    name: 'string_size',
    usage: 'text',
    doc: 'The number of bytes in UTF-8.',
    examples: [['string_size("på 🚲")', 8]],
    params: ['string'],
    returns: 'long',
    run: (text) => BigInt(Buffer.byteLength(text)),
  }),
  scalar({
    name: 'substring',
    usage: 'text, start [, length]',
    doc: 'A part of a text. The first character is at 0, and a negative start counts from the end.',
    examples: [
      ['substring("gateway", 4)', 'way'],
      ['substring("gateway", -3, 2)', 'wa'],
    ],
    params: ['text', 'integer', 'integer?'],
    returns: 'string',
    run: substring,
  }),
  scalar({
    name: 'tolower',
    usage: 'text',
    doc: 'The text in lower case.',
    examples: [['tolower("TØYEN")', 'tøyen']],
    params: ['text'],
    returns: 'string',
    run: lowerCase,
  }),
  scalar({
    name: 'toupper',
    usage: 'text',
    doc: 'The text in upper case.',
    examples: [['toupper("Tøyen")', 'TØYEN']],
    params: ['text'],
    returns: 'string',
    run: upperCase,
  }),
  scalar({
    name: 'split',
    keepsName: true,
    usage: 'text, delimiter [, index]',
    doc: 'An array of the parts between delimiters. With an index, the array holds only that part.',
    examples: [
      ['split("tele/plug4/SENSOR", "/")', ['tele', 'plug4', 'SENSOR']],
      ['split("tele/plug4/SENSOR", "/", 1)', ['plug4']],
    ],
    params: ['text', 'string', 'integer?'],
    returns: 'dynamic',
    run: split,
  }),
  scalar({
    name: 'strrep',
    usage: 'value, times [, delimiter]',
    doc: 'The value as text, repeated.',
    examples: [['strrep("ff", 3, ":")', 'ff:ff:ff']],
    params: ['text', 'integer', 'text?'],
    returns: 'string',
    run: repeat,
  }),
  scalar({
    name: 'reverse',
    usage: 'value',
    doc: 'The value as text, last character first.',
    examples: [['reverse("a🚲b")', 'b🚲a']],
    params: ['text'],
    returns: 'string',
    run: reverse,
  }),
  scalar({
    name: 'strcmp',
    usage: 'left, right',
    doc: '-1, 0 or 1 as the left text sorts before, with or after the right, by code point.',
    examples: [['strcmp("Z", "a")', -1]],
    params: ['string', 'string'],
    returns: 'long',
    run: (left, right) => BigInt(Math.sign(compareText(left, right))),
  }),
  scalar({
    name: 'isascii',
    usage: 'text',
    doc: 'Whether every character is in ASCII.',
    examples: [['isascii("20 °C")', false]],
    params: ['text'],
    returns: 'bool',
    run: isAscii,
  }),
  scalar({
    name: 'isutf8',
    usage: 'text',
    doc: 'Whether the text is valid Unicode.',
    examples: [['isutf8("20 °C")', true]],
    params: ['text'],
    returns: 'bool',
    run: (text) => !/\p{Surrogate}/u.test(text),
  }),
  scalar({
    name: 'unicode_codepoints_from_string',
    aliases: ['to_utf8'],
    usage: 'text',
    doc: 'An array of the code points of a text.',
    examples: [['unicode_codepoints_from_string("°C")', [176, 67]]],
    params: ['string'],
    returns: 'dynamic',
    run: codePointsOf,
  }),
  scalar({
    name: 'unicode_codepoints_to_string',
    aliases: ['make_string'],
    usage: 'codePoints, ...',
    doc: 'The text that integers, or arrays of them, spell. It is empty if one is not a code point.',
    examples: [['unicode_codepoints_to_string(dynamic([50, 48]), 176)', '20°']],
    params: ['any', 'any...'],
    returns: 'string',
    run: fromCodePoints,
  }),
];
