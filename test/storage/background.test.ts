import { expect, test, vi } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { chunkPaths, numbers, openRig, turns, until } from './support.js';

test('a full chunk gets its file before any checkpoint, and a power cut then doubles no row', async () => {
  const rig = await openRig();
  await rig.execute('.create table T (N: long)');
  const checkpoints = rig.metric('edgehouse_checkpoints_total');
  rig.ingest('T', numbers(limits.chunkRows + 1));
  await rig.engine.durable();
  await until(() => chunkPaths(rig.disk).length === 1);
  await turns();
  expect(rig.metric('edgehouse_checkpoints_total')).toBe(checkpoints);
  const next = await rig.afterPowerCut();
  expect(await next.count('T')).toBe(limits.chunkRows + 1);
  await next.engine.close();
  expect(chunkPaths(next.disk)).toHaveLength(2);
});

test('each scrape of the metrics asks the disk for its room once', async () => {
  const { engine, disk, metric } = await openRig();
  await turns();
  const space = vi.spyOn(disk, 'space');
  for (const each of engine.metrics.all()) Array.from(each.samples());
  expect(space).toHaveBeenCalledOnce();
  await turns(1);
  disk.capacity = 2 ** 30;
  expect(metric('edgehouse_disk_free_bytes')).toBe(2 ** 30 - disk.used);
});
