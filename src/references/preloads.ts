import { isDeepStrictEqual } from 'node:util';
import { type EdgehouseError, invalid } from '../core/errors.js';
import type { Database } from '../engine/database/database.js';
import { Table } from '../engine/database/table.js';
import type { Log } from '../health/log.js';
import { Engine } from '../runtime/engine.js';
import type { Origin } from './origin.js';
import { Reference } from './reference.js';
import type { ReferenceConfig } from './settings.js';

interface Preload {
  readonly reference: Reference;
  readonly table: Table;
  /** Logged only if the version is used. */
  readonly lines: readonly Parameters<Log>[];
}

/** Reference tables that are loaded aside, before a project is applied, so that a failure changes nothing. */
export class Preloads {
  private readonly waiting = new Set<Preload>();

  constructor(
    private readonly engine: Engine,
    /** The definitions as the project will leave them. */
    private readonly planned: Database,
  ) {}

  /** Gives the reason if it fails. */
  async load(config: ReferenceConfig, origin: Origin, signal: AbortSignal): Promise<EdgehouseError | undefined> {
    const { name, columns, settings } = this.planned.table(config.table);
    const table = Object.assign(new Table(name, columns), { settings });
    const lines: Parameters<Log>[] = [];
    const aside = new Engine({ clock: this.engine.clock, log: (...line) => lines.push(line) });
    aside.database.settings = this.planned.settings;
    aside.database.tables.set(name, table);
    const reference = new Reference(aside, config, origin);
    const failure = await reference.refresh(signal);
    if (failure) return failure;
    if (reference.rowCount === 0 && config.minRows === undefined && this.engine.database.tables.get(name)?.rows.length)
      return invalid(`The reference table '${name}' would become empty. If it may be, set \`minRows: 0\`.`);
    this.waiting.add({ reference, table, lines });
    return undefined;
  }

  /** Fills each table that now has its planned columns, so that the commands that follow can join it. */
  install(): void {
    const { engine, waiting } = this;
    for (const preload of waiting) {
      const { reference, table, lines } = preload;
      if (!isDeepStrictEqual(engine.database.tables.get(table.name)?.columns, table.columns)) continue;
      waiting.delete(preload);
      new Reference(engine, reference.config, reference.origin).takeFrom(reference);
      for (const line of lines) engine.log(...line);
    }
  }
}
