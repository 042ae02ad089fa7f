import { BatchBuilder } from '../../columns/builder.js';
import { systemClock, VirtualClock } from '../../core/clock.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { TICKS_PER_DAY, type Ticks } from '../../core/types.js';
import type { Table } from '../../engine/database/table.js';
import { prepareQuery, type ResultTable } from '../../engine/query.js';
import type { Log } from '../../health/log.js';
import { OfflineReferences } from '../../references/offline.js';
import type { Engine } from '../../runtime/engine.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import { applyRules } from '../apply.js';
import type { ProjectCheck } from '../check.js';
import type { Project } from '../load.js';
import { openOffline } from '../offline.js';
import { type Cursor, NO_TIME } from './cursor.js';
import { type InputOptions, openCursors, type ReplayInput } from './inputs.js';
import { Losses } from './losses.js';

export interface ReplayOptions extends InputOptions {
  /** Runs at the end. */
  readonly query?: string;
  readonly log?: Log;
  readonly checks?: readonly ProjectCheck[];
}

/** The clock moves at most this far in a step, so that a gap full of scheduled alerts is printed as it passes. */
const LONGEST_STEP = TICKS_PER_DAY;
const SUSPECT_GAP = 366n * TICKS_PER_DAY;
const OUT_OF_MEMORY =
  'A replay keeps its tables in memory, which is full. Give them a retention policy, or replay less.';

/** Feeds files through a project on a virtual clock. The same files give the same alerts, ids included. */
export class Replay {
  private readonly losses: Losses;
  private readonly batches = new Map<Table, BatchBuilder>();
  /** The batch that is being gathered. */
  private gathering: { readonly table: Table; readonly rows: BatchBuilder; readonly time: Ticks } | undefined;
  private rowsRead = 0;
  private rowsWithoutTime = 0;

  static async open(project: Project, inputs: readonly ReplayInput[], options: ReplayOptions): Promise<Replay> {
    const clock = new VirtualClock(systemClock.now());
    const { log, checks, query, ...inputOptions } = options;
    const engine = await openOffline(project, { clock, log, checks });
    const references = new OfflineReferences(engine, project, inputs);
    const events = inputs.filter(({ table }) => !references.has(table));
    // A mistake in the query should not wait for the end of a long file.
    if (query !== undefined) prepareQuery({ text: query }, { catalog: engine.database });
    const cursors = await openCursors(engine, project, events, inputOptions);
    return new Replay(engine, clock, project, cursors, references, options);
  }

  private constructor(
    readonly engine: Engine,
    private readonly clock: VirtualClock,
    private readonly project: Project,
    private readonly cursors: readonly Cursor[],
    private readonly references: OfflineReferences,
    private readonly options: ReplayOptions,
  ) {
    this.losses = new Losses(engine.intake);
  }

  /** Runs to the last row. It pauses after a bounded amount of work, for the caller to pass alerts on. */
  async *steps(): AsyncGenerator<void> {
    try {
      await this.start();
      for (let cursor = this.next(); cursor; cursor = this.next()) {
        if (cursor.needsRows) {
          yield;
          await cursor.refill();
          this.reportFaults(cursor);
          continue;
        }
        const { time } = cursor;
        if (this.gathering && (this.gathering.time !== time || this.gathering.table !== cursor.table)) this.commit();
        if (time - this.clock.now() > LONGEST_STEP || this.references.isDueBy(time)) yield* this.travel(time);
        this.clock.approach(time);
        this.gather(cursor, time);
      }
      this.commit();
      this.clock.advance(0n);
      if (this.rowsRead === 0 && this.losses.unreadable > 0) throw invalid('No row could be read.');
    } finally {
      for (const cursor of this.cursors) await cursor.close();
    }
  }

  /** Those of the query, if there is one. */
  async results(): Promise<ResultTable[]> {
    const { query } = this.options;
    return query === undefined ? [] : this.engine.query({ text: query }, { maxRows: Number.POSITIVE_INFINITY });
  }

