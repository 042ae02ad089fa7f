import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';

/** A failure that comes back within this time is taken for the same trouble. */
const LONGEST_LULL = 10n * TICKS_PER_MINUTE;

/**
 * Tells when a failure is over. The first time, that is as soon as the thing works again. One that has come back is
 * over only after half as long again as its longest lull, so that failing now and then is one problem, and not many.
 * All times are uptimes.
 */
export class Episode {
  private since: Ticks;
  private lastFailure: Ticks;
  private longestLull = 0n;
  private hasWorked = false;

  constructor(now: Ticks) {
    this.since = this.lastFailure = now;
  }

  /** From its first failure to its latest. */
  get duration(): Ticks {
    return this.lastFailure - this.since;
  }

  failed(now: Ticks): void {
    if (this.isOver(now)) this.since = now;
    const lull = now - this.lastFailure;
    if (this.hasWorked && lull > LONGEST_LULL) this.longestLull = 0n;
    else if (this.hasWorked && lull > this.longestLull) this.longestLull = lull;
    this.lastFailure = now;
    this.hasWorked = false;
  }

  worked(): void {
    this.hasWorked = true;
  }

  isOver(now: Ticks): boolean {
    return this.hasWorked && now - this.lastFailure >= (this.longestLull * 3n) / 2n;
  }

  /** Whether a new failure would have nothing to do with this one. */
  isForgotten(now: Ticks): boolean {
    return this.isOver(now) && now - this.lastFailure > LONGEST_LULL;
  }
}
