import { type Batch, batchOf, pieces, Selection } from '../../columns/batch.js';
import { rowRange } from '../../columns/rows.js';
import type { Moment } from '../../core/clock.js';
import { TICKS_PER_MINUTE, type Ticks } from '../../core/types.js';
import type { Run } from '../plan/run.js';
import type { Snapshot } from '../plan/source.js';
import { Groups } from './groups.js';
import { carriedOver, copyOfColumns, type SavedGroups } from './saved-groups.js';
import type { Layer, SealingLimits } from './sealed/piece.js';
import { EVERYWHERE, meet, type Span } from './sealed/position.js';
import { SealedGroups } from './sealed/sealed-groups.js';
import { StateColumns, UPDATE_UPTIME } from './sealed/state-columns.js';
import type { ViewPlan } from './view-plan.js';
import { WaitingRows } from './waiting-rows.js';

/** A group with a time key is quiet once it has taken no row for this long and the size of its bin. */
const QUIET = TICKS_PER_MINUTE;
/** The part of a view's groups, the most recently updated, that stays when memory is short. */
const KEPT_SHARE = 0.25;

/** One for each row that stays, and zero for each that goes. */
export type Spare = (rows: Batch) => Uint8Array;

/** The rows of a view whose query works: its hot groups over its sealed ones. See sealed/piece.ts. */
export class ViewRows {
  sealed: SealedGroups;
  /** The rows that `expire` has removed. */
  expiredCount = 0;
  /** Hears that rows which waited could not be added. The groups are then in no known state. */
  onFailure: (error: unknown) => void = () => {};
  private groups: Groups;
  private waiting: WaitingRows | undefined;
  private current: Snapshot | undefined;
  /** What the hot groups took when too few of them were quiet. */
  private busyBytes = 0;

  /** Throws if the groups do not suit the plan. */
  constructor(
    readonly plan: ViewPlan,
    saved: SavedGroups,
    layers: readonly Layer[],
    private readonly limits: SealingLimits,
  ) {
    const lastUpdates = layers.flat().map(({ updates }) => updates.most);
    const groups = carriedOver(saved, plan, lastUpdates.sort((left, right) => Number(left - right)).at(-1));
    const columns = new StateColumns(plan, groups.layout);
    this.groups = new Groups(columns, groups);
    this.sealed = new SealedGroups(layers, columns, limits);
  }

  /** With every row that it has taken. */
  get hot(): Groups {
    if (this.waiting && this.waiting.length > 0) this.addWaiting(this.waiting);
    return this.groups;
  }

  /** The size of the bins of its time key, if it has such a key. */
  get binSize(): Ticks | undefined {
    return this.plan.binSizes[this.sealed.columns.ids.timeKey];
  }

  add(batch: Batch, run: Run, moment: Moment): void {
    const { place, length } = batch;
    if (place && this.plan.canWait && WaitingRows.suits(batch)) {
      const waiting = (this.waiting ??= new WaitingRows());
      if (!waiting.hasRoomFor(place, length)) this.addWaiting(waiting);
      waiting.add(place, length, moment);
      this.current = undefined;
    } else if (this.hot.add(batch, run, moment, this.sealed)) this.current = undefined;
  }

  /** The hot groups from `start` on that have no sealed part, with their times. Valid until the next `add`. */
  newRowsFrom(start: number): Batch {
    const { hot, sealed } = this;
    const isSealed = new Set<number>();
    for (const rows of sealed.length > 0 ? sealed.rowsWith(hot.keys, start, hot.count) : []) {
      const groups = hot.find(sealed.columns.keysIn(rows), rows.length);
      for (let row = 0; row < rows.length; row++) isSealed.add(groups[row]);
    }
    const groups = Int32Array.from({ length: hot.count - start }, (_, at) => start + at);
    const fresh = groups.filter((group) => !isSealed.has(group));
    return new Selection().of(batchOf(hot.columns(), hot.count), fresh, fresh.length);
  }

  /** Its batches end with the time of each row's last update. The first reader after a change pays for a copy. */
  snapshot(): Snapshot {
    if (this.current) return this.current;
    if (this.sealed.length > 0) {
      const all = this.withHot(() => true);
      this.current = { lineage: all, length: all.length, isSealed: true, batches: (_, ranges) => all.batches(ranges) };
    } else {
      const { count } = this.hot;
      const rows = batchOf(copyOfColumns(this.hot.columns(), count), count);
      this.current = { lineage: rows, length: count, batches: (firstRow) => pieces(rows, firstRow) };
    }
    return this.current;
  }

  /** The sealed groups, under a copy of the hot ones that pass a test. */
  withHot(passes: (group: number) => boolean): SealedGroups {
    return this.sealed.under(this.hot.layerOf(this.hot.where(passes), this.limits));
  }

  /** Seals what is due whatever other views take. */
  sealDue(uptime: Ticks): void {
    if (this.sealed.columns.ids.timeKey >= 0) this.sealQuiet(uptime);
    else if (this.sealed.length > 0 && this.hot.groupBytes() > this.limits.overflowBytes) this.sealOldest();
  }

