import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import type { BatchBuilder } from '../columns/builder.js';
import { bytesPerValue } from '../columns/column.js';
import { limits, MEBIBYTE, megabytes } from '../core/limits.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Database } from '../engine/database/database.js';
import { bytesOf, piecesOf, SEALING_IN_MEMORY, type SealingLimits } from '../engine/database/sealed/piece.js';
import { Table } from '../engine/database/table.js';
import type { ChunkGroup } from './chunk-store.js';
import type { StorageHost } from './host.js';
import type { BackPressure } from './journal.js';
import type { Room } from './room.js';

const SMALLEST_QUERY_BYTES = 64 * MEBIBYTE;
/** The part of the budget that stored data takes when a disk has the rest. Queries and garbage need the other part. */
const CACHE_SHARE = 0.5;
/** Chunks that have left the cache take about this much until they are collected. It counts for up to half the share. */
const EVICTED_BYTES = 16 * MEBIBYTE;
/** Chunks that wait to be compressed may take this much beyond their allowance, or half the share. */
const BACKLOG_BYTES = 16 * MEBIBYTE;
/** Tails may always take this much together, and this part of what views leave of the budget. */
const LEAST_TAIL_BYTES = 256 * 1024;
const LEAST_TAIL_SHARE = 0.25;
/** More than a column counts for when it is new. */
const EMPTY_VECTOR_BYTES = 64;
/** Memory is measured again after this many rows, with each batch counting for `BATCH_WEIGHT` more. */
const MEASURING_ROWS = 2048;
const BATCH_WEIGHT = 8;
/** Rules and policies have many small parts, and are measured only in one of so many times. */
const THOROUGH_EVERY = 16;
/** The hot groups of views take this part of the budget, up to a size that is sealed without a long stall. */
const HOT_SHARE = 1 / 8;
const MOST_HOT_BYTES = 64 * MEBIBYTE;
const QUIET_BYTES = 2 * MEBIBYTE;

/**
 * A quarter of the machine or of the process's cgroup. Data lies in buffers, outside V8's heap, but whoever limits the
 * heap wants a small process, so the budget is no larger than that.
 */
export function defaultMemoryBytes(): number {
  const available = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.floor(Math.min(available / 4, getHeapStatistics().heap_size_limit));
}

/** What all running queries may hold together. */
export function queryBytesOf(budget: number): number {
  return Math.min(Math.max(budget / 2, SMALLEST_QUERY_BYTES), limits.queryBytes);
}

/** When views seal their groups, where a disk takes the pieces. */
export function sealingOf(budget: number): SealingLimits {
  return { ...SEALING_IN_MEMORY, hotBytes: Math.min(budget * HOT_SHARE, MOST_HOT_BYTES), quietBytes: QUIET_BYTES };
}

/** The name of the folder of a view's pieces. They hold states and not rows, so it must not look like a table's. */
export function piecesNameOf(view: string): string {
  return `${view}-states`;
}

/** Every chunk that needs a file. */
export function chunkGroupsOf({ tables, views, backfilling }: Database): ChunkGroup[] {
  const groupOf = (name: string, chunks: readonly Chunk[]): ChunkGroup => ({
    name,
    chunks: chunks.map(({ stored }) => stored),
  });
  return [
    ...[...tables.values()].map(({ name, rows }) => groupOf(name, rows.chunks)),
    ...[...views.values(), ...backfilling].map(({ name, chunks }) => groupOf(piecesNameOf(name), chunks)),
  ];
}

/** Where chunks go when memory is short. */
export interface Spill {
  /**
   * Brings the chunks in memory down to an allowance, at once or soon, and gives what they take now.
   * Senders wait while more than `backlogBytes` beyond it have no file yet.
   */
  fit(allowance: number, backlogBytes: number): number;
}

/** Keeps tables, views and what rules and policies remember within a budget: by moving chunks to disk or, where that cannot be, by refusing rows. */
export class MemoryBudget implements BackPressure {
  refusal: string | undefined;
  /** Waiting for the disk is the journal's congestion. */
  readonly congestion = undefined;
  readonly room: Room;
  /** Set without a data folder. It may drop rows, so it is called between commits. */
  makeRoom: (() => boolean) | undefined;
  private usedBytes = 0;
  /** What cannot leave memory. */
  private fixedBytes = 0;
  private viewBytes = 0;
  private mustMakeRoom = false;
  private rowsUntilMeasuring = 0;
  private measurings = 0;
  private ruleAndPolicyBytes = 0;
  private mustSeal = false;

