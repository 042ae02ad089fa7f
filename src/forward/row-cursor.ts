import type { Batch } from '../columns/batch.js';
import type { Schema } from '../core/types.js';
import type { Engine } from '../runtime/engine.js';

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
  /** How many of the unsent rows, from the first, are in the send that is under way. */
  taken: number;
  /** Told when there are more unsent rows. */
  onGrown: (() => void) | undefined;
  /** At most `count` of the rows after those taken. They are valid in this turn. */
  peek(count: number): { schema: Schema; rows: Batch } | undefined;
  /** Moves past the rows that were taken, but for the last `remaining`. */
  settle(remaining: number): void;
}

/** Counts and logs rows that a forward passes without sending them. */
export function countSkipped(
  { metrics, log }: Engine,
  forward: string,
  rows: number,
  cause: 'refused' | 'removed',
  reason: string,
): void {
  const help = 'Rows that a forward passed unsent, because they were refused or removed.';
  metrics.counter('edgehouse_forward_skipped_rows_total', help).for({ forward, cause }).value += rows;
  const count = rows === 1 ? 'a row' : `${rows.toLocaleString('en-US')} rows`;
  log('warn', `The forward '${forward}' will not send ${count}: ${reason}.`, { forward, rows });
}
