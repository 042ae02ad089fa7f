import { basename } from 'node:path';
import { ByteReader } from '../core/bytes.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { TICKS_PER_HOUR, type Ticks } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import { restoreImage } from '../engine/database/image.js';
import { BlockStore } from './block-store.js';
import { FORMAT_VERSION, readCheckpoint } from './checkpoint-file.js';
import type { CheckpointFiles } from './checkpoints.js';
import { ChunkStore } from './chunk-store.js';
import { DiskJournal } from './disk-journal.js';
import { EntryReader } from './entry-codec.js';
import { cutShort, type DataFolder, damagedState } from './folder.js';
import type { StorageHost } from './host.js';
import type { Entry } from './journal.js';
import type { Unlock } from './lock.js';
import { type LogEnd, LogReader } from './log-reader.js';
import type { LogPosition } from './log-writer.js';
import type { RoomSettings } from './settings.js';
import { type ChunkSource, StateReader } from './state-reader.js';
import { SyncMark } from './sync-mark.js';

/** Nothing mends a loss, so it is listed for a while. */
const LOSS_LISTED = TICKS_PER_HOUR;

/** Makes an empty engine. A used folder says who it was, and how long it has run. */
type MakeEngine<Host> = (stored?: { readonly origin: string; readonly uptime: Ticks }) => Host;

/** An engine that has not started, and the journal to start it with. */
export interface Recovered<Host> {
  readonly engine: Host;
  readonly journal: DiskJournal;
}

/** Takes a data folder, new or used, and puts its state into an engine. Nothing in it changes unless that succeeds. */
export async function recover<Host extends StorageHost>(
  folder: DataFolder,
  settings: RoomSettings,
  makeEngine: MakeEngine<Host>,
): Promise<Recovered<Host>> {
  const { disk, path, segments, blocks, tables } = folder;
  let unlock: Unlock | undefined;
  try {
    await disk.makeFolder(path);
    unlock = await folder.lock();
    const sizes = await disk.list(path);
    if (sizes.has(basename(folder.unfinishedBackup))) throw cutShort(folder);
    for (const inner of [segments.folder, blocks.folder, tables]) await disk.makeFolder(inner);
    const checkpointBytes = sizes.get(basename(folder.checkpoint));
    return await (checkpointBytes === undefined
      ? create(folder, settings, makeEngine, unlock)
      : reopen(folder, settings, makeEngine, unlock, checkpointBytes));
  } catch (error) {
    await unlock?.();
    if (error instanceof EdgehouseError) throw error;
    throw new EdgehouseError('failed', `The data folder ${path} cannot be used: ${messageOf(error)}.`);
  }
}

async function create<Host extends StorageHost>(
  folder: DataFolder,
  settings: RoomSettings,
  makeEngine: MakeEngine<Host>,
  unlock: Unlock,
): Promise<Recovered<Host>> {
  const store = await ChunkStore.open(folder);
  const sizes = [...(await folder.segments.sizes()).values(), store.fileBytes];
  if (sizes.some((size) => size > 0)) throw damagedState(folder.checkpoint, 'is missing');
  await folder.disk.remove(folder.syncMark);
  const engine = makeEngine();
  const position = { segment: 0, sequence: 0 };
  const mark = await SyncMark.open(folder, engine.clock);
  const blocks = await BlockStore.open(folder);
  const journal = new DiskJournal(engine, settings, {
    folder,
    store,
    blocks,
    mark,
    unlock,
    position,
    checkpointBytes: 0,
    logSizes: new Map(),
  });
  await journal.checkpoints.take();
  return { engine, journal };
}

async function reopen<Host extends StorageHost>(
  folder: DataFolder,
  settings: RoomSettings,
  makeEngine: MakeEngine<Host>,
  unlock: Unlock,
  checkpointBytes: number,
): Promise<Recovered<Host>> {
  const store = await ChunkStore.open(folder);
  const blocks = await BlockStore.open(folder);
  const { engine, format, position } = restore({ folder, store, blocks }, makeEngine);
  const log = await LogReader.open(folder, position);
  let entries = 0;
  for (const entry of entriesOf(log, engine.database, store)) {
    engine.apply(entry);
    entries++;
  }
  // A process that was killed may have left the checkpoint's name only in the cache.
  for (const path of [folder.path, folder.segments.folder]) await folder.disk.syncFolder(path);
  const end = await log.finish();
  reportEnd(end, folder, engine);
  const logSizes = await folder.segments.sizes();
  for (const path of store.lost) engine.log('warn', `Going on without the rows of ${path}.`, { path });
  const mark = await SyncMark.open(folder, engine.clock);
  const journal = new DiskJournal(engine, settings, {
    folder,
    store,
    blocks,
    mark,
    unlock,
    position: end.next,
    checkpointBytes,
    logSizes,
  });
  // Nothing is logged in a newer format than the checkpoint names, so an older release refuses the folder by name.
  if (format < FORMAT_VERSION) journal.requireCheckpoint();
  else if (entries > 0 || store.lost.length > 0) journal.checkpoints.request();
  return { engine, journal };
}

/** Apart from `reopen`, so that what was read is let go before the log is. */
function restore<Host extends StorageHost>(
  { folder, store, blocks }: Omit<CheckpointFiles, 'checkpointBytes'>,
  makeEngine: MakeEngine<Host>,
): { engine: Host; format: number; position: LogPosition } {
  const checkpoint = readCheckpoint(folder);
  const { origin, uptime, position, database, rules, ledgers } = StateReader.ofCheckpoint(store, checkpoint.stretches);
  store.checkNewest();
  blocks.adopt(checkpoint.blocks);
  const engine = makeEngine({ origin, uptime });
  restoreImage(engine.database, database);
  engine.restoreRules(rules);
  for (const [name, entries] of ledgers) engine.ledgers.set(name, new Map(entries));
  return { engine, format: checkpoint.format, position };
}

/** Claims only what is known: without the mark's word, a torn write and a destroyed end look alike. */
function reportEnd({ torn, lostFrames }: LogEnd, folder: DataFolder, engine: StorageHost): void {
  if (torn) {
    const { bytes, path, keptAt } = torn;
    const kept = keptAt === undefined ? 'The disk did not take a copy of them.' : `They are kept in ${keptAt}.`;
    const cause =
      lostFrames > 0
        ? ''
        : ' A crash or a power cut in the middle of a write leaves such a tail, and so does damage to the file, which loses rows.';
    engine.log('warn', `Cut a torn tail of ${bytes} bytes from ${path}. ${kept}${cause}`, { ...torn });
  }
  if (lostFrames === 0) return;
  const writes = lostFrames === 1 ? '1 write' : `${lostFrames} writes`;
  const cause = `The log in ${folder.path} lacked ${writes} that had been synced, so acknowledged messages may be lost. Check the disk.`;
  const until = engine.lastUptime + LOSS_LISTED;
  engine.log('error', cause);
  engine.problems.watch(() => (engine.moment().uptime < until ? [['log', cause, { isLoss: true }]] : []));
}

/** Each entry's batches are valid until the next is asked for. */
export function* entriesOf(log: LogReader, database: Database, store: ChunkSource): Generator<Entry> {
  for (const payloads of log.segments()) {
    const reader = new EntryReader(database, store);
    for (const payload of payloads) {
      for (const from = new ByteReader(payload); !from.isDone; ) yield reader.read(from);
    }
  }
}
