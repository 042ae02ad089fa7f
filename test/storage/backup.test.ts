import { expect, test } from 'vitest';
import { receiveBackup } from '../../src/storage/backup.js';
import { DataFolder } from '../../src/storage/folder.js';
import { encodeFrame } from '../../src/storage/frame.js';
import { SimulatedDisk } from './simulated-disk.js';
import { chunkPaths, inMemory, numbers, openRig } from './support.js';

async function filled() {
  const rig = await openRig();
  await rig.execute(`
.create table ['Hall 2'] (N: long)
.create materialized-view Counts on table ['Hall 2'] { ['Hall 2'] | summarize count() by N }
.append ['Hall 2'] <| range N from 1 to 140000 step 1`);
  return rig;
}

async function copyOf(frames) {
  const disk = new SimulatedDisk();
  const error = await receiveBackup(new DataFolder(disk, '/data'), frames).then(
    () => undefined,
    (reason) => reason,
  );
  return { disk: disk.afterPowerCut(), error };
}

async function framesOf({ engine }) {
  const frames = [];
  for await (const frame of engine.backup()) frames.push(frame);
  return frames;
}

test('a slow backup is of one moment, while checkpoints replace every file', async () => {
  const rig = await filled();
  const changes = [
    () => rig.ingest('Hall 2', numbers(70_000)),
    () => rig.execute(".delete table ['Hall 2'] records <| ['Hall 2'] | where N % 2 == 0"),
    () => rig.execute('.drop materialized-view Counts'),
    () => rig.execute(".rename table ['Hall 2'] to Moved"),
    () => rig.execute('.drop table Moved'),
  ];
  async function* slowly() {
    for await (const frame of rig.engine.backup()) {
      await changes.shift()?.();
      await rig.checkpoint();
      yield frame;
    }
  }
  const { disk, error } = await copyOf(slowly());
  expect([error, changes]).toEqual([undefined, []]);
  const copy = await openRig({ disk });
  expect([await copy.count("['Hall 2']"), await copy.count('Counts'), copy.logged]).toEqual([140_000, 140_000, []]);
  await rig.checkpoint();
  expect([...rig.disk.files.keys()].filter((path) => /parquet|blocks/.test(path))).toEqual([]);
});

test('one that is cut short, garbled or damaged at its source does not open', async () => {
  const rig = await filled();
  const frames = await framesOf(rig);
  const [path] = chunkPaths(rig.disk);
  rig.disk.put(path, rig.disk.read(path).fill(0, 10, 20));
  const streams = [
    [frames.slice(0, -1), 'stopped before'],
    [frames.toSpliced(2, 1), 'damaged on its way'],
    [frames.with(2, Buffer.from(frames[2]).fill(0, 30, 60)), 'damaged on its way'],
    [frames.with(1, encodeFrame(Buffer.from('../elsewhere'), 2)), 'not a backup'],
    [await framesOf(rig), `${path} is damaged`],
  ];
  for (const [stream, reason] of streams) {
    const { disk, error } = await copyOf(stream);
    expect(error.message).toContain(reason);
    await expect(openRig({ disk })).rejects.toThrow('a backup that was cut short');
  }
});

test('a damaged block fails one backup, and is replaced for the next', async () => {
  const rig = await filled();
  await rig.checkpoint();
  const path = [...rig.disk.files.keys()].find((each) => each.endsWith('.blocks'));
  rig.disk.put(path, rig.disk.read(path).fill(0, 30, 90));
  expect((await copyOf(rig.engine.backup())).error.message).toContain('Try again');
  const { disk } = await copyOf(rig.engine.backup());
  expect(await (await openRig({ disk })).count('Counts')).toBe(140_000);
});

test('there is none without a data folder, or while the disk takes no write', async () => {
  const { engine } = await inMemory();
  expect(() => engine.backup()).toThrow('no data folder');
  const rig = await filled();
  await rig.checkpoint();
  rig.disk.capacity = rig.disk.used;
  const { disk, error } = await copyOf(rig.engine.backup());
  expect([error.message, disk.files.size]).toEqual([expect.stringContaining('A checkpoint cannot be written'), 0]);
});
