import * as z from 'zod';
import type { Clock } from '../core/clock.js';
import { Serial } from '../core/serial.js';
import type { Ticks } from '../core/types.js';
import { durationSchema, ticksOf } from '../rules/duration.js';
import { sleep } from './deadline.js';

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
  private fullAt: Ticks;
  private readonly interval: Ticks;

  constructor(
    private readonly limit: RateLimit,
    private readonly clock: Clock,
  ) {
    this.interval = limit.per / BigInt(limit.count);
    this.fullAt = clock.monotonic();
  }

  /** The monotonic time from which it has so many tokens. */
  readyAt(tokens = 1): Ticks {
    return this.fullAt - this.interval * BigInt(this.limit.count - tokens);
  }

  get isEmpty(): boolean {
    return this.readyAt() > this.clock.monotonic();
  }

  take(tokens = 1): void {
    const now = this.clock.monotonic();
    if (this.fullAt < now) this.fullAt = now;
    this.fullAt += this.interval * BigInt(tokens);
  }
}

/** A quota is spent in about this many parts. */
const PARTS_OF_QUOTA = 10;

/**
 * Keeps to a far side's quota: no period of its length sees more than `count` items arrive, however the line delays
 * them. So the bucket is small, refills more slowly by what it holds, and is charged only once a send has ended.
 */
export class Quota {
  /** The most items of one send. */
  readonly maxItems: number;
  private readonly bucket: TokenBucket;
  private readonly sends = new Serial();

  constructor(
    { count, per }: RateLimit,
    private readonly clock: Clock,
  ) {
    this.maxItems = Math.ceil(count / PARTS_OF_QUOTA);
    // With room for two sends, the bucket refills while one is under way.
    const capacity = Math.min(2 * this.maxItems, Math.ceil(count / 2));
    const interval = per / BigInt(count - capacity + 1) + 1n;
    this.bucket = new TokenBucket({ count: capacity, per: interval * BigInt(capacity) }, clock);
  }

  /** Calls `send` once the quota has room for so many items, and earlier sends have ended. */
  spend<T>(items: number, signal: AbortSignal, send: () => Promise<T>): Promise<T> {
    const { bucket, clock } = this;
    return this.sends.run(async () => {
      const wait = bucket.readyAt(items) - clock.monotonic();
      if (wait > 0n) await sleep(clock, wait, signal);
      return send().finally(() => bucket.take(items));
    });
  }
}
