import { type Column, isClear } from '../columns/column.js';
import type { Moment } from '../core/clock.js';
import { TICKS_PER_DAY, TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks, UNIX_EPOCH } from '../core/types.js';
import { ObjectArrays } from './per-object.js';

const ALLOWED_LEAD = 5n * TICKS_PER_MINUTE;
/** A clock that was never set starts in 1970, 1980 or 2000. Such a date is believed only near the engine's own. */
const YEAR_2001 = UNIX_EPOCH + 11_323n * TICKS_PER_DAY;
const YEAR = 365n * TICKS_PER_DAY;
/** Late rows that go on for this long come from a clock that was set back, and are no retransmissions. */
const STEP_BACK_AFTER = 2n * TICKS_PER_SECOND;

/** The places of an object's three times. */
export const NEWEST = 0;
export const SEEN_AT = 1;
export const LEAD = 2;
export const TIMES = 3;
/** The places in `lateness`. */
const LATE_SINCE = 0;
const NEWEST_LATE = 1;
const LAST_LATE_AT = 2;
const LATE_TIMES = 3;
/** The places in `moment`. The last two are the ends of the dates that are believed. */
export const NOW = 0;
export const UPTIME = 1;
const HORIZON = 2;
const FLOOR = 3;

/** What dated an object's last row. `elsewhere`: another `timeColumn` or none, before an edit. The numbers are stored. */
const Dating = { never: 0, byRow: 1, byEngine: 2, late: 3, elsewhere: 4 } as const;
const BY_ROW = Dating.byRow;

/**
 * Dates rows, and keeps a clock for each object. Durations are measured on that clock: it is the uptime plus the
 * object's lead, which only a `timeColumn` moves. It does not follow a device's clock that is set back, so no timer
 * has to move then. Times stay in typed arrays, where V8 does not box them.
 */
export class ObjectClocks {
  readonly arrays = new ObjectArrays();
  /** For each object: the date of its newest row, the uptime when that came, and its lead. */
  readonly times = this.arrays.add('times', BigInt64Array, TIMES);
  private readonly datings = this.arrays.add('datings', Uint8Array);
  /** While an object sends only late rows: the uptime of the first, the newest date, and the uptime of the last. */
  private readonly lateness;
  readonly moment = new BigInt64Array(4);
  /** For each row that `admitDated` let in: its date, and its object's clock. */
  dates = new BigInt64Array(0);
  clocks = new BigInt64Array(0);
  /** Those of these rows at which the object's dates start anew. */
  readonly steps = new Set<number>();

  constructor(hasTimeColumn: boolean) {
    this.lateness = this.arrays.add('lateness', BigInt64Array, hasTimeColumn ? LATE_TIMES : 0);
  }

  setMoment({ now, uptime }: Moment): void {
    const { moment } = this;
    moment[NOW] = now;
    moment[UPTIME] = uptime;
    moment[HORIZON] = moment[NOW] + ALLOWED_LEAD;
    moment[FLOOR] = moment[NOW] - YEAR;
    if (moment[FLOOR] > YEAR_2001) moment[FLOOR] = YEAR_2001;
  }

  lastSeen(id: number): Ticks | undefined {
    return this.datings.values[id] === Dating.never ? undefined : this.times.values[TIMES * id + NEWEST];
  }

  /** The uptime of the object's last row, late or not. */
  heardAt(id: number): Ticks {
    return this.datings.values[id] === Dating.late
      ? this.lateness.values[LATE_TIMES * id + LAST_LATE_AT]
      : this.times.values[TIMES * id + SEEN_AT];
  }

  /** Takes over an object from the clocks that its rule had before an edit. */
  inherit(id: number, from: ObjectClocks, fromId: number, isDatedAlike: boolean): void {
    const dating = from.datings.values[fromId];
    this.times.copy(id, from.times, fromId);
    this.datings.values[id] = isDatedAlike || dating === Dating.never ? dating : Dating.elsewhere;
    if (isDatedAlike) this.lateness.copy(id, from.lateness, fromId);
    else this.times.values[TIMES * id + SEEN_AT] = from.heardAt(fromId);
  }

