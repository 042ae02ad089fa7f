import type { Batch } from '../columns/batch.js';
import { bytesPerValue, type Column, layoutOf } from '../columns/column.js';
import { EdgehouseError } from '../core/errors.js';
import { Serial } from '../core/serial.js';
import { Chunk, type ChunkSummary } from '../engine/database/chunk.js';
import { NarrowRows } from '../engine/database/narrow-rows.js';
import type { ColumnBuffers } from '../formats/parquet/column-buffers.js';
import type { ReadRange } from '../formats/parquet/reader.js';
import { encodeParquet } from '../formats/parquet/writer.js';
import { ChunkFiles, LOST } from './chunk-files.js';
import { type ChunkFile, ChunkRows, describeFile, isArrow, verifyFile } from './chunk-rows.js';
import { type DataFolder, damaged, type FileCopy } from './folder.js';

/** The chunks of one table, whose name is that of their folder. */
export interface ChunkGroup {
  readonly name: string;
  readonly chunks: readonly Chunk[];
}

interface Saved {
  readonly file: ChunkFile;
  /** Those that were written, or what has been read back. Absent while the rows are only on disk. */
  rows: Batch | undefined;
  /** What `rows` take. Read back, they have their own copy of a dictionary that chunks once shared. */
  bytes: number;
  lastUse: number;
}

type ArrowDecoder = typeof import('../formats/arrow/format-1-chunk.js').decodeChunk;

/** So much of the newest files is checked at start. A column is also checked each time that it is read. */
const CHECKED_AT_START_BYTES = 32 * 1024 * 1024;
/** What it costs to open a file, as bytes that could be checked instead. */
const OPENING_BYTES = 128 * 1024;

/**
 * Keeps each sealed chunk in a Parquet file that is written once, so that the rows in memory are only a cache.
 * A file counts only once a checkpoint or the log names it. Until then a crash leaves it to be removed.
 */
export class ChunkStore {
  /** The memory that rows read from disk may still take. */
  room = 0;
  writtenBytes = 0;
  writtenFiles = 0;
  /** The files that were given up, among those that the checkpoint names. */
  readonly lost: string[] = [];
  /** What is wrong with each file that could not be read when it was last tried, by number. */
  readonly faults = new Map<number, string>();
  private readonly saved = new WeakMap<Chunk, Saved>();
  private restored: ChunkFile[] = [];
  /** Chunks that are about to join a table. */
  private readonly expected = new Set<ChunkGroup>();
  /** The numbers of the files that the log names, in its order. */
  private readonly logged: number[] = [];
  /** Those that backups are reading. */
  private readonly held = new Set<readonly ChunkGroup[]>();
  private uses = 0;
  private readonly changes = new Serial();
  /** Kept even without room, since a reader that goes on bit by bit asks for the same chunk again. */
  private lastRead: { readonly saved: Saved; readonly rows: ChunkRows } | undefined;
  /** For each scan that has read a file: what it reads the next into, where there is no room to keep it. */
  private readonly scanBuffers = new WeakMap<object, ColumnBuffers[]>();

  private constructor(
    private readonly files: ChunkFiles,
    private readonly decodeArrow: ArrowDecoder | undefined,
  ) {}

  static async open(folder: DataFolder): Promise<ChunkStore> {
    const files = await ChunkFiles.open(folder);
    const format1 = files.hasArrow ? await import('../formats/arrow/format-1-chunk.js') : undefined;
    return new ChunkStore(files, format1?.decodeChunk);
  }

  get fileBytes(): number {
    return this.files.byteLength;
  }

  fileOf(chunk: Chunk): ChunkFile | undefined {
    return this.saved.get(chunk.stored)?.file;
  }

  /** A file that would survive a power cut, if the chunk has one. It then stays until the log has no more use for it. */
  fileForLog(chunk: Chunk): ChunkFile | undefined {
    if (!this.lasts(chunk)) return undefined;
    const file = this.fileOf(chunk) as ChunkFile;
    this.logged.push(file.number);
    return file;
  }

  lasts(chunk: Chunk): boolean {
    const file = this.fileOf(chunk);
    return file !== undefined && this.files.lasts(file.number);
  }

  /** For `forgetLogged`, once a checkpoint has replaced the log up to here. */
  loggedSoFar(): number {
    return this.logged.length;
  }

  forgetLogged(count: number): void {
    this.logged.splice(0, count);
  }

