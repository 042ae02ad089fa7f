import { describe, expect, test } from 'vitest';
import { BatchBuilder } from '../../src/columns/builder.js';
import { gatherRows, swapRows } from '../../src/references/swap.js';
import { chunkPaths, numbers, openRig, seconds, turns, until } from './support.js';

const HOT = {
  name: 'hot',
  table: 'Readings',
  splitColumn: 'Device',
  property: 'Celsius',
  when: { increasesAbove: 80 },
};
const SILENT = { name: 'silent', table: 'Readings', splitColumn: 'Device', when: { noPresenceOfData: '1h' } };
const OBJECTS = 100_000;

/** Some megabytes of rule objects and of a view's groups, all in a checkpoint. */
async function largeState() {
  const rig = await openRig();
  await rig.execute(`
.create table Readings (Device: string, Celsius: real)
.create materialized-view Totals on table Readings { Readings | summarize count(), max(Celsius) by Device }`);
  rig.addRule(HOT);
  rig.addRule(SILENT);
  await rig.execute(`.append Readings <| range N from 1 to ${OBJECTS} step 1 | project strcat('d', N), N % 997 / 20.0`);
  rig.engine.record({ kind: 'seal', table: 'Readings' });
  await rig.checkpoint();
  return rig;
}

async function bytesWrittenBy(rig, change) {
  const before = rig.metric('edgehouse_disk_written_bytes_total');
  await change();
  await rig.engine.durable();
  await turns();
  return rig.metric('edgehouse_disk_written_bytes_total') - before;
}

const blockFiles = ({ disk }) => [...disk.files.keys()].filter((path) => path.endsWith('.blocks'));

async function version(rig, table, rows) {
  const { database } = rig.engine;
  const batches = [BatchBuilder.fromRows(database.table(table).schema, rows)];
  return gatherRows(database, database.table(table), batches, new AbortController().signal);
}

describe('beside many rule objects and a large view', () => {
  test('a silence, a new table and a new rule each write a few hundred bytes, and last', async () => {
    const rig = await largeState();
    const { engine } = rig;
    const checkpoints = rig.metric('edgehouse_checkpoints_total');
    const changes = [
      () => engine.operateRule({ verb: 'silence', rule: 'hot', until: engine.clock.now() + seconds(60) }),
      () => rig.execute('.create table Other (N: long)'),
      () => rig.execute('.alter materialized-view Totals on table Readings { Readings | summarize count() by Device }'),
      () => rig.addRule({ ...HOT, name: 'hotter', when: { isAbove: 90 } }),
    ];
    for (const change of changes) expect(await bytesWrittenBy(rig, change)).toBeLessThan(1000);
    expect(rig.metric('edgehouse_checkpoints_total')).toBe(checkpoints);
    const again = await rig.afterPowerCut();
    expect(again.engine.rules.list()).toEqual(engine.rules.list());
    expect([await again.count('Other'), await again.rows("Totals | where Device == 'd7'")]).toEqual([0, [['d7', 1]]]);
  });

  test('a checkpoint writes only the pages that have changed, also after a restart', async () => {
    const rig = await largeState();
    const whole = rig.disk.read(blockFiles(rig).at(-1)).length;
    expect(whole).toBeGreaterThan(3e6);
    expect(await bytesWrittenBy(rig, () => rig.checkpoint())).toBeLessThan(20_000);
    rig.ingest('Readings', [['d5', 85]]);
    expect(await bytesWrittenBy(rig, () => rig.checkpoint())).toBeLessThan(whole / 8);
    const again = await rig.afterPowerCut();
    expect(await bytesWrittenBy(again, () => again.checkpoint())).toBeLessThan(20_000);
    expect(await again.rows('Totals | summarize sum(count_), max(max_Celsius)')).toEqual([[OBJECTS + 1, 85]]);
    again.ingest('Readings', [
      ['d5', 86],
      ['d6', 86],
    ]);
    expect(again.alerts.map(({ object }) => object)).toEqual(['d6']);
  });

  test('what changes while a checkpoint is written is not in it', async () => {
    const rig = await largeState();
    const everyDevice = (celsius) => Array.from({ length: OBJECTS }, (_, index) => [`d${index + 1}`, celsius]);
    rig.ingest('Readings', everyDevice(1));
    const { open } = rig.disk;
    rig.disk.open = (path) => {
      if (path.endsWith('checkpoint.new')) rig.ingest('Readings', [[`d${OBJECTS}`, 99]]);
      return open.call(rig.disk, path);
    };
    await rig.checkpoint();
    rig.disk.open = open;
    await rig.engine.durable();
    const again = await rig.afterPowerCut();
    for (const query of ['Totals | summarize sum(count_)', 'Alerts'])
      expect(await again.rows(query)).toEqual(await rig.rows(query));
  });

  test('blocks that are no longer used leave the disk', async () => {
    const rig = await largeState();
    rig.engine.editRules({ verb: 'replaceAll', definitions: [] });
    await rig.execute('.drop materialized-view Totals');
    await rig.checkpoint();
    expect(blockFiles(rig)).toEqual([]);
  });

  test('a damaged or missing block stops the start, and is named', async () => {
    const rig = await largeState();
    const path = blockFiles(rig).at(-1);
    const disk = rig.disk.afterPowerCut();
    disk.put(path, disk.read(path).fill(0, 100_000, 100_010));
    await expect(openRig({ disk })).rejects.toThrow(`${path} is damaged at byte`);
    await disk.remove(path);
    await expect(openRig({ disk })).rejects.toThrow(`${path} is missing`);
  });
});

