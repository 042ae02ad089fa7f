import { STATUS_CODES } from 'node:http';
import { type Action, DeliveryError, type Parcel } from '../../actions/action.js';
import type { Clock } from '../../core/clock.js';
import { dateFromDatetime } from '../../values/datetime.js';
import { type HttpReply, type HttpRequest, post } from './client.js';
import type { TokenSource } from './oauth.js';

export interface HttpAction {
  /** Called for each attempt. The body is JSON. */
  request(parcel: Parcel): HttpRequest;
  readonly tokens?: TokenSource;
  /** How often a 3xx or a 4xx may come before the delivery has failed. The default is once. */
  readonly maxRefusals?: number;
  /** Throws if a 2xx reply tells of a failure. */
  checkReply?(reply: HttpReply): void;
}

const UNAUTHORIZED = 401;
const GONE = 410;
const PASSING_REFUSALS = [408, 425, 429];

/** Errors give the status and nothing of the reply's text, which may echo a secret. */
export function httpSender(action: HttpAction, clock: Clock): Action['send'] {
  const { tokens } = action;
  return async (parcel, signal) => {
    const token = await tokens?.token(signal);
    const request = action.request(parcel);
    const headers = {
      'content-type': 'application/json',
      ...request.headers,
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const reply = await post('The receiver', { ...request, headers }, signal);
    const { status } = reply;
    if (status >= 200 && status < 300) return action.checkReply?.(reply);
    if (token && status === UNAUTHORIZED) tokens?.forget(token);
    const name = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
    const hint = status >= 300 && status < 400 ? ' Redirects are not followed: give the final URL.' : '';
    const advice = { retryAfterSeconds: retryAfterOf(reply, clock), maxRefusals: maxRefusalsOf(status, action) };
    throw new DeliveryError(`The receiver answered ${name}.${hint}`, advice);
  };
}

function maxRefusalsOf(status: number, { tokens, maxRefusals = 1 }: HttpAction): number | undefined {
  if (status >= 500 || PASSING_REFUSALS.includes(status)) return undefined;
  // The second attempt has a new token.
  if (status === UNAUTHORIZED && tokens) return 2;
  return status === GONE ? 1 : maxRefusals;
}

function retryAfterOf({ headers }: HttpReply, clock: Clock): number | undefined {
  const asked = headers['retry-after'] ?? '';
  if (/^\d+$/.test(asked)) return Number(asked);
  // The receiver's own date is the better one to count from, since a gateway's may be wrong.
  const now = Date.parse(headers.date ?? '') || dateFromDatetime(clock.now()).getTime();
  return (Date.parse(asked) - now) / 1000 || undefined;
}
