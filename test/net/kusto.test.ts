import { request } from 'node:http';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { Client, ClientRequestProperties, KustoConnectionStringBuilder } from 'azure-kusto-data';
import { DataFormat, IngestionProperties, StreamingIngestClient } from 'azure-kusto-ingest';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { networkLimits } from '../../src/net/limits.js';
import { eventually, quietSpell, READINGS, range, startGateway } from '../support/network.js';

const ENDLESS = 'range N from 1 to 100000000000 step 1 | where N < 0 | count';
const INGEST = '/v1/rest/ingest/any/Readings?streamFormat=json';

function sdk(url: string | KustoConnectionStringBuilder) {
  const client = new Client(url);
  onTestFinished(() => client.close());
  return client;
}

const objectsOf = ({ primaryResults }) => primaryResults.map((table) => [...table.rows()].map((row) => row.toJSON()));

describe("Microsoft's clients", () => {
  it('run commands and queries in both versions of the protocol', async () => {
    const client = sdk((await startGateway()).url);
    await client.executeMgmt(
      'db',
      '.set Events <| print At = datetime(2024-03-01 10:00), For = 90s, Tags = dynamic([1])',
    );
    const expected = [[{ At: new Date('2024-03-01T10:00:00Z'), For: 90_000, Tags: [1] }], [{ Count: 1 }]];
    expect(objectsOf(await client.execute('db', 'Events; Events | count'))).toEqual(expected);
    expect(objectsOf(await client.executeQueryV1('db', 'Events; Events | count'))).toEqual(expected);
  });

  it('get a result under the name of its final as', async () => {
    const client = sdk((await startGateway()).url);
    const query = 'print 1 | as First; First | as Inner | count';
    for (const { primaryResults } of [await client.execute('db', query), await client.executeQueryV1('db', query)])
      expect(primaryResults.map(({ name }) => name)).toEqual(['First', 'PrimaryResult']);
  });

  it('run a command that follows a comment, and several in one request', async () => {
    const client = sdk((await startGateway()).url);
    await client.execute('db', '// First the table.\n.create table A (N: long)');
    const script =
      ".create table B (N: long)\n.create table C (N: long)\n.show tables | where TableName in ('A', 'B', 'C') | count";
    expect(objectsOf(await client.execute('db', script))).toEqual([[{ Count: 3 }]]);
  });

  it('pass parameters and a token, and hear why a query is wrong', async () => {
    const token = 'a-token-of-some-length';
    const { url } = await startGateway({ tokens: [{ name: 'panel', token, role: 'read' }] });
    const client = sdk(KustoConnectionStringBuilder.withAccessToken(url, token));
    const properties = new ClientRequestProperties();
    properties.setParameter('name', "it's");
    properties.setParameter('n', 41);
    properties.setTimeout(60_000);
    const query = 'declare query_parameters(name: string, n: long); print Name = name, N = n + 1';
    expect(objectsOf(await client.execute('db', query, properties))).toEqual([[{ Name: "it's", N: 42 }]]);
    const { response } = await client.execute('db', 'Readngs').catch((error) => error);
    expect(response.status).toBe(400);
    expect(response.data.error).toMatchObject({
      code: 'General_BadRequest',
      '@message': expect.stringContaining("Did you mean 'Readings'?"),
      '@permanent': true,
    });
  });

  it('stream CSV, and JSON through a mapping', async () => {
    const mapping = `.create table ['My Readings'] ingestion json mapping 'Nested' '[{"column":"N","path":"$.a.n"}]'`;
    const { url, rows } = await startGateway({
      script: `.create table ['My Readings'] (N: long)\n${mapping}`,
      sources: [],
    });
    const client = new StreamingIngestClient(url, undefined, false);
    onTestFinished(() => client.close());
    const into = (more: object) => new IngestionProperties({ database: 'db', table: 'My Readings', ...more });
    await client.ingestFromStream(Readable.from(['1\n2\n']), into({ format: DataFormat.CSV }));
    const nested = new TextEncoder().encode('{"a":{"n":3}}\n{"a":{"n":4}}').buffer;
    await client.ingestFromStream(nested, into({ format: DataFormat.MULTIJSON, ingestionMappingReference: 'Nested' }));
    expect((await rows("['My Readings']")).flat()).toEqual([1, 2, 3, 4]);
  });
});

