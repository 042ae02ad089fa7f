import type { Value } from '../../values/value.js';
import type { Database } from '../database/database.js';
import { bytesOf } from '../database/sealed/piece.js';
import type { Table } from '../database/table.js';
import type { View } from '../database/view.js';
import type { ResultTable } from '../query.js';
import { DATABASE_NAME, resultOf } from './results.js';

const SHARED_COLUMNS = [
  'DatabaseName Folder DocString',
  'TotalExtents:long TotalExtentSize:real TotalOriginalSize:real TotalRowCount:long',
  'HotExtents:long HotExtentSize:real HotOriginalSize:real HotRowCount:long',
  'AuthorizedPrincipals RetentionPolicy CachingPolicy ShardingPolicy MergePolicy',
].join(' ');

const EXTENT_TIMES = 'MinExtentsCreationTime:datetime MaxExtentsCreationTime:datetime';

/** The entity's own, or else the database's. */
function policiesOf(database: Database, { settings }: Table | View, ...names: string[]): string[] {
  return names.map((name) => settings.policies.get(name) ?? database.settings.policies.get(name) ?? 'null');
}

/** The name and the shared columns. All data is hot, and its size as stored stands for its original size too. */
function sharedValues(database: Database, entity: Table | View, extents: number, bytes: number, rows: number): Value[] {
  const { name, settings } = entity;
  const sizes = [BigInt(extents), bytes, bytes, BigInt(rows)];
  const policies = policiesOf(database, entity, 'retention', 'caching', 'sharding', 'merge');
  return [name, DATABASE_NAME, settings.folder, settings.docString, ...sizes, ...sizes, '[]', ...policies];
}

export function tableDetails(database: Database, tables: readonly Table[]): ResultTable {
  const rows = tables.map((table) => {
    const { chunks, tail, length, newest } = table.rows;
    const extents = chunks.map(({ summary }) => summary);
    const all = tail.length > 0 ? [...extents, { byteLength: tail.byteLength(), newest }] : extents;
    const bytes = all.reduce((sum, { byteLength }) => sum + byteLength, 0);
    return [
      ...sharedValues(database, table, all.length, bytes, length),
      ...policiesOf(database, table, 'streamingingestion', 'ingestionbatching'),
      ...[all.at(0), all.at(-1)].map((extent) => extent?.newest.now ?? null),
      ...policiesOf(database, table, 'roworder'),
      '',
    ];
  });
  const columns = `StreamingIngestionPolicy IngestionBatchingPolicy ${EXTENT_TIMES} RowOrderPolicy TableId`;
  return resultOf(`TableName ${SHARED_COLUMNS} ${columns}`, rows);
}

export function viewDetails(database: Database, views: readonly View[]): ResultTable {
  const rows = views.map((view) => {
    const pieces = view.layers.flat();
    const extents = pieces.length + Math.min(view.saved().groupCount, 1);
    return [...sharedValues(database, view, extents, view.byteLength() + bytesOf(pieces), view.length), null, null];
  });
  return resultOf(`MaterializedViewName ${SHARED_COLUMNS} ${EXTENT_TIMES}`, rows);
}
