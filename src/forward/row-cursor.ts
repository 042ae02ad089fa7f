import type { Batch } from '../columns/batch.js';
import type { Schema } from '../core/types.js';

/** How far a forward has come in the rows of a table, or in the finished windows of a view. */
export interface RowCursor {
  readonly name: string;
  /** Absent if the table or view is gone. */
  readonly schema: Schema | undefined;
  /** Why no rows can come, if none can. */
  readonly problem: string | undefined;
  /** The rows that `peek` can give, and those that are taken. */
  readonly unsent: number;
  /** All that wait to be sent. */
  readonly backlog: number;
  /** The first unsent rows that are under way. */
  taken: number;
  /** Told when there are more unsent rows. */
  onGrown: (() => void) | undefined;
  /** At most `count` of the rows after those taken. They are valid in this turn. */
  peek(count: number): { schema: Schema; rows: Batch } | undefined;
  /** Passes the rows that were taken, but for the last `remaining`. */
  settle(remaining: number): void;
  /** A row that was taken will be passed unsent. */
  refused(): void;
}