  /** Keeps the files of saved chunks until they are released. */
  hold(groups: readonly ChunkGroup[]): { files: FileCopy[]; release(): void } {
    const held = [...groups];
    this.held.add(held);
    const files = held.flatMap(({ name, chunks }) =>
      chunks.map((chunk) => {
        const file = this.fileOf(chunk) as ChunkFile;
        const path = this.files.homeOf(name, file.number, isArrow(file));
        return { path, size: file.size, read: (pieceBytes: number) => this.copyOf(file, pieceBytes) };
      }),
    );
    return { files, release: () => void this.held.delete(held) };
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
    return this.lastRead?.rows.byteLength ?? 0;
  }

  /** A chunk whose rows stay on disk until they are read. Gives nothing if its file was given up. */
  restore(table: string, summary: ChunkSummary, file: ChunkFile): Chunk | undefined {
    const { files } = this;
    const size = files.sizeOf(file.number);
    const lostPath = files.lostPathOf(file.number);
    if (size === undefined && lostPath !== undefined) {
      this.lost.push(lostPath);
      return undefined;
    }
    if (size === undefined) throw this.damage(file, 'is missing', files.homeOf(table, file.number, isArrow(file)));
    if (size !== file.size) throw this.damage(file, 'has the wrong size');
    const saved: Saved = { file, rows: undefined, bytes: 0, lastUse: 0 };
    const chunk = new Chunk(summary, (scan) => this.read(saved, summary, scan));
    this.adopt(chunk, saved);
    this.restored.push(file);
    return chunk;
  }

  /** To be called once every chunk is restored. */
  checkNewest(): void {
    let bytes = 0;
    for (const file of this.restored.sort((left, right) => right.number - left.number)) {
      if (bytes >= CHECKED_AT_START_BYTES) break;
      bytes += Math.max(file.size, OPENING_BYTES);
      try {
        verifyFile(file, this.rangesOf(file));
      } catch (error) {
        throw this.unreadable(file, error);
      }
    }
    this.restored = [];
  }

  /** Writes the chunks that have no file yet. Once it resolves, every file would survive a power cut. */
  save(groups: readonly ChunkGroup[]): Promise<void> {
    return this.changes.run(async () => {
      for (const { name, chunks } of groups) {
        for (const chunk of chunks) if (!this.saved.has(chunk)) await this.write(name, chunk);
      }
      await this.files.sync();
    });
  }