  /** What the user should know about the files, a line for each thing. */
  summary(): string[] {
    const blank = this.cursors.filter(({ isDone, isBlank }) => isDone && isBlank);
    const lines = [...blank.map(({ input }) => `${input.name} has no rows.`), ...this.losses.lines()];
    if (this.rowsWithoutTime > 0) {
      const count = this.rowsWithoutTime.toLocaleString('en-US');
      lines.push(`Rows for which --time gives null: ${count}. They went in without moving the clock.`);
    }
    return lines;
  }

  /** Sets the clock to the first row's time, before any reference or rule has seen it. */
  private async start(): Promise<void> {
    const { clock, cursors } = this;
    if (this.options.time !== undefined) {
      for (const cursor of cursors)
        while (cursor.needsRows && cursor.faults.length < limits.batchRows) await cursor.refill();
      const times = cursors
        .flatMap((cursor) => cursor.firstTime() ?? [])
        .sort((first, second) => Number(first - second));
      if (times.length > 0) clock.step(times[0] - clock.now());
      for (const cursor of cursors) this.reportFaults(cursor);
      if (times.length === 0 && cursors.some(({ isDone }) => !isDone)) {
        throw invalid('--time gives no time for any of the first rows, so the clock cannot start.');
      }
    }
    await this.references.load();
    applyRules(this.engine, this.project);
  }

  /** The file with the earliest row, or one that must be read before that is known. Ties go to the first file. */
  private next(): Cursor | undefined {
    let earliest: Cursor | undefined;
    for (const cursor of this.cursors) {
      if (cursor.isDone) continue;
      if (cursor.needsRows || this.options.time === undefined) return cursor;
      if (!earliest || cursor.time < earliest.time) earliest = cursor;
    }
    return earliest;
  }

  private async *travel(time: Ticks): AsyncGenerator<void> {
    const { clock, references } = this;
    if (time - clock.now() > SUSPECT_GAP) {
      const jump = `from ${formatIsoDatetime(clock.now())} to ${formatIsoDatetime(time)}`;
      this.engine.log('warn', `The clock jumps ${jump}. Is a row's time wrong?`);
    }
    while (clock.now() < time) {
      const isIdle = this.engine.rules.nextDeadline() === undefined;
      const step = isIdle || time - clock.now() < LONGEST_STEP ? time : clock.now() + LONGEST_STEP;
      clock.approach(references.isDueBy(step) ? (references.nextChange ?? step) : step);
      if (references.isDueBy(clock.now())) await references.refresh();
      yield;
    }
  }

  private gather(cursor: Cursor, time: Ticks): void {
    const { table } = cursor;
    if (!this.gathering) {
      const rows = this.batches.get(table) ?? new BatchBuilder(table.schema);
      this.batches.set(table, rows);
      this.gathering = { table, rows, time };
    }
    const { rows } = this.gathering;
    const count = cursor.runLength(limits.batchRows - rows.length);
    rows.appendRange(cursor.rows, cursor.row, count);
    cursor.row += count;
    this.rowsRead += count;
    if (time === NO_TIME && this.options.time !== undefined) this.rowsWithoutTime += count;
    if (rows.length === limits.batchRows) this.commit();
  }

  private commit(): void {
    if (!this.gathering) return;
    const { table, rows } = this.gathering;
    const { intake, refusal } = this.engine;
    if (refusal) throw new EdgehouseError('limit', OUT_OF_MEMORY);
    this.gathering = undefined;
    intake
      .commitParts(table, rows, rows.length, (row) => row + 1)
      .forEach((trouble, row) => {
        if (trouble?.rejection) this.losses.addRejection(table, rows, row, trouble.rejection.message);
      });
    intake.flush();
    rows.clear();
  }

  private reportFaults({ table, input, faults }: Cursor): void {
    for (const fault of faults.splice(0)) this.losses.addFault(table, input, fault);
    this.engine.intake.flush();
  }
}