describe('queries', () => {
  it('give each type its form, with a long exact in a parameter and in a result', async () => {
    const { post } = await startGateway();
    const csl = 'declare query_parameters(n: long); print n, true, decimal(1.5), real(nan), 1d, int(null)';
    const properties = '{"Parameters":{"n":9007199254740993}}';
    const reply = await post('/v1/rest/query', { csl, properties }, { 'x-ms-client-request-id': 'mine' });
    expect(await reply.text()).toContain('"Rows":[[9007199254740993,true,"1.5","NaN","1.00:00:00",null]]');
    expect(reply.headers.get('x-ms-client-request-id')).toBe('mine');
  });

  it('pass on what render asks for', async () => {
    const { url } = await startGateway();
    const csl = 'print N = 1 | render piechart with (title = "Share")';
    const frames = await (await fetch(`${url}/v2/rest/query?${new URLSearchParams({ csl })}`)).json();
    const [[table, key, value]] = frames.find((frame) => frame.TableKind === 'QueryProperties').Rows;
    expect([table, key]).toEqual([
      frames.find((frame) => frame.TableKind === 'PrimaryResult').TableId,
      'Visualization',
    ]);
    expect(JSON.parse(value)).toMatchObject({ Visualization: 'piechart', Title: 'Share' });
  });

  it.each([
    ['{', 'must be a JSON object'],
    [{ db: 'db' }, "in 'csl'"],
    [{ csl: 'print 1', properties: 3 }, "'properties' must be a JSON object"],
    [{ csl: 'print 1', properties: { Options: { query_now: '2020-01-01' } } }, "'query_now' is not supported"],
    [{ csl: 'range N from 1 to 9 step 1', properties: { Options: { truncationmaxrecords: 5 } } }, 'limit of 5'],
    [{ csl: ENDLESS, properties: { Options: { servertimeout: '00:00:00.05' } } }, 'limit of 0.05 s'],
    [{ csl: '.drop table Readings', properties: { Options: { request_readonly: true } } }, 'other than .show'],
  ])('refuse %j', async (body, reason) => {
    const reply = await (await startGateway()).post('/v2/rest/query', body);
    expect(reply.status).toBe(400);
    expect((await reply.json()).error['@message']).toContain(reason);
  });

  it('write a large result only as fast as it is read', async () => {
    const { network, post } = await startGateway();
    let made = 0;
    function* pieces() {
      for (; made < 1000; made++) yield ' '.repeat(100_000);
    }
    network.routes.push({
      method: 'POST',
      path: '/long',
      role: 'read',
      handle: (exchange) => exchange.streamJson(pieces()),
    });
    const unread = await post('/long', '');
    await quietSpell(300);
    expect(made).toBeLessThan(500);
    expect((await unread.arrayBuffer()).byteLength).toBe(100_000_000);
    const { Tables } = await (await post('/v1/rest/query', { csl: 'range N from 0 to 99999 step 1' })).json();
    expect(Tables[0].Rows.flat()).toEqual(range(100_000));
  });

  it('are bounded in number, and stop when their clients leave', async () => {
    const { url, post, engine } = await startGateway();
    const query = vi.spyOn(engine, 'query');
    const { runningQueries, waitingQueries } = networkLimits;
    const statuses: unknown[] = [];
    const requests = range(runningQueries + waitingQueries + 1).map(() =>
      request(`${url}/v1/rest/query`, { method: 'POST' }, (reply) => statuses.push(reply.statusCode))
        .on('error', () => {})
        .end(JSON.stringify({ csl: ENDLESS })),
    );
    await eventually(() => statuses).toEqual([429]);
    expect(query).toHaveBeenCalledTimes(runningQueries);
    for (const each of requests) each.destroy();
    expect((await post('/v1/rest/query', { csl: 'print 1' })).status).toBeOneOf([200, 429]);
    await eventually(() => query.mock.settledResults.filter((result) => result.type === 'incomplete')).toEqual([]);
    expect((await post('/v1/rest/query', { csl: 'print 1' })).status).toBe(200);
  });
});

