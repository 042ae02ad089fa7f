import { setImmediate } from 'node:timers/promises';
import { Alarm } from '../core/alarm.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import { liveImageOf } from '../engine/database/image.js';
import { type BlockStore, BlockWriter, readBlockFile } from './block-store.js';
import { Capture } from './capture.js';
import { SMALLEST_BLOCK_BYTES, writeCheckpoint } from './checkpoint-file.js';
import type { ChunkGroup, ChunkStore } from './chunk-store.js';
import type { DataFolder, FileCopy } from './folder.js';
import type { StorageHost } from './host.js';
import type { LogPosition } from './log-writer.js';
import { chunkGroupsOf } from './memory.js';
import { StateWriter } from './state-writer.js';

const RETRY_DELAY = 3n * TICKS_PER_SECOND;

export interface CheckpointHost {
  /** Called in the turn that captures the state. */
  rotate(): LogPosition;
  /** The checkpoint now lasts. */
  stored(position: LogPosition): void;
  removeLogBefore(segment: number): Promise<void>;
  /** Told after each attempt. */
  attempted(): void;
  /** Told once what a checkpoint has made useless is gone. */
  tidied(): void;
}

export interface CheckpointFiles {
  readonly folder: DataFolder;
  readonly store: ChunkStore;
  readonly blocks: BlockStore;
  /** The size of the file `checkpoint`. */
  readonly checkpointBytes: number;
}

/** A checkpoint and the files that it names, which all stay until it is released. */
export interface HeldCheckpoint {
  readonly files: readonly FileCopy[];
  release(): void;
}

interface Waiter {
  resolve(held: HeldCheckpoint): void;
  reject(error: unknown): void;
}

/** Takes checkpoints one at a time, each captured in one turn and written in the background, and clears up after them. */
export class Checkpoints {
  /** Why the last attempt failed, until one succeeds. */
  failure: unknown;
  writtenBytes = 0;
  /** What the latest one wrote. */
  lastWrittenBytes: number;
  count = 0;
  smallestBlockBytes = SMALLEST_BLOCK_BYTES;
  private ownBytes: number;
  private isRequested = false;
  private isClosed = false;
  private running: Promise<void> | undefined;
  private readonly retry: Alarm;
  private readonly waitsForReaders = new Set<Signal>();
  private tidying: Promise<unknown> = Promise.resolve();
  private untidyCount = 0;
  private readonly waiters: Waiter[] = [];
  private readonly heldBlockFiles = new Set<readonly number[]>();

  constructor(
    private readonly engine: StorageHost,
    private readonly files: CheckpointFiles,
    private readonly host: CheckpointHost,
  ) {
    this.ownBytes = this.lastWrittenBytes = files.checkpointBytes;
    this.retry = new Alarm(engine.clock, () => this.start());
  }

  /** Of the whole state, as the latest one has it. */
  get size(): number {
    return this.ownBytes + this.files.blocks.usedBytes;
  }

  /** With the blocks that are no longer used. */
  get fileBytes(): number {
    return this.ownBytes + this.files.blocks.fileBytes;
  }

  get isWriting(): boolean {
    return this.running !== undefined;
  }

  /** Whether a backup keeps files. */
  get isHeld(): boolean {
    return this.heldBlockFiles.size > 0;
  }

  /** Whether no space is about to be freed. */
  get isIdle(): boolean {
    return !this.running && this.untidyCount === 0;
  }

  /** Requests that come before the capture are served by one checkpoint. */
  request(): void {
    this.isRequested = true;
    if (this.failure === undefined && !this.isClosed) this.start();
  }

