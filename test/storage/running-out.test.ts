import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { Cursors } from '../../src/forward/cursors.js';
import { inMemory, openRig, seconds } from './support.js';

const MEGABYTE = 2 ** 20;
const CAP = 16 * MEGABYTE;
const ROWS = 8192;
const FIRE = { name: 'fire', table: 'Smoke', property: 'N', when: { isAbove: 0 } };

async function gateway(options, open = openRig) {
  const rig = await open({ memoryBytes: 4 * MEGABYTE, ...options });
  await rig.execute(`
.create table Smoke (N: long)
.create table Noise (N: long, A: real, B: real, C: real, D: real)
.create table Other (N: long, A: real, B: real, C: real, D: real)`);
  rig.addRule(FIRE);
  const random = seededRandom(1);
  const sent = { Noise: 0, Other: 0 };
  return Object.assign(rig, {
    sent,
    mostUsed: 0,
    problems: () => Object.fromEntries(rig.engine.problems.review().map(({ name, cause }) => [name, cause])),
    /** About a quarter of a megabyte that does not compress. Gives false if it is refused. */
    async send(table = 'Noise', pause = 60) {
      const { engine } = rig;
      while (engine.congestion) await engine.congestion;
      if (engine.refusal) return false;
      rig.ingest(
        table,
        Array.from({ length: ROWS }, () => [BigInt(sent[table]++), random(), random(), random(), random()]),
      );
      await engine.durable();
      // The count of synced frames is written first, or its timer would ring all through the pause.
      await rig.wait(0.1, 0.05);
      rig.clock.advance(seconds(pause));
      await engine.durable();
      rig.mostUsed = Math.max(rig.mostUsed, rig.disk.used);
      rig.problems();
      return true;
    },
  });
}

function dropped({ engine }) {
  const metric = [...engine.metrics.all()].find(({ name }) => name === 'edgehouse_dropped_rows_total');
  return Object.fromEntries([...metric.samples()].map(({ labels, value }) => [labels.table, value]));
}

