// Large row groups are encoded and compressed by one worker thread, a column at a time. So ingestion keeps a core to
// itself, and the log's writes never queue behind compression in Node's own pool. The thread takes some megabytes, so it
// runs only while there is such work, and a quiet gateway's small files never start it.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { limits } from '../../core/limits.js';
import { Serial } from '../../core/serial.js';
import { STORAGE_SHARE, Turns } from '../../core/turns.js';
import { compressColumn, type StoredColumn } from './column-compressor.js';
import { source } from './encoder-source.js';
import { SharedMemory, sharedBytesOf } from './shared-column.js';

/** A row group is large if it is full, or has this many bytes. What merges and views make is smaller. */
const LARGE_BYTES = 6 * 1024 * 1024;
/** A smaller column is done in less time than it takes to hand it over. */
const SMALLEST_SHARED_BYTES = 16 * 1024;
/** A new thread spends a tenth of a second or more on starting and on compiling its loops. */
const IDLE_MILLISECONDS = 60_000;

class EncoderThread {
  private readonly memory = new SharedMemory();
  // A small young generation has the buffers of finished pages collected early.
  private readonly worker = new Worker(source, {
    eval: true,
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 3 },
  });
  private idle: NodeJS.Timeout | undefined;

  /** One call at a time. */
  async compress(column: Column, length: number): Promise<StoredColumn> {
    const { worker } = this;
    clearTimeout(this.idle);
    try {
      worker.ref();
      worker.postMessage(this.memory.share(column, length));
      const [stored] = await once(worker, 'message');
      worker.unref();
      this.idle = setTimeout(() => this.end(), IDLE_MILLISECONDS).unref();
      return stored;
    } catch (error) {
      this.end();
      throw error;
    }
  }

  private end(): void {
    thread = undefined;
    void this.worker.terminate();
  }
}

let thread: EncoderThread | undefined;
const jobs = new Serial();

/** The columns of one row group. They must not change until it is done. */
export async function storeColumns(rows: Batch, columnCount: number): Promise<StoredColumn[]> {
  const { length } = rows;
  const columns = Array.from({ length: columnCount }, (_, index) => withOwnEntries(rows.column(index), length));
  const sizes = columns.map((column) => sharedBytesOf(column, length));
  const isLarge = length === limits.chunkRows || sizes.reduce((sum, size) => sum + size, 0) >= LARGE_BYTES;
  const usesThread = (isLarge || thread !== undefined) && source !== '';
  const stored: StoredColumn[] = [];
  const turns = new Turns(STORAGE_SHARE);
  for (const [index, column] of columns.entries()) {
    if (usesThread && sizes[index] >= SMALLEST_SHARED_BYTES) {
      stored.push(await jobs.run(() => (thread ??= new EncoderThread()).compress(column, length)));
      continue;
    }
    const steps = compressColumn(column, length);
    let step = steps.next();
    for (; !step.done; step = steps.next()) if (turns.isOver()) await turns.next();
    stored.push(step.value);
  }
  return stored;
}

/** A slice of a large result has the dictionary of the whole, which must not be copied for each row group. */
function withOwnEntries(column: Column, length: number): Column {
  if (column.dictionary.size <= 2 * limits.chunkRows) return column;
  const own = new Vector(column.type, length);
  own.append(column, length, 0);
  return own;
}
