import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Aggregation } from '../../src/engine/operators/aggregation.js';
import { inMemory, openRig } from '../storage/support.js';

const policy = (table, ...queries) => {
  const entries = queries.map((Query) => ({ IsEnabled: true, Source: Query.split(' ')[0], Query }));
  return `.alter table ${table} policy update @'${JSON.stringify(entries)}'`;
};

const VIEWS = {
  Latest: 'Readings | summarize arg_max(Level, *) by Device',
  Totals: 'Readings | summarize count(), sum(Heat), max(Site), dcount(Level), percentile(Heat, 50) by bin(Level, 3)',
  High: 'Readings | where Level > 4 | summarize arg_min(Heat, *) by Site',
};

/** `Both` is reached by two paths, so the policy that reads it runs twice in one commit. */
const SCHEMA = [
  '.create table Raw (Name: string, Level: long, Heat: real, Tags: dynamic)',
  '.set Sites <| datatable(Device: int, Site: string)[0, "north", 1, "south", 2, "north"]',
  '.create table Readings (Device: int, Site: string, Level: long, Heat: real, Mode: string, Tags: dynamic)',
  '.create table Both (Level: long, Tag: string)',
  '.create table Doubled (Level: long, Tag: string)',
  policy(
    'Readings',
    `Raw | parse Name with "d" Device: int | lookup Sites on Device | where isnull(Level) or Level != 7
      | extend Mode = iff(Level > 5, "high", "low") | project Device, Site, Level, Heat, Mode, Tags`,
  ),
  policy(
    'Both',
    'Raw | mv-expand Tag = Tags to typeof(string) | project Level, Tag',
    'Readings | project Level = -Level, Tag = Mode',
  ),
  policy('Doubled', 'Both | project Level = 2 * Level, Tag = toupper(Tag)'),
  ...Object.entries(VIEWS).map(([name, query]) => `.create materialized-view ${name} on table Readings { ${query} }`),
].join('\n');

const RULES = [
  { name: 'silent', when: { noPresenceOfData: '3s' } },
  { name: 'stays', where: 'Level != 6', property: 'Level', when: { isAbove: 3 }, andStays: '2s' },
  { name: 'turns', property: 'Mode', when: { changesTo: 'high' } },
  { name: 'jumps', property: 'Heat * 2', when: { increasesBy: 2 } },
].map((rule) => ({ table: 'Readings', splitColumn: 'Device', ...rule }));

async function plant(open) {
  const rig = await open();
  await rig.execute(SCHEMA);
  for (const rule of RULES) rig.addRule(rule);
  return rig;
}

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

async function stateOf(rig) {
  const state = {};
  for (const query of ['Raw', 'Readings', 'Alerts | project-away id']) state[query] = await rig.rows(query);
  for (const name of ['Both', 'Doubled', ...Object.keys(VIEWS)]) state[name] = sorted(await rig.rows(name));
  return state;
}

const row = fc.tuple(
  fc.constantFrom('d0', 'd1', 'd2', 'd3', 'odd'),
  fc.option(fc.bigInt(0n, 9n)),
  fc.option(fc.nat(4)),
  fc.option(fc.array(fc.constantFrom('a', 'b'), { maxLength: 2 })),
);
const instant = fc.record({
  rows: fc.array(row, { minLength: 1, maxLength: 150, size: 'max' }),
  seconds: fc.nat(4),
  next: fc.constantFrom('nothing', 'nothing', 'seal', 'checkpoint'),
});

test('one row at a time gives what whole batches give, also after a power cut', async () => {
  const property = fc.asyncProperty(fc.array(instant, { minLength: 4, maxLength: 6 }), async (instants) => {
    const [single, whole] = [await plant(openRig), await plant(inMemory)];
    for (const { rows, seconds, next } of instants) {
      for (const one of rows) single.ingest('Raw', [one]);
      whole.ingest('Raw', rows);
      if (next === 'seal') single.engine.record({ kind: 'seal', table: 'Readings' });
      if (next === 'checkpoint') await single.checkpoint();
      for (const rig of [single, whole]) await rig.wait(seconds);
    }
    await single.engine.durable();
    const expected = await stateOf(whole);
    expect(await stateOf(await single.afterPowerCut())).toEqual(expected);
    expect(await stateOf(single)).toEqual(expected);
    for (const [name, query] of Object.entries(VIEWS)) expect(expected[name]).toEqual(sorted(await whole.rows(query)));
    expect(expected.Doubled).toEqual(sorted(await whole.rows('Both | project 2 * Level, toupper(Tag)')));
  });
  await fc.assert(property, { seed: 18, numRuns: 5 });
});

test("a timer's alert has the object's latest row, though its table has since been cleared", async () => {
  const rig = await plant(inMemory);
  for (const level of [1n, 2n]) rig.ingest('Raw', [['d1', level, 0.5, ['a']]]);
  await rig.execute('.clear table Readings data');
  rig.ingest('Raw', [['d2', 3n, null, null]]);
  await rig.wait(4);
  expect(await rig.rows('Alerts | project object, tolong(row.Level), tostring(row.Site), tostring(row.Tags)')).toEqual([
    ['1', 2, 'south', '["a"]'],
    ['2', 3, 'north', ''],
  ]);
});

test('a policy that repeats a large value beyond the memory limit is refused before anything is stored', async () => {
  const rig = await inMemory({ memoryBytes: 64 * 1024 * 1024 });
  await rig.execute(`.create table Raw (Bag: dynamic)
    .create table Parts (Part: dynamic)
    .alter table Parts policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "Raw", "Query": "Raw | mv-expand Key = Bag.keys to typeof(string) | project Part = Bag[Key]"}]'`);
  const bagOf = (count) => new Map(Object.entries({ keys: Array(count).fill('big'), big: 'x'.repeat(100_000) }));
  rig.ingest('Raw', [[bagOf(2)]]);
  expect(() => rig.ingest('Raw', [[bagOf(800)]])).toThrow('memory');
  expect([await rig.count('Raw'), await rig.count('Parts')]).toEqual([1, 2]);
});

test('a policy that expands a message into more text than the memory limit is refused too', async () => {
  const rig = await inMemory({ memoryBytes: 64 * 1024 * 1024 });
  const copies = Array.from({ length: 20 }, (_, index) => `Copy${index}`);
  const query = `Raw | mv-expand Texts | project ${copies.map((name) => `${name} = tostring(Texts)`)}`;
  await rig.execute(`.create table Raw (Texts: dynamic)
    .create table Parts (${copies.map((name) => `${name}: string`)})
    .alter table Parts policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "Raw", "Query": "${query}"}]'`);
  const textsOf = (count) => Array.from({ length: count }, (_, index) => `${index}`.padEnd(100_000, 'x'));
  rig.ingest('Raw', [[textsOf(2)]]);
  expect(() => rig.ingest('Raw', [[textsOf(40)]])).toThrow('memory');
  expect([await rig.count('Raw'), await rig.count('Parts')]).toEqual([1, 2]);
});

test('a view that fails on rows which waited says so, and is not read without them', async () => {
  const rig = await plant(inMemory);
  for (const level of [1n, 2n]) rig.ingest('Raw', [['d1', level, 0.5, null]]);
  const add = vi.spyOn(Aggregation.prototype, 'add').mockImplementationOnce(() => {
    throw new Error('No memory.');
  });
  await expect(rig.rows('Latest')).rejects.toThrow('could not take a batch: No memory.');
  add.mockRestore();
});
