import { setImmediate } from 'node:timers/promises';
import { EdgehouseError, overLimit } from '../core/errors.js';
import { jsonObjects } from '../formats/text-encoders.js';
import type { RowCursor } from './row-cursor.js';

/** Rows that are written as text between two pauses for ingestion. */
const STEP_ROWS = 512;

export interface SendLimits {
  readonly maxRows: number;
  readonly maxBytes: number;
  /** A row that is over `maxBytes`, and not over this, goes alone. */
  readonly maxRowBytes: number;
}

/** The rows of one send, as JSON objects. */
export interface TakenRows {
  readonly rows: readonly string[];
  /** More rows were waiting than it can hold. */
  readonly isFull: boolean;
  /** Set when it is one row that can never be sent. */
  readonly fault?: string;
}

/** Takes the next rows of a cursor. */
export async function takeRows(cursor: RowCursor, { maxRows, maxBytes, maxRowBytes }: SendLimits): Promise<TakenRows> {
  const rows: string[] = [];
  const endBefore = (row: string, { reason }: EdgehouseError): TakenRows => {
    if (rows.length > 0) return { rows, isFull: true };
    cursor.taken++;
    return { rows: [row], isFull: true, fault: reason };
  };
  cursor.taken = 0;
  let bytes = 0;
  for (let step = Math.min(STEP_ROWS, maxRows + 1); ; await setImmediate()) {
    const texts = nextTexts(cursor, step);
    if (texts instanceof EdgehouseError) {
      if (step === 1) return endBefore('', texts);
      step = 1;
      continue;
    }
    for (const text of texts) {
      bytes += Buffer.byteLength(text) + 1;
      if (bytes > (rows.length === 0 ? maxRowBytes : maxBytes) || rows.length === maxRows)
        return endBefore(text, overLimit('The size of the row as JSON in bytes', maxRowBytes));
      rows.push(text);
      cursor.taken++;
    }
    if (cursor.unsent <= cursor.taken) return { rows, isFull: false };
  }
}

/** A value can be too long or too deep to write. A disk that cannot be read is no fault of the row's. */
function nextTexts(cursor: RowCursor, count: number): string[] | EdgehouseError {
  const next = cursor.peek(count);
  try {
    return next ? jsonObjects(next.schema, next.rows) : [];
  } catch (error) {
    if (error instanceof EdgehouseError && error.kind === 'limit') return error;
    throw error;
  }
}
