// The runtime runs the database and its rules on a clock. Its state follows from a list of entries, and a commit goes
// one way down: the `Engine` lets a message in or refuses it, the `Intake` decodes and batches it and runs the update
// policies, and the `Recorder` logs the result and applies it to tables, views and rules. Recovery feeds the logged
// entries to the same `Recorder`. Nothing here opens a socket.

import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Batch } from '../columns/batch.js';
import { Alarm } from '../core/alarm.js';
import { type Clock, type Moment, systemClock } from '../core/clock.js';
import { EdgehouseError, invalid, messageOf, type SourceText } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import type { Random } from '../core/random.js';
import type { Shape } from '../core/shape.js';
import { Signal } from '../core/signal.js';
import type { Ticks } from '../core/types.js';
import { narrowed } from '../engine/binder/catalog.js';
import { executeCommand, withProgress } from '../engine/commands/execute.js';
import type { Chunk } from '../engine/database/chunk.js';
import { Database } from '../engine/database/database.js';
import type { Restructuring } from '../engine/database/restructuring.js';
import type { SealingLimits } from '../engine/database/sealed/piece.js';
import { finishInTurns, type Pacing } from '../engine/plan/pacing.js';
import type { Work } from '../engine/plan/plan.js';
import { LoggedQuery } from '../engine/plan/query-log.js';
import { QueryMemory } from '../engine/plan/query-memory.js';
import type { Run } from '../engine/plan/run.js';
import { type PreparedQuery, pinnedRun, prepareQuery, type ResultTable, resultsOf } from '../engine/query.js';
import type { DecoderHost, Message } from '../formats/decoder.js';
import { type Checkup, startCheckup } from '../health/checkup.js';
import type { Log } from '../health/log.js';
import { Metrics } from '../health/metrics.js';
import { Problems } from '../health/problems.js';
import type { Command } from '../parser/ast.js';
import { parseScript } from '../parser/parse.js';
import { type Operation, type RuleEdit, RuleEngine } from '../rules/rule-engine.js';
import type { SavedRules } from '../rules/saved.js';
import type { EngineEvents, StorageHost } from '../storage/host.js';
import { type BackPressure, type Entry, type Journal, NO_JOURNAL } from '../storage/journal.js';
import { ALERTS, ALERTS_SCHEMA } from './alerts-table.js';
import { createDeadLettersTable, DEAD_LETTERS, DEAD_LETTERS_SCHEMA } from './dead-letters/table.js';
import { decoderHostOf } from './decoder-host.js';
import { EngineMetrics } from './engine-metrics.js';
import { Hearing } from './hearing.js';
import { Inlet, type InletOptions, writableTable } from './inlet.js';
import { Intake, type Settled } from './intake.js';
import { Recorder } from './recorder.js';
import { ScheduledQueries } from './scheduled-queries.js';
import { addNewColumns } from './upgrade.js';
import { WindowRules } from './window-rules.js';

export interface EngineOptions {
  readonly clock?: Clock;
  readonly random?: Random;
  readonly log?: Log;
  /** Sets this installation's alert ids apart from those of others. */
  readonly origin?: string;
  /** How long the engine has run in its earlier starts. */
  readonly uptime?: Ticks;
  /** The memory that all running queries may hold together. */
  readonly queryBytes?: number;
  readonly sealing?: SealingLimits;
}

export interface QueryOptions extends Pacing {
  readonly parameters?: ReadonlyMap<string, string>;
  readonly maxRows?: number;
  /** The only tables and views that exist for it. */
  readonly tables?: readonly string[];
  /** Told how long a query that succeeded kept the thread busy. */
  onCost?(milliseconds: number): void;
}

