import { Readable } from 'node:stream';
import { KustoConnectionStringBuilder } from 'azure-kusto-data';
import { DataFormat, IngestionProperties, StreamingIngestClient } from 'azure-kusto-ingest';
import { describe, expect, it, onTestFinished } from 'vitest';
import { rowsOf } from '../../src/columns/batch.js';
import { TICKS_PER_DAY, TICKS_PER_SECOND } from '../../src/core/types.js';
import { Forwards } from '../../src/forward/service.js';
import { Gateway } from '../../src/gateway/gateway.js';
import { loadProject } from '../../src/project/load.js';
import { eventually, LOOPBACK, quietSpell, startGateway } from '../support/network.js';
import { between, cluster, filesOf, forwarding, forwardTo, objectsOf, type Recorded, SCHEMA } from './support.js';

const TOKEN = 'a-token-of-sixteen-letters';
const PATIENT = { timeout: '1000d' };

describe('a request', () => {
  it.each([undefined, 'ByName'])('is what azure-kusto-ingest sends, with the mapping %s', async (mapping) => {
    const far = await cluster();
    far.answer = ({ method }) => ({ status: method === 'GET' ? 404 : 200 });
    const near = await forwarding([forwardTo(far.url, PATIENT, { token: TOKEN, table: 'Kühl raum', mapping })]);
    await near.add(1, 3);
    await near.until(() => near.metric('unsent_rows') === 0);
    const [ours] = far.requests;

    const properties = { database: 'Plant', table: 'Kühl raum', format: DataFormat.MULTIJSON };
    const client = new StreamingIngestClient(
      KustoConnectionStringBuilder.withAccessToken(far.url, TOKEN),
      new IngestionProperties({ ...properties, ingestionMappingReference: mapping }),
    );
    onTestFinished(() => client.close());
    await client.ingestFromStream(Readable.from(between(1, 3).map((N) => `${JSON.stringify({ N, Text: '' })}\n`)));

    const essentials = ({ method, url, body, headers }: Recorded) => [
      [method, url, body],
      ['authorization', 'accept', 'content-type', 'content-encoding'].map((name) => headers[name]),
      /^[\w.]+;[\da-f-]{36}$/.test(String(headers['x-ms-client-request-id'])),
    ];
    expect(essentials(ours)).toEqual(essentials(far.requests[far.requests.length - 1]));
  });

  it('holds at most 4 MB before compression', async () => {
    const far = await cluster();
    const near = await forwarding([forwardTo(far.url, { ...PATIENT, maxBytes: 4_000_000 })]);
    await near.add(1, 5000, 'T', "strrep('é', 1000)");
    await near.until(() => near.metric('unsent_rows') === 0);
    expect(far.numbers).toEqual(between(1, 5000));
    expect(far.requests.map(({ body }) => Buffer.byteLength(body) <= 4_000_000)).toEqual([true, true, true]);
  });

  it('has an Entra token for the cluster, and a new one after a 401', async () => {
    const [far, signIn] = [await cluster(), await cluster()];
    signIn.answer = () => ({ body: { access_token: `token-${signIn.requests.length}`, expires_in: 1e9 } });
    far.answer = ({ headers }) => ({ status: headers.authorization === 'Bearer token-2' ? 200 : 401 });
    const entra = { tenantId: 'tenant', clientId: 'client', clientSecret: 'hush', authority: signIn.url };
    const near = await forwarding([forwardTo(far.url, PATIENT, { entra })]);
    await near.add(1, 2);
    await near.until(() => far.numbers.length === 2);
    expect(new URLSearchParams(signIn.requests[0].body).get('scope')).toBe(`${far.url}/.default`);
  });

  it.each([
    ['a cluster', true, [2, 3]],
    ['another Edgehouse', false, []],
  ])('to %s leaves a dead letter for each value that would be cut there', async (_, isCluster, cut) => {
    const [far, signIn] = [await cluster(), await cluster()];
    signIn.answer = () => ({ body: { access_token: 'token', expires_in: 1e9 } });
    const entra = { tenantId: 'tenant', clientId: 'client', clientSecret: 'hush', authority: signIn.url };
    const near = await forwarding([forwardTo(far.url, PATIENT, isCluster ? { entra } : {})]);
    await near.add(
      1,
      3,
      'T',
      "strcat(strrep(strrep(iff(N == 3, '€', 'x'), 1024), iff(N == 3, 400, 1024)), iff(N == 2, 'x', ''))",
    );
    await near.until(() => near.metric('unsent_rows') === 0);
    const letters = await objectsOf(near.engine, `DeadLetters | where Reason has "'Text' is over 1 MB"`);
    expect(far.numbers).toEqual([1, 2, 3]);
    expect(letters.map(({ Payload }) => JSON.parse(Payload).N)).toEqual(cut);
  });

  it('waits until its rows are durable', async () => {
    const far = await cluster();
    const { engine, journal, network } = await startGateway({ script: SCHEMA, sources: [] });
    const service = new Forwards(engine, network);
    await service.reconfigure(loadProject(filesOf({ forward: [forwardTo(far.url)] })));
    onTestFinished(() => service.close());
    const release = journal.stall();
    engine.accept(engine.inlet({ source: 'test', table: 'T', format: 'json' }), { payload: Buffer.from('{"N":1}') });
    await quietSpell();
    expect(far.requests).toEqual([]);
    release();
    await eventually(() => far.numbers).toEqual([1]);
  });
});

