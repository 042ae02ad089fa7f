import { parseExactly } from './json.js';
import { token } from './token.js';

export class RequestError extends Error {
  /** The status is 0 when no reply came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  get isDenied(): boolean {
    return this.status === 401 || this.status === 403;
  }
}

/** Whether the server could not be heard, as opposed to refusing. */
export function isAway(error: Error | undefined): boolean {
  return error instanceof RequestError && (error.status === 0 || error.status > 500);
}

export interface RequestOptions {
  /** With it, the request is a POST. It is sent as JSON, unless it is a Blob. */
  readonly body?: object;
  readonly method?: 'PUT' | 'DELETE';
  /** The change is refused unless the thing still has this version. */
  readonly version?: string;
  readonly signal?: AbortSignal;
  readonly bearer?: string;
}

function unanswered(): never {
  throw new RequestError(0, 'Edgehouse did not answer.');
}

/** Paths have no slash in front, so that the console works under a proxy's prefix. */
export async function send(path: string, options: RequestOptions): Promise<Response> {
  const { body, method = body ? 'POST' : 'GET', version, signal, bearer = token.value } = options;
  const response = await fetch(path, {
    method,
    headers: {
      ...(bearer && { authorization: `Bearer ${bearer}` }),
      ...(body && { 'content-type': 'application/json' }),
      ...(version && { 'if-match': `"${version}"` }),
    },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal,
  }).catch(unanswered);
  if (response.ok) return response;
  const reply = await response.json().catch(() => undefined);
  throw new RequestError(response.status, reply?.error?.message ?? `The reply had the status ${response.status}.`);
}

/** A path with those of the parameters that have a value. */
export function pathWith(path: string, parameters: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(parameters).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

export async function request<T>(path: string, options: RequestOptions = {}): Promise<T> {
  return parseExactly(await (await send(path, options)).text().catch(unanswered));
}
