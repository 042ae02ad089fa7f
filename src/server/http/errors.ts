import { EdgehouseError, type ErrorKind, messageOf } from '../../core/errors.js';
import type { Log } from '../../health/log.js';

const CODES = {
  400: 'General_BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  412: 'PreconditionFailed',
  413: 'PayloadTooLarge',
  429: 'TooManyRequests',
  500: 'InternalServiceError',
  503: 'ServiceUnavailable',
} as const;

export type ErrorStatus = keyof typeof CODES;

/** A refusal that is about the request, not about what it asks of the engine. */
export class HttpError extends EdgehouseError {
  constructor(
    readonly status: ErrorStatus,
    reason: string,
  ) {
    super(kindOf(status), reason);
  }
}

function kindOf(status: ErrorStatus): ErrorKind {
  if (status === 413) return 'limit';
  return status === 429 || status === 503 ? 'unavailable' : 'invalid';
}

export interface ErrorReply {
  readonly status: ErrorStatus;
  readonly message: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

/** Every error has Kusto's form, on every path. One that is not meant for users is a bug, and is logged. */
export function errorReply(error: unknown, log: Log): ErrorReply {
  const isKnown = error instanceof EdgehouseError;
  if (!isKnown) log('error', `A request failed: ${messageOf(error)}`, { stack: (error as Error | null)?.stack });
  const status = statusOf(error);
  const message = isKnown ? error.message : 'Edgehouse failed on this request. Its log has the cause.';
  const kind = isKnown ? error.kind : 'failed';
  const details = { '@type': `Edgehouse.${kind}`, '@message': message, '@permanent': kind !== 'unavailable' };
  const headers = {
    'content-type': 'application/json; charset=utf-8',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...(kind === 'unavailable' && { 'retry-after': '1' }),
  };
  return { status, message, headers, body: JSON.stringify({ error: { code: CODES[status], message, ...details } }) };
}

function statusOf(error: unknown): ErrorStatus {
  if (error instanceof HttpError) return error.status;
  if (!(error instanceof EdgehouseError)) return 500;
  return error.kind === 'unavailable' ? 503 : 400;
}
