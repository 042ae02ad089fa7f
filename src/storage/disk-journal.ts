import { Alarm } from '../core/alarm.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { MEBIBYTE } from '../core/limits.js';
import { Signal } from '../core/signal.js';
import { secondsIn, TICKS_PER_SECOND } from '../core/types.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Finding } from '../health/problems.js';
import { sendBackup } from './backup.js';
import { type CheckpointFiles, Checkpoints } from './checkpoints.js';
import { ChunkCache } from './chunk-cache.js';
import { Compactor } from './compactor.js';
import { DiskRoom, roomOnDisk } from './disk-room.js';
import { EntryWriter } from './entry-codec.js';
import type { PlainEntry } from './entry-shapes.js';
import type { StorageHost } from './host.js';
import type { Entry, Journal } from './journal.js';
import type { Unlock } from './lock.js';
import { type LogPosition, LogWriter } from './log-writer.js';
import { Pulse } from './pulse.js';
import type { Room } from './room.js';
import { SegmentWriter } from './segment-writer.js';
import type { RoomSettings } from './settings.js';
import type { SyncMark } from './sync-mark.js';

/** What it takes to replay the log is counted in bytes, with a row and an entry each counting for some more. */
const CHECKPOINT_WORK = 24 * MEBIBYTE;
const ROW_WORK = 16;
const ENTRY_WORK = 256;
/** Senders wait when the log is this many checkpoints long, so that a restart stays short. */
const CHECKPOINTS_BEHIND = 2;
/** Frames of half this size keep any disk busy. */
const UNSYNCED_BYTES = 4 * MEBIBYTE;
/** A turn that logs more than this is stored by a checkpoint instead. */
const LARGEST_FRAME_BYTES = 64 * MEBIBYTE;
/** A checkpoint also stores an entry with more than this in chunks that have no file: logging it would hold the thread. */
const LARGEST_INLINE_BYTES = 16 * MEBIBYTE;
/** Binding everything again after a change of definitions costs about as much as this many bytes. */
const RESTRUCTURING_WORK = 16 * 1024;
/** Under a cap, the log has a checkpoint after this part of it. */
const LOG_SHARE = 1 / 16;

/** A write that takes this long is not slow, but stuck. */
const STALL = 30n * TICKS_PER_SECOND;

export interface OpenedFolder extends CheckpointFiles {
  readonly mark: SyncMark;
  readonly unlock: Unlock;
  /** Where the log goes on. */
  readonly position: LogPosition;
  /** Of the log's files, by number. */
  readonly logSizes: Map<number, number>;
}

/** The log and its checkpoints, and the room that they need. */
export class DiskJournal implements Journal {
  refusal: string | undefined;
  /** In place of the work after which a checkpoint is due. */
  checkpointWork: number | undefined;
  readonly checkpoints: Checkpoints;
  readonly cache: ChunkCache;
  readonly compactor: Compactor;
  readonly diskRoom: DiskRoom;
  readonly room: Room;
  /** It may drop rows, and gives whether it is still at it. */
  makeRoom: (() => boolean) | undefined;
  private readonly log: LogWriter;
  private readonly pulse: Pulse;
  private readonly recheck: Alarm;
  private entries: EntryWriter;
  /** Since the last checkpoint was captured, and from the one before that until it is stored. */
  private work = 0;
  private workBefore = 0;
  private expiredBytes = 0;
  /** There is no room now, but there is about to be. */
  private isAwaitingRoom = false;
  /** Every message asks, so a no stands until the next entry or review. At worst, senders get one more batch in. */
  private mayBeCongested = true;
  private relief: Signal | undefined;
  private state: 'open' | 'closing' | 'closed' = 'open';
  private isComplete = true;
  private isFresh = false;

