import { EdgehouseError, messageOf } from '../../core/errors.js';
import { restoreImage } from '../../engine/database/image.js';
import { ByteReader } from '../../storage/bytes.js';
import { damagedCheckpoint, readCheckpoint } from '../../storage/checkpoint-file.js';
import { ChunkStore } from '../../storage/chunk-store.js';
import type { DataFolder } from '../../storage/folder.js';
import type { Unlock } from '../../storage/lock.js';
import { LogReader } from '../../storage/log-reader.js';
import { Engine, type EngineOptions } from '../engine.js';
import { DiskJournal } from './disk-journal.js';
import { EntryReader } from './entry-codec.js';
import { StateReader } from './state-codec.js';

/** An engine that has not started, and the journal to start it with. */
export interface Recovered {
  readonly engine: Engine;
  readonly journal: DiskJournal;
}

/** Takes a data folder, new or used, and puts its state into an engine. Nothing in it changes unless that succeeds. */
export async function recover(folder: DataFolder, options: EngineOptions): Promise<Recovered> {
  const { disk, path, segments, chunks } = folder;
  let unlock: Unlock | undefined;
  try {
    await disk.makeFolder(path);
    unlock = await folder.lock();
    for (const inner of [segments, chunks]) await disk.makeFolder(inner.folder);
    const checkpointBytes = (await disk.list(path)).get('checkpoint');
    return await (checkpointBytes === undefined
      ? create(folder, options, unlock)
      : reopen(folder, options, unlock, checkpointBytes));
  } catch (error) {
    await unlock?.();
    if (error instanceof EdgehouseError) throw error;
    throw new EdgehouseError('failed', `The data folder ${path} cannot be used: ${messageOf(error)}.`);
  }
}

async function create(folder: DataFolder, options: EngineOptions, unlock: Unlock): Promise<Recovered> {
  const sizes = [...(await folder.segments.sizes()).values(), ...(await folder.chunks.sizes()).values()];
  if (sizes.some((size) => size > 0)) throw damagedCheckpoint(folder, 'is missing');
  const store = await ChunkStore.open(folder);
  const engine = new Engine(options);
  const position = { segment: 0, sequence: 0 };
  const journal = new DiskJournal(engine, { folder, store, unlock, position, checkpointBytes: 0 });
  await journal.checkpoints.take();
  return { engine, journal };
}

async function reopen(
  folder: DataFolder,
  options: EngineOptions,
  unlock: Unlock,
  checkpointBytes: number,
): Promise<Recovered> {
  const store = await ChunkStore.open(folder);
  const state = new StateReader(readCheckpoint(folder), store).state();
  store.checkNewest();
  const engine = new Engine({ ...options, origin: state.origin, uptime: state.uptime });
  restoreImage(engine.database, state.database);
  engine.restoreRules(state.rules);
  for (const [name, entries] of state.ledgers) engine.ledgers.set(name, new Map(entries));
  const log = await LogReader.open(folder, state.position);
  const entries = replay(log, engine);
  // A process that was killed may have left the checkpoint's name only in the cache.
  for (const path of [folder.path, folder.segments.folder]) await folder.disk.syncFolder(path);
  const { next: position, torn } = await log.finish();
  if (torn) {
    const cause = 'as a crash or a power cut leaves it. Nothing in it had been acknowledged';
    engine.log('warn', `Cut a torn tail of ${torn.bytes} bytes from ${torn.path}, ${cause}.`, { ...torn });
  }
  for (const path of store.lost) engine.log('warn', `Going on without the rows of ${path}.`, { path });
  const journal = new DiskJournal(engine, { folder, store, unlock, position, checkpointBytes });
  if (entries > 0 || store.lost.length > 0) journal.checkpoints.request();
  return { engine, journal };
}

/** Gives the number of entries. */
function replay(log: LogReader, engine: Engine): number {
  let count = 0;
  for (const payloads of log.segments()) {
    const reader = new EntryReader(engine.database);
    for (const payload of payloads) {
      for (const from = new ByteReader(payload); !from.isDone; count++) engine.apply(reader.read(from));
    }
  }
  return count;
}
