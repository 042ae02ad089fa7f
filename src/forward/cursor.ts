import { type Batch, slice } from '../columns/batch.js';
import type { Schema } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import type { Engine } from '../runtime/engine.js';
import type { RetentionHold } from '../storage/retention.js';
import { type Sighting, survivorsAmongLast } from './survivors.js';

/** The first unsent row. It is a retention hold as it stands, so the two cannot disagree. */
export interface Position extends RetentionHold {
  /** The table that the settings name. It differs from `table` after a renaming. */
  readonly configured: string;
}

export interface CursorHost {
  save(position: Position): void;
  /** Unsent rows have left the table. */
  lost(rows: number, table: string): void;
}

/** How far a forward has come in its table. It follows the rows through every command. */
export class Cursor {
  /** The first unsent rows that are under way. */
  taken = 0;
  private seen: Sighting | undefined;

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

  /** At most `count` of the rows after those taken. They are valid in this turn. */
  peek(count: number): { schema: Schema; rows: Batch } | undefined {
    this.skipGone();
    const waiting = this.unsent - this.taken;
    if (!this.table || waiting <= 0) return undefined;
    const snapshot = this.table.snapshot();
    const [rows] = snapshot.batches(snapshot.length - waiting, []);
    return { schema: this.table.schema, rows: slice(rows, 0, Math.min(count, rows.length)) };
  }

  /** Passes the rows that were taken, but for the last `remaining`. */
  settle(remaining: number): void {
    const count = this.taken - remaining;
    if (count <= 0) return;
    this.taken = remaining;
    this.move({ firstRow: this.position.firstRow + count });
    this.returnToConfigured();
  }

  configure(table: string): void {
    if (table !== this.position.configured) this.move({ configured: table });
  }

  /** Call after rows were added to the table. */
  grown(): void {
    this.see(this.table);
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
  private follow(before: Sighting, table: Table): void {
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
