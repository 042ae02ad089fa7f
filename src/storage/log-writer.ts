import { setImmediate } from 'node:timers/promises';
import { ByteWriter } from '../core/bytes.js';
import type { CancelTimer, Clock } from '../core/clock.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_MILLISECOND, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import { FRAME_HEADER_BYTES, withHeader } from './frame.js';
import type { SegmentWriter } from './segment-writer.js';
import type { SyncMark } from './sync-mark.js';

/** What nobody waits for gathers this long, to spare flash memory. It leaves the sync a quarter of a second. */
const GATHERING_TIME = 750n * TICKS_PER_MILLISECOND;
/** A frame of this size gains nothing by waiting. */
const FULL_FRAME_BYTES = 1024 * 1024;
/** A buffer that has grown past this is not kept for the next frames. */
const REUSED_BYTES = 8 * FULL_FRAME_BYTES;
const RETRY_DELAY = TICKS_PER_SECOND;

/** A place in the log: the start of a segment, and the number of the next frame. */
export interface LogPosition {
  readonly segment: number;
  readonly sequence: number;
}

interface QueuedFrame {
  readonly segment: number;
  /** Absent for a gap: what only a checkpoint can store. Nothing passes a gap until one has. */
  readonly bytes: Buffer | undefined;
  /** The buffer that `bytes` lies in. Nothing may reuse it until the frame is written. */
  readonly out: ByteWriter;
  /** The number of the frame after it. */
  readonly nextSequence: number;
  readonly since: Ticks | undefined;
  synced: Signal;
}

/**
 * Writes the log by group commit. A frame is cut only between turns of the event loop, and is synced before the next is
 * written, so that only the last can be torn. A frame that fails is kept, and written again in the same place.
 */
export class LogWriter {
  /** The open frame: room for its header, and then its payload. Call `appended` after writing to it. */
  out = emptied(new ByteWriter());
  /** While it is set, nothing may be written to `out`. */
  isSuspended = false;
  /** Why the last write failed, until one succeeds. */
  failure: unknown;
  private segment: number;
  private sequence: number;
  /** Where the log of the latest checkpoint starts. */
  private firstSegment = 0;
  private readonly queue: QueuedFrame[] = [];
  /** The buffer of the last frame written. It alternates with `out`, so frames are neither copied nor left as garbage. */
  private spare: ByteWriter | undefined;
  private openSynced = new Signal();
  private openSince: Ticks | undefined;
  private isWanted = false;
  private cancelGathering: CancelTimer | undefined;
  private cancelRetry: CancelTimer | undefined;
  private writing: Promise<void> | undefined;

  constructor(
    readonly files: SegmentWriter,
    private readonly mark: SyncMark,
    private readonly clock: Clock,
    start: LogPosition,
    /** Told after each attempt to write. */
    private readonly onProgress: () => void,
  ) {
    this.segment = start.segment;
    this.sequence = start.sequence;
  }

  get unsyncedBytes(): number {
    let bytes = this.out.length - FRAME_HEADER_BYTES;
    for (const frame of this.queue) bytes += frame.bytes?.length ?? 0;
    return bytes;
  }

  /** Whether something waits for a checkpoint. */
  get hasGap(): boolean {
    return this.isSuspended || this.queue.some(({ bytes }) => !bytes);
  }

  /** How long the oldest entry that is not synced has waited. */
  get lag(): Ticks {
    const since = this.queue[0]?.since ?? this.openSince;
    return since === undefined ? 0n : this.clock.monotonic() - since;
  }

  appended(): void {
    if (this.openSince === undefined) {
      this.openSince = this.clock.monotonic();
      // A timer that is left from an earlier frame rings sooner, and costs less than a new one.
      this.cancelGathering ??= this.clock.at(this.openSince + GATHERING_TIME, () => {
        this.cancelGathering = undefined;
        this.want();
      });
    }
    if (this.out.length >= FULL_FRAME_BYTES) this.want();
  }

