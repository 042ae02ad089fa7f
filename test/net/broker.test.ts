import { connect } from 'node:net';
import { generate, type Packet } from 'mqtt-packet';
import { describe, expect, it } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { networkLimits } from '../../src/net/limits.js';
import {
  eventually,
  mqttClient,
  quietSpell,
  READINGS,
  range,
  rawMqttClient,
  reading,
  readingsSource,
  startGateway,
} from '../support/network.js';

describe('acknowledgements', () => {
  it('leave only after the sync, which covers a thousand messages in flight', async () => {
    const { mqttUrl, journal, numbers } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    const sync = journal.stall();
    client.send(...range(1000).map((n) => reading(n, n % 2 ? 1 : 2)));
    await eventually(numbers).toEqual(range(1000));
    await quietSpell();
    expect(client.packets).toHaveLength(1);
    sync();
    await eventually(() => client.packets.slice(1).map(({ cmd, messageId }) => [cmd, messageId])).toEqual(
      range(1000).map((n) => [n % 2 ? 'puback' : 'pubrec', n + 1]),
    );
  });

  it('follow the dead letter of a message that cannot be read, which costs no other', async () => {
    const { mqttUrl, rows, numbers } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    client.send(reading(0), reading(1, 1, { payload: 'not json' }), reading(2));
    await eventually(() => client.ids('puback')).toEqual([1, 2, 3]);
    expect(await numbers()).toEqual([0, 2]);
    expect(await rows('DeadLetters | project Source, Topic, Payload')).toEqual([
      ['readings', 'readings/a', 'not json'],
    ]);
  });

  it('wait while the disk is full, with pings answered and nothing lost or reordered', async () => {
    const { mqttUrl, journal, numbers, metrics } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    journal.refusal = 'The disk is full.';
    client.send(reading(0), reading(1, 0), reading(2, 2), { cmd: 'pingreq' });
    await eventually(() => client.ids('pingresp')).toHaveLength(1);
    await quietSpell();
    expect(client.packets).toHaveLength(2);
    expect(await numbers()).toEqual([]);
    expect(await metrics()).toContain('edgehouse_refused_total 1\n');
    journal.refusal = undefined;
    await eventually(() => client.ids('pubrec')).toEqual([3]);
    expect(await numbers()).toEqual([0, 1, 2]);
  });

  it('can take longer than the keepalive without ending the connection', async () => {
    const { mqttUrl, journal, numbers } = await startGateway();
    const client = await mqttClient(mqttUrl, { keepalive: 1 });
    const sync = journal.stall();
    const published = client.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    await quietSpell(2500);
    sync();
    await published;
    expect(client.connected).toBe(true);
    expect(await numbers()).toEqual([1]);
  });

  it('are sent for all that was taken before the gateway closes', async () => {
    const { mqttUrl, journal, network, numbers } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    const sync = journal.stall();
    client.send(reading(0), reading(1));
    await eventually(numbers).toEqual([0, 1]);
    const closed = network.close();
    client.send(reading(2));
    await quietSpell();
    sync();
    await closed;
    expect(client.ids('puback')).toEqual([1, 2]);
    expect(await numbers()).toEqual([0, 1]);
  });
});

