import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { AlertLines } from '../../src/project/replay/alert-lines.js';
import { Replay, type ReplayOptions } from '../../src/project/replay/replay.js';
import { checkReferences } from '../../src/references/check.js';
import { alertJson } from '../../src/rules/alert.js';
import { inputOf, scratch, valuesOf } from '../files/support.js';

const TABLES = `
.create table A (at: datetime, id: long)

.create table B (at: datetime, id: long)

.create table Names (id: long, name: string)

.create table Out (id: long, name: string, clock: datetime)
`;
const policy = (query: string, source = 'A') =>
  `\n.alter-merge table Out policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "${source}", "Query": "${query}"}]'\n`;
const NAMING = policy('A | join kind=inner Names on id | project id, name, clock = now()');
const at = (minute: number) => `2024-05-01T10:${String(minute).padStart(2, '0')}:00Z`;
const events = (...rows: [number | '', number][]) =>
  `at,id\n${rows.map(([minute, id]) => `${minute === '' ? '' : at(minute)},${id}\n`).join('')}`;

async function run(files: Record<string, string>, inputs: Record<string, string>, options: ReplayOptions = {}) {
  const project = loadProject(folder(scratch({ 'schema.kql': TABLES, ...files }).directory), { isOffline: true });
  const named = Object.entries(inputs).map(([table, text]) => ({ table, input: inputOf('csv', text, 1000) }));
  const replay = await Replay.open(project, named, { time: 'at', ...options });
  const alerts: Record<string, unknown>[] = [];
  const batches: string[] = [];
  const lines = new AlertLines();
  replay.engine.events.on('alerts', (raised, rows) => {
    lines.add(raised, rows);
    expect(String(lines.take())).toBe(raised.map((alert) => `${alertJson(alert)}\n`).join(''));
    alerts.push(...raised.map((alert) => JSON.parse(alertJson(alert))));
  });
  replay.engine.events.on('rows', ({ name }, { length }) => batches.push(`${name} ${length}`));
  for await (const _ of replay.steps());
  const results = (await replay.results()).map(({ schema, rows }) => valuesOf(schema, rows));
  return { alerts, batches, results, summary: replay.summary() };
}

it('prints each alert as its receivers get it, whatever its row holds', async () => {
  const table =
    '.create table All (at: datetime, s: string, r: real, d: dynamic, g: guid, m: decimal, t: timespan, b: bool)';
  const rule = { table: 'All', splitColumn: 's', timeColumn: 'at', property: 'r', when: { isAbove: 0 } };
  const rules = [
    { name: 'plain "one"', ...rule },
    { name: 'severe', ...rule, severity: 'critical', message: '{d} at {at}', notifyResolved: true },
    { name: 'worded', ...rule, subject: '{s}', headline: '{r}', context: ['t'] },
  ];
  const rows = [
    'at,s,r,d,g,m,t,b',
    `2024-05-01T10:00:00.12Z,"blå ""x""\\",1e21,"{""a"":[1.50,null]}",${crypto.randomUUID()},1.10,1.02:03:04,true`,
    `2024-05-01T10:00:00.1200001Z,${'long'.repeat(50)},inf,,,,,`,
    '2024-05-02T00:00:00Z,,2,text,,,,false',
    '2024-05-02T00:00:01Z,,-1,,,,,',
  ];
  const files = { 'schema.kql': table, 'edgehouse.yaml': JSON.stringify({ rules }) };
  expect((await run(files, { All: rows.join('\n') })).alerts).toHaveLength(10);
});

it('tells once of a column that is never filled', async () => {
  const project = loadProject(folder(scratch({ 'schema.kql': TABLES }).directory), { isOffline: true });
  const input = inputOf('jsonl', '{"id": 1, "nom": "a"}\n'.repeat(200), 1000);
  const logged = [];
  const replay = await Replay.open(project, [{ table: 'Names', input }], { log: (_, text) => logged.push(text) });
  for await (const _ of replay.steps());
  expect([...logged, ...replay.summary()].filter((line) => line.includes('misspelt'))).toHaveLength(1);
});

