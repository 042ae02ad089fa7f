import { createFieldsDecoder, isRowOfEmptyValues } from '../csv-decoder.js';
import { findLayout, looksLikeData } from './csv-header.js';
import { type CsvRecord, linesOf, RecordSplitter } from './csv-lines.js';
import type { FileInput } from './input.js';
import type { ReadOptions } from './options.js';
import type { RecordFile } from './records.js';

const TOTAL = /^(?:grand )?(?:totals?|sum):?$/i;

export async function openCsv(
  input: FileInput,
  columns: readonly string[],
  options: ReadOptions,
): Promise<RecordFile<string[]>> {
  const { delimiter, header, hasTitle } = await findLayout(input, columns, options);
  const names = header.value.slice(0, header.value.findLastIndex(Boolean) + 1);
  const advice = `If that is wrong, set ${options.setting('headerLine', 'N')}.`;
  const taken = `Line ${header.place} was taken as the header`;
  const mayBeData = columns.length === 0 && !options.headerLine && looksLikeData(names);
  const quoteAdvice = `Put quotes around a value that holds ${JSON.stringify(delimiter)}.`;
  // One name shows no delimiter, and may be a title.
  const wideAdvice =
    names.length > 1
      ? quoteAdvice
      : `If line ${header.place} is a title, set ${options.setting('headerLine', 'N')}. For one column whose values hold commas, set ${options.setting('delimiter', 'tab')}.`;
  // Files that were joined, or a logger that restarted.
  const isHeader = ({ value }: CsvRecord): boolean =>
    value[0] === names[0] && names.length > 1 && names.every((name, place) => value[place] === name);
  return {
    header: names,
    delimiter,
    createDecoder: createFieldsDecoder,
    remarks: [
      ...(hasTitle ? [`${taken}, and what is above it as a title. ${advice}`] : []),
      ...(mayBeData
        ? [`${taken}, though it has a number or a date. If it is data, add a line of names above it.`]
        : []),
    ],
    async *blocks() {
      const splitter = new RecordSplitter(delimiter);
      for await (const lines of linesOf(input, options)) {
        const records = splitter
          .take(lines)
          .filter(
            (record) => record.place > header.place && (record.problem || (!isBlank(record) && !isHeader(record))),
          );
        for (const record of records) {
          if (record.value.length !== names.length) checkWidth(record, names.length, wideAdvice, lines.isLast);
        }
        const last = records.at(-1);
        if (last && TOTAL.test(last.value[0])) last.remark = 'This looks like a row of totals, and was read as data.';
        if (records.length > 0) yield { parts: () => records };
      }
    },
  };
}

function isBlank({ value, source }: CsvRecord): boolean {
  return !value.some(Boolean) && !isRowOfEmptyValues(source.trim());
}

function checkWidth(record: CsvRecord, width: number, wideAdvice: string, isUnterminated: boolean): void {
  const { value: fields } = record;
  if (record.problem || (fields.length > width && !fields.slice(width).some(Boolean))) return;
  const counts = `The row has ${fields.length} ${fields.length === 1 ? 'field' : 'fields'}, and the header has ${width}.`;
  if (fields.length > width) record.problem = `${counts} ${wideAdvice}`;
  else if (isUnterminated) record.problem = `${counts} The file may be cut short.`;
  else if (fields.length === 1) record.problem = counts;
  else record.remark = 'The row has fewer fields than the header. The last columns were left empty.';
}
