// The file `checkpoint` is a line of text and then frames, of which only the last has the number 0. A frame holds a
// stretch of the encoded state, or says which blocks do. In format 1 all hold state, and have no tag that says so.
import { ByteReader, ByteWriter } from '../core/bytes.js';
import { EdgehouseError } from '../core/errors.js';
import { STORAGE_SHARE, Turns } from '../core/turns.js';
import { type BlockIndex, type BlockWriter, readBlock } from './block-store.js';
import { type Block, BOUNDARY, type Encode, hashOf, type Part } from './capture.js';
import { changeFile, type DiskFile } from './disk.js';
import { type DataFolder, damagedState } from './folder.js';
import { encodeFrame, frameAt } from './frame.js';

/** It covers the whole folder. Any change to what is stored needs a new number, and a stored folder in the tests. */
export const FORMAT_VERSION = 2;
const FIRST_LINE = /^edgehouse format (\d+)\n/;
/** About as much as is hashed or written at once. */
export const BLOCK_BYTES = 64 * 1024;
/** A smaller part is not worth a block, and so a small state is all in one file. */
export const SMALLEST_BLOCK_BYTES = 4096;

/** These numbers are part of the stored format. */
const STATE = 0;
const BLOCKS = 1;

export interface CheckpointContents {
  /** The number of the log's segment that follows it. */
  readonly segment: number;
  readonly parts: Iterable<Part>;
  readonly blocks: BlockWriter;
  readonly smallestBlockBytes: number;
}

/**
 * Puts a new checkpoint in place of the old one, whole or not at all, and gives the size of its own file.
 * Its segment is made first, so that a missing one is damage.
 */
export async function writeCheckpoint(folder: DataFolder, contents: CheckpointContents): Promise<number> {
  const { disk, path, checkpoint, segments } = folder;
  const draft = `${checkpoint}.new`;
  let size = 0;
  try {
    await changeFile(disk, draft, async (file) => {
      size = await new CheckpointWriter(file, contents).write();
    });
    await contents.blocks.finish();
    await (await disk.open(segments.pathOf(contents.segment))).close();
    await disk.syncFolder(segments.folder);
    await disk.rename(draft, checkpoint);
  } catch (error) {
    await disk.remove(draft);
    await contents.blocks.discard();
    throw error;
  }
  await disk.syncFolder(path);
  return size;
}

class CheckpointWriter {
  /** The open frame's payload. */
  private readonly payload = new ByteWriter();
  private readonly encoded = new ByteWriter();
  private frames: Buffer[] = [Buffer.from(`edgehouse format ${FORMAT_VERSION}\n`)];
  private sequence = 0;
  private size = 0;
  /** Of state, since the last write. */
  private unwrittenBytes = 0;
  private readonly turns = new Turns(STORAGE_SHARE);

  constructor(
    private readonly file: DiskFile,
    private readonly contents: CheckpointContents,
  ) {}

  async write(): Promise<number> {
    await this.file.truncate(0);
    for (const part of this.contents.parts) {
      if ('bytes' in part) this.putState(part.bytes);
      else if ('encode' in part) await this.encode(part.encode, part.fingerprint);
      else {
        for (const block of part.blocks) this.putBlock(block);
        this.contents.blocks.note(part.fingerprint, part.blocks);
      }
      if (this.unwrittenBytes >= BLOCK_BYTES) await this.flush();
    }
    this.endFrame(0);
    await this.flush();
    return this.size;
  }

  private async encode(encode: Encode, fingerprint: string | undefined): Promise<void> {
    const { encoded, contents, turns } = this;
    const blocks: Block[] = [];
    const cut = async (): Promise<void> => {
      const bytes = encoded.bytes.subarray(0, encoded.length);
      const block = await contents.blocks.add(bytes, hashOf(bytes));
      blocks.push(block);
      this.putBlock(block);
      encoded.length = 0;
    };
    for (const pause of encode(encoded)) {
      if (encoded.length >= (pause === BOUNDARY ? contents.smallestBlockBytes : BLOCK_BYTES)) await cut();
      if (turns.isOver()) await turns.next();
    }
    if (encoded.length >= (blocks.length > 0 ? 1 : contents.smallestBlockBytes)) await cut();
    if (blocks.length === 0) this.putState(encoded.bytes.subarray(0, encoded.length));
    else if (fingerprint !== undefined) contents.blocks.note(fingerprint, blocks);
    encoded.length = 0;
  }

  private putState(bytes: Uint8Array): void {
    this.frameFor(STATE).block(bytes);
    this.unwrittenBytes += bytes.length;
  }

  private putBlock({ hash, file, start, byteLength }: Block): void {
    const out = this.frameFor(BLOCKS);
    out.varint(hash.length);
    out.block(Buffer.from(hash, 'latin1'));
    for (const number of [file, start, byteLength]) out.varint(number);
  }

  private frameFor(tag: number): ByteWriter {
    const { payload } = this;
    if (payload.length > 0 && (payload.bytes[0] !== tag || payload.length >= BLOCK_BYTES))
      this.endFrame(++this.sequence);
    if (payload.length === 0) payload.byte(tag);
    return payload;
  }

  private endFrame(sequence: number): void {
    const { payload } = this;
    this.frames.push(encodeFrame(payload.bytes.subarray(0, payload.length), sequence));
    payload.length = 0;
  }

  private async flush(): Promise<void> {
    const bytes = Buffer.concat(this.frames);
    this.frames = [];
    this.unwrittenBytes = 0;
    await this.file.write(bytes, this.size);
    this.size += bytes.length;
  }
}

export interface StoredCheckpoint {
  readonly format: number;
  /** The encoded state. A block is read only when its turn comes, and no value lies across two stretches. */
  readonly stretches: Iterator<Buffer>;
  readonly blocks: BlockIndex;
}

export function readCheckpoint(folder: DataFolder): StoredCheckpoint {
  const bytes = folder.disk.read(folder.checkpoint);
  const [line, version] = FIRST_LINE.exec(bytes.toString('latin1', 0, 40)) ?? [];
  if (line === undefined) throw damagedState(folder.checkpoint, 'is not a checkpoint of Edgehouse');
  const format = Number(version);
  if (format > FORMAT_VERSION) {
    throw new EdgehouseError(
      'unsupported',
      `The data file ${folder.checkpoint} has format ${version}, and this Edgehouse reads up to format ${FORMAT_VERSION}. ` +
        'Run the version that wrote it, or a later one.',
    );
  }
  const contents: (Buffer | Block)[] = [];
  for (let at = line.length, isLast = false; !isLast; ) {
    const frame = frameAt(bytes, at);
    if (!frame) throw damagedState(folder.checkpoint, `is damaged at byte ${at}`);
    const { payload } = frame;
    if (format === 1) contents.push(payload);
    else if (payload[0] === STATE) contents.push(payload.subarray(1));
    else contents.push(...blocksIn(new ByteReader(payload.subarray(1))));
    isLast = frame.sequence === 0;
    at = frame.end;
  }
  const blocks: BlockIndex = new Map(contents.flatMap((each) => ('hash' in each ? [[each.hash, [each]]] : [])));
  return { format, stretches: stretchesOf(folder, contents), blocks };
}

function* blocksIn(from: ByteReader): Generator<Block> {
  while (!from.isDone) {
    const hash = from.block(from.varint()).toString('latin1');
    yield { hash, file: from.varint(), start: from.varint(), byteLength: from.varint() };
  }
}

function* stretchesOf(folder: DataFolder, contents: readonly (Buffer | Block)[]): Generator<Buffer> {
  for (const each of contents) yield 'hash' in each ? readBlock(folder, each) : each;
}
