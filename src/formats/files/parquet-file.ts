import { setImmediate } from 'node:timers/promises';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { Bag } from '../../values/value.js';
import { loadZstd } from '../compression/zstd.js';
import { outlineOf } from '../coverage.js';
import type { Decoder, DecoderOptions } from '../decoder.js';
import { ParquetRecords } from '../parquet/records.js';
import { findAtPath } from '../path.js';
import { RowWriter } from '../row-writer.js';
import { type FileInput, wholeBytesOf } from './input.js';
import type { ReadOptions } from './options.js';
import type { Block, RecordFile } from './records.js';

const ROWS_PER_BLOCK = 2048;
/** Wide rows and long lists end a block sooner. */
const VALUES_PER_BLOCK = 32_768;

export async function openParquet(input: FileInput, { timeZone }: ReadOptions): Promise<RecordFile<readonly Bag[]>> {
  const bytes = await wholeBytesOf(input, 'Parquet');
  await loadZstd();
  const naming = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      if (error instanceof EdgehouseError) throw invalid(`${input.name}: ${error.message}`);
      throw invalid(`${input.name} is not valid Parquet: ${messageOf(error).replace(/\.$/, '')}.`);
    }
  };
  const open = (): ParquetRecords => naming(() => new ParquetRecords(bytes, timeZone !== undefined));
  return {
    schema: open().schema,
    createDecoder: createBagDecoder,
    async *blocks() {
      const blocks = blocksOf(open());
      for (let block = naming(() => blocks.next().value); block; block = naming(() => blocks.next().value)) {
        yield block;
        await setImmediate();
      }
    },
  };
}

function* blocksOf(records: ParquetRecords): Generator<Block<readonly Bag[]>, void> {
  let rows: Bag[] = [];
  let place = 1;
  let itemsBefore = 0;
  for (const row of records.rows()) {
    const values = rows.push(row) * row.size + records.itemCount - itemsBefore;
    if (rows.length < ROWS_PER_BLOCK && values < VALUES_PER_BLOCK) continue;
    yield blockOf(rows, place);
    place += rows.length;
    itemsBefore = records.itemCount;
    rows = [];
  }
  if (rows.length > 0) yield blockOf(rows, place);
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
      coverage.startRecord();
      for (const column of columns) {
        const value = findAtPath(record, column.path);
        // A struct that is null has all its fields, as nulls.
        if (value !== undefined || record.get(column.path[0] as string) === null) coverage.fill(column);
        column.write(row, value ?? null);
      }
      if (!coverage.passes()) rows.examine(outlineOf(record));
    }
  });
}
