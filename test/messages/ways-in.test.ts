import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { Edgehouse, InterruptedError } from '../../src/index.js';
import { sourceSchema } from '../../src/project/schema.js';
import { Retry } from '../../src/runtime/dead-letters/retry.js';
import { inletOptionsOf } from '../../src/sources/settings.js';
import { cluster } from '../forward/support.js';
import { eventually, webSocket } from '../support/network.js';
import { replayed, serve, source } from './support.js';

const SCRIPT = '.create table T (D: string, V: long)';
const TIMES = '.create table T (At: datetime)';
const LETTERS = 'DeadLetters | project Reason, Stored, Payload';
const INGEST = '/v1/rest/ingest/db/T?streamFormat=json';

describe('a source', () => {
  it('makes a dead letter of a record that fills no column, and stores its neighbours', async () => {
    const { publish, rows } = await serve(SCRIPT, [source()]);
    await publish('[{"D":"a","V":1},{"d":"b","v":2}]');
    await publish('{"metrics":[{"V":3}]}');
    expect(await rows('T')).toEqual([{ D: 'a', V: 1 }]);
    expect(await rows(LETTERS)).toEqual([
      { Reason: expect.stringMatching(/"d", "v".*'D', 'V'/), Stored: false, Payload: '{"d":"b","v":2}' },
      { Reason: expect.stringContaining('`records: metrics`'), Stored: false, Payload: '{"metrics":[{"V":3}]}' },
    ]);
  });

  it('keeps one letter of a message that a policy rejects, though it left a record out', async () => {
    const query = "T | extend D = strrep(strrep(strrep('wide', 1024), 1024), V * 1024)";
    const policy = JSON.stringify([{ IsEnabled: true, IsTransactional: true, Source: 'T', Query: query }]);
    const script = `${SCRIPT}\n\n.create table U (D: string, V: long)\n\n.alter table U policy update ${JSON.stringify(policy)}`;
    const { publish, rows } = await serve(script, [source()]);
    await publish('[{"V":1},{}]');
    expect(await rows('DeadLetters | project Payload')).toEqual([{ Payload: '[{"V":1},{}]' }]);
  });

  it('reports a column that it has never filled', async () => {
    const { publish, rows, logged, metrics } = await serve(SCRIPT, [source()]);
    for (const _ of [1, 2]) await publish('{"D":"a","Value":-2}');
    const reason = expect.stringMatching(/'V'.*"Value"/);
    expect(await rows(LETTERS)).toEqual([{ Reason: reason, Stored: true, Payload: '{"D":"a","Value":-2}' }]);
    expect(logged).toContainEqual(reason);
    expect(await metrics()).toContain('edgehouse_unfilled_columns_total{source="devices",table="T"} 1');
  });

  it('counts and samples bytes that are not UTF-8', async () => {
    const { publish, rows, metrics } = await serve(SCRIPT, [source()]);
    for (const _ of [1, 2]) await publish(Buffer.from('{"D":"°C","V":1}', 'latin1'));
    expect(await rows('T | distinct D')).toEqual([{ D: '\ufffdC' }]);
    expect(await rows(LETTERS)).toMatchObject([{ Reason: expect.stringContaining('not UTF-8'), Stored: true }]);
    expect(await metrics()).toContain('edgehouse_misfit_values_total{source="devices",table="T",column="D"} 2');
  });

  it('stores a binary payload as base64', async () => {
    const { publish, rows } = await serve(SCRIPT, [source({ format: 'binary', metadata: { D: 'payload' } })]);
    await publish('AYB/');
    expect(await rows('T')).toEqual([{ D: 'QVlCLw==', V: null }]);
  });

  it.each([
    [{ format: 'binary' }, 'needs a column for the bytes'],
    [{ format: 'csv', records: 'a' }, "'records' is for json and msgpack"],
    [{ records: 'a[*]' }, 'cannot be read'],
  ])('is refused at the start with %j', async (settings, reason) => {
    await expect(serve(SCRIPT, [source(settings)])).rejects.toThrow(reason);
  });

  it('says which table goes unheard while its feed fails', async () => {
    const feed = await cluster();
    feed.answer = () => ({ status: 500 });
    const { engine } = await serve(SCRIPT, [{ name: 'feed', table: 'T', http: { url: feed.url } }]);
    await eventually(() => engine.problems.list()).toMatchObject([{ name: 'source feed', unheard: ['T'] }]);
  });
});

