import { describe, expect, test } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { seededRandom } from '../../src/core/random.js';
import { Signal } from '../../src/core/signal.js';
import { NOW } from '../support/kql.js';
import { numbers, openRig, seconds, turns } from './support.js';

const DAY = 86_400;

async function withTable(options) {
  const rig = await openRig(options);
  await rig.execute('.create table T (N: long)');
  await turns();
  return rig;
}

async function withRule(rule) {
  const rig = await withTable();
  rig.addRule({ name: 'rule', table: 'T', ...rule });
  await rig.engine.durable();
  return rig;
}

/** Holds back the syncs of some files until the signal is resolved. */
function stall(disk, pattern) {
  const signal = new Signal();
  disk.beforeSync = (path) => pattern.test(path) && signal.promise;
  return signal;
}

const survivors = async (rig) => (await rig.afterPowerCut()).count('T');

/** Creating the table took one. */
const syncsSinceTable = (rig) => rig.metric('edgehouse_log_syncs_total') - 1;

describe('syncing', () => {
  test('nothing is acknowledged before its sync, and one sync covers all that gathered meanwhile', async () => {
    const rig = await withTable();
    const sync = stall(rig.disk, /log$/);
    const acknowledged = [];
    for (const row of numbers(50)) {
      rig.ingest('T', [row]);
      rig.engine.durable().then(() => acknowledged.push(Number(row[0])));
      await turns(3);
    }
    expect(acknowledged).toEqual([]);
    sync.resolve();
    await turns();
    expect(acknowledged).toEqual(await rig.column('T'));
    expect(syncsSinceTable(rig)).toBe(2);
    expect(await survivors(rig)).toBe(50);
  });

  test('rows that nobody waits for are synced within a second, together', async () => {
    const rig = await withTable();
    for (const row of numbers(7)) {
      rig.ingest('T', [row]);
      await rig.wait(0.1);
    }
    expect(rig.metric('edgehouse_log_lag_seconds')).toBeCloseTo(0.7);
    await rig.wait(0.2);
    expect([syncsSinceTable(rig), await survivors(rig)]).toEqual([1, 7]);
  });

  test('a slow disk pushes back on senders', async () => {
    const rig = await withTable();
    await rig.execute('.create table Texts (Text: string)');
    const sync = stall(rig.disk, /./);
    let sent = 0;
    for (; !rig.engine.congestion && sent < 100; sent++) rig.ingest('Texts', [[String(sent).repeat(2 ** 19)]]);
    expect(sent).toBeLessThan(40);
    const { congestion } = rig.engine;
    sync.resolve();
    await congestion;
    expect(rig.engine.congestion).toBeUndefined();
  });

  test('a checkpoint shortens the log and holds up no acknowledgement', async () => {
    const rig = await withTable();
    const checkpoint = stall(rig.disk, /checkpoint/);
    const batch = numbers(50_000);
    for (let count = 0; count < 35; count++) {
      rig.ingest('T', batch);
      await rig.engine.durable();
    }
    const logBytes = async () => [...(await rig.disk.list('/data/log')).values()].reduce((sum, size) => sum + size);
    const before = await logBytes();
    expect(await survivors(rig)).toBe(1_750_000);
    checkpoint.resolve();
    await expect.poll(logBytes, { timeout: 30_000 }).toBeLessThan(before / 4);
    expect(await survivors(rig)).toBe(1_750_000);
  });

  test('rows that only feed a policy are not logged', async () => {
    const rig = await withTable();
    await rig.execute(`.create table Raw (Text: string)
      .alter-merge table Raw policy retention softdelete = 0s
      .alter table T policy update @'[{"IsEnabled":true,"IsTransactional":true,"Source":"Raw","Query":"Raw | project strlen(Text)"}]'`);
    const before = rig.disk.used;
    rig.ingest('Raw', [['x'.repeat(10_000)]]);
    await rig.engine.durable();
    expect(rig.disk.used - before).toBeLessThan(100);
    expect(await (await rig.afterPowerCut()).column('T')).toEqual([10_000]);
  });

  test('two paths of a cascade into one table are both recovered', async () => {
    const rig = await withTable();
    await rig.execute(`.create table Both (N: long)
      .alter table Both policy update @'[{"IsEnabled":true,"Source":"T","Query":"T"},{"IsEnabled":true,"Source":"T","Query":"T | project -N"}]'`);
    rig.ingest('T', numbers(2, 1));
    await rig.engine.durable();
    expect(await (await rig.afterPowerCut()).column('Both')).toEqual([1, 2, -1, -2]);
  });

  test('chunks keep their rows through changes of schema and restarts', async () => {
    const rig = await withTable();
    rig.ingest('T', numbers(3));
    await rig.execute('.alter-merge table T (Text: string)\n.rename column T.N to M');
    rig.ingest('T', [[3n, 'new']]);
    await rig.engine.durable();
    expect(await (await rig.afterPowerCut()).rows('T | where M > 1')).toEqual([
      [2, ''],
      [3, 'new'],
    ]);
  });
});

