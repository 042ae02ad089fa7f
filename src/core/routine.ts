import { Alarm } from './alarm.js';
import type { Clock } from './clock.js';
import type { Ticks } from './types.js';

/** Work that runs again and again on a clock, never twice at once, until it is closed. */
export class Routine {
  private readonly closing = new AbortController();
  /** Aborts when it is closed. */
  readonly signal: AbortSignal = this.closing.signal;
  private readonly alarm: Alarm;
  private running: Promise<void> | undefined;

  constructor(
    clock: Clock,
    /** Gives the pause before its next run, or nothing to wait until it is called for. It must not reject. */
    private readonly work: (signal: AbortSignal) => Promise<Ticks | undefined>,
  ) {
    this.alarm = new Alarm(clock, () => {
      if (this.running) void this.running.then(() => this.runWithin(0n));
      else void this.run();
    });
  }

  /** If a run is under way by then, another follows it. */
  runWithin(delay: Ticks): void {
    if (!this.signal.aborted) this.alarm.setWithin(delay);
  }

  /** Starts a run now, unless one is under way. Resolves when that has ended. */
  run(): Promise<void> {
    this.running ??= this.work(this.signal).then((pause) => {
      this.running = undefined;
      if (pause !== undefined) this.runWithin(pause);
    });
    return this.running;
  }

  /** Resolves once the run under way has ended. */
  async close(): Promise<void> {
    this.closing.abort();
    this.alarm.cancel();
    await this.running;
  }
}
