import { hash } from 'node:crypto';
import { DeliveryError } from '../connector/retry.js';
import { redactorFor } from '../connector/secrets.js';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import { limits } from '../core/limits.js';
import { Serial } from '../core/serial.js';
import { record } from '../core/shape.js';
import { findMapping } from '../engine/commands/mappings.js';
import type { ChunkList } from '../engine/database/chunk-list.js';
import type { Table } from '../engine/database/table.js';
import { FaultSummary } from '../formats/files/faults.js';
import { FileRows } from '../formats/files/rows.js';
import { listed } from '../formats/names.js';
import { asKey } from '../formats/settings.js';
import type { Engine } from '../runtime/engine.js';
import { writableTable } from '../runtime/inlet.js';
import { retentionHolds } from '../storage/retention.js';
import { dateFromDatetime } from '../values/datetime.js';
import type { Bookmark, Origin, Version } from './origin.js';
import type { ReferenceConfig } from './settings.js';
import { gatherRows, swapRows, whenIndexed } from './swap.js';

const REFERENCES_LEDGER = 'references';

/** The last good version of a table. It is stored together with the rows. */
interface Note {
  /** A digest of the settings and columns that it was read with. */
  readonly settings: string;
  readonly bookmark: Bookmark;
  readonly rows: number;
  /** Those that it lacked, or in which no value fitted. */
  readonly unusableColumns: readonly string[];
}

const NOTE = record<Note>({
  settings: 'settings',
  bookmark: 'bookmark',
  rows: 'rows',
  unusableColumns: 'unusableColumns',
});

function keyOf(table: string): string {
  return `reference ${table}`;
}

/** A digest, since the settings may hold a secret. */
export function settingsDigest(config: ReferenceConfig, { columns, settings }: Table): string {
  return hash('sha256', JSON.stringify([config, columns, settings.mappings]), 'base64url');
}

/** Whether events may be joined against a table. */
export function hasVersion(engine: Engine, table: string): boolean {
  const note = engine.ledger(REFERENCES_LEDGER, NOTE).get(table);
  return note !== undefined && (note.rows === 0 || (engine.database.tables.get(table)?.rows.length ?? 0) > 0);
}

/** Any other table that was a reference becomes an ordinary one, with the rows that it has. */
export function keepOnlyReferences(engine: Engine, references: readonly ReferenceConfig[]): void {
  const tables = references.map(({ table }) => table);
  engine.ledger(REFERENCES_LEDGER).deleteWhere((_, table) => !tables.includes(table));
  retentionHolds(engine).deleteWhere(({ table }, key) => key === keyOf(table) && !tables.includes(table));
}

/** A table that holds the last good version from an origin. */
export class Reference {
  /** When the table was last known to be up to date, in seconds since 1970. */
  confirmedAt: number | undefined;
  /** How many versions have been loaded since the start. */
  loads = 0;
  private readonly notes: Ledger<Note>;
  /** A bad version is read once, and not at every look. */
  private refused: { readonly key: string; readonly error: unknown } | undefined;

  constructor(
    private readonly engine: Engine,
    readonly config: ReferenceConfig,
    readonly origin: Origin,
    /** References that may refresh at the same time share one. */
    private readonly swaps = new Serial(),
  ) {
    this.notes = engine.ledger(REFERENCES_LEDGER, NOTE);
    // Retention, such as the database's, must not empty a table whose version is old but current.
    const holds = retentionHolds(engine);
    if (!holds.get(keyOf(config.table))) holds.set(keyOf(config.table), { table: config.table, firstRow: 0 });
  }

  get rowCount(): number {
    return this.engine.database.tables.get(this.config.table)?.rows.length ?? 0;
  }

  get isLoaded(): boolean {
    return hasVersion(this.engine, this.config.table);
  }

  get problem(): string | undefined {
    return this.engine.problems.causeOf(keyOf(this.config.table));
  }

  /** Gives the reason if it fails, which leaves the table as it was. */
  async refresh(signal: AbortSignal): Promise<EdgehouseError | undefined> {
    const { engine, config } = this;
    try {
      await this.update(signal);
      this.confirmedAt = dateFromDatetime(engine.clock.now()).getTime() / 1000;
      if (this.clearProblem()) engine.log('info', `The reference table '${config.table}' is up to date again.`);
      return undefined;
    } catch (error) {
      const outcome = this.isLoaded ? 'keeps its last good version' : 'has not loaded';
      const kind = error instanceof EdgehouseError ? error.kind : 'failed';
      const reason = `The reference table '${config.table}' ${outcome}. ${redactorFor(config)(messageOf(error))}`;
      const failure =
        error instanceof DeliveryError ? new DeliveryError(reason, error.outcome) : new EdgehouseError(kind, reason);
      if (!signal.aborted)
        this.count('edgehouse_reference_failures_total', 'Refreshes of a reference table that failed.');
      return failure;
    }
  }

