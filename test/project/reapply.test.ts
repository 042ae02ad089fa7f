import { expect, test } from 'vitest';
import { database } from './support.js';

const TABLE = '.create table T (A: int)';
const SEED = '.set-or-append T <| print A = int(1)';
const policy = (query: string, verb = 'alter') =>
  `.${verb} table Out policy update '[{"IsEnabled":true,"Source":"T","Query":"${query}","IsTransactional":true}]'`;

test.each([
  [SEED, '.set-or-append   T <|\r\n  print A=int(1) // the first\r\n;'],
  ['.ingest inline into table T <|\n1', '// Seed\r\n.ingest  inline into table T <|\r\n1 \r\n\r\n'],
])('a command that changes data runs once, whatever its layout: %s', async (first, second) => {
  const db = database();
  await db.apply(TABLE, first);
  await db.apply(TABLE, first);
  await db.apply(TABLE, second, '.create table Other (B: int)');
  await db.apply(TABLE);
  await db.apply(TABLE, first);
  expect(await db.rows('T')).toEqual([{ A: 1 }]);
});

test('a command that stands twice runs twice', async () => {
  const db = database();
  await db.apply(TABLE, SEED, SEED);
  await db.apply(TABLE, SEED, SEED);
  expect(await db.rows('T')).toHaveLength(2);
});

test('edited inline rows are a new command, with a warning', async () => {
  const db = database();
  await db.apply(TABLE, '.ingest inline into table T <|\n1');
  expect(await db.apply(TABLE, '.ingest inline into table T <|\n2')).toEqual([
    expect.stringContaining('schema.kql:2: This command is new or edited'),
  ]);
  expect(await db.rows('T')).toEqual([{ A: 1 }, { A: 2 }]);
});

test.each(['.drop table T ifexists', '.create-merge table T (A: int)\n.clear table T data'])(
  '%s spares later rows',
  async (wipe) => {
    const db = database();
    await db.apply(wipe, TABLE);
    await db.run(SEED);
    await db.apply(wipe, '.create-merge table T (A: int, B: string)');
    expect(await db.rows('T')).toEqual([{ A: 1, B: '' }]);
  },
);

test('a script that goes on after errors repeats no change of data when it is edited', async () => {
  const db = database();
  const script = ['.execute database script with (ContinueOnErrors=true) <|', '.drop table T', TABLE, SEED];
  expect(await db.apply(...script)).toEqual([expect.stringContaining("Unknown table 'T'")]);
  await db.apply(...script, '.create table Other (B: int)');
  expect(await db.rows('T')).toEqual([{ A: 1 }]);
  expect(await db.rows('Other')).toEqual([]);
});

test('a new drop before a table makes it again, with its policies', async () => {
  const db = database();
  const rest = [TABLE, '.alter-merge table T policy retention softdelete = 3d'];
  await db.apply(...rest, SEED);
  await db.apply('.drop table T', ...rest);
  expect(await db.rows('T')).toEqual([]);
  expect(JSON.stringify(await db.rows('.show table T policy retention'))).toContain('3.00:00:00');
});

test('what was dropped by hand comes back, and what the script drops or renames does not', async () => {
  const db = database();
  const script = [
    TABLE,
    '.create table Scratch (A: int)',
    '.drop table Scratch',
    '.create table Old (A: int)',
    '.rename table Old to New',
  ];
  await db.apply(...script);
  await db.run('.drop table T');
  await db.apply(...script);
  expect([...db.engine.database.tables.keys()].sort()).toEqual(['Alerts', 'DeadLetters', 'New', 'T']);
});

test('a definition that is edited, and edited back, is applied each time', async () => {
  const db = database();
  for (const value of [1, 2, 1]) {
    await db.apply(`.create function F() { print X = int(${value}) }`);
    expect(await db.rows('F()')).toEqual([{ X: value }]);
  }
});

test('a function that is dropped and made again can be edited', async () => {
  const db = database();
  for (const value of [1, 2])
    await db.apply(
      '.create function F() { print 0 }',
      '.drop function F',
      `.create function F() { print X = int(${value}) }`,
    );
  expect(await db.rows('F()')).toEqual([{ X: 2 }]);
});

test('a second .create of a function fails as in Kusto', async () => {
  await expect(database().apply('.create function F() { 1 }', '.create function F() { 2 }')).rejects.toThrow(
    /exists.*schema\.kql:2/s,
  );
});

