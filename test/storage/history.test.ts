import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Signal } from '../../src/core/signal.js';
import { folderNameOf } from '../../src/storage/chunk-files.js';
import { nodeDisk } from '../../src/storage/disk.js';
import { runsToMerge } from '../../src/storage/merge-plan.js';
import { scratch } from '../files/support.js';
import { duckDbRows } from '../support/duckdb.js';
import { chunkPaths, inMemory, numbers, openRig, seconds, turns, until } from './support.js';

const MEGABYTE = 2 ** 20;
const QUARTER = 15 * 60;

describe('after a clean stop', () => {
  async function stopped(dataDir, script) {
    const rig = await openRig({ dataDir, disk: nodeDisk });
    await rig.execute(script);
    await rig.engine.close();
    expect(rig.logged).toEqual([]);
  }

  test('DuckDB reads every row of every table from its folder', async () => {
    const dataDir = scratch().directory;
    await stopped(
      dataDir,
      `.set Large <| range N from 1 to 70000 step 1 | extend Body = bag_pack('n', N)

       .set Small <| print Device = 'pump', At = datetime(2026-03-01 10:00:00.123456)`,
    );
    const from = (table) => `FROM '${dataDir}/tables/${table}/*.parquet'`;
    expect(await duckDbRows(`SELECT count(DISTINCT N), sum(N), sum((Body->>'n')::INT) ${from('Large')}`)).toEqual([
      ['70000', '2450035000', '2450035000'],
    ]);
    expect(await duckDbRows(`SELECT Device, epoch_us("At"), "$IngestionTime" IS NOT NULL ${from('Small')}`)).toEqual([
      ['pump', '1772359200123456', true],
    ]);
  });

  test('folders follow renames, swaps and drops, and hold each row once in few files', async () => {
    const dataDir = scratch().directory;
    const rowsIn = (table) => duckDbRows(`SELECT count(*), sum(N) FROM '${dataDir}/tables/${table}/*.parquet'`);
    await stopped(dataDir, '.set A <| print N = 1\n\n.set B <| print N = 2\n\n.set C <| print N = 3');
    await stopped(dataDir, '.rename tables A = B, B = A, D = C');
    expect([await rowsIn('A'), await rowsIn('B'), await rowsIn('D')]).toEqual([
      [['1', '2']],
      [['1', '1']],
      [['1', '3']],
    ]);
    await stopped(dataDir, '.drop table B');
    expect(readdirSync(join(dataDir, 'tables'))).toEqual(['A', 'D']);
    for (let run = 0; run < 12; run++) await stopped(dataDir, '.append A <| print N = 10');
    expect(await rowsIn('A')).toEqual([['13', '122']]);
    expect(readdirSync(join(dataDir, 'tables', 'A')).length).toBeLessThan(5);
  });
});

test.each([
  ['Raw_data-1', 'Raw_data-1'],
  ['../a b', '%2e%2e%2fa%20b'],
  ['Målinger', 'M%c3%a5linger'],
  ['con', 'co%6e'],
  ['ø'.repeat(500), expect.stringMatching(/^.{111}~[\da-f]{8}$/)],
])('the table %s has a folder that any file system takes', (table, folder) => {
  expect(folderNameOf(table)).toEqual(folder);
});

describe('a slow table', () => {
  test('reaches its file while the gateway runs, after which an idle gateway writes no more', async () => {
    const rig = await openRig();
    await rig.execute('.create table T (N: long)');
    rig.ingest('T', numbers(3));
    await rig.wait(QUARTER);
    expect(chunkPaths(rig.disk)).toEqual(['/data/tables/T/0000000001.parquet']);
    const checkpoints = rig.metric('edgehouse_checkpoints_total');
    await rig.wait(8 * QUARTER, QUARTER);
    expect(rig.metric('edgehouse_checkpoints_total')).toBe(checkpoints);
  });

  test('has few files after a year, and each row was written few times', () => {
    let chunks = [];
    let written = 0;
    let mostSmall = 0;
    const chunkOf = (length) => ({ summary: { length, byteLength: 40 * length, newest: { uptime: 0n } } });
    for (let pass = 0; pass < 365 * 96; pass++) {
      chunks.push(chunkOf(15));
      let isLastMerged = false;
      for (const run of runsToMerge(chunks)) {
        const merged = chunkOf(run.reduce((rows, { summary }) => rows + summary.length, 0));
        isLastMerged ||= run.includes(chunks.at(-1));
        chunks = chunks.toSpliced(chunks.indexOf(run[0]), run.length, merged);
        written += merged.summary.length;
      }
      if (!isLastMerged) written += 15;
      mostSmall = Math.max(mostSmall, chunks.filter(({ summary }) => summary.length < 16_384).length);
    }
    expect(mostSmall).toBeLessThan(30);
    expect(written / (365 * 96 * 15)).toBeLessThan(9);
  });

  test('keeps its rows no longer for their being merged', async () => {
    const rig = await openRig();
    await rig.execute('.create table T (N: long)\n.alter-merge table T policy retention softdelete = 32h');
    for (let quarter = 0; quarter < 170; quarter++) {
      rig.ingest('T', [[BigInt(quarter)]]);
      const [oldest] = await rig.column('T | take 1');
      expect(quarter - oldest).toBeGreaterThanOrEqual(Math.min(quarter, 127));
      expect(quarter - oldest).toBeLessThanOrEqual(128 + 8);
      await rig.wait(QUARTER);
    }
    expect(chunkPaths(rig.disk).length).toBeLessThan(100);
  });
});

