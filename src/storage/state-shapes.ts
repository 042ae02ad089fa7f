// The names under which a checkpoint stores the fields of the state. The texts here are the format: leave them as they are.

import { listOf, MOMENT, mapOf, record, type Shape } from '../core/shape.js';
import type { Field, Ticks } from '../core/types.js';
import type { ChunkSummary, StoredField } from '../engine/database/chunk.js';
import type { IngestionFailure } from '../engine/database/commit.js';
import type { Bounds } from '../engine/database/extremes.js';
import type { DatabaseImage, TableImage } from '../engine/database/image.js';
import type { FunctionImage, ViewImage } from '../engine/database/restructuring.js';
import type { ColumnIds, SavedGroups, SavedLayout } from '../engine/database/saved-groups.js';
import type { PieceSummary, Times } from '../engine/database/sealed/piece.js';
import type { Capacity, StoredMapping, TableSettings } from '../engine/database/table.js';
import type { Gap } from '../engine/database/view.js';
import type { ViewDefinition } from '../engine/database/view-plan.js';
import type { SavedRules } from '../rules/saved.js';
import type { ChunkFile } from './chunk-rows.js';
import type { LogPosition } from './log-writer.js';

/** All that a checkpoint holds. */
export interface State {
  /** Where the log goes on. */
  readonly position: LogPosition;
  readonly origin: string;
  readonly uptime: Ticks;
  readonly database: DatabaseImage;
  readonly rules: SavedRules;
  /** The values of a ledger without a shape are in their stored form. */
  readonly ledgers: readonly (readonly [
    name: string,
    entries: readonly (readonly [string, unknown])[],
    shape?: Shape<unknown>,
  ])[];
}

export const SCHEMA = listOf(record<Field>({ name: 'name', type: 'type' }));
export const COLUMNS = listOf(record<StoredField>({ name: 'name', type: 'type', id: 'id' }));

export const HEAD = record<State>({
  position: ['position', record<LogPosition>({ segment: 'segment', sequence: 'sequence' })],
  origin: 'origin',
  uptime: 'uptime',
  database: null,
  rules: null,
  ledgers: null,
});

/** The entries of an update policy have Kusto's names. */
export const SETTINGS = record<TableSettings>({
  folder: 'folder',
  docString: 'docString',
  columnDocStrings: 'columnDocStrings',
  policies: 'policies',
  softDeletePeriod: 'softDeletePeriod',
  mappings: ['mappings', listOf(record<StoredMapping>({ kind: 'kind', name: 'name', json: 'json' }))],
  updatePolicy: 'updatePolicy',
});

export const FUNCTION = record<FunctionImage>({
  name: 'name',
  text: 'text',
  isView: 'isView',
  folder: 'folder',
  docString: 'docString',
});

export const FAILURE = record<IngestionFailure>({
  table: 'table',
  failedOn: 'failedOn',
  details: 'details',
  errorCode: 'errorCode',
  originatesFromUpdatePolicy: 'originatesFromUpdatePolicy',
  dependsOnRows: 'dependsOnRows',
  source: 'source',
  view: 'view',
});

export const DATABASE = record<DatabaseImage>({
  settings: ['settings', SETTINGS],
  functions: ['functions', listOf(FUNCTION)],
  failures: ['failures', listOf(FAILURE)],
  tables: null,
  views: null,
});

export const TABLE = record<TableImage>({
  name: 'name',
  columns: ['columns', COLUMNS],
  capacity: ['capacity', record<Capacity>({ rows: 'rows', bytes: 'bytes' })],
  settings: ['settings', SETTINGS],
  newest: ['newest', MOMENT],
  appended: 'appended',
  chunks: null,
  tail: null,
});

/** The fields are left out where they are those of the chunk before. */
export const CHUNK = record<Omit<ChunkSummary, 'fields'> & Partial<ChunkSummary>>({
  fields: ['fields', COLUMNS],
  length: 'length',
  byteLength: 'byteLength',
  bounds: ['bounds', mapOf<number, Bounds>(record<Bounds>({ low: 'low', high: 'high' }))],
  newest: ['newest', MOMENT],
});

export const CHUNK_FILE = record<ChunkFile>({
  number: 'number',
  size: 'size',
  footerBytes: 'footerBytes',
  checksum: 'checksum',
});

export const VIEW_DEFINITION = record<ViewDefinition>({
  name: 'name',
  sourceName: 'sourceName',
  sourceType: 'sourceType',
  query: 'query',
  lookback: 'lookback',
  lookbackColumn: 'lookbackColumn',
  autoUpdateSchema: 'autoUpdateSchema',
  dimensionTables: 'dimensionTables',
  effectiveDateTime: 'effectiveDateTime',
  isEnabled: 'isEnabled',
});

export const GAP = record<Gap>({
  cause: 'cause',
  since: ['since', record<NonNullable<Gap['since']>>({ appended: 'appended', length: 'length' })],
});

export const VIEW = record<ViewImage>({
  definition: ['definition', VIEW_DEFINITION],
  settings: ['settings', SETTINGS],
  gap: ['gap', GAP],
  lastRun: ['lastRun', MOMENT],
  groups: null,
  layers: null,
});

const LAYOUT = record<SavedLayout>({
  keys: ['keys', SCHEMA],
  aggregates: [
    'aggregates',
    listOf(record<SavedLayout['aggregates'][number]>({ function: 'function', outputs: ['outputs', SCHEMA] })),
  ],
  addedColumns: ['addedColumns', listOf(record<{ name: string; after: Ticks }>({ name: 'name', after: 'after' }))],
  ids: ['ids', record<ColumnIds>({ timeKey: 'timeKey', states: 'states', era: 'era', next: 'next' })],
});

export const GROUPS = record<SavedGroups>({
  layout: ['layout', LAYOUT],
  groupCount: 'groupCount',
  keys: null,
  times: null,
  accumulators: null,
});

const TIMES = record<Times>({ least: 'least', most: 'most' });

export const PIECE = record<PieceSummary>({
  low: 'low',
  high: 'high',
  updates: ['updates', TIMES],
  lookback: [
    'lookback',
    record<NonNullable<PieceSummary['lookback']>>({ lastEra: 'lastEra', latest: ['latest', TIMES] }),
  ],
});