describe('ingestion', () => {
  it('answers only after the sync, with the number of rows', async () => {
    const { post, journal, numbers } = await startGateway();
    const sync = journal.stall();
    const reply = post(INGEST, gzipSync('[{"N":1},{"N":2}]'));
    await eventually(numbers).toEqual([1, 2]);
    expect(await Promise.race([reply, quietSpell()])).toBeUndefined();
    sync();
    expect((await (await reply).json()).Tables[0].Rows[0][0]).toBe(2);
  });

  it('waits out an overload, and is a 503 while the disk is full', async () => {
    const { post, journal, numbers } = await startGateway();
    const relieve = journal.congest();
    const waiting = post(INGEST, { N: 1 });
    await quietSpell();
    expect(await numbers()).toEqual([]);
    relieve();
    expect((await waiting).status).toBe(200);
    journal.refusal = 'The disk is full.';
    const refused = await post(INGEST, { N: 2 });
    expect(refused.status).toBe(503);
    expect((await refused.json()).error).toMatchObject({ message: 'The disk is full.', '@permanent': false });
    expect(await numbers()).toEqual([1]);
  });

  it('is a 400 for a body that cannot be read, which goes to DeadLetters', async () => {
    const { post, rows } = await startGateway();
    expect((await post(INGEST, '{"N":')).status).toBe(400);
    expect(await rows('DeadLetters | project Source, Payload')).toEqual([['http', '{"N":']]);
  });

  it('follows a table that is made again with other columns', async () => {
    const { post, engine, rows } = await startGateway({ sources: [] });
    await post(INGEST, { N: 1 });
    await engine.execute({ text: '.drop table Readings' });
    expect((await post(INGEST, { N: 2 })).status).toBe(400);
    await engine.execute({ text: READINGS.replace('N: long', 'M: long') });
    await post(INGEST, { M: 3 });
    expect(await rows('Readings | project M')).toEqual([[3]]);
  });

  it.each([
    ['a body that is too large', INGEST, () => Buffer.alloc(limits.messageBytes + 1), 413, '16,777,216'],
    ['gzip that inflates too far', INGEST, () => gzipSync(Buffer.alloc(limits.messageBytes + 1)), 413, '16,777,216'],
    ['gzip that is cut short', INGEST, () => gzipSync('{"N":1}').subarray(0, 15), 400, 'not valid gzip'],
    ['another format', '/v1/rest/ingest/db/Readings?streamFormat=avro', () => '', 400, "'avro' is not supported"],
    ['an unknown mapping', `${INGEST}&mappingName=Other`, () => '{}', 400, 'Other'],
    ['a built-in table', '/v1/rest/ingest/db/Alerts', () => '', 400, 'Only Edgehouse itself'],
    ['a path that does not decode', '/v1/rest/ingest/db/%ff', () => '', 400, 'percent-encoded'],
  ])('refuses %s', async (_, path, body, status, reason) => {
    const reply = await (await startGateway()).post(path, body());
    expect(reply.status).toBe(status);
    expect(await reply.text()).toContain(reason);
  });

  it('refuses a body of unstated length once it has grown too large', async () => {
    const { url } = await startGateway();
    const body = Readable.from(range(20).map(() => Buffer.alloc(2 ** 20)));
    expect((await fetch(`${url}${INGEST}`, { method: 'POST', body, duplex: 'half' } as RequestInit)).status).toBe(413);
  });
});