test('306 small tables fit a budget that their rows do not', async () => {
  const memoryBytes = 64 * MEGABYTE;
  const rig = await openRig({ memoryBytes });
  const columns = Array.from({ length: 11 }, (_, index) => `C${index}: long`).join(', ');
  const names = Array.from({ length: 306 }, (_, index) => `T${index}`);
  await rig.execute(`.create tables ${names.map((name) => `${name} (${columns})`).join(', ')}`);
  const values = Array.from({ length: 11 }, (_, index) => `C${index} = N`).join(', ');
  const [{ rows }] = await rig.engine.query({ text: `range N from 1 to 2500 step 1 | project ${values}` });
  for (const name of names) {
    await rig.engine.congestion;
    rig.engine.ingest(name, rows);
    await rig.engine.durable();
    expect(rig.metric('edgehouse_memory_data_bytes')).toBeLessThan(memoryBytes);
  }
  expect(await rig.rows('union T* | summarize count(), sum(C10)')).toEqual([[765_000, 306 * 1250 * 2501]]);
});

test.each([
  ['5s', 3, 4],
  ['1h', 240, 24],
])('a retention of %s removes a row though every run of %i s ends in a kill', async (period, runSeconds, runs) => {
  let rig = await openRig();
  await rig.execute(`.create table T (N: long)\n.alter-merge table T policy retention softdelete = ${period}`);
  rig.ingest('T', numbers(1));
  await rig.engine.durable();
  for (let run = 0; run < runs; run++) {
    if (run < 2) expect(await rig.count('T')).toBe(1);
    for (let step = 0; step < 12; step++) {
      rig.clock.advance(seconds(runSeconds / 12));
      await turns(20);
    }
    rig = await openRig({ disk: rig.disk.afterKill() });
  }
  await rig.wait(0.1);
  expect(await rig.count('T')).toBe(0);
});

test('a query reads only the columns that it needs', async () => {
  const first = await openRig();
  await first.execute('.set T <| range N from 1 to 20000 step 1 | extend Noise = rand(), Text = tostring(rand())');
  await first.engine.close();
  const rig = await first.afterPowerCut();
  rig.disk.readBytes = 0;
  expect(await rig.column('T | summarize sum(N)')).toEqual([200_010_000]);
  expect(rig.disk.readBytes).toBeLessThan(rig.disk.used / 50);
});

test('a query that is under way reads on while its chunks are merged', async () => {
  let rig = await openRig({ memoryBytes: MEGABYTE });
  await rig.execute('.create table T (N: long)');
  for (let count = 0; count < 3; count++) {
    rig.ingest('T', numbers(10, 10 * count));
    await rig.engine.close();
    rig = await rig.afterPowerCut();
  }
  rig.ingest('T', numbers(10, 30));
  const snapshot = rig.engine.database.table('T').snapshot();
  const query = new Signal();
  rig.engine.reading(query.promise);
  await rig.wait(2 * QUARTER, QUARTER);
  expect(rig.engine.database.table('T').rows.chunks).toHaveLength(1);
  expect([...snapshot.batches(0, [])].map((batch) => batch.column(0).values[0])).toEqual([0n, 10n, 20n, 30n]);
  query.resolve();
  await until(() => chunkPaths(rig.disk).length === 1);
});

describe.each([
  ['in memory', inMemory],
  ['on disk', openRig],
])('a column that widens %s', (_, open) => {
  test.each(['long', 'real'])('to %s keeps its views equal to their queries', async (type) => {
    const rig = await open();
    const queries = [
      'T | summarize sum(V), avg(V), min(V), max(V), count(), dcount(V), percentile(V, 50) by D',
      'T | summarize arg_max(V, *) by D',
      'T | summarize count() by V',
    ];
    await rig.execute('.create table T (D: string, V: int)');
    for (const [index, query] of queries.entries())
      await rig.execute(`.create materialized-view V${index} on table T { ${query} }`);
    await rig.execute(".append T <| datatable (D: string, V: int) ['a', -3, 'a', 5, 'b', int(null)]");
    await rig.execute(`.create-merge table T (V: ${type})`);
    await rig.execute(`.append T <| datatable (D: string, V: ${type}) ['a', 5, 'a', 5000000000, 'b', 1]`);
    for (const [index, query] of queries.entries()) expect(await rig.rows(`V${index}`)).toEqual(await rig.rows(query));
  });

  test('keeps its values, and filters find them', async () => {
    let rig = await open();
    await rig.execute(`.set T <| datatable (A: int, B: int, C: long) [-2147483648, 7, 9007199254740995, int(null), int(null), long(null)]

      .create-merge table T (A: long, B: real, C: real)

      .append T <| print A = 5000000000, B = 0.5, C = 1.5`);
    if (open === openRig) {
      await rig.engine.close();
      rig = await rig.afterPowerCut();
    }
    expect(await rig.rows('T')).toEqual([
      [-(2 ** 31), 7, 2 ** 53 + 4],
      [null, null, null],
      [5e9, 0.5, 1.5],
    ]);
    expect(await rig.column('T | where C >= 9007199254740996.0 | project B')).toEqual([7]);
    await rig.execute('.alter table T (A: real, B: real, C: real)');
    expect(await rig.column('T | top 2 by A | project A / 2')).toEqual([2.5e9, -(2 ** 30)]);
    await expect(rig.execute('.create-merge table T (A: long)')).rejects.toThrow('cannot become a long');
  });
});
