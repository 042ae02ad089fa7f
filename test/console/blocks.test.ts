import { expect, it } from 'vitest';
import { blockAt } from '../../src/console/editor/blocks.js';

/** The cursor stands at the ^. */
function blockIn(marked: string) {
  const text = marked.replace('^', '');
  const block = blockAt(text, marked.indexOf('^'));
  return block && text.slice(block.from, block.to).trim();
}

it.each([
  ['.drop table T\n\n.show ^tables', '.show tables'],
  ['.drop table T\n\n^.show tables', '.show tables'],
  ['.show tables^\n\n.drop table T', '.show tables'],
  ['A\n \t\nB^\n| count\n\n\n\nC', 'B\n| count'],
  ['A;\n\nB^', 'B'],
  ['A\n\nB\n^', 'B'],
  ['A\n\nB\n^\n\n', 'B'],
  ['.drop table T\n^\n.show tables', undefined],
  ['.drop table T\n\n^', undefined],
  ['^\n\n.drop table T', undefined],
  ['^', undefined],
  ['A | where (x\n\nB^ | count', 'B | count'],
  ['print "(" // {\n\nprint^ 2\n\nprint ")" // }', 'print 2'],
  ['print @"\\" // ```\n\nprint^ 2\n\nprint "```"', 'print 2'],
  ['.ingest inline into table T <|\n:(\n\n.ingest^ inline into table U <|\n:)', '.ingest inline into table U <|\n:)'],
])('parts %j at blank lines', (marked, block) => {
  expect(blockIn(marked)).toBe(block);
});

it.each([
  '.delete table T records <| T | where^ A\n\n// And only these.\n| where B',
  '.create function F() {\n  let x = 1;\n\n  print^ x\n\n}',
  'datatable(a: long) [\n1,\n^\n2]',
  '.alter table T policy update ```\n[\n\n.^\n\n]```',
])('keeps %j whole', (marked) => {
  expect(blockIn(`print 1\n\n${marked}\n\nprint 2`)).toBe(marked.replace('^', ''));
});