/** The database and its rules on a clock. Live runs, replay and rule tests are all this, on other inputs. */
export class Engine implements StorageHost {
  readonly clock: Clock;
  readonly log: Log;
  readonly origin: string;
  readonly database: Database;
  /** To change them, use `editRules` or `operateRule`. */
  readonly rules: RuleEngine;
  readonly intake: Intake;
  readonly checkup: Checkup;
  readonly decoderHost: DecoderHost;
  readonly metrics = new Metrics();
  readonly events = new EventEmitter<EngineEvents>().setMaxListeners(0);
  readonly problems = new Problems(() => this.moment());
  private readonly recorder: Recorder;
  private memory: BackPressure = NO_JOURNAL;
  private state: 'recovering' | 'running' | 'closed' = 'recovering';
  /** The clock's monotonic time at an uptime of zero. */
  private uptimeOrigin: Ticks;
  private paused: Signal | undefined;
  private runningScripts = 0;
  private readonly hearing: Hearing;
  private readonly alarm: Alarm;
  private readonly counts: EngineMetrics;
  private readonly scheduled: ScheduledQueries;
  private readonly readers = new Set<Promise<unknown>>();
  private lastDurable: { readonly turn: Promise<void>; readonly synced: Promise<void> } | undefined;
  private closed: Promise<void> | undefined;

  /** Stored state is put back, with `apply` among others, between this and `start`. */
  constructor(private readonly options: EngineOptions = {}) {
    this.clock = options.clock ?? systemClock;
    this.log = options.log ?? ((): void => {});
    this.origin = options.origin ?? randomUUID();
    this.uptimeOrigin = this.clock.monotonic() - (options.uptime ?? 0n);
    this.database = new Database(
      {
        moment: () => this.moment(),
        random: options.random ?? Math.random,
        commit: (commit) => this.recorder.record({ kind: 'commit', commit }),
        restructured: (change) => this.restructured(change),
        warn: (message) => this.log('warn', message),
      },
      new QueryMemory(options.queryBytes),
      options.sealing,
    );
    this.decoderHost = decoderHostOf(this);
    this.checkup = startCheckup(this);
    this.counts = new EngineMetrics(this);
    this.rules = new RuleEngine({
      catalog: this.database,
      origin: this.origin,
      onError: (rule, error) => {
        if (this.state !== 'recovering') this.counts.ruleFailed(rule, messageOf(error));
      },
    });
    const { database, rules, events, counts } = this;
    const recorded = (): void => {
      this.hearing.review();
      this.setAlarm();
    };
    this.recorder = new Recorder(
      { database, rules, events, counts, moment: () => this.moment(), recorded },
      options.uptime ?? 0n,
    );
    database.tables.set(DEAD_LETTERS, createDeadLettersTable());
    this.intake = new Intake(database, this.recorder, this.metrics, {
      congestion: () => this.recorder.journal.congestion,
      isWatched: ({ name }) => this.rules.watches(name),
    });
    this.scheduled = new ScheduledQueries(this, this.counts);
    this.hearing = new Hearing(this);
    this.alarm = new Alarm(this.clock, () => this.onAlarm());
  }

  get ledgers(): Map<string, Map<string, unknown>> {
    return this.recorder.ledgers;
  }

  get lastUptime(): Ticks {
    return this.recorder.lastUptime;
  }

  /** Call once the database is restored, and before the log is applied. */
  restoreRules(saved: SavedRules): void {
    addNewColumns(this.database, ALERTS, ALERTS_SCHEMA);
    this.rules.restore(saved);
  }

  start(journal: Journal = NO_JOURNAL, memory: BackPressure = NO_JOURNAL): this {
    this.recorder.journal = journal;
    this.recorder.isRecovering = false;
    this.memory = memory;
    this.uptimeOrigin = this.clock.monotonic() - this.lastUptime;
    this.state = 'running';
    this.rules.setMoment(this.moment());
    // Only now, since the log holds letters with the columns that they were written with.
    if (addNewColumns(this.database, DEAD_LETTERS, DEAD_LETTERS_SCHEMA)) {
      this.recorder.areRulesStale = true;
      journal.requireCheckpoint();
    }
    this.bindRules();
    new WindowRules(this).arrange();
    // Not at once: an alert that this raised would come before the actions are there.
    if (this.rules.unheard.size > 0) this.hearing.reviewSoon();
    this.setAlarm();
    return this;
  }

  /** Makes the ways in and the rules' timers wait, so that no row or alert meets a project that is half in place. */
  pause(): void {
    this.intake.drain();
    this.paused ??= new Signal();
    this.alarm.cancel();
  }

  get isPaused(): boolean {
    return this.paused !== undefined;
  }

  get canRecord(): boolean {
    return this.state === 'running' && !this.paused && !this.recorder.isApplying && !this.recorder.areRulesStale;
  }

