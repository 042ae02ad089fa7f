import { resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import { megabytes } from '../core/limits.js';
import { SEALING_IN_MEMORY, type SealingLimits } from '../engine/database/sealed/piece.js';
import { type Disk, nodeDisk } from '../storage/disk.js';
import { DataFolder } from '../storage/folder.js';
import { defaultMemoryBytes, MemoryBudget, queryBytesOf, sealingOf } from '../storage/memory.js';
import { recover } from '../storage/recovery.js';
import { Retention } from '../storage/retention.js';
import { type RoomSettings, SMALLEST_DISK_BYTES, SMALLEST_MEMORY_BYTES } from '../storage/settings.js';
import { ViewKeeper } from '../storage/view-keeper.js';
import { DeadLetterRetention } from './dead-letters/retention.js';
import { Engine, type EngineOptions } from './engine.js';
import { watchRoom } from './running-out.js';

export interface OpenOptions extends Pick<EngineOptions, 'clock' | 'random' | 'log' | 'origin'> {
  /** Where the data lasts. Without it, the engine keeps everything in memory. */
  readonly dataDir?: string;
  /** The memory budget. The default suits the machine. */
  readonly memoryBytes?: number;
  readonly room?: RoomSettings;
  readonly disk?: Disk;
  /** Lets a short simulation meet checkpoints that a long log brings about. */
  readonly checkpointWork?: number;
  /** Lets it meet blocks too. */
  readonly smallestBlockBytes?: number;
  /** Lets a short test meet the sealing of views. */
  readonly sealing?: Partial<SealingLimits>;
}

/** A running engine, with whatever the folder held. */
export async function openEngine(options: OpenOptions = {}): Promise<Engine> {
  const { clock, random, log, origin } = options;
  const { dataDir, room = {}, disk = nodeDisk, memoryBytes = defaultMemoryBytes() } = options;
  if (!(memoryBytes >= SMALLEST_MEMORY_BYTES)) {
    throw invalid(`The memory budget is in bytes, and must be at least ${megabytes(SMALLEST_MEMORY_BYTES)}.`);
  }
  if (!((room.diskBytes ?? SMALLEST_DISK_BYTES) >= SMALLEST_DISK_BYTES)) {
    throw invalid(`The size of the data folder is in bytes, and must be at least ${megabytes(SMALLEST_DISK_BYTES)}.`);
  }
  if (dataDir === '') throw invalid('The data folder has an empty name. Leave it out to keep everything in memory.');
  const sealing = { ...(dataDir === undefined ? SEALING_IN_MEMORY : sealingOf(memoryBytes)), ...options.sealing };
  const settings = { clock, random, log, origin, sealing, queryBytes: queryBytesOf(memoryBytes) };
  const { engine, journal } =
    dataDir === undefined
      ? { engine: new Engine(settings), journal: undefined }
      : await recover(new DataFolder(disk, resolve(dataDir)), room, (stored) => new Engine({ ...settings, ...stored }));
  if (journal) journal.checkpointWork = options.checkpointWork;
  if (journal && options.smallestBlockBytes) journal.checkpoints.smallestBlockBytes = options.smallestBlockBytes;
  // The views may have been stored under a larger budget, or by a release that kept them whole in memory.
  void engine.database.fitViews(engine.moment());
  const memory = new MemoryBudget(engine, memoryBytes, journal?.cache);
  engine.start(journal, memory);
  journal?.compactor.start();
  engine.problems.watch(() => (memory.refusal === undefined ? [] : [['memory', memory.refusal]]));
  new DeadLetterRetention(engine, journal && (() => journal.diskRoom.measure()));
  const removed = (bytes: number): void => {
    memory.measure();
    journal?.expired(bytes);
  };
  const added = (): Promise<void> | undefined => {
    memory.measure();
    return journal?.congestion;
  };
  const keeper = new ViewKeeper(engine, { added, removed });
  new Retention(engine, keeper, removed);
  watchRoom(engine, room, { memory, journal, keeper });
  journal?.review();
  memory.measure();
  const help = "Rows that were older than their object's newest, and so counted only as presence.";
  engine.metrics.gauge('edgehouse_late_rows_total', help, () =>
    engine.rules.list().map(({ name, lateRows }) => ({ labels: { rule: name }, value: lateRows })),
  );
  return engine;
}
