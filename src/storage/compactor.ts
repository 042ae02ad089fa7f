import { setImmediate } from 'node:timers/promises';
import { pieces } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { Alarm } from '../core/alarm.js';
import { messageOf } from '../core/errors.js';
import { MEBIBYTE } from '../core/limits.js';
import { Serial } from '../core/serial.js';
import { TICKS_PER_DAY, TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import { Chunk, type StoredField } from '../engine/database/chunk.js';
import { readAs } from '../engine/database/chunk-list.js';
import type { Piece } from '../engine/database/sealed/piece.js';
import type { Table } from '../engine/database/table.js';
import type { View } from '../engine/database/view.js';
import { isArrow } from './chunk-rows.js';
import type { ChunkStore } from './chunk-store.js';
import type { StorageHost } from './host.js';
import { piecesNameOf } from './memory.js';
import { runsToMerge } from './merge-plan.js';
import { grainOf } from './retention.js';

/** A pass ends in a checkpoint, so passes are this far apart for each megabyte of one, to spare flash memory. */
const PASS_INTERVAL = 15n * TICKS_PER_MINUTE;
/** So many new files, as when memory is short for many tables, bring a pass forward. */
const FILES_PER_PASS = 1024;
/** A pass replaces at most this much of outdated files, which its checkpoint then frees. */
const RENEWED_BYTES_PER_PASS = 256 * MEBIBYTE;
/** The same for the last pass, which a stop waits for. */
const RENEWED_BYTES_AT_STOP = 64 * MEBIBYTE;

export interface CompactorHost {
  hasRoom(): boolean;
  /** What may be written in place of files that then go. */
  spareBytes(): number;
  /** Whether the files that were replaced so far are gone. */
  isTidy(): boolean;
  checkpointBytes(): number;
  requestCheckpoint(): void;
  /** A chunk has got its file. */
  saved(): void;
}

/** Neighbouring chunks that are to become one with a new file. */
interface Rewrite {
  readonly folder: string;
  readonly run: readonly Chunk[];
  readonly fields: readonly StoredField[];
  /** False once the chunks have left their table or view. */
  isCurrent(): boolean;
  replace(successor: Chunk): void;
}

/**
 * Keeps the tables' folders complete and tidy. Now and then, and at a stop, it seals the tails of slow tables and merges
 * small chunks. It also renews outdated files: those of format 1, and those that still hold deleted rows. Renewing frees
 * room, so it goes on even when rows are refused, a few files at a time. None of this changes a row, so it is not
 * logged: it lasts from the next checkpoint on, and until then the old files stay.
 */
export class Compactor {
  private readonly alarm: Alarm;
  private isScheduled = false;
  private isClosed = false;
  private readonly passes = new Serial();
  private isRenewalDue = false;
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
    if (this.renewals().length > 0) this.passSoon();
  }

  /** To be called when a chunk has lost some of its rows. */
  thinned(): void {
    this.isRenewalDue = true;
  }

  /** To be called when rows have come or gone. */
  schedule(): void {
    if (this.isScheduled || this.isClosed) return;
    this.isScheduled = true;
    // By uptime, so that a gateway which is never up for a whole interval has passes too.
    const interval = this.interval();
    this.alarm.setBy(this.engine.clock.monotonic() + interval - (this.engine.moment().uptime % interval));
  }

  /** To be called when files have been written or removed. */
  review(): void {
    const hasManyFiles = this.store.writtenFiles - this.filesAtLastPass >= FILES_PER_PASS;
    if (hasManyFiles || (this.isRenewalDue && this.host.isTidy())) this.passSoon();
  }

  /** Makes a chunk of every table's newest rows. */
  sealTails(): void {
    for (const { name, rows } of this.tables)
      if (rows.tail.length > 0) this.engine.record({ kind: 'seal', table: name });
  }

  /** Leaves every row in a chunk, for the last checkpoint to store. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.cancel();
    await this.passes.run(async () => {});
    if (!this.host.hasRoom()) return;
    // Not logged: on a full disk the log must stay complete as it is.
    for (const { rows } of this.tables) rows.seal();
    await this.pass(RENEWED_BYTES_AT_STOP, () => false);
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

  private isOutdated(chunk: Chunk): boolean {
    const file = this.store.fileOf(chunk);
    return file !== undefined && (isArrow(file) || chunk.thinning !== undefined) && !this.isDamaged(chunk);
  }

  private isDamaged(chunk: Chunk): boolean {
    const file = this.store.fileOf(chunk);
    return file !== undefined && this.store.faults.has(file.number);
  }

  private onAlarm(): void {
    this.isScheduled = false;
    if (this.host.hasRoom()) {
      this.sealSlowTails();
      this.passSoon(true);
    } else this.isRenewalDue = true;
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

  private passSoon(needsCheckpoint = false): void {
    this.filesAtLastPass = this.store.writtenFiles;
    this.isRenewalDue = false;
    void this.passes.run(async () => {
      const hasReplaced = await this.pass(RENEWED_BYTES_PER_PASS, () => this.isClosed);
      if (this.isClosed) return;
      if (hasReplaced || needsCheckpoint) this.host.requestCheckpoint();
      if (this.renewals().length === 0) return;
      if (hasReplaced) this.isRenewalDue = true;
      else this.schedule();
    });
  }

  /** Gives whether any chunk was replaced. */
  private async pass(renewedBytes: number, isCancelled: () => boolean): Promise<boolean> {
    let hasReplaced = false;
    for (const merge of this.merges()) {
      if (isCancelled() || !this.host.hasRoom()) break;
      if (await this.rewrite(merge)) hasReplaced = true;
    }
    let bytesLeft = Math.min(renewedBytes, this.host.spareBytes());
    for (const renewal of this.renewals()) {
      if (isCancelled() || bytesLeft <= 0) break;
      bytesLeft -= this.store.fileOf(renewal.run[0])?.size ?? 0;
      if (await this.rewrite(renewal)) hasReplaced = true;
    }
    return hasReplaced;
  }

  private merges(): Rewrite[] {
    return this.tables.flatMap((table) => {
      const { chunks, chunkRows } = table.rows;
      const period = this.engine.database.softDeletePeriodOf(table);
      return runsToMerge(chunks, chunkRows, period === undefined ? undefined : grainOf(period))
        .filter((run) => !run.some((chunk) => this.isDamaged(chunk)))
        .map((run) => this.rewriteInTable(table, run));
    });
  }

  private renewals(): Rewrite[] {
    const inTables = this.tables.flatMap((table) =>
      table.rows.chunks.filter((chunk) => this.isOutdated(chunk)).map((chunk) => this.rewriteInTable(table, [chunk])),
    );
    const inViews = [...this.engine.database.views.values()].flatMap((view) =>
      (view.rows?.sealed.pieces ?? [])
        .filter(({ chunk }) => this.isOutdated(chunk))
        .map((piece) => this.rewriteInView(view, piece)),
    );
    return [...inTables, ...inViews];
  }

  private rewriteInTable(table: Table, run: readonly Chunk[]): Rewrite {
    return {
      folder: table.name,
      run,
      fields: table.rows.fields,
      isCurrent: () => this.engine.database.tables.get(table.name) === table && table.rows.holds(run),
      replace: (successor) => table.rows.merge(run, successor),
    };
  }

  private rewriteInView(view: View, piece: Piece): Rewrite {
    return {
      folder: piecesNameOf(view.name),
      run: [piece.chunk],
      fields: piece.chunk.summary.fields,
      isCurrent: () =>
        this.engine.database.views.get(view.name) === view && view.layers.some((layer) => layer.includes(piece)),
      replace: (chunk) =>
        view.rows?.useLayers(
          view.layers.map((layer) =>
            layer.includes(piece) ? layer.with(layer.indexOf(piece), { ...piece, chunk }) : layer,
          ),
        ),
    };
  }

  /** Gives false, with nothing changed, if the chunks have left or their successor cannot be stored. */
  private async rewrite({ folder, run, fields, isCurrent, replace }: Rewrite): Promise<boolean> {
    const { engine, store } = this;
    let isReplaced = false;
    try {
      if (!isCurrent()) return false;
      const successor = await engine.reading(joined(run, fields));
      await store.savingAhead({ name: folder, chunks: [successor] }, async () => {
        isReplaced = isCurrent() && successor.hasFile;
        if (isReplaced) replace(successor);
      });
      this.host.saved();
    } catch (error) {
      engine.log('warn', `Some files of '${folder}' were not written anew. ${messageOf(error)}`);
    }
    return isReplaced;
  }
}

/** The rows of some chunks as one. */
async function joined(run: readonly Chunk[], fields: readonly StoredField[]): Promise<Chunk> {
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
