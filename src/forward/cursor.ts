import { type Batch, slice } from '../columns/batch.js';
import type { Schema } from '../core/types.js';
import { deletedAmongLast } from '../engine/database/deletion.js';
import type { Restructuring } from '../engine/database/restructuring.js';
import type { Table } from '../engine/database/table.js';
import type { Engine } from '../runtime/engine.js';
import { FORWARD_HOLDER, type RetentionHold, retentionHolds } from '../storage/retention.js';
import { countSkipped, type RowCursor } from './row-cursor.js';

/** The first unsent row. It is stored as the hold that keeps retention from that row, so the two cannot disagree. */
export type Position = Required<RetentionHold>;

/** How far a forward has come in its table. It follows the rows through every command. */
export class Cursor implements RowCursor {
  taken = 0;
  onGrown: (() => void) | undefined;
  table: Table | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly forward: string,
    public position: Position,
  ) {
    this.table = engine.database.tables.get(position.table);
  }

  get unsent(): number {
    return this.table ? this.table.rows.appended - this.position.firstRow : 0;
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

  configure(table: string): void {
    if (table !== this.position.configured) this.move({ configured: table });
  }

  /** Call in the turn of the change. */
  restructured(change: Restructuring): void {
    const table = [...this.engine.database.tables.values()].find(({ identity }) => identity === this.table?.identity);
    if (table) this.follow(table, change);
    else {
      if (this.unsent > 0) this.lost(this.unsent, this.position.table);
      this.startOn(this.position.configured);
    }
    this.returnToConfigured();
  }

  /** Rows are numbered from the end, so removing unsent ones moves the first of them. */
  private follow(table: Table, change: Restructuring): void {
    this.table = table;
    const { unsent } = this;
    const deleted = (count: number): number =>
      change.kind === 'deletion' && change.table === table.name ? deletedAmongLast(change, count) : 0;
    const left = (count: number): number => Math.min(count - deleted(count), table.rows.length);
    const stillUnsent = left(unsent);
    if (this.taken > 0) this.taken = Math.max(0, stillUnsent - left(unsent - this.taken));
    if (stillUnsent < unsent) this.lost(unsent - stillUnsent, table.name);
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
    this.table = this.engine.database.tables.get(table);
    if (this.position.firstRow > 0 || table !== this.position.table) this.move({ table, firstRow: 0 });
  }

  /** A built-in table drops its oldest rows whatever holds them. */
  private skipGone(): void {
    const gone = this.unsent - (this.table?.rows.length ?? 0);
    if (gone <= 0) return;
    if (gone > this.taken) this.lost(gone - this.taken, this.position.table);
    this.taken = Math.max(0, this.taken - gone);
    this.move({ firstRow: this.position.firstRow + gone });
  }

  private move(change: Partial<Position>): void {
    this.position = { ...this.position, ...change };
    retentionHolds(this.engine).set(FORWARD_HOLDER + this.forward, this.position);
  }

  private lost(rows: number, table: string): void {
    countSkipped(this.engine, this.forward, rows, 'removed', `removed from '${table}' while unsent`);
  }
}

export function keepsNoRows({ name }: Table): string {
  return `'${name}' keeps no rows (softdelete = 0s), so none can be forwarded. Give it a period such as 1m.`;
}
