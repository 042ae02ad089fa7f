import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { connectAsync } from 'mqtt';
import { generate, parser } from 'mqtt-packet';
import { expect, onTestFinished, test } from 'vitest';
import { start, temporaryFolder, until } from './support.js';

test('publishes on the embedded broker, with each value as one level', async () => {
  const gateway = await start({ ops: { mqtt: { topic: '{Device}/alerts/{rule}' } } });
  const client = await connectAsync(gateway.network.mqttUrl ?? '', { reconnectPeriod: 0 });
  onTestFinished(() => client.endAsync(true));
  const received: [string, string][] = [];
  client.on('message', (topic, payload) => received.push([topic, JSON.parse(payload.toString()).object]));
  await client.subscribeAsync('+/alerts/+', { qos: 1 });
  await gateway.ingest({ Device: '$a/b+#%\u0000é' });
  await until(() => received.length > 0 && gateway.status()?.delivered === 1);
  expect(received).toEqual([['%24a%2Fb%2B%23%25%00é/alerts/too-hot', '$a/b+#%\u0000é']]);
});

test('publishes on an outside broker through a refusal, a hang and a restart', async () => {
  const published: string[] = [];
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    const reader = parser().on('packet', (packet) => {
      if (packet.cmd === 'connect') socket.write(generate({ cmd: 'connack', returnCode: 0, sessionPresent: false }));
      if (packet.cmd !== 'publish') return;
      published.push(JSON.parse(packet.payload.toString()).id);
      if (published.length === 1) socket.destroy();
      else if (published.length > 2) socket.write(generate({ cmd: 'puback', messageId: packet.messageId }));
    });
    socket.on('data', (chunk) => reader.parse(chunk)).on('error', () => {});
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const actions = { ops: { mqtt: { url: `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}`, topic: 'a' } } };
  const dataDir = temporaryFolder();

  const first = await start(actions, { dataDir });
  await first.ingest({});
  await first.waiting(1);
  first.advance(10);
  await until(() => published.length === 2);
  first.advance(15);
  await first.waiting(2);
  await first.close();

  const second = await start(actions, { dataDir });
  await until(() => second.status()?.delivered === 1);
  expect(published).toEqual(Array(3).fill(second.outbox.deliveries('delivered', {}, 1)[0].alert));
}, 20_000);
