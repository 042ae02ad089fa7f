// Every outgoing HTTP request is made here, through undici, so that all of them honour HTTPS_PROXY, HTTP_PROXY and
// NO_PROXY, and the authorities in NODE_EXTRA_CA_CERTS. A request has no time limit but its signal's.

import { type IncomingHttpHeaders, validateHeaderName, validateHeaderValue } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { DeliveryError, retryLater } from '../../connector/retry.js';
import type { Clock } from '../../core/clock.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { dateFromDatetime } from '../../values/datetime.js';
import { isLoopback } from '../address.js';

const MAX_REPLY_BYTES = 64 * 1024;
/** Undici's own limits would cut short a request whose user has allowed it longer. */
const TIME_LIMITS = { headersTimeout: 0, bodyTimeout: 0, connectTimeout: 120_000 };
/** Request Timeout, Too Early and Too Many Requests. */
const PASSING_REFUSALS = [408, 425, 429];

export interface HttpRequest {
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: string | Uint8Array;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Only the start of a long one. It may echo a secret of the request. */
  readonly body: string;
}

/** Errors leave the URL out, since it may be a secret. */
export function httpUrl(text: string, key = 'url'): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw invalid(`'${key}' must be a URL that starts with https:// or http://.`);
}

/** For a URL that is a secret, or that is sent one. */
export function privateUrl(text: string, key = 'url'): URL {
  const url = httpUrl(text, key);
  if (url.protocol === 'https:' || isLoopback(url.hostname)) return url;
  throw invalid(`'${key}' must start with https://, since a secret is sent to it.`);
}

/** A user's headers, with their names in lower case. An error quotes none, since a value may be a secret. */
export function checkedHeaders(headers: Readonly<Record<string, string>> = {}): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()]);
  try {
    for (const [name, value] of entries) {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    }
  } catch {
    throw invalid("A header's name or value holds a character that HTTP does not allow, such as a line break.");
  }
  return Object.fromEntries(entries);
}

/** A base URL, with or without a last slash, and then each segment as text. */
export function urlUnder(base: URL, ...segments: string[]): URL {
  return new URL(`${base.origin}${base.pathname.replace(/\/$/, '')}/${segments.map(encodeURIComponent).join('/')}`);
}

export interface RequestOptions {
  readonly method: 'GET' | 'POST';
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly signal?: AbortSignal;
  /** A Unix socket to use in place of the URL's host. */
  readonly socketPath?: string;
}

export interface OpenReply extends Omit<HttpReply, 'body'> {
  /** Read it to its end, or destroy it. */
  readonly body: Readable;
}

/** They hold the process's open connections. Each is made for the first request that needs it. */
let directAgent: Dispatcher | undefined;
let proxyAgent: Dispatcher | undefined;

/** Loopback is never sent to a proxy: it would mean the proxy's own machine, and may carry a secret in the clear. */
async function agentFor({ hostname }: URL, socketPath: string | undefined): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import('./undici.js');
  if (socketPath !== undefined) return new Agent({ ...TIME_LIMITS, connect: { socketPath } });
  if (isLoopback(hostname)) return (directAgent ??= new Agent(TIME_LIMITS));
  const proxies = { httpProxy: proxyIn('http_proxy'), httpsProxy: proxyIn('https_proxy') };
  // Proxies commonly allow a tunnel only to port 443, so plain HTTP is not tunnelled.
  return (proxyAgent ??= new EnvHttpProxyAgent({ ...TIME_LIMITS, ...proxies, proxyTunnel: false }));
}

/** As for curl, the scheme may be left out. */
function proxyIn(variable: string): string | undefined {
  const address = (process.env[variable] ?? process.env[variable.toUpperCase()])?.trim();
  if (!address) return address;
  return httpUrl(address.includes('://') ? address : `http://${address}`, variable.toUpperCase()).href;
}

/** Follows no redirect. A login in the URL is sent as Basic authentication. For what it throws, see `causeOf`. */
export async function request(url: URL, { socketPath, ...options }: RequestOptions): Promise<OpenReply> {
  const agent = await agentFor(url, socketPath);
  const login = percentDecoded(`${url.username}:${url.password}`);
  const { statusCode, headers, body } = await agent.request({
    ...options,
    origin: url.origin,
    path: url.pathname + url.search,
    headers: {
      'user-agent': 'Edgehouse',
      ...(login !== ':' && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
      ...options.headers,
    },
  });
  // Destroying a body that is unread counts as an error.
  body.on('error', () => {});
  const single = Object.entries(headers).map(([name, value]) => [name, Array.isArray(value) ? value[0] : value]);
  return { status: statusCode, headers: Object.fromEntries(single), body };
}

/** Why a request to a URL got no answer, in a few words that hold no secret. */
export function causeOf(error: unknown, url: URL): string {
  if (error instanceof EdgehouseError) return error.reason.replace(/\.$/, '');
  const { code = 'unknown cause', message, hostname, port } = error as NodeJS.ErrnoException & Partial<ConnectTarget>;
  const [, refusal] = /^Proxy .*\((\d+)\)/.exec(message) ?? [];
  if (refusal) return `the proxy answered ${refusal}`;
  const ownPort = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  const isAtProxy = (hostname ?? url.hostname) !== url.hostname || (port ?? ownPort) !== ownPort;
  return (code === 'UND_ERR_SOCKET' ? 'ECONNRESET' : code) + (isAtProxy ? ' at the proxy' : '');
}

type ConnectTarget = { readonly hostname: string; readonly port: number };

/** `who` names the other side in errors: "The receiver". */
export async function post(
  who: string,
  { url, headers, body }: HttpRequest,
  signal: AbortSignal,
  maxReplyBytes = MAX_REPLY_BYTES,
): Promise<HttpReply> {
  try {
    const reply = await request(url, { method: 'POST', headers, body, signal });
    const { chunks } = await readUpTo(reply.body, maxReplyBytes);
    return { ...reply, body: Buffer.concat(chunks).toString() };
  } catch (error) {
    signal.throwIfAborted();
    throw retryLater(`${who} could not be reached (${causeOf(error, url)}).`);
  }
}

/** Stops at the chunk that passes the limit. */
export async function readUpTo(body: Readable, maxBytes: number): Promise<{ chunks: Buffer[]; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { chunks, isWhole: size <= maxBytes };
}

/** Whether the same request may well succeed later. */
export function mayPass(status: number): boolean {
  return status >= 500 || PASSING_REFUSALS.includes(status);
}

/** The error for a reply, with the wait that it asks for. */
export function replyError(
  reason: string,
  { headers }: Pick<HttpReply, 'headers'>,
  clock: Clock,
  maxRefusals?: number,
): DeliveryError {
  const asked = headers['retry-after']?.trim() ?? '';
  // The server's own date is the better one to count from, since a gateway's may be wrong.
  const now = Date.parse(headers.date ?? '') || dateFromDatetime(clock.now()).getTime();
  const seconds = /^\d+(?:\.\d+)?$/.test(asked) ? Number(asked) : (Date.parse(asked) - now) / 1000;
  return new DeliveryError(reason, { retryAfterSeconds: seconds || undefined, maxRefusals });
}

/** The members of a reply that is a JSON object, and none of any other. */
export function replyMembers({ body }: HttpReply): ReadonlyMap<string, unknown> {
  try {
    return new Map(Object.entries(JSON.parse(body)));
  } catch {
    return new Map();
  }
}