  /** Takes the version that the same reference loaded in another engine, into a table with the same columns. */
  takeFrom(other: Reference): void {
    const { table } = this.config;
    const { database } = this.engine;
    swapRows(database, database.table(table), other.engine.database.table(table).rows);
    this.noteSwap(other.notes.get(table) as Note);
  }

  /** Shows a failure in health, and logs it unless it is the same as the last. */
  report({ message }: EdgehouseError): void {
    if (this.problem !== message) this.engine.log('warn', message, { table: this.config.table });
    this.engine.problems.report(keyOf(this.config.table), message);
  }

  clearProblem(): boolean {
    return this.engine.problems.clear(keyOf(this.config.table));
  }

  private async update(signal: AbortSignal): Promise<void> {
    const table = writableTable(this.engine.database, this.config.table);
    const settings = settingsDigest(this.config, table);
    const note = this.notes.get(table.name);
    const current = note?.settings === settings && note.rows === table.rows.length ? note : undefined;
    const version = await this.origin.latest(current?.bookmark, signal);
    if (!version) return;
    if (current?.bookmark.tag === version.bookmark.tag) {
      const { bookmark } = version;
      if (JSON.stringify(bookmark) !== JSON.stringify(current.bookmark))
        this.notes.set(table.name, { ...current, bookmark });
      return;
    }
    const key = `${settings} ${version.bookmark.tag}`;
    if (this.refused?.key === key) throw this.refused.error;
    try {
      await this.load(table, version, settings, current, signal);
    } catch (error) {
      if (error instanceof EdgehouseError && error.kind !== 'unavailable') this.refused = { key, error };
      throw error;
    }
  }

  private async load(
    table: Table,
    version: Version,
    settings: string,
    current: Note | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { database, log } = this.engine;
    const { input, changes, bookmark } = version;
    const mapping = this.config.mapping === undefined ? undefined : findMapping(database, table, this.config.mapping);
    const schema = [...table.schema, ...(changes?.columns ?? [])];
    const file = await FileRows.open(input, schema, { ...this.config, mapping, setting: asKey });
    const faults = new FaultSummary();
    const batches = file.all(faults);
    const rows = await gatherRows(database, table, changes?.apply(table, batches) ?? batches, signal);
    await version.confirm?.();
    this.checkRowCount(rows.length, version);
    const isUnusable = (column: string): boolean =>
      file.columns.missing.includes(column) || (rows.length > 1 && faults.misfitsIn(column) === rows.length);
    const unusableColumns = table.schema.map(({ name }) => name).filter(isUnusable);
    const lost = unusableColumns.filter((column) => current && !current.unusableColumns.includes(column));
    if (lost.length > 0)
      throw invalid([`${input.name} no longer has values for ${listed(lost)}.`, ...faults.lines()].join('\n'));
    await this.swapIn(table, rows, { settings, bookmark, rows: rows.length, unusableColumns }, signal);
    for (const line of faults.lines()) log('warn', line, { table: table.name });
    log('info', `Loaded '${table.name}' from ${input.name}.`, { table: table.name, rows: rows.length });
  }

  private swapIn(table: Table, rows: ChunkList, note: Note, signal: AbortSignal): Promise<void> {
    const { engine } = this;
    const swapIn = (): Promise<void> =>
      whenIndexed(engine.database, table, rows, { queue: this.swaps, signal }, (swap) => {
        signal.throwIfAborted();
        if (engine.database.tables.get(table.name) !== table)
          throw new EdgehouseError('unavailable', 'Its columns changed meanwhile.');
        engine.intake.flush();
        swap();
        this.noteSwap(note);
      });
    return rows.length > limits.batchRows ? engine.storingAhead(table.name, rows.chunks, swapIn) : swapIn();
  }

  private noteSwap(note: Note): void {
    this.notes.set(this.config.table, note);
    this.loads++;
    this.count('edgehouse_reference_swaps_total', 'Versions of a reference table that took over.');
  }

  private checkRowCount(count: number, { input }: Version): void {
    const { minRows } = this.config;
    if (minRows !== undefined && count < minRows)
      throw invalid(`${input.name} has ${count} rows, and minRows is ${minRows}.`);
    if (minRows === undefined && count === 0 && (this.rowCount > 0 || input.size === 0)) {
      throw invalid(`${input.name} is empty. If it may be, set \`minRows: 0\`.`);
    }
  }

  private count(name: string, help: string): void {
    this.engine.metrics.count(name, help, { table: this.config.table });
  }
}
