import { expect, test } from 'vitest';
import type { Span } from '../../src/core/errors.js';
import { isCommand } from '../../src/parser/is-command.js';
import { plain, script } from './helpers.js';
import { commands } from './samples.js';

const textOf = ({ source, start, end }: Span) => source.text.slice(start, end);

test.each(commands)('%s', (text, command) => {
  expect(plain(script(text))).toMatchObject([command]);
});

test('a script parses the same however it is saved', () => {
  const texts = commands.map(([text]) => text).filter((text) => !text.includes('\n'));
  const clean = plain(texts.flatMap(script));
  for (const between of ['\n', '\r\n', ';\r\n\r\n', '\n// .drop table T\n\t']) {
    const parsed = script(`\ufeff// first\n${texts.join(between)}${between}`);
    expect(plain(parsed)).toEqual(clean);
    expect(parsed.map((command) => textOf(command.span))).toEqual(texts);
  }
});

test('a function keeps its text, and a dot inside it starts no command', () => {
  const [command] = script('.create function F(a: long) { // why\n T | project d\n .show\n}\n.show tables');
  if (command.kind !== 'define-function') throw new Error(command.kind);
  expect(textOf(command.lambda.parameters[0].span)).toBe('a: long');
  expect(textOf(command.lambda.body.span)).toBe('{ // why\n T | project d\n .show\n}');
});

test.each([
  [' a,b ', 'a,b '],
  ['\r\na\r\nb\r\n\r\n', 'a\r\nb'],
  ['\na\n//b', 'a\n//b'],
  ['\na\n\n// the end\n', 'a'],
  ['\na\n// next\n.show tables', 'a'],
  ['\n.show tables', ''],
])('inline data %j is %j', (text, data) => {
  expect(script(`.ingest inline into table T <|${text}`)[0]).toMatchObject({ data });
});

test('a script may be empty', () => {
  expect(script('// nothing yet')).toEqual([]);
});

test('commands are told from queries', () => {
  const texts = ['\ufeff // a\r\n\r\n  .show tables', '// .show\nT', 'T\n.a', ''];
  expect(texts.map(isCommand)).toEqual([true, false, false, false]);
});
