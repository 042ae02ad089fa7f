import type { EventEmitter } from 'node:events';
import { type Batch, pieces } from '../columns/batch.js';
import type { Moment } from '../core/clock.js';
import { Ledger } from '../core/ledger.js';
import { limits } from '../core/limits.js';
import { seededRandom } from '../core/random.js';
import type { Shape } from '../core/shape.js';
import type { Ticks } from '../core/types.js';
import type { Commit } from '../engine/database/commit.js';
import { repeat } from '../engine/database/repeat.js';
import type { Restructuring } from '../engine/database/restructuring.js';
import type { Table } from '../engine/database/table.js';
import { Run } from '../engine/plan/run.js';
import type { Alert } from '../rules/alert.js';
import type { RuleEdit } from '../rules/rule-engine.js';
import type { EngineEvents, StorageHost } from '../storage/host.js';
import { type Entry, type Journal, NO_JOURNAL, type RulesEdited } from '../storage/journal.js';
import { keepLastRows } from '../storage/keep-last-rows.js';
import { ALERTS, AlertsTable } from './alerts-table.js';
import type { EngineMetrics } from './engine-metrics.js';

interface RecorderHost extends Pick<StorageHost, 'database' | 'rules' | 'events' | 'moment'> {
  readonly counts: EngineMetrics;
  /** Called after an entry that may have moved the rules' timers. */
  recorded(): void;
}

/** The one place where the engine's state changes by an entry: first the log, then tables and views, then rules. */
export class Recorder {
  readonly ledgers = new Map<string, Map<string, unknown>>();
  readonly ledgerShapes = new Map<string, Shape<unknown>>();
  journal: Journal = NO_JOURNAL;
  /** While it is set, entries come from the log, and nobody hears of them again. */
  isRecovering = true;
  isApplying = false;
  /** Set when a definition that the rules read may have changed. */
  areRulesStale = false;
  private readonly alertsTable: AlertsTable;
  private rowListeners: ((...event: EngineEvents['rows']) => void)[] | undefined;

  constructor(
    private readonly host: RecorderHost,
    /** The uptime of the latest entry, from which the engine would go on after a crash. */
    public lastUptime: Ticks,
  ) {
    this.alertsTable = new AlertsTable(host.database, ALERTS);
    const forgetListeners = (): void => {
      this.rowListeners = undefined;
    };
    (host.events as EventEmitter).on('newListener', forgetListeners).on('removeListener', forgetListeners);
  }

  /** Its values are in their stored form until it is first asked for with their shape. */
  ledger<T>(name: string, shape?: Shape<T>): Ledger<T> {
    const entries = this.ledgerEntries(name);
    if (shape && !this.ledgerShapes.has(name)) {
      this.ledgerShapes.set(name, shape);
      for (const [key, stored] of entries) entries.set(key, shape.load(stored));
    }
    return new Ledger(name, entries as Map<string, T>, (note) => {
      this.journal.append(shape && note.value !== undefined ? { ...note, value: shape.store(note.value as T) } : note);
      this.apply(note);
    });
  }

  bindRules(): void {
    if (this.areRulesStale) this.editRules({ verb: 'rebind' });
  }

  /** Unlike `record`, it leaves stale rules as they are: the edit may be what mends them. */
  editRules(edit: RuleEdit): RulesEdited {
    const entry = { kind: 'rules', edit, moment: this.host.moment() } as const;
    this.journal.append(entry);
    this.apply(entry);
    return entry;
  }

  /** Logs a change that the database has made already. */
  restructured(change: Restructuring): void {
    this.noteRestructuring(change);
    if (change.kind === 'rollback') this.journal.requireCheckpoint();
    else this.journal.append(change);
  }

  /** Logs an entry and applies it. */
  record(entry: Entry): void {
    this.bindRules();
    this.journal.append(entry);
    const wasApplying = this.isApplying;
    this.isApplying = true;
    try {
      this.apply(entry);
    } finally {
      this.isApplying = wasApplying;
    }
    this.host.recorded();
  }

