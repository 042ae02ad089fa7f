import { invalid, unsupported } from '../../core/errors.js';
import { isBag } from '../../values/value.js';
import { findListOfRecords, outlineOf } from '../coverage.js';
import type { Mapping } from '../mapping.js';
import { listed, matchNames } from '../names.js';
import { formatPath } from '../path.js';
import { type FileInput, firstOf } from './input.js';
import type { ReadOptions } from './options.js';
import { type RecordFile, recordsOf } from './records.js';

export interface ColumnMatch {
  readonly mapping: Mapping;
  /** The table's columns that the header of a CSV file lacks. */
  readonly missing: readonly string[];
  /** Whether later records may spell a key otherwise than the first did. */
  readonly hasLooseKeys?: boolean;
}

/** Where in a file's records each of a table's columns is. */
export async function matchColumns(
  input: FileInput,
  file: RecordFile,
  columns: readonly string[],
  options: ReadOptions,
): Promise<ColumnMatch> {
  const { mapping, setting } = options;
  if (mapping && needsMessage(mapping))
    throw unsupported('For a file, a mapping with SourceLocation or SourceLineNumber');
  if (mapping) return { mapping, missing: [] };
  if (options.holdsMessages && !file.header) {
    return { mapping: { kind: 'json', columns: columns.map((column) => ({ column, path: [column] })) }, missing: [] };
  }
  const { names, list } = file.header ? { names: file.header, list: undefined } : await firstKeysOf(file, options);
  const places = matchNames(columns, names, input.name);
  if (places.size === 0 && names.length > 0) {
    const mapped = `name an ingestion mapping with ${setting('mapping', 'NAME')}`;
    const nested = list
      ? `If the rows are the list inside it, set ${setting('records', list)}. Otherwise ${mapped}`
      : `Rename them, or ${mapped}`;
    const advice = file.header
      ? `Add a header line with those names, or set ${setting('delimiter', 'CHARACTER')}`
      : nested;
    throw invalid(`${input.name} has ${listed(names)}, and none of the table's columns ${listed(columns)}. ${advice}.`);
  }
  if (file.header) {
    const found = [...places].map(([column, place]) => ({ column, path: [place] }));
    return { mapping: { kind: 'csv', columns: found }, missing: columns.filter((column) => !places.has(column)) };
  }
  const keyed = columns.map((column) => ({ column, path: [names[places.get(column) ?? -1] ?? column] }));
  return { mapping: { kind: 'json', columns: keyed }, missing: [], hasLooseKeys: true };
}

/** Whether a mapping reads a message's topic, or a record's place in its message. */
export function needsMessage({ columns }: Mapping): boolean {
  return columns.some(({ transform }) => transform?.startsWith('Source'));
}

async function firstKeysOf(file: RecordFile, options: ReadOptions): Promise<{ names: string[]; list?: string }> {
  const bags = ((await firstOf(recordsOf(file, options.records))) ?? []).map(({ value }) => value).filter(isBag);
  const list = findListOfRecords(outlineOf(bags[0] ?? null), []);
  return { names: [...new Set(bags.flatMap((bag) => [...bag.keys()]))], list: list && formatPath(list) };
}
