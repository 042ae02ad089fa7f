import { Alarm } from '../core/alarm.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Finding } from '../health/problems.js';
import { Checkpoints } from './checkpoints.js';
import { ChunkCache } from './chunk-cache.js';
import type { ChunkStore } from './chunk-store.js';
import { Compactor } from './compactor.js';
import type { Space } from './disk.js';
import { EntryWriter } from './entry-codec.js';
import type { DataFolder } from './folder.js';
import { addGauge, MEGABYTE, megabytes } from './gauge.js';
import type { StorageHost } from './host.js';
import type { Entry, Journal } from './journal.js';
import type { Unlock } from './lock.js';
import { type LogPosition, LogWriter } from './log-writer.js';
import { Pulse } from './pulse.js';
import { SegmentWriter } from './segment-writer.js';
import type { SyncMark } from './sync-mark.js';

/** What it takes to replay the log is counted in bytes, with a row and an entry each counting for some more. */
const CHECKPOINT_WORK = 24 * MEGABYTE;
const ROW_WORK = 16;
const ENTRY_WORK = 256;
/** Senders wait when the log is this many checkpoints long, so that a restart stays short. */
const CHECKPOINTS_BEHIND = 2;
const UNSYNCED_BYTES = 16 * MEGABYTE;
/** A turn that logs more than this is stored by a checkpoint instead. */
const LARGEST_FRAME_BYTES = 64 * MEGABYTE;
/** Left free for rows that are under way, and for others. On a small disk it is a tenth. */
const DISK_MARGIN_BYTES = 64 * MEGABYTE;

/** A write that takes this long is not slow, but stuck. */
const STALL = 30n * TICKS_PER_SECOND;

export interface OpenedFolder {
  readonly folder: DataFolder;
  readonly store: ChunkStore;
  readonly mark: SyncMark;
  readonly unlock: Unlock;
  /** Where the log goes on. */
  readonly position: LogPosition;
  readonly checkpointBytes: number;
}

/** The log and its checkpoints, and the room that they need. */
export class DiskJournal implements Journal {
  refusal: string | undefined;
  /** In place of the work after which a checkpoint is due. */
  checkpointWork: number | undefined;
  readonly checkpoints: Checkpoints;
  readonly cache: ChunkCache;
  readonly compactor: Compactor;
  private readonly log: LogWriter;
  private readonly pulse: Pulse;
  private readonly recheck: Alarm;
  private entries: EntryWriter;
  /** Since the last checkpoint was captured, and from the one before that until it is stored. */
  private work = 0;
  private workBefore = 0;
  private expiredBytes = 0;
  private freeBytes = 0;
  private relief: Signal | undefined;
  private state: 'open' | 'closing' | 'closed' = 'open';
  private isComplete = true;

  constructor(
    private readonly engine: StorageHost,
    private readonly opened: OpenedFolder,
  ) {
    const { folder, store, mark, position, checkpointBytes } = opened;
    const review = (): void => this.review();
    const files = new SegmentWriter(folder, engine.clock);
    this.log = new LogWriter(files, mark, engine.clock, position, () => this.attempted(this.log.failure));
    const host = {
      rotate: () => this.rotate(),
      stored: (stored: LogPosition) => {
        this.workBefore = 0;
        this.log.supersede(stored);
        this.cache.refit();
      },
      attempted: () => this.attempted(this.log.hasGap ? this.checkpoints.failure : undefined),
    };
    this.checkpoints = new Checkpoints(engine, folder, store, host, checkpointBytes);
    this.cache = new ChunkCache(engine.database, store, (failure) => (failure ? this.checkpoints.request() : review()));
    this.compactor = new Compactor(engine, store, {
      hasRoom: () => this.refusal === undefined,
      checkpointBytes: () => this.checkpoints.size,
      requestCheckpoint: () => this.checkpoints.request(),
      saved: () => this.cache.refit(),
    });
    engine.events.on('rows', () => this.compactor.schedule());
    this.entries = new EntryWriter(engine);
    this.pulse = new Pulse(engine);
    this.recheck = new Alarm(engine.clock, review);
    this.addMetrics();
    engine.problems.watch(() => this.findings());
  }

  get congestion(): Promise<void> | undefined {
    return this.isCongested() ? (this.relief ??= new Signal()).promise : undefined;
  }

  append(entry: Entry): void {
    const { log } = this;
    this.work += ENTRY_WORK;
    if (entry.kind === 'commit') for (const { batch } of entry.commit.writes) this.work += batch.length * ROW_WORK;
    if (this.state === 'closed') this.isComplete = false;
    if (log.isSuspended || !this.isComplete) return;
    const start = log.out.length;
    try {
      this.entries.write(log.out, entry);
    } catch (error) {
      // Half an entry is no entry, and the writer's dictionaries no longer match the log.
      this.restructured();
      throw error;
    }
    this.work += log.out.length - start;
    log.appended();
    if (log.out.length > LARGEST_FRAME_BYTES) this.restructured();
    else if (this.work > this.workLimit()) this.checkpoints.request();
  }

