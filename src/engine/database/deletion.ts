import { type Chunk, goneOf } from './chunk.js';
import type { Database } from './database.js';
import type { DeletedRange, Deletion } from './restructuring.js';
import type { Table } from './table.js';

/** What is left of a chunk that loses rows. */
export interface Remains {
  /** As in `DeletedRange`. Absent if no row is left. */
  readonly gone?: Uint8Array;
  /** The copy of a chunk that has no file, made ahead. */
  readonly copy?: Chunk;
}

export const NO_REMAINS: Remains = {};

/** `spared` has a one for each row that stays, and a zero for each that goes. Gives nothing if all stay. */
export function remainsOf(chunk: Chunk, spared: Uint8Array): Remains | undefined {
  if (!spared.includes(0)) return undefined;
  if (!spared.includes(1)) return NO_REMAINS;
  const gone = goneOf(spared);
  return { gone, copy: chunk.stored.hasFile ? undefined : chunk.without(gone) };
}

/** Removes rows from a table's sealed chunks, tells the host, and gives their number. Seal first if the tail has any. */
export function deleteRows(database: Database, table: Table, remains: (chunk: Chunk) => Remains | undefined): number {
  const { length } = table.rows;
  const ranges = replaceChunks(table, remains);
  if (ranges.length === 0) return 0;
  const count = length - table.rows.length;
  database.host.restructured({ kind: 'deletion', moment: database.host.moment(), table: table.name, length, ranges });
  return count;
}

/** Removes the same rows again. */
export function repeatDeletion(database: Database, deletion: Deletion): void {
  const table = database.table(deletion.table);
  const { rows } = table;
  // A built-in table trims its oldest chunks, which a recovery may have cut elsewhere. So places count from the end.
  const offset = deletion.length - rows.length;
  if (offset !== 0 && !table.capacity) {
    database.host.warn(
      `A deletion from '${table.name}' cannot be repeated, as the table has lost a file. Run it again.`,
    );
    return;
  }
  const ranges = deletion.ranges.map((range) => ({ ...range, start: range.start - offset }));
  if (ranges.some(({ start, length }) => start + length > rows.length - rows.tail.length)) rows.seal();
  replaceChunks(table, (chunk, start) => {
    const end = start + chunk.summary.length;
    const within = ranges.filter((range) => range.start < end && range.start + range.length > start);
    if (within.length === 0) return undefined;
    const spared = new Uint8Array(end - start).fill(1);
    for (const range of within) {
      for (let row = Math.max(start, range.start); row < Math.min(end, range.start + range.length); row++)
        if (isGone(range, row)) spared[row - start] = 0;
    }
    return remainsOf(chunk, spared);
  });
}

/** How many of the table's last rows went. */
export function deletedAmongLast({ length, ranges }: Deletion, count: number): number {
  let deleted = 0;
  for (const range of ranges) {
    for (let row = Math.max(length - count, range.start); row < range.start + range.length; row++)
      if (isGone(range, row)) deleted++;
  }
  return deleted;
}

function isGone({ start, gone }: DeletedRange, row: number): boolean {
  return !gone || ((gone[(row - start) >> 3] >> ((row - start) & 7)) & 1) === 1;
}

function replaceChunks({ rows }: Table, remains: (chunk: Chunk, start: number) => Remains | undefined): DeletedRange[] {
  const ranges: DeletedRange[] = [];
  let end = 0;
  const chunks = rows.chunks.flatMap((chunk) => {
    const start = end;
    end += chunk.summary.length;
    const left = remains(chunk, start);
    if (!left) return chunk;
    ranges.push({ start, length: end - start, gone: left.gone });
    return left.gone ? (left.copy ?? chunk.without(left.gone)) : [];
  });
  if (ranges.length > 0) rows.replaceChunks(chunks);
  return ranges;
}