it('the manual lists every key of a source', () => {
  const manual = readFileSync(new URL('../../docs/sources.md', import.meta.url), 'utf8');
  const listed = manual.split(/^## /m)[1].matchAll(/^\| `(\w+)` \|/gm);
  expect(Array.from(listed, ([, key]) => key).sort()).toEqual(Object.keys(sourceSchema.shape).sort());
});

describe('compression', () => {
  const settings = { compression: 'gzip', records: 'm' };

  it('is undone, and what is left out can be retried', async () => {
    const { engine, publish, rows } = await serve(SCRIPT, [source(settings)]);
    await publish(gzipSync('{"m":[{"V":1},{"W":2}]}'));
    await engine.execute({ text: '.alter-merge table T (W: long)' });
    expect(await new Retry(engine, [inletOptionsOf(source(settings))], {}).run()).toMatchObject({
      stored: 1,
      failed: 0,
    });
    expect(await rows('T | project V, W')).toEqual([
      { V: 1, W: null },
      { V: null, W: 2 },
    ]);
  });

  it('refuses a bomb, and what is not gzip', async () => {
    const { publish, rows } = await serve(SCRIPT, [source(settings)]);
    await publish(gzipSync(Buffer.alloc(limits.messageBytes + 1, ' ')));
    await publish('{"m":[]}');
    expect((await rows(LETTERS)).map(({ Reason }) => Reason)).toEqual([
      expect.stringContaining('after decompression, is over the limit'),
      expect.stringContaining('not valid gzip'),
    ]);
  });

  it('bounds a batch by what its messages hold, and not by their size on the wire', async () => {
    const { engine } = await serve(SCRIPT);
    const batches: number[] = [];
    engine.events.on('rows', (_, { length }) => batches.push(length));
    const inlet = engine.inlet({ source: 'test', table: 'T', format: 'json', compression: 'gzip' });
    const payload = gzipSync(JSON.stringify({ D: 'x'.repeat(3_000_000) }));
    for (const _ of [1, 2, 3, 4]) engine.accept(inlet, { payload });
    await engine.durable();
    expect(batches).toEqual([2, 2]);
  });

  it('is suggested for a message that needs it', async () => {
    const { publish, rows } = await serve(SCRIPT, [source()]);
    await publish(gzipSync('{"V":1}'));
    expect(await rows(LETTERS)).toMatchObject([{ Reason: expect.stringContaining('`compression: gzip`') }]);
  });
});

describe("Kusto's own ways in", () => {
  it('keep its reading of dates, unless told otherwise', async () => {
    const { engine, post, rows } = await serve(TIMES);
    await post(INGEST, '{"At":"04/07/2026"}');
    await engine.execute({ text: '.ingest inline into table T <|\n04.07.2026' });
    await post(`${INGEST}&dateOrder=dmy`, '{"At":"04/07/2026"}');
    await post(`${INGEST}&epoch=seconds`, '{"At":1783146615}');
    expect((await rows('T')).map(({ At }) => At.slice(0, 10))).toEqual([
      '2026-04-07',
      '2026-04-07',
      '2026-07-04',
      '2026-07-04',
    ]);
  });

  it.each([
    ['&sourceKind=uri', '{"sourceUri":"https://example.com/blob"}', 'is not supported'],
    ['&mapping=Fields', '{"V":1}', "Did you mean 'mappingName'"],
    ['&epoch=days', '{"V":1}', 'epoch'],
    ['&ignoreFirstRecord=1', '{"V":1}', 'true or false'],
    ['', '[{"V":1},{"v":2}]', 'No field of the record fills a column'],
  ])('refuse a request with %j and %s', async (parameters, body, reason) => {
    const { post, rows } = await serve(SCRIPT);
    const reply = await post(INGEST + parameters, body);
    expect([reply.status, (await reply.json()).error.message]).toEqual([400, expect.stringContaining(reason)]);
    expect(await rows('T')).toEqual([]);
  });

  it('count and sample an inline value that does not fit', async () => {
    const { engine, rows, metrics } = await serve(`${SCRIPT}\n\n.ingest inline into table T <|\ny,oops`);
    await engine.execute({ text: '.ingest inline into table T <|\nz,again' });
    expect(await rows('T | where isnull(V) | count')).toEqual([{ Count: 2 }]);
    expect(await rows('DeadLetters | project Source, Reason, Stored, Payload')).toEqual([
      { Source: 'inline', Reason: expect.stringContaining('"oops"'), Stored: true, Payload: 'y,oops' },
    ]);
    expect(await metrics()).toContain('edgehouse_misfit_values_total{source="inline",table="T",column="V"} 2');
  });

  it('do not read JSON as CSV unasked', async () => {
    const { post, rows } = await serve(SCRIPT);
    expect((await post('/v1/rest/ingest/db/T', '{"D": "a", "V": 1}')).status).toBe(400);
    expect(await rows('T')).toEqual([]);
  });

  it('tell each request how the update policies did on its rows', async () => {
    const Query = 'T | where array_length(repeat(1, V)) > 0';
    const policy = JSON.stringify([{ IsEnabled: true, Source: 'T', Query, IsTransactional: false }]);
    const { post } = await serve(`.create tables T (V: long), U (V: long)\n.alter table U policy update '${policy}'`);
    const outcomeOf = async ([table, body]: string[]) =>
      (await (await post(`/v1/rest/ingest/db/${table}?streamFormat=csv`, body)).json()).Tables[0].Rows[0];
    const requests = [
      ['T', '1'],
      ['T', '2000000'],
      ['U', '1'],
    ];
    expect(await Promise.all(requests.map(outcomeOf))).toEqual([
      [1, 'Succeeded', 'Unknown', ''],
      [1, 'Failed', 'UpdatePolicy_BadRequest', expect.stringContaining('over the limit')],
      [1, 'Inactive', 'Unknown', ''],
    ]);
  });

  it('take 1.0 for a long in streamed CSV', async () => {
    const { post, rows } = await serve(SCRIPT);
    await post('/v1/rest/ingest/db/T?streamFormat=csv', 'a,1.0');
    expect(await rows('T')).toEqual([{ D: 'a', V: 1 }]);
  });
});

it("a client's letter is retried with the settings of its request, and those that are added", async () => {
  const { network, post, rows } = await serve(TIMES);
  const socket = await webSocket(`${network.httpUrl}/ingest/T?timeZone=Europe/Oslo`);
  socket.send('{"At":"04/07/2026 08:30"}');
  await eventually(() => socket.received).toEqual([
    { frame: 1, error: expect.stringContaining('`?dateOrder=dmy`') },
    { ack: 1 },
  ]);
  await post('/api/dead-letters/retry', '{"dateOrder":"dmy"}');
  expect(await rows('T')).toEqual([{ At: '2026-07-04T06:30:00Z' }]);
});

it('a retried letter keeps its retained flag', async () => {
  const settings = { metadata: { Kept: 'retained' } };
  const { engine, rows } = await serve('.create table T (At: datetime, Kept: bool)');
  const inlet = engine.inlet({ source: 'devices', table: 'T', format: 'json' });
  for (const retained of [true, false]) engine.accept(inlet, { payload: Buffer.from('{"At":1783146615}'), retained });
  await new Retry(engine, [inletOptionsOf(source({ ...settings, epoch: 'seconds' }))], {}).run();
  expect(await rows('T | project Kept')).toEqual([{ Kept: true }, { Kept: false }]);
});

describe('replay', () => {
  const MAPPED = `${SCRIPT}\n\n.create table T ingestion json mapping 'M' '[{"Column":"V","Path":"$.x"}]'`;

  it("matches a record's keys exactly, as a source does", async () => {
    const query = await replayed(SCRIPT, [], 'jsonl', '{"d":"a","v":1}\n{"D":"b","V":2}\n');
    expect(await query('T')).toEqual([{ D: 'b', V: 2 }]);
    expect(await query(LETTERS)).toMatchObject([{ Stored: false, Payload: '{"d":"a","v":1}' }]);
  });

  it("takes the table's own rows without its source's mapping and list", async () => {
    const query = await replayed(MAPPED, [source({ mapping: 'M', records: 'm' })], 'jsonl', '{"D":"a","V":1}\n');
    expect(await query('T')).toEqual([{ D: 'a', V: 1 }]);
  });

  it('makes no row of a record that has only the time', async () => {
    const text = '{"ts":"2026-07-04T08:00:00Z","x":1}\n{"ts":"2026-07-04T09:00:00Z","y":2}\n';
    const query = await replayed(MAPPED, [source({ mapping: 'M' })], 'jsonl', text, { time: 'ts' });
    expect(await query('T | project V, At = ingestion_time()')).toEqual([{ V: 1, At: '2026-07-04T08:00:00Z' }]);
  });
});

describe('the library', () => {
  async function open(script: string, options = {}) {
    const edgehouse = await Edgehouse.open({ log: () => {}, ...options });
    onTestFinished(() => edgehouse.close());
    await edgehouse.execute(script);
    return edgehouse;
  }

  it('reads objects by the same rules', async () => {
    const edgehouse = await open(TIMES);
    await expect(edgehouse.ingest('T', { at: new Date() })).rejects.toThrow('No field');
    await expect(edgehouse.ingest('T', { At: '04/07/2026' })).rejects.toThrow('dateOrder');
    await edgehouse.ingest('T', { At: '04/07/2026' }, { dateOrder: 'dmy' });
    expect((await edgehouse.query('T')).toObjects()).toEqual([{ At: new Date('2026-07-04') }]);
  });

  it('says which messages were taken when room runs out', async () => {
    const edgehouse = await open(SCRIPT, { memoryBytes: 16 * 1024 * 1024 });
    const messages = Array.from({ length: 100_000 }, (_, V) => JSON.stringify({ D: String(V).padEnd(400), V }));
    const error = await edgehouse.ingestMessages('T', messages.with(5, '{')).catch((caught) => caught);
    expect(error).toBeInstanceOf(InterruptedError);
    expect(error).toMatchObject({ kind: 'unavailable', rejected: [{ index: 5 }] });
    const stored = await edgehouse.query('T | summarize Rows = count(), Last = max(V)');
    expect(stored.toObjects()).toEqual([{ Rows: error.taken - 1, Last: error.taken - 1 }]);
  });

  it('refuses changes once it is closed', async () => {
    const edgehouse = await open(SCRIPT);
    const rule = { name: 'high', table: 'T', property: 'V', when: { isAbove: 1 } };
    edgehouse.addRule(rule);
    await edgehouse.close();
    for (const change of [
      () => edgehouse.addRule(rule),
      () => edgehouse.removeRule('high'),
      () => edgehouse.addAction('pager', () => {}),
      () => edgehouse.onAlert(() => {}),
      () => edgehouse.retryDeliveries(),
      () => edgehouse.discardDeliveries(),
    ])
      expect(change).toThrow('closed');
  });
});