  constructor(
    private readonly engine: StorageHost,
    private readonly settings: RoomSettings,
    private readonly opened: OpenedFolder,
  ) {
    const { folder, store, mark, position, logSizes } = opened;
    const review = (): void => this.review();
    const files = new SegmentWriter(folder, engine.clock, logSizes);
    this.log = new LogWriter(files, mark, engine.clock, position, () => this.attempted(this.log.failure));
    const host = {
      rotate: () => this.rotate(),
      stored: (stored: LogPosition) => {
        this.workBefore = 0;
        this.log.supersede(stored);
        this.cache.refit();
      },
      removeLogBefore: (segment: number) => files.removeBefore(segment),
      tidied: review,
      attempted: () => this.attempted(this.log.hasGap ? this.checkpoints.failure : undefined),
    };
    this.checkpoints = new Checkpoints(engine, opened, host);
    this.cache = new ChunkCache(engine.database, store, (failure) => (failure ? this.checkpoints.request() : review()));
    this.compactor = new Compactor(engine, store, {
      hasRoom: () => this.refusal === undefined,
      spareBytes: () => (this.failure === undefined ? this.diskRoom.spareBytes : 0),
      isTidy: () => this.checkpoints.isIdle && !this.checkpoints.isHeld,
      checkpointBytes: () => this.checkpoints.lastWrittenBytes,
      requestCheckpoint: () => this.checkpoints.request(),
      saved: () => this.cache.refit(),
    });
    this.diskRoom = new DiskRoom(folder, settings, {
      dataBytes: () => store.fileBytes + this.checkpoints.fileBytes,
      logBytes: () => files.fileBytes,
      stateBytes: () => this.checkpoints.size,
      unsavedBytes: () => this.cache.unsavedBytes,
    });
    this.room = roomOnDisk(this.diskRoom, engine.database, store, () => CHECKPOINTS_BEHIND * this.workLimit());
    engine.events.on('rows', () => this.compactor.schedule());
    this.entries = new EntryWriter(engine, store);
    this.pulse = new Pulse(engine);
    this.recheck = new Alarm(engine.clock, review);
    this.addMetrics();
    engine.problems.watch(() => this.findings());
  }

  get congestion(): Promise<void> | undefined {
    this.mayBeCongested &&= this.isCongested();
    return this.mayBeCongested ? (this.relief ??= new Signal()).promise : undefined;
  }

  append(entry: Entry): void {
    const { log } = this;
    this.mayBeCongested = true;
    this.work += ENTRY_WORK;
    if (entry.kind === 'commit') for (const { batch } of entry.commit.writes) this.work += batch.length * ROW_WORK;
    else if (entry.kind !== 'note') this.weigh(entry);
    if (this.state === 'closed') this.isComplete = false;
    if (log.isSuspended || !this.isComplete) return;
    const start = log.out.length;
    try {
      this.entries.write(log.out, entry);
    } catch (error) {
      // Half an entry is no entry, and the writer's dictionaries no longer match the log.
      this.requireCheckpoint();
      throw error;
    }
    this.work += log.out.length - start;
    log.appended();
    if (log.out.length > LARGEST_FRAME_BYTES) this.requireCheckpoint();
    else if (this.work > this.workLimit()) this.checkpoints.request();
  }

  requireCheckpoint(): void {
    if (this.state === 'closed') this.isComplete = false;
    this.log.suspend();
    this.checkpoints.request();
  }

  storingAhead(name: string, chunks: readonly Chunk[], use: () => Promise<void>): Promise<void> {
    return this.refusal === undefined ? this.opened.store.savingAhead({ name, chunks }, use) : use();
  }

  backup(): AsyncIterable<Uint8Array> {
    return sendBackup(this.opened.folder, () => this.checkpoints.hold());
  }

  synced(): Promise<void> {
    if (this.state !== 'closed') return this.log.synced();
    return this.isComplete ? Promise.resolve() : Promise.reject(this.notStored());
  }

  /** The files of rows that retention removed go with the next checkpoint, which must be worth its own size. */
  expired(bytes: number): void {
    this.expiredBytes += bytes;
    this.compactor.schedule();
    if (this.refusal || this.expiredBytes > MEBIBYTE + 2 * this.checkpoints.lastWrittenBytes)
      this.checkpoints.request();
  }

