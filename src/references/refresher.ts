import { setTimeout } from 'node:timers/promises';
import { type Backoff, backoffDelay, noSoonerThanAsked } from '../connector/retry.js';
import type { Clock } from '../core/clock.js';
import { type EdgehouseError, invalid } from '../core/errors.js';
import { lazyLibrary } from '../core/lazy-library.js';
import { Routine } from '../core/routine.js';
import { millisecondsIn, TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import { ticksOf } from '../rules/duration.js';
import { dateFromDatetime, datetimeFromDate } from '../values/datetime.js';
import type { Reference } from './reference.js';
import type { ReferenceConfig } from './settings.js';

const croner = lazyLibrary<typeof import('croner')>('croner');

const FILE_INTERVAL = TICKS_PER_SECOND;
const REMOTE_INTERVAL = 15n * TICKS_PER_MINUTE;
const WHILE_AWAY: Backoff = { firstSeconds: 1, longestSeconds: 60 };
/** A server that sends a bad version is asked ever more rarely, to spare a metered link. */
const WHILE_WRONG: Backoff = { firstSeconds: 1, longestSeconds: 86_400 };
/** After looking through dated folders it rests this many times as long, so that many folders cost little. */
const IDLE_FACTOR = 20n;

/** The time from `now` until a cron schedule, in UTC, next comes round. */
export function untilCron(pattern: string, now: Ticks): Ticks {
  let next: Date | null = null;
  try {
    // Croner takes a text with a colon for a single date.
    if (!pattern.includes(':')) next = new (croner().Cron)(pattern, { utcOffset: 0 }).nextRun(dateFromDatetime(now));
  } catch {}
  const time = next && datetimeFromDate(next);
  if (time === null)
    throw invalid(`'${pattern}' is not a cron schedule that comes round. For 03:30 UTC each day, write "30 3 * * *".`);
  return time - now;
}

/** Keeps one reference table up to date. */
export class Refresher {
  private readonly routine: Routine;
  private firstLoad: Promise<unknown> | undefined;
  private failures = 0;

  constructor(
    readonly reference: Reference,
    private readonly clock: Clock,
  ) {
    this.routine = new Routine(clock, (signal) => this.refresh(signal));
  }

  get config(): ReferenceConfig {
    return this.reference.config;
  }

  /** Resolves once the table has a version. It waits for an origin that is away, and throws for one that is wrong. */
  async start(signal?: AbortSignal): Promise<void> {
    const { reference } = this;
    const stopped = AbortSignal.any([this.routine.signal, ...(signal ? [signal] : [])]);
    while (!reference.isLoaded) {
      const failure = await (this.firstLoad = reference.refresh(stopped));
      if (!failure) return this.routine.runWithin(this.pauseAfter(undefined));
      if (failure.kind !== 'unavailable' || stopped.aborted) throw failure;
      // Unlike a clock's, this timer keeps the process alive, which nothing else does yet.
      await setTimeout(millisecondsIn(this.pauseAfter(failure)), undefined, { signal: stopped });
    }
    // A stored version serves while a server is asked. A file is at hand, so its changes count from the first event.
    const refreshed = this.routine.run();
    if (reference.config.file !== undefined) await refreshed;
  }

  async close(): Promise<void> {
    await Promise.all([this.routine.close(), this.firstLoad]);
    this.reference.clearProblem();
  }

  private async refresh(signal: AbortSignal): Promise<Ticks | undefined> {
    const start = this.clock.monotonic();
    const { loads } = this.reference;
    const failure = await this.reference.refresh(signal);
    if (signal.aborted) return undefined;
    return this.pauseAfter(failure, failure || this.reference.loads > loads ? 0n : this.clock.monotonic() - start);
  }

  /** Notes how a refresh ended. `looking` is how long it took to find that nothing had changed. */
  private pauseAfter(failure: EdgehouseError | undefined, looking = 0n): Ticks {
    if (failure) this.reference.report(failure);
    this.failures = failure ? this.failures + 1 : 0;
    const now = this.clock.now();
    const { nextChange } = this.reference.origin;
    const backoff = failure?.kind === 'unavailable' ? WHILE_AWAY : WHILE_WRONG;
    const delays = [
      this.interval(now, looking),
      ...(failure ? [backoffDelay(backoff, this.failures)] : []),
      ...(nextChange !== undefined && (nextChange > now || !failure) ? [nextChange - now] : []),
    ];
    const [soonest] = delays.sort((first, second) => Number(first - second));
    return noSoonerThanAsked(soonest, failure);
  }

  private interval(now: Ticks, looking: Ticks): Ticks {
    const { cron, refresh, file } = this.reference.config;
    if (cron) return untilCron(cron, now);
    if (refresh) return ticksOf(refresh);
    return file === undefined ? REMOTE_INTERVAL : FILE_INTERVAL + IDLE_FACTOR * looking;
  }
}
