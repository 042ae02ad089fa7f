import { crc32 } from 'node:zlib';
import type { Batch } from '../columns/batch.js';
import { Chunk, type ChunkSummary } from '../engine/database/chunk.js';
import { changeFile } from './disk.js';
import { type DataFolder, damaged } from './folder.js';

/** What a checkpoint says of a chunk's file. */
export interface ChunkFile {
  readonly number: number;
  readonly size: number;
  readonly checksum: number;
}

interface Saved {
  readonly file: ChunkFile;
  /** Absent while the rows are only on disk. */
  rows: Batch | undefined;
  /** What `rows` take. Read back, they have their own copy of a dictionary that chunks once shared. */
  bytes: number;
  lastUse: number;
}

type Codec = typeof import('../formats/arrow/chunk.js');

/** A file that was renamed to end in this is given up, and its rows with it. */
const LOST = '.lost';
/** So much of the newest files is checked at start. An older file is checked each time that it is read. */
const CHECKED_AT_START_BYTES = 32 * 1024 * 1024;

/** Keeps each sealed chunk in a file that is written once, so that the rows in memory are only a cache. */
export class ChunkStore {
  /** The memory that rows read from disk may still take. */
  room = 0;
  writtenBytes = 0;
  /** The files that were given up, among those that the checkpoint names. */
  readonly lost: string[] = [];
  /** What is wrong with each file that could not be read when it was last tried, by number. */
  readonly faults = new Map<number, string>();
  private readonly saved = new WeakMap<Chunk, Saved>();
  private readonly restored = new Map<number, Chunk>();
  /** Chunks that are about to join a table. */
  private readonly expected = new Set<readonly Chunk[]>();
  private nextNumber: number;
  private uses = 0;
  private saving: Promise<unknown> = Promise.resolve();
  /** Kept even without room, since a reader that goes on bit by bit asks for the same chunk again. */
  private lastRead: { readonly saved: Saved; readonly rows: Batch } | undefined;

  private constructor(
    private readonly folder: DataFolder,
    /** Of every file that is whole, by number. */
    private readonly sizes: Map<number, number>,
    private readonly givenUp: ReadonlyMap<number, number>,
    /** apache-arrow is loaded only once there is a file. */
    private codec: Codec | undefined,
  ) {
    this.nextNumber = [...sizes.keys(), ...givenUp.keys()].reduce((left, right) => Math.max(left, right), 0) + 1;
  }

  static async open(folder: DataFolder): Promise<ChunkStore> {
    const sizes = await folder.chunks.sizes();
    return new ChunkStore(
      folder,
      sizes,
      await folder.chunks.sizes(LOST),
      sizes.size > 0 ? await loadCodec() : undefined,
    );
  }

  get fileBytes(): number {
    return [...this.sizes.values()].reduce((sum, size) => sum + size, 0);
  }

  fileOf(chunk: Chunk): ChunkFile | undefined {
    return this.saved.get(chunk)?.file;
  }

  isInMemory(chunk: Chunk): boolean {
    const saved = this.saved.get(chunk);
    return !saved || saved.rows !== undefined;
  }

  /** What a chunk that is in memory takes there. */
  bytesOf(chunk: Chunk): number {
    return this.saved.get(chunk)?.bytes ?? chunk.summary.byteLength;
  }

  /** What the chunk that was read last takes, if there was no room to keep it with the others. */
  get passingBytes(): number {
    return this.lastRead?.saved.bytes ?? 0;
  }

  /** A chunk whose rows stay on disk until they are read. Gives nothing if its file was given up. */
  restore(summary: ChunkSummary, file: ChunkFile): Chunk | undefined {
    const size = this.sizes.get(file.number);
    if (size === undefined && this.givenUp.has(file.number)) {
      this.lost.push(this.folder.chunks.pathOf(file.number));
      return undefined;
    }
    if (size !== file.size) throw this.damage(file, size === undefined ? 'is missing' : 'has the wrong size');
    const saved: Saved = { file, rows: undefined, bytes: summary.byteLength, lastUse: 0 };
    const chunk = this.restored.get(file.number) ?? new Chunk(summary, () => this.read(saved, summary));
    if (!this.restored.has(file.number)) this.saved.set(chunk, saved);
    this.restored.set(file.number, chunk);
    return chunk;
  }

  /** To be called once every chunk is restored. */
  checkNewest(): void {
    let bytes = 0;
    for (const [, chunk] of [...this.restored].sort(([left], [right]) => right - left)) {
      const file = this.fileOf(chunk);
      if (file && bytes < CHECKED_AT_START_BYTES) bytes += this.checkedBytes(file).length;
    }
    this.restored.clear();
  }

