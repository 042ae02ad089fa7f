import type { CancelTimer, Clock } from '../core/clock.js';
import { Serial } from '../core/serial.js';
import { TICKS_PER_MILLISECOND } from '../core/types.js';
import type { DiskFile } from './disk.js';
import type { DataFolder } from './folder.js';
import { encodeFrame, frameAt } from './frame.js';

/** A busy log moves its mark this often. */
const INTERVAL = 25n * TICKS_PER_MILLISECOND;

/** How many frames are known to have been synced. Zero where nothing is known. */
export function readSyncMark({ disk, syncMark }: DataFolder): number {
  try {
    return frameAt(disk.read(syncMark), 0)?.sequence ?? 0;
  } catch {
    return 0;
  }
}

/**
 * Keeps, outside the log, how many of its frames have been synced. The log alone cannot tell an end that was destroyed
 * from one that was never written. The mark follows each sync and is never synced itself, so it can be behind or
 * unreadable, and never ahead.
 */
export class SyncMark {
  private frames = 0;
  /** The count when a write was last asked for, so that a stuck disk gathers no queue of them. */
  private due = 0;
  private written = 0;
  private readonly writes = new Serial();
  private cancelRest: CancelTimer | undefined;

  private constructor(
    private readonly file: DiskFile | undefined,
    private readonly clock: Clock,
  ) {}

  /** The file is opened now, while the folder is surely ours. On a disk with no room for it, there is no mark. */
  static async open({ disk, syncMark }: DataFolder, clock: Clock): Promise<SyncMark> {
    return new SyncMark(await disk.open(syncMark).catch(() => undefined), clock);
  }

  advance(frames: number): void {
    this.frames = frames;
    if (!this.cancelRest) this.flush();
  }

  async close(): Promise<void> {
    this.cancelRest?.();
    await this.writes.run(async () => this.file?.close());
  }

  private flush(): void {
    this.cancelRest = undefined;
    if (this.frames === this.due) return;
    this.due = this.frames;
    // A mark that cannot be written only stays behind.
    this.writes.run(() => this.write()).catch(() => {});
    this.cancelRest = this.clock.at(this.clock.monotonic() + INTERVAL, () => this.flush());
  }

  private async write(): Promise<void> {
    if (this.frames === this.written) return;
    this.written = this.frames;
    const bytes = encodeFrame(Buffer.alloc(0), this.written);
    await this.file?.write(bytes, 0);
  }
}
