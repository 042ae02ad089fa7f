import { limits } from '../core/limits.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Database } from '../engine/database/database.js';
import type { ChunkStore } from './chunk-store.js';
import { chunkGroupsOf, type Spill, tailBytesOf } from './memory.js';

/** Decides which chunks stay in memory. A chunk can leave only once it has a file. */
export class ChunkCache implements Spill {
  /** The memory of the chunks that have no file yet, and of the tails that will need one. */
  unsavedBytes = 0;
  isBehind = false;
  private allowance = Number.POSITIVE_INFINITY;
  private backlogBytes = 0;
  private saving: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly store: ChunkStore,
    /** Told when chunks have been written to make room, or could not be. */
    private readonly onSaved: (failure?: unknown) => void,
  ) {}

  fit(allowance: number, backlogBytes: number): number {
    const { store } = this;
    const chunks = chunkGroupsOf(this.database).flatMap((group) =>
      group.chunks.filter((chunk) => store.isInMemory(chunk)),
    );
    const unsaved = chunks.filter((chunk) => !store.fileOf(chunk));
    let bytes = this.bytesOf(chunks);
    if (bytes > allowance) bytes -= store.evict(chunks, bytes - allowance);
    store.room = allowance - bytes;
    this.allowance = allowance;
    this.backlogBytes = backlogBytes;
    this.unsavedBytes = this.bytesOf(unsaved);
    for (const { rows } of this.database.tables.values())
      if (rows.tail.length > 0) this.unsavedBytes += tailBytesOf(rows.tail);
    this.isBehind = bytes > allowance + backlogBytes;
    // A full chunk is compressed beside the rows that follow it, and not left for a checkpoint or a stop to wait for.
    const isDue = bytes > allowance || unsaved.some(({ summary }) => summary.length === limits.chunkRows);
    if (isDue && !this.isClosed) this.saving ??= this.save();
    return bytes + store.passingBytes;
  }

  /** To be called when chunks have got their files. */
  refit(): void {
    this.fit(this.allowance, this.backlogBytes);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.saving;
  }

  private async save(): Promise<void> {
    const failure = await this.store.save(chunkGroupsOf(this.database)).catch((error: unknown) => error);
    this.saving = undefined;
    if (failure === undefined) this.refit();
    this.onSaved(failure);
  }

  private bytesOf(chunks: readonly Chunk[]): number {
    return chunks.reduce((bytes, chunk) => bytes + this.store.bytesOf(chunk), 0);
  }
}
