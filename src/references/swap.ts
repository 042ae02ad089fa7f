import type { Batch } from '../columns/batch.js';
import { EdgehouseError, overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { seededRandom } from '../core/random.js';
import type { Serial } from '../core/serial.js';
import { ChunkList } from '../engine/database/chunk-list.js';
import type { Database } from '../engine/database/database.js';
import { Stamp } from '../engine/database/staging.js';
import type { Table } from '../engine/database/table.js';
import type { Twin } from '../engine/database/twin.js';
import { finishInTurns } from '../engine/plan/pacing.js';
import type { Work } from '../engine/plan/plan.js';
import { Run } from '../engine/plan/run.js';

/** What one version may take in memory. The version before it is held too, until the swap. */
export const MAX_VERSION_BYTES = 512 * 1024 * 1024;
/** Storage encodes a chunk in one step, and a full-sized one of unique texts would hold up ingestion. */
const CHUNK_ROWS = 16_384;

/** Builds rows for a table beside its own, which stay as they are. */
export async function gatherRows(
  database: Database,
  table: Table,
  batches: AsyncIterable<Batch>,
  signal: AbortSignal,
): Promise<ChunkList> {
  const rows = new ChunkList(table.rows.fields, CHUNK_ROWS);
  const moment = database.host.moment();
  const stamp = new Stamp();
  for await (const batch of batches) {
    signal.throwIfAborted();
    rows.append(stamp.on(batch, table.schema.length, moment.now), moment);
    if (rows.chunks.reduce((bytes, { summary }) => bytes + summary.byteLength, 0) > MAX_VERSION_BYTES) {
      throw overLimit('The memory that the rows take', '512 MB');
    }
  }
  rows.seal();
  return rows;
}

/** Puts sealed rows in place of all the table's own. */
export function swapRows({ host }: Database, table: Table, rows: ChunkList): void {
  table.rows.adopt(rows);
  const { chunks, newest } = rows;
  host.restructured({ kind: 'swap', moment: host.moment(), table: table.name, chunks, newest });
}

/**
 * Indexes new rows in turns, for the policies and views that join their table. Then calls back with a function
 * that swaps the rows in at once, between two batches. Large swaps take turns in `queue`, since each indexes the
 * others' rows too.
 */
export async function whenIndexed(
  database: Database,
  table: Table,
  rows: ChunkList,
  { queue, signal }: { readonly queue: Serial; readonly signal: AbortSignal },
  use: (swap: () => void) => void,
): Promise<void> {
  const swapWith = (twins: readonly Twin[]) => (): void => {
    for (const twin of twins) twin.takeOver();
    swapRows(database, table, rows);
  };
  // The next batch can index a few rows itself.
  if (rows.length <= limits.batchRows) return use(swapWith([]));
  return queue.run(async () => use(swapWith(await indexedTwins(database, table, rows, signal))));
}

async function indexedTwins(database: Database, table: Table, rows: ChunkList, signal: AbortSignal): Promise<Twin[]> {
  const { generation, host } = database;
  const twins: Twin[] = [];
  for (const reader of [...database.updatePolicies(), ...database.views.values()]) {
    try {
      const twin = reader.twinFor(table);
      if (!twin) continue;
      const pinned = new Map([...twin.sources].map((source) => [source, source.snapshot()]));
      pinned.set(table, rows.snapshot());
      await finishInTurns(indexing(twin, new Run(host.moment().now, seededRandom(0), pinned)), { signal });
      twins.push(twin);
    } catch (error) {
      // A query that fails here fails on its next batch too, and is reported then.
      if (!(error instanceof EdgehouseError)) throw error;
    }
  }
  return database.generation === generation ? twins : [];
}

function* indexing({ plan, subqueries }: Twin, run: Run): Work<void> {
  for (const subquery of subqueries) yield* subquery.get(run);
  yield* plan.batches(run);
}
