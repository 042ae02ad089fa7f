import { type Batch, slice } from '../columns/batch.js';
import { limits } from '../core/limits.js';
import type { Schema } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import type { Snapshot } from '../engine/plan/source.js';
import type { Engine } from '../runtime/engine.js';
import type { RetentionHold } from '../storage/retention.js';
import type { RowCursor } from './row-cursor.js';

/** The first unsent row. It is a retention hold as it stands, so the two cannot disagree. */
export interface Position extends RetentionHold {
  /** The table that the settings name. It differs from `table` after a renaming. */
  readonly configured: string;
}

export interface CursorHost {
  save(position: Position): void;
  /** Unsent rows have left the table. */
  lost(rows: number, table: string): void;
  refused(): void;
}

/** How far a forward has come in its table. It follows the rows through every command. */
export class Cursor implements RowCursor {
  taken = 0;
  onGrown: (() => void) | undefined;
  private seen: TableSnapshot | undefined;

  constructor(
    private readonly engine: Engine,
    public position: Position,
    private readonly host: CursorHost,
  ) {
    this.see(engine.database.tables.get(position.table));
  }

  get table(): Table | undefined {
    return this.seen?.table;
  }

  get unsent(): number {
    return this.seen ? this.seen.table.rows.appended - this.position.firstRow : 0;
  }

  get backlog(): number {
    return this.unsent;
  }

  get name(): string {
    return this.position.table;
  }

  get schema(): Schema | undefined {
    return this.table?.schema;
  }

  get problem(): string | undefined {
    const { table, position } = this;
    if (!table) return `The table '${position.configured}' no longer exists.`;
    if (table.name !== position.configured)
      return `The table '${position.configured}' is now '${table.name}'. Change the forward's 'table'.`;
    return this.engine.database.keepsRows(table) ? undefined : keepsNoRows(table);
  }

  peek(count: number): { schema: Schema; rows: Batch } | undefined {
    this.skipGone();
    const waiting = this.unsent - this.taken;
    if (!this.table || waiting <= 0) return undefined;
    const snapshot = this.table.snapshot();
    const [rows] = snapshot.batches(snapshot.length - waiting, []);
    return { schema: this.table.schema, rows: slice(rows, 0, Math.min(count, rows.length)) };
  }

  settle(remaining: number): void {
    const count = this.taken - remaining;
    if (count <= 0) return;
    this.taken = remaining;
    this.move({ firstRow: this.position.firstRow + count });
    this.returnToConfigured();
  }

  refused(): void {
    this.host.refused();
  }

  configure(table: string): void {
    if (table !== this.position.configured) this.move({ configured: table });
  }

  /** Call after rows were added to the table. */
  grown(): void {
    this.see(this.table);
    this.onGrown?.();
  }

  /** Call in the turn of every change other than that. */
  restructured(): void {
    const before = this.seen;
    const table = before && this.successorOf(before.table);
    if (before && table) this.follow(before, table);
    else {
      if (this.unsent > 0) this.host.lost(this.unsent, this.position.table);
      this.startOn(this.position.configured);
    }
    this.returnToConfigured();
  }

  /** A renamed table keeps its list of columns, and one with other columns keeps its name and its newest moment. */
  private successorOf({ name, columns, rows }: Table): Table | undefined {
    return [...this.engine.database.tables.values()].find(
      (table) => table.columns === columns || (table.name === name && table.rows.newest === rows.newest),
    );
  }

  /** Rows are numbered from the end, so removing unsent ones moves the first of them. */
  private follow(before: TableSnapshot, table: Table): void {
    const after = { table, snapshot: table.snapshot() };
    const { unsent } = this;
    const left = (count: number): number =>
      after.snapshot.length < before.snapshot.length ? survivorsAmongLast(count, before, after) : count;
    const stillUnsent = left(unsent);
    if (this.taken > 0) this.taken = Math.max(0, stillUnsent - left(unsent - this.taken));
    this.seen = after;
    if (stillUnsent < unsent) this.host.lost(unsent - stillUnsent, table.name);
    if (stillUnsent < unsent || table.name !== this.position.table)
      this.move({ table: table.name, firstRow: table.rows.appended - stillUnsent });
  }

  /** A renamed table is sent to its end before another table of its old name is begun. */
  private returnToConfigured(): void {
    const { table, configured } = this.position;
    if (table !== configured && this.unsent === 0 && this.engine.database.tables.has(configured))
      this.startOn(configured);
  }

  private startOn(table: string): void {
    this.taken = 0;
    this.see(this.engine.database.tables.get(table));
    if (this.position.firstRow > 0 || table !== this.position.table) this.move({ table, firstRow: 0 });
  }

  /** A built-in table drops its oldest rows whatever holds them. */
  private skipGone(): void {
    const gone = this.unsent - (this.table?.rows.length ?? 0);
    if (gone <= 0) return;
    if (gone > this.taken) this.host.lost(gone - this.taken, this.position.table);
    this.taken = Math.max(0, this.taken - gone);
    this.move({ firstRow: this.position.firstRow + gone });
  }

  private see(table: Table | undefined): void {
    this.seen = table && { table, snapshot: table.snapshot() };
  }

  private move(change: Partial<Position>): void {
    this.position = { ...this.position, ...change };
    this.host.save(this.position);
    // An old snapshot would keep in memory the chunks that retention now lets go.
    this.see(this.table);
  }
}

export function keepsNoRows({ name }: Table): string {
  return `'${name}' keeps no rows (softdelete = 0s), so none can be forwarded. Give it a period such as 1m.`;
}

/** A table's rows at one moment. */
interface TableSnapshot {
  readonly table: Table;
  readonly snapshot: Snapshot;
}

/**
 * How many of a table's last rows are left after a command has removed some. Rows are told apart by their time of
 * ingestion, so where that is the same on both sides of the boundary the answer may be too high, and never too low.
 */
function survivorsAmongLast(count: number, before: TableSnapshot, after: TableSnapshot): number {
  const kept = timesFromEnd(after, count);
  let survivors = 0;
  let wanted = kept.next();
  for (const time of timesFromEnd(before, count)) {
    if (wanted.done) break;
    if (time !== wanted.value) continue;
    survivors++;
    wanted = kept.next();
  }
  return survivors;
}

function* timesFromEnd({ table, snapshot }: TableSnapshot, count: number): Generator<bigint> {
  const first = Math.max(0, snapshot.length - count);
  for (let end = snapshot.length; end > first; end -= limits.chunkRows) {
    const start = Math.max(first, end - limits.chunkRows);
    const times = new BigInt64Array(end - start);
    let filled = 0;
    for (const batch of snapshot.batches(start, [])) {
      const length = Math.min(batch.length, times.length - filled);
      times.set((batch.column(table.schema.length).values as BigInt64Array).subarray(0, length), filled);
      filled += length;
      if (filled === times.length) break;
    }
    yield* times.reverse();
  }
}
