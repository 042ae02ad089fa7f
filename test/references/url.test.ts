import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { conditionalGet } from '../../src/net/http/fetch.js';
import { ticksOf } from '../../src/rules/duration.js';
import { projectWith, start } from './support.js';

async function serve(answer: RequestListener) {
  const requests: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    answer(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

describe('a reference from a URL', () => {
  async function feed() {
    const state = { name: 'first', status: 200 };
    const server = await serve(({ headers }, response) => {
      const etag = `"${state.name}"`;
      if (state.status !== 200) response.writeHead(state.status).end();
      else if (headers['if-none-match'] === etag) response.writeHead(304).end();
      else
        response
          .writeHead(200, { etag, 'content-type': 'application/json' })
          .end(`[{"id": 1, "name": "${state.name}"}]`);
    });
    return { ...server, state, ...projectWith({ url: `${server.url}/hush?key=hush`, refresh: '2s' }) };
  }

  it('asks whether it has changed', async () => {
    const { directory, requests, state } = await feed();
    const { rows, until, metric } = await start(directory);
    await until(() => expect(requests.length).toBeGreaterThan(2));
    expect([requests[1]['if-none-match'], metric('swaps_total')]).toEqual(['"first"', 1]);
    state.name = 'second';
    await until(async () => expect(await rows()).toEqual(['second']));
  });

  it('outlives a restart while the server is down, and logs no secret', async () => {
    const { directory, state } = await feed();
    await (await start(directory, { isDurable: true })).stop();
    state.status = 503;
    const { rows, until, problems, logged } = await start(directory, { isDurable: true });
    await until(() => expect(problems()).toContain('status 503'));
    expect(await rows()).toEqual(['first']);
    expect(logged.join() + problems()).not.toContain('hush');
  });

  it('waits at the first start for a server that is down, but not for one that refuses', async () => {
    const { directory, state } = await feed();
    state.status = 403;
    await expect(start(directory)).rejects.toThrow('status 403');
    state.status = 503;
    setTimeout(() => Object.assign(state, { status: 200 }), 300);
    expect(await (await start(directory)).rows()).toEqual(['first']);
  });
});

describe('conditionalGet', () => {
  const bounds = { timeout: ticksOf('20s'), maxBytes: 1000 };

  it('limits the size after decompression', async () => {
    const { url } = await serve((_, response) =>
      response.setHeader('content-encoding', 'gzip').end(gzipSync('x'.repeat(5000))),
    );
    await expect(conditionalGet(url, bounds)).rejects.toThrow('over the limit of 1,000');
  });

  it('gives up on a body that stalls or breaks off', async () => {
    const stalling = await serve((_, response) => response.write('id'));
    await expect(conditionalGet(stalling.url, { ...bounds, timeout: ticksOf('100ms') })).rejects.toThrow(
      'within 0.1 s',
    );
    const breaking = await serve((_, response) => response.write('id', () => response.destroy()));
    await expect(conditionalGet(breaking.url, bounds)).rejects.toMatchObject({ kind: 'unavailable' });
  });

  it('keeps a login over a redirect to the same server, and takes a bare % in it as itself', async () => {
    const server = await serve((request, response) =>
      request.url === '/new'
        ? response.end('ok')
        : response.writeHead(302, { location: `http://${request.headers.host}/new` }).end(),
    );
    await conditionalGet(server.url.replace('//', '//me:100%@'), bounds);
    expect(server.requests.map(({ authorization }) => authorization)).toEqual(
      Array(2).fill(`Basic ${btoa('me:100%')}`),
    );
  });

  it('sends a login and headers only to their own server', async () => {
    const target = await serve((_, response) => response.end('ok'));
    const first = await serve((_, response) => response.writeHead(302, { location: target.url }).end());
    const fetched = await conditionalGet(first.url.replace('//', '//me:p%40ss@'), {
      ...bounds,
      headers: { 'x-key': 'k' },
    });
    expect(Buffer.concat(fetched?.chunks ?? []).toString()).toBe('ok');
    expect(first.requests[0]).toMatchObject({ authorization: `Basic ${btoa('me:p@ss')}`, 'x-key': 'k' });
    expect([target.requests[0].authorization, target.requests[0]['x-key']]).toEqual([undefined, undefined]);
  });
});
