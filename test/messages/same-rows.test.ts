import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import fc from 'fast-check';
import { pack } from 'msgpackr';
import { expect, it, onTestFinished } from 'vitest';
import { Edgehouse } from '../../src/index.js';
import { Retry } from '../../src/runtime/dead-letters/retry.js';
import { inletOptionsOf } from '../../src/sources/settings.js';
import { eventually, mqttClient, webSocket } from '../support/network.js';
import { replayed, serve, source } from './support.js';

const COLUMNS = { S: 'string', L: 'long', R: 'real', B: 'bool', At: 'datetime', M: 'decimal', D: 'dynamic' };
const SCHEMA = Object.entries(COLUMNS).map((column) => column.join(':'));
const MAPPING = JSON.stringify(Object.keys(COLUMNS).map((Column) => ({ Column, Path: `$.in.${Column}` })));
const scriptOf = (table: string) =>
  `.create table ${table} (${SCHEMA})\n\n.create table ${table} ingestion json mapping 'Inner' '${MAPPING}'\n\n`;
/** A row as text, with its types and all its digits. */
const rowsIn = (table: string) => `${table} | project Row = tostring(pack_all())`;

/** Values on which Kusto's reading is the same as ours. */
const NEUTRAL = [
  ...['1', '0', '-7', '1.0', '1.50', '89470000000000000123', 'true', 'null', 'nan', '-inf', 'Infinity', '1783146615'],
  ...['""', '"a"', '"1.0"', '"2.5"', '"2026-07-04T08:30:15Z"', '"2026-07-04 08:30"', '[1,NaN]', '{"a":{"b":[]}}'],
];
const LOCAL = ['"04.07.2026 08:30:15"', '"04/07/2026"', '"24/07/2026"', '"21,5"', '"1,234"', '"on"', '"5\xb0C"'];

interface Scenario {
  readonly settings: { format?: string; mapping?: string; records?: string } & Record<string, string>;
  readonly isNeutral?: boolean;
}

function messagesOf({ settings, isNeutral }: Scenario, seed: number): Buffer[] {
  const isBinary = settings.format === 'msgpack';
  const values = [...NEUTRAL, ...(isNeutral ? [] : LOCAL)].filter((value) => !isBinary || !/nan|inf/i.test(value));
  const key = fc.constantFrom(...Object.keys(COLUMNS), 's', 'at', 'other');
  const members = fc.array(fc.tuple(key, fc.constantFrom(...values)), { maxLength: 3 });
  const record = members
    .map((pairs) => `{${pairs.map(([name, value]) => `"${name}":${value}`)}}`)
    .map((text) => (settings.mapping ? `{"in":${text}}` : text));
  const list = fc.array(record, { minLength: 1, maxLength: isNeutral ? 1 : 3 }).map((records) => `[${records}]`);
  // The outermost list of a binary file is the file's own, and not a message.
  const plain = isBinary ? record : fc.oneof(record, record, list);
  const document = settings.records ? list.map((text) => `{"at":1,"${settings.records}":${text}}`) : plain;
  const ending = isNeutral || isBinary ? fc.constant('') : fc.constantFrom('', '', '\0', ' ', '}');
  return fc
    .sample(fc.tuple(document, ending), { seed, numRuns: 120 })
    .map(([text, end]) => (isBinary ? Buffer.from(pack(JSON.parse(text))) : Buffer.from(text + end, 'latin1')));
}

