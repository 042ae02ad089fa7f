import { slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { Chunk } from '../engine/database/chunk.js';
import type { ChunkList } from '../engine/database/chunk-list.js';

/** Retention cuts between chunks. Only a recovery, which may have sealed long texts at other rows, cuts within one. */
export function keepLastRows(rows: ChunkList, keptRows: number): void {
  if (keptRows < rows.tail.length) rows.seal();
  let unwanted = rows.length - keptRows;
  const kept = rows.chunks.flatMap((chunk) => {
    const { length, fields, newest } = chunk.summary;
    const start = unwanted;
    unwanted -= length;
    if (start <= 0) return chunk;
    if (start >= length) return [];
    return Chunk.sealing(new BatchBuilder(fields).append(slice(chunk.read(), start, length)), fields, newest);
  });
  rows.replaceChunks(kept);
}
