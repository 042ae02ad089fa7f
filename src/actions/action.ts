import { EdgehouseError, messageOf } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import type { Alert } from '../rules/alert.js';

/** What one attempt sends: an alert or, past a rate limit, a digest of several. */
export interface Parcel {
  /** The same on every attempt. That of a single alert is the alert's. */
  readonly id: string;
  /** Oldest first. A long digest has only a few: the first of each rule, and the oldest. */
  readonly alerts: readonly Alert[];
  /** How many alerts the parcel stands for. */
  readonly count: number;
  readonly countByRule: ReadonlyMap<string, number>;
}

export function parcelOf(alert: Alert): Parcel {
  return { id: alert.id, alerts: [alert], count: 1, countByRule: new Map([[alert.rule, 1]]) };
}

/** Allows `count` messages at once, and then one for each `per / count` that passes. */
export interface RateLimit {
  readonly count: number;
  readonly per: Ticks;
}

/** Somewhere that alerts go. */
export interface Action {
  readonly kind: string;
  readonly timeout: Ticks;
  /** Only an action that has one is given digests. */
  readonly rateLimit?: RateLimit;
  /** Its sends are cheap and share a connection. Many more go at once, and those that start together share a signal. */
  readonly isPipelined?: boolean;
  /** Resolves once the receiver has the parcel. An error's message is shown and stored, so it holds no secret. */
  send(parcel: Parcel, signal: AbortSignal): Promise<void>;
}

interface Advice {
  /** The receiver asked to be left alone for this long. */
  readonly retryAfterSeconds?: number;
  /** The receiver refused, so waiting will hardly help: give up at this many refusals. */
  readonly maxRefusals?: number;
}

/** A failure that says how to go on. After any other error, the delivery is simply tried again. */
export class DeliveryError extends EdgehouseError {
  constructor(
    reason: string,
    readonly advice: Advice,
  ) {
    super('failed', reason);
  }
}

export function finalFailure(reason: string): DeliveryError {
  return new DeliveryError(reason, { maxRefusals: 1 });
}

/** For work that would fail in the same way on every attempt. */
export function hopelessIfThrown<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw finalFailure(messageOf(error));
  }
}