  /** Only once the quiet groups are worth a piece. */
  private sealQuiet(uptime: Ticks): void {
    const { hot } = this;
    const bytes = hot.groupBytes();
    if (bytes < Math.max(this.limits.quietBytes, 1.25 * this.busyBytes)) return;
    const quiet = this.hotThrough(uptime - QUIET - (this.binSize ?? 0n));
    this.busyBytes = bytes;
    if (2 * quiet.length >= hot.count) this.seal(quiet);
  }

  /** Seals most groups, the least recently updated. Gives false if there are none. */
  sealOldest(): boolean {
    const uptimes = this.hot.uptimes.toSorted();
    return this.sealThrough(uptimes[Math.floor(uptimes.length * (1 - KEPT_SHARE))]);
  }

  /** Seals the groups that were last updated at this uptime or before. */
  sealThrough(uptime: Ticks): boolean {
    return this.seal(this.hotThrough(uptime));
  }

  /** Puts layers with the same groups in place of its own. */
  useLayers(layers: readonly Layer[]): void {
    this.sealed = new SealedGroups(layers, this.sealed.columns, this.limits);
    this.current = undefined;
  }

  /**
   * Removes the rows that were last updated at this uptime or before, in a span or everywhere.
   * The outcome does not depend on which groups are sealed, so the log can repeat it.
   */
  expire(through: Ticks, span?: Span): void {
    if (!span && this.sealed.length === 0) {
      this.expiredCount += this.dropHot(this.hotThrough(through));
      return;
    }
    this.sealThrough(through);
    const { hot, sealed } = this;
    const hasHot = hot.where(() => true).length > 0;
    const { layers, count } = sealed.without([span ?? EVERYWHERE], (slice) => {
      const uptimes = slice.column(UPDATE_UPTIME).values;
      const hotGroups = hasHot && hot.find(sealed.columns.keysIn(slice), slice.length);
      const isLive = (row: number): boolean => uptimes[row] > through || (hotGroups && hotGroups[row] >= 0);
      return Uint8Array.from({ length: slice.length }, (_, row) => Number(isLive(row)));
    });
    if (count > 0) this.useLayers(layers);
    this.expiredCount += count;
  }

  /** Throws if a piece in the span cannot be read. */
  checkReadable(span: Span): void {
    for (const piece of this.sealed.pieces.filter((each) => meet(each, span))) {
      const rows = piece.chunk.read();
      for (const index of piece.chunk.summary.fields.keys()) rows.column(index);
    }
  }

  /** The uptime of the oldest update in it, or of a part of a group. Absent without rows. */
  oldestUpdate(): Ticks | undefined {
    const { uptimes } = this.hot;
    let oldest: Ticks | undefined;
    for (const group of this.hot.where(() => true))
      if (oldest === undefined || uptimes[group] < oldest) oldest = uptimes[group];
    for (const { updates } of this.sealed.pieces)
      if (oldest === undefined || updates.least < oldest) oldest = updates.least;
    return oldest;
  }

  /** Gives the number of rows that are not spared and, unless it is a trial, removes them. The spans cover them all. */
  remove(spare: Spare, spans: readonly Span[], isTrial: boolean): number {
    if (this.sealed.length === 0) {
      const spared = [...this.snapshot().batches(0, [])].flatMap((batch) => [...spare(batch)]);
      const unwanted = rowRange(spared.length).filter((row) => spared[row] === 0);
      return isTrial ? unwanted.length : this.dropHot(unwanted);
    }
    this.seal(this.hot.where(() => true));
    const { layers, count } = this.sealed.without(spans, (slice) => spare(slice.shown()), true);
    if (!isTrial) this.useLayers(layers);
    return count;
  }

  private addWaiting(waiting: WaitingRows): void {
    try {
      waiting.drain((rows) => this.groups.addLate(rows, waiting.moments));
    } catch (error) {
      this.onFailure(error);
    }
  }

  private hotThrough(through: Ticks): Int32Array {
    const { uptimes } = this.hot;
    return this.hot.where((group) => uptimes[group] <= through);
  }

  private seal(groups: Int32Array): boolean {
    if (groups.length === 0) return false;
    this.sealed = this.sealed.under(this.hot.layerOf(groups, this.limits));
    this.busyBytes = 0;
    return this.dropHot(groups) > 0;
  }

  private dropHot(groups: Int32Array): number {
    if (groups.length === 0) return 0;
    this.groups = this.hot.without(groups);
    this.current = undefined;
    return groups.length;
  }
}

/** Seals the oldest groups of the largest views, until the views together are within a limit. */
export function sealLargest(views: readonly ViewRows[], bytesOf: (rows: ViewRows) => number, limit: number): void {
  let excess = views.reduce((sum, rows) => sum + bytesOf(rows), -limit);
  if (excess <= 0) return;
  for (const rows of views.toSorted((left, right) => bytesOf(right) - bytesOf(left))) {
    const before = bytesOf(rows);
    if (excess > 0 && rows.sealOldest()) excess -= before - bytesOf(rows);
  }
}
