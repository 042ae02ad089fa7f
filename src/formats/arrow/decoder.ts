import { DataType, type RecordBatch, Struct, type Table } from 'apache-arrow';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { formatTagged } from '../../values/json.js';
import { type Dynamic, Tagged } from '../../values/value.js';
import type { ColumnWriter } from '../column-writer.js';
import { type Outline, outlineOf } from '../coverage.js';
import type { Decoder, DecoderOptions } from '../decoder.js';
import { findAtPath, type Path } from '../path.js';
import { RowWriter } from '../row-writer.js';
import { cellReader, structReader } from './cells.js';
import { readIpc } from './ipc.js';

/** A message is an Arrow IPC stream or file. Its rows are matched to columns as JSON objects are. */
export function createArrowDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'arrow', options);
  const decoder: Decoder = rows.messageDecoder((payload) => {
    try {
      const { batches, expandedBytes } = readIpc(payload, limits.messageBytes);
      decoder.expandedBytes = expandedBytes;
      for (const batch of batches) batchWriter(rows, batch)(0, batch.numRows);
    } catch (error) {
      if (error instanceof EdgehouseError) throw error;
      throw invalid(`The message is not valid Arrow IPC: ${messageOf(error).replace(/\.$/, '')}.`);
    }
  });
  return decoder;
}

/** Reads the library's apache-arrow Tables. */
export function createArrowTableDecoder(schema: Schema, options: DecoderOptions = {}): Decoder<Table> {
  const rows = new RowWriter(schema, 'arrow', options);
  return rows.memoryDecoder((table) => {
    for (const batch of table.batches) batchWriter(rows, batch)(0, batch.numRows);
  });
}

/** The rows of a batch from `start` up to `end`. */
export interface RowRange {
  readonly batch: RecordBatch;
  readonly start: number;
  readonly end: number;
}

/** Reads a file a few rows at a time. */
export function createArrowRangeDecoder(schema: Schema, options: DecoderOptions): Decoder<RowRange> {
  const rows = new RowWriter(schema, 'arrow', options);
  let last: { readonly batch: RecordBatch; readonly write: BatchWriter } | undefined;
  return rows.memoryDecoder(({ batch, start, end }) => {
    if (last?.batch !== batch) last = { batch, write: batchWriter(rows, batch) };
    last.write(start, end);
  });
}

type BatchWriter = (start: number, end: number) => void;

function batchWriter(rows: RowWriter, batch: RecordBatch): BatchWriter {
  const { columns, coverage } = rows;
  const readers = columns.map((column) => {
    const read = pathReader(batch, column.path);
    return needsZone(column, batch) ? (row: number): Dynamic | undefined => asLocalText(read(row)) : read;
  });
  return (start, end) => {
    for (let source = start; source < end; source++) {
      const row = rows.addRow();
      coverage.startRecord();
      for (let index = 0; index < columns.length; index++) {
        const value = readers[index](source);
        if (value !== undefined) coverage.fill(columns[index]);
        columns[index].write(row, value ?? null);
      }
      if (!coverage.passes()) rows.examine(outlineOfRow(batch, source, rows));
    }
  };
}

/** Whether a column's times name no zone, as pandas writes them by default, while a setting gives one. */
function needsZone({ hasTimeZone, field, path }: ColumnWriter, { schema }: RecordBatch): boolean {
  let type: DataType | undefined = new Struct(schema.fields);
  for (const step of path) {
    type = type?.children?.findLast(({ name }) => typeof step === 'number' || name === step)?.type;
  }
  const isLocal = DataType.isDate(type) || (DataType.isTimestamp(type) && !type.timezone);
  return isLocal && hasTimeZone && field.type === 'datetime';
}

function asLocalText(value: Dynamic | undefined): Dynamic | undefined {
  return value instanceof Tagged ? formatTagged(value).replace(/Z$/, '') : value;
}

/** Gives undefined where the batch has no such field. A struct that is null has all its fields, as nulls. */
function pathReader(
  { schema: { fields }, data }: RecordBatch,
  [name, ...rest]: Path,
): (row: number) => Dynamic | undefined {
  if (name === undefined) return structReader(fields, data);
  const index = fields.findLastIndex((field) => field.name === name);
  if (index < 0) return () => undefined;
  const read = cellReader(fields[index], data.children[index]);
  if (rest.length === 0) return read;
  return (row) => {
    const value = read(row);
    return value === null ? null : findAtPath(value, rest);
  };
}

/** A field that no column reads stays shut, as it may be of a type that is not supported. */
function outlineOfRow(batch: RecordBatch, row: number, { columns }: RowWriter): Outline {
  return batch.schema.fields.map(({ name }) => {
    const isOpened = columns.some(({ path }) => path[0] === name && path.length > 1);
    return [name, outlineOf(isOpened ? (pathReader(batch, [name])(row) ?? null) : null)];
  });
}
