import { isUtf8 } from 'node:buffer';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import type { Schema, Ticks } from '../../core/types.js';
import type { Chunk } from '../../engine/database/chunk.js';
import { type Remains, remainsOf } from '../../engine/database/deletion.js';
import { type Capacity, Table } from '../../engine/database/table.js';
import type { Message } from '../../formats/decoder.js';
import { bufferOf } from '../../formats/utf8.js';
import type { Bag } from '../../values/value.js';

export const DEAD_LETTERS = 'DeadLetters';

/** Starts the `Source` of a row that a forward could not send. The forward's name follows. */
export const FORWARD_SOURCE = 'forward:';

export const DEAD_LETTERS_SCHEMA: Schema = [
  { name: 'Id', type: 'long' },
  { name: 'Time', type: 'datetime' },
  { name: 'Source', type: 'string' },
  { name: 'Table', type: 'string' },
  { name: 'Topic', type: 'string' },
  { name: 'Reason', type: 'string' },
  /** False when nothing of the message was kept, and true for a sample of values that became null. */
  { name: 'Stored', type: 'bool' },
  { name: 'Format', type: 'string' },
  { name: 'Payload', type: 'string' },
  /** `utf8`, or `base64` for a payload that is not text. */
  { name: 'Encoding', type: 'string' },
  { name: 'Retained', type: 'bool' },
  { name: 'Attributes', type: 'dynamic' },
];

export const [ID_COLUMN, SOURCE_COLUMN, TABLE_COLUMN, STORED_COLUMN] = ['Id', 'Source', 'Table', 'Stored'].map(
  (column) => DEAD_LETTERS_SCHEMA.findIndex(({ name }) => name === column),
);

/** Samples stay while they are among this much of the newest letters. Without a data folder, so do all letters. */
export const RECENT_LETTERS: Capacity = { rows: 100_000, bytes: 48 * 1024 * 1024 };

export function createDeadLettersTable(): Table {
  return Table.create(DEAD_LETTERS, DEAD_LETTERS_SCHEMA, RECENT_LETTERS);
}

type IdRange = Readonly<Record<'low' | 'high', bigint>>;

/** It is known without reading the chunk. Ids rise from each chunk to the next. */
export function idRangeOf({ summary: { bounds, fields } }: Chunk): IdRange {
  return bounds.get(fields[ID_COLUMN].id) as IdRange;
}

/** Gives nothing if it keeps every letter. */
export function keepLetters(chunk: Chunk, isKept: (batch: Batch, row: number) => boolean): Remains | undefined {
  const batch = chunk.read();
  return remainsOf(
    chunk,
    Uint8Array.from({ length: chunk.summary.length }, (_, row) => Number(isKept(batch, row))),
  );
}

export interface DeadLetter {
  readonly source: string;
  readonly table: string;
  readonly format: string;
  readonly message: Message;
  /** Those of the message's attributes that its source puts in columns. */
  readonly attributes?: Bag;
  readonly reason: string;
  readonly isStored: boolean;
}

export function deadLetterRows(letters: readonly DeadLetter[], firstId: number, now: Ticks): BatchBuilder {
  const rows = letters.map(({ source, table, format, message, attributes = null, reason, isStored }, index) => {
    const { payload, topic = '', receivedAt = now, retained = false } = message;
    const encoding = isUtf8(payload) ? 'utf8' : 'base64';
    const text = bufferOf(payload).toString(encoding);
    const id = BigInt(firstId + index);
    return [id, receivedAt, source, table, topic, reason, isStored, format, text, encoding, retained, attributes];
  });
  return BatchBuilder.fromRows(DEAD_LETTERS_SCHEMA, rows);
}
