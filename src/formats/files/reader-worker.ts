import { on } from 'node:events';
import { type MessagePort, parentPort } from 'node:worker_threads';
import { BatchBuilder } from '../../columns/builder.js';
import { EdgehouseError } from '../../core/errors.js';
import { asFlag } from '../settings.js';
import { diskInput, watched } from './input.js';
import { type ReaderMessage, type ReaderTask, type SentPiece, sentColumns } from './reader-messages.js';
import { FileRows } from './rows.js';

/** Of the file, for each message. */
const MESSAGE_BYTES = 1024 * 1024;
/** It waits once so many messages are unanswered. */
const MESSAGES_AHEAD = 4;

const port = parentPort as MessagePort;
/** The task, and then an answer to each message. */
const answers = on(port, 'message');
const [{ path, name, format, schema, options }] = (await answers.next()).value as [ReaderTask];
let rows = new BatchBuilder(schema);
let pieces: SentPiece[] = [];
let bytesRead = 0;
let bytesSent = 0;
let messagesSent = 0;

async function send(isLast: boolean, failure?: ReaderMessage['failure']): Promise<void> {
  const columns = sentColumns(rows);
  const message: ReaderMessage = { columns, length: rows.length, pieces, bytesRead, isLast, failure };
  const buffers = columns.flatMap((column) => Object.values(column).map(({ buffer }) => buffer));
  port.postMessage(message, buffers);
  rows = new BatchBuilder(schema);
  rows.reserve(message.length);
  pieces = [];
  bytesSent = bytesRead;
  if (++messagesSent > MESSAGES_AHEAD && !isLast) await answers.next();
}

try {
  const input = watched(await diskInput(path, name, format), (position) => (bytesRead = position));
  const file = await FileRows.open(input, schema, { ...options, setting: asFlag });
  for await (const piece of file.pieces()) {
    pieces.push({ start: rows.length, end: rows.append(piece.rows).length, faults: piece.faults });
    // A slice that starts at a multiple of 8 needs no copy. Vectors have room in such steps.
    rows.length = (rows.length + 7) & ~7;
    if (bytesRead - bytesSent >= MESSAGE_BYTES) await send(false);
  }
  await send(true);
} catch (error) {
  if (!(error instanceof EdgehouseError)) throw error;
  await send(true, { kind: error.kind, message: error.message });
}
