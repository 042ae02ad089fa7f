import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { checkForwarding, Forwards } from '../../src/forward/service.js';
import { applyScripts } from '../../src/project/apply.js';
import { checkProject } from '../../src/project/check.js';
import { loadProject } from '../../src/project/load.js';
import { openRig, seconds, turns } from '../storage/support.js';
import { NOW } from '../support/kql.js';
import { cluster, filesOf } from './support.js';

const [, RECIPE] = readFileSync('docs/forwarding.md', 'utf8').split('## Sending only the minutes');
const [SCRIPT, SETTINGS] = [...RECIPE.matchAll(/```\w+\n(.*?)```/gs)].map(([, text]) => text);
const EAGER = { hotBytes: 0, pieceRows: 4, sliceRows: 3 };
const DAY = 86_400;

/** The recipe's view on a simulated disk, with a forward to a broker that notes what it gets. */
async function gateway({ forward = {}, far = { rows: [], isUp: true }, script = SCRIPT, ...options } = {}) {
  const rig = await openRig({ sealing: EAGER, ...options });
  const config = { forward: [{ table: 'Minutes', mqtt: { topic: 'up/{Device}' }, ...forward }] };
  const project = loadProject(filesOf(config, script));
  const publish = async ({ payload }) => {
    if (!far.isUp) throw new Error('Down.');
    far.rows.push(JSON.parse(payload));
  };
  const service = new Forwards(rig.engine, { publish });
  await checkProject(rig.engine, project, [checkForwarding]);
  await applyScripts(rig.engine, project);
  await service.reconfigure(project);
  await rig.engine.durable();
  return {
    ...rig,
    far,
    add: (device, second, celsius = 1) => rig.ingest('Readings', [[device, NOW + seconds(second), celsius]]),
    seal: () => rig.engine.database.view('Minutes').rows.sealThrough(2n ** 62n),
    sent: () => far.rows.splice(0).map(({ Device, Minute, Samples }) => `${Device} ${Minute.slice(14, 16)} ${Samples}`),
    async killed(downSeconds = 0, more = {}) {
      const clock = new VirtualClock(rig.clock.now() + seconds(downSeconds));
      return gateway({ forward, far, script, ...options, disk: rig.disk.afterPowerCut(), clock, ...more });
    },
  };
}

test('the recipe keeps raw rows for a week and minutes for a year, and sends only the minutes', async () => {
  const far = await cluster();
  far.columns = ['Device', 'Minute', 'Samples', 'Mean', 'P95'];
  const texts = { 'schema.kql': SCRIPT, 'edgehouse.yaml': SETTINGS.replace(/\$\{CLUSTER}/, far.url) };
  const project = loadProject({ directory: '.', list: () => Object.keys(texts), read: (name) => texts[name] });
  const rig = await openRig();
  const service = new Forwards(rig.engine, { publish: () => Promise.reject(new Error('No broker.')) });
  await checkProject(rig.engine, project, [checkForwarding]);
  await applyScripts(rig.engine, project);
  await service.reconfigure(project);
  rig.ingest('Readings', [
    ['a', NOW, 10],
    ['a', NOW + seconds(30), 20],
  ]);
  await rig.wait(121);
  await expect.poll(() => rig.metric('edgehouse_forward_rows_total'), { timeout: 20_000 }).toBe(1);
  expect(far.requests.map(({ url, body }) => [url.split('?')[0], JSON.parse(body)])).toEqual([
    [
      '/v1/rest/ingest/Plant/Minutes',
      { Device: 'a', Minute: expect.stringMatching(/^2025-06-15T12:00:00/), Samples: 2, Mean: 15, P95: 20 },
    ],
  ]);
  await service.close();
  const counts = async (days) => {
    await rig.wait(days * DAY);
    return [await rig.count('Readings'), await rig.count('Minutes')];
  };
  expect([await counts(6), await counts(2)]).toEqual([
    [2, 1],
    [0, 1],
  ]);
  expect(rig.engine.database.view('Minutes').settings.softDeletePeriod).toBe(seconds(365 * DAY));
});

describe.each([false, true])('a forward of finished windows, sealed: %s', (seals) => {
  test('sends one after both its end and its last change, and again after a late row', async () => {
    const site = await gateway();
    const after = async (count) => {
      if (seals) site.seal();
      await site.wait(count - 2);
      await site.wait(2, 0.5);
      return site.sent();
    };
    site.add('a', 0);
    site.add('b', 0);
    site.add('future', 600);
    expect(await after(100)).toEqual([]);
    site.add('b', 5);
    expect([await after(19), await after(3), await after(37), await after(3)]).toEqual([
      [],
      ['a 00 1'],
      [],
      ['b 00 2'],
    ]);
    site.add('a', 7);
    expect([await after(59), await after(3)]).toEqual([[], ['a 00 2']]);
    expect([await after(490), await after(10), await after(600)]).toEqual([[], ['future 10 1'], []]);
  });

  test('keeps them past their retention while the far side is down', async () => {
    const site = await gateway({ script: SCRIPT.replace('365d', '10m') });
    site.far.isUp = false;
    site.add('a', 0);
    if (seals) site.seal();
    await site.wait(1800, 300);
    const next = await site.killed();
    await next.wait(600, 300);
    next.far.isUp = true;
    await next.wait(900, 100);
    expect([next.sent(), await next.count('Minutes')]).toEqual([['a 00 1'], 0]);
  });
});

