import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../../engine/database/table.js';
import { needsMessage } from '../../formats/files/columns.js';
import { type FileInput, firstOf } from '../../formats/files/input.js';
import { openRecords } from '../../formats/files/open.js';
import type { ReadOptions } from '../../formats/files/options.js';
import { recordsOf } from '../../formats/files/records.js';
import type { Mapping } from '../../formats/mapping.js';
import { findAtPath, type Path, parseRecordsPath } from '../../formats/path.js';
import type { SourceConfig } from '../../sources/settings.js';
import { type Dynamic, isArray } from '../../values/value.js';

/**
 * Fills the settings that the user left out with those of the table's sources, so that a recording of their messages
 * gives the rows that they gave. A file may instead hold the table's own rows, and then needs no mapping or `records`.
 */
export async function withSourceSettings(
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
