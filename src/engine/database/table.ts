import type { Schema, Ticks } from '../../core/types.js';
import type { MappingKind } from '../../formats/mapping.js';
import { INGESTION_TIME } from '../plan/plan.js';
import type { Snapshot, Source } from '../plan/source.js';
import type { StoredField } from './chunk.js';
import { ChunkList } from './chunk-list.js';

/** One entry of a target table's update policy, under Kusto's names. */
export interface UpdatePolicyEntry {
  readonly IsEnabled: boolean;
  readonly Source: string;
  readonly Query: string;
  readonly IsTransactional: boolean;
  readonly PropagateIngestionProperties: boolean;
  readonly SourceIsWildCard?: boolean;
}

export interface StoredMapping {
  readonly kind: MappingKind;
  readonly name: string;
  readonly json: string;
}

/** What tables, views and the database have in common. It is plain data, so that storage can keep it as it is. */
export interface EntitySettings {
  readonly folder: string;
  readonly docString: string;
  readonly columnDocStrings: ReadonlyMap<string, string>;
  /** The JSON text of each policy but `update`, by its name in lower case. */
  readonly policies: ReadonlyMap<string, string>;
  /** The retention policy's period, where it gives one. */
  readonly softDeletePeriod?: Ticks;
  readonly mappings: readonly StoredMapping[];
}

export interface TableSettings extends EntitySettings {
  readonly updatePolicy: readonly UpdatePolicyEntry[];
}

export const NO_SETTINGS: TableSettings = {
  folder: '',
  docString: '',
  columnDocStrings: new Map(),
  policies: new Map(),
  mappings: [],
  updatePolicy: [],
};

/** How much of its newest rows a table of Edgehouse's own keeps. The table's writer applies it, with `trim`. */
export interface Capacity {
  readonly rows: number;
  readonly bytes: number;
}

const INGESTION_TIME_FIELD: StoredField = { ...INGESTION_TIME, id: 0 };
const BUILT_IN_CHUNK_ROWS = 8192;

/** Its name and columns never change: `reshaped` gives another Table, and so makes stale the plans that read this. */
export class Table implements Source {
  readonly stamped = true;
  readonly schema: Schema;
  readonly rows: ChunkList;
  settings: TableSettings = NO_SETTINGS;
  /** Shared with the Tables that it was reshaped from. */
  identity = {};

  constructor(
    readonly name: string,
    /** Ids start at 1. */
    readonly columns: readonly StoredField[],
    /** Set for a built-in table, which commands cannot redefine. */
    readonly capacity?: Capacity,
  ) {
    this.schema = columns.map(({ name: column, type }) => ({ name: column, type }));
    this.rows = new ChunkList([...columns, INGESTION_TIME_FIELD], capacity && BUILT_IN_CHUNK_ROWS);
  }

  static create(name: string, schema: Schema, capacity?: Capacity): Table {
    return new Table(
      name,
      schema.map(({ name: column, type }, index) => ({ name: column, type, id: index + 1 })),
      capacity,
    );
  }

  snapshot(): Snapshot {
    return this.rows.snapshot();
  }

  /** An id that no column has, here or in an old chunk. */
  unusedColumnId(): number {
    const fieldLists = [this.columns, ...this.rows.chunks.map((chunk) => chunk.summary.fields)];
    return 1 + fieldLists.flat().reduce((highest, field) => Math.max(highest, field.id), 0);
  }

  /** The same rows and settings under another name or other columns. A column keeps its values by its id. */
  reshaped(name: string, columns: readonly StoredField[]): Table {
    const table = new Table(name, columns, this.capacity);
    this.rows.seal();
    table.rows.replaceChunks(this.rows.chunks);
    table.rows.appended = this.rows.appended;
    table.rows.newest = this.rows.newest;
    table.settings = this.settings;
    table.identity = this.identity;
    return table;
  }

  /** Drops the oldest chunks while the table holds more than this. */
  trim(capacity: Capacity): void {
    const dropped = chunksBeyond(this.rows, capacity);
    if (dropped > 0) this.rows.replaceChunks(this.rows.chunks.slice(dropped));
  }
}

/** The number of oldest chunks without which the rest would fit. */
export function chunksBeyond({ chunks, length }: ChunkList, capacity: Capacity): number {
  let rows = length;
  let bytes = chunks.reduce((sum, chunk) => sum + chunk.summary.byteLength, 0);
  let count = 0;
  for (const { summary } of chunks) {
    if (rows - summary.length < capacity.rows && bytes <= capacity.bytes) break;
    rows -= summary.length;
    bytes -= summary.byteLength;
    count++;
  }
  return count;
}
