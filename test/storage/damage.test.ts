import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { FILLER } from '../../src/storage/frame.js';
import { SimulatedDisk } from './simulated-disk.js';
import { numbers, openRig, seconds } from './support.js';

const CHECKPOINT = '/data/checkpoint';
const MARK = '/data/synced';
const CHUNK = '/data/tables/T/0000000001.parquet';

/** A folder whose log has five frames of one row each, after a checkpoint of `stored` rows. */
async function crashed(stored = 0) {
  const first = await openRig();
  await first.execute('.create table T (N: long)');
  first.ingest('T', numbers(stored));
  await first.engine.close();
  const rig = await first.afterPowerCut();
  const logOf = () => [...rig.disk.contents()].findLast(([path]) => path.endsWith('.log'));
  const ends = [];
  for (const row of numbers(5, stored)) {
    rig.ingest('T', [row]);
    await rig.engine.durable();
    ends.push(logOf()[1].length);
  }
  const [log, bytes] = logOf();
  await rig.wait(0.1);
  const contents = rig.disk.contents();
  /** A disk with one file changed or, with no bytes, gone. A power cut can take the mark of what was synced. */
  const changed = (path, replacement, { isMarked = false } = {}) =>
    SimulatedDisk.holding(
      [...new Map([...contents, [path, replacement]])].filter(([name, kept]) => kept && (isMarked || name !== MARK)),
    );
  return { log, bytes, ends, contents, changed };
}

function flipped(bytes, at) {
  const copy = Buffer.from(bytes);
  copy[at] ^= 0x10;
  return copy;
}

async function expectRefusal(disk, ...parts) {
  const before = disk.contents();
  const error = await openRig({ disk }).catch((thrown) => thrown);
  for (const part of parts) expect(error.message).toContain(part);
  expect(isDeepStrictEqual(disk.contents(), before)).toBe(true);
  expect(disk.isLocked).toBe(false);
}

describe('the log', () => {
  test('cut at any byte, gives the frames before the cut, says so, and goes on', async () => {
    const { log, bytes, ends, changed } = await crashed();
    for (let length = 0; length <= bytes.length; length++) {
      const rig = await openRig({ disk: changed(log, bytes.subarray(0, length)) });
      const whole = [0, 1, 2, 3, 4].filter((frame) => ends[frame] <= length);
      expect(await rig.column('T')).toEqual(whole);
      const isTorn = length > 0 && !ends.includes(length);
      expect(rig.logged).toEqual(isTorn ? [expect.stringMatching(`^warn: Cut a torn tail .* ${log}`)] : []);
      rig.ingest('T', [[9n]]);
      await rig.engine.durable();
      expect(await (await rig.afterPowerCut()).column('T')).toEqual([...whole, 9]);
    }
  });

  test.each([0, 0xff])('with a tail of bytes %i, loses nothing', async (filling) => {
    const { log, bytes, changed } = await crashed();
    const rig = await openRig({ disk: changed(log, Buffer.concat([bytes, Buffer.alloc(4096, filling)])) });
    expect(await rig.count('T')).toBe(5);
  });

  test('damaged at any byte before its last frame, stops the start with a way forward that works', async () => {
    const { log, bytes, ends, changed } = await crashed();
    for (let at = 0; at < ends[3]; at++) {
      const sound = ends.findLast((end) => end <= at) ?? 0;
      await expectRefusal(changed(log, flipped(bytes, at)), log, `truncate -s ${sound} `);
    }
    expect(await (await openRig({ disk: changed(log, bytes.subarray(0, ends[1])) })).count('T')).toBe(2);
  });

  test('keeps the bytes that it cuts, and does not claim that nothing was lost', async () => {
    const { log, bytes, ends, changed } = await crashed();
    const zeroed = Buffer.from(bytes).fill(0, ends[1] + 20);
    const rig = await openRig({ disk: changed(log, zeroed) });
    expect(rig.disk.read(`${log}.cut`)).toEqual(zeroed.subarray(ends[1]));
    expect(rig.logged).toEqual([expect.stringMatching(`kept in ${log}.cut.*so does damage`)]);
  });

  test.each([
    ['zeroed', (bytes, from) => Buffer.from(bytes).fill(0, from)],
    ['overwritten with filler', (bytes, from) => Buffer.from(bytes).fill(FILLER, from)],
    ['cut off', (bytes, from) => bytes.subarray(0, from)],
  ])('whose synced end was %s, stops the start with a way forward that tells of the loss', async (_, spoil) => {
    const { log, bytes, ends, changed } = await crashed();
    const marked = (replacement) => changed(log, replacement, { isMarked: true });
    await expectRefusal(marked(spoil(bytes, ends[1] + 3)), log, 'lacks 3 writes', `truncate -s ${ends[1]} `);
    const rig = await openRig({ disk: marked(bytes.subarray(0, ends[1])) });
    expect(await rig.count('T')).toBe(2);
    expect(rig.engine.problems.review()).toMatchObject([{ name: 'log', cause: expect.stringContaining('3 writes') }]);
    await rig.wait(1);
    expect((await rig.afterPowerCut()).engine.problems.review()).toEqual([]);
  });

  test('that was emptied stops the start until the mark is removed', async () => {
    const { log, changed } = await crashed();
    await expectRefusal(changed(log, Buffer.alloc(0), { isMarked: true }), log, 'is empty', `remove ${MARK}`);
    expect(await (await openRig({ disk: changed(log, Buffer.alloc(0)) })).count('T')).toBe(0);
  });

  test('torn in a last frame that was synced, starts and tells of the loss', async () => {
    const { log, bytes, changed } = await crashed();
    const rig = await openRig({ disk: changed(log, bytes.subarray(0, -1), { isMarked: true }) });
    expect(await rig.count('T')).toBe(4);
    expect(rig.engine.problems.review()).toMatchObject([{ name: 'log', isLoss: true }]);
  });

  test('that lacks a frame or a segment stops the start', async () => {
    const { log, bytes, ends, changed } = await crashed();
    await expectRefusal(changed(log, bytes.subarray(ends[0])), log, 'does not follow');
    await expectRefusal(changed(log, undefined), log, 'is missing');
  });
});