  resume(): void {
    this.paused?.resolve();
    this.paused = undefined;
    this.settleRules();
  }

  /** In a pause or a script this waits until they are needed, since a rule that breaks in between loses its state. */
  bindRules(): void {
    this.recorder.bindRules();
  }

  moment(): Moment {
    return { now: this.clock.now(), uptime: this.clock.monotonic() - this.uptimeOrigin };
  }

  /** Why new rows are refused, while they are. */
  get refusal(): string | undefined {
    return this.state === 'closed'
      ? 'Edgehouse is shutting down.'
      : (this.recorder.journal.refusal ?? this.memory.refusal);
  }

  /** While it is set, a way in should stop reading until it resolves. */
  get congestion(): Promise<void> | undefined {
    return this.paused?.promise ?? this.intake.congestion ?? this.recorder.journal.congestion ?? this.memory.congestion;
  }

  inlet(options: InletOptions): Inlet {
    return new Inlet(this.database, options, this.decoderHost);
  }

  /** Takes a message, good or bad. Throws only when it is refused, and must then not be acknowledged. */
  accept(inlet: Inlet, message: Message, settled?: Settled): void {
    this.checkTaking();
    this.intake.accept(inlet, message, settled);
  }

  /** Stores rows of a table's schema as one batch, now. Throws if a transactional policy fails on them. */
  ingest(table: string, rows: Batch): void {
    this.checkTaking();
    this.intake.drain();
    this.intake.commit(writableTable(this.database, table), rows);
  }

  /**
   * Resolves once all that was accepted or done so far would survive a power cut: acknowledge after it.
   * Calls resolve in order. It rejects if the disk fails, and nothing may then be acknowledged.
   */
  durable(): Promise<void> {
    const turn = this.intake.flushed() ?? Promise.resolve();
    if (this.lastDurable?.turn !== turn)
      this.lastDurable = { turn, synced: turn.then(() => this.recorder.journal.synced()) };
    return this.lastDurable.synced;
  }

  /** True where `durable` has nothing to wait for: there is no data folder, and every message is in its table. */
  get isAllStored(): boolean {
    return this.recorder.journal === NO_JOURNAL && !this.intake.isWaiting;
  }

  /** A table for each tabular statement. The query sees the data as it is now, and makes way for ingestion. */
  async query(source: SourceText, options: QueryOptions = {}): Promise<ResultTable[]> {
    this.intake.flush();
    const now = this.clock.now();
    const logged = new LoggedQuery(source.text, now, options.caller);
    return this.database.queries.record(logged, options.signal, async () => {
      const catalog = options.tables ? narrowed(this.database, options.tables) : this.database;
      const query = prepareQuery(source, { catalog, parameters: options.parameters });
      const run = this.runAt(now, query);
      const results = await this.inTurns(logged.measuring(resultsOf(query, run, options.maxRows), run), options);
      logged.resultRows = results.reduce((sum, { rows }) => sum + rows.length, 0);
      options.onCost?.(logged.busyMilliseconds);
      return results;
    });
  }

  /** Does work that reads snapshots beside ingestion, within the memory that all queries share. */
  inTurns<T>(work: Work<T>, pacing: Pacing): Promise<T> {
    return this.reading(finishInTurns(work, { ...pacing, memory: this.database.queryMemory }));
  }

  /** Runs management commands in order, up to the first that fails, and gives a table for each. */
  async execute(source: SourceText, pacing: Pacing = {}): Promise<ResultTable[]> {
    this.intake.flush();
    // A command comes after the messages that were accepted before it.
    if (this.intake.congestion) await this.intake.flushed();
    const results: ResultTable[] = [];
    const commands = parseScript(source);
    this.runningScripts++;
    try {
      for (const command of commands) {
        while (this.paused && addsRows(command)) await this.paused.promise;
        if (this.state === 'closed' || addsRows(command)) this.checkTaking();
        const memory = this.database.queryMemory;
        results.push(await this.reading(executeCommand(this.database, command, { ...pacing, memory })));
      }
    } catch (error) {
      // The error says that the earlier commands are done, so they must last.
      if (results.length > 0) await this.durable();
      throw withProgress(error, results.length, commands.length);
    } finally {
      this.runningScripts--;
      this.settleRules();
    }
    await this.durable();
    return results;
  }

