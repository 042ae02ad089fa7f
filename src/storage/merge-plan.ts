import { limits } from '../core/limits.js';
import type { Ticks } from '../core/types.js';
import type { Chunk } from '../engine/database/chunk.js';

/** Fewer chunks are not worth writing again. */
const FEWEST_MERGED = 4;
/** In memory, which a merge takes on top of the budget. */
const LARGEST_MERGE_BYTES = 4 * 1024 * 1024;

/**
 * The runs of neighbouring chunks that should each become one. No chunk is more than half of its run, so a row is
 * written again only when the chunk around it at least doubles: a few times in its life, however slowly the table grows.
 * `grain` is that of the table's retention, which removes whole chunks.
 */
export function runsToMerge(
  chunks: readonly Chunk[],
  mostRows: number = limits.chunkRows,
  grain?: Ticks,
): (readonly Chunk[])[] {
  const runs: (readonly Chunk[])[] = [];
  for (let start = 0; start < chunks.length; ) {
    const length = longestRun(chunks, start, mostRows, grain);
    if (length > 0) runs.push(chunks.slice(start, start + length));
    start += Math.max(length, 1);
  }
  return runs;
}

function longestRun(chunks: readonly Chunk[], start: number, mostRows: number, grain: Ticks | undefined): number {
  // The run's rows came after the chunk before it, so they are all of one grain if its last is of that chunk's.
  const before = chunks[start - 1]?.summary.newest.uptime;
  let [rows, bytes, largest, longest] = [0, 0, 0, 0];
  for (let end = start; end < chunks.length; end++) {
    const { length, byteLength, newest } = chunks[end].summary;
    rows += length;
    bytes += byteLength;
    largest = Math.max(largest, length);
    if (rows > mostRows || bytes > LARGEST_MERGE_BYTES) break;
    if (grain !== undefined && (before === undefined || before / grain !== newest.uptime / grain)) break;
    if (end - start + 1 >= FEWEST_MERGED && 2 * largest <= rows) longest = end - start + 1;
  }
  return longest;
}
