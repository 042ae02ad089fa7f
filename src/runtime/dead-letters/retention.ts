import { valueAt } from '../../columns/column.js';
import { Alarm } from '../../core/alarm.js';
import { messageOf } from '../../core/errors.js';
import type { Ledger } from '../../core/ledger.js';
import { MEBIBYTE, megabytes } from '../../core/limits.js';
import { TICKS_PER_MINUTE } from '../../core/types.js';
import type { Chunk } from '../../engine/database/chunk.js';
import { deleteRows, NO_REMAINS, type Remains } from '../../engine/database/deletion.js';
import { type Capacity, chunksBeyond, type Table } from '../../engine/database/table.js';
import type { Sample } from '../../health/metrics.js';
import type { Space } from '../../storage/disk.js';
import type { Engine } from '../engine.js';
import { DEAD_LETTERS, idRangeOf, keepLetters, RECENT_LETTERS, STORED_COLUMN } from './table.js';

const PROBLEM = `table ${DEAD_LETTERS}`;
/** With less free than this, or than a fifth of a small disk, letters stop growing. Ingestion stops only later. */
const LOW_DISK_BYTES = 256 * MEBIBYTE;
/** Letters may take this part of the disk, however full it is. */
const DISK_SHARE = 0.1;

/** The keys of the ledger. */
const SAMPLES_REMOVED_THROUGH = 'samplesRemovedThrough';
const ALLOWED_BYTES = 'allowedBytes';
const LOST = 'lost';

/**
 * Decides what leaves `DeadLetters`. A sample's message is stored elsewhere, so samples stay only among the recent
 * letters. Any other letter is the only copy of a message that was acknowledged. It goes only to make room for newer
 * ones, when there is no disk or the disk is nearly full, and that is a problem until there is room again.
 */
export class DeadLetterRetention {
  private readonly state: Ledger<number>;
  private readonly dropped: Sample;
  /** Nothing tells when space is freed on the disk. */
  private readonly recheck: Alarm;
  private reviewed: readonly Chunk[] = [];
  private isDue = false;
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    /** Absent without a data folder. */
    private readonly diskSpace?: () => Space,
  ) {
    const { events, metrics, clock } = engine;
    this.state = engine.ledger('dead-letters');
    const help = 'Dead letters that were removed for lack of room, and whose messages are lost.';
    this.dropped = metrics.counter('edgehouse_dead_letters_dropped_total', help).for();
    this.recheck = new Alarm(clock, () => this.reviewSoon());
    events.on('rows', ({ name, rows }) => name === DEAD_LETTERS && rows.chunks !== this.reviewed && this.reviewSoon());
    events.on('restructured', () => this.reviewSoon());
    events.on('closing', () => {
      this.isClosed = true;
      this.recheck.cancel();
    });
    this.review();
  }

  private get table(): Table {
    return this.engine.database.table(DEAD_LETTERS);
  }

  /** Not at once: letters arrive in the middle of a commit. */
  private reviewSoon(): void {
    if (this.isDue) return;
    this.isDue = true;
    queueMicrotask(() => {
      if (!this.isClosed) this.review();
      this.isDue = false;
    });
  }

  private review(): void {
    const { rows } = this.table;
    this.removeOldSamples();
    const capacity = this.diskSpace ? this.diskCapacity(this.diskSpace) : RECENT_LETTERS;
    this.dropBeyond(capacity);
    this.reviewed = rows.chunks;
    this.report(capacity);
  }

  private removeOldSamples(): void {
    const { rows } = this.table;
    const done = this.state.get(SAMPLES_REMOVED_THROUGH) ?? 0;
    for (const chunk of rows.chunks.filter((each) => idRangeOf(each).high > done)) {
      const beyond = chunksBeyond(rows, RECENT_LETTERS);
      const index = rows.chunks.indexOf(chunk);
      // Without a disk, even a recent sample goes before any other letter.
      if (beyond === 0 || (this.diskSpace && index >= beyond)) return;
      deleteRows(this.engine.database, this.table, (each) => (each === chunk ? this.withoutSamples(chunk) : undefined));
      this.state.set(SAMPLES_REMOVED_THROUGH, Number(idRangeOf(chunk).high));
    }
  }

  private withoutSamples(chunk: Chunk): Remains | undefined {
    try {
      return keepLetters(chunk, (batch, row) => !valueAt(batch.column(STORED_COLUMN), row));
    } catch (error) {
      this.engine.log('warn', `Old samples stay in ${DEAD_LETTERS}. ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Once the disk is low, letters keep the room that they have then, until twice as much is free. */
  private diskCapacity(diskSpace: () => Space): Capacity {
    const { state } = this;
    const bytes = this.table.rows.chunks.reduce((sum, { summary }) => sum + summary.byteLength, 0);
    const isLimited = state.get(ALLOWED_BYTES) !== undefined;
    const space = isLimited || bytes > RECENT_LETTERS.bytes ? readSpace(diskSpace) : undefined;
    if (space) {
      const low = Math.min(LOW_DISK_BYTES, space.total / 5);
      if (space.free >= 2 * low) state.delete(ALLOWED_BYTES);
      else if (space.free < low && !isLimited) state.set(ALLOWED_BYTES, Math.max(bytes, space.total * DISK_SHARE));
    }
    const allowed = state.get(ALLOWED_BYTES);
    if (allowed !== undefined) this.recheck.setWithin(TICKS_PER_MINUTE);
    return { rows: Number.POSITIVE_INFINITY, bytes: allowed ?? Number.POSITIVE_INFINITY };
  }

  private dropBeyond(capacity: Capacity): void {
    const { rows } = this.table;
    const oldest = new Set(rows.chunks.slice(0, chunksBeyond(rows, capacity)));
    const lost = deleteRows(this.engine.database, this.table, (chunk) => (oldest.has(chunk) ? NO_REMAINS : undefined));
    if (lost === 0) return;
    this.dropped.value += lost;
    this.state.set(LOST, (this.state.get(LOST) ?? 0) + lost);
  }

  private report({ rows, bytes }: Capacity): void {
    const { engine, state } = this;
    const hasRoom = chunksBeyond(this.table.rows, { rows: rows / 2, bytes: bytes / 2 }) === 0;
    if (hasRoom) state.delete(LOST);
    const lost = state.get(LOST);
    if (lost === undefined) {
      engine.problems.clear(PROBLEM);
      return;
    }
    const [limit, remedy] = this.diskSpace
      ? [`The disk is nearly full, so ${DEAD_LETTERS} keeps only ${megabytes(bytes)}`, 'free some space']
      : [
          `Without a data folder, ${DEAD_LETTERS} keeps only ${rows} letters or ${megabytes(bytes)}`,
          'use a data folder',
        ];
    const cause = `${limit}. It has dropped its ${lost} oldest, whose messages are lost. Retry or delete letters, or ${remedy}.`;
    if (engine.problems.causeOf(PROBLEM) === undefined) engine.log('error', cause);
    engine.problems.report(PROBLEM, cause, { isLoss: true });
  }
}

/** A folder that cannot be reached is the journal's to report. */
function readSpace(diskSpace: () => Space): Space | undefined {
  try {
    return diskSpace();
  } catch {
    return undefined;
  }
}