describe('a data folder with a cap', () => {
  test('warns well before it is full, then refuses and deletes nothing, and resumes under a higher cap', async () => {
    const room = { diskBytes: CAP };
    const rig = await gateway({ room });
    let warning: { sent: number; text: string } | undefined;
    for (let refusals = 0; refusals < 3; ) {
      if (!(await rig.send())) await rig.checkpoint().then(() => refusals++);
      const text = rig.problems()['disk space'];
      if (text) warning ??= { sent: rig.sent.Noise, text };
    }
    expect(warning?.text).toMatch(
      /^The data folder \/data, with `disk: 16 MB`, has room for \d MB more, which is about \d+ minutes at the present rate\. Then new rows are refused\. Largest: 'Noise' \d+ MB\. Raise `disk`/,
    );
    expect(warning?.sent).toBeLessThan(0.85 * rig.sent.Noise);
    expect(rig.mostUsed).toBeLessThanOrEqual(CAP);
    expect(rig.mostUsed).toBeGreaterThan(CAP / 2);
    expect(await rig.count('Noise')).toBe(rig.sent.Noise);
    room.diskBytes = 100 * CAP;
    await rig.wait(1);
    expect([rig.engine.refusal, rig.problems()]).toEqual([undefined, {}]);
  });

  test('warns days ahead of slow growth, and not of a level that retention holds', async () => {
    const growing = await gateway({ room: { diskBytes: 2 * CAP } });
    const steady = await gateway({ room: { diskBytes: 2 * CAP } });
    await steady.execute('.alter-merge table Noise policy retention softdelete = 2h');
    for (let hour = 0; hour < 50; hour++) for (const rig of [growing, steady]) await rig.send('Noise', 3600);
    expect(growing.problems()['disk space']).toMatch(/about (\d\d hours|[23] days)/);
    expect(growing.disk.used).toBeLessThan(CAP);
    expect(steady.problems()).toEqual({});
  });

  test('under dropOldest keeps alerting, and counts what goes', async () => {
    const rig = await gateway({ room: { diskBytes: CAP, whenFull: 'dropOldest' } });
    rig.ingest('Smoke', [[0n]]);
    for (let batch = 0; batch < 100; batch++) expect(await rig.send()).toBe(true);
    rig.ingest('Smoke', [[1n]]);
    await rig.engine.durable();
    expect(rig.alerts).toHaveLength(1);
    expect(rig.mostUsed).toBeLessThanOrEqual(CAP);
    const { Noise: gone, ...others } = dropped(rig);
    expect([gone > 0, others, rig.problems()]).toEqual([true, {}, {}]);
    const left = [[rig.sent.Noise - gone, gone, rig.sent.Noise - 1]];
    const query = 'Noise | summarize count(), min(N), max(N)';
    expect(await rig.rows(query)).toEqual(left);
    expect(left[0][0]).toBeGreaterThan(15 * ROWS);
    expect([await (await rig.afterPowerCut()).count('Smoke')]).toEqual([2]);
  });

  test.each(['refuse', 'dropOldest'])(
    'under %s, goes by what rows take on disk and not in memory',
    async (whenFull) => {
      const rig = await gateway({ memoryBytes: 256 * MEGABYTE, room: { diskBytes: CAP, whenFull } });
      await rig.execute('.create table Texts (Text: string)');
      const { engine } = rig;
      for (let batch = 0; batch < 30; batch++) {
        while (engine.congestion) await engine.congestion;
        expect(engine.refusal).toBeUndefined();
        rig.ingest(
          'Texts',
          Array.from({ length: 2048 }, (_, row) => [`${batch} ${row}`.padEnd(400, '.')]),
        );
        await engine.durable();
      }
      expect([await rig.count('Texts'), rig.logged]).toEqual([30 * 2048, []]);
    },
  );

  test('drops unsent rows last, and lists that as a loss', async () => {
    const rig = await gateway({ room: { diskBytes: CAP, whenFull: 'dropOldest' } });
    const [cursor] = new Cursors(rig.engine).arrange([{ table: 'Other', name: 'up' }]);
    for (let batch = 0; batch < 8; batch++) await rig.send('Other');
    for (let batch = 0; batch < 60; batch++) await rig.send('Noise');
    expect([Object.keys(dropped(rig)), cursor.unsent]).toEqual([['Noise'], rig.sent.Other]);
    for (let batch = 0; batch < 60 && !dropped(rig).Other; batch++) expect(await rig.send('Other')).toBe(true);
    expect(await rig.count('Noise')).toBeLessThan(2 * ROWS);
    expect(cursor.unsent).toBe(rig.sent.Other - dropped(rig).Other);
    expect(rig.metric('edgehouse_forward_skipped_rows_total')).toBe(dropped(rig).Other);
    expect(rig.problems()).toEqual({ 'unsent rows of Other': expect.stringContaining('before they were sent') });
  });

  test("drops a view's oldest windows, and spares a table that is joined", async () => {
    const rig = await gateway({ room: { diskBytes: CAP, whenFull: 'dropOldest' } });
    await rig.send('Other');
    await rig.execute(`
.alter-merge table Noise policy retention softdelete = 1m
.create materialized-view Joined on table Smoke { Smoke | lookup Other on N | summarize max(A) by N }
.create materialized-view Windows on table Noise {
  Noise | summarize max(A), max(B), max(C), max(D) by Time = bin(datetime(2020-01-01) + N * 1s, 1s)
}`);
    for (let batch = 0; batch < 70; batch++) expect(await rig.send()).toBe(true);
    await rig.checkpoint();
    expect(Object.keys(dropped(rig))).toEqual(['Windows']);
    const [[count, span]] = await rig.rows('Windows | summarize count(), tolong((max(Time) - min(Time)) / 1s) + 1');
    expect([count + dropped(rig).Windows, span, await rig.count('Other')]).toEqual([rig.sent.Noise, count, ROWS]);
    expect(rig.mostUsed).toBeLessThanOrEqual(CAP);
  });
});

describe('without a data folder', () => {
  test('memory warns before it is full', async () => {
    const rig = await gateway({ memoryBytes: 8 * MEGABYTE }, inMemory);
    while (!rig.problems()['memory space']) expect(await rig.send()).toBe(true);
    expect(rig.problems()['memory space']).toMatch(
      /^The memory budget of 8 MB has room for \d MB more, .* Largest: 'Noise' [67] MB/,
    );
    expect(await rig.send()).toBe(true);
  });

  test('dropOldest keeps the newest rows', async () => {
    const rig = await gateway({ memoryBytes: 8 * MEGABYTE, room: { whenFull: 'dropOldest' } }, inMemory);
    for (let batch = 0; batch < 60; batch++) expect(await rig.send()).toBe(true);
    const gone = dropped(rig).Noise;
    expect(await rig.rows('Noise | summarize count(), min(N)')).toEqual([[rig.sent.Noise - gone, gone]]);
  });
});
