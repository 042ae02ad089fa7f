import { type Batch, slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import type { Schema } from '../core/types.js';
import type { View } from '../engine/database/view.js';
import type { Engine } from '../runtime/engine.js';
import { WindowReader } from '../runtime/window-reader.js';
import { type WindowMark, windowMarks } from '../storage/window-marks.js';
import type { RowCursor } from './row-cursor.js';

/** Beyond either, finished windows wait in the view and not in memory. */
const MOST_ROWS = 65_000;
const MOST_BYTES = 4 * 1024 * 1024;

interface Waiting {
  readonly rows: BatchBuilder;
  /** How far the forward has come once these are sent. */
  mark: WindowMark;
}

/** How far a forward has come in a view's finished windows. */
export class WindowCursor implements RowCursor {
  taken = 0;
  unsent = 0;
  onGrown: (() => void) | undefined;
  private readonly reader: WindowReader;
  private readonly waiting: Waiting[] = [];
  /** How many rows of the first in `waiting` have been sent. */
  private sent = 0;
  private bytes = 0;
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly key: string,
    mark: WindowMark,
  ) {
    this.reader = new WindowReader(engine, mark, {
      isFull: () => this.isFull,
      take: (view, rows, next) => this.add(view, rows, next),
    });
  }

  get name(): string {
    return this.reader.mark.view;
  }

  get schema(): Schema | undefined {
    return this.reader.view?.schema;
  }

  /** With an estimate of those that wait in the view. */
  get backlog(): number {
    const { view, mark } = this.reader;
    const pieces = this.isFull ? (view?.layers.flat() ?? []) : [];
    const changedAfter = mark.since.uptime - mark.finishedAfter;
    const owed = pieces.filter(
      ({ updates, high }) => updates.least > changedAfter && high >= (mark.pass?.next ?? high),
    );
    return owed.reduce((rows, { chunk }) => rows + chunk.summary.length, this.unsent);
  }

  get problem(): string | undefined {
    const { view, failure } = this.reader;
    if (!view) return `The view '${this.name}' no longer exists.`;
    if (view.fault !== undefined) return `The view '${this.name}' cannot be read. ${view.fault}`;
    return view.rows?.binSize === undefined ? `The view '${this.name}' no longer has a bin() among its keys.` : failure;
  }

  peek(count: number): { schema: Schema; rows: Batch } | undefined {
    let start = this.sent + this.taken;
    for (const { rows } of this.waiting) {
      if (start < rows.length)
        return { schema: rows.schema, rows: slice(rows, start, Math.min(start + count, rows.length)) };
      start -= rows.length;
    }
    return undefined;
  }

  settle(remaining: number): void {
    const count = this.taken - remaining;
    if (count <= 0) return;
    if (this.isFull) this.reader.wake();
    this.taken = remaining;
    this.unsent -= count;
    this.sent += count;
    let passed: WindowMark | undefined;
    while (this.waiting.length > 0 && this.waiting[0].rows.length <= this.sent) {
      const [{ rows, mark }] = this.waiting.splice(0, 1);
      this.sent -= rows.length;
      this.bytes -= rows.byteLength();
      passed = mark;
    }
    if (passed) this.save(passed);
  }

  save(mark: WindowMark): void {
    const { engine } = this;
    if (this.isClosed) return;
    // After a crash the uptime must not go back behind the mark, or later changes would seem to have been sent.
    if ((mark.pass?.until ?? mark.since).uptime > engine.lastUptime)
      engine.record({ kind: 'pulse', moment: engine.moment() });
    windowMarks(engine).set(this.key, mark);
  }

  close(): void {
    this.isClosed = true;
    this.reader.close();
  }

  private get isFull(): boolean {
    return this.unsent >= MOST_ROWS || this.bytes >= MOST_BYTES;
  }

  private add(view: View, finished: Batch | undefined, mark: WindowMark): void {
    const last = this.waiting.at(-1);
    if (finished && finished.length > 0) {
      const rows = new BatchBuilder(view.schema).append(finished);
      this.waiting.push({ rows, mark });
      this.unsent += rows.length;
      this.bytes += rows.byteLength();
      this.onGrown?.();
    } else if (last) last.mark = mark;
    else if (!finished) this.save(mark);
  }
}