describe('overload', () => {
  it('stops reading, and drops nothing even at QoS 0', async () => {
    const { mqttUrl, journal, numbers } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    const relieve = journal.congest();
    const padded = (n: number) => reading(n, 0, { payload: `{"N":${n}}`.padEnd(10_000) });
    client.send(...range(4000).map(padded));
    await quietSpell(300);
    expect(client.socket.writableLength).toBeGreaterThan(0);
    expect(await numbers()).toEqual([]);
    relieve();
    await eventually(numbers).toEqual(range(4000));
  });

  it('counts the QoS 0 messages that were waiting when it closed', async () => {
    const { mqttUrl, journal, network, engine } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    journal.refusal = 'The disk is full.';
    client.send(reading(0, 0), reading(1, 0), reading(2, 1), { cmd: 'pingreq' });
    await eventually(() => client.ids('pingresp')).toHaveLength(1);
    await network.close();
    expect(engine.metrics.counter('edgehouse_mqtt_dropped_total', '').for({ reason: 'disconnected' }).value).toBe(2);
  });

  it('drops a frozen subscriber, while the others and ingestion go on', async () => {
    const { mqttUrl, rows, log, metrics } = await startGateway();
    const frozen = await rawMqttClient(mqttUrl);
    frozen.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: '#', qos: 0 }] });
    await eventually(() => frozen.ids('suback')).toEqual([1]);
    frozen.socket.pause();
    const healthy = await mqttClient(mqttUrl);
    await healthy.subscribeAsync('#');
    for (const n of range(60)) await healthy.publishAsync('readings/a', `{"N":${n}}`.padEnd(2 ** 20), { qos: 1 });
    await eventually(() => healthy.received.length).toBe(60);
    expect(await rows('Readings | count')).toEqual([[60]]);
    expect(log()).toMatch(/disconnected\. It left more than the limit/);
    expect(await metrics()).toContain('edgehouse_slow_clients_total{protocol="mqtt"} 1\n');
  });

  it('refuses a packet that is too large as soon as its header says so', async () => {
    const { mqttUrl, log } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    const large = generate(reading(1, 1, { payload: Buffer.alloc(limits.messageBytes + 2000) }) as Packet);
    client.socket.write(Buffer.concat([generate(reading(0) as Packet), large.subarray(0, 100)]));
    await eventually(() => client.socket.destroyed).toBe(true);
    expect(client.ids('puback')).toEqual([1]);
    expect(log()).toContain('over the limit of 16,777,216');
  });
});

describe('QoS 2', () => {
  const lasting = { clean: false };

  it('stores a retransmission once, and the same id again after its release', async () => {
    const { mqttUrl, numbers } = await startGateway();
    const client = await rawMqttClient(mqttUrl);
    client.send(reading(7, 2), reading(7, 2, { dup: true }));
    await eventually(() => client.ids('pubrec')).toEqual([8, 8]);
    client.send({ cmd: 'pubrel', messageId: 8 }, reading(7, 2));
    await eventually(() => client.ids('pubrec')).toHaveLength(3);
    expect(client.ids('pubcomp')).toEqual([8]);
    expect(await numbers()).toEqual([7, 7]);
  });

  it('knows a retransmission after a restart, and tells it from a new message with the same id', async () => {
    const first = await startGateway();
    (await rawMqttClient(first.mqttUrl, lasting)).send(reading(1, 2), reading(2, 2));
    await eventually(first.numbers).toEqual([1, 2]);
    await first.close();
    const { mqttUrl, numbers, engine } = await startGateway({ after: first.journal });
    const client = await rawMqttClient(mqttUrl, lasting);
    client.send(reading(1, 2, { dup: true }), reading(9, 2, { messageId: 3 }));
    await eventually(() => client.ids('pubrec')).toEqual([2, 3]);
    expect(await numbers()).toEqual([9]);
    client.send({ cmd: 'pubrel', messageId: 2 }, { cmd: 'pubrel', messageId: 3 });
    await eventually(() => client.ids('pubcomp')).toEqual([2, 3]);
    expect(engine.ledger('mqtt-receipts').entries.size).toBe(0);
  });

  it('forgets unreleased messages when their client starts a clean session', async () => {
    const { mqttUrl, numbers } = await startGateway();
    (await rawMqttClient(mqttUrl, lasting)).send(reading(1, 2));
    await eventually(numbers).toEqual([1]);
    (await rawMqttClient(mqttUrl)).send(reading(1, 2));
    await eventually(numbers).toEqual([1, 1]);
  });
});

