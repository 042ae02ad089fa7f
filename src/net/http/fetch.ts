import { EdgehouseError, invalid, overLimit } from '../../core/errors.js';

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
  readonly timeoutMilliseconds: number;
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
export function checkRequest(address: string, headers: GetOptions['headers']): { url: URL; headers: Headers } {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid('The URL must start with http:// or https://.');
  try {
    const checked = new Headers(headers);
    if (url.username || url.password) {
      const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
      checked.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
      url.username = url.password = '';
    }
    return { url, headers: checked };
  } catch {
    throw invalid("A header, or the URL's password, has a character that HTTP does not allow.");
  }
}

/**
 * The body, or nothing if it has not changed. A failure that may pass has the kind `unavailable`.
 * Errors name only the server, since the rest of a URL may hold a secret.
 */
export async function conditionalGet(address: string, options: GetOptions): Promise<Fetched | undefined> {
  const { url, headers } = checkRequest(address, options.headers);
  const { validators = {}, timeoutMilliseconds, signal } = options;
  if (validators.etag) headers.set('if-none-match', validators.etag);
  if (validators.lastModified) headers.set('if-modified-since', validators.lastModified);
  const request = new AbortController();
  const abort = (): void => request.abort();
  const timer = setTimeout(abort, Math.min(timeoutMilliseconds, 2 ** 31 - 1));
  signal?.addEventListener('abort', abort);
  try {
    signal?.throwIfAborted();
    const response = await follow(url, headers, request.signal);
    if (response.status === 304 && (validators.etag || validators.lastModified)) return undefined;
    return await bodyOf(response, url, options.maxBytes);
  } catch (error) {
    if (error instanceof EdgehouseError) throw error;
    const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? 'the connection failed';
    const cause = request.signal.aborted ? `no whole answer came within ${timeoutMilliseconds / 1000} s` : code;
    throw new EdgehouseError('unavailable', `The request to ${url.origin} failed: ${cause}.`);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
    abort();
  }
}

/** The user's headers go only to the server that they were written for. */
async function follow(start: URL, headers: Headers, signal: AbortSignal): Promise<Response> {
  const conditions = [...headers].filter(([name]) => name.startsWith('if-'));
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await fetch(url, {
      headers: url.origin === start.origin ? headers : conditions,
      redirect: 'manual',
      signal,
    });
    const location = response.headers.get('location');
    if (!REDIRECTS.includes(response.status) || location === null) return response;
    await response.body?.cancel();
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol)
      throw invalid(`${start.origin} redirects to a less safe protocol.`);
    url = next;
  }
  throw overLimit(`The number of redirects from ${start.origin}`, MAX_REDIRECTS);
}

async function bodyOf({ status, ok, headers, body }: Response, { origin }: URL, maxBytes: number): Promise<Fetched> {
  if (!ok) {
    const mayPass = status >= 500 || status === 408 || status === 429;
    throw new EdgehouseError(mayPass ? 'unavailable' : 'failed', `${origin} answered with the status ${status}.`);
  }
  const tooLarge = (): EdgehouseError => overLimit(`The size in bytes of the answer from ${origin}`, maxBytes);
  if (Number(headers.get('content-length')) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(Buffer.from(chunk));
  }
  const validators = {
    etag: headers.get('etag') ?? undefined,
    lastModified: headers.get('last-modified') ?? undefined,
  };
  return { chunks, contentType: headers.get('content-type') ?? '', validators };
}
