import { openCsv } from './csv-file.js';
import type { FileInput } from './input.js';
import { openJson } from './json-file.js';
import type { ReadOptions } from './options.js';
import type { RecordFile } from './records.js';

/** `columns` are the names to look for in a header, if any are known. */
export async function openRecords(
  input: FileInput,
  columns: readonly string[],
  options: ReadOptions,
): Promise<RecordFile> {
  switch (input.format) {
    case 'csv':
      return openCsv(input, columns, options);
    case 'json':
    case 'jsonl':
      return openJson(input, options);
    case 'msgpack':
      return (await import('./msgpack-file.js')).openMessagePack(input);
    case 'arrow':
      return (await import('./arrow-file.js')).openArrow(input);
    case 'parquet':
      return (await import('./parquet-file.js')).openParquet(input, options);
  }
}

/** `stations.csv:12`, or `stations.arrow, record 12`. */
export function placeIn({ name, format }: FileInput, place: number): string {
  return ['msgpack', 'arrow', 'parquet'].includes(format) ? `${name}, record ${place}` : `${name}:${place}`;
}