test('only with backfill does a new forward send the windows that were finished before it', async () => {
  const site = await gateway();
  site.add('a', 0);
  await site.wait(200, 50);
  expect(site.sent()).toEqual(['a 00 1']);
  for (const [backfill, expected] of [
    [false, []],
    [true, ['a 00 1']],
  ]) {
    const bare = await openRig({ disk: site.disk.afterPowerCut(), clock: new VirtualClock(site.clock.now()) });
    await new Forwards(bare.engine, {}).reconfigure(loadProject(filesOf({}, SCRIPT)));
    await bare.engine.close();
    const next = await site.killed(0, { disk: bare.disk, forward: { backfill } });
    await next.wait(10, 2);
    expect(next.sent()).toEqual(expected);
  }
});

test('whatever is killed, sealed or down, the far side ends with the view, and a rule sees each change once', async () => {
  const step = fc.record({
    rows: fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(400)), { maxLength: 6 }),
    pause: fc.constantFrom(1, 20, 70, 130),
    next: fc.constantFrom('seal', 'seal', 'kill', 'outage', 'nothing'),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 14 }), async (steps) => {
    let site = await gateway();
    const message = '{Device} {Minute} {Samples}';
    site.addRule({ name: 'all', table: 'Minutes', when: { everyEvent: true }, message });
    for (const { rows, pause, next } of steps) {
      for (const [device, second] of rows) site.add(device, second);
      await site.engine.durable();
      site.far.isUp = next !== 'outage';
      if (next === 'seal') site.seal();
      site.clock.advance(seconds(pause));
      await turns(next === 'kill' ? pause % 7 : 30);
      if (next === 'kill') site = await site.killed(pause);
    }
    site.far.isUp = true;
    await site.wait(700, 100);
    const expected = await site.column(
      'Minutes | project strcat(Device, " ", format_datetime(Minute, "mm"), " ", Samples)',
    );
    const lastOf = (texts) => [...new Map(texts.map((text) => [text.slice(0, 4), text])).values()].sort();
    expect(lastOf(site.sent())).toEqual(expected.sort());
    const seen = (await site.column('Alerts | project message')).map((text) =>
      text.replace(/ \S+T\d\d:(\d\d)\S+/, ' $1'),
    );
    expect([lastOf(seen), new Set(seen).size]).toEqual([expected, seen.length]);
  });
  await fc.assert(property, { seed: 9, numRuns: 6, endOnFailure: true });
});

describe('a rule on a view', () => {
  const rule = { name: 'hot', table: 'Minutes', splitColumn: 'Device', property: 'Mean', when: { isAbove: 80 } };

  test('judges the whole window, each rule after its own time', async () => {
    const site = await gateway();
    site.addRule(rule);
    site.addRule({ ...rule, name: 'sooner', finishedAfter: '10s' });
    for (const [device, celsius] of [
      ['a', 100],
      ['a', 20],
      ['b', 90],
    ])
      site.add(device, 0, celsius);
    const after = async (count) => {
      await site.wait(count);
      return site.alerts.splice(0).map(({ rule: name, object }) => `${name} ${object}`);
    };
    expect([await after(69), await after(1), await after(49), await after(1)]).toEqual([
      [],
      ['sooner b'],
      [],
      ['hot b'],
    ]);
  });

  test('needs a bin among the keys, and a table has no finishedAfter', async () => {
    const site = await gateway();
    const define = (name, query) => `.create materialized-view ${name} on table Readings { Readings | ${query} }`;
    await site.execute(`${define('Plain', 'summarize Mean = avg(Celsius) by Device, Timestamp')}
${define('Extended', 'extend Day = bin_at(Timestamp, 1d, datetime(2020-01-01 06:00)) | where Celsius > 0 | summarize Mean = avg(Celsius) by Device, Day')}`);
    site.addRule({ ...rule, name: 'daily', table: 'Extended' });
    expect(() => site.addRule({ ...rule, table: 'Plain' })).toThrow('none of its keys is a bin()');
    expect(() => site.addRule({ ...rule, table: 'Readings', finishedAfter: '1m' })).toThrow("'Readings' is a table");
  });
});
