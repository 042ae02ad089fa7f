import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { withDeadline } from '../../connector/deadline.js';
import { retryLater } from '../../connector/retry.js';
import { systemClock } from '../../core/clock.js';
import { EdgehouseError, invalid, overLimit } from '../../core/errors.js';
import { secondsIn, type Ticks } from '../../core/types.js';
import { causeOf, checkedHeaders, httpUrl, mayPass, type OpenReply, readUpTo, replyError, request } from './client.js';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** What a server said of a body, by which it can later answer that nothing has changed. */
export interface Validators {
  readonly etag?: string;
  readonly lastModified?: string;
}

export interface GetOptions {
  readonly headers?: Readonly<Record<string, string>>;
  readonly validators?: Validators;
  /** For the whole exchange, body included. */
  readonly timeout: Ticks;
  /** Of the body, after decompression. */
  readonly maxBytes: number;
  readonly signal?: AbortSignal;
}

export interface Fetched {
  readonly chunks: readonly Buffer[];
  readonly contentType: string;
  readonly validators: Validators;
}

/** Throws, without quoting either, unless a request can be made with them. */
export function checkRequest(address: string, headers: GetOptions['headers']): URL {
  const url = httpUrl(address);
  checkedHeaders(headers);
  return url;
}

/**
 * The body, or nothing if it has not changed. A failure that may pass has the kind `unavailable`.
 * Errors name only the server, since the rest of a URL may hold a secret.
 */
export async function conditionalGet(address: string, options: GetOptions): Promise<Fetched | undefined> {
  const url = checkRequest(address, options.headers);
  const { validators = {}, timeout, signal } = options;
  const headers = {
    ...checkedHeaders(options.headers),
    ...(validators.etag && { 'if-none-match': validators.etag }),
    ...(validators.lastModified && { 'if-modified-since': validators.lastModified }),
  };
  const failure = (cause: string): string => `The request to ${url.origin} failed: ${cause}.`;
  const reason = failure(`no whole answer came within ${secondsIn(timeout)} s`);
  return withDeadline({ clock: systemClock, timeout, reason, signal }, async (deadline) => {
    let reply: OpenReply | undefined;
    try {
      reply = await follow(url, headers, deadline);
      if (reply.status === 304 && (validators.etag || validators.lastModified)) return undefined;
      return await bodyOf(reply, url, options.maxBytes);
    } catch (error) {
      throw error instanceof EdgehouseError ? error : retryLater(failure(causeOf(error, url)));
    } finally {
      reply?.body.destroy();
    }
  });
}

/** The user's headers and login go only to the server that they were written for. */
async function follow(start: URL, own: Readonly<Record<string, string>>, signal: AbortSignal): Promise<OpenReply> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const allowed = Object.entries(own).filter(([name]) => url.origin === start.origin || name.startsWith('if-'));
    const headers = { accept: '*/*', 'accept-encoding': 'gzip, br', ...Object.fromEntries(allowed) };
    const reply = await request(url, { method: 'GET', headers, signal });
    const { location } = reply.headers;
    if (!REDIRECTS.includes(reply.status) || location === undefined) return reply;
    reply.body.destroy();
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol)
      throw invalid(`${start.origin} redirects to a less safe protocol.`);
    if (next.origin === start.origin) [next.username, next.password] = [start.username, start.password];
    url = next;
  }
  throw overLimit(`The number of redirects from ${start.origin}`, MAX_REDIRECTS);
}

async function bodyOf(reply: OpenReply, { origin }: URL, maxBytes: number): Promise<Fetched> {
  const { status, headers } = reply;
  const maxRefusals = mayPass(status) ? undefined : 1;
  if (status >= 300) throw replyError(`${origin} answered with the status ${status}.`, reply, systemClock, maxRefusals);
  const tooLarge = (): EdgehouseError => overLimit(`The size in bytes of the answer from ${origin}`, maxBytes);
  if (Number(headers['content-length']) > maxBytes) throw tooLarge();
  const { chunks, isWhole } = await readUpTo(decompressed(reply), maxBytes);
  if (!isWhole) throw tooLarge();
  const validators = { etag: headers.etag, lastModified: headers['last-modified'] };
  return { chunks, contentType: headers['content-type'] ?? '', validators };
}

function decompressed({ headers, body }: OpenReply): Readable {
  const encoding = headers['content-encoding']?.toLowerCase() ?? '';
  if (!/^(?:br|(?:x-)?gzip|deflate)$/.test(encoding)) return body;
  // An error of either stream reaches the reader of the second.
  return pipeline(body, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}