describe('as an ordinary broker', () => {
  it('delivers every message in order, whatever its QoS and retain flag', async () => {
    const { mqttUrl } = await startGateway();
    const subscriber = await rawMqttClient(mqttUrl, { clientId: 'subscriber', clean: false });
    subscriber.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: 'readings/+', qos: 2 }] });
    await eventually(() => subscriber.ids('suback')).toEqual([1]);
    (await rawMqttClient(mqttUrl)).send(...range(300).map((n) => reading(n, n % 3, { retain: n % 7 === 0 })));
    const heard = () => subscriber.packets.flatMap((packet) => (packet.cmd === 'publish' ? `${packet.payload}` : []));
    await eventually(heard).toEqual(range(300).map((n) => `{"N":${n}}`));
  });

  it('delivers on a topic that nobody wanted before', async () => {
    const client = await rawMqttClient((await startGateway()).mqttUrl);
    client.send(reading(0, 1));
    await eventually(() => client.ids('puback')).toEqual([1]);
    client.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: 'readings/+', qos: 0 }] }, reading(1, 0));
    await eventually(() => client.ids('publish')).toHaveLength(1);
  });

  it('sends no higher QoS than was asked for, live or from a queue', async () => {
    const { mqttUrl, network } = await startGateway();
    const live = await rawMqttClient(mqttUrl, { clean: false });
    live.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: 'alerts/#', qos: 1 }] });
    await eventually(() => live.ids('suback')).toEqual([1]);
    await network.publish({ topic: 'alerts/x', payload: '', qos: 2 });
    await eventually(() => live.packets.at(-1)).toMatchObject({ cmd: 'publish', qos: 1 });
    const returned = await rawMqttClient(mqttUrl, { clean: false });
    await eventually(() => returned.packets.at(-1)).toMatchObject({ cmd: 'publish', qos: 1 });
  });

  it('greets a client that returns in the middle of a stream before it sends it every message', async () => {
    const { mqttUrl, network } = await startGateway();
    const away = await mqttClient(mqttUrl, { clientId: 'raw', clean: false });
    await away.subscribeAsync('alerts', { qos: 1 });
    await away.endAsync();
    const returning = rawMqttClient(mqttUrl, { clean: false });
    for (const n of range(200)) await network.publish({ topic: 'alerts', payload: String(n) });
    const { packets } = await returning;
    const heard = () => packets.flatMap((packet) => (packet.cmd === 'publish' ? Number(`${packet.payload}`) : []));
    await eventually(() => heard()).toEqual(range(200));
  });

  it('lets a client hear what it publishes straight after subscribing', async () => {
    const client = await rawMqttClient((await startGateway()).mqttUrl);
    client.send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: '#', qos: 0 }] }, reading(0, 0));
    await eventually(() => client.ids('publish')).toHaveLength(1);
  });

  it('takes a connect, messages and a disconnect that come in one write', async () => {
    const { mqttUrl, numbers } = await startGateway();
    const packets = [{ cmd: 'connect', clientId: 'brief' }, reading(0, 0), reading(1, 0), { cmd: 'disconnect' }];
    connect(Number(new URL(mqttUrl).port), '127.0.0.1')
      .end(Buffer.concat(packets.map((packet) => generate(packet as Packet))))
      .resume();
    await eventually(numbers).toEqual([0, 1]);
  });

  it('keeps retained messages for subscribers, and stores each once', async () => {
    const { mqttUrl, rows } = await startGateway();
    const client = await mqttClient(mqttUrl);
    await client.publishAsync('readings/a', '{"N":1}', { qos: 1, retain: true });
    await client.publishAsync('other', 'gone', { qos: 1, retain: true });
    await client.publishAsync('other', '', { qos: 1, retain: true });
    await client.subscribeAsync('#');
    await eventually(() => client.received).toEqual(['readings/a {"N":1}']);
    expect(await rows('Readings | project N, Retained')).toEqual([[1, true]]);
  });

  it.each([1, 2] as const)(
    'queues QoS %i for a persistent session that is away, until it is acknowledged',
    async (qos) => {
      const { mqttUrl, network } = await startGateway();
      const session = { clientId: 'panel', clean: false };
      const first = await mqttClient(mqttUrl, session);
      await first.subscribeAsync('alerts/#', { qos });
      await first.endAsync();
      for (const payload of ['a', 'b']) await network.publish({ topic: 'alerts/x', payload, qos });
      const second = await mqttClient(mqttUrl, session);
      await eventually(() => second.received).toEqual(['alerts/x a', 'alerts/x b']);
      await quietSpell();
      await second.endAsync();
      const third = await rawMqttClient(mqttUrl, session);
      await quietSpell();
      expect(third.packets).toMatchObject([{ cmd: 'connack', sessionPresent: true }]);
    },
  );

  it('bounds the queue of a session and the retained messages, and counts what it drops', async () => {
    const { mqttUrl, metrics } = await startGateway();
    const away = await mqttClient(mqttUrl, { clientId: 'away', clean: false });
    await away.subscribeAsync('readings/#', { qos: 1 });
    await away.endAsync();
    (await rawMqttClient(mqttUrl)).send(...range(networkLimits.queuedMessages + 5).map((n) => reading(n)));
    await eventually(metrics).toContain('edgehouse_mqtt_dropped_total{reason="queue_full"} 5\n');
    const client = await mqttClient(mqttUrl);
    for (const n of range(3))
      await client.publishAsync(`big/${n}`, Buffer.alloc(12 * 2 ** 20), { qos: 1, retain: true });
    expect(await metrics()).toContain('edgehouse_mqtt_dropped_total{reason="retained_full"} 1\n');
  });

  it('sends and stores the will of a client that goes silent, but not when the gateway stops', async () => {
    const { mqttUrl, numbers, network } = await startGateway();
    const will = (n: number) => ({ topic: 'readings/will', payload: `{"N":${n}}` });
    const watcher = await mqttClient(mqttUrl, { will: will(2) });
    await watcher.subscribeAsync('readings/will');
    await rawMqttClient(mqttUrl, { keepalive: 1, will: will(1) });
    await eventually(() => watcher.received).toEqual(['readings/will {"N":1}']);
    await network.close();
    expect(await numbers()).toEqual([1]);
  });

  it('keeps a client whose only packets are messages', async () => {
    const client = await rawMqttClient((await startGateway()).mqttUrl, { keepalive: 1 });
    for (const n of range(10)) {
      client.send(reading(n));
      await quietSpell(250);
    }
    await eventually(() => client.ids('puback')).toHaveLength(10);
  });

  it('says why it refuses a wildcard topic and another protocol', async () => {
    const { mqttUrl, log, numbers } = await startGateway();
    (await rawMqttClient(mqttUrl)).send(reading(0, 1, { topic: 'readings/+' }));
    await eventually(log).toContain('cannot be empty or hold +');
    await expect(fetch(mqttUrl.replace('mqtt', 'http'), { method: 'POST', body: '{}' })).rejects.toThrow();
    expect(log()).toContain('It does not speak MQTT');
    expect(await numbers()).toEqual([]);
  });
});

