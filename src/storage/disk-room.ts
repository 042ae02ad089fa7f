import { messageOf } from '../core/errors.js';
import { MEBIBYTE, megabytes } from '../core/limits.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Database } from '../engine/database/database.js';
import { Table } from '../engine/database/table.js';
import type { ChunkStore } from './chunk-store.js';
import type { Space } from './disk.js';
import type { DataFolder } from './folder.js';
import { chunkGroupsOf } from './memory.js';
import type { Room } from './room.js';
import type { RoomSettings } from './settings.js';

/** Left free for rows that are under way, and for others. On a small disk it is a tenth. */
const MARGIN_BYTES = 64 * MEBIBYTE;
/** Rows without a file may take this part of what the folder can have, and always this much. */
const UNSAVED_SHARE = 1 / 16;
const LEAST_UNSAVED_BYTES = MEBIBYTE;

/** What a data folder holds, and is about to. */
export interface FolderUse {
  /** Chunks and checkpoints. */
  dataBytes(): number;
  logBytes(): number;
  /** The size of the state, as the latest checkpoint has it. */
  stateBytes(): number;
  /** The memory of the rows that have no file yet. Their files will be smaller, often by far. */
  unsavedBytes(): number;
}

/** The room on the disk or, where that is less, under the folder's cap. */
export class DiskRoom {
  /** As `shortage` last found them. */
  space: Space = { free: 0, total: 0 };
  isCapped = false;

  constructor(
    private readonly folder: DataFolder,
    private readonly settings: RoomSettings,
    readonly use: FolderUse,
  ) {}

  /** Its name in messages. */
  get name(): string {
    const { path } = this.folder;
    return this.isCapped
      ? `The data folder ${path}, with \`disk: ${megabytes(this.space.total)}\`,`
      : `The disk of ${path}`;
  }

  get remedy(): string {
    return `${this.isCapped ? 'Raise `disk`' : 'Free some space'}, or set a retention policy.`;
  }

  /** What the next checkpoint may write. Rows beyond their allowance do not count: `hasUnsavedExcess` has them stored. */
  get neededBytes(): number {
    return 2 * this.use.stateBytes() + Math.min(this.use.unsavedBytes(), this.unsavedAllowance);
  }

  get reservedBytes(): number {
    return this.marginBytes + this.neededBytes;
  }

  /** Whether the rows in memory must get their files now, as only that tells how much room they need. */
  get hasUnsavedExcess(): boolean {
    return this.use.unsavedBytes() > this.unsavedAllowance;
  }

  /** Whether they might not fit, if they did not compress at all. */
  get mayOverflow(): boolean {
    return this.hasUnsavedExcess && this.space.free < this.reservedBytes + this.use.unsavedBytes();
  }

  /** What may be written in place of files that then go. A full folder lends part of its margin, or could never shrink. */
  get spareBytes(): number {
    const { free, total } = this.space;
    if (total === 0) return Number.POSITIVE_INFINITY;
    return (free > this.reservedBytes ? free - this.reservedBytes : this.marginBytes) / 2;
  }

  private get marginBytes(): number {
    return Math.min(MARGIN_BYTES, this.space.total / 10);
  }

  private get unsavedAllowance(): number {
    const { space, use } = this;
    if (space.total === 0) return Number.POSITIVE_INFINITY;
    const most = Math.min(space.total, space.free + use.dataBytes() + use.logBytes());
    return Math.max(LEAST_UNSAVED_BYTES, UNSAVED_SHARE * most);
  }

  /** Throws if the folder cannot be reached. */
  measure(): Space {
    const { folder, use } = this;
    const { diskBytes } = this.settings;
    const disk = folder.disk.space(folder.path);
    const free = diskBytes === undefined ? Number.POSITIVE_INFINITY : diskBytes - use.dataBytes() - use.logBytes();
    // Some network file systems give no size.
    this.isCapped = diskBytes !== undefined && (free < disk.free || disk.total === 0);
    this.space = this.isCapped ? { free: Math.max(0, free), total: diskBytes ?? 0 } : disk;
    return this.space;
  }

  /** Why no more rows may come, if so. */
  shortage(): string | undefined {
    try {
      this.folder.checkHeld();
      this.measure();
    } catch (error) {
      return `The data folder ${this.folder.path} cannot be reached: ${messageOf(error)}.`;
    }
    const { space, reservedBytes } = this;
    if (space.free >= reservedBytes || space.total === 0) return undefined;
    return (
      `${this.name} is nearly full: ${megabytes(space.free)} are free, and ${megabytes(reservedBytes)} are kept for ` +
      `checkpoints. ${this.remedy}`
    );
  }
}

/** The log comes and goes, so it counts as the most that it can be, and the level moves only with the data. */
export function roomOnDisk(disk: DiskRoom, database: Database, store: ChunkStore, longestLog: () => number): Room {
  const bytesOfChunk = (chunk: Chunk): number => store.fileOf(chunk)?.size ?? chunk.summary.byteLength;
  const fileBytesOf = (chunks: readonly Chunk[]): number =>
    chunks.reduce((sum, chunk) => sum + (store.fileOf(chunk)?.size ?? 0), 0);
  return {
    get name() {
      return disk.name;
    },
    get remedy() {
      return disk.remedy;
    },
    level() {
      const { free, total } = disk.space;
      if (total === 0) return undefined;
      const logToCome = Math.min(longestLog(), total / 4) - disk.use.logBytes();
      return {
        used: disk.use.dataBytes(),
        left: free - logToCome - disk.reservedBytes,
        passing: disk.neededBytes,
        total,
      };
    },
    bytesOfChunk,
    bytesOf: (entity) => fileBytesOf(entity instanceof Table ? entity.rows.chunks : entity.chunks),
    returningBytes: () => store.fileBytes - fileBytesOf(chunkGroupsOf(database).flatMap(({ chunks }) => chunks)),
  };
}
