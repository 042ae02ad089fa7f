import { generate } from 'mqtt-packet';
import { describe, expect, it, onTestFinished } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { networkLimits } from '../../src/net/limits.js';
import { seconds } from '../storage/support.js';
import { NOW } from '../support/kql.js';
import {
  eventually,
  quietSpell,
  range,
  rawMqttClient,
  rawMqttConnection,
  startGateway,
  webSocket,
} from '../support/network.js';
import { lasting, message, V5 } from './support.js';

const KIBIBYTE = 1024;

function lower(limits: object) {
  const usual = { ...networkLimits };
  Object.assign(networkLimits, limits);
  onTestFinished(() => void Object.assign(networkLimits, usual));
}

describe('the memory of all connections', () => {
  const large = generate(message('camera', Buffer.alloc(200 * KIBIBYTE)) as never);
  const openOf = (clients) => clients.filter(({ socket }) => !socket.destroyed);
  const connected = (url: string, count: number, more = {}) =>
    Promise.all(range(count).map((n) => rawMqttClient(url, { clientId: `${n}`, ...more })));
  const start = () => {
    lower({ connectionBytes: 1024 * KIBIBYTE });
    return startGateway();
  };

  it('is bounded for messages that stop half-way, and the others can still finish', async () => {
    const { mqttUrl, log } = await start();
    const small = await rawMqttClient(mqttUrl);
    const cameras = await connected(mqttUrl, 12);
    for (const { socket } of cameras) socket.write(large.subarray(0, -1));
    await eventually(() => openOf(cameras).length).toBeLessThanOrEqual(5);
    await small.ping();
    for (const { socket } of openOf(cameras)) socket.write(large.subarray(-1));
    await eventually(() => cameras.flatMap(({ ids }) => ids('puback')).length).toBeGreaterThan(2);
    expect(log()).toContain('connections together');
  });

  it('is freed as soon as a connection ends half-way through a message', async () => {
    const { mqttUrl, network } = await start();
    const { socket, closed } = await rawMqttClient(mqttUrl);
    const [{ channel }] = network.mqtt.broker.clients;
    socket.write(large.subarray(0, -1));
    await eventually(() => channel.heldBytes).toBeGreaterThan(200 * KIBIBYTE);
    socket.end();
    await closed;
    expect(channel.heldBytes).toBe(0);
  });

  it('is bounded before a CONNECT is whole', async () => {
    const { mqttUrl } = await start();
    const unfinished = Buffer.concat([Buffer.of(0x10), large.subarray(1, -1)]);
    const strangers = range(12).map(() => rawMqttConnection(mqttUrl, {}, unfinished));
    await eventually(() => openOf(strangers).length).toBeLessThanOrEqual(5);
  });

  it('is bounded for WebSocket frames that stop half-way', async () => {
    const { url } = await start();
    const sockets = await Promise.all(range(12).map(() => webSocket(`${url}/mqtt`, ['mqtt'])));
    for (const socket of sockets) socket.send(large, { fin: false });
    await eventually(() => sockets.filter((each) => each.readyState === each.OPEN).length).toBeLessThanOrEqual(5);
  });

  it('is bounded for topic aliases, of which one that is set again counts once', async () => {
    const { mqttUrl } = await start();
    const named = (topicAlias: number) => message('a'.repeat(50 * KIBIBYTE), '', 0, { properties: { topicAlias } });
    const clients = await connected(mqttUrl, 12, V5);
    for (const client of clients) {
      client.send(...range(4).map(() => named(1)));
      await client.ping();
    }
    for (const client of clients) client.send(named(2), named(3), named(4));
    await eventually(() => openOf(clients).length).toBeLessThanOrEqual(5);
  });

  it('is bounded for copies that subscribers have not read, and forgets those that they have', async () => {
    const { mqttUrl, network } = await start();
    const publish = (topic: string) => network.publish({ topic, payload: 'x'.repeat(200 * KIBIBYTE), qos: 0 });
    const clients = await connected(mqttUrl, 12);
    for (const [n, client] of clients.entries()) {
      await client.subscribe(`own/${n}`);
      await client.subscribe('all');
      await publish(`own/${n}`);
      await eventually(client.payloads).toHaveLength(1);
    }
    expect(openOf(clients)).toHaveLength(12);
    await publish('all');
    await eventually(() => openOf(clients).length).toBeLessThanOrEqual(5);
  });
});

