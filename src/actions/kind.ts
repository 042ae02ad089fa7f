import type { Clock } from '../core/clock.js';
import type { Network } from '../server/server.js';
import type { Action, RateLimit } from './action.js';

export interface Surroundings extends Pick<Network, 'publish'> {
  readonly clock: Clock;
  /** What the paths of certificates are relative to. */
  readonly directory: string;
}

export interface Sender {
  readonly send: Action['send'];
  /** Each template that it fills, after the path of its key. They are checked against every rule that uses it. */
  readonly templates?: readonly (readonly [path: readonly string[], text: string])[];
}

/** A kind of action. The time-out and the rate limit are defaults. */
export interface Kind<Settings> {
  readonly timeout: string;
  readonly rateLimit?: RateLimit;
  /** Throws if the settings are wrong. It opens nothing, so that a check can call it too. */
  create(settings: Settings, surroundings: Surroundings): Sender;
}
