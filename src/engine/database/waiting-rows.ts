import { type Batch, type Place, Selection } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';

/** Enough rows to share the fixed cost of a batch, and few enough to be added without a stall. */
const MOST_ROWS = 128;

/**
 * Rows that a view has taken and not yet added to its groups. Adding a batch costs as much for one row as for dozens, so
 * small batches wait where their table has put them, until there are enough of them or someone looks at the groups.
 */
export class WaitingRows {
  length = 0;
  /** For each row, the date and then the uptime of its commit. */
  readonly moments = new BigInt64Array(2 * MOST_ROWS);
  private readonly rows = new Int32Array(MOST_ROWS);
  private readonly selection = new Selection();
  private home: Batch | undefined;

  static suits({ length }: Batch): boolean {
    return 4 * length <= MOST_ROWS;
  }

  hasRoomFor({ home }: Place, count: number): boolean {
    return this.length === 0 || (home === this.home && this.length + count <= MOST_ROWS);
  }

  add({ home, start }: Place, count: number, { now, uptime }: Moment): void {
    this.home = home;
    for (let row = 0; row < count; row++) {
      const at = this.length++;
      this.rows[at] = start + row;
      this.moments[2 * at] = now;
      this.moments[2 * at + 1] = uptime;
    }
  }

  /** Gives the rows to `use`, and forgets them. Meanwhile none counts as waiting. */
  drain(use: (rows: Batch) => void): void {
    const { home, length, selection } = this;
    this.home = undefined;
    this.length = 0;
    if (home) use(selection.of(home, this.rows, length));
    selection.of(selection, this.rows, 0);
  }
}
