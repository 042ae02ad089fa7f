import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { SimulatedDisk } from './simulated-disk.js';
import { chunkPaths, numbers, openRig, turns, until } from './support.js';

const MEGABYTE = 2 ** 20;
const ROWS = 8192;
const SEEDS = Array.from({ length: Number(process.env.EDGEHOUSE_SIMULATIONS ?? 1) }, (_, index) => index + 1);

const chunksOf = ({ engine: { database } }) => [
  ...database.table('T').rows.chunks,
  ...[...database.views.values()].flatMap(({ chunks }) => chunks),
];
const isRewritten = (rig) =>
  !chunksOf(rig).some(({ thinning }) => thinning) && rig.engine.recorder.journal.checkpoints.isIdle;

/** Adds rows that do not compress, a quarter of a megabyte at a time, until it has this many or they are refused. */
async function fill(rig, mostRows) {
  const { engine } = rig;
  const random = seededRandom(1);
  await rig.execute('.create table T (N: long, A: real, B: real, C: real, D: real)');
  let sent = 0;
  while (sent < mostRows) {
    while (engine.congestion) await engine.congestion;
    if (engine.refusal) await rig.checkpoint();
    if (engine.refusal) break;
    rig.ingest(
      'T',
      Array.from({ length: ROWS }, () => [BigInt(sent++), random(), random(), random(), random()]),
    );
    engine.record({ kind: 'seal', table: 'T' });
    await rig.checkpoint();
  }
  return sent;
}

describe('a deletion that touches every file', () => {
  test('holds no rows in memory, also when a start repeats it', async () => {
    const rig = await openRig({ memoryBytes: 2 * MEGABYTE });
    const sent = await fill(rig, 20 * ROWS);
    const stalled = new Promise(() => {});
    rig.disk.beforeSync = (path) => (path.endsWith('.log') ? undefined : stalled);
    await rig.execute('.delete table T records <| T | where N % 4 == 0');
    await rig.execute('.delete table T records <| T | where N % 4 == 1');
    for (const each of [rig, await rig.afterPowerCut()]) {
      expect(each.metric('edgehouse_memory_data_bytes')).toBeLessThan(2 * MEGABYTE);
      expect(await each.rows('T | summarize count(), min(N % 4), max(N)')).toEqual([[sent / 2, 2, sent - 1]]);
    }
  });

  test('frees a full disk, which has no room for a copy of the table', async () => {
    const disk = Object.assign(new SimulatedDisk(), { capacity: 8 * MEGABYTE });
    const rig = await openRig({ disk });
    const sent = await fill(rig, Number.POSITIVE_INFINITY);
    const full = disk.used;
    expect(full).toBeGreaterThan(0.8 * disk.capacity);
    await rig.execute('.delete table T records <| T | where N % 4 == 0');
    await until(() => isRewritten(rig));
    expect(disk.used).toBeLessThan(0.8 * full);
    expect([rig.engine.refusal, await (await rig.afterPowerCut()).count('T')]).toEqual([undefined, 0.75 * sent]);
  });

  test('costs no other rows under dropOldest', async () => {
    const rig = await openRig({ room: { diskBytes: 16 * MEGABYTE, whenFull: 'dropOldest' } });
    const sent = await fill(rig, 32 * ROWS);
    await rig.execute(`.delete table T records <| T | where N % ${ROWS} == 0`);
    await until(() => isRewritten(rig));
    expect(await rig.count('T')).toBe(sent - 32);
  });
});

test.each(SEEDS)('deleted rows stay gone and the others stay, wherever the power fails: run %i', async (seed) => {
  const random = seededRandom(seed);
  const options = { disk: new SimulatedDisk(), sealing: { hotBytes: 0, pieceRows: 16 } };
  const rig = await openRig(options);
  await rig.execute(
    '.create table T (N: long)\n.create materialized-view V on table T { T | summarize make_list(N) by N }',
  );
  for (let first = 0; first < 40; first += 20) {
    rig.ingest('T', numbers(20, first));
    rig.engine.record({ kind: 'seal', table: 'T' });
    await rig.engine.database.fitViews(rig.engine.moment());
  }
  await rig.checkpoint();
  const contentsOf = async (each) => [await each.column('T'), await each.column('V | project N | order by N asc')];
  const states = [await contentsOf(rig)];
  const crashes = [];
  let hasThinnedPiece = false;
  options.disk.onChange = () => crashes.push({ disk: options.disk.afterPowerCut(random), done: states.length - 1 });
  for (const [step, divisor] of [7, 7, 3, 3].entries()) {
    const [kind, name] = step % 2 === 0 ? ['table', 'T'] : ['materialized-view', 'V'];
    await rig.execute(`.delete ${kind} ${name} records <| ${name} | where N % ${divisor} == 1`);
    hasThinnedPiece ||= rig.engine.database.view('V').chunks.some(({ thinning }) => thinning);
    const last = states.at(-1);
    states.push(
      last.with(
        step % 2,
        last[step % 2].filter((value) => value % divisor !== 1),
      ),
    );
    await turns(Math.floor(random() * 30));
  }
  await until(() => isRewritten(rig));
  expect([hasThinnedPiece, await contentsOf(rig)]).toEqual([true, states.at(-1)]);
  expect(chunkPaths(options.disk)).toHaveLength(chunksOf(rig).length);
  for (const { disk, done } of crashes) {
    const recovered = await openRig({ ...options, disk });
    expect(states.slice(done, done + 2)).toContainEqual(await contentsOf(recovered));
    if (random() < 0.2) await until(() => isRewritten(recovered));
  }
});
