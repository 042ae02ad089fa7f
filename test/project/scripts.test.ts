import { describe, expect, test } from 'vitest';
import { checkProject } from '../../src/project/check.js';
import { Engine } from '../../src/runtime/engine.js';
import { findingsIn } from '../../src/server/console/editing.js';
import { database, projectOf } from './support.js';

const TABLE = '.create table T (n:long, d:dynamic)';

describe('a script with queries between its commands', () => {
  const SCRIPT = [
    'print "before"',
    TABLE,
    '// Is it empty?\nT\n| count',
    'let x = 1;\nT | reduce by n',
    '.ingest inline into table T <|\n1,{}\n\n2,{}',
    'T | take 10',
    '.set-or-append U <| T\n\n| project n;',
    'T | project d',
    '.show table U',
    'U',
    '.create function F()\n\n{\nU\n\n| count }',
  ].join('\n\n');

  test.each(['\n', '\r\n'])('runs its commands, and says what it passed over, with %j', async (newline) => {
    const { apply, rows } = database();
    expect(await apply(SCRIPT.replaceAll('\n', newline))).toEqual([
      'schema.kql: Passed over the queries on lines 1, 6-10, 17, 23, 27. Only the commands of a script run.',
    ]);
    expect(await rows('U')).toEqual([{ n: 1 }, { n: 2 }]);
    expect(await rows('F')).toEqual([{ Count: 2 }]);
  });

  test.each([
    ['a command without its dot', `${TABLE}\n\nT | count\n\ncreate table U (n:long)`],
    ['an open bracket that hides the next command', `${TABLE}\n\nT | where (n > 1\n\n.create table U (n:long)`],
    ['a missing bar', `${TABLE}\n\n.set U <| T\nwhere n > 1`],
    ['a broken command', `.create table T (n long)\n\nT | count`],
  ])('is still refused for %s', async (_, script) => {
    await expect(database().apply(script)).rejects.toThrow('schema.kql:');
  });
});

describe('a dropped fraction', () => {
  const cautionsFor = async (expression: string) => {
    const { apply, engine } = database();
    await apply(TABLE);
    const text = `T | project ${expression}`;
    const { mistake, cautions = [] } = findingsIn({ text }, engine.database);
    expect(mistake).toBeUndefined();
    return cautions.map(({ message, start, end }) => [text.slice(start, end), /todouble\(.*?\)/.exec(message)?.[0]]);
  };

  test.each([
    ['d.x * 2', 'd.x', 'todouble(d.x)'],
    ['todouble(n + d["y"])', 'd["y"]', 'todouble(d["y"])'],
    ['iff(d.ok, d.x, 0)', 'd.x', 'todouble(d.x)'],
    ['n / 10 * 1.8', 'n / 10', 'todouble(n)'],
    ['round(n / 3, 2)', 'n / 3', 'todouble(n)'],
  ])('in %s is pointed out in the editor', async (expression, place, advice) => {
    expect(await cautionsFor(expression)).toEqual([[place, advice]]);
  });

  test.each([
    'd.x * 2.0',
    'tolong(d.x) * 2',
    'd.x > 2',
    'd.x * 1s',
    'n / 10',
    'iff(d.ok, 1, 0)',
    'tolong(n / 10) * 1.5',
  ])('is not seen in %s', async (expression) => expect(await cautionsFor(expression)).toEqual([]));

  test('is pointed out at its rule', async () => {
    const rules = 'rules:\n  - { name: hot, table: T, property: d.x / 10, when: { isAbove: 1 } }';
    const warnings = await checkProject(new Engine(), projectOf({ 'schema.kql': TABLE, 'edgehouse.yaml': rules }));
    expect(warnings).toEqual([expect.stringMatching(/^edgehouse\.yaml:2:.*todouble\(d\.x\)/)]);
  });

  test('is pointed out once by check, in functions, policies and views', async () => {
    const policy = (query: string) => `{"IsEnabled": true, "Source": "T", "Query": "${query}"}`;
    const warnings = await database().apply(
      TABLE,
      '.create table U (v:long)',
      '.create function F() { T | project v = d.a * 2 }',
      `.alter table U policy update @'[${policy('F()')}, ${policy('T | project v = d.b + 1')}]'`,
      '.create materialized-view V on table T { T | summarize sum(d.c / 10) by n }',
    );
    expect(warnings.map((warning) => /todouble\((.*?)\)/.exec(warning)?.[1])).toEqual(['d.a', 'd.b', 'd.c']);
    expect(warnings[0]).toContain('at schema.kql:3:40');
  });
});