  /** Changes the state by one entry, whether it is new or is read back from the log. */
  apply(entry: Entry): void {
    switch (entry.kind) {
      case 'commit':
        this.applyCommit(entry.commit);
        break;
      case 'definitions':
      case 'deletion':
      case 'swap':
      case 'viewRewrite':
        repeat(this.host.database, entry);
        this.noteRestructuring(entry);
        break;
      case 'rules':
        this.host.rules.edit(entry.edit, entry.moment);
        this.reach(entry.moment);
        if (entry.edit.verb === 'rebind') this.areRulesStale = false;
        break;
      case 'timers':
        this.raiseOnTime(this.host.rules.advance(entry.moment), entry.moment);
        break;
      case 'result': {
        const { rule, schema, rows, moment, isExcused } = entry;
        this.raiseOnTime(this.host.rules.applyResult(rule, schema, rows, moment, isExcused), moment);
        break;
      }
      case 'windows': {
        const { stream, rows, moment } = entry;
        const run = new Run(moment.now, seededRandom(Number(BigInt.asIntN(32, moment.uptime))));
        this.raiseOnTime(this.host.rules.process(stream, rows, moment, run), moment);
        break;
      }
      case 'operation':
        this.raiseOnTime(this.host.rules.operate(entry.operation, entry.moment), entry.moment);
        break;
      case 'hearing':
        this.raiseOnTime(this.host.rules.hear(entry.unheard, entry.moment), entry.moment);
        break;
      case 'alert':
        this.raiseOnTime([entry.alert], entry.moment);
        break;
      case 'seal':
        this.host.database.table(entry.table).rows.seal();
        break;
      case 'tableExpiry':
        keepLastRows(this.host.database.table(entry.table).rows, entry.keptRows);
        break;
      case 'viewExpiry':
        this.host.database.view(entry.view).rows?.expire(entry.through, entry.span);
        break;
      case 'pulse':
        this.lastUptime = entry.moment.uptime;
        this.host.rules.setMoment(entry.moment);
        break;
      case 'note':
        if (entry.value === undefined) this.ledgerEntries(entry.ledger).delete(entry.key);
        else this.ledgerEntries(entry.ledger).set(entry.key, entry.value);
    }
  }

  private noteRestructuring({ moment }: Restructuring): void {
    this.reach(moment);
    this.areRulesStale = true;
  }

  private reach({ uptime }: Moment): void {
    if (uptime > this.lastUptime) this.lastUptime = uptime;
  }

  private applyCommit(commit: Commit): void {
    const { moment, writes } = commit;
    const { database, rules, counts } = this.host;
    const run = database.apply(commit);
    if (!this.isRecovering) counts.committed(commit);
    let hasJudged = false;
    for (const { table, batch } of writes) {
      this.tellOfRows(table, batch);
      // Judging also fires the timers that are due, which a commit need do only once.
      if (!rules.watches(table.name) && (hasJudged || batch !== writes[writes.length - 1].batch)) continue;
      hasJudged = true;
      // Alerts are objects, so those of very many rows must not all be held at once.
      if (batch.length <= limits.batchRows) this.raise(rules.process(table.name, batch, moment, run), moment);
      else for (const piece of pieces(batch)) this.raise(rules.process(table.name, piece, moment, run), moment);
    }
    // Policies and rules hold on to their last batch, which must not keep a quiet table's old tail in memory.
    for (const { batch } of writes) batch.place = undefined;
  }

  /** `emit` would copy the list of listeners for each call. */
  private tellOfRows(table: Table, batch: Batch): void {
    this.rowListeners ??= this.host.events.rawListeners('rows');
    for (const listener of this.rowListeners) listener(table, batch);
  }

  /** No sender waits for these to be synced, and a crash before that would raise them again. */
  private raiseOnTime(alerts: readonly Alert[], moment: Moment): void {
    this.raise(alerts, moment);
    if (alerts.length > 0) this.journal.synced().catch(() => {});
  }

  private raise(alerts: readonly Alert[], moment: Moment): void {
    this.reach(moment);
    if (alerts.length === 0) return;
    const { table, batch } = this.alertsTable.append(alerts, moment);
    if (this.isRecovering) return;
    this.host.counts.raised(alerts);
    this.tellOfRows(table, batch);
    this.host.events.emit('alerts', alerts, batch);
  }

  private ledgerEntries(name: string): Map<string, unknown> {
    const entries = this.ledgers.get(name) ?? new Map();
    this.ledgers.set(name, entries);
    return entries;
  }
}
