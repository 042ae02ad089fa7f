import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { limits } from '../../src/core/limits.js';
import { expression, failure, request, script } from './helpers.js';
import { commands, operators } from './samples.js';

test.each([
  ['', 'Expected an expression, but found the end of the text.'],
  ['T |', "Expected an operator such as 'where', but found the end of the text."],
  ['T | wehre a', "Unknown operator 'wehre'. Did you mean 'where'?"],
  ['T | project-awya a', "Unknown operator 'project-awya'. Did you mean 'project-away'?"],
  ['T | where a = 1', "Unexpected '='. To compare, write '=='."],
  ['T | where a contians "b"', "Unexpected 'contians'. Did you mean 'contains'?"],
  ['T | where a AND b', "Unexpected 'AND'. Did you mean 'and'?"],
  ['T | where !isempty(a)', "Expected an expression, but found '!isempty'. To negate a condition, write not(...)."],
  ['T | join kind=leftoutr U on k', "Unknown kind 'leftoutr'. Did you mean 'leftouter'?"],
  ['T | join knd=inner U on k', "Unknown option 'knd'. Did you mean 'kind'?"],
  ['let a = 1\nprint a', "Unexpected 'print'. Is a ',', '|' or ';' missing before it?"],
  ['print f(1', "Expected ')', but found the end of the text."],
  ['print "a', 'This string is not closed on its line.'],
  ['print “a”', 'Unexpected curly quote “. Use a straight one: " or \'.'],
  ['print "\\d"', "Unknown escape '\\d' in a string. Double the backslash, or put @ before the opening quote."],
  ['print 9223372036854775808', "'9223372036854775808' is out of range for the type long."],
  ['print datetime(2024-13-45)', "'2024-13-45' is not a valid datetime."],
  ['print 1w', "'1w' is not a valid timespan."],
  ['let f = () { let a = 1 }; f', 'An expression that gives the result must follow this statement.'],
  ['.crate table T (a:int)', "Unknown command '.crate'. Did you mean '.create'?"],
  ['.create table T (a:strng)', "Unknown type 'strng'. Did you mean 'string'?"],
  ['.create table T a:int', "Expected '(' or 'based-on', but found 'a'."],
  ['.drop table T ifexist', "Unexpected 'ifexist'. Did you mean 'ifexists'?"],
  [
    '.show tables\nT | count',
    "Expected a command, which starts with a dot, but found 'T'. A script holds commands only, and no queries.",
  ],
  ['.ingest inline into table T [1,2', "This row is not closed with ']'."],
])('%j is explained', (text, reason) => {
  expect(failure(text).reason).toBe(reason);
});

test('a misspelt word of a command gets the nearest one', () => {
  expect(failure('.show tabels').reason).toContain("Did you mean 'tables'?");
});

test.each([
  ['union database("a").T*', 'wildcard after database()'],
  ['T | reduce by s', "operator 'reduce'"],
  ['T | graph-match (a)-->(b)', "operator 'graph-match'"],
  ['macro-expand G as X (X.T)', "operator 'macro-expand'"],
  ['let U = externaldata(a:int) ["x"]; U', "operator 'externaldata'"],
  ['declare pattern p;', "statement 'declare pattern'"],
  ['.export to csv', "command '.export'"],
  ['.show continuous-exports', "command '.show continuous-exports'"],
  ['.show table T extents', "command '.show table T extents'"],
  ['.create external table T (a:int)', "command '.create external'"],
])('%s is refused by name', (text, name) => {
  expect(failure(text)).toMatchObject({ kind: 'unsupported', reason: `The ${name} is not supported.` });
});

test('an error points at its token', () => {
  expect(failure('T\r\n| take 1 2').message).toBe(
    "Unexpected '2'.\n  at line 2, column 10\n  | take 1 2\n           ^",
  );
});

describe('limits', () => {
  const nestings: [string, string, string, string][] = [
    ['print ', '(', '1', ')'],
    ['print ', 'a or b + f(1, x = ', '1', ')'],
    ['print ', 'a[', '1', ']'],
    ['print ', '- ', 'a', ''],
    ['print ', 'a in (', '1', ')'],
    ['print ', 'a between (1 .. ', '1', ')'],
    ['print dynamic(', '[dynamic(', '1', ')]'],
    ['', 'T | join (', 'T', ') on k'],
    ['', 'union (', 'T', ')'],
    ['T | ', 'mv-apply a on (', 'count', ')'],
    ['', 'let f = () { ', '1', ' }; f'],
    ['', '.execute database script <| ', '', ''],
  ];

  test.each(nestings)('%s%s... is refused when too deep', (head, open, core, close) => {
    expect(failure(head + open.repeat(5000) + core + close.repeat(5000)).kind).toBe('limit');
  });

  test('brackets may nest up to the limit', () => {
    const nest = (depth: number) => `${'('.repeat(depth)}1${')'.repeat(depth)}`;
    expect(expression(nest(limits.queryDepth)).kind).toBe('literal');
    expect(failure(nest(limits.queryDepth + 1)).kind).toBe('limit');
  });

  test.each([' + 1', ' | count', '.a'])('a long chain of%s is refused', (link) => {
    expect(failure(`a${link.repeat(20_000)}`).kind).toBe('limit');
  });

  test('long flat lists parse', () => {
    expect(expression(Array(20_000).fill('a == 1').join(' or '))).toMatchObject({ operator: 'or' });
    expect(expression(`datatable(a:long) [${'1,'.repeat(100_000)}]`)).toHaveProperty('values.length', 100_000);
    expect(script('.show tables\n'.repeat(2000))).toHaveLength(2000);
  });

  test('a long text is refused', () => {
    expect(failure(' '.repeat(limits.queryLength + 1)).kind).toBe('limit');
  });
});

test('a mutated request gives a result or a located error', () => {
  const samples = [
    ...operators.map(([text]) => `let d = dynamic({"a": [1d]}); T | ${text}`),
    ...commands.map(([text]) => text),
  ];
  const pieces = fc.constantFrom(...new Set(samples.flatMap((text) => text.split(/\b/))), '', '\n.', '\\', '\0', '😀');
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), pieces), { minLength: 1, maxLength: 3 });
  const property = fc.property(fc.constantFrom(...samples), edits, (sample, changes) => {
    const text = changes.reduce((before, [place, removed, piece]) => {
      const at = place % (before.length + 1);
      return before.slice(0, at) + piece + before.slice(at + removed);
    }, sample);
    try {
      request(text);
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      expect(error.span?.start).toBeGreaterThanOrEqual(0);
      expect(error.span?.end).toBeLessThanOrEqual(text.length);
      expect(error.reason).not.toContain('undefined');
    }
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
