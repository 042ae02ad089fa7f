import { expect, it, onTestFinished } from 'vitest';
import { start, until } from '../actions/support.js';
import { mqttClient } from '../support/network.js';
import { startMosquitto } from '../support/programs.js';

it.each([
  ['3.1.1', undefined],
  [5, expect.closeTo(30, -1)],
])('sends no command late after an outage of a broker of MQTT %s', async (version, secondsLeft) => {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const mqtt = { url: broker.url, version, topic: 'cmnd/{Device}', payload: 'OFF', retain: true, expiry: '30s' };
  const gateway = await start({ ops: { mqtt } });
  await broker.suspend();
  await gateway.ingest({ Device: 'old' });
  await gateway.waiting(1);
  await broker.resume();
  const relay = await mqttClient(broker.url, { protocolVersion: 5 });
  const received: unknown[] = [];
  relay.on('message', (topic, _, { properties }) => received.push([topic, properties?.messageExpiryInterval]));
  await relay.subscribeAsync('cmnd/#', { qos: 1 });
  gateway.advance(3600);
  await until(() => gateway.status()?.failed === 1);
  await gateway.ingest({ Device: 'new' });
  await until(() => received.length > 0);
  expect(received).toEqual([['cmnd/new', secondsLeft]]);
});
