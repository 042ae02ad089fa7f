import { generate, type Packet } from 'mqtt-packet';
import { describe, expect, it } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { networkLimits } from '../../src/net/limits.js';
import { seconds } from '../storage/support.js';
import { NOW } from '../support/kql.js';
import {
  eventually,
  mqttClient,
  quietSpell,
  range,
  rawMqttClient,
  rawMqttConnection,
  reading,
  readingsSource,
  startGateway,
  webSocket,
} from '../support/network.js';
import { lasting, message, V5 } from './support.js';

const v5 = (clientId: string, properties = {}, more = {}) => ({ ...V5, clientId, properties, ...more });

describe('MQTT 3.1.1', () => {
  it('refuses an empty id with a persistent session, and gives each clean one its own', async () => {
    const { mqttUrl } = await startGateway();
    const bytes = generate({ cmd: 'connect', clientId: '', clean: true });
    bytes[9] = 0;
    const refused = rawMqttConnection(mqttUrl, {}, bytes);
    await refused.closed;
    expect(refused.packets).toMatchObject([{ cmd: 'connack', returnCode: 2 }]);
    const clients = [await rawMqttClient(mqttUrl, { clientId: '' }), await rawMqttClient(mqttUrl, { clientId: '' })];
    for (const client of clients) await client.ping();
  });

  it.each([
    ['a stray byte', [0xff]],
    ['half a surrogate pair', [0xed, 0xa0, 0x80]],
    ['NUL', [0]],
  ])('closes the connection on a topic or a filter with %s', async (_, bad) => {
    const { mqttUrl, numbers } = await startGateway();
    const topic = `readings/${'?'.repeat(bad.length)}`;
    for (const packet of [
      reading(1, 1, { topic }),
      { cmd: 'subscribe', messageId: 1, subscriptions: [{ topic, qos: 0 }] },
    ]) {
      const client = await rawMqttClient(mqttUrl);
      const bytes = generate(packet as Packet);
      bytes.set(bad, bytes.indexOf('?'));
      client.socket.write(bytes);
      await client.closed;
      expect(client.packets).toHaveLength(1);
    }
    (await rawMqttClient(mqttUrl)).send(reading(2, 1, { topic: 'readings/\ufffd' }));
    await eventually(numbers).toEqual([2]);
  });

  it('marks a redelivery, and only that, as a duplicate', async () => {
    const { mqttUrl, network } = await startGateway();
    const first = await rawMqttClient(mqttUrl, lasting('a'));
    await first.subscribe('t');
    await network.publish({ topic: 't', payload: 'sent' });
    await eventually(() => first.all('publish')).toMatchObject([{ dup: false }]);
    await first.leave();
    await network.publish({ topic: 't', payload: 'queued' });
    const second = await rawMqttClient(mqttUrl, lasting('a'));
    await eventually(() => second.all('publish')).toMatchObject([
      { dup: true, messageId: first.ids('publish')[0] },
      { dup: false },
    ]);
  });

  it('keeps no QoS 2 receipt for a session that it says is new', async () => {
    const { mqttUrl, numbers } = await startGateway();
    for (const [clean, sessionPresent, rows] of [
      [true, false, [1]],
      [false, false, [1, 1]],
      [false, true, [1, 1]],
    ] as const) {
      const client = await rawMqttClient(mqttUrl, { clean });
      client.send(reading(1, 2));
      await eventually(() => client.ids('pubrec')).toEqual([2]);
      expect([client.packets[0], await numbers()]).toMatchObject([{ sessionPresent }, rows]);
      await client.leave();
    }
  });

  it("takes a bridge's notice, sends it none of its own messages, and keeps the rest of $SYS closed", async () => {
    const { mqttUrl, metrics, network } = await startGateway();
    const notice = '$SYS/broker/connection/plant.edge/state';
    const bridge = await rawMqttClient(
      mqttUrl,
      lasting('plant.edge', { bridgeMode: true, will: { topic: notice, payload: '0' } }),
    );
    await bridge.subscribe('#');
    bridge.send(message(notice, 1, 1, { retain: true }), reading(1));
    await eventually(() => bridge.ids('puback')).toEqual([1, 2]);
    await network.publish({ topic: 'state', payload: 'on', retain: true });
    await eventually(() => bridge.all('publish')).toMatchObject([{ topic: 'state', retain: true }]);
    const watcher = await rawMqttClient(mqttUrl);
    await watcher.subscribe('$SYS/#');
    bridge.send(message('$SYS/broker/uptime', 1));
    await eventually(watcher.payloads).toEqual(['1', '0']);
    expect(await metrics()).toContain('edgehouse_mqtt_unmatched_total 0\n');
  });

  it('speaks 3.1 too, and tells a client of another version so', async () => {
    const { mqttUrl } = await startGateway();
    await rawMqttClient(mqttUrl, { protocolId: 'MQIsdp', protocolVersion: 3 });
    const bytes = generate({ cmd: 'connect', clientId: 'a' });
    bytes[8] = 6;
    const client = rawMqttConnection(mqttUrl, {}, bytes);
    await client.closed;
    expect(client.packets).toMatchObject([{ returnCode: 1 }]);
  });
});

