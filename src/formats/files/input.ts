import type { Stats } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type EdgehouseError, invalid, messageOf, overLimit } from '../../core/errors.js';

export const fileFormats = ['csv', 'json', 'jsonl', 'msgpack', 'arrow', 'parquet'] as const;

export type FileFormat = (typeof fileFormats)[number];

/** Bytes that can be read more than once. */
export interface FileInput {
  /** Shown in messages, so it holds no secret. */
  readonly name: string;
  readonly format: FileFormat;
  readonly size: number;
  /** Where it lies, if it is one file on disk. */
  readonly path?: string;
  /** For whoever reads it by its path, to tell how far they have come. */
  readonly onRead?: (position: number) => void;
  /** Set for a folder of Parquet files, which has no bytes of its own. */
  readonly files?: readonly FileInput[];
  /**
   * From the start. A chunk is valid until the next is asked for. The event loop runs between two, so reading never holds
   * up ingestion for long.
   */
  chunks(): AsyncIterable<Buffer>;
}

const CHUNK_BYTES = 64 * 1024;
const READ_BYTES = 8 * CHUNK_BYTES;
export const MAX_WHOLE_BYTES = 512 * 1024 * 1024;

const FORMAT_BY_EXTENSION = new Map<string, FileFormat>([
  ...fileFormats.map((format) => [`.${format}`, format] as const),
  ['.tsv', 'csv'],
  ['.ndjson', 'jsonl'],
  ['.arrows', 'arrow'],
  ['.feather', 'arrow'],
]);

export function formatByExtension(path: string): FileFormat | undefined {
  return FORMAT_BY_EXTENSION.get(extname(path).toLowerCase());
}

export function formatOf(path: string): FileFormat {
  const format = formatByExtension(path);
  if (format) return format;
  const endings = fileFormats.map((known) => `.${known}`).join(', ');
  throw invalid(`Cannot tell the format of ${path}. Save it as one of ${endings}.`);
}

const CAUSES = new Map([
  ['ENOENT', 'it does not exist'],
  ['ENOTDIR', 'it does not exist'],
  ['EACCES', 'permission is denied'],
]);

export function unreadable(name: string, error: unknown): EdgehouseError {
  return invalid(
    `Cannot read ${name}: ${CAUSES.get((error as NodeJS.ErrnoException).code ?? '') ?? messageOf(error)}.`,
  );
}

export async function statOfFile(path: string, name: string): Promise<Stats> {
  const stats = await stat(path).catch((error) => Promise.reject(unreadable(name, error)));
  if (!stats.isFile()) throw invalid(`Cannot read ${name}: it is ${stats.isDirectory() ? 'a folder' : 'not a file'}.`);
  return stats;
}

export async function diskInput(path: string, name = path, format?: FileFormat): Promise<FileInput> {
  const { size } = await statOfFile(path, name);
  return {
    name,
    format: format ?? formatOf(name),
    size,
    path,
    async *chunks() {
      try {
        yield* chunksOnDisk(path, size > READ_BYTES ? READ_BYTES : CHUNK_BYTES);
      } catch (error) {
        throw unreadable(name, error);
      }
    },
  };
}

/** A file, or a folder of Parquet files such as a table's. `watch` may stand in for each file. */
export async function fileOrFolderInput(
  path: string,
  watch = (file: FileInput): FileInput => file,
): Promise<FileInput> {
  const names = await readdir(path).catch(() => undefined);
  if (!names) return watch(await diskInput(path));
  // As Spark and Hadoop do, it passes over names that start with a dot or an underscore.
  const wanted = names.filter((name) => formatByExtension(name) === 'parquet' && !/^[._]/.test(name)).sort();
  if (wanted.length === 0) throw invalid(`Cannot read ${path}: it is a folder, and has no .parquet file.`);
  const files: FileInput[] = [];
  for (const name of wanted) files.push(watch(await diskInput(join(path, name))));
  return { ...memoryInput(path, 'parquet', []), files, size: files.reduce((sum, { size }) => sum + size, 0) };
}

/** The same input, which tells how far it has been read. */
export function watched(input: FileInput, onRead: (position: number) => void): FileInput {
  return {
    ...input,
    onRead,
    async *chunks() {
      let position = 0;
      for await (const chunk of input.chunks()) {
        onRead((position += chunk.length));
        yield chunk;
      }
    },
  };
}

export function memoryInput(name: string, format: FileFormat, parts: readonly Buffer[]): FileInput {
  return {
    name,
    format,
    size: parts.reduce((size, part) => size + part.length, 0),
    async *chunks() {
      for (const part of parts) yield* chunksOf(part);
    },
  };
}

/** One buffer is being filled while the other is worked off. New ones for each read would keep the collector busy. */
async function* chunksOnDisk(path: string, readBytes: number): AsyncGenerator<Buffer> {
  const file = await open(path);
  const buffers = [Buffer.allocUnsafeSlow(readBytes), Buffer.allocUnsafeSlow(readBytes)];
  try {
    for (let { buffer, bytesRead } = await file.read(buffers[0], 0, readBytes); bytesRead > 0; ) {
      const next = file.read(buffers.reverse()[0], 0, readBytes);
      // A failure is thrown where this is awaited. If the reader stops first, it must not go unhandled.
      next.catch(() => {});
      yield* chunksOf(buffer.subarray(0, bytesRead));
      ({ buffer, bytesRead } = await next);
    }
  } finally {
    await file.close();
  }
}

async function* chunksOf(part: Buffer): AsyncGenerator<Buffer> {
  for (let start = 0; start < part.length; start += CHUNK_BYTES) {
    await setImmediate();
    yield part.subarray(start, start + CHUNK_BYTES);
  }
}

/** For a format whose end says how to read the rest. */
export async function wholeBytesOf(input: FileInput, formatName: string): Promise<Buffer> {
  if (input.size > MAX_WHOLE_BYTES) throw overLimit(`The size of the ${formatName} file ${input.name}`, '512 MB');
  const bytes = Buffer.alloc(input.size);
  let length = 0;
  for await (const chunk of input.chunks()) length += chunk.copy(bytes, length);
  return bytes.subarray(0, length);
}

export async function firstOf<T>(items: AsyncIterable<T>): Promise<T | undefined> {
  for await (const item of items) return item;
  return undefined;
}
