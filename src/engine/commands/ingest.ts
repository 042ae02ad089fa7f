import { randomUUID } from 'node:crypto';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { Vector } from '../../columns/vector.js';
import { EdgehouseError, invalid, located, unsupported } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { Misfit } from '../../formats/decoder.js';
import { type MappingKind, parseMapping } from '../../formats/mapping.js';
import { createDecoder } from '../../formats/registry.js';
import type { IngestInlineCommand, IngestQueryCommand } from '../../parser/ast.js';
import type { IngestionFailure } from '../database/commit.js';
import type { Database } from '../database/database.js';
import { RejectedBatchError } from '../database/staging.js';
import type { Table } from '../database/table.js';
import { checkFits } from '../database/update-policy.js';
import { finishInTurns, type Pacing } from '../plan/pacing.js';
import { bindBody, type ResultTable } from '../query.js';
import { change } from './change.js';
import { checkNewName, configure, userTable } from './entities.js';
import { gather } from './gather.js';
import { findMapping } from './mappings.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';
import { show } from './show.js';
import { createTable, reshapeTable } from './tables.js';

/** They concern a cluster's extents, and change no answer. */
const EXTENT_PROPERTIES = ['tags', 'distributed', 'persistDetails', 'policy_ingestiontime'];
const QUERY_PROPERTIES = ['folder', 'docstring', 'extend_schema', 'recreate_schema'];
const INLINE_PROPERTIES = [
  'format',
  'ingestionMappingReference',
  'ingestionMapping',
  'ingestionMappingType',
  'ignoreFirstRecord',
];

function ingestionProperties(command: IngestInlineCommand | IngestQueryCommand, own: readonly string[]): Properties {
  for (const { name } of command.properties) {
    if (/^(creationTime|ingestIfNotExists)$/i.test(name.text))
      throw unsupported(`The property '${name.text}'`, name.span);
  }
  return new Properties(command.properties, [...own, ...EXTENT_PROPERTIES]);
}

function recordFailure({ host }: Database, failure: IngestionFailure): void {
  host.commit({ moment: host.moment(), seed: 0, writes: [], failures: [failure] });
}

/** A batch that is refused is listed by `.show ingestion failures`. */
function recordingFailure(database: Database, ingest: () => void): void {
  try {
    ingest();
  } catch (error) {
    if (error instanceof RejectedBatchError) recordFailure(database, error.failure);
    throw error;
  }
}

export function ingestInline(database: Database, command: IngestInlineCommand): ResultTable {
  const table = userTable(database, command.table);
  const properties = ingestionProperties(command, INLINE_PROPERTIES);
  const format = properties.text('format')?.toLowerCase() ?? 'csv';
  if (!['csv', 'json', 'multijson', 'txt'].includes(format)) throw unsupported(`Inline data in the format '${format}'`);
  const kind: MappingKind = format.endsWith('json') ? 'json' : 'csv';
  const reference = properties.text('ingestionMappingReference');
  const json = properties.text('ingestionMapping');
  const stored = reference === undefined ? undefined : findMapping(database, table, reference, kind);
  const message = { payload: Buffer.from(command.data) };
  const origin = { table: table.name, format: format === 'txt' ? 'text' : kind, message } as const;
  const misfits: Misfit[] = [];
  const decoder = createDecoder(table.schema, origin.format, {
    mapping: json === undefined ? stored : parseMapping(kind, json),
    ignoreFirstRecord: properties.flag('ignoreFirstRecord'),
    readsAsKusto: true,
    onMisfit: (misfit) => misfits.push(misfit),
  });
  const rows = new BatchBuilder(table.schema);
  recordingFailure(database, () => {
    try {
      decoder.decode(message, rows);
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      throw new RejectedBatchError({
        table: table.name,
        failedOn: database.host.moment().now,
        details: error.reason,
        errorCode: 'BadRequest_InvalidBlob',
        originatesFromUpdatePolicy: false,
        dependsOnRows: true,
      });
    }
    database.host.commit(database.stage(table, rows));
  });
  for (const misfit of misfits) {
    const { column, reason, count } = misfit;
    if (misfit.kind === 'unfit')
      database.host.warn(`Inline values that became null in ${table.name}.${column}: ${count}. ${reason}`);
    database.onInlineMisfit?.(origin, misfit);
  }
  return resultOf('ExtentId:guid', [[randomUUID()]]);
}

export async function ingestQuery(
  database: Database,
  command: IngestQueryCommand,
  pacing?: Pacing,
): Promise<ResultTable> {
  const { action, query } = command;
  const properties = ingestionProperties(command, QUERY_PROPERTIES);
  existingTarget(database, command);
  const work = 'kind' in query ? show(database, query) : gather(database, (binder) => bindBody(binder, query));
  const { schema, rows } = await finishInTurns(work, pacing);
  recordingFailure(database, () =>
    change(database, ({ empty, ingest }) => {
      // Other commands may have run while the query did.
      const existing = existingTarget(database, command);
      const table = existing
        ? located(query.span, () => fitted(database, existing, schema, properties, action))
        : createTable(database, command.table, schema);
      configure(table, properties.description());
      if (existing && action === 'set-or-replace') {
        const emptied = new Set([existing]);
        for (const source of emptied) for (const target of database.targetsOf(source)) emptied.add(target);
        for (const { name } of emptied) empty(database.table(name));
      }
      ingest(() => database.stage(table, padded(rows, schema.length, table.schema)));
    }),
  );
  const bytes = rows.byteLength();
  return resultOf(
    'ExtentId:guid OriginalSize:real ExtentSize:real CompressedSize:real IndexSize:real RowCount:long',
    rows.length === 0 ? [] : [[randomUUID(), bytes, bytes, bytes, 0, BigInt(rows.length)]],
  );
}

function existingTarget(database: Database, { action, table: name }: IngestQueryCommand): Table | undefined {
  if (action === 'append' || (action !== 'set' && database.tables.has(name.text))) return userTable(database, name);
  checkNewName(database, name, 'table');
  return undefined;
}

/** The table with the columns that the result needs, as far as the properties allow. */
function fitted(database: Database, table: Table, schema: Schema, properties: Properties, action: string): Table {
  let nextId = table.unusedColumnId();
  const added = (from: number): Table['columns'] =>
    schema.slice(from).map(({ name, type }) => ({ name, type, id: nextId++ }));
  if (properties.flag('recreate_schema')) {
    if (action !== 'set-or-replace') throw invalid('recreate_schema goes only with .set-or-replace.');
    return reshapeTable(database, table, added(0));
  }
  if (!properties.flag('extend_schema')) {
    checkFits({ schema }, table);
    return table;
  }
  const { columns } = table;
  checkFits({ schema: [...schema.slice(0, columns.length), ...columns.slice(schema.length)] }, table);
  return reshapeTable(database, table, [...columns, ...added(columns.length)]);
}

/** The batch with missing values in the columns after its own. */
function padded(rows: Batch, width: number, schema: Schema): Batch {
  const missing = schema.slice(width).map(({ type }) => Vector.missing(type, rows.length));
  return { length: rows.length, column: (index) => (index < width ? rows.column(index) : missing[index - width]) };
}
