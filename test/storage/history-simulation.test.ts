import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { SimulatedDisk } from './simulated-disk.js';
import { chunkPaths, numbers, openRig, seconds, turns, until } from './support.js';

const SEEDS = Array.from({ length: Number(process.env.EDGEHOUSE_SIMULATIONS ?? 2) }, (_, index) => index + 1);

/** Keeps what a power cut, or a kill, would leave after each write, with what `describe` says of that moment. */
function crashesOf(disk, random, describeMoment = () => ({})) {
  const crashes = [];
  disk.onChange = () =>
    crashes.push({ disk: random() < 0.2 ? disk.afterKill() : disk.afterPowerCut(random), ...describeMoment() });
  return crashes;
}

/** Stops, and checks that the folder then has exactly the files of the tables' chunks, each in its table's folder. */
async function expectTidyStop({ engine, disk }) {
  await engine.close();
  const expected = [...engine.database.tables.values()].flatMap(({ name, rows }) =>
    rows.chunks.map(() => name.replace(' ', '%20')),
  );
  const folders = chunkPaths(disk).map((path) => /^\/data\/tables\/(.*)\/\d+\.parquet$/.exec(path)?.[1]);
  expect(folders.sort()).toEqual(expected.sort());
}

test.each(SEEDS)(
  'sealing, merging and renaming lose and repeat no row, wherever the power fails: run %i',
  async (seed) => {
    const random = seededRandom(seed);
    const disk = new SimulatedDisk();
    let rig = await openRig({ disk });
    await rig.execute('.create table T0 (N: long)');
    let [name, sent, acknowledged, hasMerged] = ['T0', 0, 0, false];
    const crashes = crashesOf(disk, random, () => ({ sent, acknowledged }));
    for (let step = 1; step <= 30; step++) {
      const count = 1 + Math.floor(random() * 5);
      rig.ingest(name, numbers(count, sent));
      const total = (sent += count);
      rig.engine.durable().then(() => (acknowledged = total));
      const { chunks } = rig.engine.database.table(name).rows;
      const fate = random();
      if (fate < 0.15) await rig.execute(`.rename table ${name} to ${(name = `T${step}`)}`);
      else if (fate < 0.3) {
        await rig.engine.close();
        rig = await openRig({ disk });
      } else rig.clock.advance(seconds(15 * 60));
      await turns(1 + Math.floor(random() * 60));
      hasMerged ||= rig.engine.database.table(name).rows.chunks.length < chunks.length;
    }
    await expectTidyStop(rig);
    expect([hasMerged, crashes.length > 200]).toEqual([true, true]);
    for (const crash of crashes) {
      const recovered = await openRig({ disk: crash.disk });
      const rows = await recovered.column('union T*');
      expect(rows).toEqual(rows.map((_, index) => index));
      expect(rows.length).toBeGreaterThanOrEqual(crash.acknowledged);
      expect(rows.length).toBeLessThanOrEqual(crash.sent);
      if (random() > 0.15) continue;
      await expectTidyStop(recovered);
      expect(await (await openRig({ disk: crash.disk.afterPowerCut(random) })).column('union T*')).toEqual(rows);
    }
  },
);

