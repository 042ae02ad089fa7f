import { Alarm } from '../core/alarm.js';
import type { Ledger } from '../core/ledger.js';
import { record } from '../core/shape.js';
import { TICKS_PER_MILLISECOND, TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import { FinishedWindows } from '../engine/database/finished-windows.js';
import type { Table } from '../engine/database/table.js';
import type { View } from '../engine/database/view.js';
import type { Counter } from '../health/metrics.js';
import type { StorageHost } from './host.js';
import { expiredRows, type ViewKeeper } from './view-keeper.js';
import { windowMarks } from './window-marks.js';

/** A row outlives its period by at most this part of it, since rows go a chunk at a time. */
const GRAINS_PER_PERIOD = 16n;
const SHORTEST_GRAIN = 250n * TICKS_PER_MILLISECOND;
const LONGEST_PAUSE = TICKS_PER_MINUTE;

/** Keeps a table's rows past their period, as for a forwarder that has not sent them. */
export interface RetentionHold {
  readonly table: string;
  /** The first row to keep, counted from 0 as `ChunkList.appended` counts. */
  readonly firstRow: number;
  /** For a forward: the table that its settings name. It differs from `table` after a renaming. */
  readonly configured?: string;
}

const HOLD = record<RetentionHold>({ table: 'table', firstRow: 'firstRow', configured: 'configured' });

/** Starts the name of a holder that has yet to send the rows. */
export const FORWARD_HOLDER = 'forward ';

/** By holder. A hold lasts over restarts, until it is deleted. */
export function retentionHolds(engine: StorageHost): Ledger<RetentionHold> {
  return engine.ledger('retention holds', HOLD);
}

export function grainOf(period: Ticks): Ticks {
  const grain = period / GRAINS_PER_PERIOD;
  return grain > SHORTEST_GRAIN ? grain : SHORTEST_GRAIN;
}

/** Removes the rows that are older than their policy allows. Age is uptime, which no step of the date can move. */
export class Retention {
  private readonly alarm: Alarm;
  private readonly expired: Counter;
  private lastPass: Ticks;
  /** The uptime before which a view need not be looked through. */
  private viewsDue = new WeakMap<View, Ticks>();
  private isIdle = true;

  constructor(
    private readonly engine: StorageHost,
    private readonly keeper: ViewKeeper,
    /** Told about how much memory the rows took. */
    private readonly onExpired: (bytes: number) => void,
  ) {
    const { clock, events } = engine;
    this.alarm = new Alarm(clock, () => this.pass());
    this.expired = expiredRows(engine);
    this.lastPass = engine.lastUptime;
    events.on('rows', () => this.isIdle && this.schedule());
    events.on('restructured', () => {
      this.viewsDue = new WeakMap();
      this.wakeAfter(0n);
    });
    events.on('closing', () => this.alarm.cancel());
    this.wakeAfter(0n);
  }

  private *governed<T extends Table | View>(entities: ReadonlyMap<string, T>): Generator<[T, Ticks]> {
    for (const entity of entities.values()) {
      const period = this.engine.database.softDeletePeriodOf(entity);
      if (period !== undefined && !('capacity' in entity && entity.capacity)) yield [entity, period];
    }
  }

  private pass(): void {
    const { tables, views } = this.engine.database;
    const { uptime } = this.engine.moment();
    const [ofTables, ofViews] = [[...this.governed(tables)], [...this.governed(views)]];
    for (const [table, period] of ofTables) this.expireTable(table, period, uptime);
    for (const [view, period] of ofViews) this.expireView(view, period, uptime);
    this.lastPass = uptime;
    // With no policy at all, `isIdle` stays false, so that rows schedule no pass. The command that sets a policy does.
    if (ofTables.length + ofViews.length === 0) return;
    this.isIdle = ofTables.every(([{ rows }]) => rows.length === 0) && ofViews.every(([{ length }]) => length === 0);
    if (!this.isIdle) this.schedule();
  }

  private schedule(): void {
    const { tables, views } = this.engine.database;
    let pause = LONGEST_PAUSE;
    for (const [, period] of [...this.governed(tables), ...this.governed(views)]) {
      if (period > 0n && grainOf(period) < pause) pause = grainOf(period);
    }
    this.wakeAfter(pause);
  }

  private wakeAfter(pause: Ticks): void {
    this.isIdle = false;
    this.alarm.setBy(this.engine.clock.monotonic() + pause);
  }

  private expireTable({ name, rows }: Table, period: Ticks, uptime: Ticks): void {
    const grain = grainOf(period);
    // A slow table would never fill its tail, and its newest row would keep all the others.
    const isTailDue = uptime / grain > this.lastPass / grain || rows.newest.uptime + period <= uptime;
    if (rows.tail.length > 0 && isTailDue) this.engine.record({ kind: 'seal', table: name });
    const heldRows = rows.appended - this.firstHeldRow(name);
    let keptRows = rows.length;
    let bytes = 0;
    for (const { summary } of rows.chunks) {
      if (summary.newest.uptime + period > uptime || keptRows - summary.length < heldRows) break;
      keptRows -= summary.length;
      bytes += summary.byteLength;
    }
    if (keptRows === rows.length) return;
    this.expired.for({ table: name }).value += rows.length - keptRows;
    this.engine.record({ kind: 'tableExpiry', table: name, keptRows });
    this.onExpired(bytes);
  }

  private firstHeldRow(name: string): number {
    const holds = [...retentionHolds(this.engine).entries.values()].filter(({ table }) => table === name);
    return Math.min(...holds.map(({ firstRow }) => firstRow));
  }

  private expireView(view: View, period: Ticks, uptime: Ticks): void {
    if (uptime < (this.viewsDue.get(view) ?? 0n) || view.stall !== undefined) return;
    const oldest = view.rows?.oldestUpdate() ?? uptime + 1n;
    if (oldest + period > uptime) {
      this.viewsDue.set(view, oldest + period);
      return;
    }
    this.viewsDue.set(view, uptime + grainOf(period));
    const through = unheldThrough(this.engine, view, uptime - period);
    if (oldest <= through) void this.keeper.expire(view, through);
  }
}

/** Finished windows that a forward has yet to send stay. */
export function unheldThrough(engine: StorageHost, { name, rows }: View, due: Ticks): Ticks {
  let through = due;
  for (const { view, finishedAfter, since } of windowMarks(engine).entries.values()) {
    if (view !== name || rows?.binSize === undefined) continue;
    const windows = new FinishedWindows(rows, finishedAfter);
    const unheld = windows.lastUnheldUpdate(since);
    if (unheld < through && windows.spansBetween(since, engine.moment()).length > 0) through = unheld;
  }
  return through;
}