  restructured(): void {
    if (this.state === 'closed') this.isComplete = false;
    this.log.suspend();
    this.checkpoints.request();
  }

  storingAhead(name: string, chunks: readonly Chunk[], use: () => Promise<void>): Promise<void> {
    return this.refusal === undefined ? this.opened.store.savingAhead({ name, chunks }, use) : use();
  }

  synced(): Promise<void> {
    if (this.state !== 'closed') return this.log.synced();
    return this.isComplete ? Promise.resolve() : Promise.reject(this.notStored());
  }

  /** The files of rows that retention removed go with the next checkpoint, which must be worth its own size. */
  expired(bytes: number): void {
    this.expiredBytes += bytes;
    this.compactor.schedule();
    if (this.refusal || this.expiredBytes > MEGABYTE + 2 * this.checkpoints.size) this.checkpoints.request();
  }

  /** Looks at the disk and at what waits for it, and refuses, resumes or relieves senders. */
  review(): void {
    if (this.state !== 'open') return;
    const { engine } = this;
    const refusal = this.failureText() ?? this.shortageText();
    const hasChanged = (refusal === undefined) !== (this.refusal === undefined);
    this.refusal = refusal;
    if (hasChanged) engine.log(refusal ? 'error' : 'info', refusal ?? 'The disk takes data again.');
    // A checkpoint frees the log, and the files of dropped rows.
    if (hasChanged && refusal && this.work > 0) this.checkpoints.request();
    if (refusal) this.recheck.setBy(engine.clock.monotonic() + TICKS_PER_SECOND);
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

  private *findings(): Generator<Finding> {
    const { folder, store } = this.opened;
    // Another program can fill the disk while nothing is written here.
    this.review();
    if (this.refusal !== undefined) yield ['storage', this.refusal];
    else if (this.log.lag > STALL) yield ['storage', `The disk of ${folder.path} is not finishing its writes.`];
    for (const cause of store.faults.values()) yield ['data', cause];
  }

  /** A large state is written out less often, so that checkpoints never cost more than the log. */
  private workLimit(): number {
    return this.checkpointWork ?? Math.max(CHECKPOINT_WORK, 2 * this.checkpoints.size);
  }

  private rotate(): LogPosition {
    this.entries = new EntryWriter(this.engine);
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
    return isLong || this.cache.isBehind || this.log.unsyncedBytes > UNSYNCED_BYTES;
  }

  private relieve(): void {
    this.relief?.resolve();
    this.relief = undefined;
  }

  private notStored(): EdgehouseError {
    return new EdgehouseError('unavailable', this.failureText() ?? 'Edgehouse has shut down.');
  }

  private failureText(): string | undefined {
    const failure = this.log.failure ?? this.checkpoints.failure;
    if (failure === undefined) return undefined;
    const { path } = this.opened.folder;
    return (failure as NodeJS.ErrnoException).code === 'ENOSPC'
      ? `The disk of ${path} is full. Free some space.`
      : `The disk of ${path} cannot be written: ${messageOf(failure)}.`;
  }

  private shortageText(): string | undefined {
    const { disk, path } = this.opened.folder;
    let space: Space;
    try {
      this.opened.folder.checkHeld();
      space = disk.space(path);
    } catch (error) {
      return `The data folder ${path} cannot be reached: ${messageOf(error)}.`;
    }
    const { free, total } = space;
    this.freeBytes = free;
    const reserve = Math.min(DISK_MARGIN_BYTES, total / 10) + 2 * this.checkpoints.size + this.cache.unsavedBytes;
    // Some network file systems give no size.
    if (free >= reserve || total === 0) return undefined;
    return (
      `The disk of ${path} is nearly full: ${megabytes(free)} are free, and ${megabytes(reserve)} are kept for ` +
      'checkpoints. Free some space, or set a retention policy.'
    );
  }

  private addMetrics(): void {
    const { log, checkpoints } = this;
    const { store } = this.opened;
    const add = addGauge.bind(undefined, this.engine.metrics);
    add('disk_free_bytes', 'Free space on the disk of the data folder.', () => {
      this.review();
      return this.freeBytes;
    });
    add('disk_data_bytes', 'The size of the chunk files and the checkpoint.', () => store.fileBytes + checkpoints.size);
    add(
      'disk_written_bytes_total',
      'Bytes written to the log, to chunk files and to checkpoints.',
      () => log.files.writtenBytes + store.writtenBytes + checkpoints.writtenBytes,
    );
    add('log_syncs_total', 'Syncs of the log.', () => log.files.syncs);
    add('log_unsynced_bytes', 'Bytes of the log that are not yet synced.', () => log.unsyncedBytes);
    add(
      'log_lag_seconds',
      'How long the oldest change that is not synced has waited.',
      () => Number(log.lag) / Number(TICKS_PER_SECOND),
    );
    add('checkpoints_total', 'Checkpoints that were written.', () => checkpoints.count);
  }
}