test('removing the later of two settings brings back the earlier', async () => {
  const db = database();
  const keep = (days: number) => `.alter-merge table T policy retention softdelete = ${days}d`;
  await db.apply(TABLE, keep(30), keep(1));
  await db.apply(TABLE, keep(30));
  expect(JSON.stringify(await db.rows('.show table T policy retention'))).toContain('30.00:00:00');
});

test('an edited .alter-merge of an update policy does not run it twice', async () => {
  const db = database();
  await db.apply(TABLE, '.create table Out (A: int)', policy('T', 'alter-merge'));
  await db.apply(TABLE, '.create table Out (A: int)', policy('T | where A > 0', 'alter-merge'));
  await db.run(SEED);
  expect(await db.rows('Out')).toEqual([{ A: 1 }]);
});

test('a column can be added in the middle of a table that a policy fills', async () => {
  const db = database();
  const version = (columns: string, values: string) => [
    TABLE,
    `.create table Out (${columns})`,
    `.create function F() { T | project ${values} }`,
    policy('F()'),
  ];
  await db.apply(...version('A: int, C: string', "A, 'c'"));
  await db.run(SEED);
  await db.apply(...version('A: int, B: real, C: string', "A, 2.5, 'c'"));
  await db.run(SEED);
  expect(await db.rows('Out')).toEqual([
    { A: 1, B: null, C: 'c' },
    { A: 1, B: 2.5, C: 'c' },
  ]);
});

test('a column that is no longer listed keeps its values', async () => {
  const db = database();
  await db.apply('.create table T (A: int, B: int)', '.ingest inline into table T <|\n1,2');
  expect(await db.apply(TABLE)).toEqual([expect.stringContaining("'T' keeps its column 'B'")]);
  expect(await db.rows('T')).toEqual([{ A: 1, B: 2 }]);
});

test('a view keeps its groups when its query is edited', async () => {
  const db = database();
  const view = (filter: string) =>
    `.create async materialized-view with (backfill=true) V on table T { T | where ${filter} | summarize N = count() by A }`;
  await db.apply(TABLE, SEED, view('A > 0'));
  await db.run('.clear table T data');
  await db.apply(TABLE, SEED, view('A > -1'));
  expect(await db.rows('V | project N = toint(N)')).toEqual([{ N: 1 }]);
});

test.each([
  ['a new type', ['.create table T (A: string)'], /cannot become a string.*schema\.kql:3/s],
  [
    'a broken policy',
    [TABLE, '.create table Out (A: int, B: int)', policy('T')],
    /policy of 'Out' would no longer run.*schema\.kql:5/s,
  ],
  ['a misspelt name', [TABLE, '.create function G() { T | project AA }'], /Did you mean 'A'.*schema\.kql:4/s],
])('an edit with %s changes nothing', async (_, commands, message) => {
  const db = database();
  await db.apply(TABLE, '.create table Out (A: int)', policy('T'), SEED);
  await expect(db.apply('.create table Fresh (A: int)', '.clear table T data', ...commands)).rejects.toThrow(message);
  expect(db.engine.database.tables.has('Fresh')).toBe(false);
  expect(await db.rows('T')).toEqual([{ A: 1 }]);
});

test('an edit that widens a column keeps its values, through a policy and a view', async () => {
  const db = database();
  const script = (type) => [
    `.create table T (A: ${type})`,
    `.create table Out (A: ${type})`,
    policy('T'),
    '.create materialized-view V on table Out { Out | summarize Sum = sum(A) }',
  ];
  await db.apply(...script('int'));
  await db.run(SEED);
  await db.apply(...script('real'));
  await db.run('.append T <| print A = 0.5');
  expect([await db.rows('Out'), await db.rows('V')]).toEqual([[{ A: 1 }, { A: 0.5 }], [{ Sum: 1.5 }]]);
});

test('an edit that would stall a view is refused', async () => {
  const db = database();
  const view = '.create materialized-view V on table T { T | summarize arg_max(A, *) by K }';
  await db.apply('.create table T (K: string, A: int)', view);
  await expect(db.apply('.create table T (K: string, A: int, B: int)', view)).rejects.toThrow(
    /'V' would no longer run.*autoUpdateSchema/s,
  );
  await db.apply(
    '.create table T (K: string, A: int, B: int)',
    view.replace('view V', 'view with (autoUpdateSchema=true) V'),
  );
  await db.run('.ingest inline into table T <|\nk,1,2');
  expect(await db.rows('V')).toEqual([{ K: 'k', A: 1, B: 2 }]);
});
