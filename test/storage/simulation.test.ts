import { isDeepStrictEqual } from 'node:util';
import { beforeEach, expect, test, vi } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { receiveBackup } from '../../src/storage/backup.js';
import { DataFolder } from '../../src/storage/folder.js';
import { futureOf, randomStep, setUp, stateOf } from './scenario.js';
import { SimulatedDisk } from './simulated-disk.js';
import { inMemory, openRig, seconds, turns } from './support.js';

const SEEDS = Number(process.env.EDGEHOUSE_SIMULATIONS ?? 3);
const STEPS = 40;
const origin = 'simulation';

// The intake cuts a batch short after a slow one, by the real time. Each batch draws a seed, so two runs would part ways.
beforeEach(() => void vi.spyOn(performance, 'now').mockReturnValue(0));

/** Gives false if the step was refused. */
async function attempt(step, rig) {
  try {
    await step(rig);
    return true;
  } catch (error) {
    if (error.kind === 'unavailable') return false;
    throw error;
  }
}

const isWhole = ({ files }) => files.size > 0 && !files.has('/data/unfinished-backup');

/** Runs random steps, and keeps what a power cut, or a kill and then a power cut, would leave after each write. */
async function liveRun(seed) {
  const random = seededRandom(seed);
  const disk = new SimulatedDisk();
  const steps = [];
  const crashes = [];
  let acknowledged = 0;
  disk.onChange = () => {
    const wasKilled = random() < 0.2;
    const left = wasKilled ? disk.afterKill() : disk.afterPowerCut(random);
    crashes.push({ disk: left, wasKilled, acknowledged, taken: steps.length });
  };
  const rig = await openRig({ disk, origin, random: seededRandom(seed), checkpointWork: 2000, smallestBlockBytes: 64 });
  const take = async (step) => {
    const { refusal } = rig.engine;
    rig.engine.hearing.review();
    const isTaken = await attempt(step, rig);
    // A full disk is an outage to the rules, so the uninterrupted run has to refuse at the same steps. Both must notice
    // at once, as a gateway's health check would: otherwise the next entry does, and only a run on a disk has pulses.
    const count = steps.push((other) => {
      Object.defineProperty(other.engine, 'refusal', { value: refusal, configurable: true });
      other.engine.hearing.review();
      return attempt(step, other);
    });
    if (!isTaken) return;
    const acknowledge = () => {
      expect(count).toBeGreaterThan(acknowledged);
      acknowledged = count;
    };
    const refused = (error) => expect(error.message).toMatch(/is full/);
    if (random() < 0.7) rig.engine.durable().then(acknowledge, refused);
  };
  const backups = [];
  const unfinished = [];
  /** Nothing waits for it, and the power may fail where it is written too. */
  const backUp = async () => {
    const target = new SimulatedDisk();
    const since = steps.length;
    const cuts = [];
    target.onChange = () => cuts.push(target.afterPowerCut(random));
    try {
      await receiveBackup(new DataFolder(target, '/data'), rig.engine.backup());
      expect(isWhole(target.afterPowerCut())).toBe(true);
    } catch (error) {
      expect(error.message).toMatch(/ENOSPC/);
    }
    for (const disk of cuts) {
      if (isWhole(disk)) crashes.push({ disk, acknowledged: since, taken: steps.length });
      else if (disk.files.size > 0) unfinished.push(disk);
    }
  };
  await take(({ engine }) => setUp(engine));
  disk.hidesShortage = true;
  for (let number = 0; number < STEPS; number++) {
    await turns(1 + Math.floor(random() * 10));
    if (random() < 0.08) disk.capacity = disk.used + Math.floor(random() * 300);
    else if (random() < 0.2) disk.capacity = 2 ** 40;
    await take(randomStep(random, number));
    if (number % 10 === 0) backups.push(backUp());
  }
  disk.capacity = 2 ** 40;
  await turns();
  await take(({ clock }) => clock.advance(seconds(5)));
  await turns(300);
  await Promise.all([...backups, backUp()]);
  expect(rig.engine.refusal).toBeUndefined();
  steps.push(({ engine }) => {
    for (const table of engine.database.tables.keys()) engine.record({ kind: 'seal', table });
  });
  await rig.engine.close();
  crashes.push({ disk: disk.afterPowerCut(), acknowledged: steps.length, taken: steps.length });
  return { steps, crashes, unfinished, random };
}

async function outcomeOf(rig) {
  return { state: await stateOf(rig), future: await futureOf(rig) };
}

async function uninterrupted(seed, steps) {
  const rig = await inMemory({ origin, random: seededRandom(seed) });
  for (const step of steps) await step(rig);
  return outcomeOf(rig);
}

/** An equal one if there is any, and otherwise one that makes the difference easy to read. */
function nearestTo({ state, future }, outcomes) {
  const differences = (other) =>
    Object.keys({ ...state, ...other.state }).filter((key) => !isDeepStrictEqual(state[key], other.state[key])).length +
    (isDeepStrictEqual(future, other.future) ? 0 : 1);
  return outcomes.reduce((best, other) => (differences(other) < differences(best) ? other : best));
}

test.each(Array.from({ length: SEEDS }, (_, index) => index + 1))(
  'each recovery of run %i holds all that was acknowledged, and equals an uninterrupted run',
  async (seed) => {
    const { steps, crashes, unfinished, random } = await liveRun(seed);
    const expected = [];
    for (let count = 0; count <= steps.length; count++) expected.push(await uninterrupted(seed, steps.slice(0, count)));
    expect(unfinished.length).toBeGreaterThan(10);
    for (const disk of unfinished) await expect(openRig({ disk })).rejects.toThrow('a backup that was cut short');
    expect(crashes.length).toBeGreaterThan(50);
    for (const { disk, wasKilled, acknowledged, taken } of crashes) {
      const rig = await openRig({ disk, origin });
      // What one start has shown must survive the next cut, even one that comes at once.
      const again = wasKilled || random() < 0.1 ? disk.afterPowerCut(random) : undefined;
      expect(rig.metric('edgehouse_alerts_total')).toBeUndefined();
      await turns(1);
      const outcome = await outcomeOf(rig);
      const possible = expected.slice(acknowledged, taken + 1);
      expect(outcome).toEqual(nearestTo(outcome, possible));
      if (again) expect(await outcomeOf(await openRig({ disk: again, origin }))).toEqual(outcome);
    }
  },
);
