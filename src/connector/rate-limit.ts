import * as z from 'zod';
import type { Clock } from '../core/clock.js';
import type { Ticks } from '../core/types.js';
import { durationSchema, ticksOf } from '../rules/duration.js';

export const rateLimitSchema = z.union([
  z.strictObject({ count: z.int().min(1), per: durationSchema }),
  z.literal(false),
]);

export interface RateLimit {
  readonly count: number;
  readonly per: Ticks;
}

/** The user's limit, or the connector's own unless the user has turned it off. */
export function rateLimitOf(
  setting: z.infer<typeof rateLimitSchema> | undefined,
  usual?: RateLimit,
): RateLimit | undefined {
  if (setting === undefined) return usual;
  return setting ? { count: setting.count, per: ticksOf(setting.per) } : undefined;
}

/** Holds `count` tokens, and gains one for each `per / count` that passes. It is kept as the time at which it is full. */
export class TokenBucket {
  /** By the monotonic clock. */
  fullAt: Ticks;
  private readonly interval: Ticks;

  constructor(
    private readonly limit: RateLimit,
    private readonly clock: Clock,
  ) {
    this.interval = limit.per / BigInt(limit.count);
    this.fullAt = clock.monotonic();
  }

  /** The monotonic time from which it has a token. */
  get nextAt(): Ticks {
    return this.fullAt - this.interval * BigInt(this.limit.count - 1);
  }

  get isEmpty(): boolean {
    return this.nextAt > this.clock.monotonic();
  }

  take(tokens = 1): void {
    const now = this.clock.monotonic();
    if (this.fullAt < now) this.fullAt = now;
    this.fullAt += this.interval * BigInt(tokens);
  }
}
