import { ByteReader, ByteWriter } from '../core/bytes.js';
import { EdgehouseError } from '../core/errors.js';
import { changeFile } from './disk.js';
import { type DataFolder, damaged } from './folder.js';
import { encodeFrame, frameAt } from './frame.js';

/** It covers the whole folder. Any change to what is stored needs a new number, and a stored folder in the tests. */
export const FORMAT_VERSION = 2;
const FIRST_LINE = /^edgehouse format (\d+)\n/;
/** About as much as is encoded between two turns of the event loop. */
const FRAME_BYTES = 48 * 1024;

export function damagedCheckpoint({ checkpoint }: DataFolder, problem: string): EdgehouseError {
  return damaged(
    checkpoint,
    problem,
    'to start empty, move the data folder away. Its tables are Parquet files, which `edgehouse query --table` reads',
  );
}

/**
 * Puts a new checkpoint in place of the old one, whole or not at all, and gives its size.
 * `encode` yields wherever it can pause. The checkpoint's segment is made first, so that a missing one is damage.
 */
export async function writeCheckpoint(
  { disk, path, checkpoint, segments }: DataFolder,
  segment: number,
  encode: (out: ByteWriter) => Iterable<void>,
): Promise<number> {
  const draft = `${checkpoint}.new`;
  let size = 0;
  try {
    await changeFile(disk, draft, async (file) => {
      await file.truncate(0);
      for (const bytes of contentsOf(encode)) {
        await file.write(bytes, size);
        size += bytes.length;
      }
    });
    await (await disk.open(segments.pathOf(segment))).close();
    await disk.syncFolder(segments.folder);
    await disk.rename(draft, checkpoint);
  } catch (error) {
    await disk.remove(draft);
    throw error;
  }
  await disk.syncFolder(path);
  return size;
}

/** A line of text, then frames, of which only the last has the number 0. */
function* contentsOf(encode: (out: ByteWriter) => Iterable<void>): Generator<Buffer> {
  yield Buffer.from(`edgehouse format ${FORMAT_VERSION}\n`);
  const out = new ByteWriter();
  let sequence = 0;
  for (const _ of encode(out)) {
    if (out.length < FRAME_BYTES) continue;
    yield encodeFrame(out.bytes.subarray(0, out.length), ++sequence);
    out.length = 0;
  }
  yield encodeFrame(out.bytes.subarray(0, out.length), 0);
}

export function readCheckpoint(folder: DataFolder): { format: number; contents: ByteReader } {
  const bytes = folder.disk.read(folder.checkpoint);
  const [line, version] = FIRST_LINE.exec(bytes.toString('latin1', 0, 40)) ?? [];
  if (line === undefined) throw damagedCheckpoint(folder, 'is not a checkpoint of Edgehouse');
  if (Number(version) > FORMAT_VERSION) {
    throw new EdgehouseError(
      'unsupported',
      `The data file ${folder.checkpoint} has format ${version}, and this Edgehouse reads up to format ${FORMAT_VERSION}. ` +
        'Run the version that wrote it, or a later one.',
    );
  }
  const payloads: Buffer[] = [];
  for (let at = line.length; ; ) {
    const frame = frameAt(bytes, at);
    if (!frame) throw damagedCheckpoint(folder, `is damaged at byte ${at}`);
    payloads.push(frame.payload);
    if (frame.sequence === 0) return { format: Number(version), contents: new ByteReader(Buffer.concat(payloads)) };
    at = frame.end;
  }
}
