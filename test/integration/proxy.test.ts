import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { folderWith, useCli } from '../support/cli.js';
import { findProgram, freePort, makeCertificate } from '../support/programs.js';

/** It reaches this machine's loopback listeners, without being an address that is never sent to a proxy. */
const HOST = '0.0.0.0';
const PATHS = ['/feed', '/names.json', '/hook', '/tenant/oauth2/v2.0/token', '/v1/rest/ingest/Plant/T'];
const PATIENCE = { timeout: 40_000, interval: 25 };
const NO_PROXIES = {
  http_proxy: undefined,
  https_proxy: undefined,
  no_proxy: undefined,
  HTTP_PROXY: '',
  HTTPS_PROXY: '',
  NO_PROXY: '',
};

const cli = useCli();

async function tinyproxy() {
  const port = await freePort();
  const settings = [`Port ${port}`, 'Listen 127.0.0.1', 'LogLevel Info', 'BasicAuth gateway hushhush'];
  const directory = folderWith({ 'tinyproxy.conf': `${settings.join('\n')}\n` });
  const child = spawn(findProgram('tinyproxy', 'tinyproxy-bin'), ['-d', '-c', join(directory, 'tinyproxy.conf')]);
  const closed = once(child, 'close');
  onTestFinished(async () => void (child.kill('SIGKILL') && (await closed)));
  let log = '';
  for (const output of [child.stdout, child.stderr]) output.on('data', (chunk) => (log += chunk));
  await vi.waitFor(() => expect(log).toContain('Accepting connections'), PATIENCE);
  return { address: `127.0.0.1:${port}`, url: `http://gateway:hushhush@127.0.0.1:${port}`, log: () => log };
}

/** Stands for every service, over TLS from a private authority and in the clear. */
async function services() {
  const { cert, key } = makeCertificate(folderWith(), 'far', [HOST]);
  const paths = new Set<string>();
  const answer: RequestListener = (request, response) => {
    paths.add(request.url?.split('?')[0] ?? '');
    request.resume();
    response.setHeader('content-type', 'application/json').end('{"N": 1, "access_token": "token"}');
  };
  const servers = [
    createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) }, answer),
    createServer(answer),
  ];
  for (const server of servers) await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const server of servers) server.close().closeAllConnections();
  });
  const [securePort, plainPort] = servers.map((server) => (server.address() as AddressInfo).port);
  return { cert, paths, securePort, plainPort };
}

/** A gateway that makes every kind of request. */
async function serve(url: string, env: object, secureUrl = url) {
  const entra = { tenantId: 'tenant', clientId: 'client', clientSecret: 'hush', authority: secureUrl };
  const config = {
    sources: [{ name: 'feed', table: 'T', http: { url: `${url}/feed` } }],
    references: [{ table: 'Names', url: `${url}/names.json` }],
    rules: [{ name: 'any', table: 'T', property: 'N', when: { isAbove: 0 }, actions: ['hook'] }],
    actions: { hook: { webhook: { url: `${url}/hook` } } },
    forward: [{ table: 'T', kusto: { url: secureUrl, database: 'Plant', entra } }],
  };
  const script = '.create table T (N: long)\n\n.create table Names (N: long)';
  const directory = folderWith({ 'schema.kql': script, 'edgehouse.json': JSON.stringify(config) });
  return cli.serve(directory, ['--memory'], { env: { ...NO_PROXIES, ...env } as object as Record<string, string> });
}

const allAsked = (paths: Set<string>) =>
  vi.waitFor(() => expect([...paths]).toEqual(expect.arrayContaining(PATHS)), PATIENCE);

it('sends every request through the proxy, and trusts a private authority', async () => {
  const [proxy, far] = [await tinyproxy(), await services()];
  const env = { HTTPS_PROXY: proxy.url, HTTP_PROXY: proxy.url.replace('http://', ''), NODE_EXTRA_CA_CERTS: far.cert };
  await serve(`http://${HOST}:${far.plainPort}`, env, `https://${HOST}:${far.securePort}`);
  await allAsked(far.paths);
  for (const request of ['GET /feed', 'GET /names.json', 'POST /hook'])
    expect(proxy.log()).toContain(request.replace(' ', ` http://${HOST}:${far.plainPort}`));
  expect(proxy.log()).toContain(`CONNECT ${HOST}:${far.securePort}`);
});

it.each([
  ['a host in NO_PROXY', HOST, { NO_PROXY: `example.com, ${HOST}` }],
  ['loopback', '127.0.0.1', {}],
])('goes straight to %s', async (_, host, env) => {
  const [proxy, far] = [await tinyproxy(), await services()];
  await serve(`https://${host}:${far.securePort}`, { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: far.cert, ...env });
  await allAsked(far.paths);
  expect(proxy.log()).not.toContain('CONNECT');
});

it('says what stands in the way, without the password', async () => {
  const [proxy, far] = [await tinyproxy(), await services()];
  const failure = async (HTTPS_PROXY: string) => {
    const env = { ...NO_PROXIES, HTTPS_PROXY } as object as Record<string, string>;
    return (await cli.run(['query', 'print 1', '--url', `https://${HOST}:${far.securePort}`], { env })).stderr;
  };
  expect(await failure(proxy.address)).toContain('(the proxy answered 407)');
  expect(await failure(`127.0.0.1:${await freePort()}`)).toContain('(ECONNREFUSED at the proxy)');
  expect(await failure(proxy.url)).toContain('NODE_EXTRA_CA_CERTS');
  expect(await failure('socks4://me:hushhush@127.0.0.1')).toMatch(/^(?!.*hush).*'HTTPS_PROXY' must be a URL/);
  expect(far.paths.size).toBe(0);
});
