import { limits } from '../core/limits.js';
import type { Table } from '../engine/database/table.js';
import type { Snapshot } from '../engine/plan/source.js';

/** A table's rows at one moment. */
export interface Sighting {
  readonly table: Table;
  readonly snapshot: Snapshot;
}

/**
 * How many of a table's last rows are left after a command has removed some. Rows are told apart by their time of
 * ingestion, so where that is the same on both sides of the boundary the answer may be too high, and never too low.
 */
export function survivorsAmongLast(count: number, before: Sighting, after: Sighting): number {
  const kept = timesFromEnd(after, count);
  let survivors = 0;
  let wanted = kept.next();
  for (const time of timesFromEnd(before, count)) {
    if (wanted.done) break;
    if (time !== wanted.value) continue;
    survivors++;
    wanted = kept.next();
  }
  return survivors;
}

function* timesFromEnd({ table, snapshot }: Sighting, count: number): Generator<bigint> {
  const first = Math.max(0, snapshot.length - count);
  for (let end = snapshot.length; end > first; end -= limits.chunkRows) {
    const start = Math.max(first, end - limits.chunkRows);
    const times = new BigInt64Array(end - start);
    let filled = 0;
    for (const batch of snapshot.batches(start, [])) {
      const length = Math.min(batch.length, times.length - filled);
      times.set((batch.column(table.schema.length).values as BigInt64Array).subarray(0, length), filled);
      filled += length;
      if (filled === times.length) break;
    }
    yield* times.reverse();
  }
}