/** Answers with each message once, and then that nothing has changed. */
async function feedOf(messages: Buffer[]) {
  const waiting = [...messages];
  const server = createServer((_, response) => response.writeHead(waiting.length > 0 ? 200 : 304).end(waiting.shift()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const SETTLED = { dateOrder: 'dmy', decimalMark: ',', epoch: 'seconds', timeZone: 'Europe/Oslo' };

it.each<[string, Scenario]>([
  ['no settings', { settings: {} }],
  ['settings for values', { settings: SETTLED }],
  ['a list inside', { settings: { records: 'metrics', dateOrder: 'mdy' } }],
  ['a mapping', { settings: { mapping: 'Inner', epoch: 'seconds' } }],
  ['MessagePack', { settings: { format: 'msgpack', epoch: 'seconds' } }],
  ['MessagePack with a list inside', { settings: { format: 'msgpack', records: 'metrics' } }],
  ['values that Kusto reads alike', { settings: {}, isNeutral: true }],
])('each way in gives the same rows for the same bytes, with %s', async (name, scenario) => {
  const { settings, isNeutral } = scenario;
  const { format = 'json', mapping, ...parameters } = settings;
  const messages = messagesOf(scenario, name.length);
  const tables = ['Mqtt', 'Polled', 'Socket', 'Retried', ...(isNeutral ? ['Inline', 'Streamed'] : [])];
  const { engine, network, rows, post } = await serve(tables.map(scriptOf).join(''), [
    source({ ...settings, table: 'Mqtt' }),
    { ...settings, name: 'feed', table: 'Polled', http: { url: await feedOf(messages), every: '1ms' } },
  ]);

  const device = await mqttClient(network.mqttUrl ?? '');
  await Promise.all(messages.map((payload) => device.publishAsync('t', payload, { qos: 1 })));
  const expected = await rows(rowsIn('Mqtt'));
  const letters = await rows('DeadLetters | where Table == "Mqtt" and not(Stored)');
  expect(expected.length).toBeGreaterThan(40);
  expect(letters.length).toBeGreaterThan(10);

  const search = new URLSearchParams({ ...parameters, mappingName: mapping ?? '' });
  const socket = await webSocket(`${network.httpUrl}/ingest/Socket?${search}`);
  for (const payload of messages) socket.send(payload, { binary: format !== 'json' });
  await eventually(() => socket.received.at(-1)).toEqual({ ack: messages.length });

  const broken = engine.inlet({ source: 'mended', table: 'Retried', format: 'json', compression: 'gzip' });
  for (const payload of messages) engine.accept(broken, { payload });
  await new Retry(engine, [inletOptionsOf(source({ ...settings, name: 'mended', table: 'Retried' }))], {
    source: 'mended',
  }).run();

  for (const payload of isNeutral ? messages : []) {
    await post('/v1/rest/ingest/db/Streamed?streamFormat=json', payload);
    await post(
      '/v1/rest/mgmt',
      JSON.stringify({ csl: `.ingest inline into table Inline with (format='json') <|\n${payload}` }),
    );
  }

  await eventually(() => rows(rowsIn('Polled'))).toEqual(expected);
  for (const table of tables) expect(await rows(rowsIn(table)), table).toEqual(expected);

  const library = await Edgehouse.open({ log: () => {} });
  onTestFinished(() => library.close());
  await library.execute(scriptOf('T'));
  await library.ingestMessages('T', messages, settings);
  expect((await library.query(rowsIn('T'))).toObjects()).toEqual(expected);

  const file = Buffer.concat(
    format === 'json' ? messages.flatMap((payload) => [payload, Buffer.from('\n')]) : messages,
  );
  const query = await replayed(scriptOf('T'), [source(settings)], format === 'json' ? 'jsonl' : format, file);
  expect(await query(rowsIn('T'))).toEqual(expected);
  expect(await query('DeadLetters | where not(Stored)')).toHaveLength(letters.length);
});

it('a line of CSV gives the same row from a source as from a file', async () => {
  const field = fc.constantFrom('1', '1.0', ' 2.5 ', 'nan', 'ON', '"21,5"', '04.07.2026', '" a "', '[inf]', 'x', '');
  const lines = fc.sample(fc.array(field, { minLength: 6, maxLength: 6 }), { seed: 9, numRuns: 100 });
  const text = [Object.keys(COLUMNS), ...lines.map((fields) => [' s', ...fields])].join('\n');
  const sources = [source({ format: 'csv', ignoreFirstRecord: true, epoch: 'seconds' })];
  const { publish, rows } = await serve(scriptOf('T'), sources);
  await publish(text);
  const query = await replayed(scriptOf('T'), sources, 'csv', text);
  expect(await rows(rowsIn('T'))).toHaveLength(100);
  expect(await query(rowsIn('T'))).toEqual(await rows(rowsIn('T')));
});

it('a blank row of CSV is no row by any way in, and a message says so', async () => {
  const script = '.create table T (A: string, B: long)';
  const text = ',\r\nA,B\r\nx,1\r\n,\r\n\r\n"",\r\n"",""\r\n  \r\n , \r\n"",';
  const sources = [source({ format: 'csv', ignoreFirstRecord: true })];
  const { publish, rows } = await serve(script, sources);
  await publish(text);
  expect((await rows('T')).map(({ A }) => A)).toEqual(['x', '', '']);
  expect(await rows('DeadLetters | project Payload, Reason, Stored')).toEqual([
    { Payload: ',\n,\n"",""\n,', Reason: expect.stringContaining('all are empty'), Stored: false },
  ]);
  const query = await replayed(script, sources, 'csv', text);
  expect(await query('T')).toEqual(await rows('T'));
});
