import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { Chunk } from '../engine/database/chunk.js';
import { restoreImage } from '../engine/database/image.js';
import { redefine } from '../engine/database/redefinition.js';
import { readCheckpoint } from '../storage/checkpoint-file.js';
import { nodeDisk } from '../storage/disk.js';
import { cutShort, DataFolder } from '../storage/folder.js';
import { LogReader } from '../storage/log-reader.js';
import { entriesOf } from '../storage/recovery.js';
import { type ChunkSource, StateReader } from '../storage/state-reader.js';
import { Engine } from './engine.js';

/** A running server may take a checkpoint and remove the log between two reads. */
const ATTEMPTS = 3;

const UNREAD_CHUNKS: ChunkSource = {
  restore: (_table, summary) => Object.assign(new Chunk(summary, notRead), { hasFile: true }),
};

function notRead(): never {
  throw new Error('Only the definitions of this folder were read.');
}

/**
 * An engine to try a project on, with a data folder's definitions and ledgers, or nothing if the folder has no data.
 * It takes no lock and writes nothing, so a server may be running there.
 */
export async function readStoredSchema(path: string): Promise<Engine | undefined> {
  const folder = new DataFolder(nodeDisk, resolve(path));
  for (let attempt = 1; ; attempt++) {
    try {
      return await read(folder);
    } catch (error) {
      if (attempt < ATTEMPTS) continue;
      if (error instanceof EdgehouseError) throw error;
      const { code, path: missing } = error as NodeJS.ErrnoException;
      if (code === 'ENOENT' && missing === folder.checkpoint) return undefined;
      throw new EdgehouseError('failed', `The data folder ${folder.path} cannot be read: ${messageOf(error)}.`);
    }
  }
}

/** Of the log, it applies only the definitions and the ledgers' notes. */
async function read(folder: DataFolder): Promise<Engine> {
  if (existsSync(folder.unfinishedBackup)) throw cutShort(folder);
  const state = StateReader.ofCheckpoint(UNREAD_CHUNKS, readCheckpoint(folder).stretches);
  const engine = new Engine();
  const builtIn = [...engine.database.tables.values()];
  restoreImage(engine.database, state.database);
  for (const [name, entries] of state.ledgers) engine.ledgers.set(name, new Map(entries));
  for (const entry of entriesOf(await LogReader.open(folder, state.position), engine.database, UNREAD_CHUNKS)) {
    if (entry.kind === 'note' || entry.kind === 'swap') engine.apply(entry);
    if (entry.kind !== 'definitions') continue;
    redefine(engine.database, entry);
    engine.database.relink();
  }
  // A start brings these up to date, if an earlier release stored them.
  for (const table of builtIn) engine.database.tables.set(table.name, table);
  engine.database.relink();
  return engine;
}