describe('while no checkpoint can finish', () => {
  async function stalled() {
    const rig = await openRig();
    await rig.execute('.create table T (N: long)');
    await rig.execute('.append T <| range N from 0 to 69999 step 1');
    await rig.checkpoint();
    rig.disk.beforeSync = (path) => path.includes('checkpoint') && new Promise(() => {});
    return rig;
  }

  test.each([
    ['.delete table T records <| T | where N % 3 == 0', 'T | summarize count(), sum(N)', [46_666, 1_633_286_667]],
    ['.clear table T data', 'T | count', [0]],
    ['.rename table T to U', 'U | count', [70_000]],
    ['.set-or-replace T <| print 5', 'T', [5]],
    [
      '.create materialized-view with (backfill=true) V on table T { T | summarize count() by Key = N % 1 }',
      'V',
      [0, 70_000],
    ],
  ])('%s is acknowledged, and lasts', async (command, query, row) => {
    const rig = await stalled();
    await rig.execute(command);
    expect(await (await rig.afterPowerCut()).rows(query)).toEqual([row]);
  });

  test('a swap of a reference names the files that its rows have already', async () => {
    const rig = await stalled();
    const { engine } = rig;
    const rows = await version(rig, 'T', numbers(40_000, 5));
    await engine.storingAhead('T', rows.chunks, async () => {
      expect(await bytesWrittenBy(rig, () => swapRows(engine.database, engine.database.table('T'), rows))).toBeLessThan(
        2000,
      );
    });
    expect(await (await rig.afterPowerCut()).rows('T | summarize count(), min(N)')).toEqual([[40_000, 5]]);
  });
});

test('files that the log names outlast a checkpoint that began before', async () => {
  const rig = await openRig();
  const { engine, disk } = rig;
  await rig.execute('.create table T (N: long)');
  let finish: (() => void) | undefined;
  disk.beforeSync = (path) => path.includes('checkpoint') && new Promise((resolve) => (finish = resolve));
  engine.recorder.journal.checkpoints.request();
  await until(() => finish);
  for (const first of [1, 2]) {
    const rows = await version(rig, 'T', numbers(10, first));
    await engine.storingAhead('T', rows.chunks, async () =>
      swapRows(engine.database, engine.database.table('T'), rows),
    );
  }
  await engine.durable();
  disk.beforeSync = () => {};
  finish?.();
  await turns();
  await disk.syncFolder('/data/tables/T');
  expect(await (await rig.afterPowerCut()).column('T | summarize min(N)')).toEqual([2]);
  await rig.checkpoint();
  expect(chunkPaths(disk)).toHaveLength(1);
});

test('a rule in the log that no longer binds is broken, and stops no start', async () => {
  const rig = await openRig();
  await rig.execute('.create table Readings (Device: string, Celsius: real)');
  rig.engine.recorder.editRules({ verb: 'add', definition: { ...HOT, property: 'withdrawn(Celsius)' } });
  await rig.engine.durable();
  expect((await rig.afterPowerCut()).engine.rules.list()).toMatchObject([{ name: 'hot', status: 'broken' }]);
});

test('a deletion in the log takes no other rows once a file is given up', async () => {
  const rig = await openRig();
  await rig.execute('.create table T (N: long)');
  for (const first of [0, 10]) {
    rig.ingest('T', numbers(10, first));
    rig.engine.record({ kind: 'seal', table: 'T' });
  }
  await rig.checkpoint();
  rig.disk.beforeSync = (path) => path.includes('checkpoint') && new Promise(() => {});
  await rig.execute('.delete table T records <| T | where N == 3');
  const disk = rig.disk.afterPowerCut();
  const [path] = chunkPaths(disk);
  await disk.rename(path, `${path}.lost`);
  const again = await openRig({ disk });
  expect([await again.count('T'), again.logged[0]]).toEqual([10, expect.stringContaining('cannot be repeated')]);
});

test('what was stored under a small budget starts again under it, after a power cut', async () => {
  const memoryBytes = 2 ** 21;
  const rig = await openRig({ memoryBytes });
  await rig.execute(`
.create table T (N: long)
.create materialized-view V on table T { T | summarize percentile(N, 95) by N }`);
  for (let first = 0; first < 40_000; first += 4000) {
    rig.ingest('T', numbers(4000, first));
    await rig.engine.durable();
    await rig.engine.congestion;
  }
  const again = await rig.afterPowerCut();
  expect(again.engine.refusal).toBeUndefined();
  await until(() => again.metric('edgehouse_memory_data_bytes') <= memoryBytes);
  expect([await again.count('T'), await again.count('V')]).toEqual([40_000, 40_000]);
});
