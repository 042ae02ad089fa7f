import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { BatchBuilder } from '../../src/columns/builder.js';
import { VirtualClock } from '../../src/core/clock.js';
import { Signal } from '../../src/core/signal.js';
import { gatherRows, swapRows } from '../../src/references/swap.js';
import { retentionHolds } from '../../src/storage/retention.js';
import { memoryBytesOf, storageKeys } from '../../src/storage/settings.js';
import { NOW } from '../support/kql.js';
import { chunkPaths, inMemory, numbers, openRig, seconds, turns } from './support.js';

const MEGABYTE = 2 ** 20;
const YEAR = 365 * 86_400;
const HOUR_TABLE = '.create table T (N: long)\n.alter-merge table T policy retention softdelete = 1h';

async function prepared(open, script, options) {
  const rig = await open(options);
  await rig.execute(script);
  return rig;
}

describe.each([
  ['in memory', inMemory],
  ['on disk', openRig],
])('retention %s', (_, open) => {
  test('keeps each row of a slow table for its period, and little longer', async () => {
    const rig = await prepared(open, HOUR_TABLE);
    for (let minute = 0; minute < 200; minute++) {
      rig.ingest('T', [[BigInt(minute)]]);
      const [oldest] = await rig.column('T | take 1');
      expect(minute - oldest).toBeGreaterThanOrEqual(Math.min(minute, 59));
      expect(minute - oldest).toBeLessThanOrEqual(65);
      rig.clock.advance(seconds(60));
    }
    await rig.wait(3600);
    expect([await rig.count('T'), rig.metric('edgehouse_expired_rows_total')]).toEqual([0, 200]);
  });

  test('deletes nothing without a policy, and follows one that comes later', async () => {
    const rig = await prepared(open, '.create table T (N: long)');
    rig.ingest('T', numbers(3));
    await rig.wait(YEAR / 10);
    expect(await rig.count('T')).toBe(3);
    await rig.execute('.alter-merge database Any policy retention softdelete = 1d');
    await rig.wait(1);
    expect(await rig.count('T')).toBe(0);
  });

  test.each([YEAR, -YEAR])('is not moved by a step of the clock by %i s', async (offset) => {
    const rig = await prepared(open, HOUR_TABLE);
    rig.ingest('T', numbers(3));
    rig.clock.step(seconds(offset));
    await rig.wait(3599);
    expect(await rig.count('T')).toBe(3);
    await rig.wait(61);
    expect(await rig.count('T')).toBe(0);
  });

  test("removes a view's rows by their last update, apart from its source", async () => {
    const rig = await prepared(
      open,
      `.create table T (N: long)
       .create materialized-view V on table T { T | summarize count() by N }
       .alter-merge materialized-view V policy retention softdelete = 1h`,
    );
    rig.ingest('T', numbers(2));
    await rig.wait(1800);
    rig.ingest('T', numbers(1));
    await rig.wait(1860);
    expect([await rig.rows('V'), await rig.count('T')]).toEqual([[[0, 2]], 3]);
  });

  test('spares the rows that are held', async () => {
    const rig = await prepared(open, HOUR_TABLE);
    const holds = retentionHolds(rig.engine);
    holds.set('forwarder', { table: 'T', firstRow: 2 });
    for (const first of [0, 2]) {
      rig.ingest('T', numbers(2, first));
      await rig.wait(7200);
    }
    expect(await rig.column('T')).toEqual([2, 3]);
    holds.delete('forwarder');
    await rig.wait(60);
    expect(await rig.count('T')).toBe(0);
  });
});

describe('retention and files', () => {
  test('a start with the wrong date deletes nothing, and age goes on from where it was', async () => {
    const rig = await prepared(openRig, HOUR_TABLE);
    rig.ingest('T', numbers(3));
    await rig.wait(1800);
    await rig.engine.close();
    const again = await rig.afterPowerCut({ clock: new VirtualClock(NOW + seconds(YEAR)) });
    await again.wait(1799);
    expect(await again.count('T')).toBe(3);
    await again.wait(61);
    expect(await again.count('T')).toBe(0);
  });

  test('an expiry takes the same rows from chunks that were sealed at other places', async () => {
    const rig = await prepared(openRig, '.create table T (N: long)');
    rig.ingest('T', numbers(10));
    rig.engine.record({ kind: 'tableExpiry', table: 'T', keptRows: 3 });
    expect(await rig.column('T')).toEqual([7, 8, 9]);
  });

  test('the files of expired rows go, but not while a query reads them', async () => {
    const first = await prepared(openRig, HOUR_TABLE);
    first.ingest('T', numbers(200_000));
    await first.engine.close();
    const rig = await first.afterPowerCut();
    const query = new Signal();
    rig.engine.reading(query.promise);
    await rig.wait(3660);
    expect([await rig.count('T'), chunkPaths(rig.disk).length]).toEqual([0, 4]);
    query.resolve();
    await turns();
    expect(chunkPaths(rig.disk)).toEqual([]);
  });
});

