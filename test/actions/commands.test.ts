import fc from 'fast-check';
import { connect } from 'mqtt';
import { describe, expect, test } from 'vitest';
import { Bodies } from '../../src/actions/body.js';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_SECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { mqttClient } from '../support/network.js';
import { receiver, START_SECONDS, start, temporaryFolder, until } from './support.js';

const ODD = 'a\\","on":true,"b":"</x>&y=1 {Device}\n';
const RESOLVING = { when: { increasesAbove: 80 }, fireOnFirst: true, notifyResolved: true };

async function posted(webhook: object, row: object = { Note: ODD }) {
  const { url, requests } = await receiver();
  const gateway = await start({ ops: { webhook: { url, ...webhook } } });
  await gateway.ingest(row);
  await until(() => requests.length > 0);
  return { body: requests[0].body, type: requests[0].headers['content-type'] };
}

async function subscriber(url = '', options = {}) {
  const client = await mqttClient(url, options);
  const received: string[] = [];
  client.on('message', (topic, payload) => received.push(`${topic} ${payload}`));
  await client.subscribeAsync('cmnd/#', { qos: 1 });
  return { client, received };
}

describe('a body', () => {
  test.each([
    ['{"text": "It says \\"{Note}\\"", "note": {Note}, "in": [{"celsius": {Celsius}}], "serial": {Serial}}'],
    [{ text: 'It says "{Note}"', note: '{Note}', in: [{ celsius: '{Celsius}' }], serial: '{Serial}' }],
  ])('keeps each value in its place in %j', async (template) => {
    const { body, type } = await posted({ body: template });
    expect(JSON.parse(body)).toEqual({ text: `It says "${ODD}"`, note: ODD, in: [{ celsius: 90.5 }], serial: 2 ** 53 });
    expect(body).toContain('9007199254740993');
    expect(type).toBe('application/json');
  });

  test('reads back as the value, whatever text that is', () => {
    const bodies = new Bodies(['body', '{"a": "\\\\{Note}\\"", "b": [{Note}]}'], ['resolvedBody', undefined]);
    const pieces = fc.array(fc.oneof(fc.constantFrom('"', '\\', '{Note}', '\ud800'), fc.string({ unit: 'binary' })));
    const property = fc.property(pieces, (parts) => {
      const note = parts.join('');
      const { text } = bodies.of({ state: 'firing', row: new Map([['Note', note]]) });
      expect(JSON.parse(text)).toEqual({ a: `\\${note}"`, b: [note] });
    });
    fc.assert(property, { seed: 15 });
  });

  test('is a form, XML or text', async () => {
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    const form = await posted({ body: 'to=ops&text={Note}', headers });
    expect(Object.fromEntries(new URLSearchParams(form.body))).toEqual({ to: 'ops', text: ODD });
    expect(await posted({ body: '<x a="{Note}"/>' }, { Note: '"><y>&' })).toEqual({
      body: '<x a="&#34;&#62;&#60;y&#62;&#38;"/>',
      type: 'application/xml',
    });
    expect(await posted({ body: '[{rule}] {Note}' })).toEqual({
      body: `[too-hot] ${ODD}`,
      type: 'text/plain; charset=utf-8',
    });
  });
});

test.each([
  [{ payload: 'OFF', resolvedPayload: 'ON' }, ['OFF', 'ON', 'OFF']],
  [{ payload: 0, resolvedPayload: true }, ['0', 'true', '0']],
  [{ payload: 'OFF' }, ['OFF', 'OFF']],
  [{ payload: '{state}' }, ['firing', 'resolved', 'firing']],
])('an alarm that ends and comes again, with %j', async (settings, payloads) => {
  const gateway = await start({ ops: { mqtt: { topic: 'cmnd/{Device}/POWER', ...settings } } }, { rule: RESOLVING });
  const { received } = await subscriber(gateway.network.mqttUrl);
  await gateway.ingest({ Celsius: 90 }, { Celsius: 20 }, { Celsius: 90 });
  await until(() => gateway.status()?.pending === 0 && received.length >= payloads.length);
  expect(gateway.status()).toMatchObject({ delivered: payloads.length, failed: 0 });
  expect(received).toEqual(payloads.map((payload) => `cmnd/oven/POWER ${payload}`));
});

test("an outage of the gateway switches nothing, and reaches a body that shows the alert's message", async () => {
  const { url, requests } = await receiver();
  const actions = {
    ops: { webhook: { url, body: 'OFF', resolvedBody: 'ON' } },
    chat: { webhook: { url, body: '{message}' } },
  };
  const gateway = await start(actions, {
    rule: { when: { noPresenceOfData: '1m' }, property: undefined, notifyResolved: true },
  });
  await gateway.ingest({});
  gateway.engine.problems.report('source', 'The broker is away.', { unheard: ['Readings'] });
  gateway.advance(120);
  await until(() => requests.length === 1);
  gateway.engine.editRules({ verb: 'remove', rule: 'too-hot' });
  gateway.advance(1);
  await until(() => gateway.status('chat')?.delivered === 2);
  expect(requests[0].body).toContain('The broker is away.');
  expect(gateway.status()).toMatchObject({ pending: 0, delivered: 0, failed: 0 });
});

describe('an expiry', () => {
  test('ends the attempts, and a retry does not revive the command', async () => {
    const { url, requests, script } = await receiver();
    const gateway = await start({ ops: { webhook: { url, body: '{Celsius}', expiry: '5s' } } });
    script.push(503, 'hang');
    await gateway.ingest({ Celsius: 81 }, { Celsius: 82 });
    await gateway.waiting(1);
    gateway.advance(4);
    await until(() => requests.length === 2);
    gateway.advance(1);
    await until(() => gateway.status()?.failed === 2);
    expect(gateway.status()?.problem).toContain('It expired');
    gateway.outbox.retry({});
    await gateway.ingest({ Celsius: 83 });
    await until(() => gateway.status()?.delivered === 1);
    expect(requests.map(({ body }) => body)).toEqual(['81', '81', '83']);
  });

  test.each([
    [10, 'delivered'],
    [3600, 'failed'],
    [-3600, 'failed'],
  ])('after a restart at which the date has moved by %i s, the command is %s', async (seconds, state) => {
    const { url, script } = await receiver();
    const [actions, dataDir] = [{ ops: { webhook: { url, expiry: '1m' } } }, temporaryFolder()];
    script.push(503);
    const first = await start(actions, { dataDir });
    await first.ingest({});
    await first.waiting(1);
    await first.close();
    const clock = new VirtualClock(UNIX_EPOCH + BigInt(START_SECONDS + seconds) * TICKS_PER_SECOND);
    const second = await start(actions, { dataDir, clock });
    await until(() => second.status()?.pending === 0);
    expect(second.status()).toMatchObject({ [state]: 1 });
  });

  test('holds in the queue of a device that is away', async () => {
    const gateway = await start({ ops: { mqtt: { topic: 'cmnd/{Device}', payload: 'OFF', expiry: '30s' } } });
    const session = { clientId: 'relay', clean: false };
    await (await subscriber(gateway.network.mqttUrl, session)).client.endAsync();
    for (const [index, Device] of ['old', 'new'].entries()) {
      await gateway.ingest({ Device });
      await until(() => gateway.status()?.delivered === index + 1);
      gateway.advance(20);
    }

    const received: string[] = [];
    const relay = connect(gateway.network.mqttUrl ?? '', session).on('message', (topic) => received.push(topic));
    await until(() => received.length > 0).finally(() => relay.end(true));
    expect(received).toEqual(['cmnd/new']);
  });
});
