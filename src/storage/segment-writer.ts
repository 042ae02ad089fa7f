import type { Clock } from '../core/clock.js';
import { TICKS_PER_MILLISECOND, type Ticks } from '../core/types.js';
import type { DiskFile } from './disk.js';
import type { DataFolder } from './folder.js';
import { FILLER } from './frame.js';

/** The log is busy when this many syncs come within this time, which is a hundred a second. */
const BURST_SYNCS = 16;
const BURST_TIME = 160n * TICKS_PER_MILLISECOND;
/** Room is made for this many more bursts, up to a size. */
const BURSTS_AHEAD = 4;
const MOST_ROOM_BYTES = 2 * 1024 * 1024;
/** Filler for larger frames takes longer to write than it saves. */
const LARGEST_MEAN_FRAME_BYTES = 48 * 1024;

interface OpenSegment {
  readonly number: number;
  readonly file: DiskFile;
  /** The end of its last frame. */
  length: number;
  /** The end of its filler. */
  size: number;
  /** A write failed, and may have left anything after the last frame. */
  isDirty: boolean;
}

/**
 * Appends frames to the log's files, and syncs each. A sync that makes a file longer must also wait for the file
 * system's own journal, so a busy log writes filler ahead of its frames. A quiet one does not, and wears the disk once.
 */
export class SegmentWriter {
  writtenBytes = 0;
  syncs = 0;
  private open: OpenSegment | undefined;
  private burst: { readonly start: Ticks; syncs: number; bytes: number } | undefined;
  /** How much filler follows a frame that does not fit. */
  private roomBytes = 0;

  constructor(
    private readonly folder: DataFolder,
    private readonly clock: Clock,
    /** Of the log's files, by number. */
    private readonly sizes: Map<number, number>,
  ) {}

  get fileBytes(): number {
    return [...this.sizes.values()].reduce((sum, size) => sum + size, 0);
  }

  /** Removes the segments that a checkpoint has made useless. */
  async removeBefore(first: number): Promise<void> {
    const { disk, segments } = this.folder;
    for (const number of (await segments.sizes()).keys())
      if (number < first) await disk.remove(segments.pathOf(number));
    for (const number of this.sizes.keys()) if (number < first) this.sizes.delete(number);
  }

  /** After a failure, the next frame for this segment goes in the same place. */
  async append(number: number, frame: Buffer): Promise<void> {
    const { disk, segments } = this.folder;
    this.folder.checkHeld();
    const segment = this.open?.number === number ? this.open : await this.moveTo(number);
    const { file, length } = segment;
    if (length === 0) await disk.syncFolder(segments.folder);
    if (segment.isDirty) await this.cutBack(segment);
    this.pace(frame.length);
    const fits = length + frame.length <= segment.size;
    const bytes = fits || this.roomBytes === 0 ? frame : Buffer.concat([frame, Buffer.alloc(this.roomBytes, FILLER)]);
    segment.isDirty = true;
    await file.write(bytes, length);
    await file.sync();
    segment.isDirty = false;
    segment.length += frame.length;
    segment.size = Math.max(segment.size, length + bytes.length);
    this.sizes.set(number, segment.size);
    this.writtenBytes += bytes.length;
    this.syncs++;
  }

  /** The number of the segment whose file is open. */
  get openSegment(): number | undefined {
    return this.open?.number;
  }

  async close(): Promise<void> {
    const previous = this.open;
    this.open = undefined;
    await previous?.file.close();
  }

  private async moveTo(number: number): Promise<OpenSegment> {
    const { disk, segments } = this.folder;
    await this.close();
    this.open = { number, file: await disk.open(segments.pathOf(number), true), length: 0, size: 0, isDirty: false };
    return this.open;
  }

  /** The filler may be what a full disk had no room for. */
  private async cutBack(segment: OpenSegment): Promise<void> {
    this.burst = undefined;
    await segment.file.truncate(segment.length);
    segment.size = segment.length;
  }

  private pace(frameBytes: number): void {
    const now = this.clock.monotonic();
    if (!this.burst || now - this.burst.start > BURST_TIME) {
      this.burst = { start: now, syncs: 0, bytes: 0 };
      this.roomBytes = 0;
    }
    const { burst } = this;
    burst.bytes += frameBytes;
    if (++burst.syncs < BURST_SYNCS) return;
    const isWorthIt = burst.bytes <= BURST_SYNCS * LARGEST_MEAN_FRAME_BYTES;
    this.roomBytes = isWorthIt ? Math.min(BURSTS_AHEAD * burst.bytes, MOST_ROOM_BYTES) : 0;
    this.burst = { start: now, syncs: 0, bytes: 0 };
  }
}
