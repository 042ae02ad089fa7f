import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { rowsOf } from '../../src/columns/batch.js';
import { limits } from '../../src/core/limits.js';
import { openEngine } from '../../src/runtime/open.js';
import {
  eventually,
  LOOPBACK,
  mqttClient,
  quietSpell,
  READINGS,
  range,
  readingsSource,
  scratchDirectory,
  startGateway,
} from '../support/network.js';
import { type MosquittoOptions, makeCertificate, startMosquitto } from '../support/programs.js';
import { startNetwork } from '../support/start-network.js';

async function mosquitto(options?: MosquittoOptions) {
  const broker = await startMosquitto(options);
  onTestFinished(broker.stop);
  return broker;
}

async function device(url: string, options = {}) {
  const client = await mqttClient(url, options);
  return (n: number, more = {}, topic = 'readings/a') => client.publishAsync(topic, `{"N":${n}}`, { qos: 1, ...more });
}

describe.each(['3.1.1', 5] as const)('MQTT %s', (version) => {
  const sourcesOn = (url: string, more = {}) => [readingsSource({ url, version, ...more })];

  it.each([0, 1, 2])('stores messages of QoS %i in order', async (qos) => {
    const { url } = await mosquitto();
    const { numbers } = await startGateway({ sources: sourcesOn(url) });
    const send = await device(url, { protocolVersion: 5 });
    await Promise.all(range(3000).map((n) => send(n, { qos, properties: { userProperties: { unit: 'C' } } })));
    await eventually(numbers).toEqual(range(3000));
  });

  it('takes many messages during one sync, and keeps its connection however long that is', async () => {
    const { url } = await mosquitto();
    const { journal, numbers, log } = await startGateway({ sources: sourcesOn(url, { keepalive: 1 }) });
    const send = await device(url);
    const sync = journal.stall();
    await Promise.all(range(1000).map((n) => send(n)));
    await eventually(numbers).toEqual(range(1000));
    await quietSpell(2500);
    sync();
    await send(1000);
    await eventually(numbers).toEqual(range(1001));
    expect(log()).not.toContain('offline');
  });

  it('keeps its connection while overload stops it from reading', async () => {
    const { url } = await mosquitto();
    const { journal, numbers, log } = await startGateway({ sources: sourcesOn(url, { keepalive: 2 }) });
    const client = await mqttClient(url);
    const relieve = journal.congest();
    await Promise.all(range(500).map((n) => client.publishAsync('readings/a', `{"N":${n}}`.padEnd(4000), { qos: 1 })));
    await quietSpell(4500);
    expect(await numbers()).toEqual([]);
    relieve();
    await eventually(numbers).toEqual(range(500));
    expect(log()).not.toContain('offline');
  });

  it('gets after a restart what it had refused or missed, and nothing that it had stored', async () => {
    const { url } = await mosquitto();
    const first = await startGateway({ sources: sourcesOn(url) });
    const send = await device(url);
    await send(1);
    await eventually(first.numbers).toEqual([1]);
    first.journal.refusal = 'The disk is full.';
    await send(2);
    await eventually(first.metrics).toContain('edgehouse_refused_total 1\n');
    await first.close();
    await send(3);
    const second = await startGateway({ sources: sourcesOn(url), after: first.journal });
    await eventually(second.numbers).toEqual([2, 3]);
  });

  it('is sent again what was not synced, and stores the QoS 2 one once', async () => {
    const broker = await mosquitto();
    const { journal, numbers, engine } = await startGateway({ sources: sourcesOn(broker.url) });
    const sync = journal.stall();
    const send = await device(broker.url);
    await send(2, { qos: 2 });
    await send(1);
    await eventually(numbers).toEqual([2, 1]);
    await broker.suspend();
    await eventually(() =>
      engine.problems
        .list()
        .map(({ cause }) => cause)
        .join(),
    ).toContain('is offline');
    sync();
    await broker.resume();
    await eventually(numbers).toEqual([2, 1, 1]);
    await eventually(() => engine.ledger('mqtt-receipts').entries.size).toBe(0);
    expect(engine.problems.list().length).toBe(0);
  });

  it('stores a retained message once, whether it was first seen retained or live', async () => {
    const { url } = await mosquitto();
    const send = await device(url);
    await send(1, { retain: true }, 'readings/old');
    const first = await startGateway({ sources: sourcesOn(url) });
    await send(2, {}, 'readings/old');
    await send(3, { retain: true }, 'readings/live');
    await send(3, { retain: true }, 'readings/live');
    await send(4, { retain: true }, 'readings/changed');
    await eventually(() => first.rows('Readings | project N, Retained')).toEqual([
      [1, true],
      [2, false],
      [3, false],
      [3, false],
      [4, false],
    ]);
    await first.close();
    await send(5, { retain: true, qos: 0 }, 'readings/changed');
    await send(6, { retain: true }, 'readings/queued');
    const second = await startGateway({ sources: sourcesOn(url), after: first.journal });
    await send(7, {}, 'readings/last');
    await eventually(second.numbers).toEqual([6, 5, 7]);
  });

  it('stores a message once for each source when their filters overlap', async () => {
    const { url } = await mosquitto();
    const sources = ['readings/+/t', 'readings/a/+'].map((topic) => readingsSource({ url, version, topic }, topic));
    const { numbers, log } = await startGateway({ sources });
    const send = await device(url);
    for (const [n, topic] of ['a/t', 'b/x', 'b/t'].entries()) await send(n, {}, `readings/${topic}`);
    await eventually(numbers).toEqual([0, 0, 2]);
    expect(log().match(/Connected to/g)).toHaveLength(1);
  });

  it('dead-letters a message that is too large, and goes on', async () => {
    const { url } = await mosquitto();
    const { numbers, rows } = await startGateway({ sources: sourcesOn(url) });
    const client = await mqttClient(url);
    await client.publishAsync('readings/large', Buffer.alloc(2 * limits.messageBytes), { qos: 1 });
    await client.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    await eventually(numbers).toEqual([1]);
    expect(await rows('DeadLetters | project Topic, Reason')).toEqual([
      ['readings/large', 'The size of the message in bytes is over the limit of 16,777,216.'],
    ]);
  });

  it('publishes on the acknowledgement, fails while the broker is down, and sends nothing again', async () => {
    const broker = await mosquitto();
    const { network } = await startGateway();
    const publish = (payload: string) =>
      network.publish({ broker: { url: broker.url, version }, topic: 'alerts', payload });
    const session = { clientId: 'panel', clean: false };
    const away = await mqttClient(broker.url, session);
    await away.subscribeAsync('alerts', { qos: 1 });
    await away.endAsync();
    await publish('one');
    await broker.suspend();
    await expect(publish('two')).rejects.toMatchObject({ kind: 'unavailable' });
    await expect(publish('three')).rejects.toMatchObject({ kind: 'unavailable' });
    await broker.resume();
    await publish('four');
    const panel = await mqttClient(broker.url, session);
    await eventually(() => panel.received).toEqual(['alerts one', 'alerts four']);
  });
});

