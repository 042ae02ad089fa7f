import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { generate, type Packet, parser } from 'mqtt-packet';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { between, filesOf, objectsOf, SCHEMA } from '../forward/support.js';
import { LOOPBACK, mqttClient } from '../support/network.js';
import { startMosquitto } from '../support/programs.js';

const PATIENCE = { timeout: 40_000, interval: 25 };
const RULE = { name: 'any', table: 'T', splitColumn: 'N', property: 'N', when: { isAbove: 0 }, actions: ['up'] };

async function gatewayWith(config: object) {
  const gateway = await Gateway.start(
    filesOf({ listen: LOOPBACK, ...config }, `${SCHEMA}\n\n.create table U (N: long)`),
  );
  onTestFinished(() => gateway.close());
  const add = (count: number, text = "''") =>
    gateway.engine.execute({ text: `.append T <| range N from 1 to ${count} step 1 | extend Text = ${text}` });
  return { gateway, add };
}

async function watchedMosquitto(settings: string[]) {
  const broker = await startMosquitto({ settings });
  onTestFinished(() => broker.stop());
  const client = await mqttClient(broker.url);
  const numbers: number[] = [];
  client.on('message', (_, payload) => numbers.push(Number(/"N":(\d+)/.exec(String(payload))?.[1])));
  await client.subscribeAsync('up', { qos: 0 });
  return { url: broker.url, numbers };
}

/** Mosquitto acknowledges too soon to be overrun. This answers late, and hangs up as MQTT 5 has a broker do. */
async function brokerWithReceiveMaximum(receiveMaximum: number) {
  const far = { url: '', numbers: [] as number[], mostUnderWay: 0 };
  const server = createServer((socket) => {
    const send = (packet: object) => socket.write(generate(packet as Packet, { protocolVersion: 5 }));
    let underWay = 0;
    const reader = parser({ protocolVersion: 5 }).on('packet', (packet) => {
      if (packet.cmd === 'connect') send({ cmd: 'connack', reasonCode: 0, properties: { receiveMaximum } });
      if (packet.cmd === 'disconnect') socket.end();
      if (packet.cmd !== 'publish') return;
      far.mostUnderWay = Math.max(far.mostUnderWay, ++underWay);
      if (underWay > receiveMaximum) return void socket.destroy();
      far.numbers.push(Number(/"N":(\d+)/.exec(String(packet.payload))?.[1]));
      setTimeout(() => {
        underWay--;
        send({ cmd: 'puback', messageId: packet.messageId, reasonCode: 0 });
      }, 20);
    });
    socket.on('data', (chunk) => reader.parse(chunk)).on('error', () => {});
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  far.url = `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return far;
}

describe.each([
  ['a forward', (mqtt: object) => ({ forward: [{ table: 'T', mqtt }] })],
  ['an action', (mqtt: object) => ({ rules: [RULE], actions: { up: { mqtt } } })],
])('%s', (_, configOf) => {
  it("fills a broker's Receive Maximum, and never passes it", async () => {
    const far = await brokerWithReceiveMaximum(10);
    const { add } = await gatewayWith(configOf({ url: far.url, version: 5, topic: 'up' }));
    await add(250);
    await vi.waitFor(() => expect(far.numbers).toEqual(between(1, 250)), PATIENCE);
    expect(far.mostUnderWay).toBe(10);
  });

  it.each([5, '3.1.1'])(
    "sends each neighbour of a row over Mosquitto's largest packet once, in MQTT %s",
    async (version) => {
      const far = await watchedMosquitto(['max_packet_size 2000']);
      const { add, gateway } = await gatewayWith(configOf({ url: far.url, version, topic: 'up' }));
      await add(100, "iff(N == 40, strrep('abc', 1000), '')");
      await vi.waitFor(() => {
        gateway.outbox.retry({});
        expect(far.numbers.toSorted((a, b) => a - b)).toEqual(between(1, 100).filter((number) => number !== 40));
      }, PATIENCE);
    },
  );
});

it.each([
  [5, false, /takes packets of up to 2000 bytes/],
  ['3.1.1', false, /may be over its limit/],
  ['3.1.1', true, /may be over its limit/],
])(
  'a row that is too large becomes a dead letter, in MQTT %s (beside a source: %s)',
  async (version, hasSource, reason) => {
    const far = await watchedMosquitto(['max_packet_size 2000']);
    const mqtt = { url: far.url, version };
    const sources = hasSource ? [{ name: 'down', table: 'U', mqtt: { ...mqtt, topic: 'down' } }] : [];
    const { add, gateway } = await gatewayWith({ sources, forward: [{ table: 'T', mqtt: { ...mqtt, topic: 'up' } }] });
    await add(100, "iff(N == 1, strrep('abc', 1000), '')");
    await vi.waitFor(() => expect(far.numbers).toEqual(between(2, 100)), PATIENCE);
    const letters = await objectsOf(gateway.engine, 'DeadLetters | project N = parse_json(Payload).N, Reason');
    expect(letters).toEqual([{ N: 1, Reason: expect.stringMatching(reason) }]);
  },
);

describe('a forward to the embedded broker', () => {
  it('fills its topic from the row, and retains', async () => {
    const { add, gateway } = await gatewayWith({
      forward: [{ table: 'T', mqtt: { topic: 'uns/{Text}/{N}', retain: true } }],
    });
    await add(1, "'a/b'");
    await vi.waitFor(
      () =>
        expect([...(gateway.engine.metrics.named('edgehouse_forward_rows_total')?.samples() ?? [])][0].value).toBe(1),
      PATIENCE,
    );
    const client = await mqttClient(gateway.network.mqttUrl ?? '');
    const received = new Promise((resolve) =>
      client.on('message', (topic, payload) => resolve([topic, String(payload)])),
    );
    await client.subscribeAsync('uns/#');
    expect(await received).toEqual(['uns/a%2Fb/1', '{"N":1,"Text":"a/b"}']);
  });

  it('is refused with a column that the table lacks', async () => {
    const forward = [{ table: 'T', mqtt: { topic: 'uns/{Txet}' } }];
    await expect(gatewayWith({ forward })).rejects.toThrow("Did you mean 'Text'?");
  });
});