describe('a full disk', () => {
  test('takes rows again once a checkpoint has freed the log', async () => {
    const rig = await openRig();
    await rig.execute('.create table T (S: string)\n.alter-merge table T policy retention softdelete = 1s');
    for (const [n] of numbers(50)) rig.ingest('T', [[String(n).padEnd(10_000, 'x')]]);
    await rig.engine.durable();
    await rig.wait(5, 1);
    // All that takes space now is the log.
    rig.disk.capacity = rig.disk.used + 20_000;
    expect(rig.metric('edgehouse_disk_free_bytes')).toBe(20_000);
    expect(rig.engine.refusal).toContain('nearly full');
    await rig.wait(40, 1);
    expect(rig.engine.refusal).toBeUndefined();
    expect(rig.engine.problems.review()).toEqual([]);
  });

  test('is refused early, with room left to checkpoint, and ingestion resumes by itself', async () => {
    const rig = await withTable();
    rig.disk.capacity = 6 * 2 ** 20;
    const random = seededRandom(1);
    let count = 0;
    for (; !rig.engine.refusal && count < 2_000_000; count += 10_000) {
      // Numbers in a row would compress to nothing.
      rig.ingest(
        'T',
        Array.from({ length: 10_000 }, () => [BigInt(random() * 2 ** 53)]),
      );
      await rig.engine.durable();
    }
    expect(rig.engine.refusal).toMatch(/nearly full/);
    expect(() => rig.ingest('T', [[1n]])).toThrow(/nearly full/);
    await expect(rig.execute('.ingest inline into table T <| 1')).rejects.toThrow(/nearly full/);
    expect(await survivors(rig)).toBe(count);
    await rig.execute('.alter-merge table T policy retention softdelete = 1m');
    await rig.wait(70, 5);
    expect(rig.engine.refusal).toBeUndefined();
    expect(rig.disk.used).toBeLessThan(10_000);
  });

  test.each([
    [
      'fills without warning',
      (disk) => Object.assign(disk, { hidesShortage: true, capacity: disk.used + 5 }),
      /is full/,
    ],
    ['fails to sync', (disk) => Object.assign(disk, { beforeSync: () => Promise.reject(new Error('EIO')) }), /EIO/],
  ])('that %s acknowledges nothing until it works again', async (_, breakDisk, reason) => {
    const rig = await withTable();
    breakDisk(rig.disk);
    rig.ingest('T', numbers(3));
    await expect(rig.engine.durable()).rejects.toThrow(reason);
    await rig.wait(10, 1);
    expect(rig.engine.refusal).toMatch(reason);
    expect([await rig.count('T'), await survivors(rig)]).toEqual([3, 0]);
    Object.assign(rig.disk, { capacity: 2 ** 40, beforeSync: () => {} });
    await rig.wait(4, 1);
    rig.ingest('T', numbers(1));
    await rig.engine.durable();
    expect(await survivors(rig)).toBe(4);
    expect(rig.logged).toEqual([expect.stringMatching(reason), 'info: The disk takes data again.']);
  });

  test('fails a close only if something is left unstored, and is no obstacle to a start', async () => {
    const rig = await withTable();
    rig.ingest('T', numbers(3));
    await rig.engine.durable();
    rig.disk.capacity = rig.disk.used;
    await rig.engine.close();
    const again = await openRig({ disk: rig.disk });
    expect([await again.count('T'), again.engine.refusal]).toEqual([3, expect.stringMatching(/full/)]);
    again.engine.ledger('notes').set('key', 1);
    await expect(again.engine.close()).rejects.toThrow(/is full/);
  });
});

describe('rules over a restart', () => {
  test('an alert is not raised again, and its all-clear still comes', async () => {
    const rig = await withRule({ property: 'N', when: { increasesAbove: 5 }, notifyResolved: true });
    rig.ingest('T', [[1n], [9n]]);
    await rig.engine.durable();
    const again = await rig.afterPowerCut();
    again.ingest('T', [[9n], [2n]]);
    expect(again.alerts.map(({ state }) => state)).toEqual(['resolved']);
    expect(await again.column('Alerts | where state == "firing" | project id')).toEqual([rig.alerts[0].id]);
  });

  test('time switched off is not silence, and a source that is dead since the start is noticed', async () => {
    const rig = await withRule({ when: { noPresenceOfData: '5m' } });
    rig.ingest('T', [[1n]]);
    await rig.wait(100);
    await rig.engine.close();
    const again = await rig.afterPowerCut({ clock: new VirtualClock(NOW + seconds(30 * DAY)) });
    await again.wait(199);
    expect(again.alerts).toHaveLength(0);
    await again.wait(1);
    expect(again.alerts).toHaveLength(1);
  });

  test("a crash after an idle spell loses little of a timer's progress, and idling writes little", async () => {
    const rig = await withRule({ property: 'N', when: { isAbove: 0 }, andStays: '1h' });
    rig.ingest('T', [[1n]]);
    await rig.wait(3000, 10);
    expect(rig.metric('edgehouse_log_syncs_total')).toBeLessThan(20);
    const again = await rig.afterPowerCut();
    await again.wait(599);
    expect(again.alerts).toHaveLength(0);
    await again.wait(100);
    expect(again.alerts).toHaveLength(1);
  });

  test.each([DAY, -DAY])('a step of the clock by %i s neither fires nor starves a timer', async (offset) => {
    const rig = await withRule({ when: { noPresenceOfData: '1m' } });
    rig.ingest('T', [[1n]]);
    rig.clock.step(seconds(offset));
    await rig.wait(59);
    expect(rig.alerts).toHaveLength(0);
    await rig.wait(1);
    expect(rig.alerts).toHaveLength(1);
  });
});

test('the alert of a timer is synced at once, so that a crash does not raise it again', async () => {
  const rig = await withTable();
  rig.addRule({ name: 'quiet', table: 'T', when: { noPresenceOfData: '1s' } });
  rig.ingest('T', numbers(1));
  await rig.engine.durable();
  await rig.wait(1);
  expect(rig.alerts).toHaveLength(1);
  const again = await rig.afterPowerCut();
  await again.wait(5, 1);
  expect([await again.count('Alerts'), again.alerts]).toEqual([1, []]);
});
