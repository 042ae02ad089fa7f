import { isUtf8 } from 'node:buffer';
import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { hashOfBytes } from '../values/packed/bytes.js';
import { loadInput, view } from './bytes/input.js';
import { writeCell } from './cell.js';
import { outlineOf } from './coverage.js';
import { CsvRecords } from './csv-records.js';
import type { Decoder, DecoderOptions } from './decoder.js';
import { RowWriter } from './row-writer.js';
import { badText, bufferOf, REPLACEMENT_CHARACTER, withoutTrailingNuls } from './utf8.js';

const BLANK_RECORD =
  'No field of the record fills a column, since all are empty. For a row of nulls, write the first field as "".';

/** RFC 4180, matched to the columns by position. Spaces around a field are dropped, except in Kusto's reading. */
export function createCsvDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'csv', options);
  const maxFields = options.mapping || rows.columns.length === 0 ? Number.POSITIVE_INFINITY : rows.columns.length;
  return rows.messageDecoder((payload) => {
    const { text, hasBadText } = textOf(payload);
    const reader = new CsvRecords(text, !options.readsAsKusto);
    const { fields } = reader;
    let records = 0;
    while (reader.next()) {
      const isBlank = !options.readsAsKusto && !rows.keepsPayload && !fields.some(Boolean);
      if (isBlank && !isRowOfEmptyValues(reader.source.trim())) {
        rows.leaveOut(Buffer.from(reader.source.trim()), () => BLANK_RECORD, asLines);
        continue;
      }
      if (fields.length > maxFields && fields.slice(maxFields).some(Boolean)) {
        throw invalid(`A CSV record has ${fields.length} fields, but there are only ${maxFields} columns for them.`);
      }
      if (records++ > 0 || !options.ignoreFirstRecord) writeFields(rows, fields, hasBadText);
    }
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

/** Without its byte order mark, which may also say that it is UTF-16. */
function textOf(payload: Uint8Array): { text: string; hasBadText: boolean } {
  if (payload[0] === 0xff && payload[1] === 0xfe) {
    const text = bufferOf(payload).toString('utf16le', 2);
    let end = text.length;
    while (text[end - 1] === '\0') end--;
    return { text: text.slice(0, end).toWellFormed(), hasBadText: true };
  }
  const bytes = withoutTrailingNuls(payload);
  const hasMark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  return { text: bytes.toString(undefined, hasMark ? 3 : 0), hasBadText: !isUtf8(bytes) };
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
  const [first] = rows.columns;
  const takesLinesWhole = rows.columns.length === 1 && first.field.type === 'string' && first.path[0] === 0;
  const copiesLoneLine = takesLinesWhole && first.isStored && !first.isReshaped && !options.ignoreFirstRecord;
  return rows.messageDecoder((payload) => {
    const text = withoutTrailingNuls(payload);
    if (copiesLoneLine && isLoneLine(text)) {
      loadInput(text);
      rows.coverage.fill(first);
      first.writeText(rows.addRow(), 0, text.length, hashOfBytes(view, 0, text.length));
      return;
    }
    const lines = rows.columns.length === 0 ? [] : utf8.decode(text).matchAll(/[^\r\n]+/g);
    const hasBadText = rows.columns.length > 0 && !isUtf8(text);
    let count = 0;
    for (const [line] of lines) if (count++ > 0 || !options.ignoreFirstRecord) writeFields(rows, [line], hasBadText);
    if (count > 0) return;
    if (!options.metadata?.size) throw invalid('The message is empty.');
    writeFields(rows, [''], false);
  });
}

/** Neither empty nor with a byte order mark. */
function isLoneLine(text: Buffer): boolean {
  return text.length > 0 && text[0] !== 0xef && !text.includes(0x0a) && !text.includes(0x0d);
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