test.each(SEEDS)('a view that seals and merges equals its query, wherever the power fails: run %i', async (seed) => {
  const random = seededRandom(seed);
  const options = { disk: new SimulatedDisk(), sealing: { hotBytes: 0, pieceRows: 8 } };
  const rig = await openRig(options);
  const query = 'T | summarize count(), make_list(N) by Key = N % 7';
  await rig.execute(`.create table T (N: long)\n.create materialized-view V on table T { ${query} }`);
  let [sent, acknowledged] = [0, 0];
  const crashes = crashesOf(options.disk, random, () => ({ acknowledged }));
  for (let step = 1; step <= 10; step++) {
    rig.ingest('T', numbers(5, sent));
    const total = (sent += 5);
    rig.engine.durable().then(() => (acknowledged = total));
    void rig.engine.database.fitViews(rig.engine.moment());
    await turns(Math.floor(random() * 20));
    if (step % 2 === 0) await rig.execute(`.alter table T docstring "${step}"`);
  }
  await rig.engine.close();
  expect(rig.engine.database.view('V').layers.length).toBeLessThan(6);
  expect(chunkPaths(options.disk).filter((path) => path.includes('/V-states/'))).toHaveLength(
    rig.engine.database.view('V').chunks.length,
  );
  for (const crash of crashes) {
    const recovered = await openRig({ ...options, disk: crash.disk });
    expect(await recovered.rows('V | order by Key')).toEqual(await recovered.rows(`${query} | order by Key`));
    expect(await recovered.count('T')).toBeGreaterThanOrEqual(crash.acknowledged);
  }
});

describe('a folder of format 1 that a kill left', () => {
  const FIXTURE = join(import.meta.dirname, '..', 'fixtures', 'format-1-history');
  /** What release 0.1.0 was given. It renamed the table and a column between two of its chunks. */
  const ORIGINAL = `range N from 1 to 40 step 1
    | extend Big = N + 9007199254740992, I = iff(N % 3 == 0, int(null), toint(N)), R = N / 4.0, B = N % 2 == 0,
      M = todecimal(N) / 3, T = datetime(0001-01-01) + N * 1tick, Span = N * -1tick,
      Text = iff(N % 4 == 0, '', strcat('ø', N)), G = guid(01234567-89ab-cdef-0123-456789abcdef),
      D = bag_pack('at', datetime(2026-01-01) + N * 1tick, 'list', pack_array(N, 1.0, 'x'))`;
  const EXACTLY = '| project Row = tostring(pack_all()), gettype(D.at), gettype(D.list[1])';

  function oldDisk() {
    const files = readdirSync(FIXTURE, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const paths = files.map(({ parentPath, name }) => join(parentPath, name));
    return SimulatedDisk.holding(paths.map((path) => [join('/data', relative(FIXTURE, path)), readFileSync(path)]));
  }

  const isConverted = (disk) => !chunkPaths(disk).some((path) => path.endsWith('.arrow'));

  async function expectWhole(rig) {
    expect(await rig.rows(`['All types'] ${EXACTLY}`)).toEqual(await rig.rows(`${ORIGINAL} ${EXACTLY}`));
    expect(await rig.column('Other | where isnotnull(ingestion_time())')).toEqual([1, 2, 3]);
  }

  test.each(SEEDS)('migrates whole, wherever the power fails: run %i', async (seed) => {
    const random = seededRandom(seed);
    const disk = oldDisk();
    const crashes = crashesOf(disk, random);
    const rig = await openRig({ disk });
    await expectWhole(rig);
    await until(() => isConverted(disk));
    await expectWhole(rig);
    await expectTidyStop(rig);
    expect(crashes.filter((crash) => !isConverted(crash.disk)).length).toBeGreaterThan(15);
    for (const crash of crashes) {
      const later = crashesOf(crash.disk, random);
      const recovered = await openRig({ disk: crash.disk });
      await expectWhole(recovered);
      await expectTidyStop(recovered);
      await expectWhole(await openRig({ disk: later[Math.floor(random() * later.length)].disk }));
    }
  });

  test('goes on being read while the disk is full, and migrates once there is room', async () => {
    const disk = Object.assign(oldDisk(), { hidesShortage: true });
    disk.capacity = disk.used;
    const rig = await openRig({ disk });
    await rig.wait(10, 5);
    await expectWhole(rig);
    expect(isConverted(disk)).toBe(false);
    disk.capacity = 2 ** 40;
    await rig.wait(30 * 60, 5 * 60);
    await until(() => isConverted(disk));
    await expectWhole(await rig.afterPowerCut());
  });
});
