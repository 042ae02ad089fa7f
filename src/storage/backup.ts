// A backup is a new checkpoint and the files that it names, none of which ever changes. They travel as one stream of
// frames, so the folder is made where the command runs. Until it is whole it holds a mark, and no start opens it.
import { dirname, join, relative, sep } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import type { HeldCheckpoint } from './checkpoints.js';
import type { DiskFile } from './disk.js';
import type { DataFolder } from './folder.js';
import { encodeFrame, FRAME_HEADER_BYTES, frameAt, frameBytesOf } from './frame.js';

export const BACKUP_PATH = '/api/backup';
export const BACKUP_TYPE = 'application/x-edgehouse-backup';

/** In the place of a frame's sequence number. */
enum Kind {
  /** JSON with the `bytes` of all files. */
  Start = 1,
  /** The path of a file, with slashes. Its bytes follow. */
  File = 2,
  Bytes = 3,
  /** The reason why there is no more. */
  Failure = 4,
  End = 5,
}

const PIECE_BYTES = 256 * 1024;
/** The receiver makes no file but these, whatever it is sent. */
const FILE_PATH = /^(?:checkpoint|(?:log|state|chunks|tables\/[\w%~-]+)\/\d{10}\.[a-z]+)$/;

/** Reads no faster than its frames are taken. It releases the checkpoint at its end, or when it is stopped. */
export async function* sendBackup(folder: DataFolder, hold: () => Promise<HeldCheckpoint>): AsyncGenerator<Buffer> {
  let held: HeldCheckpoint | undefined;
  const text = (kind: Kind, value: string): Buffer => encodeFrame(Buffer.from(value), kind);
  try {
    held = await hold();
    const { files } = held;
    yield text(Kind.Start, JSON.stringify({ bytes: files.reduce((sum, { size }) => sum + size, 0) }));
    for (const file of files) {
      yield text(Kind.File, relative(folder.path, file.path).replaceAll(sep, '/'));
      for (const bytes of file.read(PIECE_BYTES)) {
        for (let at = 0; at < bytes.length; at += PIECE_BYTES)
          yield encodeFrame(bytes.subarray(at, at + PIECE_BYTES), Kind.Bytes);
        await setImmediate();
      }
    }
    yield text(Kind.End, '');
  } catch (error) {
    yield text(Kind.Failure, messageOf(error));
  } finally {
    held?.release();
  }
}

/** Writes a backup into an empty folder, and gives its size. Once it resolves, the folder would survive a power cut. */
export async function receiveBackup(
  target: DataFolder,
  stream: AsyncIterable<Uint8Array>,
  onProgress: (bytes: number, total: number) => void = () => {},
): Promise<number> {
  const writer = new BackupWriter(target);
  let total: number | undefined;
  try {
    for await (const { sequence: kind, payload } of framesOf(stream)) {
      if (kind === Kind.Failure) throw new EdgehouseError('failed', payload.toString());
      if ((kind === Kind.Start) !== (total === undefined)) throw garbled();
      if (kind === Kind.Start) {
        total = Number(JSON.parse(payload.toString()).bytes);
        await writer.begin();
      } else if (kind === Kind.File) await writer.open(payload.toString());
      else if (kind === Kind.Bytes) await writer.write(payload);
      else if (kind === Kind.End && writer.bytes === total) return await writer.finish();
      else throw garbled();
      onProgress(writer.bytes, total ?? 0);
    }
    throw new EdgehouseError('unavailable', 'The server stopped before it had sent everything.');
  } finally {
    await writer.abandon();
  }
}

class BackupWriter {
  bytes = 0;
  private file: { readonly handle: DiskFile; size: number } | undefined;
  private readonly folders = new Set<string>();

  constructor(private readonly target: DataFolder) {}

  async begin(): Promise<void> {
    const { disk, path, unfinishedBackup } = this.target;
    await disk.makeFolder(path);
    await (await disk.open(unfinishedBackup)).close();
    await disk.syncFolder(path);
    this.folders.add(path);
  }

  async open(name: string): Promise<void> {
    if (!FILE_PATH.test(name)) throw garbled();
    const { disk } = this.target;
    const path = join(this.target.path, name);
    await this.closeFile();
    if (!this.folders.has(dirname(path))) await disk.makeFolder(dirname(path));
    this.folders.add(dirname(path));
    this.file = { handle: await disk.open(path), size: 0 };
  }

  async write(bytes: Uint8Array): Promise<void> {
    const { file } = this;
    if (!file) throw garbled();
    await file.handle.write(bytes, file.size);
    file.size += bytes.length;
    this.bytes += bytes.length;
  }

  async finish(): Promise<number> {
    const { disk, path, unfinishedBackup } = this.target;
    await this.closeFile();
    for (const folder of this.folders) await disk.syncFolder(folder);
    await disk.remove(unfinishedBackup);
    await disk.syncFolder(path);
    return this.bytes;
  }

  async abandon(): Promise<void> {
    await this.file?.handle.close().catch(() => {});
  }

  private async closeFile(): Promise<void> {
    await this.file?.handle.sync();
    await this.file?.handle.close();
    this.file = undefined;
  }
}

async function* framesOf(stream: AsyncIterable<Uint8Array>): AsyncGenerator<{ sequence: number; payload: Buffer }> {
  let rest = Buffer.alloc(0);
  for await (const bytes of stream) {
    rest = Buffer.concat([rest, bytes]);
    while (rest.length >= FRAME_HEADER_BYTES) {
      const length = frameBytesOf(rest);
      if (length > FRAME_HEADER_BYTES + PIECE_BYTES) throw garbled();
      if (length > rest.length) break;
      const frame = frameAt(rest, 0);
      if (!frame) throw garbled();
      yield frame;
      rest = rest.subarray(length);
    }
  }
}

function garbled(): EdgehouseError {
  return invalid('What came is not a backup of Edgehouse, or was damaged on its way.');
}
