import { expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { eventually, LOOPBACK, scratchDirectory } from '../support/network.js';
import { cluster, filesOf, objectsOf } from './support.js';

async function polling(http: object, dataDir?: string) {
  const logged: string[] = [];
  const sources = [{ name: 'feed', table: 'T', http: { every: '10ms', ...http } }];
  const gateway = await Gateway.start(filesOf({ sources }), {
    ...LOOPBACK,
    dataDir,
    log: (...line) => logged.push(String(line)),
  });
  onTestFinished(() => gateway.close());
  const numbers = async () => (await objectsOf(gateway.engine, 'T')).map(({ N }) => N);
  return { gateway, logged, numbers };
}

it.each([
  ['etag', 'if-none-match', (version: number) => `"v${version}"`],
  ['last-modified', 'if-modified-since', (version: number) => new Date(version * 1000).toUTCString()],
])('stores each version once by its %s, over a restart too', async (validator, condition, tagOf) => {
  const feed = await cluster();
  let version = 1;
  feed.answer = ({ headers }) =>
    headers[condition] === tagOf(version)
      ? { status: 304 }
      : { headers: { [validator]: tagOf(version) }, body: { N: version } };
  const morePolls = () => eventually(() => feed.requests.length).toBeGreaterThan(feed.requests.length + 2);
  const dataDir = scratchDirectory();
  const http = { url: feed.url, headers: { 'x-key': 'hush' } };
  const first = await polling(http, dataDir);
  await morePolls();
  await first.gateway.close();
  const second = await polling(http, dataDir);
  await morePolls();
  expect(await second.numbers()).toEqual([1]);
  version++;
  await morePolls();
  expect(await second.numbers()).toEqual([1, 2]);
  expect(feed.requests.every(({ headers }) => headers['x-key'] === 'hush')).toBe(true);
});

it.each([
  [{ status: 500 }, {}, /status 500/],
  ['hang' as const, { timeout: '200ms' }, /within 0.2 s/],
  [{ headers: { 'content-length': '17000000' } }, {}, /over the limit/],
])('reports %j once and without secrets, and goes on', async (answer, settings, problem) => {
  const feed = await cluster();
  feed.answer = () => answer;
  const { gateway, logged, numbers } = await polling({ url: `${feed.url}/hush?key=hush`, ...settings });
  await eventually(() => feed.requests.length).toBeGreaterThan(2);
  const { problems } = gateway.engine;
  expect(problems.causeOf('source feed')).toMatch(problem);
  expect(logged.filter((line) => problem.test(line)).length).toBe(1);
  expect(JSON.stringify([logged, ...problems.list().map(({ name, cause }) => [name, cause])])).not.toContain('hush');
  feed.answer = () => ({ body: { N: 7 } });
  await eventually(numbers).toContain(7);
  await eventually(() => problems.list().length).toBe(0);
});

it.each([
  [{ http: { url: 'ftp://feed.example' } }, /'url' must be a URL that starts with http/],
  [{ http: { url: 'https://feed.example', headers: { 'a b': 'c' } } }, /A header/],
  [{ http: { url: 'https://feed.example' }, mqtt: { topic: 'a' } }, /exactly one of/],
  [{}, /exactly one of/],
])('refuses the source %j', async (source, message) => {
  const files = filesOf({ sources: [{ name: 'feed', table: 'T', ...source }] });
  await expect(Gateway.start(files, LOOPBACK)).rejects.toThrow(message);
});