describe('the clock', () => {
  it('merges files, makes a batch of equal times, and never runs backwards', async () => {
    const query = 'union A, B | project id, ingestion_time() | order by id asc; print now()';
    const { batches, results } = await run(
      {},
      { A: events([1, 1], [1, 2], [5, 4], [2, 5]), B: events([3, 3], [6, 6]) },
      { query },
    );
    expect(batches).toEqual(['A 2', 'B 1', 'A 1', 'A 1', 'B 1']);
    expect(results).toEqual([[1, 1, 3, 5, 5, 6].map((minute, index) => [index + 1, at(minute)]), [[at(6)]]]);
  });

  it.each([
    ['arrived', `id,arrived,note\n1,${at(1)},x\n2,${at(3)},y\n`],
    ["unixtime_seconds_todatetime(['Seen at'])", 'Seen at,id\n1714557660,1\n1714557780,2\n'],
  ])('follows %s, which the file has and the table has not', async (time, text) => {
    const { results } = await run({}, { A: text }, { time, query: 'A | extend stored = ingestion_time()' });
    expect(results).toEqual([
      [
        [null, 1, at(1)],
        [null, 2, at(3)],
      ],
    ]);
    await expect(run({}, { A: text }, { time: 'left' })).rejects.toThrow("Unknown column 'left'");
  });

  it('caps a batch, and takes files in order without --time', async () => {
    const many = events(...Array.from({ length: 8200 }, (_, id): [number, number] => [1, id]));
    expect((await run({}, { A: many })).batches).toEqual(['A 8192', 'A 8']);
    expect((await run({}, { B: events([9, 1], [8, 2]), A: events([1, 1]) }, { time: undefined })).batches).toEqual([
      'B 2',
      'A 1',
    ]);
  });

  it('holds the timers of an instant until its last batch, also after a backlog', async () => {
    const rules = [
      { name: 'stays', table: 'A', timeColumn: 'at', property: 'id', when: { isAbove: 1 }, andStays: '1m' },
      { name: 'silent', table: 'B', when: { noPresenceOfData: '30m' } },
    ];
    const file = (...rows: number[][]) =>
      `sent,at,id\n${rows.map(([sent, minute, id]) => `${at(sent)},${at(minute)},${id}\n`).join('')}`;
    const inputs = { A: file([30, 1, 2], [30, 9, 0]), B: file([0, 0, 1], [30, 30, 1]) };
    const { alerts } = await run({ 'edgehouse.json': JSON.stringify({ rules }) }, inputs, { time: 'sent' });
    expect(alerts.map(({ rule }) => rule)).toEqual(['stays']);
  });

  it('handles rows before a timer of the same instant, and stops at the last row', async () => {
    const files = {
      'edgehouse.yaml': 'rules: [{ name: quiet, table: A, splitColumn: id, when: { noPresenceOfData: 5m } }]',
    };
    const inputs = { A: events([0, 1], [0, 2], [5, 1], [10, 3]) };
    const { alerts } = await run(files, inputs);
    expect(alerts.map(({ object, time }) => [object, time])).toEqual([
      ['2', at(5)],
      ['1', at(10)],
    ]);
    expect((await run(files, inputs)).alerts).toEqual(alerts);
  });

  it('runs scheduled queries through a gap of days', async () => {
    const files = { 'edgehouse.yaml': 'rules: [{ name: daily, query: "A | take 1", every: 1d }]' };
    const { alerts } = await run(files, { A: 'at,id\n2024-05-01T10:00:00Z,1\n2024-05-04T11:00:00Z,2\n' });
    expect(alerts.map(({ time }) => String(time).slice(0, 10)).slice(-3)).toEqual([
      '2024-05-02',
      '2024-05-03',
      '2024-05-04',
    ]);
  });

  it('drives retention', async () => {
    const files = { 'schema.kql': `${TABLES}\n.alter-merge table A policy retention softdelete = 10m` };
    const { results } = await run(files, { A: events([0, 1], [25, 2], [30, 3]) }, { query: 'A | project id' });
    expect(results).toEqual([[[2], [3]]]);
  });

  it('takes a row with no time, and says so', async () => {
    const { results, summary } = await run(
      {},
      { A: events(['', 1], [2, 2]) },
      { query: 'A | project ingestion_time()' },
    );
    expect(results).toEqual([[[at(2)], [at(2)]]]);
    expect(summary).toEqual([expect.stringContaining('--time gives null: 1')]);
  });

  it('needs a datetime', async () => {
    await expect(run({}, { A: events([1, 1]) }, { time: 'id' })).rejects.toThrow('unixtime_seconds_todatetime(id)');
    await expect(run({}, { A: events(['', 1]) })).rejects.toThrow('cannot start');
  });
});