  /** Takes a new one, and keeps its files. */
  hold(): Promise<HeldCheckpoint> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new EdgehouseError('unavailable', 'Edgehouse has shut down.');
      this.waiters.push({ resolve, reject });
      this.request();
    });
  }

  /** Takes a last one, even after a failure. */
  async close(): Promise<void> {
    await this.running;
    this.start();
    await this.running;
    this.isClosed = true;
    this.retry.cancel();
    for (const wait of this.waitsForReaders) wait.resolve();
    await this.tidying;
  }

  /** Only for a new folder, before the engine starts. Otherwise, `request` one. */
  async take(waiters: readonly Waiter[] = []): Promise<void> {
    const { folder, store, blocks } = this.files;
    folder.checkHeld();
    const { position, capture } = this.capture();
    const { segment } = position;
    const groups = chunkGroupsOf(this.engine.database);
    const logged = store.loggedSoFar();
    await store.save(groups);
    const writer = new BlockWriter(folder, blocks, segment);
    const { smallestBlockBytes } = this;
    const parts = capture.drain();
    this.ownBytes = await writeCheckpoint(folder, { segment, parts, blocks: writer, smallestBlockBytes });
    blocks.adopt(writer.index);
    store.forgetLogged(logged);
    this.lastWrittenBytes = this.ownBytes + writer.size;
    this.writtenBytes += this.lastWrittenBytes;
    this.count++;
    this.host.stored(position);
    for (const { resolve } of waiters) resolve(this.held(segment, groups));
    await this.host.removeLogBefore(segment);
    await blocks.removeUnused((file) => [...this.heldBlockFiles].some((held) => held.includes(file)));
    this.tidyChunkFiles(groups);
  }

  private start(): void {
    this.running ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      await setImmediate();
      this.isRequested = false;
      const waiters = this.waiters.splice(0);
      try {
        await this.take(waiters);
        this.failure = undefined;
      } catch (error) {
        this.failure = error;
        this.retry.setBy(this.engine.clock.monotonic() + RETRY_DELAY);
        const refusal = new EdgehouseError('unavailable', `A checkpoint cannot be written: ${messageOf(error)}.`);
        for (const { reject } of [...waiters, ...this.waiters.splice(0)]) reject(refusal);
      }
      this.host.attempted();
    } while (this.isRequested && this.failure === undefined);
    this.running = undefined;
  }

  private capture(): { position: LogPosition; capture: Capture } {
    const { engine } = this;
    const { store, blocks } = this.files;
    engine.bindRules();
    const position = this.host.rotate();
    const capture = new Capture((fingerprint) => blocks.blocksOf(fingerprint));
    new StateWriter(capture, (chunk) => store.fileOf(chunk)).state({
      position,
      origin: engine.origin,
      uptime: engine.moment().uptime,
      database: liveImageOf(engine.database),
      rules: engine.rules.save({ isShared: true }),
      ledgers: [...engine.ledgers].map(([name, entries]) => [name, [...entries], engine.ledgerShapeOf(name)]),
    });
    return { position, capture };
  }

  /** Of the one that has just been stored. */
  private held(segment: number, groups: readonly ChunkGroup[]): HeldCheckpoint {
    const { folder, store, blocks } = this.files;
    const own = folder.disk.read(folder.checkpoint);
    const { usedFiles } = blocks;
    const chunks = store.hold(groups);
    const count = this.count;
    this.heldBlockFiles.add(usedFiles);
    const files: FileCopy[] = [
      ...usedFiles.map((file) => readBlockFile(folder, blocks, file)),
      ...chunks.files,
      { path: folder.segments.pathOf(segment), size: 0, read: () => [] },
      { path: folder.checkpoint, size: own.length, read: () => [own] },
    ];
    const release = (): void => {
      chunks.release();
      this.heldBlockFiles.delete(usedFiles);
      // Those since have spared its files.
      if (this.count > count) this.request();
    };
    return { files, release };
  }

  /** Closing ends the wait too. A race with a promise of that would leave a trace on it for each checkpoint. */
  private untilReadersEnd(): Promise<void> {
    const wait = new Signal();
    this.waitsForReaders.add(wait);
    void this.engine.readersDone().then(wait.resolve);
    return wait.promise.finally(() => this.waitsForReaders.delete(wait));
  }

  private tidyChunkFiles(stored: readonly ChunkGroup[]): void {
    const { engine } = this;
    const { store } = this.files;
    const unused = store.filesBeside([...stored, ...chunkGroupsOf(engine.database)]);
    // A query that began before its chunks were dropped still reads them.
    const readers = unused.length > 0 && this.untilReadersEnd();
    this.untidyCount++;
    this.tidying = Promise.all([this.tidying, readers])
      .then(async () => {
        if (unused.length > 0) await store.remove(unused);
        await store.bringHome(stored);
      })
      .catch((error) => engine.log('warn', `A chunk file could not be moved or removed: ${messageOf(error)}`))
      .then(() => setImmediate())
      .then(() => {
        this.untidyCount--;
        this.host.tidied();
      });
  }
}