it('keeps its session and what it has seen in the data folder', async () => {
  const { url } = await mosquitto();
  const dataDir = scratchDirectory();
  const send = await device(url);
  const run = async (n: number) => {
    const engine = await openEngine({ dataDir });
    await engine.execute({ text: READINGS });
    const network = await startNetwork(engine, { listen: LOOPBACK, sources: [readingsSource({ url })] });
    const stored = async () =>
      (await engine.query({ text: 'Readings | project N' })).flatMap(({ rows, schema }) => rowsOf(rows, schema).flat());
    await send(n, { retain: true }, `readings/${n}`);
    await eventually(stored).toEqual(range(n + 1).map(BigInt));
    await network.close();
    await engine.close();
  };
  await run(0);
  await send(1, { qos: 2 });
  await run(2);
});

it('shares a subscription between two gateways', async () => {
  const { url } = await mosquitto();
  const start = (clientId: string) =>
    startGateway({ sources: [readingsSource({ url, clientId, topic: '$share/site/readings/#' })] });
  const [left, right] = [await start('left'), await start('right')];
  const send = await device(url);
  for (const n of range(10)) await send(n);
  await eventually(async () => [...(await left.numbers()), ...(await right.numbers())].sort()).toEqual(range(10));
  expect(await left.numbers()).toHaveLength(5);
});

