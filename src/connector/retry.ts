// Every failure of a connector has one of three outcomes: retry later, retry after the time that the far side asked
// for, or give up on this item. Any error that says nothing else means the first, so a failure that may pass costs
// nothing by default.
import { EdgehouseError, messageOf } from '../core/errors.js';
import { TICKS_PER_SECOND, type Ticks } from '../core/types.js';

const LONGEST_RETRY_AFTER_SECONDS = 3600;

export interface Outcome {
  /** The far side asked to be left alone for this long. */
  readonly retryAfterSeconds?: number;
  /** The far side refused this item, so waiting will hardly help: give up on it at this many refusals. */
  readonly maxRefusals?: number;
}

/** A failure that says how to go on. */
export class DeliveryError extends EdgehouseError {
  constructor(
    reason: string,
    readonly outcome: Outcome,
  ) {
    super(outcome.maxRefusals === undefined ? 'unavailable' : 'failed', reason);
  }
}

export function retryLater(reason: string, retryAfterSeconds?: number): DeliveryError {
  return new DeliveryError(reason, { retryAfterSeconds });
}

/** Give more than one refusal where the fault may not be the item's. */
export function giveUp(reason: string, maxRefusals = 1): DeliveryError {
  return new DeliveryError(reason, { maxRefusals });
}

/** For work that would fail in the same way on every attempt. */
export function giveUpIfThrown<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw giveUp(messageOf(error));
  }
}

export function outcomeOf(error: unknown): Outcome {
  return error instanceof DeliveryError ? error.outcome : {};
}

/** How long the far side asked for with this error, which is usually zero. */
export function retryAfterOf(error: unknown): Ticks {
  const { retryAfterSeconds = 0 } = outcomeOf(error);
  return ticksIn(Math.max(0, Math.min(retryAfterSeconds, LONGEST_RETRY_AFTER_SECONDS)));
}

export interface Backoff {
  readonly firstSeconds: number;
  readonly longestSeconds: number;
}

/**
 * The wait after so many failures in a row, the last of them `error`. It doubles each time. The jitter keeps the
 * gateways that lost one server from coming back together.
 */
export function backoffDelay({ firstSeconds, longestSeconds }: Backoff, failures: number, error?: unknown): Ticks {
  const seconds = Math.min(firstSeconds * 2 ** (failures - 1), longestSeconds) * (0.5 + Math.random() / 2);
  return noSoonerThanAsked(ticksIn(seconds), error);
}

export function noSoonerThanAsked(delay: Ticks, error: unknown): Ticks {
  const asked = retryAfterOf(error);
  return asked - delay > 0n ? asked : delay;
}

function ticksIn(seconds: number): Ticks {
  return BigInt(Math.round(seconds * Number(TICKS_PER_SECOND)));
}
