// A row of a view is a finished window once some time has passed since both the end of its bin and its last change.
// That follows from the row and the moment alone, so a reader need only remember the moment up to which it has come:
// it is owed the windows that are finished now, and were not then. A change makes a window unfinished, and so owed again.
import { type Batch, Selection } from '../../columns/batch.js';
import { rowRange } from '../../columns/rows.js';
import type { Moment } from '../../core/clock.js';
import { invalid } from '../../core/errors.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import { greater } from '../../values/number.js';
import {
  EVERYWHERE,
  firstPassing,
  overlapOf,
  type Position,
  type Span,
  spanOfTimes,
  timeOf,
  unionOf,
} from './sealed/position.js';
import { UPDATE_UPTIME } from './sealed/state-columns.js';
import type { View } from './view.js';
import type { ViewRows } from './view-rows.js';

export const DEFAULT_FINISHED_AFTER = TICKS_PER_MINUTE;

/** Before any window is finished. */
export const BEGINNING: Moment = { now: 0n, uptime: 0n };

/** Throws unless the view can have finished windows. One whose query does not work gets the benefit of the doubt. */
export function checkWindowed({ name, rows }: View, otherwise: string): void {
  if (rows && rows.binSize === undefined)
    throw invalid(
      `The view '${name}' has no finished windows: none of its keys is a bin() of a datetime. ${otherwise}`,
    );
}

/** The windows that start no later than this, and were last changed no later than this uptime, are finished. */
interface Watermark {
  readonly start: Ticks;
  readonly uptime: Ticks;
}

export class FinishedWindows {
  private readonly binSize: Ticks;

  constructor(
    private readonly rows: ViewRows,
    private readonly after: Ticks,
  ) {
    this.binSize = rows.binSize ?? 0n;
  }

  /** The spans outside which no window finished after one moment and by another. It reads no piece. */
  spansBetween(since: Moment, until: Moment): Span[] {
    const [old, latest] = [this.watermarkAt(since), this.watermarkAt(until)];
    return this.spansOf(this.hotBetween(old, latest), old, latest);
  }

  /**
   * Those windows in order of time, from a position on, each batch with the position after it. A batch has the view's
   * columns and the time of the last change, and may be empty. They are read from the view as it is at the first step,
   * and a batch must be read before the view changes.
   */
  *between(since: Moment, until: Moment, from: Position): Generator<{ rows: Batch; next: Position }> {
    const [old, latest] = [this.watermarkAt(since), this.watermarkAt(until)];
    const { hot, sealed } = this.rows;
    const owedHot = this.hotBetween(old, latest);
    const spans = this.spansOf(owedHot, old, latest)
      .filter(({ high }) => high >= from)
      .map((span) => overlapOf(span, { ...EVERYWHERE, low: from }));
    if (spans.length === 0) return;
    // Windows mostly finish before they are sealed, and then there is nothing to merge.
    const isOneSlice = from === EVERYWHERE.low && owedHot.length <= hot.sliceRows(sealed.limits);
    if (isOneSlice && !spans.some((span) => sealed.meets(span))) {
      yield { rows: hot.shown(owedHot), next: spans[spans.length - 1].high + 1n };
      return;
    }
    const hotStarts = this.hotStarts();
    const times = spans.map(({ low, high }) => [timeOf(low), timeOf(high)]);
    const all = this.rows.withHot((group) => {
      const start = hotStarts[group];
      return times[firstPassing(times.length, (at) => times[at][1] >= start)]?.[0] <= start;
    });
    for (const span of spans) {
      for (const slice of all.slices(span)) {
        const starts = all.columns.timesIn(slice)?.values as BigInt64Array;
        const uptimes = slice.column(UPDATE_UPTIME).values as BigInt64Array;
        const owed = rowRange(slice.length)
          .subarray(0, slice.length)
          .filter((row) => isBetween(old, latest, starts[row], uptimes[row]));
        yield { rows: new Selection().of(slice.shown(), owed, owed.length), next: slice.high + 1n };
      }
    }
  }

  /** How long after a moment the next window can finish, at the soonest. Absent if all are finished by then. */
  waitAfter(moment: Moment): Ticks | undefined {
    const { start, uptime } = this.watermarkAt(moment);
    const { hot, sealed } = this.rows;
    const [starts, { uptimes }] = [this.hotStarts(), hot];
    let least: Ticks | undefined;
    const consider = (forEnd: Ticks, forQuiet: Ticks): void => {
      const wait = greater(forEnd, forQuiet);
      if (wait > 0n && (least === undefined || wait < least)) least = wait;
    };
    for (let group = 0; group < uptimes.length; group++)
      if (starts[group] > start || uptimes[group] > uptime) consider(starts[group] - start, uptimes[group] - uptime);
    for (const { high, updates } of sealed.piecesAfter(start, uptime)) {
      if (timeOf(high) > start) consider(((timeOf(high) - start - 1n) % this.binSize) + 1n, 0n);
      if (updates.most > uptime) consider(0n, updates.least > uptime ? updates.least - uptime : TICKS_PER_SECOND);
    }
    return least;
  }

  /** Retention must spare the rows updated after this uptime, for a reader that has come up to a moment. */
  lastUnheldUpdate({ uptime }: Moment): Ticks {
    return uptime - this.after - this.binSize;
  }

  private hotBetween(old: Watermark, latest: Watermark): Int32Array {
    const { hot } = this.rows;
    const [starts, { uptimes }] = [this.hotStarts(), hot];
    return hot.where((group) => isBetween(old, latest, starts[group], uptimes[group]));
  }

  private spansOf(owedHot: Int32Array, old: Watermark, latest: Watermark): Span[] {
    const starts = this.hotStarts();
    const hotSpans: Span[] = [];
    for (let at = 0; at < owedHot.length; at++) {
      const start = starts[owedHot[at]];
      if (at === 0 || start !== starts[owedHot[at - 1]]) hotSpans.push(spanOfTimes(start, start));
    }
    const sealedSpans = this.rows.sealed
      .piecesAfter(old.start, old.uptime)
      .filter(({ updates }) => updates.least <= latest.uptime)
      .map((piece) =>
        overlapOf(piece, spanOfTimes(piece.updates.most > old.uptime ? undefined : old.start + 1n, latest.start)),
      );
    return unionOf([...hotSpans, ...sealedSpans]);
  }

  private watermarkAt({ now, uptime }: Moment): Watermark {
    return { start: now - this.after - this.binSize, uptime: uptime - this.after };
  }

  private hotStarts(): BigInt64Array {
    return this.rows.hot.keys[this.rows.sealed.columns.ids.timeKey].values as BigInt64Array;
  }
}

function isBetween(old: Watermark, latest: Watermark, start: Ticks, uptime: Ticks): boolean {
  return start <= latest.start && uptime <= latest.uptime && (start > old.start || uptime > old.uptime);
}