  constructor(
    private readonly engine: StorageHost,
    private readonly bytes: number,
    private readonly spill?: Spill,
  ) {
    const { events, metrics } = engine;
    const bytesOfChunk = ({ summary }: Chunk): number => (spill ? 0 : summary.byteLength);
    this.room = {
      name: `The memory budget of ${megabytes(bytes)}`,
      remedy: spill
        ? 'It holds the indexes of the tables that views join, and views that do not work. Raise `memory`.'
        : 'Set a retention policy, raise `memory`, or keep the data on disk.',
      level: () => {
        const { fixedBytes: used, viewBytes } = this;
        // With a disk, tails and hot groups are sealed as they grow. Only views that are far larger than those can fill it.
        if (spill && viewBytes < bytes * CACHE_SHARE) return undefined;
        return { used, left: bytes - used, passing: spill ? used - viewBytes : 0, total: bytes };
      },
      bytesOfChunk,
      bytesOf: (entity) =>
        entity instanceof Table
          ? entity.rows.chunks.reduce((sum, chunk) => sum + bytesOfChunk(chunk), tailBytesOf(entity.rows.tail))
          : entity.chunks.reduce((sum, chunk) => sum + bytesOfChunk(chunk), entity.byteLength()),
      returningBytes: () => 0,
    };
    events.on('rows', ({ rows }, { length }) => {
      this.rowsUntilMeasuring -= length + BATCH_WEIGHT;
      const hasSealed = rows.tail.length < length && rows.length > 0;
      // With a disk, the store narrows a chunk once it has written it.
      if (hasSealed && !spill) for (const chunk of rows.chunks) if (!chunk.isNarrow) chunk.narrow();
      if (this.rowsUntilMeasuring <= 0 || hasSealed) this.measure(++this.measurings % THOROUGH_EVERY === 0);
    });
    events.on('restructured', () => this.measure());
    metrics.gauge('edgehouse_memory_budget_bytes', 'The memory budget.', () => bytes);
    metrics.gauge('edgehouse_memory_data_bytes', 'The memory that tables, views, rules and policies take.', () => {
      this.measure();
      return this.usedBytes;
    });
    metrics.gauge('edgehouse_memory_query_bytes', 'The memory of running queries and of unsent results.', () => {
      return engine.database.queryMemory.bytes;
    });
    metrics.gauge('edgehouse_memory_intake_bytes', 'The memory of messages that are not yet stored.', () => {
      return engine.intake.byteLength();
    });
    metrics.gauge('edgehouse_memory_resident_bytes', 'The memory of the whole process.', () =>
      process.memoryUsage.rss(),
    );
    this.measure();
  }

  measure(isThorough = true): void {
    const { bytes, spill } = this;
    const { database, rules, intake } = this.engine;
    if (isThorough) {
      const policies = database.updatePolicies();
      this.ruleAndPolicyBytes = policies.reduce((sum, policy) => sum + policy.byteLength(), rules.byteLength());
    }
    let fixedBytes = 0;
    // These have bounds of their own. They take room from the cache, but must not keep users' rows out for good.
    let boundedBytes = this.ruleAndPolicyBytes;
    let chunkCount = 0;
    for (const view of database.views.values()) {
      const pieces = piecesOf(view.layers);
      chunkCount += pieces.length;
      fixedBytes += view.byteLength() + (spill ? 0 : bytesOf(pieces));
    }
    const viewBytes = fixedBytes;
    for (const { rows, capacity } of database.tables.values()) {
      chunkCount += rows.chunks.length;
      let tableBytes = tailBytesOf(rows.tail);
      if (!spill) for (const { summary } of rows.chunks) tableBytes += summary.byteLength;
      if (capacity) boundedBytes += tableBytes;
      else fixedBytes += tableBytes;
    }
    this.fixedBytes = fixedBytes;
    this.viewBytes = viewBytes;
    if (this.makeRoom && fixedBytes > bytes / 2) this.makeRoomSoon();
    const share = bytes * CACHE_SHARE;
    const heldBytes = fixedBytes + boundedBytes;
    const allowance = Math.max(0, share - Math.min(EVICTED_BYTES, share / 2) - heldBytes - intake.byteLength());
    this.usedBytes = heldBytes + (spill?.fit(allowance, Math.min(BACKLOG_BYTES, share / 2)) ?? 0);
    this.rowsUntilMeasuring = Math.max(MEASURING_ROWS, 8 * chunkCount);
    const tailAllowance = Math.max(share - viewBytes, (bytes - viewBytes) * LEAST_TAIL_SHARE, LEAST_TAIL_BYTES);
    const hasLongTails = spill && fixedBytes - viewBytes > tailAllowance;
    if (hasLongTails && this.tailsBeyond(tailAllowance).length > 0) this.sealSoon(tailAllowance / 2);
    else this.setRefusal(fixedBytes >= bytes ? `${this.room.name} is full. ${this.room.remedy}` : undefined);
  }

  /** The tables whose tails, the largest first, must go for the rest to fit. An empty one may still hold dictionaries. */
  private tailsBeyond(keptBytes: number): string[] {
    const tails = [...this.engine.database.tables.values()]
      .filter(({ capacity }) => !capacity)
      .map(({ name, rows: { tail } }) => ({ name, tail, bytes: tailBytesOf(tail) }))
      .filter(({ tail, bytes }) => tail.length > 0 || bytes > tail.vectors.length * EMPTY_VECTOR_BYTES)
      .sort((left, right) => left.bytes - right.bytes);
    let sum = 0;
    return tails.filter(({ bytes }) => (sum += bytes) > keptBytes).map(({ name }) => name);
  }

  /** Not at once: memory is measured in the middle of a commit. */
  private sealSoon(keptBytes: number): void {
    if (this.mustSeal) return;
    this.mustSeal = true;
    queueMicrotask(() => {
      this.mustSeal = false;
      for (const table of this.tailsBeyond(keptBytes)) this.engine.record({ kind: 'seal', table });
      this.measure();
    });
  }

  private makeRoomSoon(): void {
    if (this.mustMakeRoom) return;
    this.mustMakeRoom = true;
    queueMicrotask(() => {
      this.makeRoom?.();
      this.mustMakeRoom = false;
    });
  }

  private setRefusal(refusal: string | undefined): void {
    if (refusal === this.refusal) return;
    this.refusal = refusal;
    this.engine.log(refusal ? 'error' : 'info', refusal ?? 'There is room in memory again.');
  }
}

/** Room that is reserved and not yet written takes no memory. */
export function tailBytesOf(tail: BatchBuilder): number {
  let bytes = 0;
  for (const { layout, dictionary } of tail.vectors)
    bytes += tail.length * bytesPerValue[layout] + (layout === 'coded' ? dictionary.byteLength() : 0);
  return bytes;
}
