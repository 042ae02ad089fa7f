import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { nodeDisk } from '../../src/storage/disk.js';
import { inMemory, openRig, seconds } from '../storage/support.js';
import { NOW } from '../support/kql.js';

const SCHEMA = `
.create table Raw (Device: string, Celsius: real)

.create table Readings (Device: string, Celsius: real, At: datetime)

.alter table Readings policy update @'[{"IsEnabled":true,"Source":"Raw","Query":"Raw | extend At = now()"}]'

.create materialized-view Latest on table Readings { Readings | summarize arg_max(At, *) by Device }

.create table Other (Device: string)`;
const silent = { name: 'silent', table: 'Readings', splitColumn: 'Device', when: { noPresenceOfData: '10s' } };
const seen = ({ alerts }) => alerts.map(({ rule, object, state }) => `${rule} ${object} ${state}`);

async function plant(open, ...rules) {
  const rig = await open();
  await rig.execute(SCHEMA);
  for (const rule of rules) rig.addRule(rule);
  rig.ingest('Raw', [['a', 90]]);
  await rig.engine.durable();
  return rig;
}

test('a broker that is away excuses the devices of the tables that it fills, and no others', async () => {
  const rig = await plant(openRig, silent, { ...silent, name: 'other', table: 'Other' });
  rig.ingest('Other', [['b']]);
  rig.engine.problems.report('source plugs', 'The broker is away.', { unheard: ['Raw'] });
  await rig.wait(60, 5);
  expect(seen(rig)).toEqual(['silent  firing', 'other b firing']);
  expect(rig.alerts[0].message).toContain('The broker is away.');
  rig.engine.problems.clear('source plugs');
  await rig.engine.durable();
  const again = await rig.afterPowerCut();
  expect(await again.rows('Alerts | project id, object')).toEqual(await rig.rows('Alerts | project id, object'));
  await again.wait(9);
  expect(seen(again)).toEqual([]);
  await again.wait(1);
  expect(seen(again)).toEqual(['silent a firing']);
});

test('a full memory budget excuses the devices until there is room again', async () => {
  const rig = await plant(() => inMemory({ memoryBytes: 16 * 1024 * 1024 }), { ...silent, notifyResolved: true });
  for (let round = 0; rig.engine.refusal === undefined; round++)
    rig.ingest(
      'Other',
      Array.from({ length: 3000 }, (_, index) => [`${round} ${index}`.padEnd(1000, '.')]),
    );
  await rig.wait(60, 5);
  expect(rig.alerts).toMatchObject([{ object: '', message: expect.stringContaining('memory budget') }]);
  await rig.execute('.clear table Other data');
  await rig.wait(9);
  expect(seen(rig)).toEqual(['silent  firing', 'silent  resolved']);
  await rig.wait(2);
  expect(seen(rig).at(-1)).toBe('silent a firing');
});

test('a query rule neither blames nor resolves a device for time that went unheard', async () => {
  const stale = { name: 'stale', query: 'Latest | where At < ago(20s)', every: '5s', splitColumn: 'Device' };
  const hot = { ...stale, name: 'hot', query: 'Readings | where At > ago(20s) and Celsius > 80', notifyResolved: true };
  const rig = await plant(inMemory, stale, hot);
  rig.engine.problems.report('source plugs', 'The broker is away.', { unheard: ['Raw'] });
  await rig.wait(60, 5);
  expect(seen(rig)).toEqual(['hot a firing', 'stale  firing']);
});

test('silences and acknowledgements last through a power cut, and take no checkpoint', async () => {
  const hot = { ...silent, name: 'hot', property: 'Celsius', when: { isAbove: 80 }, repeatEvery: '5s' };
  const rig = await plant(openRig, hot, silent);
  await rig.wait(1);
  const checkpoints = rig.metric('edgehouse_checkpoints_total');
  rig.engine.operateRule({ verb: 'acknowledge', rule: 'hot', object: 'a' });
  rig.engine.operateRule({ verb: 'silence', rule: 'silent', until: NOW + seconds(30) });
  await rig.engine.durable();
  expect([checkpoints > 0, rig.metric('edgehouse_checkpoints_total')]).toEqual([true, checkpoints]);
  const again = await rig.afterPowerCut();
  await again.wait(29);
  expect(seen(again)).toEqual([]);
  await again.wait(1);
  expect(seen(again)).toEqual(['silent a firing']);
});

test("a removed rule's alarm is resolved once, though the power fails before or after that", async () => {
  const hot = { ...silent, name: 'hot', property: 'Celsius', when: { isAbove: 80 }, notifyResolved: true };
  const rig = await plant(openRig, hot);
  rig.engine.editRules({ verb: 'remove', rule: 'hot' });
  await rig.engine.durable();
  let next = rig;
  for (const _ of [1, 2]) {
    next = await next.afterPowerCut();
    await next.wait(2);
    expect(await next.rows('Alerts | project rule, object, state, toreal(row.Celsius)')).toEqual([
      ['hot', 'a', 'firing', 90],
      ['hot', 'a', 'resolved', 90],
    ]);
  }
});

test('rules and alerts that release 0.1.0 stored go on where they were', async () => {
  const dataDir = mkdtempSync(join(tmpdir(), 'edgehouse-'));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  cpSync(join(import.meta.dirname, '..', 'fixtures', 'format-1-rules'), dataDir, { recursive: true });
  // The second start reads what the first one saved.
  await (await openRig({ dataDir, disk: nodeDisk })).engine.close();
  const rig = await openRig({ dataDir, disk: nodeDisk });
  expect(await rig.rows('Alerts | project rule, object, state, severity')).toEqual([
    ['told', 'hot', 'firing', ''],
    ['listed', 'hot', 'firing', ''],
  ]);
  const told = rig.engine.rules.list().find(({ name }) => name === 'told');
  expect(told).toMatchObject({ objects: 2, alerts: 1, silences: [{ object: 'muted' }] });
  rig.addRule({ name: 'new', table: 'Readings', when: { firstSeen: true }, severity: 'info' });
  await rig.wait(45, 1);
  rig.ingest('Readings', [
    ['hot', 10, null],
    ['cool', 95, null],
  ]);
  await rig.wait(10, 1);
  expect(rig.alerts.map(({ rule, object, state, value }) => `${rule} ${object} ${state} ${value}`)).toEqual([
    'stays hot firing 90',
    'mean hot firing 55',
    'told hot firing 90',
    'silent cool firing null',
    'silent hot firing null',
    'told hot resolved 10',
    'new  firing null',
    'told cool firing 95',
    'second cool firing 95',
    'listed cool firing null',
    'listed hot resolved null',
  ]);
  expect(await rig.column('Alerts | where rule == "new" | project severity')).toEqual(['info']);
  await rig.engine.close();
});
