// A replay of a long file leaves reading and decoding to a second thread, which runs the same `FileRows` and sends over
// its columns. The pieces and their faults are the same as in one thread, and so is all that follows from them.
import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { slice } from '../../columns/batch.js';
import { EdgehouseError } from '../../core/errors.js';
import type { FileFormat, FileInput } from './input.js';
import { readerFile } from './reader-file.js';
import { type ReaderMessage, type ReaderTask, receivedRows } from './reader-messages.js';
import type { FileRows, Piece } from './rows.js';

/** A shorter file is read before a thread has paid for its start. */
const LEAST_BYTES = 16 * 1024 * 1024;
/** The others come in pieces of any size, and need little decoding. */
const FORMATS: readonly FileFormat[] = ['csv', 'json', 'jsonl', 'msgpack'];

/** As `rows.pieces()`, from another thread where that is quicker. Reasons spell settings as flags. */
export function piecesReadAhead(
  input: FileInput,
  rows: FileRows,
  options: ReaderTask['options'],
): AsyncGenerator<Piece> {
  const { path, name, format, size } = input;
  const isWorthIt = size >= LEAST_BYTES && FORMATS.includes(format) && availableParallelism() > 1;
  if (!readerFile || path === undefined || !isWorthIt) return rows.pieces();
  return piecesFromThread(readerFile, { path, name, format, schema: rows.schema, options }, input.onRead);
}

async function* piecesFromThread(file: URL, task: ReaderTask, onRead: FileInput['onRead']): AsyncGenerator<Piece> {
  const { Worker } = await import('node:worker_threads');
  const worker = new Worker(file, { workerData: task, execArgv: [] });
  try {
    for await (const [message] of on(worker, 'message') as AsyncIterable<[ReaderMessage]>) {
      worker.postMessage(undefined);
      onRead?.(message.bytesRead);
      const rows = receivedRows(task.schema, message);
      for (const { start, end, faults } of message.pieces) yield { rows: slice(rows, start, end), faults };
      if (message.failure) throw new EdgehouseError(message.failure.kind, message.failure.message);
      if (message.isLast) return;
    }
  } finally {
    await worker.terminate();
  }
}