it('changes to the subscriptions of a persistent session cannot outrun the disk', async () => {
  const { mqttUrl, journal } = await startGateway();
  const client = await rawMqttClient(mqttUrl, lasting('restless'));
  const topic = 'a'.repeat(50 * KIBIBYTE);
  const written = () => journal.notes.filter(({ ledger }) => ledger === 'broker-subscriptions').length;
  const sync = journal.stall();
  for (const n of range(50))
    client.send(
      { cmd: 'subscribe', messageId: n + 1, subscriptions: [{ topic, qos: 1 }] },
      { cmd: 'unsubscribe', messageId: n + 101, unsubscriptions: [topic] },
    );
  await quietSpell();
  expect(written()).toBeLessThan(10);
  sync();
  await eventually(() => client.all('unsuback')).toHaveLength(50);
  expect(written()).toBe(100);
});

describe('a delayed will', () => {
  async function vanish({ mqttUrl, engine }, n: number, more = {}) {
    const payload = `{"N":${n}}`.padEnd(40 * KIBIBYTE);
    const will = { topic: 'readings/a', payload, properties: { willDelayInterval: 10 } };
    const greeting = lasting(`${n}`, { ...V5, will, properties: { sessionExpiryInterval: 60 }, ...more });
    (await rawMqttClient(mqttUrl, greeting)).socket.destroy();
    await eventually(() => [...engine.metrics.named('edgehouse_mqtt_connections').samples()]).toMatchObject([
      { value: 0 },
    ]);
  }

  it('is sent at once when too many wait, and the room is freed however a wait ends', async () => {
    lower({ delayedWillBytes: 100 * KIBIBYTE });
    const clock = new VirtualClock(NOW);
    const gateway = await startGateway({ clock });
    for (const n of [0, 1, 1, 2]) await vanish(gateway, n);
    expect(await gateway.numbers()).toEqual([2]);
    clock.advance(seconds(10));
    for (const n of [3, 4]) await vanish(gateway, n);
    expect(await gateway.numbers()).toEqual([2, 0, 1]);
  });

  it('is not sent once its token may no longer publish it', async () => {
    const clock = new VirtualClock(NOW);
    const [narrowed, same] = ['narrowed', 'same'].map((name) => ({
      name,
      role: ['ingest', 'read'],
      token: `${name}-0123456789abcdef`,
    }));
    const gateway = await startGateway({ clock, tokens: [narrowed, same] });
    for (const [n, { token }] of [narrowed, same].entries())
      await vanish(gateway, n, { username: 'x', password: token });
    await gateway.network.reconfigure({ ...gateway.settings, tokens: [{ ...narrowed, publish: ['other'] }, same] });
    clock.advance(seconds(10));
    expect(await gateway.numbers()).toEqual([1]);
  });
});

it('with no room to retain, an alert that nobody else takes fails, and it is a problem until there is room', async () => {
  lower({ retainedMessages: 2 });
  const { mqttUrl, network, engine } = await startGateway();
  const retain = (topic: string, payload = 'on') => network.publish({ topic, payload, retain: true });
  await retain('litter/1');
  await retain('litter/2');
  await expect(retain('cmnd/a')).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringContaining('retained'),
  });
  await (await rawMqttClient(mqttUrl)).subscribe('cmnd/b');
  await retain('cmnd/b');
  await retain('litter/1', 'off');
  expect(engine.problems.causeOf('broker retained')).toContain("'cmnd/a'");
  await retain('litter/1', '');
  expect(engine.problems.list()).toEqual([]);
  await retain('cmnd/a');
});
