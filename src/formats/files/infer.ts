import { invalid, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { ScalarType, Schema } from '../../core/types.js';
import { parseDatetime } from '../../values/datetime.js';
import { scalarTypeOf } from '../../values/dynamic.js';
import { parseLong } from '../../values/number.js';
import { type Dynamic, isBag } from '../../values/value.js';
import { dateReadings, numberReadings } from '../notation.js';
import { type DecimalMark, decimalMarks } from '../settings.js';
import { type FileInput, firstOf } from './input.js';
import { openRecords, placeIn } from './open.js';
import type { ReadOptions } from './options.js';
import { type FileRecord, type RecordFile, recordsOf } from './records.js';
import { FileRows } from './rows.js';

/**
 * A `wide` number is a long that a real would round. A number such as 2,500 has the kind of its separator:
 * it is a real if that is the file's decimal mark, and otherwise a long.
 */
type Kind = ScalarType | 'wide' | DecimalMark;

const NUMBER_KINDS: readonly Kind[] = ['long', 'wide', 'real', 'decimal', ...decimalMarks];
const SHORT_INTEGER = /^(?:0|-?[1-9]\d{0,14})$/;
const PLAIN_REAL = /^-?(?:0|[1-9]\d{0,14})\.\d+$/;
const ISO_DATETIME =
  /^[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?Z?$/;
const DATE_START = /^(?:\d{4}[-/]\d\d?[-/]\d|\d\d?[- ][a-z]{3,9}[- ]\d{4}|[a-z]{3,9},? \d)/i;
/** Codes that would lose something as numbers: 007, +4712345678, 555 123 456 and 192.168.100.200. */
const CODE = /^(?:-?0\d|\+\d{5,}$|\d+(?: \d+)+$|\d+(?:\.\d+){2,}$)/;
const MISSING = /^(?:#?n\/?a|null|none|nan|-|#[a-z\d/]+[!?])$/i;
const DECIMAL_DIGITS = 28;

/** Reads a whole file to find, for each column, the narrowest type that loses none of its values. */
export async function inferRows(input: FileInput, options: ReadOptions): Promise<FileRows> {
  const file = await openRecords(input, [], options);
  if (file.schema) return statedRows(input, file, file.schema, options);
  const columns = headerColumns(file);
  let records = 0;
  for await (const block of recordsOf(file, options.records)) {
    for (const record of block) {
      records++;
      const { value, place, problem } = record;
      if (problem) throw invalid(`${placeIn(input, place)}: ${problem}`);
      if (!file.header && !isBag(value)) throw invalid(`${placeIn(input, place)}: A record must be an object.`);
      addRecord(columns, record);
    }
  }
  if (columns.size === 0) throw invalid(`${input.name} has no records, so its columns are not known.`);
  const marks = new Set([...columns.values()].flatMap((column) => (column.isNumeric ? [...column.marks] : [])));
  const decimalMark = options.decimalMark ?? (marks.size === 1 ? [...marks][0] : undefined);
  const schema = [...columns.values()].map((column) => ({ name: column.name, type: column.type(decimalMark) }));
  const mapped = [...columns].map(([step, { name }]) => ({ column: name, path: [step] }));
  const remarks = [...(file.remarks ?? []), ...[...columns.values()].flatMap((column) => column.remark() ?? [])];
  remarks.push(...caseRemarks(columns, records));
  const mapping = { kind: file.header ? 'csv' : 'json', columns: mapped } as const;
  return new FileRows(input, { ...file, remarks }, schema, { mapping, missing: [] }, { ...options, decimalMark });
}

function statedRows(input: FileInput, file: RecordFile, stated: Schema, options: ReadOptions): FileRows {
  const names = distinctNames(stated.map(({ name }) => name));
  const schema = stated.map(({ type }, index) => ({ name: names[index], type }));
  const columns = stated.map(({ name }, index) => ({ column: names[index], path: [name] }));
  return new FileRows(input, file, schema, { mapping: { kind: 'json', columns }, missing: [] }, options);
}

/** A file's columns, with the types that its first records show. `wanted` helps to find the header. */
export async function sampleSchema(input: FileInput, wanted: readonly string[], options: ReadOptions): Promise<Schema> {
  const file = await openRecords(input, wanted, options);
  if (file.schema) return file.schema;
  const columns = headerColumns(file);
  for (const record of (await firstOf(recordsOf(file, options.records))) ?? []) {
    if (!record.problem && (file.header || isBag(record.value))) addRecord(columns, record);
  }
  return [...columns.values()].map((column) => ({ name: column.name, type: column.type(options.decimalMark) }));
}

/** By place in CSV, and otherwise by key. */
type Columns = Map<string | number, ColumnTypes>;

/** Keys that differ only in case, and that are too few to be in every record together, may be meant as one. */
function caseRemarks(columns: Columns, records: number): string[] {
  const firsts = new Map<string, ColumnTypes>();
  return [...columns.values()].flatMap((column) => {
    const first = firsts.get(column.name.toLowerCase());
    if (!first) firsts.set(column.name.toLowerCase(), column);
    if (!first || first.occurrences + column.occurrences > records) return [];
    return `'${first.name}' and '${column.name}' differ only in case, and are two columns. Join them with coalesce().`;
  });
}

function headerColumns({ header = [] }: RecordFile): Columns {
  return new Map(distinctNames(header).map((name, place) => [place, new ColumnTypes(name, true)]));
}

function addRecord(columns: Columns, record: FileRecord): void {
  const { value } = record;
  if (isBag(value)) for (const [key, item] of value) columnFor(columns, key).add(item, record);
  else (value as string[]).forEach((text, index) => void columns.get(index)?.add(text, record));
}

function columnFor(columns: Columns, key: string): ColumnTypes {
  const known = columns.get(key);
  if (known) return known;
  if (columns.size >= limits.columns) throw overLimit('The number of columns', limits.columns);
  const column = new ColumnTypes(key || `Column${columns.size + 1}`, false);
  columns.set(key, column);
  return column;
}

function distinctNames(header: readonly string[]): string[] {
  if (header.length > limits.columns) throw overLimit('The number of columns', limits.columns);
  const names = new Set<string>();
  header.forEach((written, index) => {
    let name = written || `Column${index + 1}`;
    while (names.has(name)) name = `${name}_${index + 1}`;
    names.add(name);
  });
  return [...names];
}

class ColumnTypes {
  /** The decimal marks that its numbers show. */
  readonly marks = new Set<DecimalMark>();
  occurrences = 0;
  private readonly kinds = new Set<Kind>();
  private typedValues = 0;
  private texts = 0;
  private firstText: { readonly text: string; readonly line: number } | undefined;

  constructor(
    readonly name: string,
    private readonly isCsv: boolean,
  ) {}

  add(value: Dynamic, { place }: FileRecord): void {
    this.occurrences++;
    // A column with this many texts is text for good, and not by accident.
    if (value === null || value === '' || (this.texts > 100 && typeof value === 'string')) return;
    const kind = typeof value === 'string' ? kindOfText(value, this.isCsv, this.marks) : kindOfValue(value);
    if (kind === 'string' && this.isCsv && MISSING.test(value as string)) return;
    this.kinds.add(kind);
    if (kind !== 'string') this.typedValues++;
    else if (this.texts++ === 0) this.firstText = { text: value as string, line: place };
  }

  get isNumeric(): boolean {
    return this.kinds.size > 0 && [...this.kinds].every((kind) => NUMBER_KINDS.includes(kind));
  }

  type(decimalMark: DecimalMark | undefined): ScalarType {
    const { kinds } = this;
    const all = [...kinds];
    if (this.isNumeric) {
      const hasFractions =
        kinds.has('real') || (decimalMark ? [decimalMark] : decimalMarks).some((mark) => kinds.has(mark));
      if (kinds.has('decimal') || (kinds.has('wide') && hasFractions)) return 'decimal';
      return hasFractions ? 'real' : 'long';
    }
    if (all.length === 1) return all[0] as ScalarType;
    return this.isCsv || all.every((kind) => kind === 'string' || kind === 'datetime') ? 'string' : 'dynamic';
  }

  /** Says why a column that is mostly numbers or dates is text. */
  remark(): string | undefined {
    const { firstText, texts } = this;
    if (!firstText || !this.isCsv || texts > 100 || texts >= this.typedValues || CODE.test(firstText.text))
      return undefined;
    return `The column '${this.name}' is text, because line ${firstText.line} has ${JSON.stringify(firstText.text.slice(0, 80))}.`;
  }
}

function kindOfValue(value: Dynamic): Kind {
  if (typeof value === 'bigint' && !Number.isSafeInteger(Number(value))) return 'wide';
  // A whole number that is too large for a long arrives as a real.
  if (typeof value === 'number' && Math.abs(value) >= 2 ** 63 && Math.abs(value) < 10 ** DECIMAL_DIGITS)
    return 'decimal';
  return scalarTypeOf(value);
}

/** JSON has its own numbers, so a text in it is at most a date. */
function kindOfText(text: string, isCsv: boolean, marks: Set<DecimalMark>): Kind {
  if (isCsv && SHORT_INTEGER.test(text)) return 'long';
  if (marks.has('.') && PLAIN_REAL.test(text)) return 'real';
  if (isDate(text)) return 'datetime';
  if (!isCsv || CODE.test(text)) return 'string';
  if (/^(?:true|false)$/i.test(text)) return 'bool';
  if (/^[+-]?(?:inf|infinity)$/i.test(text)) return 'real';
  const readings = numberReadings(text);
  const [number, other = number] = readings.values();
  if (number === undefined) return 'string';
  if (other !== number) return text.includes('.') ? '.' : ',';
  if (readings.size === 1) for (const mark of readings.keys()) marks.add(mark);
  if (/[.e]/i.test(number)) return kindOfFraction(number);
  const long = parseLong(number);
  if (long !== null) return kindOfValue(long);
  return number.length <= DECIMAL_DIGITS ? 'decimal' : 'string';
}

function kindOfFraction(number: string): Kind {
  if (!Number.isFinite(Number(number))) return 'string';
  if (/e/i.test(number) || Math.abs(Number(number)) < 1e15) return 'real';
  return number.length <= DECIMAL_DIGITS ? 'decimal' : 'string';
}

function isDate(text: string): boolean {
  if (ISO_DATETIME.test(text)) return true;
  const readings = dateReadings(text);
  // 1.2.10 is more likely a version than a date.
  if (readings)
    return !/^\d+\.\d+\.\d\d$/.test(text) && [...readings.values()].some((date) => parseDatetime(date) !== null);
  return DATE_START.test(text) && parseDatetime(text) !== null;
}
