import { findMapping } from '../../engine/commands/mappings.js';
import type { Table } from '../../engine/database/table.js';
import type { FileInput } from '../../formats/files/input.js';
import type { FileOptions } from '../../formats/files/options.js';
import { FileRows } from '../../formats/files/rows.js';
import type { Mapping } from '../../formats/mapping.js';
import { asFlag } from '../../formats/settings.js';
import type { Engine } from '../../runtime/engine.js';
import { writableTable } from '../../runtime/inlet.js';
import type { Project } from '../load.js';
import { Cursor } from './cursor.js';
import { withSourceSettings } from './source-settings.js';
import { bindTime } from './timing.js';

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
    const rows = await FileRows.open(input, schema, { ...readOptions, ...timing?.options, unstoredColumns });
    cursors.push(new Cursor(table, input, rows.pieces(), timing?.timesOf));
  }
  return cursors;
}
