import type { Ledger } from '../core/ledger.js';
import { MEBIBYTE } from '../core/limits.js';
import { TICKS_PER_HOUR, TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Chunk } from '../engine/database/chunk.js';
import { deleteRows, NO_REMAINS } from '../engine/database/deletion.js';
import type { Table } from '../engine/database/table.js';
import type { View } from '../engine/database/view.js';
import type { Counter } from '../health/metrics.js';
import type { Finding } from '../health/problems.js';
import type { StorageHost } from './host.js';
import { FORWARD_HOLDER, retentionHolds, unheldThrough } from './retention.js';
import type { Room } from './room.js';
import type { ViewKeeper } from './view-keeper.js';

/** It starts when this part of the room is left, up to a size, and goes on until twice as much is. */
const HEADROOM_SHARE = 0.05;
const MOST_HEADROOM_BYTES = 256 * MEBIBYTE;
/** A table or a view with a smaller part of the data would free nothing that matters. */
const SPARED_SHARE = 0.01;
/** A view loses this part of its time in one step. */
const STEPS_PER_VIEW = 16n;
/** Nothing mends a loss, so it is listed for a while. */
const LOSS_LISTED = TICKS_PER_HOUR;
const IS_DROPPING = 'is dropping';

/** The oldest rows that a table or a view can give up. */
type Candidate = { readonly age: Ticks; readonly isUnsent: boolean } & (
  | { readonly table: Table; readonly chunk: Chunk }
  | { readonly view: View; readonly through: Ticks }
);

/** Makes room by dropping the oldest rows of tables, and the oldest windows of views. Those that are unsent go last. */
export class Dropper {
  /** While it is set, a view is losing windows in the background. */
  isBusy = false;
  private readonly dropped: Counter;
  private readonly state: Ledger<true>;
  private readonly viewsDroppedThrough = new WeakMap<object, Ticks>();
  private readonly lastLosses = new Map<string, Ticks>();

  constructor(
    private readonly engine: StorageHost,
    private readonly room: Room,
    private readonly keeper: ViewKeeper,
    private readonly onViewDropped: () => void,
  ) {
    this.dropped = engine.metrics.counter('edgehouse_dropped_rows_total', 'Rows that were dropped to make room.');
    this.state = engine.ledger('room');
    engine.problems.watch(() => this.findings());
  }

  /** From the first drop until there is plenty of room again, a full room is the normal state, also after a restart. */
  get isDropping(): boolean {
    return this.state.get(IS_DROPPING) ?? false;
  }

  /** Not in the middle of a commit. */
  makeRoom(): void {
    const { room } = this;
    const level = room.level();
    if (!level || this.isBusy) return;
    const headroom = Math.min(MOST_HEADROOM_BYTES, HEADROOM_SHARE * level.total);
    if (level.left > level.total / 2 && this.isDropping) this.state.delete(IS_DROPPING);
    if (level.left >= headroom) return;
    let wanted = 2 * headroom - level.left - room.returningBytes();
    if (wanted <= headroom) return;
    const chosen = new Map<Table, Set<Chunk>>();
    for (const candidate of this.candidates(level.used * SPARED_SHARE)) {
      if (wanted <= 0) break;
      const { name } = 'view' in candidate ? candidate.view : candidate.table;
      if (candidate.isUnsent) this.lastLosses.set(name, this.engine.moment().uptime);
      if ('view' in candidate) {
        void this.dropWindows(candidate.view, candidate.through);
        break;
      }
      chosen.set(candidate.table, (chosen.get(candidate.table) ?? new Set()).add(candidate.chunk));
      wanted -= room.bytesOfChunk(candidate.chunk);
    }
    for (const [table, chunks] of chosen)
      this.count(
        table.name,
        deleteRows(this.engine.database, table, (chunk) => (chunks.has(chunk) ? NO_REMAINS : undefined)),
      );
  }

  /** In the order in which they go. */
  private candidates(leastBytes: number): Candidate[] {
    const { tables, views } = this.engine.database;
    const isLarge = (entity: Table | View): boolean => this.room.bytesOf(entity) > leastBytes;
    return [
      ...[...tables.values()].filter(isLarge).flatMap((table) => this.chunksOf(table)),
      ...[...views.values()].filter(isLarge).flatMap((view) => this.windowsOf(view) ?? []),
    ].sort((left, right) => Number(left.isUnsent) - Number(right.isUnsent) || Number(left.age - right.age));
  }

  /** A built-in table has its own bounds. One that is looked up, as a reference is, must stay whole for the rules' sake. */
  private chunksOf(table: Table): Candidate[] {
    const { engine } = this;
    const { name, rows, capacity } = table;
    const holds = [...retentionHolds(engine).entries].filter(([, hold]) => hold.table === name);
    if (capacity || engine.database.isJoined(table) || holds.some(([holder]) => !holder.startsWith(FORWARD_HOLDER)))
      return [];
    if (rows.chunks.length === 0) engine.record({ kind: 'seal', table: name });
    const firstUnsent = Math.min(...holds.map(([, { firstRow }]) => firstRow));
    let end = rows.appended - rows.length;
    return rows.chunks.map((chunk) => {
      end += chunk.summary.length;
      return { table, chunk, age: chunk.summary.newest.uptime, isUnsent: end > firstUnsent };
    });
  }

  /** Only of a view with windows. Any other, such as the latest row of each device, is the present and not history. */
  private windowsOf(view: View): Candidate | undefined {
    const { engine } = this;
    const oldest = view.rows?.oldestUpdate();
    const binSize = view.rows?.binSize;
    if (oldest === undefined || binSize === undefined) return undefined;
    // An old part of a window that has changed since stays, and must not hold the next step back.
    const reached = this.viewsDroppedThrough.get(view.identity) ?? -1n;
    const age = oldest > reached ? oldest : reached + 1n;
    const lastQuiet = engine.moment().uptime - binSize - TICKS_PER_MINUTE;
    if (age > lastQuiet) return undefined;
    const step = (lastQuiet - age) / STEPS_PER_VIEW;
    const through = step < TICKS_PER_MINUTE ? lastQuiet : age + step;
    const sent = unheldThrough(engine, view, through);
    return sent >= age ? { view, age, through: sent, isUnsent: false } : { view, age, through, isUnsent: true };
  }

  private async dropWindows(view: View, through: Ticks): Promise<void> {
    this.isBusy = true;
    this.viewsDroppedThrough.set(view.identity, through);
    await this.keeper.expire(view, through, (rows) => this.count(view.name, rows));
    this.isBusy = false;
    this.onViewDropped();
  }

  private count(table: string, rows: number): void {
    if (rows === 0) return;
    const sample = this.dropped.for({ table });
    if (sample.value === 0)
      this.engine.log('warn', `${this.room.name} is full, so '${table}' now loses its oldest rows.`);
    sample.value += rows;
    if (!this.isDropping) this.state.set(IS_DROPPING, true);
  }

  private *findings(): Generator<Finding> {
    const { uptime } = this.engine.moment();
    for (const [name, last] of this.lastLosses) {
      if (uptime - last >= LOSS_LISTED) this.lastLosses.delete(name);
      else
        yield [
          `unsent rows of ${name}`,
          `To make room, rows of '${name}' were dropped before they were sent.`,
          { isLoss: true },
        ];
    }
  }
}
