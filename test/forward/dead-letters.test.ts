import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { pack } from 'msgpackr';
import { expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { LOOPBACK, scratchDirectory } from '../support/network.js';
import { between, filesOf, objectsOf } from './support.js';

const CLI = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
const SCRIPT = '.create table T (N: long, At: datetime, Topic: string, Received: datetime)';
const FIXED = { epoch: 'seconds' };

async function serving(dataDir: string, settings = {}) {
  const metadata = { Topic: 'topic', Received: 'receivedAt' };
  const sources = [{ name: 'plugs', table: 'T', mqtt: { topic: 'plugs/+' }, metadata, ...settings }];
  const gateway = await Gateway.start(filesOf({ sources }, SCRIPT), { ...LOOPBACK, dataDir });
  onTestFinished(() => gateway.close());
  const { engine, network } = gateway;
  const post = (path: string, body: string) => fetch(network.httpUrl + path, { method: 'POST', body });
  return {
    gateway,
    post,
    publish: (payload: string | Uint8Array) => network.publish({ topic: 'plugs/a', payload }),
    retry: async (request = {}) => (await post('/api/dead-letters/retry', JSON.stringify(request))).json(),
    rows: (text: string) => objectsOf(engine, text),
    cli: (...words: string[]) =>
      promisify(execFile)(process.execPath, [
        '--import',
        'tsx',
        CLI,
        'dead-letters',
        ...words,
        '--url',
        network.httpUrl,
      ]),
  };
}

/** A gateway on whose data an earlier one, without `epoch`, has left a letter for each payload. */
async function afterFix(payloads: (string | Uint8Array)[], settings = {}) {
  const dataDir = scratchDirectory();
  const before = await serving(dataDir, settings);
  await Promise.all(payloads.map(before.publish));
  await before.gateway.close();
  return { dataDir, ...(await serving(dataDir, { ...settings, ...FIXED })) };
}

const reading = (N: number) => ({ N, At: 1_783_146_615 });
const readings = (count: number) => between(1, count).map((N) => JSON.stringify(reading(N)));

it('stores a letter with its topic and time, and leaves one that still fails', async () => {
  const { retry, rows } = await afterFix([...readings(1), '{"N":']);
  const [first, second] = await rows('DeadLetters');
  expect(await retry()).toEqual({ stored: 1, failed: 1, failures: [{ id: 2, reason: second.Reason }] });
  expect(await rows('T')).toEqual([{ N: 1, At: '2026-07-04T06:30:15Z', Topic: 'plugs/a', Received: first.Time }]);
  expect(await rows('DeadLetters')).toEqual([second]);
});

it('stores a binary letter', async () => {
  const { retry } = await afterFix([pack(reading(200))], { format: 'msgpack' });
  expect(await retry()).toMatchObject({ stored: 1, failed: 0 });
});

it('stores each letter once under retries at the same time, and after a crash', async () => {
  const { retry, dataDir } = await afterFix(readings(1200));
  const outcomes = (await Promise.all([retry(), retry(), retry()])) as { stored: number }[];
  expect(outcomes.reduce((sum, { stored }) => sum + stored, 0)).toBe(1200);
  const asLeft = scratchDirectory();
  cpSync(dataDir, asLeft, { recursive: true, filter: (path) => !path.endsWith('lock') });
  const recovered = await serving(asLeft, FIXED);
  expect(await recovered.retry()).toMatchObject({ stored: 0, failed: 0 });
  expect((await recovered.rows('T')).map(({ N }) => N)).toEqual(between(1, 1200));
});

it('takes only the letters that are selected, and no sample', async () => {
  const { retry, rows } = await afterFix([...readings(3), '{"N":"many"}']);
  for (const request of [{ source: 'other' }, { table: 'Other' }, { ids: [] }, { ids: [4] }])
    expect(await retry(request)).toMatchObject({ stored: 0, failed: 0 });
  await retry({ ids: [2], source: 'plugs', table: 'T' });
  expect(await rows('DeadLetters | project Id')).toEqual([{ Id: 1 }, { Id: 3 }, { Id: 4 }]);
});

it("does not guess the mapping of a client's request", async () => {
  const { gateway, post, retry, rows } = await serving(scratchDirectory());
  const map = (transform: string) => {
    const columns = [{ Column: 'At', Properties: { Path: '$.seen', Transform: transform } }];
    return gateway.engine.execute({
      text: `.create-or-alter table T ingestion json mapping 'M' '${JSON.stringify(columns)}'`,
    });
  };
  await map('None');
  expect((await post('/v1/rest/ingest/db/T?streamFormat=json&mappingName=M', '{"seen":1783146615}')).status).toBe(400);
  await map('DateTimeFromUnixSeconds');
  expect(await retry()).toMatchObject({ failures: [{ reason: expect.stringContaining("Give 'mapping'") }] });
  await retry({ mapping: 'M' });
  expect(await rows('T | project At')).toEqual([{ At: '2026-07-04T06:30:15Z' }]);
});

it('is listed and retried from the command line', async () => {
  const { cli } = await afterFix([...readings(2), 'nonsense']);
  expect((await cli('retry', '1')).stdout).toBe('Stored 1 letter.\n');
  const listed = (await cli('list', '--format', 'json')).stdout.trim().split('\n');
  expect(listed.map((line) => JSON.parse(line))).toMatchObject([{ id: 2 }, { id: 3, payload: 'nonsense' }]);
  await expect(cli('retry')).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('Letter 3: ') });
});

it("takes a setting for a client's letters from the command line", async () => {
  const { post, cli, rows } = await serving(scratchDirectory());
  await post('/v1/rest/ingest/db/T?streamFormat=json', readings(1)[0]);
  await cli('retry', '--epoch', 'seconds');
  expect(await rows('T | project At')).toEqual([{ At: '2026-07-04T06:30:15Z' }]);
});
