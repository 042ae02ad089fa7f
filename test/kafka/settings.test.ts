import { expect, it } from 'vitest';
import { gatewayChecks } from '../../src/gateway/gateway.js';
import { accessOf } from '../../src/net/kafka/settings.js';
import { checkProject } from '../../src/project/check.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { Engine } from '../../src/runtime/engine.js';
import { folderWith } from '../support/cli.js';

const HUB = 'Endpoint=sb://plant.example/;SharedAccessKeyName=send;SharedAccessKey=c2VjcmV0=';

async function check(settings: object, script = '') {
  const files = {
    'schema.kql': `.create tables T (N: long), U (N: long)\n\n${script}`,
    'edgehouse.json': JSON.stringify(settings),
  };
  return checkProject(new Engine(), loadProject(folder(folderWith(files))), gatewayChecks());
}

it('takes the address, the topic and the sign-in from a connection string', () => {
  const connectionString = `${HUB};EntityPath=es_1`;
  expect(accessOf({ connectionString }, '.')).toEqual({
    brokers: [{ host: 'plant.example', port: 9093 }],
    topic: 'es_1',
    sasl: { username: '$ConnectionString', password: connectionString },
    tls: {},
  });
  expect(accessOf({ brokers: 'a.example:1, [::1]', topic: 't' }, '.')).toEqual({
    brokers: [
      { host: 'a.example', port: 1 },
      { host: '::1', port: 9092 },
    ],
    topic: 't',
  });
});

it.each([
  [{ topic: 't' }, "needs 'brokers' or a 'connectionString'"],
  [{ brokers: 'kafka://a.example:9092', topic: 't' }, 'with no scheme'],
  [{ brokers: 'a.example', topic: 'a/b' }, 'not the name of a Kafka topic'],
  [{ connectionString: HUB }, 'has no EntityPath'],
  [{ connectionString: `${HUB};EntityPath=a`, topic: 'b' }, "is for 'a'"],
  [{ connectionString: 'HostName=hub.example;DeviceId=d', topic: 't' }, 'Paste the whole of it'],
  [{ brokers: 'a.example', topic: 't', tls: { ca: 'none.pem' } }, 'TLS files cannot be used'],
])('refuses %j', async (kafka, reason) => {
  await expect(check({ sources: [{ name: 'hub', table: 'T', kafka }] })).rejects.toThrow(reason);
  await expect(check({ forward: [{ table: 'T', kafka }] })).rejects.toThrow(reason);
});

it('refuses a key of an unknown column, and a forward that would come back to its table', async () => {
  const kafka = { brokers: 'a.example', topic: 't' };
  await expect(check({ forward: [{ table: 'T', kafka: { ...kafka, key: '{M}' } }] })).rejects.toThrow("column 'M'");
  const loop = (table: string) => check({ sources: [{ name: 'hub', table, kafka }], forward: [{ table: 'T', kafka }] });
  await expect(loop('T')).rejects.toThrow('back in');
  expect(await loop('U')).toEqual([expect.stringContaining('back in')]);
  const policy = `.alter table T policy update '[{"Source": "U", "Query": "U"}]'`;
  const config = { sources: [{ name: 'hub', table: 'U', kafka }], forward: [{ table: 'T', kafka }] };
  await expect(check(config, policy)).rejects.toThrow('back in');
});