it('loses only the bad rows, and sums them up', async () => {
  const files = {
    'schema.kql':
      TABLES +
      policy("A | project id, name = strrep(strrep(strrep(''wide'', 1024), 1024), iff(id == 2, 1024, 0)), clock = at"),
  };
  const query = 'Out | project id; DeadLetters | summarize count() by Stored | order by Stored asc';
  const { results, summary } = await run(
    files,
    { A: `${events([1, 1], [1, 2], [1, 3])}a,b,c\n${at(2)},4\n` },
    { query },
  );
  expect(results).toEqual([[[1], [3], [4]], [[false, 2]]]);
  expect(summary.join('\n')).toMatch(
    /data.csv:5: The row has 3 fields.*update policy of 'Out' failed.*Rows left out: 2\./s,
  );
});

describe('references', () => {
  const files = {
    'schema.kql': TABLES + NAMING,
    'edgehouse.yaml': 'references: [{ table: Names, file: "ref/{date}/{time}/names.csv", timeFormat: HH/mm }]',
    'ref/2024/04/30/23/00/names.csv': 'id,name\n1,old\n',
    'ref/2024/05/01/09/00/names.csv': 'id,name\n1,first\n',
    'ref/2024/05/01/10/05/names.csv': 'id,name\n1,second\n',
    'ref/2024/05/01/10/10/names.csv': 'id,name\n',
    'ref/2024/05/01/10/20/names.csv': 'id,name\n1,third\n',
  };
  const query = 'Out | project name';

  it('take over by the virtual clock, and an empty one does not', async () => {
    const { results } = await run(files, { A: events([0, 1], [4, 1], [5, 1], [12, 1], [30, 1]) }, { query });
    expect(results[0].flat()).toEqual(['first', 'first', 'second', 'second', 'third']);
  });

  it('must have loaded before the first row', async () => {
    await expect(run(files, { A: 'at,id\n2020-01-01,1\n' })).rejects.toThrow(
      'The first is ref/2024/04/30/23/00/names.csv',
    );
  });

  it('can be given on the command line', async () => {
    const { results } = await run(files, { A: events([0, 1], [30, 1]), Names: 'id,name\n1,given\n' }, { query });
    expect(results[0].flat()).toEqual(['given', 'given']);
  });
});

it.skipIf(process.platform === 'win32')('stops quietly when its reader has had enough', () => {
  const { directory } = scratch({
    'schema.kql': TABLES,
    'edgehouse.yaml': 'rules: [{ name: all, table: A, property: id, when: { isAbove: 0 } }]',
    'a.csv': `at,id\n${`${at(1)},1\n`.repeat(30_000)}`,
  });
  const script = '{ "$0" --import tsx src/cli/main.ts replay "$1" "A=$1/a.csv"; echo "exit $?" >&2; } | head -1';
  const { stdout, stderr } = spawnSync('sh', ['-c', script, process.execPath, directory], { encoding: 'utf8' });
  expect([JSON.parse(stdout).rule, stderr]).toEqual(['all', 'exit 0\n']);
});

describe('the inputs', () => {
  it('stand in for a reference whose variable is not set, and only then is it not needed', async () => {
    const files = { 'edgehouse.yaml': `references: [{ table: Names, url: "$\{UNSET_IN_THIS_TEST}" }]` };
    const options = { query: 'Names', checks: [checkReferences] };
    const A = events([1, 1]);
    expect((await run(files, { A, Names: 'id,name\n1,a\n' }, options)).results).toEqual([[[1, 'a']]]);
    await expect(run(files, { A }, options)).rejects.toThrow(/yaml:1:\d+: .*UNSET_IN_THIS_TEST is not set/);
  });

  it('are named if they have no rows, as after an export that failed', async () => {
    const project = loadProject(folder(scratch({ 'schema.kql': TABLES }).directory), { isOffline: true });
    const inputs = [inputOf('jsonl', ''), inputOf('csv', 'at,id\n'), inputOf('json', '[{"id": 1}]')];
    const replay = await Replay.open(
      project,
      inputs.map((input) => ({ table: 'A', input })),
      {},
    );
    for await (const _ of replay.steps());
    expect(replay.summary()).toEqual(['data.jsonl has no rows.', 'data.csv has no rows.']);
  });

  it('cannot go into a view', async () => {
    const files = { 'schema.kql': `${TABLES}\n.create materialized-view V on table A { A | summarize count() by id }` };
    await expect(run(files, { V: events([1, 1]) })).rejects.toThrow(/'V' is a materialized view.*'A'/);
  });
});
