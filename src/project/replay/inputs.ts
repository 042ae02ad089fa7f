import { isDeepStrictEqual } from 'node:util';
import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { compileColumn } from '../../engine/codegen/kernels.js';
import { findMapping } from '../../engine/commands/mappings.js';
import type { Table } from '../../engine/database/table.js';
import { bindExpression } from '../../engine/expressions.js';
import { Run } from '../../engine/plan/run.js';
import { needsMessage } from '../../formats/files/columns.js';
import { sampleSchema } from '../../formats/files/infer.js';
import { type FileInput, firstOf } from '../../formats/files/input.js';
import { openRecords } from '../../formats/files/open.js';
import type { FileOptions, ReadOptions } from '../../formats/files/options.js';
import { piecesReadAhead } from '../../formats/files/reader-thread.js';
import { recordsOf } from '../../formats/files/records.js';
import { FileRows } from '../../formats/files/rows.js';
import type { Mapping } from '../../formats/mapping.js';
import { looseName } from '../../formats/names.js';
import { findAtPath, type Path, parseRecordsPath } from '../../formats/path.js';
import { asFlag } from '../../formats/settings.js';
import { mentions } from '../../parser/pieces.js';
import type { Engine } from '../../runtime/engine.js';
import { writableTable } from '../../runtime/inlet.js';
import type { SourceConfig } from '../../sources/settings.js';
import { type Dynamic, isArray } from '../../values/value.js';
import type { Project } from '../load.js';
import { Cursor } from './cursor.js';

export interface ReplayInput {
  readonly table: string;
  readonly input: FileInput;
}

export interface InputOptions extends FileOptions {
  /** A KQL datetime expression over the input row. */
  readonly time?: string;
}

export async function openCursors(
  engine: Engine,
  project: Project,
  inputs: readonly ReplayInput[],
  options: InputOptions,
): Promise<Cursor[]> {
  const { database } = engine;
  const tables = inputs.map(({ table }) => writableTable(database, table));
  const hasMapping = ({ settings }: Table): boolean => settings.mappings.some(({ name }) => name === options.mapping);
  const sizes = inputs.map(({ input }) => input.size);
  const largest = sizes.indexOf(Math.max(...sizes));
  const cursors: Cursor[] = [];
  for (const [index, table] of tables.entries()) {
    const { input } = inputs[index];
    // A mapping is for the tables that have it. If none has, looking it up says so.
    const mapping = hasMapping(table) || !tables.some(hasMapping) ? options.mapping : undefined;
    const sources = (project.config.sources ?? []).filter((source) => source.table === table.name);
    const mappingNamed = (name: string): Mapping => findMapping(database, table, name);
    const given = {
      ...options,
      mapping: mapping === undefined ? undefined : mappingNamed(mapping),
      setting: asFlag,
      holdsMessages: true,
    };
    const readOptions = await withSourceSettings(given, sources, table, input, mappingNamed);
    const timing =
      options.time === undefined ? undefined : await bindTime(engine, table.schema, options.time, input, readOptions);
    const schema = timing?.schema ?? table.schema;
    const unstoredColumns = schema.slice(table.schema.length).map(({ name }) => name);
    const { setting, ...settings } = { ...readOptions, ...timing?.options, unstoredColumns };
    const rows = await FileRows.open(input, schema, { ...settings, setting });
    const pieces = index === largest ? piecesReadAhead(input, rows, settings) : rows.pieces();
    cursors.push(new Cursor(table, input, pieces, timing?.timesOf));
  }
  return cursors;
}

/** How the rows of one file get their times. */
interface Timing {
  /** What to read: the table's columns, and after them any that only the file has and that `--time` needs. */
  readonly schema: Schema;
  /** A mapping that has those further columns too. */
  readonly options?: Pick<ReadOptions, 'mapping'>;
  readonly timesOf: (rows: Batch) => Column;
}

async function bindTime(
  engine: Engine,
  schema: Schema,
  text: string,
  input: FileInput,
  options: ReadOptions,
): Promise<Timing> {
  try {
    return timingOver(engine, schema, text);
  } catch (error) {
    if (!(error instanceof EdgehouseError) || options.mapping?.kind === 'csv') throw error;
  }
  const names = schema.map(({ name }) => name);
  // Only a header's names match loosely.
  const comparable = input.format === 'csv' ? looseName : String;
  const stored = new Set(names.map((name) => comparable(name)));
  const fields = await sampleSchema(input, names, options);
  const needed = fields.filter(({ name }) => !stored.has(comparable(name)) && mentions(text, [name]));
  const timing = timingOver(engine, [...schema, ...needed], text);
  if (!options.mapping) return timing;
  const columns = [...options.mapping.columns, ...needed.map(({ name }) => ({ column: name, path: [name] }))];
  return { ...timing, options: { mapping: { kind: 'json', columns } } };
}

function timingOver({ database, clock }: Engine, schema: Schema, text: string): Timing {
  const time = bindExpression({ text, name: '--time' }, { schema, stamped: false }, database);
  if (time.type !== 'datetime') {
    const conversion = time.type === 'string' || time.type === 'dynamic' ? 'todatetime' : 'unixtime_seconds_todatetime';
    throw invalid(`--time must give a datetime, not a ${time.type}. Try --time '${conversion}(${text})'.`);
  }
  const kernel = compileColumn(time);
  return { schema, timesOf: (rows) => kernel(rows, new Run(clock.now(), database.host.random)) };
}

/**
 * Fills the settings that the user left out with those of the table's sources, so that a recording of their messages
 * gives the rows that they gave. A file may instead hold the table's own rows, and then needs no mapping or `records`.
 */
async function withSourceSettings(
  given: ReadOptions,
  sources: readonly SourceConfig[],
  table: Table,
  input: FileInput,
  mappingNamed: (name: string) => Mapping,
): Promise<ReadOptions> {
  const shared = <Key extends keyof SourceConfig>(key: Key): SourceConfig[Key] | undefined =>
    sources.every((source) => isDeepStrictEqual(source[key], sources[0][key])) ? sources[0]?.[key] : undefined;
  const options = {
    ...given,
    timeZone: given.timeZone ?? shared('timeZone'),
    epoch: given.epoch ?? shared('epoch'),
    dateOrder: given.dateOrder ?? shared('dateOrder'),
    decimalMark: given.decimalMark ?? shared('decimalMark'),
  };
  if (input.format === 'csv') return options;

  const records = shared('records');
  if (given.records === undefined && records !== undefined) {
    const path = parseRecordsPath(records);
    if ((await firstValues(input, options)).some((value) => isArray(findAtPath(value, path))))
      options.records = records;
  }

  const name = shared('mapping');
  const mapping = given.mapping || name === undefined ? undefined : mappingNamed(name);
  if (mapping?.kind === 'json' && !needsMessage(mapping)) {
    const values = await firstValues(input, options);
    const countFound = (paths: readonly Path[]): number =>
      paths.filter((path) => values.some((value) => findAtPath(value, path) !== undefined)).length;
    const mapped = mapping.columns.flatMap(({ path }) => (path ? [path] : []));
    const named = table.schema.filter((field) => !shared('metadata')?.[field.name]).map((field) => [field.name]);
    if (countFound(mapped) >= countFound(named)) options.mapping = mapping;
  }
  return options;
}

async function firstValues(input: FileInput, options: ReadOptions): Promise<Dynamic[]> {
  const file = await openRecords(input, [], options);
  return ((await firstOf(recordsOf(file, options.records))) ?? []).map(({ value }) => value);
}
