import type { Database } from '../engine/database/database.js';
import type { Table } from '../engine/database/table.js';
import { writableTable } from '../runtime/inlet.js';

type Options = Readonly<Record<string, unknown>>;

/** Keeps an ingestor or an inlet for each table and set of options, so that its decoder is compiled only once. */
export class Ingestors<T> {
  private readonly all = new WeakMap<Table, Map<string, T>>();
  /** By the table's name, while no definition changes. */
  private readonly latest = new Map<string, { readonly options: Options; readonly ingestor: T }>();
  private generation = -1;

  constructor(private readonly database: Database) {}

  /** The one that the table's last call used, if the options are the same. Checking them again costs more than a row. */
  again(name: string, options: object): T | undefined {
    const latest = this.generation === this.database.generation ? this.latest.get(name) : undefined;
    return latest && areSame(options as Options, latest.options) ? latest.ingestor : undefined;
  }

  /** The options must have been checked. */
  get(name: string, options: object, make: (table: Table) => T): T {
    const table = writableTable(this.database, name);
    const key = JSON.stringify(options);
    const ofTable = this.all.get(table) ?? new Map<string, T>();
    const ingestor = ofTable.get(key) ?? make(table);
    this.all.set(table, ofTable.set(key, ingestor));
    if (this.generation !== this.database.generation) this.latest.clear();
    this.generation = this.database.generation;
    // A copy, since the caller may change its object.
    this.latest.set(name, { options: JSON.parse(key), ingestor });
    return ingestor;
  }
}

function areSame(given: unknown, known: unknown): boolean {
  if (typeof known !== 'object' || typeof given !== 'object' || !known || !given || Array.isArray(given))
    return given === known;
  for (const key in given) if (!areSame((given as Options)[key], (known as Options)[key])) return false;
  for (const key in known) if (!(key in given)) return false;
  return true;
}
