import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import type { Finding } from './problems.js';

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

interface Failure {
  readonly episode: Episode;
  readonly finding: Finding;
}

/** Things that fail as they run, each by a key, until they have worked again or a definition has changed. */
export class Failures {
  private readonly byKey = new Map<string, Failure>();
  private knownGeneration = 0;

  constructor(private readonly database: Database) {}

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  failed(key: string, finding: Finding): void {
    this.forgetOutdated();
    const now = this.database.host.moment().uptime;
    const episode = this.byKey.get(key)?.episode ?? new Episode(now);
    episode.failed(now);
    this.byKey.set(key, { episode, finding });
  }

  worked(key: string): void {
    this.byKey.get(key)?.episode.worked();
  }

  forget(key: string): void {
    this.byKey.delete(key);
  }

  *findings(): Generator<Finding> {
    this.forgetOutdated();
    const now = this.database.host.moment().uptime;
    for (const [key, { episode, finding }] of this.byKey) {
      if (episode.isForgotten(now)) this.byKey.delete(key);
      else if (!episode.isOver(now)) yield finding;
    }
  }

  private forgetOutdated(): void {
    const { generation } = this.database;
    if (generation !== this.knownGeneration) this.byKey.clear();
    this.knownGeneration = generation;
  }
}
