import { setImmediate } from 'node:timers/promises';
import { Alarm } from '../core/alarm.js';
import { messageOf } from '../core/errors.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import { imageOf } from '../engine/database/image.js';
import { writeCheckpoint } from './checkpoint-file.js';
import type { ChunkGroup, ChunkStore } from './chunk-store.js';
import type { DataFolder } from './folder.js';
import type { StorageHost } from './host.js';
import type { LogPosition } from './log-writer.js';
import { chunkGroupsOf } from './memory.js';
import { type State, StateWriter } from './state-codec.js';

const RETRY_DELAY = 3n * TICKS_PER_SECOND;

export interface CheckpointHost {
  /** Called in the turn that captures the state. */
  rotate(): LogPosition;
  /** The checkpoint now lasts. */
  stored(position: LogPosition): void;
  /** Told after each attempt. */
  attempted(): void;
}

/** Takes checkpoints one at a time, each captured in one turn and written in the background, and clears up after them. */
export class Checkpoints {
  /** Why the last attempt failed, until one succeeds. */
  failure: unknown;
  writtenBytes = 0;
  count = 0;
  private isRequested = false;
  private isClosed = false;
  private running: Promise<void> | undefined;
  private readonly retry: Alarm;
  private readonly closing = new Signal();
  private tidying: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly engine: StorageHost,
    private readonly folder: DataFolder,
    private readonly store: ChunkStore,
    private readonly host: CheckpointHost,
    /** Of the latest checkpoint file. */
    public size: number,
  ) {
    this.retry = new Alarm(engine.clock, () => this.start());
  }

  /** Requests that come before the capture are served by one checkpoint. */
  request(): void {
    this.isRequested = true;
    if (this.failure === undefined && !this.isClosed) this.start();
  }

  /** Takes a last one, even after a failure. */
  async close(): Promise<void> {
    await this.running;
    this.start();
    await this.running;
    this.isClosed = true;
    this.retry.cancel();
    this.closing.resolve();
    await this.tidying;
  }

  /** Only for a new folder, before the engine starts. Otherwise, `request` one. */
  async take(): Promise<void> {
    const { engine, folder, store } = this;
    folder.checkHeld();
    const state = this.capture();
    const groups = chunkGroupsOf(engine.database);
    await store.save(groups);
    const { segment } = state.position;
    this.size = await writeCheckpoint(folder, segment, (out) => new StateWriter(out, store).state(state));
    this.writtenBytes += this.size;
    this.count++;
    this.host.stored(state.position);
    for (const number of (await folder.segments.sizes()).keys()) {
      if (number < segment) await folder.disk.remove(folder.segments.pathOf(number));
    }
    this.tidyChunkFiles(groups);
  }

  private start(): void {
    this.running ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      await setImmediate();
      this.isRequested = false;
      try {
        await this.take();
        this.failure = undefined;
      } catch (error) {
        this.failure = error;
        this.retry.setBy(this.engine.clock.monotonic() + RETRY_DELAY);
      }
      this.host.attempted();
    } while (this.isRequested && this.failure === undefined);
    this.running = undefined;
  }

  private capture(): State {
    this.engine.bindRules();
    const { database, rules, ledgers, origin } = this.engine;
    return {
      origin,
      uptime: this.engine.moment().uptime,
      database: imageOf(database),
      rules: rules.save(),
      ledgers: [...ledgers].map(([name, entries]) => [name, [...entries]]),
      position: this.host.rotate(),
    };
  }

  private tidyChunkFiles(stored: readonly ChunkGroup[]): void {
    const { engine, store } = this;
    const unused = store.filesBeside([...stored, ...chunkGroupsOf(engine.database)]);
    // A query that began before its chunks were dropped still reads them.
    const readers = unused.length > 0 && Promise.race([engine.readersDone(), this.closing.promise]);
    this.tidying = Promise.all([this.tidying, readers])
      .then(async () => {
        if (unused.length > 0) await store.remove(unused);
        await store.bringHome(stored);
      })
      .catch((error) => engine.log('warn', `A chunk file could not be moved or removed: ${messageOf(error)}`));
  }
}
