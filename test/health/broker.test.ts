import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { generate, type Packet, parser } from 'mqtt-packet';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, quietSpell, readingsSource, startGateway } from '../support/network.js';
import { healthAt } from './support.js';

const REFUSED = 0x80;

type Answer = number | 'ignore' | 'hang up';

/** An outside broker that answers each subscription as it is told, and keeps no sessions. */
async function strictBroker(answer: (qos: number, filter: string) => Answer | Promise<Answer>) {
  const sockets = new Set<Socket>();
  const broker = {
    url: '',
    answer,
    asked: [] as number[],
    hangUp() {
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => {}));
    const send = (packet: object) => socket.write(generate(packet as Packet));
    let answered = Promise.resolve();
    const reader = parser().on('packet', (packet) => {
      if (packet.cmd === 'connect') send({ cmd: 'connack', returnCode: 0, sessionPresent: false });
      if (packet.cmd === 'unsubscribe') send({ cmd: 'unsuback', messageId: packet.messageId });
      if (packet.cmd !== 'subscribe') return;
      const [{ qos, topic }] = packet.subscriptions;
      broker.asked.push(qos);
      answered = answered.then(async () => {
        const granted = await broker.answer(qos, topic);
        if (granted === 'hang up') socket.destroy();
        else if (granted !== 'ignore') send({ cmd: 'suback', messageId: packet.messageId, granted: [granted] });
      });
    });
    socket.on('data', (chunk) => reader.parse(chunk));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    broker.hangUp();
  });
  broker.url = `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return broker;
}

async function subscribing(answer: Parameters<typeof strictBroker>[0], mqtt = {}) {
  const broker = await strictBroker(answer);
  const gateway = await startGateway({ sources: [readingsSource({ url: broker.url, ...mqtt })] });
  return {
    ...gateway,
    broker,
    causes: async () => (await healthAt(gateway.url)).problems.map(({ problem }) => problem).join(),
    unheard: () => gateway.engine.problems.list().flatMap(({ unheard }) => unheard),
  };
}

test('a subscription that is never answered is a problem, and is asked for again', async () => {
  const { broker, causes, unheard } = await subscribing(() => 'ignore', { qos: 1 });
  expect(await causes()).toContain('has not answered');
  await eventually(causes).toMatch(/has not answered the subscription to 'readings\/#'.*the source 'readings'/);
  expect(unheard()).toEqual(['Readings']);
  broker.answer = (qos) => qos;
  await eventually(causes).toBe('');
});

test('a broker that ignores QoS 2 is asked for QoS 1', async () => {
  const { broker, causes } = await subscribing((qos) => (qos === 2 ? 'ignore' : qos));
  await eventually(causes).toBe('');
  expect(broker.asked).toEqual([2, 1]);
});

test('a broker that was only slow keeps QoS 2', async () => {
  const broker = await strictBroker(async (qos) => {
    while (broker.asked.length < 2) await quietSpell();
    return qos;
  });
  await startGateway({ sources: [readingsSource({ url: broker.url })] });
  await eventually(() => broker.asked).toEqual([2, 1, 2]);
});

test.each([
  [REFUSED, {}, "refused the subscription to 'readings/#'", ['Readings']],
  [0, {}, 'granted only QoS 0 of 2', []],
  [1, { qos: 2 }, 'granted only QoS 1 of 2', []],
])('the answer %i to %j is a problem until a retry is granted', async (granted, mqtt, cause, tables) => {
  const { broker, causes, unheard } = await subscribing(() => granted, mqtt);
  expect(await causes()).toContain(cause);
  const { length } = broker.asked;
  await eventually(() => broker.asked.length).toBeGreaterThan(length);
  expect(unheard()).toEqual(tables);
  broker.answer = (qos) => qos;
  await eventually(causes).toBe('');
});

test.each([
  [1, {}],
  [0, { qos: 0 }],
])('a grant of QoS %i is enough for %j', async (granted, mqtt) => {
  expect(await (await subscribing(() => granted, mqtt)).causes()).toBe('');
});

test('only the source of a refused filter is affected, until it leaves the project', async () => {
  const { url } = await strictBroker((qos, filter) => (filter === 'secret' ? REFUSED : qos));
  const sources = [readingsSource({ url }), readingsSource({ url, topic: 'secret' }, 'barred')];
  const { engine, network, settings } = await startGateway({ sources });
  expect(engine.problems.list()).toMatchObject([{ sources: ['barred'] }]);
  await network.reconfigure({ ...settings, sources: sources.slice(0, 1) });
  expect(engine.problems.list()).toEqual([]);
});

test('a broker that hangs up at each subscription is one problem that grows old', async () => {
  const { broker, engine, causes } = await subscribing(() => 'hang up');
  const [{ since }] = engine.problems.list();
  await eventually(() => broker.asked.length).toBeGreaterThan(2);
  expect(engine.problems.list()).toMatchObject([{ since }]);
  expect(await causes()).toContain("had not answered the subscription to 'readings/#' at QoS 2");
});

test('a lost session is a loss, which is counted and listed for a while', async () => {
  const { broker, engine, causes, metrics, unheard } = await subscribing((qos) => qos);
  expect(await causes()).toBe('');
  broker.hangUp();
  await eventually(causes).toContain('lost the session');
  await quietSpell();
  expect([engine.problems.list()[0].isLoss, unheard()]).toEqual([true, []]);
  expect(await metrics()).toMatch(/^edgehouse_mqtt_lost_sessions_total\{.*\} 1$/m);
  await eventually(causes).toBe('');
});