  synced(): Promise<void> {
    if (this.openSince === undefined) return this.queue.at(-1)?.synced.promise ?? Promise.resolve();
    this.want();
    return this.openSynced.promise;
  }

  /** Leaves the open frame, and all that happens until `rotate`, to the checkpoint that is taken then. */
  suspend(): void {
    this.isSuspended = true;
    emptied(this.out);
    this.openSince ??= this.clock.monotonic();
  }

  /** Starts a segment, for a checkpoint that is taken in this turn. The turn must have logged nothing. */
  rotate(): LogPosition {
    if (this.openSince !== undefined) this.cut();
    this.isSuspended = false;
    this.wake();
    return { segment: ++this.segment, sequence: this.sequence };
  }

  /** A checkpoint now holds everything before this position, so frames that still wait need no writing. */
  supersede({ segment }: LogPosition): void {
    this.firstSegment = segment;
    while (this.queue.length > 0 && this.queue[0].segment < segment) this.queue.shift()?.synced.resolve();
    if (this.queue.length === 0) this.failure = undefined;
    this.wake();
  }

  /** Tells those who wait that they will not be answered soon. What they waited for is still kept and written. */
  disappoint(error: Error): void {
    for (const frame of this.queue) {
      frame.synced.reject(error);
      frame.synced = new Signal();
    }
    this.openSynced.reject(error);
    this.openSynced = new Signal();
  }

  /** Tries once more to write what waits, and gives false if something is left. */
  async close(): Promise<boolean> {
    await this.writing;
    this.cancelRetry?.();
    this.cancelRetry = undefined;
    this.want();
    this.wake();
    await this.writing;
    const isComplete = this.queue.length === 0 && this.openSince === undefined;
    this.isSuspended = true;
    this.cancelTimers();
    await Promise.all([this.files.close(), this.mark.close()]);
    return isComplete;
  }

  private cancelTimers(): void {
    this.cancelGathering?.();
    this.cancelRetry?.();
  }

  private want(): void {
    if (this.isWanted || this.openSince === undefined) return;
    this.isWanted = true;
    this.wake();
  }

  private wake(): void {
    if (!this.cancelRetry) this.writing ??= this.writeQueue();
  }

  private cut(): void {
    const { out, segment, openSince: since, openSynced: synced } = this;
    const bytes = this.isSuspended ? undefined : withHeader(out.bytes.subarray(0, out.length), this.sequence++);
    this.queue.push({ segment, bytes, out, nextSequence: this.sequence, since, synced });
    this.out = emptied(this.spare ?? new ByteWriter());
    this.spare = undefined;
    this.openSynced = new Signal();
    this.openSince = undefined;
    this.isWanted = false;
  }

  private async writeQueue(): Promise<void> {
    // The turn that woke the writer may have more to log.
    await setImmediate();
    while (!this.cancelRetry) {
      // A removed file keeps its space while it is open, and a log that is refusing rows would not move on.
      if ((this.files.openSegment ?? this.firstSegment) < this.firstSegment) await this.files.close().catch(() => {});
      if (this.queue.length === 0 && this.isWanted && !this.isSuspended) this.cut();
      const [frame] = this.queue;
      if (!frame?.bytes) break;
      try {
        await this.files.append(frame.segment, frame.bytes);
        this.mark.advance(frame.nextSequence);
        if (frame.out.bytes.length <= REUSED_BYTES) this.spare = frame.out;
        this.failure = undefined;
        if (this.queue[0] === frame) this.queue.shift()?.synced.resolve();
      } catch (error) {
        if (this.queue[0] === frame) this.retryLater(error);
      }
      this.onProgress();
    }
    this.writing = undefined;
  }

  private retryLater(error: unknown): void {
    this.failure = error;
    this.cancelRetry = this.clock.at(this.clock.monotonic() + RETRY_DELAY, () => {
      this.cancelRetry = undefined;
      this.wake();
    });
  }
}

function emptied(out: ByteWriter): ByteWriter {
  out.length = FRAME_HEADER_BYTES;
  return out;
}
