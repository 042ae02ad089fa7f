import { type Batch, batchOf } from '../../columns/batch.js';
import { type Column, isClear } from '../../columns/column.js';
import type { Ticks } from '../../core/types.js';
import type { Table } from '../../engine/database/table.js';
import type { Fault } from '../../formats/files/faults.js';
import type { FileInput } from '../../formats/files/input.js';
import type { Piece } from '../../formats/files/rows.js';

/** Sorts before every time, so a row without one goes in at once and leaves the clock alone. */
export const NO_TIME: Ticks = -1n;

/** The next row of one file. */
export class Cursor {
  rows: Batch = batchOf([], 0);
  row = 0;
  isDone = false;
  /** Whether the file has given neither a row nor a fault. */
  isBlank = true;
  /** Whoever reports them empties the list. */
  readonly faults: Fault[] = [];
  private times: Column | undefined;

  constructor(
    readonly table: Table,
    readonly input: FileInput,
    private readonly pieces: AsyncGenerator<Piece>,
    private readonly timesOf: ((rows: Batch) => Column) | undefined,
  ) {}

  get needsRows(): boolean {
    return !this.isDone && this.row === this.rows.length;
  }

  get time(): Ticks {
    return this.timeAt(this.row);
  }

  /** The first time among the rows at hand. */
  firstTime(): Ticks | undefined {
    for (let row = this.row; row < this.rows.length; row++) if (this.timeAt(row) !== NO_TIME) return this.timeAt(row);
    return undefined;
  }

  /** Reads one more piece, which may hold no rows. */
  async refill(): Promise<void> {
    const next = await this.pieces.next();
    this.isDone = next.done === true;
    this.rows = next.done ? batchOf([], 0) : next.value.rows;
    this.row = 0;
    for (const fault of next.done ? [] : next.value.faults) this.faults.push(fault);
    this.isBlank &&= this.rows.length === 0 && this.faults.length === 0;
    this.times = this.rows.length > 0 ? this.timesOf?.(this.rows) : undefined;
  }

  /** How many of the next rows have the same time, up to `most`. */
  runLength(most: number): number {
    const { times, row } = this;
    const limit = Math.min(this.rows.length, row + most);
    if (!times) return limit - row;
    const { words, validity } = times;
    const isNull = isClear(validity, row);
    const [low, high] = [words[2 * row], words[2 * row + 1]];
    let end = row + 1;
    while (end < limit && words[2 * end] === low && words[2 * end + 1] === high && isClear(validity, end) === isNull)
      end++;
    return end - row;
  }

  async close(): Promise<void> {
    await this.pieces.return(undefined);
  }

  private timeAt(row: number): Ticks {
    const { times } = this;
    return times && !isClear(times.validity, row) ? (times.values[row] as Ticks) : NO_TIME;
  }
}
