import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { rowsOf } from '../../src/columns/batch.js';
import { plant } from './support.js';

const rule = (name: string, limit: number, more = '') =>
  `  - { name: ${name}, table: T, splitColumn: Device, property: C, when: { isAbove: ${limit} }${more} }\n`;
const fleet = (count: number, levelOf: (index: number) => number) =>
  Array.from({ length: count }, (_, index) => ({ Device: `unit-${index}`, C: levelOf(index) }));

it('lists alarms across rules, the most serious and the unacknowledged first', async () => {
  const events = '  - { name: events, table: T, when: everyEvent }\n';
  const rules = `${events}${rule('warm', 60, ', severity: warning')}${rule('hot', 80, ', severity: critical')}`;
  const { call, ingest } = await plant(`rules:\n${rules}`);
  await ingest(fleet(40_000, (index) => ({ 1: 70, 10: 90, 39999: 90 })[index] ?? 0));
  await call('POST rules/hot/acknowledge', { object: 'unit-10' });
  const listed = async (search = '') =>
    (await call(`GET alarms?${search}`)).alarms.map(({ rule, object }: never) => `${rule} ${object}`);
  const all = ['hot unit-39999', 'hot unit-10', 'warm unit-1', 'warm unit-10', 'warm unit-39999'];
  expect(await listed()).toEqual(all);
  expect(await listed('offset=1&limit=2')).toEqual(all.slice(1, 3));
  expect(await listed('search=UNIT-1')).toEqual(['warm unit-1']);
  expect(await listed('search=unit-1*&severity=warning')).toEqual(all.slice(2, 4));
  expect(await listed('search=hot&acknowledged=false')).toEqual(all.slice(0, 1));
  expect(await call('GET session')).toMatchObject({ alarms: 5, unacknowledged: 4 });
  expect(await call('GET rules/hot/objects?order=worst&limit=3')).toMatchObject({
    total: 40_000,
    objects: [{ object: 'unit-39999' }, { alarm: 'acknowledged' }, { object: 'unit-0', state: 'ok' }],
  });
});

it('pages through alerts without a gap while more come, and filters them', async () => {
  const { call, ingest } = await plant(`rules:\n${rule('hot', 0)}`);
  await ingest(fleet(9000, () => 1));
  const objects = [];
  for (let before = 9000; before !== undefined; await ingest(fleet(1, () => 1))) {
    const page = await call(`GET alerts?limit=1000&before=${before}`);
    objects.push(...page.alerts.map(({ object }: never) => object));
    before = page.next;
  }
  expect(objects).toEqual(
    fleet(9000, () => 1)
      .map(({ Device }) => Device)
      .reverse(),
  );
  const count = async (search: string) => (await call(`GET alerts?${search}`)).alerts.length;
  const searches = [
    'search=unit-1&object=unit-1',
    'search=unit-12',
    'state=resolved',
    'to=2001-01-01',
    'from=2001-01-01',
  ];
  expect(await Promise.all(searches.map(count))).toEqual([1, 1, 0, 0, 100]);
  expect((await call('GET alerts?from=soon')).status).toBe(400);
});

it.each([
  ['{"t": 21, "deviceId": 7, "a b": {"c": 1}, "Topic": "x"}', { t: 21, deviceId: 7n, Topic2: 'plant/a/data' }],
  ['[{"t": 1.5}]', { t: 1.5, Topic: 'plant/a/data' }],
  ['21.5', { Value: 21.5 }],
  ['{"open', { Value: '{"open' }],
  [Buffer.of(0xff, 1), { Payload: '/wE=' }],
])('suggests a table and a source that take the unmatched message %s', async (payload, row) => {
  const { gateway, call, directory } = await plant('');
  const publish = (topic: string) => gateway.network.publish({ topic, payload });
  await Promise.all(['plant/a/data', 'plant/b/data', 'other'].map(publish));
  const { script, settings } = await call('GET suggestion?topic=plant/a/data');
  expect(settings).toContain('plant/+/data');
  appendFileSync(join(directory, 'schema.kql'), `\n\n${script}`);
  appendFileSync(join(directory, 'edgehouse.yaml'), settings);
  await gateway.reload();
  await call('GET source-messages?source=data');
  await publish('plant/a/data');
  const [{ schema, rows }] = await gateway.engine.query({ text: 'Data' });
  expect(Object.fromEntries(rowsOf(rows, schema)[0].map((value, at) => [schema[at].name, value]))).toMatchObject(row);
  expect((await call('GET source-messages?source=data')).messages).toMatchObject([
    { topic: 'plant/a/data', payload: typeof payload === 'string' ? payload : 'ff 01' },
  ]);
});