  /** Saves one at a time, so that a checkpoint need not wait for them all. What fails is left to the next checkpoint. */
  async savingAhead(group: ChunkGroup, use: () => Promise<void>): Promise<void> {
    this.expected.add(group);
    try {
      for (const chunk of group.chunks) await this.save([{ name: group.name, chunks: [chunk] }]).catch(() => {});
      await use();
    } finally {
      this.expected.delete(group);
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

  /** The numbers of the files that none of these chunks is in, and that nothing else needs. */
  filesBeside(groups: readonly ChunkGroup[]): number[] {
    const wanted = new Set<number | undefined>(this.logged);
    for (const { chunks } of [...groups, ...this.expected, ...[...this.held].flat()])
      for (const chunk of chunks) wanted.add(this.fileOf(chunk)?.number);
    return this.files.numbers.filter((number) => !wanted.has(number));
  }

  /** Removes files, and then the folders that are left empty. */
  async remove(numbers: readonly number[]): Promise<void> {
    // All at once: with a save between each two, removing could fall behind for good.
    await this.changes.run(async () => {
      for (const number of numbers) {
        await this.files.remove(number);
        this.faults.delete(number);
      }
      await this.files.removeEmptyFolders();
    });
  }

  /** Moves the files of tables that were renamed to their new folders. */
  async bringHome(groups: readonly ChunkGroup[]): Promise<void> {
    const { files } = this;
    const strays = groups.flatMap(({ name, chunks }) => {
      const numbers: number[] = [];
      for (const chunk of chunks) {
        const file = this.fileOf(chunk);
        if (file && !isArrow(file)) numbers.push(file.number);
      }
      return files.strayedFrom(name, numbers).map((number) => ({ name, number }));
    });
    for (const { name, number } of strays) await this.changes.run(() => files.bringHome(name, number));
    if (strays.length > 0) await this.changes.run(() => files.sync().then(() => files.removeEmptyFolders()));
  }

  /** It ends in an error if what it gave was damaged. */
  private *copyOf(file: ChunkFile, pieceBytes: number): Generator<Buffer> {
    const whole = Buffer.alloc(file.size);
    try {
      for (let start = 0; start < file.size; start += pieceBytes) {
        const piece = this.files.read(file.number, start, Math.min(pieceBytes, file.size - start));
        piece.copy(whole, start);
        yield piece;
      }
      verifyFile(file, (start, byteLength) => whole.subarray(start, start + byteLength));
    } catch (error) {
      throw this.unreadable(file, error);
    }
  }

  private async write(table: string, chunk: Chunk): Promise<void> {
    const { fields, byteLength } = chunk.summary;
    const rows = chunk.read();
    const bytes = await encodeParquet(fields, rows);
    // Without room it is about to leave memory.
    const narrow = this.room > 0 ? chunk.narrowRows() : undefined;
    const kept = { rows: narrow ?? rows, bytes: narrow?.byteLength ?? byteLength };
    await this.files.add(table, bytes, (number) =>
      this.adopt(chunk, { file: describeFile(number, bytes), ...kept, lastUse: ++this.uses }),
    );
    this.writtenBytes += bytes.length;
    this.writtenFiles++;
  }

  /** Apart from `write`, whose variables the closure would keep in memory. */
  private adopt(chunk: Chunk, saved: Saved): void {
    this.saved.set(chunk, saved);
    chunk.read = (scan) => this.read(saved, chunk.summary, scan);
    chunk.hasFile = true;
  }

  /** The file is read only when a column is asked for, which counting rows never does. */
  private read(saved: Saved, { length, fields }: ChunkSummary, scan?: object): Batch {
    saved.lastUse = ++this.uses;
    if (saved.rows instanceof NarrowRows) return saved.rows.read(scan);
    if (saved.rows && !(saved.rows instanceof ChunkRows)) return saved.rows;
    const { file } = saved;
    const known = saved.rows ?? (this.lastRead?.saved === saved ? this.lastRead.rows : undefined);
    const rows = known ?? new ChunkRows(length, file, this.rangesOf(file), this.decodeArrow);
    // A scan's first file is read as any other, since a small table is scanned again and again.
    const buffers = scan && this.scanBuffers.get(scan);
    if (scan && !buffers && !saved.rows) this.scanBuffers.set(scan, []);
    const passing = buffers && new ChunkRows(length, file, this.rangesOf(file), this.decodeArrow, buffers);
    const column = (index: number, rowCount?: number): Column => {
      const fits = length * bytesPerValue[layoutOf[fields[index].type]] <= this.room;
      const passes = passing && (passing.hasColumn(index) || !(fits || rows.hasColumn(index)));
      return this.columnOf(saved, passes ? passing : rows, index, rowCount, !passes);
    };
    return { length, column };
  }

  private columnOf(saved: Saved, rows: ChunkRows, index: number, rowCount: number | undefined, keeps: boolean): Column {
    const bytesBefore = rows.byteLength;
    let column: Column;
    try {
      column = rows.column(index, rowCount);
    } catch (error) {
      throw this.unreadable(saved.file, error);
    }
    if (rows.byteLength === bytesBefore) return column;
    if (keeps) this.keep(saved, rows);
    if (this.faults.has(saved.file.number) && this.isSound(saved.file)) this.faults.delete(saved.file.number);
    return column;
  }

  private keep(saved: Saved, rows: ChunkRows): void {
    if (saved.rows) this.room += saved.bytes;
    saved.bytes = rows.byteLength;
    saved.rows = saved.bytes <= this.room ? rows : undefined;
    if (!saved.rows) this.lastRead = { saved, rows };
    else {
      this.room -= saved.bytes;
      if (this.lastRead?.saved === saved) this.lastRead = undefined;
    }
  }

  private isSound(file: ChunkFile): boolean {
    try {
      verifyFile(file, this.rangesOf(file));
      return true;
    } catch {
      return false;
    }
  }

  private rangesOf({ number }: ChunkFile): ReadRange {
    return (start, byteLength, into) => this.files.read(number, start, byteLength, into);
  }

  private unreadable(file: ChunkFile, error: unknown): Error {
    if (error instanceof EdgehouseError) return error;
    const { code } = error as NodeJS.ErrnoException;
    return this.damage(file, code === undefined ? 'is damaged' : `cannot be read (${code})`);
  }

  private damage({ number }: ChunkFile, problem: string, path = this.files.pathOf(number)): Error {
    if (path === undefined) return new EdgehouseError('failed', 'The rows were removed while they were being read.');
    const error = damaged(
      path,
      problem,
      `to go on without its rows, rename it to end in ${LOST} (if it is gone, make an empty file of that name) and start again`,
    );
    this.faults.set(number, error.message);
    return error;
  }
}
