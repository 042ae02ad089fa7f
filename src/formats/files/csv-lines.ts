import { invalid, overLimit } from '../../core/errors.js';
import { lazyLibrary } from '../../core/lazy-library.js';
import type { FileInput } from './input.js';
import type { ReadOptions } from './options.js';
import type { Part } from './records.js';

const csv = lazyLibrary<typeof import('csv-parse/sync')>('csv-parse/sync');

/** UTF-16 units of one record, with the line breaks inside its quotes. */
const MAX_RECORD_LENGTH = 1024 * 1024;

export interface CsvRecord extends Part<string[]> {
  readonly source: string;
}

export interface Lines {
  readonly lines: string[];
  /** Set for the text after the last line break, which is the end of the file. */
  readonly isLast: boolean;
}

export async function* linesOf(input: FileInput, options: ReadOptions): AsyncGenerator<Lines> {
  const decode = textDecoder(input, options);
  let rest = '';
  for await (const chunk of input.chunks()) {
    const text = withoutPadding(rest + decode(chunk));
    // A carriage return at the end may be half of a line break.
    const held = text.endsWith('\r') ? '\r' : '';
    const lines = text.slice(0, text.length - held.length).split(text.includes('\r') ? /\r\n?|\n/ : '\n');
    rest = lines.pop() + held;
    if (rest.length > MAX_RECORD_LENGTH) throw overLimit(`The length of a line of ${input.name}`, MAX_RECORD_LENGTH);
    yield { lines, isLast: false };
  }
  const last = rest + decode();
  if (last.endsWith('\r')) yield { lines: [last.slice(0, -1)], isLast: false };
  yield { lines: last.endsWith('\r') ? [] : [last], isLast: true };
}

/** A C client ends its lines with NUL bytes, and a power cut leaves them at the end of a file. */
function withoutPadding(text: string): string {
  return text.includes('\0') ? text.replace(/(?<!\0)\0+(?=[\r\n]|$)/g, '') : text;
}

export function isEncoding(name: string): boolean {
  try {
    return Boolean(new TextDecoder(name));
  } catch {
    return false;
  }
}

function textDecoder({ name }: FileInput, { encoding = 'utf-8', setting }: ReadOptions): (chunk?: Buffer) => string {
  if (!isEncoding(encoding)) throw invalid(`Unknown encoding '${encoding}'. Try utf-8, utf-16le or windows-1252.`);
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const settings = `${setting('encoding', 'windows-1252')} or ${setting('encoding', 'utf-16le')}`;
      throw invalid(`${name} is not ${encoding.toUpperCase()} text. Save it as CSV in UTF-8, or set ${settings}.`);
    }
  };
}

/**
 * Turns lines into records, without the spaces around unquoted fields. Plain lines are spared the parser.
 * A quote that is never closed costs its own line and no other.
 */
export class RecordSplitter {
  /** Lines from an open quote on, which later lines may close. */
  private held: string[] = [];
  private nextPlace = 1;

  constructor(private readonly delimiter: string) {}

  take({ lines: added, isLast }: Lines): CsvRecord[] {
    const lines = this.held.concat(added);
    const records: CsvRecord[] = [];
    const quoted: CsvRecord[] = [];
    let index = 0;
    while (index < lines.length) {
      const source = lines[index];
      const record: CsvRecord | undefined = hasOpenQuote(source)
        ? this.spanning(lines, index, isLast)
        : { place: this.nextPlace + index, value: NO_FIELDS, source };
      if (!record) break;
      if (record.value === NO_FIELDS) record.value = splitPlain(source, this.delimiter) ?? NO_FIELDS;
      if (record.value === NO_FIELDS) quoted.push(record);
      records.push(record);
      index += record.source === source ? 1 : record.source.split('\n').length;
    }
    this.held = lines.slice(index);
    this.nextPlace += index;
    this.parseQuoted(quoted);
    return records;
  }

  private parseQuoted(records: readonly CsvRecord[]): void {
    if (records.length === 0) return;
    const together = this.parsed(records.map(({ source }) => source).join('\n'), false);
    records.forEach((record, index) => {
      const fields = together?.[index] ?? this.parsed(record.source, true)?.[0];
      if (fields) record.value = fields;
      else record.problem = BAD_QUOTES;
    });
  }

  /** The record that starts at a line with an odd number of quotes, or nothing if more lines are needed to tell. */
  private spanning(lines: readonly string[], start: number, isLast: boolean): CsvRecord | undefined {
    const place = this.nextPlace + start;
    // A quote inside a field, as in 5" pipe, opens nothing.
    const alone = this.parsed(lines[start], true);
    if (alone) return { place, value: alone[0], source: lines[start] };
    let end = start + 1;
    let length = 0;
    while (end < lines.length && length <= MAX_RECORD_LENGTH && !hasOpenQuote(lines[end])) {
      length += lines[end++].length + 1;
    }
    if (end === lines.length && length <= MAX_RECORD_LENGTH && !isLast) return undefined;
    const source = lines.slice(start, end + 1).join('\n');
    const whole = this.parsed(source, false);
    return whole ? { place, value: whole[0], source } : { place, value: [], problem: BAD_QUOTES, source: lines[start] };
  }

  private parsed(text: string, isRelaxed: boolean): string[][] | undefined {
    try {
      const { delimiter } = this;
      return csv().parse(text, {
        delimiter,
        record_delimiter: '\n',
        trim: true,
        relax_column_count: true,
        relax_quotes: isRelaxed,
      });
    } catch (error) {
      if (error instanceof csv().CsvError) return undefined;
      throw error;
    }
  }
}

const NO_FIELDS: string[] = [];
const BAD_QUOTES = 'A quoted field is not closed where it should be. Inside quotes, write a quote twice.';

function hasOpenQuote(line: string): boolean {
  let isOpen = false;
  for (let at = line.indexOf('"'); at >= 0; at = line.indexOf('"', at + 1)) isOpen = !isOpen;
  return isOpen;
}

/** Nothing if a quote does more than wrap a field that has no delimiter in it. */
function splitPlain(line: string, delimiter: string): string[] | undefined {
  const fields: string[] = [];
  let start = 0;
  for (let end = line.indexOf(delimiter); end >= 0; end = line.indexOf(delimiter, start)) {
    fields.push(line.slice(start, end).trim());
    start = end + 1;
  }
  fields.push(line.slice(start).trim());
  if (!line.includes('"')) return fields;
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index];
    if (field[0] === '"' && field.indexOf('"', 1) === field.length - 1) fields[index] = field.slice(1, -1);
    else if (field.includes('"')) return undefined;
  }
  return fields;
}
