import { describe, expect, it } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_DAY, TICKS_PER_SECOND } from '../../src/core/types.js';
import { Engine } from '../../src/runtime/engine.js';
import { previewLimits, previewRule } from '../../src/server/console/preview.js';
import { formatIsoDatetime } from '../../src/values/datetime.js';
import { NOW } from '../support/kql.js';

async function start() {
  const clock = new VirtualClock(NOW);
  const engine = new Engine({ clock }).start();
  await engine.execute({ text: '.create table T (Device: string, C: long)' });
  const inlet = engine.inlet({ source: 'test', table: 'T', format: 'json' });
  const send = (rows: object[]) => {
    engine.accept(inlet, { payload: Buffer.from(JSON.stringify(rows)) });
    return engine.durable();
  };
  return { clock, engine, send };
}

const WATCH = { name: 'rule', table: 'T', splitColumn: 'Device', property: 'C' };

describe('the preview of a rule', () => {
  it("has the alerts that it raised live on a view's finished windows", async () => {
    const { clock, engine, send } = await start();
    await engine.execute({
      text: `.alter-merge table T (At: datetime)
.create materialized-view Tens on table T { T | summarize C = max(C) by Device, Start = bin(At, 10s) }`,
    });
    const rule = { ...WATCH, table: 'Tens', timeColumn: 'Start', finishedAfter: '5s', when: { increasesAbove: 80 } };
    const live: object[] = [];
    engine.editRules({ verb: 'add', definition: rule });
    engine.events.on('alerts', (alerts) => {
      for (const { time, object, message } of alerts) live.unshift({ time: formatIsoDatetime(time), object, message });
    });
    // The last window is above the limit too, but has not finished.
    for (const C of [1, 90, 2, 91, 3, 92]) {
      clock.advance(10n * TICKS_PER_SECOND);
      await send([{ Device: 'a', C, At: formatIsoDatetime(clock.now()) }]);
    }
    expect(live).toHaveLength(2);
    expect((await previewRule(engine, rule)).alerts).toEqual(live);
  });

  it.each([
    { when: { increasesAbove: 80 } },
    { when: { isAbove: 50 }, andStays: '5500ms' },
    { when: { isAbove: 70 }, everyNthTime: { n: 2, within: '10s' }, suppressFor: '20s' },
    { when: { noPresenceOfData: '9500ms' } },
    { when: { isAbove: 60 }, summarize: { function: 'average' as const, window: '10s' } },
  ])('has the alerts that it raised live: %j', async (keys) => {
    const { clock, engine, send } = await start();
    const rule = { ...WATCH, ...keys };
    const live: object[] = [];
    engine.editRules({ verb: 'add', definition: rule });
    engine.events.on('alerts', (alerts) => {
      for (const { time, object, message } of alerts) live.unshift({ time: formatIsoDatetime(time), object, message });
    });
    const random = seededRandom(7);
    const below = (limit: number) => Math.floor(random() * limit);
    for (let step = 0; step < 150; step++) {
      await send(Array.from({ length: 1 + below(3) }, () => ({ Device: `d${below(4)}`, C: below(100) })));
      clock.approach(clock.now() + BigInt(1 + below(3)) * TICKS_PER_SECOND);
    }
    clock.advance(1n);
    const preview = await previewRule(engine, rule);
    expect(live.length).toBeGreaterThan(5);
    expect(preview).toMatchObject({ total: live.length, isComplete: true, since: formatIsoDatetime(NOW) });
    expect(preview.alerts).toEqual(live.slice(0, previewLimits.shownAlerts));
    expect(engine.database.table('Alerts').rows.length).toBe(live.length);
  });

  it('judges only the newest rows', async () => {
    const { engine } = await start();
    const last = previewLimits.rows + 11;
    await engine.execute({ text: `.append T <| range C from 1 to ${last} step 1 | project Device = "a", C` });
    expect(await previewRule(engine, { ...WATCH, when: { isBelow: 14 } })).toMatchObject({
      rows: previewLimits.rows,
      total: 2,
    });
  });

  it('stops at its limit of alerts, even when timers raise them', async () => {
    const { clock, engine, send } = await start();
    await send([{ Device: 'a', C: 99 }]);
    clock.advance(TICKS_PER_DAY);
    const preview = await previewRule(engine, { ...WATCH, when: { isAbove: 1 }, repeatEvery: '1s' });
    expect(preview).toMatchObject({ total: previewLimits.alerts + 1, isComplete: false });
  });

  it('says what a query rule would raise now', async () => {
    const { engine, send } = await start();
    await send([1, 5, 6].map((C) => ({ Device: 'a', C })));
    const preview = await previewRule(engine, {
      name: 'q',
      query: 'T | where C > 2',
      splitColumn: 'Device',
      message: '{C}',
    });
    expect(preview).toMatchObject({ rows: 2, total: 1, alerts: [{ object: 'a', message: '5' }] });
  });

  it('refuses what it cannot run', async () => {
    const { engine } = await start();
    await expect(previewRule(engine, { ...WATCH, property: 'D', when: { isAbove: 1 } })).rejects.toThrow(
      "Did you mean 'C'",
    );
    const expecting = { ...WATCH, when: { noPresenceOfData: '1m' }, expectedObjects: { query: 'T' } };
    await expect(previewRule(engine, expecting)).rejects.toThrow('expectedObjects');
  });
});
