import type { Clock } from '../core/clock.js';
import type { Ticks } from '../core/types.js';
import type { RateLimit } from './action.js';

/** What a rate limit has left: a token bucket, kept as the time at which it is full again. */
export class Allowance {
  private readonly interval: Ticks;
  private fullAt: Ticks;

  constructor(
    private readonly limit: RateLimit,
    private readonly clock: Clock,
  ) {
    this.interval = limit.per / BigInt(limit.count);
    this.fullAt = clock.monotonic();
  }

  /** The monotonic time from which one more message is allowed. */
  get nextAt(): Ticks {
    return this.fullAt - this.interval * BigInt(this.limit.count - 1);
  }

  get isSpent(): boolean {
    return this.nextAt > this.clock.monotonic();
  }

  spend(): void {
    const now = this.clock.monotonic();
    if (this.fullAt < now) this.fullAt = now;
    this.fullAt += this.interval;
  }
}
