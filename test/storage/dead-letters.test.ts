import { describe, expect, it } from 'vitest';
import { Retry } from '../../src/runtime/dead-letters/retry.js';
import { SimulatedDisk } from './simulated-disk.js';
import { inMemory, openRig, turns } from './support.js';

const MEGABYTE = 1024 * 1024;
const PROBLEM = 'table DeadLetters';
const DROPPED = 'edgehouse_dead_letters_dropped_total';

const payloadOf = (n: number, bytes: number) => Buffer.from(`{"N":${n},"Note":"${n}`.padEnd(bytes, 'x').concat('"}'));

/** Letters of one size, a megabyte at a time, each megabyte acknowledged before the next. */
async function post({ engine }, count: number, bytes: number, isStored = false) {
  const origin = { source: 'http', table: 'T', format: 'json', reason: 'Refused.', isStored };
  const first = engine.database.table('DeadLetters').rows.appended;
  for (let n = 1; n <= count; n++) {
    engine.intake.deadLetter({ ...origin, message: { payload: payloadOf(first + n, bytes) } });
    if (n % Math.ceil(MEGABYTE / bytes) !== 0 && n < count) continue;
    await engine.durable();
    await engine.congestion;
    await turns(20);
  }
  await turns();
}

describe('with a data folder', () => {
  it('every letter stays, out of memory and over a power cut, and can be retried', async () => {
    const first = await openRig({ memoryBytes: 32 * MEGABYTE });
    await first.execute('.create table T (N: long)');
    await post(first, 1000, 100_000);
    expect(await first.count('DeadLetters')).toBe(1000);
    expect(first.metric('edgehouse_memory_data_bytes')).toBeLessThan(32 * MEGABYTE);
    expect([first.metric(DROPPED), first.engine.problems.causeOf(PROBLEM)]).toEqual([0, undefined]);
    const second = await first.afterPowerCut();
    expect(await new Retry(second.engine, [], {}).run()).toMatchObject({ stored: 1000, failed: 0 });
    expect(await second.rows('T | summarize dcount(N), max(N)')).toEqual([[1000, 1000]]);
    expect(await second.count('DeadLetters')).toBe(0);
  }, 60_000);

  it('their number has no bound either', async () => {
    const rig = await openRig();
    await post(rig, 130_000, 30);
    expect(await rig.count('DeadLetters')).toBe(130_000);
    expect(await (await rig.afterPowerCut()).count('DeadLetters')).toBe(130_000);
  }, 60_000);

  it('letters stop growing on a nearly full disk, which is a problem until space is freed', async () => {
    const disk = Object.assign(new SimulatedDisk(), { space: () => ({ free, total: 600 * MEGABYTE }) });
    let free = 110 * MEGABYTE;
    const first = await openRig({ disk });
    await post(first, 100, MEGABYTE);
    const dropped = first.metric(DROPPED);
    expect(dropped).toBeGreaterThan(0);
    expect(await first.rows('DeadLetters | summarize count(), min(Id)')).toEqual([[100 - dropped, dropped + 1]]);
    expect(first.engine.problems.causeOf(PROBLEM)).toMatch(`dropped its ${dropped} oldest`);
    await first.engine.close();

    const second = await openRig({ disk });
    expect(second.engine.problems.causeOf(PROBLEM)).toMatch('The disk is nearly full');
    free = 400 * MEGABYTE;
    await second.wait(60);
    expect(second.engine.problems.causeOf(PROBLEM)).toBeUndefined();
  }, 60_000);
});

it.each([
  ['with a data folder', openRig],
  ['in memory', inMemory],
])(
  '%s, old samples go and push out no other letter',
  async (_, open) => {
    const rig = await open();
    for (let round = 0; round < 6; round++) {
      await post(rig, 3, 100);
      await post(rig, 20, MEGABYTE, true);
    }
    expect(await rig.count('DeadLetters | where not(Stored)')).toBe(18);
    const [[samples, newest]] = await rig.rows('DeadLetters | where Stored | summarize count(), max(Id)');
    expect(samples).toBeLessThanOrEqual(48 + 16);
    expect([newest, rig.metric(DROPPED)]).toEqual([138, 0]);
  },
  60_000,
);

it('in memory, the letters that must go are counted, and are a problem until room is made', async () => {
  const rig = await inMemory();
  await post(rig, 100, MEGABYTE);
  const kept = await rig.count('DeadLetters');
  expect(kept).toBeLessThanOrEqual(48 + 16);
  expect(rig.metric(DROPPED)).toBe(100 - kept);
  expect(rig.engine.problems.causeOf(PROBLEM)).toMatch(`dropped its ${100 - kept} oldest`);
  await rig.execute('.delete table DeadLetters records <| DeadLetters | where Id < 95');
  expect([await rig.count('DeadLetters'), rig.engine.problems.causeOf(PROBLEM)]).toEqual([6, undefined]);
}, 60_000);
