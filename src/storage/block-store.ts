import { ByteWriter } from '../core/bytes.js';
import { EdgehouseError } from '../core/errors.js';
import type { Block } from './capture.js';
import type { DiskFile } from './disk.js';
import { type DataFolder, damagedState, type FileCopy } from './folder.js';
import { encodeFrame, FRAME_HEADER_BYTES, frameAt, frameBytesOf } from './frame.js';

/** A file with less than this part of it in use is not used again, so that the next checkpoint frees it. */
const LEAST_USED_SHARE = 0.5;

const WRITE_BYTES = 64 * 1024;

/** The blocks of one checkpoint, by their hashes and by the fingerprints of pages. */
export type BlockIndex = Map<string, readonly Block[]>;

/**
 * The large parts of checkpoints. Each checkpoint writes its new blocks to one file, which then never changes, and
 * refers to the others where they are. A file goes when no checkpoint refers to it.
 */
export class BlockStore {
  private reusable: BlockIndex = new Map();
  /** The bytes that the latest checkpoint uses of each file. */
  private used = new Map<number, number>();

  private constructor(
    private readonly folder: DataFolder,
    readonly sizes: Map<number, number>,
  ) {}

  static async open(folder: DataFolder): Promise<BlockStore> {
    return new BlockStore(folder, await folder.blocks.sizes());
  }

  get fileBytes(): number {
    return sum(this.sizes.values());
  }

  get usedBytes(): number {
    return sum(this.used.values());
  }

  get usedFiles(): number[] {
    return [...this.used.keys()];
  }

  blocksOf(key: string): readonly Block[] | undefined {
    return this.reusable.get(key);
  }

  /** Takes those of a checkpoint that lasts. */
  adopt(index: BlockIndex): void {
    const used = new Map<number, number>();
    const blocks = new Map([...index.values()].flat().map((block) => [block.hash, block]));
    for (const { file, byteLength } of blocks.values()) used.set(file, (used.get(file) ?? 0) + byteLength);
    const isDense = ({ file }: Block): boolean =>
      (used.get(file) ?? 0) >= LEAST_USED_SHARE * (this.sizes.get(file) ?? Number.POSITIVE_INFINITY);
    this.used = used;
    this.reusable = new Map([...index].filter(([, each]) => each.every(isDense)));
  }

  /** Has the next checkpoint write everything anew, as when a file turns out to be damaged. */
  distrust(): void {
    this.reusable = new Map();
  }

  async removeUnused(isHeld: (file: number) => boolean): Promise<void> {
    const { disk, blocks } = this.folder;
    for (const file of [...this.sizes.keys()]) {
      if (this.used.has(file) || isHeld(file)) continue;
      await disk.remove(blocks.pathOf(file));
      this.sizes.delete(file);
    }
  }
}

/** The file of one checkpoint's new blocks. It is made only if there are any. */
export class BlockWriter {
  readonly index: BlockIndex = new Map();
  size = 0;
  private file: DiskFile | undefined;
  /** The frames at the end of `size` that are not yet written. */
  private readonly waiting = new ByteWriter();

  constructor(
    private readonly folder: DataFolder,
    private readonly store: BlockStore,
    private readonly number: number,
  ) {}

  /** Writes the bytes unless a block has them already. */
  async add(bytes: Uint8Array, hash: string): Promise<Block> {
    const [block = await this.write(bytes, hash)] = this.index.get(hash) ?? this.store.blocksOf(hash) ?? [];
    this.index.set(hash, [block]);
    return block;
  }

  /** Lets later checkpoints find the blocks of a page. */
  note(fingerprint: string, blocks: readonly Block[]): void {
    for (const block of blocks) this.index.set(block.hash, [block]);
    this.index.set(fingerprint, blocks);
  }

  async finish(): Promise<void> {
    if (this.size === 0) return;
    await (await this.flush()).sync();
    await this.close();
    await this.folder.disk.syncFolder(this.folder.blocks.folder);
    this.store.sizes.set(this.number, this.size);
  }

  async discard(): Promise<void> {
    await this.close().catch(() => {});
    await this.folder.disk.remove(this.folder.blocks.pathOf(this.number));
    this.store.sizes.delete(this.number);
  }

  private async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }

  private async write(bytes: Uint8Array, hash: string): Promise<Block> {
    const frame = encodeFrame(bytes, 0);
    const start = this.size;
    this.waiting.block(frame);
    this.size += frame.length;
    if (this.waiting.length >= WRITE_BYTES) await this.flush();
    return { hash, file: this.number, start, byteLength: frame.length };
  }

  private async flush(): Promise<DiskFile> {
    const { waiting } = this;
    if (!this.file) {
      this.file = await this.folder.disk.open(this.folder.blocks.pathOf(this.number));
      // A crash may have left one of this number.
      await this.file.truncate(0);
    }
    await this.file.write(waiting.bytes.subarray(0, waiting.length), this.size - waiting.length);
    waiting.length = 0;
    return this.file;
  }
}

/** Throws if it is not as it was written. */
export function readBlock({ disk, blocks }: DataFolder, { file, start, byteLength }: Block): Buffer {
  const path = blocks.pathOf(file);
  try {
    const frame = frameAt(disk.read(path, { start, byteLength }), 0);
    if (frame?.end === byteLength) return frame.payload;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw damagedState(path, 'is missing');
  }
  throw damagedState(path, `is damaged at byte ${start}`);
}

/** It is checked as it is read. The state is still in memory, so the next checkpoint mends any damage. */
export function readBlockFile({ disk, blocks }: DataFolder, store: BlockStore, file: number): FileCopy {
  const path = blocks.pathOf(file);
  const size = store.sizes.get(file) ?? 0;
  function* read(): Generator<Buffer> {
    for (let start = 0; start < size; ) {
      const header = disk.read(path, { start, byteLength: FRAME_HEADER_BYTES });
      const byteLength = header.length < FRAME_HEADER_BYTES ? 0 : Math.min(frameBytesOf(header), size - start);
      const bytes = disk.read(path, { start, byteLength });
      if (!frameAt(bytes, 0)) {
        store.distrust();
        throw new EdgehouseError('failed', `The data file ${path} is damaged. Try again, which replaces it.`);
      }
      yield bytes;
      start += byteLength;
    }
  }
  return { path, size, read };
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, number) => total + number, 0);
}