describe('the memory budget', () => {
  const memoryBytes = 8 * MEGABYTE;

  test('moves chunks to disk, where queries read them', async () => {
    const rig = await prepared(openRig, '.create table T (N: long)', { memoryBytes });
    const batch = numbers(50_000);
    for (let count = 0; count < 100; count++) {
      rig.ingest('T', batch);
      await rig.engine.congestion;
      expect(rig.metric('edgehouse_memory_data_bytes')).toBeLessThan(memoryBytes);
    }
    expect(await rig.rows('T | summarize count(), sum(N)')).toEqual([[5_000_000, 100 * 25_000 * 49_999]]);
    rig.ingest('T', batch);
    expect(rig.metric('edgehouse_memory_data_bytes')).toBeLessThan(memoryBytes);
  });

  test('seals the tails of many tables before they are full', async () => {
    const names = Array.from({ length: 30 }, (_, index) => `T${index}`);
    const rig = await prepared(openRig, names.map((name) => `.create table ${name} (N: long)`).join('\n'), {
      memoryBytes,
    });
    for (const name of names) {
      rig.ingest(name, numbers(40_000));
      await turns(1);
      await rig.engine.congestion;
    }
    expect(rig.metric('edgehouse_memory_data_bytes')).toBeLessThan(memoryBytes);
    expect(await rig.count('union T*')).toBe(1_200_000);
  });

  test('without a disk, refuses rows until retention makes room', async () => {
    const rig = await prepared(inMemory, HOUR_TABLE, { memoryBytes });
    const batch = numbers(1000);
    let count = 0;
    expect(() => {
      for (; count < 1_000_000; count += batch.length) rig.ingest('T', batch);
    }).toThrow('The memory budget of 8 MB is full');
    expect(count * 16).toBeLessThan(memoryBytes * 1.01);
    expect([await rig.count('T'), rig.metric('edgehouse_refused_total')]).toEqual([count, 1]);
    await rig.wait(3660);
    rig.ingest('T', batch);
    expect(await rig.count('T')).toBe(1000);
  });

  test('refuses rows when views fill it and there is no disk, until they are dropped', async () => {
    const script = '.create table T (N: long)\n.create materialized-view V on table T { T | summarize count() by N }';
    const rig = await prepared(inMemory, script, { memoryBytes });
    for (let count = 0; !rig.engine.refusal && count < 1_000_000; count += 10_000) {
      rig.ingest('T', numbers(10_000, count));
      await turns(2);
    }
    expect(rig.engine.refusal).toMatch(/keep the data on disk/);
    await rig.execute('.drop materialized-view V');
    expect(rig.engine.refusal).toBeUndefined();
  });

  test('sets the memory that a query may hold', async () => {
    const rig = await inMemory({ memoryBytes: 128 * MEGABYTE });
    await expect(rig.rows('range N from 1 to 50000000 step 1 | sort by N | serialize | count')).rejects.toThrow(
      '64 MB',
    );
  });

  test('is written with a unit', async () => {
    expect(['256MB', '1.5 gb', '64MiB'].map((memory) => memoryBytesOf({ memory }) / MEGABYTE)).toEqual([256, 1536, 64]);
    for (const memory of [256, '256', 'lots', '0MB']) {
      expect(storageKeys.memory.safeParse(memory).error.issues[0].message).toMatch('such as 256MB');
    }
    await expect(inMemory({ memoryBytes: 256 })).rejects.toThrow('is in bytes');
  });
});

test('chunks that are stored ahead outlast a checkpoint, and their swap writes none', async () => {
  const rig = await openRig();
  await rig.execute('.create table T (N: long)');
  const table = rig.engine.database.table('T');
  const gather = async (count) => {
    const batches = Readable.from([BatchBuilder.fromRows(table.schema, numbers(count))]);
    return gatherRows(rig.engine.database, table, batches, new AbortController().signal);
  };
  const files = () => chunkPaths(rig.disk);
  const rows = await gather(40_000);
  await rig.engine.storingAhead('T', rows.chunks, async () => {
    await rig.execute('.create table Other (N: long)');
    await turns();
    const stored = files();
    expect(stored).toHaveLength(rows.chunks.length);
    swapRows(rig.engine.database, table, rows);
    await rig.engine.durable();
    expect(files()).toEqual(stored);
  });
  await rig.engine.storingAhead('T', (await gather(10)).chunks, async () => {});
  await rig.execute('.drop table Other');
  await turns();
  expect(files()).toHaveLength(rows.chunks.length);
  expect(await (await rig.afterPowerCut()).column('T | summarize max(N)')).toEqual([39_999]);
});
