import type { Batch } from '../columns/batch.js';
import { Alarm } from '../core/alarm.js';
import { clamped } from '../core/clock.js';
import { messageOf } from '../core/errors.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import { FinishedWindows } from '../engine/database/finished-windows.js';
import type { Layer } from '../engine/database/sealed/piece.js';
import { EVERYWHERE } from '../engine/database/sealed/position.js';
import type { View } from '../engine/database/view.js';
import type { ViewRows } from '../engine/database/view-rows.js';
import type { StorageHost } from '../storage/host.js';
import type { WindowMark } from '../storage/window-marks.js';

/** Looks at the view are at least this far apart, or a quarter of `finishedAfter`. */
const SHORTEST_PAUSE = TICKS_PER_SECOND;
/** The date can step, so a window's end is not waited for in one go. */
const LONGEST_PAUSE = TICKS_PER_MINUTE;

export interface WindowHost extends StorageHost {
  readonly canRecord: boolean;
  readonly intake: StorageHost['intake'] & { flush(): void };
}

export interface WindowTaker {
  /** While it is true nothing is read. Call `wake` once it is not. */
  isFull(): boolean;
  /** The rows are valid during the call, and may be none. `mark` is how far the reader has come with them. */
  take(view: View, rows: Batch | undefined, mark: WindowMark): void;
}

/** Gives a view's windows to a taker as they finish, a slice in each turn. */
export class WindowReader {
  /** Why it cannot read, while it cannot. */
  failure: string | undefined;
  private readonly alarm: Alarm;
  private reading:
    | { rows: ViewRows; layers: readonly Layer[]; steps: ReturnType<FinishedWindows['between']> }
    | undefined;
  private lastRun: View['lastRun'];
  private readonly onRows = (): void => {
    const { lastRun } = this.view ?? {};
    if (lastRun !== this.lastRun) this.wake(this.mark.finishedAfter);
    this.lastRun = lastRun;
  };
  private readonly onRestructured = (): void => this.wake();

  constructor(
    private readonly host: WindowHost,
    public mark: WindowMark,
    private readonly taker: WindowTaker,
  ) {
    this.alarm = new Alarm(host.clock, () => this.onAlarm());
    host.events.on('rows', this.onRows).on('restructured', this.onRestructured).on('closing', this.close);
    this.wake();
  }

  get view(): View | undefined {
    return this.host.database.views.get(this.mark.view);
  }

  wake(pause: Ticks = 0n): void {
    this.alarm.setBy(this.host.clock.monotonic() + pause);
  }

  readonly close = (): void => {
    this.alarm.cancel();
    this.host.events.off('rows', this.onRows).off('restructured', this.onRestructured).off('closing', this.close);
  };

  private onAlarm(): void {
    const { host } = this;
    if (!host.canRecord) {
      this.wake(SHORTEST_PAUSE);
      return;
    }
    // Rows at the same instant as a timer come before it.
    host.intake.flush();
    const { view } = this;
    if (this.taker.isFull()) this.reading = undefined;
    else if (view?.rows?.binSize !== undefined && view.fault === undefined) {
      try {
        this.step(view, view.rows);
        this.failure = undefined;
      } catch (error) {
        this.reading = undefined;
        this.failure = `The finished windows of '${view.name}' cannot be read. ${messageOf(error)}`;
        this.wake(LONGEST_PAUSE);
      }
    }
  }

  private step(view: View, rows: ViewRows): void {
    const { since, pass, ...names } = this.mark;
    const until = pass?.until ?? this.host.moment();
    const windows = new FinishedWindows(rows, names.finishedAfter);
    const { layers } = view;
    // The files of layers that have been merged may be gone.
    if (this.reading?.rows !== rows || this.reading.layers !== layers)
      this.reading = { rows, layers, steps: windows.between(since, until, pass?.next ?? EVERYWHERE.low) };
    const step = this.reading.steps.next();
    const mark = step.done ? { ...names, since: until } : { ...names, since, pass: { until, next: step.value.next } };
    if (!step.done || pass) this.taker.take(view, step.done ? undefined : step.value.rows, mark);
    this.mark = mark;
    if (step.done) {
      this.reading = undefined;
      this.rest(windows.waitAfter(until));
    } else this.wake();
  }

  /** The wait counts from the mark. */
  private rest(wait: Ticks | undefined): void {
    const { since, finishedAfter } = this.mark;
    if (wait === undefined) return;
    const shortest = clamped(finishedAfter / 4n, 0n, SHORTEST_PAUSE);
    const passed = this.host.moment().uptime - since.uptime;
    this.wake(clamped(wait - passed, shortest, LONGEST_PAUSE));
  }
}
