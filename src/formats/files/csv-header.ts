import { invalid } from '../../core/errors.js';
import { looseName } from '../names.js';
import { type CsvRecord, linesOf, RecordSplitter } from './csv-lines.js';
import type { FileInput } from './input.js';
import type { ReadOptions } from './options.js';

/** Lines at the top of a file from which its layout is told. */
const SAMPLE_LINES = 100;
/** On a tie the first wins: commas turn up inside the fields of the others more than the reverse. */
const DELIMITERS = ['\t', ';', ',', '|'];

export interface CsvLayout {
  readonly delimiter: string;
  readonly header: CsvRecord;
  /** Whether anything but empty lines stands above the header. */
  readonly hasTitle: boolean;
}

interface Candidate extends CsvLayout {
  /** How many of the table's columns the header names. */
  readonly matches: number;
  /** How many records are as wide as the header. */
  readonly agreement: number;
}

/** Finds the delimiter and the header: by the table's column names if there are any, and else by the file's shape. */
export async function findLayout(
  input: FileInput,
  columns: readonly string[],
  options: ReadOptions,
): Promise<CsvLayout> {
  const lines = await sampleOf(input, options);
  // Excel's own hint.
  const hinted = /^"?sep=(.)"?$/i.exec(lines[0] ?? '')?.[1];
  if (hinted) lines[0] = '';
  const given = delimiterOf(options) ?? hinted;
  const wanted = new Set(columns.map(looseName));
  const [best] = (given ? [given] : DELIMITERS)
    .flatMap((delimiter) => candidateOf(lines, delimiter, wanted, options) ?? [])
    .sort((first, second) => second.matches - first.matches || second.agreement - first.agreement);
  if (!best) {
    const place = options.headerLine ? `line ${options.headerLine}` : 'its top';
    throw invalid(`${input.name} is empty at ${place}, where a line should name the columns.`);
  }
  return best.header.value.length === 1 && !given ? { ...best, delimiter: ',' } : best;
}

function delimiterOf({ delimiter }: ReadOptions): string | undefined {
  if (delimiter === 'tab' || delimiter === '\\t') return '\t';
  if (delimiter === undefined || /^[^"\r\n]$/.test(delimiter)) return delimiter;
  throw invalid(`The delimiter must be one character, or tab, and not '${delimiter}'.`);
}

async function sampleOf(input: FileInput, options: ReadOptions): Promise<string[]> {
  const wanted = SAMPLE_LINES + (options.headerLine ?? 0);
  let sample: string[] = [];
  for await (const { lines } of linesOf(input, options)) {
    sample = sample.concat(lines);
    if (sample.length >= wanted) break;
  }
  return sample.slice(0, wanted);
}

function candidateOf(
  lines: string[],
  delimiter: string,
  wanted: ReadonlySet<string>,
  { headerLine }: ReadOptions,
): Candidate | undefined {
  const records = new RecordSplitter(delimiter)
    .take({ lines, isLast: true })
    .filter(({ value, place }) => value.some(Boolean) && place >= (headerLine ?? 1));
  if (records.length === 0 || (headerLine && records[0].place !== headerLine)) return undefined;
  const scores = records.map(({ value }) =>
    wanted.size ? new Set(value.map(looseName).filter((name) => wanted.has(name))).size : 0,
  );
  const matches = headerLine ? scores[0] : Math.max(...scores);
  const header = matches > 0 || headerLine ? records[scores.indexOf(matches)] : headerByShape(records);
  const width = header.value.length;
  const agreement = width > 1 ? records.filter(({ value }) => value.length === width).length : 0;
  return { delimiter, header, hasTitle: header !== records[0], matches, agreement };
}

/** The first record that is as full as most are. Its first field may be empty, as above a column of row numbers. */
function headerByShape(records: readonly CsvRecord[]): CsvRecord {
  const fillings = records.map(({ value }) => value.slice(1).filter(Boolean).length);
  const frequencyOf = (filling: number): number => fillings.filter((other) => other === filling).length;
  const [usual] = fillings.toSorted((first, second) => frequencyOf(second) - frequencyOf(first) || second - first);
  const full = records[fillings.findIndex((filling) => filling >= usual)];
  const header = looksLikeData(full.value) ? records[0] : full;
  return header === records[0] && startsWithTitle(records) ? records[1] : header;
}

/** A title can be as wide as the header. An empty line then sets it apart from a line of names, and data follows. */
function startsWithTitle([title, names, data]: readonly CsvRecord[]): boolean {
  if (!data || names.place === title.place + 1) return false;
  return (
    names.value.every((name) => name !== '' && !/^[-+]?\d/.test(name)) &&
    looksLikeData(data.value) &&
    names.value.length === data.value.length
  );
}

/** Whether a field is a number or starts as a date. */
export function looksLikeData(fields: readonly string[]): boolean {
  return fields.some((field) => /^[-+]?[\d.,]+$|^\d+([-/.])\d+\1\d/.test(field));
}
