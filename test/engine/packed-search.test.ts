import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lowerCase } from '../../src/engine/functions/text/characters.js';
import { run } from '../support/kql.js';
import { source, withTables } from './operators/support.js';

const OPERATORS = ['has', 'hasprefix', 'hassuffix', 'contains', 'startswith', 'endswith']
  .flatMap((name) => [name, `${name}_cs`])
  .concat('=~');
const ASCII = ['a', 'A', 'k', 'K', 'i', '1', ' ', '-', '_'];
const textOf = (units, maxLength) => fc.array(fc.constantFrom(...units), { maxLength }).map((parts) => parts.join(''));

test('a constant pattern, which is sought in the bytes, gives what the same pattern in a column does', () => {
  const others = ['å', '\u212a', 'İ', '€', '\u{1d4b3}', '\ud800', 'ak'.repeat(40)];
  const texts = fc.sample(textOf([...ASCII, ...ASCII, ...others], 6), { seed: 1, numRuns: 3000 });
  for (const pattern of new Set(fc.sample(textOf(ASCII, 3), { seed: 2, numRuns: 40 }))) {
    const T = source(
      'text:string, pattern:string',
      texts.map((text) => [text, pattern]),
    );
    const differences = OPERATORS.map((operator) => `(text ${operator} '${pattern}') != (text ${operator} pattern)`);
    expect(run(`T | where ${differences.join(' or ')}`, withTables({ T })).rows).toEqual([]);
  }
});

test('only two characters beyond ASCII have a lower case within it', () => {
  const found = [];
  for (let point = 128; point <= 0x1_ffff; point++)
    if (lowerCase(String.fromCodePoint(point)).charCodeAt(0) < 128) found.push(point);
  expect(found.map((point) => lowerCase(String.fromCodePoint(point)))).toEqual(['i', 'k']);
});