  /** Looks at the disk and at what waits for it, and refuses, resumes or relieves senders. */
  review(): void {
    if (this.state !== 'open') return;
    const { engine } = this;
    this.mayBeCongested = true;
    const shortage = this.diskRoom.shortage();
    if (this.diskRoom.hasUnsavedExcess && !this.checkpoints.isWriting) this.checkpoints.request();
    const isDropping = this.makeRoom?.() === true;
    const drops = this.settings.whenFull === 'dropOldest';
    this.isAwaitingRoom = shortage !== undefined && drops && (isDropping || !this.checkpoints.isIdle);
    const refusal = this.failureText() ?? (this.isAwaitingRoom && this.refusal === undefined ? undefined : shortage);
    const hasChanged = (refusal === undefined) !== (this.refusal === undefined);
    this.refusal = refusal;
    if (hasChanged) engine.log(refusal ? 'error' : 'info', refusal ?? 'The disk takes data again.');
    // A checkpoint frees the log, and the files of dropped rows.
    if (hasChanged && refusal && this.work > 0) this.checkpoints.request();
    // The limit can fall, and senders that wait for a shorter log append nothing that would ask for it.
    if (this.work > this.workLimit()) this.checkpoints.request();
    if (refusal || this.isAwaitingRoom || this.diskRoom.hasUnsavedExcess)
      this.recheck.setBy(engine.clock.monotonic() + TICKS_PER_SECOND);
    if (!this.isCongested()) this.relieve();
    this.pulse.schedule();
    this.compactor.review();
  }

  async close(): Promise<void> {
    this.state = 'closing';
    this.pulse.cancel();
    this.recheck.cancel();
    this.relieve();
    try {
      await this.compactor.close();
      await this.cache.close();
      await this.checkpoints.close();
      this.state = 'closed';
      if (!(await this.log.close())) this.isComplete = false;
    } finally {
      await this.opened.unlock();
    }
    this.log.disappoint(this.notStored());
    if (!this.isComplete) throw this.notStored();
  }

  /** Another program can fill the disk while nothing is written here. All who ask at once share one review. */
  private refresh(): void {
    if (this.isFresh) return;
    this.isFresh = true;
    queueMicrotask(() => {
      this.isFresh = false;
    });
    this.review();
  }

  private *findings(): Generator<Finding> {
    const { folder, store } = this.opened;
    this.refresh();
    if (this.refusal !== undefined) yield ['storage', this.refusal];
    else if (this.log.lag > STALL) yield ['storage', `The disk of ${folder.path} is not finishing its writes.`];
    for (const cause of store.faults.values()) yield ['data', cause];
  }

  /** Only a checkpoint frees or moves files, so some entries ask for one in the background. */
  private weigh(entry: PlainEntry): void {
    const { store } = this.opened;
    const inline = chunksIn(entry).filter((chunk) => !store.lasts(chunk));
    if (bytesOfChunks(inline) > LARGEST_INLINE_BYTES) this.requireCheckpoint();
    if (entry.kind === 'definitions' || entry.kind === 'rules') this.work += RESTRUCTURING_WORK;
    if (thinsChunks(entry)) this.compactor.thinned();
    if (entry.kind === 'swap') this.expired(bytesOfChunks(entry.chunks));
    else if (leavesFiles(entry)) this.checkpoints.request();
  }

  /** A large state is written out less often, so that checkpoints never cost more than the log. */
  private workLimit(): number {
    const usual = Math.min(CHECKPOINT_WORK, LOG_SHARE * (this.settings.diskBytes ?? Number.POSITIVE_INFINITY));
    return this.checkpointWork ?? Math.max(usual, 2 * this.checkpoints.lastWrittenBytes);
  }

  private rotate(): LogPosition {
    this.cache.refit();
    if (this.diskRoom.hasUnsavedExcess) this.compactor.sealTails();
    this.entries = new EntryWriter(this.engine, this.opened.store);
    this.workBefore += this.work;
    this.work = 0;
    this.expiredBytes = 0;
    return this.log.rotate();
  }