describe('a busy log', () => {
  const logBytesOf = (disk) => [...disk.contents()].findLast(([path]) => path.endsWith('.log'));

  /** Syncs rows one by one. `progress.acknowledged` counts them. */
  async function synced(rig, count, pause = 0, progress = { acknowledged: 0 }) {
    await rig.execute('.create table T (N: long)');
    for (const row of numbers(count)) {
      rig.ingest('T', [row]);
      await rig.engine.durable();
      progress.acknowledged++;
      rig.clock.advance(seconds(pause));
    }
    return rig;
  }

  test('makes room ahead, which a quiet one does not, and which is no torn tail', async () => {
    const [busy, quiet] = [await synced(await openRig(), 40), await synced(await openRig(), 40, 0.02)];
    expect(logBytesOf(busy.disk)[1].at(-1)).toBe(FILLER);
    expect(logBytesOf(quiet.disk)[1].includes(Buffer.alloc(8, FILLER))).toBe(false);
    const again = await busy.afterPowerCut();
    expect([await again.count('T'), again.logged]).toEqual([40, []]);
  });

  test('holds all that was acknowledged, wherever the power fails', async () => {
    const [disk, random, progress] = [new SimulatedDisk(), seededRandom(1), { acknowledged: 0 }];
    const crashes = [];
    disk.onChange = () =>
      progress.acknowledged > 10 && crashes.push([disk.afterPowerCut(random), progress.acknowledged]);
    await synced(await openRig({ disk }), 100, 0, progress);
    for (const [left, acknowledged] of crashes) {
      const rows = await (await openRig({ disk: left })).column('T');
      expect([acknowledged, acknowledged + 1]).toContain(rows.length);
      expect(rows).toEqual(rows.map((_, index) => index));
    }
  });

  test('damaged in the room that it made, stops the start or reports the cut', async () => {
    const { disk } = await synced(await openRig(), 40);
    const [log, bytes] = logBytesOf(disk);
    const end = bytes.indexOf(Buffer.alloc(8, FILLER));
    const changed = (replacement) => SimulatedDisk.holding([...disk.contents(), [log, replacement]]);
    await expectRefusal(changed(flipped(bytes, end - 100)), log, 'is damaged');
    const zeroed = await openRig({ disk: changed(Buffer.from(bytes).fill(0, end - 100)) });
    expect(zeroed.logged).toEqual([expect.stringContaining('Cut a torn tail')]);
  });

  test('goes on without the room where the disk has none for it', async () => {
    // With that of the table, the next sync is the sixteenth, which makes room.
    const rig = await synced(await openRig(), 14);
    Object.assign(rig.disk, { hidesShortage: true, capacity: rig.disk.used + 200 });
    rig.ingest('T', [[14n]]);
    await expect(rig.engine.durable()).rejects.toThrow('is full');
    await rig.wait(2, 1);
    expect(await (await rig.afterPowerCut()).count('T')).toBe(15);
  });
});

describe('the checkpoint', () => {
  test('damaged, cut short, empty or missing, stops the start', async () => {
    const { contents, changed } = await crashed(3);
    const bytes = contents.get(CHECKPOINT);
    for (let at = 0; at < bytes.length; at += 7) {
      await expectRefusal(changed(CHECKPOINT, flipped(bytes, at)), CHECKPOINT);
      await expectRefusal(changed(CHECKPOINT, bytes.subarray(0, at)), CHECKPOINT, 'Nothing was deleted');
    }
    await expectRefusal(changed(CHECKPOINT, undefined), CHECKPOINT, 'is missing');
  });

  test('of a later format is left alone', async () => {
    const { changed } = await crashed();
    await expectRefusal(changed(CHECKPOINT, Buffer.from('edgehouse format 12\n')), 'has format 12');
  });
});

describe('a chunk file', () => {
  test('damaged, cut short or missing, stops the start until it is given up', async () => {
    const { contents, changed } = await crashed(65_540);
    const bytes = contents.get(CHUNK);
    for (let at = 0; at < bytes.length; at += 3)
      await expectRefusal(changed(CHUNK, flipped(bytes, at)), CHUNK, 'is damaged', '.lost');
    await expectRefusal(changed(CHUNK, bytes.subarray(1)), CHUNK, 'has the wrong size');
    const disk = changed(CHUNK, undefined);
    await expectRefusal(disk, CHUNK, 'is missing');
    disk.put(`${CHUNK}.lost`, bytes);
    const rig = await openRig({ disk });
    expect(await rig.count('T')).toBe(9);
    expect(rig.logged).toEqual([`warn: Going on without the rows of ${CHUNK}.`]);
  });

  test('damaged later, fails the queries that read it and nothing else', async () => {
    const { contents } = await crashed(65_540);
    const rig = await openRig({ disk: SimulatedDisk.holding(contents) });
    rig.disk.put(CHUNK, flipped(contents.get(CHUNK), 30));
    await expect(rig.rows('T | summarize sum(N)')).rejects.toThrow(`${CHUNK} is damaged`);
    expect(await rig.column('T | where N > 65542')).toEqual([65_543, 65_544]);
    expect(rig.engine.problems.review()).toMatchObject([{ name: 'data', cause: expect.stringContaining(CHUNK) }]);
    await rig.execute('.drop table T');
    await rig.wait(1);
    expect(rig.engine.problems.review()).toEqual([]);
  });
});
