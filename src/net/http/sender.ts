import { STATUS_CODES } from 'node:http';
import type { Action, Notification } from '../../actions/action.js';
import type { Clock } from '../../core/clock.js';
import { type HttpReply, type HttpRequest, mayPass, post, replyError } from './client.js';
import type { TokenSource } from './oauth.js';

export interface HttpAction {
  /** Called for each attempt. The body is JSON, unless a header says otherwise. */
  request(notification: Notification): HttpRequest;
  readonly tokens?: TokenSource;
  /** How often a 3xx or a 4xx may come before the delivery has failed. The default is once. */
  readonly maxRefusals?: number;
  /** Throws if a reply tells of a failure that its status alone does not. */
  checkReply?(reply: HttpReply): void;
}

const UNAUTHORIZED = 401;
const GONE = 410;

/** Errors give the status and nothing of the reply's text, which may echo a secret. */
export function httpSender(action: HttpAction, clock: Clock): Action['send'] {
  const { tokens } = action;
  return async (notification, signal) => {
    const token = await tokens?.token(signal);
    const request = action.request(notification);
    const headers = {
      'content-type': 'application/json',
      ...request.headers,
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const reply = await post('The receiver', { ...request, headers }, signal);
    const { status } = reply;
    action.checkReply?.(reply);
    if (status >= 200 && status < 300) return;
    if (token && status === UNAUTHORIZED) tokens?.forget(token);
    const name = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
    const hint = status >= 300 && status < 400 ? ' Redirects are not followed: give the final URL.' : '';
    throw replyError(`The receiver answered ${name}.${hint}`, reply, clock, maxRefusalsOf(status, action));
  };
}

function maxRefusalsOf(status: number, { tokens, maxRefusals = 1 }: HttpAction): number | undefined {
  if (mayPass(status)) return undefined;
  // The second attempt has a new token.
  if (status === UNAUTHORIZED && tokens) return 2;
  return status === GONE ? 1 : maxRefusals;
}
