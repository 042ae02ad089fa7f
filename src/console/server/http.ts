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
  /** With it, the request is a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
  readonly bearer?: string;
}

function unanswered(): never {
  throw new RequestError(0, 'Edgehouse did not answer.');
}

/** Paths have no slash in front, so that the console works under a proxy's prefix. */
export async function send(path: string, { body, signal, bearer = token.value }: RequestOptions): Promise<Response> {
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    headers: {
      ...(bearer && { authorization: `Bearer ${bearer}` }),
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    signal,
  }).catch(unanswered);
  if (response.ok) return response;
  const reply = await response.json().catch(() => undefined);
  throw new RequestError(response.status, reply?.error?.message ?? `The reply had the status ${response.status}.`);
}

export async function request<T>(path: string, options: RequestOptions = {}): Promise<T> {
  return parseExactly(await (await send(path, options)).text().catch(unanswered));
}
