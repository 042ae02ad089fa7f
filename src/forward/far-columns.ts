import { withDeadline } from '../connector/deadline.js';
import type { Clock } from '../core/clock.js';
import { Routine } from '../core/routine.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Target } from './target.js';

const TIMEOUT = TICKS_PER_MINUTE;
/** Asking is a request of its own, on a link that may be metered. */
const USUAL_INTERVAL = 60n * TICKS_PER_MINUTE;
const MENDING_INTERVAL = TICKS_PER_MINUTE;

export interface FarColumnsHost {
  readonly clock: Clock;
  ownColumns(): readonly string[];
  /** Called when `missing` may have changed. */
  changed(): void;
  /** The far side did not say. Called for the first of such answers in a row. */
  unknown(error: unknown): void;
}

/** Finds the columns that the far table lacks, whose values it drops without a word. */
export class FarColumns {
  missing: readonly string[] = [];
  private readonly routine: Routine;
  private last: { readonly columns: string; readonly at: Ticks } | undefined;
  private isKnown = true;

  constructor(
    private readonly target: Target,
    private readonly host: FarColumnsHost,
  ) {
    this.routine = new Routine(host.clock, (signal) => this.ask(signal));
  }

  /** Call it when rows have gone. It asks after the first, after a change of columns here, and now and then. */
  sent(): void {
    const { last, host } = this;
    const isFresh = last?.columns === String(host.ownColumns()) && host.clock.monotonic() - last.at < USUAL_INTERVAL;
    if (!isFresh) void this.routine.run();
  }

  close(): Promise<void> {
    return this.routine.close();
  }

  private async ask(signal: AbortSignal): Promise<Ticks | undefined> {
    const { host, target } = this;
    const { clock } = host;
    if (!target.columns) return undefined;
    this.last = { columns: String(host.ownColumns()), at: clock.monotonic() };
    try {
      const far = await withDeadline({ clock, timeout: TIMEOUT, signal }, target.columns.bind(target));
      this.missing = host.ownColumns().filter((column) => !far.includes(column));
      this.isKnown = true;
    } catch (error) {
      if (this.isKnown && !signal.aborted) host.unknown(error);
      this.isKnown = false;
    }
    host.changed();
    return this.missing.length > 0 ? MENDING_INTERVAL : undefined;
  }
}
