import { expect, test } from 'vitest';
import { Outbox } from '../../src/actions/outbox.js';
import { startHealth } from '../../src/gateway/health.js';
import { problemTexts } from '../../src/server/console/problems.js';
import { projectOf, receiver } from '../actions/support.js';
import { openRig, seconds, turns } from '../storage/support.js';
import { eventually } from '../support/network.js';
import { EVENTS, serving } from './support.js';

const OPS = { ops: { webhook: { url: 'http://127.0.0.1/unused' } } };

/** Health on a virtual clock and a simulated disk, with an action that notes what it is sent. */
async function watched(opening = openRig()) {
  const rig = await opening;
  const sent: string[] = [];
  const outbox = new Outbox(rig.engine);
  await outbox.setAction('ops', {
    kind: 'test',
    timeout: seconds(10),
    send: async ({ alerts: [{ state, object, message }] }) => void sent.push(`${state} ${object}: ${message}`),
  });
  startHealth(rig.engine, projectOf(OPS, {}, { health: { actions: ['ops'] } }), outbox);
  return { ...rig, sent, problems: rig.engine.problems };
}

test('a problem that lasts is sent once, whatever its cause becomes, and is resolved', async () => {
  const { engine, problems, wait, sent, rows } = await watched();
  problems.report('source feed', 'It is down.');
  await wait(29);
  expect(sent).toEqual([]);
  await wait(1);
  problems.report('source feed', 'It is still down.');
  await wait(120, 10);
  expect(problemTexts(engine)).toEqual(['It is still down. This has lasted 2 minutes.']);
  problems.clear('source feed');
  await wait(1);
  expect(sent).toEqual(['firing source feed: It is down.', 'resolved source feed: This is over: It is down.']);
  expect(await rows('Alerts | project rule, state')).toEqual([
    ['edgehouse-health', 'firing'],
    ['edgehouse-health', 'resolved'],
  ]);
});

test('a short problem is not sent, one that keeps coming back is sent once, and a loss at once', async () => {
  const { problems, wait, sent } = await watched();
  const blip = async () => {
    problems.report('broker', 'It is offline.');
    problems.clear('broker');
    await wait(20);
  };
  await blip();
  await wait(60, 10);
  expect(sent).toEqual([]);
  for (let count = 0; count < 10; count++) await blip();
  expect(sent).toEqual(['firing broker: It is offline.']);
  await wait(200, 10);
  problems.report('log', 'Rows are gone.', { isLoss: true });
  await wait(1);
  expect(sent.slice(1)).toEqual([expect.stringMatching(/^resolved broker/), 'firing log: Rows are gone.']);
});

test('after a power cut, a problem is not sent again, and one that has gone is resolved', async () => {
  const first = await watched();
  for (const name of ['stays', 'goes']) first.problems.report(name, 'Down.');
  await first.wait(35, 5);
  expect(first.sent).toHaveLength(2);
  const second = await watched(first.afterPowerCut());
  await second.wait(10);
  second.problems.report('stays', 'Down.');
  await second.wait(100, 10);
  expect(second.sent).toEqual(['resolved goes: This is over: Down.']);
  expect(await second.count('Alerts')).toBe(3);
});

test('a disk that has failed is reported, though it cannot store the alert', async () => {
  const { disk, engine, execute, ingest, wait, sent } = await watched();
  await execute('.create table T (N: long)');
  disk.beforeSync = () => {
    throw new Error('EIO');
  };
  ingest('T', [[1n]]);
  await expect(engine.durable()).rejects.toThrow('EIO');
  await wait(35, 1);
  await turns();
  expect(sent).toEqual([expect.stringMatching(/^firing storage: .*cannot be written: EIO/)]);
});

test('a refused reload reaches a webhook, and the next good one resolves it', async () => {
  const { url, requests } = await receiver();
  const config = { actions: { ops: { webhook: { url } } }, health: { actions: ['ops'], after: '100ms' } };
  const { reload } = await serving(EVENTS, config);
  await expect(reload(EVENTS.replace('long', 'datetime'))).rejects.toThrow('Id');
  await eventually(() => requests.length).toBe(1);
  await reload(EVENTS);
  await eventually(() => requests.map(({ body }) => JSON.parse(body))).toMatchObject([
    { rule: 'edgehouse-health', object: 'project', state: 'firing', message: expect.stringContaining('Id') },
    { rule: 'edgehouse-health', object: 'project', state: 'resolved', row: { Subject: 'project' } },
  ]);
});

test.each([
  [{ health: { actions: ['opz'] }, actions: OPS }, /edgehouse.yaml:1:\d+: Unknown action 'opz'. Did you mean 'ops'/],
  [{ health: { actions: ['cut'] }, actions: { cut: { mqtt: { topic: 'a/{Device}' } } } }, /edgehouse-health.*Device/],
  [{ health: {}, rules: [{ name: 'edgehouse-health', query: 'Events' }] }, /is taken/],
])('refuses the settings %j', async (config, reason) => {
  await expect(serving(EVENTS, config)).rejects.toThrow(reason);
});
