import { expect, test, vi } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { BatchSize } from '../../src/runtime/batch-size.js';
import { inMemory, openRig, turns } from '../storage/support.js';

const LONG = limits.wholeMessageRows + 5000;
const csvOf = (count, line = String) => Array.from({ length: count }, (_, index) => line(index)).join('\n');

async function withPolicy(query, open = inMemory) {
  const rig = await open();
  const entries = JSON.stringify([{ IsEnabled: true, IsTransactional: true, Source: 'T', Query: query }]);
  await rig.execute(
    `.create table T (N: long)\n.create table U (N: long)\n.alter table U policy update \`\`\`${entries}\`\`\``,
  );
  return { ...rig, send: sender(rig, 'T') };
}

function sender({ engine }, table, format = 'csv') {
  const inlet = engine.inlet({ source: 'test', table, format });
  return (text, settled) => engine.accept(inlet, { payload: Buffer.from(text) }, settled);
}

/** Each reading of the clock and of the processor's time is 10 ms after the last. */
function hurryTime() {
  let milliseconds = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => (milliseconds += 10));
  vi.spyOn(process, 'cpuUsage').mockImplementation(() => ({ user: milliseconds * 1000, system: 0 }));
}

test('a long message is stored in pieces, before the next, and is durable only once all are', async () => {
  const rig = await withPolicy('T | project N = 2 * N', openRig);
  const batches = [];
  rig.engine.events.on('rows', (_, { length }) => batches.push(length));
  rig.send('-1');
  rig.send(csvOf(LONG));
  expect(rig.engine.congestion).toBeDefined();
  expect(rig.metric('edgehouse_memory_intake_bytes')).toBeGreaterThan(8 * LONG);
  rig.send('-2');
  await rig.engine.durable();
  const recovered = await rig.afterPowerCut();
  expect(Math.max(...batches)).toBeLessThanOrEqual(limits.batchRows);
  expect(await recovered.column('U')).toEqual([-2, ...Array.from({ length: LONG }, (_, index) => 2 * index), -4]);
  expect(rig.metric('edgehouse_memory_intake_bytes')).toBe(0);
});

test('a policy that fails on the last row of a long message refuses all of it', async () => {
  const rig = await withPolicy(`T | project N = 
    strlen(strrep(strrep(strrep("wide", iff(N == ${LONG - 1}, 1024, 0)), 1024), 1024))`);
  rig.send(csvOf(LONG));
  rig.send('7');
  await rig.engine.durable();
  expect([await rig.column('T'), await rig.count('U'), await rig.count('DeadLetters')]).toEqual([[7], 1, 1]);
});

test('a bulky message is decoded in one turn, and stored in a later one', async () => {
  const rig = await inMemory();
  await rig.execute('.create table T (Text: string)');
  const stored = vi.fn();
  sender(rig, 'T')('x'.repeat(5_000_000), stored);
  await turns(1);
  expect(stored).not.toHaveBeenCalled();
  await rig.engine.durable();
  expect(await rig.column('T | project strlen(Text)')).toEqual([5_000_000]);
});

test('closing stores a long message that is under way', async () => {
  const rig = await withPolicy('T', openRig);
  rig.send(csvOf(LONG));
  await turns(1);
  await rig.engine.close();
  expect(await (await rig.afterPowerCut()).count('U')).toBe(LONG);
});

test('a long message follows a table that changes while it waits', async () => {
  const rig = await withPolicy('T | project N');
  const changed = rig.execute('.alter-merge table T (M: long)\n.alter-merge table T (O: long)');
  rig.send(csvOf(LONG));
  await Promise.all([changed, rig.engine.durable()]);
  expect(await rig.rows('T | summarize count(), max(N), countif(isnull(O))')).toEqual([[LONG, LONG - 1, LONG]]);
  expect(await rig.count('U')).toBe(LONG);
});

test('a policy that takes too long on one message makes it a dead letter', async () => {
  const rig = await withPolicy('T | project N = array_length(series_abs(range(N, N + 2, 1)))');
  hurryTime();
  rig.send(csvOf(2000));
  await rig.engine.durable();
  vi.restoreAllMocks();
  expect(await rig.column('DeadLetters | project Reason')).toEqual([
    expect.stringMatching(/time that policies .* 1 s/),
  ]);
  expect(await rig.count('T')).toBe(0);
});

test.each([
  'series_fir(range(x, 50000, 1), repeat(1, 2000))',
  'series_fft(range(x, 100000, 1))',
  'array_sort_asc(series_sin(range(x, 200000, 1)))',
  'replace_string(strrep(strrep(strcat("a", x), 1000), 1000), "a", "b")',
])('the time limits end %s inside the call', async (call) => {
  const { engine } = await inMemory();
  const text = `range x from 1 to 1 step 1 | project ${call}`;
  hurryTime();
  await expect(engine.query({ text }, { timeoutMilliseconds: 300 })).rejects.toThrow(/time that the query takes/);
  await expect(engine.query({ text })).rejects.toThrow(/time that one function call takes .* 1 s/);
});

