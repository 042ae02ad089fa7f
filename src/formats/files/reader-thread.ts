// A replay of a long file leaves reading and decoding to a second thread, which runs the same `FileRows` and sends over
// its columns. The pieces and their faults are the same as in one thread, and so is all that follows from them.
import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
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

interface Reader {
  readonly worker: Worker;
  readonly messages: AsyncIterable<[ReaderMessage]>;
}

let waiting: Reader | undefined;

/** Lets the thread load its code while the project loads, if one of these files will want it. */
export function prepareReadingAhead(inputs: readonly FileInput[]): void {
  if (readerFile && inputs.some(isWorthThread)) waiting ??= startReader(readerFile);
}

/** As `rows.pieces()`, from another thread where that is quicker. Reasons spell settings as flags. */
export function piecesReadAhead(
  input: FileInput,
  rows: FileRows,
  options: ReaderTask['options'],
): AsyncGenerator<Piece> {
  const { path, name, format } = input;
  if (!readerFile || path === undefined || !isWorthThread(input)) return rows.pieces();
  return piecesFromThread(readerFile, { path, name, format, schema: rows.schema, options }, input.onRead);
}

function isWorthThread({ format, size }: FileInput): boolean {
  return size >= LEAST_BYTES && FORMATS.includes(format) && availableParallelism() > 1;
}

/** It keeps the process alive only once it has a task. */
function startReader(file: URL): Reader {
  const worker = new Worker(file, { execArgv: [] });
  const messages = on(worker, 'message') as AsyncIterable<[ReaderMessage]>;
  worker.unref();
  return { worker, messages };
}

async function* piecesFromThread(file: URL, task: ReaderTask, onRead: FileInput['onRead']): AsyncGenerator<Piece> {
  const { worker, messages } = waiting ?? startReader(file);
  waiting = undefined;
  try {
    worker.ref();
    worker.postMessage(task);
    for await (const [message] of messages) {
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