it('gives another Edgehouse the very same values', async () => {
  const script =
    '.create table T (b: bool, i: int, l: long, r: real, m: decimal, s: string, t: datetime, p: timespan, g: guid, d: dynamic)';
  const start = async (config: object) => {
    const gateway = await Gateway.start(filesOf({ listen: LOOPBACK, ...config }, script));
    onTestFinished(() => gateway.close());
    return gateway;
  };
  const far = await start({ tokens: [{ name: 'edge', token: TOKEN, role: 'ingest' }] });
  const near = await start({ forward: [forwardTo(far.network.httpUrl, {}, { token: TOKEN })] });
  await near.engine.execute({
    text: `.append T <| datatable(b: bool, i: int, l: long, r: real, m: decimal, s: string, t: datetime, p: timespan, g: guid, d: dynamic) [
      true, int(-2147483648), 9223372036854775807, 0.1, decimal(0.1234567890123456789012345678), '=1,"\\n\\\\ 😀',
        datetime(9999-12-31 23:59:59.9999999), time(-1.02:03:04.0000001), guid(00000000-0000-4000-8000-00000000000a),
        dynamic({"big": 9007199254740993, "real": 2.0, "list": [null, "1"]}),
      bool(null), int(null), long(null), real(nan), decimal(null), '', datetime(null), time(null), guid(null), dynamic(null),
      false, int(0), -9223372036854775807, real(-inf), decimal(-1e20), '123', datetime(0001-01-01), 1tick, guid(null), dynamic("123"),
      false, int(0), 0, 5e-324, decimal(0), ' ', datetime(1970-01-01), 10000d, guid(null), dynamic(""),
      false, int(0), 0, 1.7976931348623157e308, decimal(0), 'null', datetime(2026-01-01), 0s, guid(null), dynamic("{}")]`,
  });
  const values = async ({ engine }: Gateway) => {
    const [{ rows, schema }] = await engine.query({ text: 'T' });
    return rowsOf(rows, schema);
  };
  await eventually(() => values(far)).toEqual(await values(near));
});