describe('sources', () => {
  it('each get the messages that match, and can change without a reconnect', async () => {
    const script = `${READINGS}\n.create table Lines (Line: string)`;
    const { mqttUrl, network, settings, rows, numbers } = await startGateway({ script });
    const client = await mqttClient(mqttUrl);
    await client.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    const lines = { name: 'lines', table: 'Lines', format: 'text', mqtt: { topic: '+/a' } } as const;
    await network.reconfigure({ ...settings, sources: [readingsSource(), lines] });
    await client.publishAsync('readings/a', '{"N":2}', { qos: 2 });
    await client.publishAsync('elsewhere/b', '{"N":3}', { qos: 2 });
    expect(await numbers()).toEqual([1, 2]);
    expect(await rows('Lines')).toEqual([['{"N":2}']]);
  });

  it('take what Edgehouse itself publishes, which fails while the disk is full', async () => {
    const { network, journal, numbers } = await startGateway();
    await network.publish({ topic: 'readings/a', payload: '{"N":1}' });
    journal.refusal = 'The disk is full.';
    await expect(network.publish({ topic: 'readings/a', payload: '{"N":2}' })).rejects.toThrow('The disk is full.');
    await expect(network.publish({ topic: 'a/#', payload: '' })).rejects.toThrow('cannot be empty or hold');
    expect(await numbers()).toEqual([1]);
  });
});