  /** Dates rows by their ingestion. */
  admit(ids: Int32Array, count: number): void {
    const now = this.moment[NOW];
    const uptime = this.moment[UPTIME];
    const times = this.times.values;
    const datings = this.datings.values;
    for (let row = 0; row < count; row++) {
      const id = ids[row];
      times[TIMES * id + NEWEST] = now;
      times[TIMES * id + SEEN_AT] = uptime;
      datings[id] = Dating.byEngine;
    }
  }

  /** Dates the chosen rows by a column. Takes the late ones out of `rows` and `ids`, and gives how many are left. */
  admitDated({ values, validity }: Column, rows: Int32Array, ids: Int32Array, count: number): number {
    if (this.dates.length < count) {
      this.dates = new BigInt64Array(2 * count);
      this.clocks = new BigInt64Array(2 * count);
    }
    if (this.steps.size > 0) this.steps.clear();
    const { moment, dates, clocks } = this;
    const given = values as BigInt64Array;
    const times = this.times.values;
    const datings = this.datings.values;
    const horizon = moment[HORIZON];
    const floor = moment[FLOOR];
    const uptime = moment[UPTIME];
    let kept = 0;
    for (let index = 0; index < count; index++) {
      const row = rows[index];
      const id = ids[index];
      const at = TIMES * id;
      const isDated = !isClear(validity, row) && given[row] <= horizon && given[row] >= floor;
      dates[kept] = given[row];
      if (!isDated || datings[id] !== BY_ROW || given[row] < times[at + NEWEST] || times[at + NEWEST] < floor) {
        if (!isDated) dates[kept] = moment[NOW];
        if (!this.admitUnusual(id, kept)) continue;
        datings[id] = isDated ? Dating.byRow : Dating.byEngine;
      }
      // V8 would box a time that is kept in a variable across the branch above.
      const date = dates[kept];
      const clock = times[at + SEEN_AT] + times[at + LEAD] + date - times[at + NEWEST];
      clocks[kept] = clock;
      times[at + NEWEST] = date;
      times[at + SEEN_AT] = uptime;
      times[at + LEAD] = clock - uptime;
      rows[kept] = row;
      ids[kept++] = id;
    }
    return kept;
  }

  /** Gives false for a late row. Otherwise the object's newest date is then one to measure the row's from. */
  private admitUnusual(id: number, position: number): boolean {
    const { moment, dates } = this;
    const times = this.times.values;
    const at = TIMES * id;
    const dating = this.datings.values[id];
    if (dating === Dating.never) return true;
    if (dating !== Dating.elsewhere) {
      // A date that rests on the engine's clock, or was believed because of it, moves with a step of that clock.
      if (dating === Dating.byEngine || times[at + NEWEST] > moment[HORIZON] || times[at + NEWEST] < moment[FLOOR])
        times[at + NEWEST] = moment[NOW] - moment[UPTIME] + times[at + SEEN_AT];
      if (dates[position] >= times[at + NEWEST]) return true;
      if (!this.isSetBack(id, position)) return false;
    }
    times[at + NEWEST] = dates[position];
    times[at + SEEN_AT] = moment[UPTIME];
    this.steps.add(position);
    return true;
  }

  /** Notes a late row, and gives whether the object goes on from it. */
  private isSetBack(id: number, position: number): boolean {
    const { moment, dates } = this;
    const late = this.lateness.values;
    const at = LATE_TIMES * id;
    const wasLate = this.datings.values[id] === Dating.late;
    const hasLasted = wasLate && moment[UPTIME] - late[at + LATE_SINCE] >= STEP_BACK_AFTER;
    if (hasLasted && dates[position] > late[at + NEWEST_LATE]) return true;
    // A row that is older still begins another burst, or comes from a clock that was set back again.
    const isFirst = !wasLate || (hasLasted && dates[position] < late[at + NEWEST_LATE]);
    if (isFirst) late[at + LATE_SINCE] = moment[UPTIME];
    if (isFirst || dates[position] > late[at + NEWEST_LATE]) late[at + NEWEST_LATE] = dates[position];
    late[at + LAST_LATE_AT] = moment[UPTIME];
    this.datings.values[id] = Dating.late;
    return false;
  }
}
