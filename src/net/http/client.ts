import { type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { isLoopback, withoutBrackets } from '../../server/listener.js';

const MAX_REPLY_BYTES = 64 * 1024;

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
  if (url.protocol === 'https:' || isLoopback(withoutBrackets(url.hostname))) return url;
  throw invalid(`'${key}' must start with https://, since a secret is sent to it.`);
}

/** A base URL, with or without a last slash, and then each segment as text. */
export function urlUnder(base: URL, ...segments: string[]): URL {
  return new URL(`${base.origin}${base.pathname.replace(/\/$/, '')}/${segments.map(encodeURIComponent).join('/')}`);
}

/** Follows no redirect. `who` names the other side in errors: "The receiver". */
export async function post(who: string, { url, headers, body }: HttpRequest, signal: AbortSignal): Promise<HttpReply> {
  const request = url.protocol === 'https:' ? secureRequest : plainRequest;
  const allHeaders = { 'user-agent': 'Edgehouse', ...headers, 'content-length': Buffer.byteLength(body) };
  try {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method: 'POST', headers: allHeaders, signal }, resolve).on('error', reject).end(body);
    });
    return { status: reply.statusCode ?? 0, headers: reply.headers, body: await startOf(reply) };
  } catch (error) {
    signal.throwIfAborted();
    const { code = 'unknown cause' } = error as NodeJS.ErrnoException;
    throw new EdgehouseError('unavailable', `${who} could not be reached (${code}).`);
  }
}

async function startOf(reply: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of reply) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= MAX_REPLY_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}

/** The members of a reply that is a JSON object, and none of any other. */
export function replyMembers({ body }: HttpReply): ReadonlyMap<string, unknown> {
  try {
    return new Map(Object.entries(JSON.parse(body)));
  } catch {
    return new Map();
  }
}
