import { setImmediate } from 'node:timers/promises';
import { pieces } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { Alarm } from '../core/alarm.js';
import { messageOf } from '../core/errors.js';
import { MEBIBYTE } from '../core/limits.js';
import { TICKS_PER_DAY, TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import { Chunk } from '../engine/database/chunk.js';
import { readAs } from '../engine/database/chunk-list.js';
import type { Table } from '../engine/database/table.js';
import { isArrow } from './chunk-rows.js';
import type { ChunkStore } from './chunk-store.js';
import type { StorageHost } from './host.js';
import { runsToMerge } from './merge-plan.js';
import { grainOf } from './retention.js';

/** A pass ends in a checkpoint, so passes are this far apart for each megabyte of one, to spare flash memory. */
const PASS_INTERVAL = 15n * TICKS_PER_MINUTE;
/** So many new files, as when memory is short for many tables, bring a pass forward. */
const FILES_PER_PASS = 1024;
/** A pass converts this much of format 1's files, which its checkpoint then frees. */
const CONVERTED_BYTES_PER_PASS = 256 * MEBIBYTE;
/** The same for the last pass, which a stop waits for. */
const CONVERTED_BYTES_AT_STOP = 64 * MEBIBYTE;

export interface CompactorHost {
  hasRoom(): boolean;
  checkpointBytes(): number;
  requestCheckpoint(): void;
  /** A chunk has got its file. */
  saved(): void;
}

/**
 * Keeps the tables' folders complete and tidy. Now and then, and at a stop, it seals the tails of slow tables, merges
 * small chunks, and converts those of format 1. A merge changes no row, so it is not logged: it lasts from the next
 * checkpoint on, and until then the old files stay.
 */
export class Compactor {
  private readonly alarm: Alarm;
  private isScheduled = false;
  private isClosed = false;
  private running: Promise<void> = Promise.resolve();
  private filesAtLastPass = 0;

  constructor(
    private readonly engine: StorageHost,
    private readonly store: ChunkStore,
    private readonly host: CompactorHost,
  ) {
    this.alarm = new Alarm(engine.clock, () => this.onAlarm());
  }

  /** To be called once the engine runs. */
  start(): void {
    if (this.hasTails()) this.schedule();
    if (this.hasArrowFiles()) this.mergeSoon();
  }

  /** To be called when rows have come or gone. */
  schedule(): void {
    if (this.isScheduled || this.isClosed) return;
    this.isScheduled = true;
    // By uptime, so that a gateway which is never up for a whole interval has passes too.
    const interval = this.interval();
    this.alarm.setBy(this.engine.clock.monotonic() + interval - (this.engine.moment().uptime % interval));
  }

  /** To be called when files have been written. */
  review(): void {
    if (this.store.writtenFiles - this.filesAtLastPass >= FILES_PER_PASS) this.mergeSoon();
  }

  /** Leaves every row in a chunk, for the last checkpoint to store. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.cancel();
    await this.running;
    if (!this.host.hasRoom()) return;
    // Not logged: on a full disk the log must stay complete as it is.
    for (const { rows } of this.tables) rows.seal();
    await this.merge(CONVERTED_BYTES_AT_STOP, () => false);
  }

  private get tables(): Table[] {
    return [...this.engine.database.tables.values()];
  }

  private interval(): Ticks {
    const interval = PASS_INTERVAL * BigInt(Math.max(1, Math.floor(this.host.checkpointBytes() / MEBIBYTE)));
    return interval < TICKS_PER_DAY ? interval : TICKS_PER_DAY;
  }

  private hasTails(): boolean {
    return this.tables.some(({ rows }) => rows.tail.length > 0);
  }

  private hasArrowFiles(): boolean {
    return this.tables.some(({ rows }) => rows.chunks.some((chunk) => this.arrowBytesOf(chunk) > 0));
  }

  /** Zero unless the chunk is in a file of format 1 that can be read. */
  private arrowBytesOf(chunk: Chunk): number {
    const file = this.store.fileOf(chunk);
    return file && isArrow(file) && !this.isDamaged(chunk) ? file.size : 0;
  }

  private isDamaged(chunk: Chunk): boolean {
    const file = this.store.fileOf(chunk);
    return file !== undefined && this.store.faults.has(file.number);
  }

  private onAlarm(): void {
    this.isScheduled = false;
    if (this.host.hasRoom()) {
      this.sealSlowTails();
      this.mergeSoon(true);
    }
    if (this.hasTails() || !this.host.hasRoom()) this.schedule();
  }

  /** A table that has just filled a chunk will soon fill the next. */
  private sealSlowTails(): void {
    const patience = this.interval() / 2n;
    const { uptime } = this.engine.moment();
    for (const { name, rows } of this.tables) {
      const last = rows.chunks.at(-1)?.summary.newest.uptime;
      const isBusy = last !== undefined && uptime - last < patience;
      if (rows.tail.length > 0 && !isBusy) this.engine.record({ kind: 'seal', table: name });
    }
  }

  private mergeSoon(needsCheckpoint = false): void {
    this.filesAtLastPass = this.store.writtenFiles;
    this.running = this.running.then(async () => {
      const hasMerged = await this.merge(CONVERTED_BYTES_PER_PASS, () => this.isClosed);
      if (this.isClosed) return;
      if (hasMerged || needsCheckpoint) this.host.requestCheckpoint();
      if (!this.hasArrowFiles()) return;
      if (hasMerged) this.mergeSoon();
      else this.schedule();
    });
  }

  /** Gives whether any chunk was replaced. */
  private async merge(convertedBytes: number, isCancelled: () => boolean): Promise<boolean> {
    let hasMerged = false;
    let bytesLeft = convertedBytes;
    for (const table of this.tables) {
      const { chunks, chunkRows } = table.rows;
      const period = this.engine.database.softDeletePeriodOf(table);
      const runs = runsToMerge(chunks, chunkRows, period === undefined ? undefined : grainOf(period)).filter(
        (run) => !run.some((chunk) => this.isDamaged(chunk)),
      );
      const merged = new Set(runs.flat());
      for (const chunk of chunks) {
        if (bytesLeft <= 0 || merged.has(chunk) || this.arrowBytesOf(chunk) === 0) continue;
        bytesLeft -= this.arrowBytesOf(chunk);
        runs.push([chunk]);
      }
      for (const run of runs) {
        if (isCancelled() || !this.host.hasRoom()) return hasMerged;
        if (await this.rewrite(table, run)) hasMerged = true;
      }
    }
    return hasMerged;
  }

  /** Gives false, with nothing changed, if the chunks have left the table or their successor cannot be stored. */
  private async rewrite(table: Table, run: readonly Chunk[]): Promise<boolean> {
    const { engine, store } = this;
    const isCurrent = (): boolean => engine.database.tables.get(table.name) === table && table.rows.holds(run);
    let isReplaced = false;
    try {
      if (!isCurrent()) return false;
      const merged = await engine.reading(joined(table, run));
      await store.savingAhead({ name: table.name, chunks: [merged] }, async () => {
        isReplaced = isCurrent() && store.fileOf(merged) !== undefined;
        if (isReplaced) table.rows.merge(run, merged);
      });
      this.host.saved();
    } catch (error) {
      engine.log('warn', `Some files of '${table.name}' were not merged. ${messageOf(error)}`);
    }
    return isReplaced;
  }
}

/** The rows of some chunks as one, with the columns that the table has now. */
async function joined({ rows: { fields } }: Table, run: readonly Chunk[]): Promise<Chunk> {
  const rows = new BatchBuilder(fields);
  rows.reserve(run.reduce((length, { summary }) => length + summary.length, 0));
  for (const chunk of run) {
    for (const piece of pieces(readAs(chunk, fields))) {
      rows.append(piece);
      await setImmediate();
    }
  }
  return Chunk.sealing(rows, fields, run[run.length - 1].summary.newest);
}
