import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodePayload } from 'sparkplug-payload/lib/sparkplugbpayload.js';
import { expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { objectsOf } from '../forward/support.js';
import { raw, tahu } from '../sparkplug/support.js';
import { folderWith } from '../support/cli.js';
import { eventually, LOOPBACK, mqttClient, quietSpell } from '../support/network.js';
import { startMosquitto } from '../support/programs.js';

const [, SCHEMA] = /```kql\n(.*?)```/s.exec(readFileSync('docs/sparkplug.md', 'utf8')) ?? [];

async function start(source: object) {
  const sources = [{ name: 'plant', format: 'sparkplug', table: 'Metrics', ...source }];
  const directory = folderWith({
    'schema.kql': SCHEMA,
    'edgehouse.json': JSON.stringify({ listen: LOOPBACK, sources }),
  });
  const logged: string[] = [];
  const gateway = await Gateway.start(folder(directory), {
    dataDir: join(directory, 'data'),
    log: (_, text) => logged.push(text),
  });
  onTestFinished(() => gateway.close());
  return { gateway, logged, rows: (query: string) => objectsOf(gateway.engine, query) };
}

async function edgeNode(url: string) {
  const client = await mqttClient(url);
  const commands: unknown[] = [];
  await client.subscribeAsync('spBv1.0/plant/NCMD/edge');
  client.on('message', (_, payload) => commands.push(decodePayload(payload).metrics));
  const publish = (path: string, payload: Buffer) => client.publishAsync(`spBv1.0/plant/${path}`, payload, { qos: 1 });
  return { commands, publish };
}

const DATA = raw({ seq: 9, metrics: [{ alias: 1, doubleValue: 61.5 }] });

it.each(['the embedded broker', 'Mosquitto'])('asks for a rebirth through %s, and loses no message', async (kind) => {
  const outside = kind === 'Mosquitto' ? await startMosquitto() : undefined;
  onTestFinished(() => outside?.stop());
  const { gateway, rows } = await start({ mqtt: { topic: 'spBv1.0/#', url: outside?.url } });
  const { commands, publish } = await edgeNode(outside?.url ?? `${gateway.network.mqttUrl}`);
  await publish('DDATA/edge/pump', DATA);
  await eventually(() => commands).toMatchObject([[{ name: 'Node Control/Rebirth', type: 'Boolean', value: true }]]);
  await publish('NBIRTH/edge', tahu({ seq: 0, metrics: [{ name: 'bdSeq', type: 'UInt64', value: 0 }] }));
  await publish(
    'DBIRTH/edge/pump',
    tahu({ seq: 1, metrics: [{ name: 'Speed', alias: 1, type: 'Double', value: 70, timestamp: Date.now() }] }),
  );
  await eventually(() => rows('Latest | where Device == "pump" | project Metric, Value')).toEqual([
    { Metric: 'Speed', Value: 70 },
  ]);
  await eventually(() => rows('Metrics | where Message == "DDATA" | project Metric, Value')).toEqual([
    { Metric: 'Speed', Value: 61.5 },
  ]);
  expect(await rows('DeadLetters')).toEqual([]);
});

it('stores at its start the messages whose birth came just before it stopped', async () => {
  const first = await start({ mqtt: { topic: 'spBv1.0/#' } });
  const { publish } = await edgeNode(`${first.gateway.network.mqttUrl}`);
  await publish('NDATA/edge', DATA);
  await publish('NDATA/edge', Buffer.from('not protobuf'));
  await publish('NBIRTH/edge', tahu({ seq: 0, metrics: [{ name: 'Load', alias: 1, type: 'Double', value: 70 }] }));
  await first.gateway.close();
  const { files } = first.gateway.project;
  const second = await Gateway.start(files, { dataDir: join(files.directory, 'data') });
  onTestFinished(() => second.close());
  await eventually(() => objectsOf(second.engine, 'Metrics | project Value')).toEqual([{ Value: 70 }, { Value: 61.5 }]);
  expect(await objectsOf(second.engine, 'DeadLetters | project Payload')).toEqual([{ Payload: 'not protobuf' }]);
});

it('asks for none if told so, and warns of a filter that misses births', async () => {
  const { gateway, rows, logged } = await start({ mqtt: { topic: 'spBv1.0/plant/DDATA/#', rebirth: false } });
  const { commands, publish } = await edgeNode(`${gateway.network.mqttUrl}`);
  await publish('DDATA/edge/pump', DATA);
  await quietSpell();
  expect([commands, await rows('DeadLetters | count')]).toEqual([[], [{ Count: 1 }]]);
  expect(logged).toContainEqual(expect.stringContaining("takes only some of a Sparkplug node's messages"));
  await expect(start({ http: { url: 'http://127.0.0.1:1/', every: '1h' } })).rejects.toThrow("needs an 'mqtt' source");
});
