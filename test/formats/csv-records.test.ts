import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CsvRecords } from '../../src/formats/csv-records.js';
import { decoded } from './support.js';

function recordsOf(text, trims) {
  const reader = new CsvRecords(text, trims);
  const records = [];
  while (reader.next()) records.push([...reader.fields]);
  return records;
}

function outcome(read) {
  try {
    return read();
  } catch {
    return 'refused';
  }
}

test.each([true, false])('splits random and damaged CSV as csv-parse does, with trimming %s', (trim) => {
  const options = { record_delimiter: ['\r\n', '\n', '\r'], relax_quotes: true, skip_empty_lines: true, trim };
  const piece = fc.constantFrom('a', 'é', '😀', ',', ',', '"', '"', '""', '"b"', ' ', '\t', '\n', '\r\n', '\r');
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 9 }), (text) => {
      // csv-parse opens a second quote after an empty one and spaces, where any other text is refused.
      fc.pre(!(trim && /""[ \t]+"/.test(text)));
      expect(outcome(() => recordsOf(text, trim))).toEqual(outcome(() => parse(text, options)));
    }),
    { seed: 1, numRuns: 10_000 },
  );
});

test.each([
  ['1,2\r\n\r\n3', 'The record on line 3 has 1 fields, and the first record has 2.'],
  ['1,2\n"3,4', 'The record on line 2 opens a quote that is never closed.'],
  ['"1" 2', 'The record on line 1 has text after a closing quote.'],
  [','.repeat(10_000), 'The number of fields in a CSV record is over the limit of 10,000.'],
])('names what is wrong with a record: %#', (text, reason) => expect(() => recordsOf(text, true)).toThrow(reason));

test.each(['utf8', 'utf16le'])('a message in %s may start with a byte order mark', (encoding) => {
  expect(decoded('s:string n:long', 'csv', Buffer.from('\ufeff"é",1\n', encoding))).toEqual([['é', 1]]);
});