describe('MQTT 5', () => {
  it('fills columns from user properties and the content type, and passes all properties on', async () => {
    const script = '.create table Readings (N: long, Type: string, Properties: dynamic)';
    const sources = [{ ...readingsSource(), metadata: { Type: 'contentType', Properties: 'userProperties' } }];
    const { mqttUrl, rows } = await startGateway({ script, sources });
    const [client, old] = [await rawMqttClient(mqttUrl, V5), await rawMqttClient(mqttUrl, { clientId: 'old' })];
    for (const each of [client, old]) await each.subscribe('#');
    const properties = {
      contentType: 'application/json',
      payloadFormatIndicator: true,
      responseTopic: 'replies/a',
      correlationData: Buffer.of(1, 2),
      userProperties: { unit: '°C', tag: ['a', 'b', 'c'] },
    };
    client.send(reading(1, 1, { properties }), reading(2));
    await eventually(() => rows('Readings | project N, Type, tostring(Properties)')).toEqual([
      [1, 'application/json', '{"unit":"°C","tag":["a","b","c"]}'],
      [2, '', ''],
    ]);
    await eventually(() => client.all('publish')).toMatchObject([{ properties }, {}]);
    await eventually(old.payloads).toEqual(['{"N":1}', '{"N":2}']);
  });

  it('sends no more than the Receive Maximum, and nothing over the Maximum Packet Size', async () => {
    const { mqttUrl, network, metrics } = await startGateway();
    const client = await rawMqttClient(mqttUrl, v5('a', { receiveMaximum: 2, maximumPacketSize: 50 }));
    await client.subscribe('t');
    for (const payload of ['a', 'x'.repeat(50), 'b', 'c', 'd']) await network.publish({ topic: 't', payload });
    await client.ping();
    expect(client.payloads()).toEqual(['a', 'b']);
    client.send({ cmd: 'puback', messageId: client.ids('publish')[1] });
    await client.ping();
    expect(client.payloads()).toEqual(['a', 'b', 'c']);
    expect(await metrics()).toContain('{reason="too_large"} 1\n');
  });

  it('has topic aliases both ways', async () => {
    const { mqttUrl, rows } = await startGateway();
    const client = await rawMqttClient(mqttUrl, v5('a', { topicAliasMaximum: 1 }));
    await client.subscribe('#', 0);
    const aliased = (n: number, topic: string) => reading(n, 0, { topic, properties: { topicAlias: 9 } });
    client.send(aliased(0, 'readings/a'), aliased(1, ''), aliased(2, 'readings/b'), aliased(3, ''));
    await eventually(() =>
      client.all('publish').map(({ topic, properties }) => [topic, properties?.topicAlias]),
    ).toEqual([
      ['readings/a', 1],
      ['', 1],
      ['readings/b', undefined],
      ['readings/b', undefined],
    ]);
    expect((await rows('Readings | project Topic')).flat()).toEqual(
      ['a', 'a', 'b', 'b'].map((end) => `readings/${end}`),
    );
  });

  it.each([
    ['an alias that is too high', 0x94, [reading(0, 1, { properties: { topicAlias: 999 } })]],
    ['an alias that was never set', 0x82, [reading(0, 1, { topic: '', properties: { topicAlias: 1 } })]],
    ['a wildcard in a topic', 0x90, [reading(0, 1, { topic: 'a/#' })]],
    ['a second CONNECT', 0x82, [{ cmd: 'connect', ...v5('a') }]],
    ['an expiry given only on leaving', 0x82, [{ cmd: 'disconnect', properties: { sessionExpiryInterval: 5 } }]],
    ['too many messages in flight', 0x93, range(networkLimits.receivedInFlight + 1).map((n) => reading(n, 2))],
  ])('says why it disconnects for %s', async (_, reasonCode, packets) => {
    const client = await rawMqttClient((await startGateway()).mqttUrl, V5);
    client.send(...packets);
    await client.closed;
    expect(client.packets.at(-1)).toMatchObject({
      cmd: 'disconnect',
      reasonCode,
      properties: { reasonString: expect.any(String) },
    });
  });

  it('gives the reason for a takeover, a shutdown, a bad filter and an unknown subscription', async () => {
    const { mqttUrl, network } = await startGateway();
    const [first, second] = [await rawMqttClient(mqttUrl, V5), await rawMqttClient(mqttUrl, V5)];
    expect(await second.subscribe('a/#/b')).toBe(0x8f);
    second.send({ cmd: 'unsubscribe', messageId: 1, unsubscriptions: ['a'] });
    await eventually(() => second.all('unsuback')).toMatchObject([{ granted: [0x11] }]);
    await network.close();
    expect([first.packets.at(-1), second.packets.at(-1)]).toMatchObject([{ reasonCode: 0x8e }, { reasonCode: 0x8b }]);
  });

  it('assigns an id, and holds a client to the longest keepalive', async () => {
    const { mqttUrl } = await startGateway({ broker: { maxKeepalive: '1s' } });
    const client = await rawMqttClient(mqttUrl, v5('', {}, { keepalive: 0 }));
    await client.closed;
    expect(client.packets).toMatchObject([
      { properties: { assignedClientIdentifier: expect.any(String), serverKeepAlive: 1 } },
      { reasonCode: 0x8d },
    ]);
  });

  it('counts down the expiry of a message', async () => {
    const clock = new VirtualClock(NOW);
    const client = await rawMqttClient((await startGateway({ clock })).mqttUrl, V5);
    const expiring = (seconds: number) => ({ retain: true, properties: { messageExpiryInterval: seconds } });
    client.send(message('a', 'x', 0, expiring(60)), message('b', 'x', 0, expiring(20)));
    await client.ping();
    clock.advance(seconds(20));
    await client.subscribe('#');
    await client.ping();
    expect(client.all('publish')).toMatchObject([{ topic: 'a', properties: { messageExpiryInterval: 40 } }]);
  });

  it('honours the options of a subscription, and sends one copy for several', async () => {
    const { mqttUrl, network } = await startGateway();
    const client = await rawMqttClient(mqttUrl, V5);
    await network.publish({ topic: 't', payload: 'old', retain: true });
    await client.subscribe('t', 0, { rh: 2, nl: true }, { subscriptionIdentifier: 1 });
    await client.subscribe('t', 0, { rh: 1, nl: true }, { subscriptionIdentifier: 1 });
    client.send(message('t', 'own', 0));
    await client.subscribe('+', 1, { rh: 2, rap: true }, { subscriptionIdentifier: 2 });
    await network.publish({ topic: 't', payload: 'new', retain: true });
    await client.ping();
    expect(client.all('publish')).toMatchObject([
      { qos: 1, retain: true, properties: { subscriptionIdentifier: [1, 2] } },
    ]);
  });

  it('delays a will, and drops it if its client is back in time', async () => {
    const clock = new VirtualClock(NOW);
    const { mqttUrl, numbers, metrics } = await startGateway({ clock });
    const will = (n: number) => ({ topic: 'readings/a', payload: `{"N":${n}}`, properties: { willDelayInterval: 10 } });
    const greeting = (n: number, expiry: number) =>
      v5(`${n}`, { sessionExpiryInterval: expiry }, { clean: false, will: will(n) });
    for (const [n, expiry] of [60, 60, 5].entries())
      (await rawMqttClient(mqttUrl, greeting(n, expiry))).socket.destroy();
    await eventually(metrics).toContain('edgehouse_mqtt_connections 0\n');
    await rawMqttClient(mqttUrl, greeting(0, 60));
    clock.advance(seconds(9));
    expect(await numbers()).toEqual([2]);
    clock.advance(seconds(1));
    expect(await numbers()).toEqual([2, 1]);
  });
});

