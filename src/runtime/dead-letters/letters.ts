import { type Batch, rowAt } from '../../columns/batch.js';
import { valueAt } from '../../columns/column.js';
import type { Ticks } from '../../core/types.js';
import type { Database } from '../../engine/database/database.js';
import { deleteRows } from '../../engine/database/deletion.js';
import type { Dynamic } from '../../values/value.js';
import {
  DEAD_LETTERS,
  DEAD_LETTERS_SCHEMA,
  ID_COLUMN,
  idRangeOf,
  keepLetters,
  SOURCE_COLUMN,
  STORED_COLUMN,
  TABLE_COLUMN,
} from './table.js';

/** A row of `DeadLetters`. */
export interface Letter {
  readonly Id: bigint;
  readonly Time: Ticks;
  readonly Source: string;
  readonly Table: string;
  readonly Topic: string;
  readonly Reason: string;
  readonly Stored: boolean;
  readonly Format: string;
  readonly Payload: string;
  readonly Encoding: 'utf8' | 'base64';
  /** Null in a letter that release 0.1.0 stored. */
  readonly Retained: boolean | null;
  readonly Attributes: Dynamic;
}

export interface Selection {
  readonly ids?: readonly number[];
  readonly source?: string;
  readonly table?: string;
}

export function lastLetterId(database: Database): bigint {
  return BigInt(database.table(DEAD_LETTERS).rows.appended);
}

/** Where the chunk with the letters after an id ends. Letters can fill a disk, so a turn reads only one chunk. */
export function chunkEndAfter(database: Database, after: bigint): bigint {
  const chunk = database.table(DEAD_LETTERS).rows.chunks.find((each) => idRangeOf(each).high > after);
  return chunk ? idRangeOf(chunk).high : lastLetterId(database);
}

/** Oldest first, and without the samples of messages that were stored. Read them in one turn. */
export function* lettersBetween(
  database: Database,
  after: bigint,
  through: bigint,
  { ids, source, table }: Selection,
): Generator<Letter> {
  const wanted = ids && new Set(ids.map(BigInt).filter((id) => id > after && id <= through));
  if (wanted?.size === 0) return;
  const snapshot = database.table(DEAD_LETTERS).snapshot();
  for (const batch of snapshot.batches(0, [{ column: ID_COLUMN, low: after + 1n, high: through }])) {
    for (let row = 0; row < batch.length; row++) {
      const id = idAt(batch, row);
      if (id > through) return;
      if (id <= after || (wanted && !wanted.has(id))) continue;
      const has = (column: number, value: unknown): boolean =>
        value === undefined || valueAt(batch.column(column), row) === value;
      if (has(STORED_COLUMN, false) && has(SOURCE_COLUMN, source) && has(TABLE_COLUMN, table))
        yield letterAt(batch, row);
    }
  }
}

export function removeLetters(database: Database, ids: ReadonlySet<bigint>): void {
  if (ids.size === 0) return;
  const table = database.table(DEAD_LETTERS);
  const [low, high] = [Math.min, Math.max].map((extreme) => extreme(...Array.from(ids, Number)));
  table.rows.seal();
  deleteRows(database, table, (chunk) => {
    const own = idRangeOf(chunk);
    if (own.high < low || own.low > high) return undefined;
    return keepLetters(chunk, (batch, row) => !ids.has(idAt(batch, row)));
  });
}

function idAt(batch: Batch, row: number): bigint {
  return valueAt(batch.column(ID_COLUMN), row) as bigint;
}

function letterAt(batch: Batch, row: number): Letter {
  const values = rowAt(batch, DEAD_LETTERS_SCHEMA, row);
  return Object.fromEntries(DEAD_LETTERS_SCHEMA.map(({ name }, index) => [name, values[index]])) as unknown as Letter;
}