  /** Work that reads snapshots over several turns passes through here, so that their files outlast it. */
  reading<T>(work: Promise<T>): Promise<T> {
    this.readers.add(work);
    return work.finally(() => this.readers.delete(work));
  }

  /** Resolves once all who are reading now have finished. */
  readersDone(): Promise<unknown> {
    return Promise.allSettled([...this.readers]);
  }

  /** Stores chunks that `use` will put in a table, so that acknowledgements need not wait for them afterwards. */
  storingAhead(table: string, chunks: readonly Chunk[], use: () => Promise<void>): Promise<void> {
    return this.recorder.journal.storingAhead?.(table, chunks, use) ?? use();
  }

  /** Throws if the edit is refused. It lasts once `durable` has resolved. */
  editRules(edit: RuleEdit): void {
    this.intake.flush();
    this.rules.checkEdit(edit);
    const entry = this.recorder.editRules(edit);
    this.setAlarm();
    this.events.emit('restructured', entry);
    this.hearing.reviewAll();
  }

  /** Silences a rule or acknowledges an alarm. It lasts once `durable` has resolved. */
  operateRule(operation: Operation): void {
    this.intake.flush();
    this.bindRules();
    this.rules.checkOperation(operation);
    this.record({ kind: 'operation', operation, moment: this.moment() });
  }

  /** The frames of a backup, for `receiveBackup`. It has all that was acknowledged before the call. */
  backup(): AsyncIterable<Uint8Array> {
    const frames = this.recorder.journal.backup?.();
    if (!frames) throw invalid('This Edgehouse keeps everything in memory, so it has no data folder to back up.');
    return frames;
  }

  ledger<T>(name: string, shape?: Shape<T>): Ledger<T> {
    return this.recorder.ledger(name, shape);
  }

  ledgerShapeOf(name: string): Shape<unknown> | undefined {
    return this.recorder.ledgerShapes.get(name);
  }

  /** Logs an entry and applies it. */
  record(entry: Entry): void {
    this.recorder.record(entry);
  }

  /** Applies an entry that is read back from the log. */
  apply(entry: Entry): void {
    this.recorder.apply(entry);
  }

  /** Stores what has been accepted, and takes no more. */
  close(): Promise<void> {
    if (this.closed) return this.closed;
    this.intake.drain();
    this.state = 'closed';
    this.resume();
    this.alarm.cancel();
    this.hearing.close();
    this.scheduled.close();
    this.events.emit('closing');
    this.closed = this.recorder.journal.close();
    return this.closed;
  }

  private checkTaking(): void {
    const { refusal } = this;
    if (refusal === undefined) return;
    this.hearing.review();
    this.counts.refused();
    throw new EdgehouseError('unavailable', refusal);
  }

  private restructured(change: Restructuring): void {
    this.recorder.restructured(change);
    if (this.runningScripts === 0) this.settleRules();
    this.events.emit('restructured', change);
  }

  private settleRules(): void {
    if (!this.paused) this.bindRules();
    this.hearing.reviewAll();
    this.setAlarm();
  }

  private setAlarm(): void {
    const deadline = this.state === 'running' && !this.paused ? this.rules.nextDeadline() : undefined;
    if (deadline !== undefined) this.alarm.setBy(deadline + this.uptimeOrigin);
  }

  private onAlarm(): void {
    // Rows at the same instant as a timer come before it.
    this.intake.flush();
    this.bindRules();
    this.hearing.review();
    const moment = this.moment();
    const due = this.rules.dueQueries(moment);
    this.record({ kind: 'timers', moment });
    for (const each of due) void this.scheduled.run(each, (now) => resultsOf(each.query, this.runAt(now, each.query)));
  }

  private runAt(now: Ticks, query: PreparedQuery): Run {
    return pinnedRun(query.session.sources, now, this.database.host.random, this.options.queryBytes);
  }
}

/** Only such a command is refused while there is no room. The others may be needed to make some. */
function addsRows(command: Command): boolean {
  if (command.kind === 'execute-script') return command.commands.some(addsRows);
  return command.kind === 'ingest-inline' || command.kind === 'ingest-query';
}
