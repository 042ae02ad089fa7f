import { setImmediate } from 'node:timers/promises';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import type { ScalarType, Schema, Ticks } from '../../core/types.js';
import { toText } from '../../values/convert.js';
import { type Bag, Tagged } from '../../values/value.js';
import { loadZstd } from '../compression/zstd.js';
import { outlineOf } from '../coverage.js';
import type { Decoder, DecoderOptions } from '../decoder.js';
import { badTextFields, ParquetRecords } from '../parquet/records.js';
import { findAtPath } from '../path.js';
import { RowWriter } from '../row-writer.js';
import { REPLACEMENT_CHARACTER } from '../utf8.js';
import { type FileInput, wholeBytesOf } from './input.js';
import type { ReadOptions } from './options.js';
import type { Block, RecordFile } from './records.js';

const ROWS_PER_BLOCK = 2048;
/** Wide rows and long lists end a block sooner. */
const VALUES_PER_BLOCK = 32_768;
/** The last column of a table's own files. */
const INGESTION_TIME = '$IngestionTime';
/** The narrowest first. */
const NUMBER_TYPES: readonly ScalarType[] = ['int', 'long', 'real'];

export async function openParquet(input: FileInput, options: ReadOptions): Promise<RecordFile<readonly Bag[]>> {
  await loadZstd();
  const { schema, files } = input.files ? await openFolder(input.files, options) : await openFile(input, options);
  return {
    schema,
    createDecoder: createBagDecoder,
    async *blocks() {
      let place = 1;
      for await (const file of files()) {
        const blocks = blocksOf(file.open());
        const next = (): Bag[] | undefined => naming(file.name, () => blocks.next().value);
        for (let rows = next(); rows; rows = next()) {
          yield blockOf(rows, place);
          place += rows.length;
          await setImmediate();
        }
      }
    },
  };
}

/** A file in memory. */
interface LoadedFile {
  readonly name: string;
  open(): ParquetRecords;
}

interface Contents {
  readonly schema: Schema;
  files(): Iterable<LoadedFile> | AsyncIterable<LoadedFile>;
}

async function load(input: FileInput, { timeZone }: ReadOptions): Promise<LoadedFile> {
  const { name } = input;
  const bytes = await wholeBytesOf(input, 'Parquet');
  return { name, open: () => naming(name, () => new ParquetRecords(bytes, timeZone !== undefined)) };
}

async function openFile(input: FileInput, options: ReadOptions): Promise<Contents> {
  const file = await load(input, options);
  return { schema: file.open().schema, files: () => [file] };
}

/**
 * Holds one file at a time. Columns are matched by name. A table's own files go by their time of ingestion, since one
 * that was merged has a higher number than the rows after it.
 */
async function openFolder(inputs: readonly FileInput[], options: ReadOptions): Promise<Contents> {
  const types = new Map<string, ScalarType>();
  const starts: { readonly input: FileInput; readonly time: Ticks }[] = [];
  for (const input of inputs) {
    const records = (await load(input, options)).open();
    for (const { name, type } of records.schema) types.set(name, widerOf(types.get(name) ?? type, type));
    const time = naming(input.name, () => records.rows().next().value?.get(INGESTION_TIME));
    starts.push({ input, time: time instanceof Tagged && time.type === 'datetime' ? (time.value as Ticks) : 0n });
  }
  starts.sort((left, right) => Number(left.time - right.time));
  return {
    schema: Array.from(types, ([name, type]) => ({ name, type })),
    async *files() {
      for (const { input } of starts) yield await load(input, options);
    },
  };
}

/** The type for a column that has changed between two files. */
function widerOf(first: ScalarType, second: ScalarType): ScalarType {
  if (first === second) return first;
  const places = [first, second].map((type) => NUMBER_TYPES.indexOf(type));
  return places.includes(-1) ? 'dynamic' : NUMBER_TYPES[Math.max(...places)];
}

function naming<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof EdgehouseError) throw invalid(`${name}: ${error.message}`);
    throw invalid(`${name} is not valid Parquet: ${messageOf(error).replace(/\.$/, '')}.`);
  }
}

function* blocksOf(records: ParquetRecords): Generator<Bag[], undefined> {
  let rows: Bag[] = [];
  let itemsBefore = 0;
  for (const row of records.rows()) {
    const values = rows.push(row) * row.size + records.itemCount - itemsBefore;
    if (rows.length < ROWS_PER_BLOCK && values < VALUES_PER_BLOCK) continue;
    yield rows;
    itemsBefore = records.itemCount;
    rows = [];
  }
  if (rows.length > 0) yield rows;
}

function blockOf(whole: readonly Bag[], firstPlace: number): Block<readonly Bag[]> {
  return { whole, parts: () => whole.map((row, index) => ({ place: firstPlace + index, value: [row], source: '' })) };
}

function createBagDecoder(schema: Schema, options: DecoderOptions): Decoder<readonly Bag[]> {
  const rows = new RowWriter(schema, 'json', options);
  const { columns, coverage } = rows;
  return rows.memoryDecoder((records) => {
    for (const record of records) {
      const row = rows.addRow();
      const badFields = badTextFields.get(record);
      coverage.startRecord();
      for (const column of columns) {
        const value = findAtPath(record, column.path);
        // A struct that is null has all its fields, as nulls.
        if (value !== undefined || record.get(column.path[0] as string) === null) coverage.fill(column);
        if (
          badFields?.has(column.path[0] as string) &&
          toText(value ?? null, 'dynamic').includes(REPLACEMENT_CHARACTER)
        )
          column.noteBadText();
        column.write(row, value ?? null);
      }
      if (!coverage.passes()) rows.examine(outlineOf(record));
    }
  });
}
