import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { generate, type Packet, parser } from 'mqtt-packet';
import { describe, expect, it, onTestFinished } from 'vitest';
import { networkLimits } from '../../src/net/limits.js';
import { planNetwork } from '../../src/server/plan.js';
import { eventually, mqttClient, quietSpell, range, readingsSource, startGateway } from '../support/network.js';

async function start(options = {}) {
  const gateway = await startGateway(options);
  return {
    ...gateway,
    count: async () => Number(/^edgehouse_mqtt_unmatched_total (\d+)$/m.exec(await gateway.metrics())?.[1]),
    topics: () => gateway.network.unmatched.newestFirst(),
  };
}

/** An outside broker that answers any subscription with a message on each topic. */
async function brokerThatSends(...topics: string[]) {
  const filters: string[] = [];
  const server = createServer((socket) => {
    const send = (packet: object) => socket.write(generate(packet as Packet));
    const reader = parser().on('packet', (packet) => {
      if (packet.cmd === 'connect') send({ cmd: 'connack', returnCode: 0 });
      if (packet.cmd !== 'subscribe') return;
      filters.push(...packet.subscriptions.map(({ topic }) => topic));
      send({ cmd: 'suback', messageId: packet.messageId, granted: [2] });
      for (const [n, topic] of topics.entries())
        send({ cmd: 'publish', topic, payload: `{"N":${n}}`, qos: 1, messageId: n + 1 });
    });
    socket.on('data', (chunk) => reader.parse(chunk)).on('error', () => {});
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { url: `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}`, filters };
}

describe('a publish to the embedded broker that nothing takes', () => {
  it('is counted at any QoS, and listed until a source takes its topic', async () => {
    const { mqttUrl, network, settings, count, topics } = await start();
    expect(await count()).toBe(0);
    const device = await mqttClient(mqttUrl);
    await device.publishAsync('Readings/a', 'first', { qos: 0 });
    await device.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    await device.publishAsync('status', 'on', { qos: 1, retain: true });
    await device.publishAsync('Readings/a', 'second', { qos: 2 });
    expect(await count()).toBe(3);
    expect(topics()).toMatchObject([
      { topic: 'Readings/a', count: 2, sample: 'second' },
      { topic: 'status', count: 1, sample: 'on' },
    ]);
    await network.reconfigure({ ...settings, sources: [readingsSource({ topic: 'Readings/+' })] });
    expect(topics()).toMatchObject([{ topic: 'status' }]);
  });

  it('is not one that a subscriber gets, or has queued', async () => {
    const { mqttUrl, count } = await start();
    const device = await mqttClient(mqttUrl);
    const countAfter = (topic: string, qos: 0 | 1 = 1) =>
      device
        .publishAsync(topic, 'x', { qos })
        .then(() => quietSpell(50))
        .then(count);
    const reader = await mqttClient(mqttUrl);
    await reader.subscribeAsync(['+/a', '+/b', '$own/#']);
    expect([await countAfter('x/a'), await countAfter('x/b'), await countAfter('$own/a')]).toEqual([0, 0, 0]);
    expect(await countAfter('$other/a')).toBe(1);
    await reader.unsubscribeAsync('+/a');
    expect([await countAfter('x/a'), await countAfter('x/b')]).toEqual([2, 2]);
    await reader.endAsync();
    await quietSpell();
    expect(await countAfter('x/b')).toBe(3);

    const away = await mqttClient(mqttUrl, { clientId: 'away', clean: false });
    await away.subscribeAsync('x/c', { qos: 1 });
    await away.endAsync();
    await quietSpell();
    expect([await countAfter('x/c'), await countAfter('x/c', 0)]).toEqual([3, 4]);
  });

  it('leaves only the latest topics, with the start of their payloads', async () => {
    const { network, count, topics } = await start();
    for (const n of range(300)) await network.publish({ topic: `stray/${n}`, payload: 'x'.repeat(5000) });
    expect(await count()).toBe(300);
    expect(topics()).toHaveLength(networkLimits.unmatchedTopics);
    expect(topics()[0]).toMatchObject({ topic: 'stray/299', sample: 'x'.repeat(networkLimits.unmatchedSampleBytes) });
  });
});

describe('an outside broker', () => {
  it('has its messages counted when no source takes them', async () => {
    const { url } = await brokerThatSends('old/filter', 'readings/a');
    const { numbers, count, topics } = await start({ sources: [readingsSource({ url })] });
    await eventually(numbers).toEqual([1]);
    expect(await count()).toBe(1);
    expect(topics()).toMatchObject([{ topic: 'old/filter', sample: '{"N":0}' }]);
  });

  it('takes a $queue/ filter, whether or not it knows the prefix', async () => {
    const { url, filters } = await brokerThatSends('readings/a', '$queue/readings/a');
    const { numbers, count } = await start({ sources: [readingsSource({ url, topic: '$queue/readings/+' })] });
    await eventually(numbers).toEqual([0, 1]);
    expect([filters, await count()]).toEqual([['$queue/readings/+'], 0]);
  });

  it('is needed for a $queue/ filter, which must not be empty', () => {
    const check = (mqtt: object) => () => planNetwork({ sources: [readingsSource(mqtt)] });
    expect(check({ topic: '$queue/a' })).toThrow("'$queue' is for an outside broker");
    expect(check({ topic: '$queue/', url: 'mqtt://127.0.0.1' })).toThrow('$queue/FILTER');
  });
});
