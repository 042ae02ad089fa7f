import { isUtf8 } from 'node:buffer';
import { CsvError, parse } from 'csv-parse/sync';
import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { writeCell } from './cell.js';
import { outlineOf } from './coverage.js';
import type { Decoder, DecoderOptions } from './decoder.js';
import { RowWriter } from './row-writer.js';
import { badText, REPLACEMENT_CHARACTER, withoutTrailingNuls } from './utf8.js';

const BLANK_RECORD =
  'No field of the record fills a column, since all are empty. For a row of nulls, write the first field as "".';

/** RFC 4180, matched to the columns by position. Spaces around a field are dropped, except in Kusto's reading. */
export function createCsvDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'csv', options);
  const maxFields = options.mapping || rows.columns.length === 0 ? Number.POSITIVE_INFINITY : rows.columns.length;
  return rows.messageDecoder((payload) => {
    const text = withoutTrailingNuls(payload);
    const hasBadText = !isUtf8(text);
    let records = 0;
    forEachRecord(text, !options.readsAsKusto, (fields, start, end) => {
      if (!options.readsAsKusto && !rows.keepsPayload && !fields.some(Boolean)) {
        const record = text.toString(undefined, start, end).trim();
        if (!isRowOfEmptyValues(record)) return rows.leaveOut(Buffer.from(record), () => BLANK_RECORD, asLines);
      }
      if (fields.length > maxFields && fields.slice(maxFields).some(Boolean)) {
        throw invalid(`A CSV record has ${fields.length} fields, but there are only ${maxFields} columns for them.`);
      }
      if (records++ > 0 || !options.ignoreFirstRecord) writeFields(rows, fields, hasBadText);
    });
    if (records === 0 && !rows.hasLeftOut) throw invalid('The message is empty.');
  });
}

/** A spreadsheet saves a blank row as its delimiters. Quotes on just the first field mark a row that is meant. */
export function isRowOfEmptyValues(record: string): boolean {
  return record.lastIndexOf('""') === 0;
}

function asLines(records: readonly Uint8Array[]): Uint8Array {
  return Buffer.from(records.join('\n'));
}

/** `start` and `end` bound a record's bytes, with the line breaks around it. */
function forEachRecord(
  text: Buffer,
  trim: boolean,
  visit: (fields: string[], start: number, end: number) => void,
): void {
  let start = 0;
  try {
    parse(text, {
      bom: true,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_quotes: true,
      skip_empty_lines: true,
      trim,
      on_record: (fields, { bytes: end }) => {
        visit(fields, start, end);
        start = end;
        return undefined;
      },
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
