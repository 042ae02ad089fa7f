import { isUtf8 } from 'node:buffer';
import { CsvError, parse } from 'csv-parse/sync';
import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { writeCell } from './cell.js';
import { outlineOf } from './coverage.js';
import type { Decoder, DecoderOptions } from './decoder.js';
import { RowWriter } from './row-writer.js';
import { badText, REPLACEMENT_CHARACTER, withoutTrailingNuls } from './utf8.js';

/** RFC 4180, matched to the columns by position. Spaces around a field are dropped, except in Kusto's reading. */
export function createCsvDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'csv', options);
  const maxFields = options.mapping || rows.columns.length === 0 ? Number.POSITIVE_INFINITY : rows.columns.length;
  return rows.messageDecoder((payload) => {
    const text = withoutTrailingNuls(payload);
    const hasBadText = !isUtf8(text);
    let records = 0;
    forEachRecord(text, !options.readsAsKusto, (fields) => {
      // A spreadsheet saves an empty row as its commas.
      if (!options.readsAsKusto && !fields.some(Boolean)) return;
      if (fields.length > maxFields && fields.slice(maxFields).some(Boolean)) {
        throw invalid(`A CSV record has ${fields.length} fields, but there are only ${maxFields} columns for them.`);
      }
      if (records++ > 0 || !options.ignoreFirstRecord) writeFields(rows, fields, hasBadText);
    });
    if (records === 0) throw invalid('The message is empty.');
  });
}

function forEachRecord(text: Buffer, trim: boolean, visit: (fields: string[]) => void): void {
  try {
    parse(text, {
      bom: true,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_quotes: true,
      skip_empty_lines: true,
      trim,
      on_record: (fields) => void visit(fields),
    });
  } catch (error) {
    throw error instanceof CsvError ? invalid(`The message is not valid CSV. ${error.message.slice(0, 200)}.`) : error;
  }
}

/** For a record of a CSV file, which has been split already. */
export function createFieldsDecoder(schema: Schema, options: DecoderOptions): Decoder<readonly string[]> {
  const rows = new RowWriter(schema, 'csv', options);
  return rows.memoryDecoder((fields) => writeFields(rows, fields, false));
}

/** Each line is a record of one field. A message with no lines, or no column for them, is one row of its metadata. */
export function createTextDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'text', options);
  const utf8 = new TextDecoder();
  return rows.messageDecoder((payload) => {
    const text = withoutTrailingNuls(payload);
    const lines = rows.columns.length === 0 ? null : utf8.decode(text).match(/[^\r\n]+/g);
    if (!lines && !options.metadata?.size) throw invalid('The message is empty.');
    const hasBadText = lines !== null && !isUtf8(text);
    for (const line of lines?.slice(options.ignoreFirstRecord ? 1 : 0) ?? ['']) writeFields(rows, [line], hasBadText);
  });
}

function writeFields(rows: RowWriter, fields: readonly string[], hasBadText: boolean): void {
  const { columns, coverage } = rows;
  const row = rows.addRow();
  coverage.startRecord();
  for (const column of columns) {
    const text = fields[column.path[0] as number];
    if (text !== undefined) coverage.fill(column);
    if (hasBadText && text?.includes(REPLACEMENT_CHARACTER)) badText.isPending = true;
    writeCell(column, row, text ?? '');
  }
  if (!coverage.passes()) rows.examine(outlineOf([...fields]));
}
