import { setImmediate, setTimeout } from 'node:timers/promises';

/** The longest that long work keeps a light load of ingestion waiting, give or take one of its steps. */
const TURN_MILLISECONDS = 0.25;
/** A turn this long, as when an index doubles, is followed by a rest, so that no batch waits for two of them. */
const LONG_TURN_MILLISECONDS = 5;
/** A pause that is longer than this had other work in it. */
const EMPTY_PAUSE_MILLISECONDS = 0.1;
const REST_MILLISECONDS = 1;

/** Cuts long work into short turns, between which the event loop runs: `if (turns.isOver()) await turns.next()`. */
export class Turns {
  /** When this turn began, by `performance.now()`. */
  start = performance.now();
  private milliseconds = TURN_MILLISECONDS;
  private isFirst = true;

  /** A turn lasts at least `share` of the pause before it, for work that has to keep up with a flood. */
  constructor(private readonly share = 0) {}

  isOver(now = performance.now()): boolean {
    return now - this.start >= this.milliseconds;
  }

  /**
   * Beside other work, this thread also rests. On few cores, one that never sleeps keeps the threads that sync the log
   * waiting, and with them every alert and acknowledgement, until the work ends.
   */
  async next(): Promise<void> {
    const end = performance.now();
    await setImmediate();
    const paused = performance.now() - end;
    // The first pause is long even without company, as the event loop has left the processor's cache.
    const hasCompany = !this.isFirst && paused > EMPTY_PAUSE_MILLISECONDS && paused < REST_MILLISECONDS;
    const overrun = end - this.start - this.milliseconds;
    if (hasCompany || overrun > LONG_TURN_MILLISECONDS) await setTimeout(REST_MILLISECONDS);
    this.isFirst = false;
    this.milliseconds = Math.max(TURN_MILLISECONDS, this.share * paused);
    this.start = performance.now();
  }
}

/** For storing chunks and checkpoints. Senders wait when those fall behind. */
export const STORAGE_SHARE = 0.25;