describe('a far side that is away', () => {
  it('gets every row after days, whatever retention says', async () => {
    const far = await cluster();
    far.answer = () => ({ status: 503, body: { error: { message: `Not now, ${TOKEN}` } } });
    const script = `${SCHEMA}\n\n.alter-merge table T policy retention softdelete = 1h`;
    const near = await forwarding([forwardTo(far.url, PATIENT, { token: TOKEN })], { script });
    for (const day of between(1, 3)) {
      await near.add(day * 10, day * 10 + 9);
      near.clock.advance(TICKS_PER_DAY);
      await near.until(() => near.metric('failures_total') >= day * 6, 10);
    }
    expect([...near.engine.problems.list().map(({ name, cause }) => [name, cause])]).toEqual([
      ['forward T', "The forward 'T' is failing. The far side answered 503: Not now, [token]"],
    ]);
    expect(near.logged).toEqual(["The forward 'T' will try again. The far side answered 503: Not now, [token]"]);
    expect(near.metric('unsent_rows')).toBe(30);
    far.answer = () => ({});
    await near.until(() => near.engine.problems.list().length === 0, 10);
    expect(far.numbers).toEqual(between(10, 39));
    await near.until(() => near.engine.database.table('T').rows.length === 0, 60);
  });

  it('is left alone for as long as it asks', async () => {
    const far = await cluster();
    far.answer = () => ({ status: 429, headers: { 'retry-after': '600' } });
    const near = await forwarding([forwardTo(far.url, PATIENT)]);
    await near.add(1, 1);
    await near.until(() => near.metric('failures_total') === 1);
    near.clock.advance(599n * TICKS_PER_SECOND);
    await quietSpell();
    expect(far.requests.length).toBe(1);
    await near.until(() => far.requests.length === 2);
  });

  it.each([
    ['never answers', 'hang' as const, /No answer came within 30s/],
    ['is a web page', { headers: { 'content-type': 'text/html' } }, /web page/],
  ])('has taken nothing if it %s', async (_, answer, problem) => {
    const far = await cluster();
    far.answer = () => answer;
    const near = await forwarding([forwardTo(far.url, answer === 'hang' ? { timeout: '30s' } : PATIENT)]);
    await near.add(1, 1);
    await near.until(() => near.engine.problems.list().length > 0);
    expect(near.engine.problems.causeOf('forward T')).toMatch(problem);
    expect(near.metric('unsent_rows')).toBe(1);
  });
});

describe('a row that will never be taken', () => {
  const refusing = ({ body }: Recorded) =>
    body.includes('bad') ? { status: 400, body: { error: { message: 'No.' } } } : {};
  const lettersOf = async ({ engine }: Awaited<ReturnType<typeof forwarding>>) =>
    (await objectsOf(engine, "DeadLetters | where Source == 'forward:T'")).map(({ Payload }) => JSON.parse(Payload).N);

  it.each([[[1]], [[40]], [[1, 2, 3]], [[7, 8, 21, 39]], [between(1, 39)]])('goes to DeadLetters: %j', async (bad) => {
    const far = await cluster();
    far.answer = refusing;
    const near = await forwarding([forwardTo(far.url, PATIENT)]);
    await near.add(1, 40, 'T', `iff(N in (${bad}), 'bad', '')`);
    await near.until(() => near.metric('unsent_rows') === 0);
    expect(far.numbers.sort((a, b) => a - b)).toEqual(between(1, 40).filter((n) => !bad.includes(n)));
    expect(await lettersOf(near)).toEqual(bad);
    expect(near.metric('skipped_rows_total')).toBe(bad.length);
  });

  it('is not given up while the far side takes no row at all', async () => {
    const far = await cluster();
    far.answer = () => ({ status: 400, body: { error: { '@message': "Unknown table 'T'." } } });
    const near = await forwarding([forwardTo(far.url, PATIENT)]);
    await near.add(1, 1000);
    await near.until(() => near.metric('failures_total') === 3);
    expect(far.requests.length).toBeLessThanOrEqual(16);
    expect(near.engine.problems.causeOf('forward T')).toMatch(/Unknown table/);
    far.answer = () => ({});
    await near.until(() => near.metric('unsent_rows') === 0);
    expect(far.numbers.sort((a, b) => a - b)).toEqual(between(1, 1000));
    expect(await lettersOf(near)).toEqual([]);
  });

  it('is not sent if it is larger than a request', async () => {
    const far = await cluster();
    const near = await forwarding([forwardTo(far.url, { ...PATIENT, maxBytes: 2000 })]);
    await near.add(1, 5, 'T', "iff(N == 3, strrep('abc', 1000), '')");
    await near.until(() => near.metric('unsent_rows') === 0);
    expect(far.numbers).toEqual([1, 2, 4, 5]);
    expect(await lettersOf(near)).toEqual([3]);
  });
});