it('starts without its broker, says so, and connects when it comes', async () => {
  const broker = await mosquitto();
  await broker.suspend();
  const { url, numbers, network } = await startGateway({ sources: [readingsSource({ url: broker.url })] });
  const health = async () => (await fetch(`${url}/healthz`)).json();
  expect(await health()).toMatchObject({
    status: 'degraded',
    problems: [{ problem: expect.stringContaining('ECONNREFUSED') }],
  });
  await expect(network.publish({ broker: { url: broker.url }, topic: 'a', payload: '' })).rejects.toThrow('is offline');
  await broker.resume();
  await eventually(health).toMatchObject({ status: 'ok' });
  await network.publish({ broker: { url: broker.url }, topic: 'readings/a', payload: '{"N":1}', retain: true });
  await eventually(numbers).toEqual([1]);
});

it.each([
  ['a filter leaves the project', false],
  ['a gateway that keeps nothing stops', true],
])('leaves no subscription behind when %s', async (_, inMemory) => {
  const { url } = await mosquitto();
  const sourcesOf = (topic: string) => [readingsSource({ url, topic, clientId: 'gateway' })];
  const { network, settings, close } = await startGateway({ sources: sourcesOf('readings/#'), inMemory });
  if (!inMemory) await network.reconfigure({ ...settings, sources: sourcesOf('other/#') });
  await close();
  await (await device(url))(1);
  const successor = await mqttClient(url, { clientId: 'gateway', clean: false });
  await quietSpell();
  expect(successor.received).toEqual([]);
});

it('signs in with a password, which it never shows', async () => {
  const { url } = await mosquitto({ users: { edge: 'p@ss/word' } });
  const withPassword = (password: string) => url.replace('//', `//edge:${encodeURIComponent(password)}@`);
  const refused = await startGateway({ sources: [readingsSource({ url: withPassword('wrong-secret') })] });
  const shown = `${refused.log()} ${await (await fetch(`${refused.url}/healthz`)).text()}`;
  expect(shown).toMatch(/not authorized/i);
  expect(shown).not.toContain('wrong-secret');
  await refused.close();
  const { numbers } = await startGateway({ sources: [readingsSource({ url: withPassword('p@ss/word') })] });
  await (await device(url, { username: 'edge', password: 'p@ss/word' }))(1);
  await eventually(numbers).toEqual([1]);
});

it('reports a message that the broker refuses', async () => {
  const rules = join(scratchDirectory(), 'acl');
  writeFileSync(rules, 'topic read #\n', { mode: 0o600 });
  const { url } = await mosquitto({ settings: [`acl_file ${rules}`] });
  const { network } = await startGateway();
  await expect(network.publish({ broker: { url, version: 5 }, topic: 'a', payload: '' })).rejects.toThrow(
    /refused.*Not authorized/,
  );
});

it("checks the broker's certificate, and shows its own", async () => {
  const directory = scratchDirectory();
  const [server, client] = [makeCertificate(directory, 'server'), makeCertificate(directory, 'client')];
  const settings = [
    `certfile ${server.cert}`,
    `keyfile ${server.key}`,
    `cafile ${client.cert}`,
    'require_certificate true',
  ];
  const url = `mqtts://127.0.0.1:${(await mosquitto({ settings })).port}`;
  const own = { url, cert: 'client.crt', key: 'client.key' };
  const distrusting = await startGateway({ directory, sources: [readingsSource(own)] });
  expect(distrusting.log()).toMatch(/is offline: self.signed certificate/);
  const { numbers } = await startGateway({ directory, sources: [readingsSource({ ...own, ca: 'server.crt' })] });
  const files = { ca: readFileSync(server.cert), cert: readFileSync(client.cert), key: readFileSync(client.key) };
  await (await device(url, files))(1);
  await eventually(numbers).toEqual([1]);
});