  /** Writes those that have no file yet. One call works at a time. */
  save(chunks: readonly Chunk[]): Promise<void> {
    const done = this.saving.then(async () => {
      for (const chunk of chunks) if (!this.saved.has(chunk)) await this.write(chunk);
    });
    this.saving = done.catch(() => {});
    return done;
  }

  /** Saves one at a time, so that a checkpoint need not wait for them all. What fails is left to the next checkpoint. */
  async savingAhead(chunks: readonly Chunk[], use: () => Promise<void>): Promise<void> {
    this.expected.add(chunks);
    try {
      for (const chunk of chunks) await this.save([chunk]).catch(() => {});
      await use();
    } finally {
      this.expected.delete(chunks);
    }
  }

  /** Moves saved chunks out of memory, the least recently used first, and gives the bytes that it freed. */
  evict(chunks: readonly Chunk[], bytes: number): number {
    const cached = chunks.flatMap((chunk) => {
      const saved = this.saved.get(chunk);
      return saved?.rows ? saved : [];
    });
    let freed = 0;
    for (const saved of cached.sort((left, right) => left.lastUse - right.lastUse)) {
      if (freed >= bytes) break;
      saved.rows = undefined;
      freed += saved.bytes;
    }
    return freed;
  }

  /** The numbers of the files that none of these chunks is in, nor any that is saved ahead. */
  filesBeside(chunks: readonly Chunk[]): number[] {
    const wanted = new Set([chunks, ...this.expected].flat().map((chunk) => this.fileOf(chunk)?.number));
    return [...this.sizes.keys()].filter((number) => !wanted.has(number));
  }

  async remove(numbers: readonly number[]): Promise<void> {
    for (const number of numbers) {
      this.folder.checkHeld();
      await this.folder.disk.remove(this.folder.chunks.pathOf(number));
      this.sizes.delete(number);
      this.faults.delete(number);
    }
  }

  private async write(chunk: Chunk): Promise<void> {
    const { disk, chunks } = this.folder;
    const { summary } = chunk;
    this.codec ??= await loadCodec();
    const rows = chunk.read();
    const bytes = await this.codec.encodeChunk(summary.fields, rows);
    this.folder.checkHeld();
    const file = { number: this.nextNumber++, size: bytes.length, checksum: crc32(bytes) };
    try {
      await changeFile(disk, chunks.pathOf(file.number), (opened) => opened.write(bytes, 0));
    } catch (error) {
      await disk.remove(chunks.pathOf(file.number));
      throw error;
    }
    this.sizes.set(file.number, file.size);
    this.writtenBytes += file.size;
    this.adopt(chunk, { file, rows, bytes: summary.byteLength, lastUse: ++this.uses });
  }

  /** Apart from `write`, whose variables the closure would keep in memory. */
  private adopt(chunk: Chunk, saved: Saved): void {
    this.saved.set(chunk, saved);
    chunk.read = () => this.read(saved, chunk.summary);
  }

  /** The file is read only when a column is asked for, which counting rows never does. */
  private read(saved: Saved, summary: ChunkSummary): Batch {
    saved.lastUse = ++this.uses;
    let { rows } = saved;
    return rows ?? { length: summary.length, column: (index) => (rows ??= this.load(saved)).column(index) };
  }

  private load(saved: Saved): Batch {
    if (saved.rows) return saved.rows;
    if (this.lastRead?.saved === saved) return this.lastRead.rows;
    const rows = (this.codec as Codec).decodeChunk(this.checkedBytes(saved.file));
    saved.bytes = rows.byteLength();
    if (saved.bytes > this.room) this.lastRead = { saved, rows };
    else {
      this.room -= saved.bytes;
      saved.rows = rows;
    }
    return rows;
  }

  private checkedBytes(file: ChunkFile): Buffer {
    let bytes: Buffer;
    try {
      bytes = this.folder.disk.read(this.folder.chunks.pathOf(file.number));
    } catch (error) {
      throw this.damage(file, `cannot be read (${(error as NodeJS.ErrnoException).code})`);
    }
    if (crc32(bytes) !== file.checksum) throw this.damage(file, 'is damaged');
    this.faults.delete(file.number);
    return bytes;
  }

  private damage({ number }: ChunkFile, problem: string): Error {
    const path = this.folder.chunks.pathOf(number);
    const error = damaged(
      path,
      problem,
      `to go on without its rows, rename it to end in ${LOST} (if it is gone, make an empty file of that name) and start again`,
    );
    this.faults.set(number, error.message);
    return error;
  }
}

function loadCodec(): Promise<Codec> {
  return import('../formats/arrow/chunk.js');
}
