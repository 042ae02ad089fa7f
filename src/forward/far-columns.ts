import { withDeadline } from '../connector/deadline.js';
import { Alarm } from '../core/alarm.js';
import type { Clock } from '../core/clock.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Target } from './target.js';

const TIMEOUT = TICKS_PER_MINUTE;
/** Asking is a request of its own, on a link that may be metered. */
const USUAL_INTERVAL = 60n * TICKS_PER_MINUTE;
const MENDING_INTERVAL = TICKS_PER_MINUTE;

export interface FarColumnsHost {
  readonly clock: Clock;
  readonly closing: AbortSignal;
  ownColumns(): readonly string[];
  /** Called when `missing` may have changed. */
  changed(): void;
  /** The far side did not say. Called for the first of such answers in a row. */
  unknown(error: unknown): void;
}

/** Finds the columns that the far table lacks, whose values it drops without a word. */
export class FarColumns {
  missing: readonly string[] = [];
  private readonly alarm: Alarm;
  private last: { readonly columns: string; readonly at: Ticks } | undefined;
  private isAsking = false;
  private isKnown = true;

  constructor(
    private readonly target: Target,
    private readonly host: FarColumnsHost,
  ) {
    this.alarm = new Alarm(host.clock, () => void this.ask());
    host.closing.addEventListener('abort', () => this.alarm.cancel());
  }

  /** Call it when rows have gone. It asks after the first, after a change of columns here, and now and then. */
  sent(): void {
    const { last, host } = this;
    const isFresh = last?.columns === String(host.ownColumns()) && host.clock.monotonic() - last.at < USUAL_INTERVAL;
    if (!isFresh) void this.ask();
  }

  private async ask(): Promise<void> {
    const { host, target } = this;
    const { clock, closing: signal } = host;
    if (!target.columns || this.isAsking) return;
    this.isAsking = true;
    this.last = { columns: String(host.ownColumns()), at: clock.monotonic() };
    try {
      const far = await withDeadline({ clock, timeout: TIMEOUT, signal }, target.columns.bind(target));
      this.missing = host.ownColumns().filter((column) => !far.includes(column));
      this.isKnown = true;
    } catch (error) {
      if (this.isKnown && !signal.aborted) host.unknown(error);
      this.isKnown = false;
    }
    this.isAsking = false;
    if (signal.aborted) return;
    if (this.missing.length > 0) this.alarm.setBy(clock.monotonic() + MENDING_INTERVAL);
    host.changed();
  }
}