describe('a shared subscription', () => {
  const filter = '$share/workers/jobs/+';

  it('gives each message to one member in turn, and none that is retained', async () => {
    const { mqttUrl, network } = await startGateway();
    await network.publish({ topic: 'jobs/a', payload: 'old', retain: true });
    const clients = await Promise.all(range(4).map((n) => rawMqttClient(mqttUrl, lasting(`${n}`))));
    for (const [n, client] of clients.entries()) await client.subscribe(n < 3 ? filter : '$share/others/jobs/+');
    await clients[2].leave();
    for (const n of range(4)) await network.publish({ topic: 'jobs/a', payload: `${n}` });
    await eventually(() => clients.map((client) => client.payloads().join(''))).toEqual(['02', '13', '', '0123']);
  });

  it('passes on what a member leaves unacknowledged, and queues while all are away', async () => {
    const { mqttUrl, network } = await startGateway();
    const [away, failing] = [await rawMqttClient(mqttUrl, lasting('away')), await rawMqttClient(mqttUrl)];
    for (const client of [away, failing]) await client.subscribe(filter);
    await away.leave();
    await network.publish({ topic: 'jobs/a', payload: 'first' });
    await eventually(failing.payloads).toEqual(['first']);
    await failing.leave();
    await network.publish({ topic: 'jobs/a', payload: 'second' });
    await eventually((await rawMqttClient(mqttUrl, lasting('away'))).payloads).toEqual(['first', 'second']);
  });
});

