import { changeFile } from './disk.js';
import { type DataFolder, damaged } from './folder.js';
import { FILLER, frameAt, hasFrameAfter } from './frame.js';
import type { LogPosition } from './log-writer.js';
import { readSyncMark } from './sync-mark.js';

/** Follows the name of a segment, for the bytes that were cut from it. */
const CUT = '.cut';
const KEPT_CUTS = 10;

/** The end of a segment that holds no whole frame, as a power cut or damage leaves it. */
export interface TornTail {
  readonly path: string;
  readonly bytes: number;
  /** Absent if the disk did not take the copy. */
  readonly keptAt: string | undefined;
}

export interface LogEnd {
  readonly next: LogPosition;
  readonly torn: TornTail | undefined;
  /** Frames that are known to have been synced, and are gone. */
  readonly lostFrames: number;
}

interface LastSegment {
  readonly path: string;
  readonly soundLength: number;
  /** What follows the sound frames, less any filler. */
  readonly tail: Buffer;
}

/** Reads the log from a checkpoint's position to its end. It changes no file before `finish`. */
export class LogReader {
  private sequence: number;
  private last: LastSegment | undefined;

  private constructor(
    private readonly folder: DataFolder,
    private readonly sizes: ReadonlyMap<number, number>,
    private readonly start: LogPosition,
  ) {
    this.sequence = start.sequence;
  }

  static async open(folder: DataFolder, start: LogPosition): Promise<LogReader> {
    const sizes = await folder.segments.sizes();
    if (!sizes.has(start.segment)) {
      const path = folder.segments.pathOf(start.segment);
      const otherwise = `to go on without what it held, put an empty file in its place and remove ${folder.syncMark}`;
      throw damaged(path, 'is missing', otherwise);
    }
    return new LogReader(folder, sizes, start);
  }

  /** The payloads of each segment that has any. Each must be read to its end before the next is asked for. */
  *segments(): Generator<Iterable<Buffer>> {
    const filled = [...this.sizes].filter(([number, size]) => number >= this.start.segment && size > 0);
    for (const [index, [number]] of filled.entries()) {
      yield this.payloadsOf(this.folder.segments.pathOf(number), index === filled.length - 1);
    }
  }

  /** Cuts a torn tail, and syncs what was read: a process that was killed may have left it only in the cache. */
  async finish(): Promise<LogEnd> {
    const { last, folder, sequence } = this;
    const highest = Math.max(...this.sizes.keys());
    // A segment's entries build on those before them, which a new writer does not know.
    const next = { segment: this.sizes.get(highest) === 0 ? highest : highest + 1, sequence };
    const lostFrames = Math.max(0, readSyncMark(folder) - sequence);
    if (lostFrames > 0) {
      this.checkLoss(lostFrames, highest);
      await changeFile(folder.disk, folder.syncMark, (file) => file.truncate(0));
    }
    if (!last) return { next, torn: undefined, lostFrames };
    const { path, soundLength, tail } = last;
    const torn = tail.length > 0 ? { path, bytes: tail.length, keptAt: await this.keep(path, tail) } : undefined;
    await changeFile(folder.disk, path, (file) => file.truncate(soundLength));
    return { next, torn, lostFrames };
  }

  /**
   * Two losses of synced frames do not stop the start. One is a tear in the very last frame, which a disk that is
   * early with its word leaves at a power cut. The other is a log that ends after a whole frame, as once it has been cut
   * by hand.
   */
  private checkLoss(lostFrames: number, highest: number): void {
    const { last, folder } = this;
    const what = `it lacks ${lostFrames} ${lostFrames === 1 ? 'write' : 'writes'} that had been synced`;
    if (!last) {
      const otherwise = `to go on without what it held, remove ${folder.syncMark}`;
      throw damaged(folder.segments.pathOf(highest), `is empty: ${what}`, otherwise);
    }
    const { path, soundLength, tail } = last;
    const isTolerated = tail.length > 0 ? lostFrames === 1 : soundLength > 0;
    if (!isTolerated) throw this.damage(path, `is damaged at byte ${soundLength}: ${what}`, soundLength);
  }

  /** A full disk is no reason not to start. */
  private async keep(path: string, tail: Buffer): Promise<string | undefined> {
    const { disk, segments } = this.folder;
    try {
      const older = [...(await segments.sizes(CUT)).keys()];
      for (const number of older.slice(0, 1 - KEPT_CUTS)) await disk.remove(segments.pathOf(number) + CUT);
      await changeFile(disk, path + CUT, async (file) => {
        await file.truncate(0);
        await file.write(tail, 0);
      });
      await disk.syncFolder(segments.folder);
      return path + CUT;
    } catch {
      return undefined;
    }
  }

  private *payloadsOf(path: string, isLast: boolean): Generator<Buffer> {
    const bytes = this.folder.disk.read(path);
    let at = 0;
    for (let frame = frameAt(bytes, at); frame; frame = frameAt(bytes, at)) {
      if (frame.sequence !== this.sequence)
        throw this.damage(path, `does not follow from the log before it, at byte ${at}`, at);
      yield frame.payload;
      this.sequence++;
      at = frame.end;
    }
    let end = bytes.length;
    while (end > at && bytes[end - 1] === FILLER) end--;
    if (at < end && (!isLast || hasFrameAfter(bytes, at, this.sequence)))
      throw this.damage(path, `is damaged at byte ${at}`, at);
    this.last = { path, soundLength: at, tail: bytes.subarray(at, end) };
  }

  private damage(path: string, problem: string, soundLength: number): Error {
    return damaged(
      path,
      problem,
      `to keep only what came before, copy the folder, then cut this file to ${soundLength} bytes ` +
        `(truncate -s ${soundLength} FILE) and remove ${soundLength === 0 ? `${this.folder.syncMark} and ` : ''}` +
        'the log files with higher numbers',
    );
  }
}
