import { createHash } from 'node:crypto';
import { extname } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { HttpError } from '../http/errors.js';
import type { Exchange } from '../http/exchange.js';
import type { Route } from '../http/router.js';

const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
  ['.woff2', 'font/woff2'],
]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
].join('; ');

async function sendAsset(exchange: Exchange, name: string): Promise<void> {
  const { files } = await import('./assets.js');
  if (!Object.hasOwn(files, name)) throw new HttpError(404, 'This build of the console has no such file.');
  const { request, response } = exchange;
  const packed = Buffer.from(files[name], 'base64');
  const tag = `W/"${createHash('sha256').update(packed).digest('base64url')}"`;
  response.setHeader('content-security-policy', POLICY);
  response.setHeader('referrer-policy', 'no-referrer');
  response.setHeader('cache-control', 'no-cache');
  response.setHeader('vary', 'accept-encoding');
  response.setHeader('etag', tag);
  if (request.headers['if-none-match'] === tag) return void response.writeHead(304).end();
  const takesGzip = /\bgzip\b/.test(String(request.headers['accept-encoding']));
  if (takesGzip) response.setHeader('content-encoding', 'gzip');
  exchange.send(TYPES.get(extname(name)) ?? 'text/plain; charset=utf-8', takesGzip ? packed : gunzipSync(packed));
}

/** The app holds no data, so anyone may load it, and then sign in. */
export const pageRoutes: readonly Route[] = [
  { method: 'GET', path: '/', role: 'public', handle: (exchange) => sendAsset(exchange, 'index.html') },
  {
    method: 'GET',
    path: '/assets/:name',
    role: 'public',
    handle: (exchange) => sendAsset(exchange, exchange.parameter('name')),
  },
];