it('stores a will once the engine has room for it', async () => {
  const { mqttUrl, journal, numbers } = await startGateway();
  const client = await rawMqttClient(mqttUrl, { will: { topic: 'readings/a', payload: '{"N":1}' } });
  const relieve = journal.congest();
  client.socket.destroy();
  await quietSpell();
  expect(await numbers()).toEqual([]);
  relieve();
  await eventually(numbers).toEqual([1]);
});

describe('over WebSocket', () => {
  const at = (url: string) => `${url.replace('http', 'ws')}/mqtt`;

  it.each([4, 5] as const)('a client of version %i has the same broker, until that closes', async (protocolVersion) => {
    const { url, mqttUrl, numbers, network } = await startGateway();
    const [page, device] = [await mqttClient(at(url), { protocolVersion }), await mqttClient(mqttUrl)];
    await page.subscribeAsync('cmnd', { qos: 2 });
    await page.publishAsync('readings/a', '{"N":1}'.padEnd(2 ** 20), { qos: 1 });
    await network.closeHttp();
    await device.publishAsync('cmnd', 'on', { qos: 2 });
    await eventually(() => page.received).toEqual(['cmnd on']);
    expect(await numbers()).toEqual([1]);
    await network.close();
    await eventually(() => page.connected).toBe(false);
  });

  it('a text frame, a large frame before the CONNECT and a page of another site are refused', async () => {
    const { url, log } = await startGateway();
    for (const frame of ['text', Buffer.alloc(2 ** 21, 0x10)]) {
      const socket = await webSocket(at(url), ['mqtt']);
      socket.on('error', () => {}).send(frame);
      await socket.closed;
    }
    expect(log()).toMatch(/in a text frame.*too much before its CONNECT/s);
    await expect(webSocket(at(url), ['mqtt'], { origin: 'https://other.example' })).rejects.toThrow('403');
    await expect(webSocket(at((await startGateway({ listen: { mqtt: false }, sources: [] })).url))).rejects.toThrow(
      '404',
    );
  });

  it('an outside broker gives rows with their properties, and takes a message with an expiry', async () => {
    const outside = await startGateway();
    const url = `${at(outside.url)}?signature=secret`;
    const script = '.create table Readings (N: long, Type: string)';
    const sources = [{ ...readingsSource({ url, version: 5 }), metadata: { Type: 'contentType' } }];
    const { rows, network, log } = await startGateway({ script, sources });
    const device = await rawMqttClient(outside.mqttUrl, V5);
    await device.subscribe('cmnd');
    device.send(reading(1, 2, { properties: { contentType: 'json' } }));
    await eventually(() => rows('Readings')).toEqual([[1, 'json']]);
    await network.publish({ broker: { url, version: 5 }, topic: 'cmnd', payload: 'on', expirySeconds: 60 });
    await eventually(() => device.all('publish')).toMatchObject([
      { properties: { messageExpiryInterval: expect.any(Number) } },
    ]);
    await outside.close();
    await eventually(log).toContain(`${at(outside.url)} is offline`);
    expect(log()).not.toContain('secret');
  });
});
