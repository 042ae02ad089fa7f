import { type Batch, slice } from './batch.js';
import type { Column } from './column.js';

const BYTES_PER_VALUE = 8;

function codedColumnsOf(batch: Batch, width: number): Column[] {
  return Array.from({ length: width }, (_, index) => batch.column(index)).filter(({ layout }) => layout === 'coded');
}

/** The bytes of a text or a dynamic value, and zero for a value of fixed size. */
export function packedSizeAt({ layout, words, dictionary }: Column, row: number): number {
  return layout === 'coded' ? dictionary.sizeOf(words[row]) : 0;
}

/** The packed size of a row's values. Rows can share an entry, so their sum may be far more than the columns take. */
function bytesInRow(codedColumns: readonly Column[], row: number): number {
  let bytes = 0;
  for (const column of codedColumns) bytes += packedSizeAt(column, row);
  return bytes;
}

/** A batch in pieces that each end with the row that brings them to `bytes`, for code that unpacks every value. */
export function* piecesOfBytes(batch: Batch, width: number, bytes: number, rows = batch.length): Generator<Batch> {
  const columns = batch.length > 0 ? codedColumnsOf(batch, width) : [];
  for (let start = 0, end = 0; start < batch.length; start = end) {
    const last = Math.min(batch.length, start + rows);
    if (columns.length === 0) end = Math.min(last, start + Math.ceil(bytes / (BYTES_PER_VALUE * width)));
    else for (let sum = 0; end < last && sum < bytes; end++) sum += bytesInRow(columns, end) + BYTES_PER_VALUE * width;
    yield slice(batch, start, end);
  }
}