  private attempted(failure: unknown): void {
    if (failure !== undefined) this.log.disappoint(this.notStored());
    this.review();
  }

  private isCongested(): boolean {
    if (this.refusal !== undefined || this.state !== 'open') return false;
    const isLong = this.work + this.workBefore > CHECKPOINTS_BEHIND * this.workLimit();
    const lacksRoom = this.isAwaitingRoom || this.diskRoom.mayOverflow;
    return isLong || lacksRoom || this.cache.isBehind || this.log.unsyncedBytes > UNSYNCED_BYTES;
  }

  private relieve(): void {
    this.relief?.resolve();
    this.relief = undefined;
  }

  private notStored(): EdgehouseError {
    return new EdgehouseError('unavailable', this.failureText() ?? 'Edgehouse has shut down.');
  }

  private get failure(): unknown {
    return this.log.failure ?? this.checkpoints.failure;
  }

  private failureText(): string | undefined {
    const { failure } = this;
    if (failure === undefined) return undefined;
    const { path } = this.opened.folder;
    return (failure as NodeJS.ErrnoException).code === 'ENOSPC'
      ? `The disk of ${path} is full. Free some space.`
      : `The disk of ${path} cannot be written: ${messageOf(failure)}.`;
  }

  private addMetrics(): void {
    const { log, checkpoints } = this;
    const { store } = this.opened;
    const { metrics } = this.engine;
    metrics.gauge('edgehouse_disk_free_bytes', 'Free space on the disk of the data folder, or under its cap.', () => {
      this.refresh();
      return this.diskRoom.space.free;
    });
    metrics.gauge(
      'edgehouse_disk_data_bytes',
      'The size of the chunk files and the checkpoint.',
      () => store.fileBytes + checkpoints.fileBytes,
    );
    metrics.gauge('edgehouse_disk_log_bytes', 'The size of the log.', () => log.files.fileBytes);
    metrics.gauge(
      'edgehouse_disk_written_bytes_total',
      'Bytes written to the log, to chunk files and to checkpoints.',
      () => log.files.writtenBytes + store.writtenBytes + checkpoints.writtenBytes,
    );
    metrics.gauge('edgehouse_log_syncs_total', 'Syncs of the log.', () => log.files.syncs);
    metrics.gauge('edgehouse_log_unsynced_bytes', 'Bytes of the log that are not yet synced.', () => log.unsyncedBytes);
    metrics.gauge('edgehouse_log_lag_seconds', 'How long the oldest change that is not synced has waited.', () =>
      secondsIn(log.lag),
    );
    metrics.gauge('edgehouse_checkpoints_total', 'Checkpoints that were written.', () => checkpoints.count);
  }
}

function chunksIn(entry: PlainEntry): readonly Chunk[] {
  if (entry.kind === 'swap') return entry.chunks;
  const views = entry.kind === 'definitions' ? entry.views : entry.kind === 'viewRewrite' ? [entry.view] : [];
  return views.flatMap((view) => ('layers' in view ? view.layers.flat().map(({ chunk }) => chunk) : []));
}

function bytesOfChunks(chunks: readonly Chunk[]): number {
  return chunks.reduce((bytes, { summary }) => bytes + summary.byteLength, 0);
}

function thinsChunks(entry: PlainEntry): boolean {
  return entry.kind === 'viewRewrite' || (entry.kind === 'deletion' && entry.ranges.some(({ gone }) => gone));
}

/** Whether it may leave files unused, or in the folder of an old name. */
function leavesFiles(entry: PlainEntry): boolean {
  if (entry.kind !== 'definitions') return entry.kind === 'deletion' || entry.kind === 'viewRewrite';
  const { removed, tables, views } = entry;
  // A view that is cleared is a new one of the same name.
  const hasNewView = views.some((view) => 'layers' in view);
  return removed.tables.length + removed.views.length > 0 || tables.some(({ isEmptied }) => isEmptied) || hasNewView;
}