test('rows that turn costly late in a batch still give the right answer', async () => {
  const { column } = await inMemory();
  const text = 'iff(x <= 8100, "", strrep(strrep(tostring(x), 1000), 100))';
  expect(await column(`range x from 1 to 8192 step 1 | summarize sum(strlen(toupper(${text})))`)).toEqual([92 * 4e5]);
});

test('batches shrink while each row is slow, and not where a batch is slow at any size', () => {
  const settled = (millisecondsOf) => {
    const size = new BatchSize();
    for (let batch = 0; batch < 20; batch++) size.learn(size.rows, millisecondsOf(size.rows));
    return size.rows;
  };
  expect(settled((rows) => rows)).toBe(50);
  expect(settled((rows) => 300 + rows / 1000)).toBe(limits.batchRows);
});

test("a table's first batch is small, as nothing is known yet of what its rows cost", async () => {
  const rig = await withPolicy('T');
  const batches = [];
  rig.engine.events.on('rows', ({ name }, { length }) => name === 'T' && batches.push(length));
  for (let index = 0; index < 2000; index++) rig.send(String(index));
  await rig.engine.durable();
  expect(batches[0]).toBe(1024);
  expect(await rig.count('U')).toBe(2000);
});

test("the budget counts what a rule's expression remembers, until the rule is removed", async () => {
  const rig = await inMemory();
  const dataBytes = () => rig.metric('edgehouse_memory_data_bytes');
  await rig.execute('.create table T (Device: string)');
  const where = 'strrep(Device, 200) == strcat(Device, rand())';
  rig.addRule({ name: 'odd', table: 'T', where, property: 'strlen(Device)', when: { isAbove: 0 } });
  const before = dataBytes();
  sender(rig, 'T')(csvOf(2000, (index) => `device-${index}`));
  await rig.engine.durable();
  expect(dataBytes() - before).toBeGreaterThan(2000 * 200 * 8);
  rig.engine.editRules({ verb: 'remove', rule: 'odd' });
  expect(dataBytes() - before).toBeLessThan(2000 * 200);
});

test('past the limit for the alerts of a batch, a note stands in for a large value, and no alert is lost', async () => {
  const rig = await inMemory();
  await rig.execute('.create table T (N: long, V: dynamic)');
  rig.addRule({ name: 'all', table: 'T', property: 'N', when: { isAbove: 0 } });
  const send = sender(rig, 'T', 'json');
  const record = `{"N":1,"V":[${'{},'.repeat(20_000)}{}]}`;
  const carried = () => rig.alerts.splice(0).map(({ row }) => typeof row.get('V') !== 'string');
  send(record.repeat(12));
  await rig.engine.durable();
  expect(carried()).toEqual([...new Array(9).fill(true), false, false, false]);
  send(record);
  await rig.engine.durable();
  expect(carried()).toEqual([true]);
});

test("the budget counts a rule's objects and what a policy remembers", async () => {
  const rig = await inMemory();
  const dataBytes = () => rig.metric('edgehouse_memory_data_bytes');
  await rig.execute(`.create table T (Device: string)
    .alter table T policy retention '{"SoftDeletePeriod": "00:00:00"}'
    .create table U (Device: string)`);
  const send = sender(rig, 'T');
  const before = dataBytes();
  await rig.execute(
    `.alter table U policy update @'[{"IsEnabled":true,"IsTransactional":true,"Source":"T","Query":"T | extend Long = strrep(Device, 200) | where Long == strcat(Device, rand()) | project Device"}]'`,
  );
  send(csvOf(2000, (index) => `device-${index}`));
  await rig.engine.durable();
  const withMemo = dataBytes();
  expect(withMemo - before).toBeGreaterThan(2000 * 200 * 8);
  await rig.execute(
    '.alter table U policy update @\'[{"IsEnabled":true,"IsTransactional":true,"Source":"T","Query":"T | take 0"}]\'',
  );
  const withoutRule = dataBytes();
  rig.addRule({ name: 'silent', table: 'T', splitColumn: 'Device', when: { noPresenceOfData: '1h' } });
  send(csvOf(50_000, (index) => `device-${index}`));
  await rig.engine.durable();
  expect(dataBytes() - withoutRule).toBeGreaterThan(50_000 * 20);
});

test('the names of 100,000 devices that report in turn are not stored for each row', async () => {
  const rig = await inMemory();
  await rig.execute('.create table T (Device: string)');
  const send = sender(rig, 'T');
  const batches = Array.from({ length: 100 }, (_, batch) =>
    csvOf(1000, (index) => `plant-7/hall-3/line-12/cabinet-4/sensor-${1000 * batch + index}`),
  );
  const afterRounds = async (rounds) => {
    for (let round = 0; round < rounds; round++) for (const batch of batches) send(batch);
    await rig.engine.durable();
    return rig.metric('edgehouse_memory_data_bytes');
  };
  const settled = await afterRounds(5);
  // A row takes a code and its time of ingestion.
  expect(((await afterRounds(5)) - settled) / 500_000).toBeLessThan(16);
});
