import type { BatchBuilder } from '../columns/builder.js';
import { invalid, overLimit, unknownName } from '../core/errors.js';
import { limits } from '../core/limits.js';
import type { Field, ScalarType, Schema } from '../core/types.js';
import { converter } from '../values/convert.js';
import type { Value } from '../values/value.js';
import { cellValue } from './cell.js';
import { ColumnWriter } from './column-writer.js';
import { Coverage, type Outline } from './coverage.js';
import type { Decoder, DecoderOptions, Format, Message, Misfit } from './decoder.js';
import { type ColumnMapping, checkMapping, type MappingKind } from './mapping.js';
import { badText, bufferOf, utf8Text, withoutTrailingNuls } from './utf8.js';

/** Rows times columns. It keeps a message of empty records from filling the memory. */
export const MAX_MESSAGE_VALUES = 8 * 1024 * 1024;

const NO_MESSAGE: Message = { payload: new Uint8Array(0) };

/** Writes a column that the records do not hold, for the rows of one message. */
type Filler = (message: Message, builder: BatchBuilder, start: number) => void;

/** The records of one message that filled no column. */
interface LeftOut {
  readonly reason: string;
  readonly records: Uint8Array[];
  asMessage(records: readonly Uint8Array[]): Uint8Array;
}

/** Past this many records that fill no column, the message is refused as a whole. */
const MAX_LEFT_OUT = 10_000;

const TEXT_FORMATS: readonly Format[] = ['json', 'csv', 'text'];

/** What all formats share: which column comes from where, and that a message is taken whole or not at all. */
export class RowWriter {
  /** The columns that are read from each record. */
  readonly columns: ColumnWriter[] = [];
  readonly coverage: Coverage;
  /** Whether a column takes the whole payload, so that a record that fills no other is not lost. */
  readonly keepsPayload: boolean;
  private leftOut: LeftOut | undefined = undefined;
  private readonly writers: ColumnWriter[] = [];
  private readonly fillers: Filler[] = [];
  private readonly withMisfits: ColumnWriter[] = [];
  private builder: BatchBuilder | undefined = undefined;
  private capacity = 0;
  private rowLimit = 0;
  /** The row after the last one written. */
  private end = 0;

  constructor(
    private readonly schema: Schema,
    format: Format,
    private readonly options: DecoderOptions,
  ) {
    const kind = format === 'csv' || format === 'text' ? 'csv' : 'json';
    const mappings = new Map(columnMappings(schema, kind, options).map((mapping) => [mapping.column, mapping]));
    schema.forEach((field, index) => {
      const metadata = options.metadata?.get(field.name);
      const mapping = mappings.get(field.name);
      if (metadata === 'payload')
        this.fillers.push(payloadFiller(this.addWriter(field, index, { column: field.name }), format));
      else if (metadata) this.fillers.push(metadataFiller(field, index, metadata, options));
      else if (mapping) this.addColumn(field, index, mapping);
      else this.fillers.push(repeating(index, () => null));
    });
    this.coverage = new Coverage(this.columns, options);
    this.keepsPayload = [...(options.metadata?.values() ?? [])].includes('payload');
  }

  /** `read` writes the records of a payload. */
  messageDecoder(read: (payload: Uint8Array, message: Message) => void): Decoder {
    const maxRows = Math.min(limits.messageRows, Math.floor(MAX_MESSAGE_VALUES / this.schema.length));
    return {
      decode: (message, builder) => {
        const { payload } = message;
        if (payload.length > limits.messageBytes)
          throw overLimit('The size of a message in bytes', limits.messageBytes);
        return this.append(read, payload, message, builder, maxRows);
      },
    };
  }

  /** For rows that are in memory already, and so have no limit and no metadata. */
  memoryDecoder<Input>(read: (input: Input) => void): Decoder<Input> {
    return { decode: (input, builder) => this.append(read, input, NO_MESSAGE, builder, 2 ** 30) };
  }

  /** Makes room for a row and gives its number. Every one of `columns` must then be written. */
  addRow(): number {
    if (this.end >= this.capacity || this.end >= this.rowLimit) this.grow();
    return this.end++;
  }

  /** Takes back the last row. */
  dropRow(): void {
    this.end--;
    for (const { vector } of this.columns) vector.markValid(this.end);
  }

  get hasLeftOut(): boolean {
    return this.leftOut !== undefined;
  }

  /** Sets aside a record that fills no column, so that it costs no other. The first one gives the reason. */
  leaveOut(record: Uint8Array, explain: () => string, asMessage: LeftOut['asMessage']): void {
    const { reason, records } = (this.leftOut ??= { reason: explain(), records: [], asMessage });
    if (!this.options.onLeftOut || records.push(record) > MAX_LEFT_OUT) throw invalid(reason);
  }

  /** For a record that did not pass `coverage`. Refuses one that fills no column, and so would be an empty row. */
  examine(record: Outline): void {
    if (!this.coverage.isRecordFilled && !this.keepsPayload) throw invalid(this.coverage.explain(record));
    this.coverage.look(record);
  }

  /** Whether records are arrays, as with the path `$[0]`. A flat array is then one record, not a list of them. */
  takesArrays(): boolean {
    return this.columns.some(({ path }) => typeof path[0] === 'number');
  }

  /** Refuses a record that is not an object, unless a path can reach into it. */
  expectOtherThanObject(isArrayRecord: boolean): void {
    if (this.columns.length === 0 || this.columns.some(({ path }) => path.length === 0)) return;
    if (isArrayRecord && this.takesArrays()) return;
    throw invalid(
      `A record must be an object, not ${isArrayRecord ? 'an array' : 'a single value'}. ` +
        'To store it, map a column to the path $, or use `format: text`.',
    );
  }

  private append<Input>(
    read: (input: Input, message: Message) => void,
    input: Input,
    message: Message,
    builder: BatchBuilder,
    maxRows: number,
  ): number {
    if (builder !== this.builder) this.bind(builder);
    const start = builder.length;
    this.end = start;
    this.rowLimit = start + maxRows;
    try {
      badText.isPending = false;
      read(input, message);
      if (this.leftOut && this.end === start) throw invalid(this.leftOut.reason);
      builder.length = this.end;
      for (let index = 0; index < this.fillers.length; index++) this.fillers[index](message, builder, start);
    } catch (error) {
      this.undo(builder, start);
      throw error;
    }
    const count = this.end - start;
    if (this.withMisfits.length > 0 || this.leftOut || this.coverage.hasSuspects) this.report();
    return count;
  }

  private report(): void {
    const { leftOut, options } = this;
    this.leftOut = undefined;
    const unfilled = this.coverage.takeUnfilled();
    for (const misfit of [...this.takeMisfits(), ...(unfilled ? [unfilled] : [])]) options.onMisfit?.(misfit);
    if (leftOut) options.onLeftOut?.(leftOut.asMessage(leftOut.records), leftOut.reason);
  }

  private undo(builder: BatchBuilder, start: number): void {
    this.takeMisfits();
    this.coverage.forgetSuspects();
    this.leftOut = undefined;
    builder.length = this.end;
    // Clearing also renews the dictionaries, which a stream of nothing but bad messages would grow for ever.
    if (start === 0) builder.clear();
    else builder.truncate(start);
  }

  private takeMisfits(): Misfit[] {
    return this.withMisfits.splice(0).flatMap((writer) => writer.takeMisfits());
  }

  private bind(builder: BatchBuilder): void {
    this.builder = builder;
    this.capacity = 0;
    for (const writer of this.writers) writer.vector = builder.vectors[writer.index];
  }

  private grow(): void {
    if (this.end >= this.rowLimit) {
      throw limits.messageRows * this.schema.length < MAX_MESSAGE_VALUES
        ? overLimit('The number of rows in a message', limits.messageRows)
        : overLimit('The number of values in a message', MAX_MESSAGE_VALUES);
    }
    const vectors = this.builder?.vectors ?? [];
    for (const vector of vectors) vector.reserve(this.end + 1);
    this.capacity = Math.min(...vectors.map((vector) => vector.capacity));
  }

  private addWriter(field: Field, index: number, mapping: ColumnMapping): ColumnWriter {
    const writer = new ColumnWriter(field, index, mapping, this.options, (self) => this.withMisfits.push(self));
    this.writers.push(writer);
    return writer;
  }

  private addColumn(field: Field, index: number, mapping: ColumnMapping): void {
    const writer = this.addWriter(field, index, mapping);
    if (mapping.path) this.columns.push(writer);
    else this.fillers.push(mappedFiller(writer, mapping));
  }
}

function columnMappings(schema: Schema, kind: MappingKind, options: DecoderOptions): readonly ColumnMapping[] {
  const { mapping, metadata } = options;
  const names = schema.map((field) => field.name);
  for (const name of metadata?.keys() ?? []) if (!names.includes(name)) throw unknownName('column', name, names);
  if (!mapping) {
    return names
      .filter((name) => !metadata?.has(name))
      .map((column, position) => ({ column, path: [kind === 'csv' ? position : column] }));
  }
  if (mapping.kind !== kind) throw invalid(`This format needs a ${kind} mapping, not a ${mapping.kind} mapping.`);
  checkMapping(mapping, schema);
  return mapping.columns;
}

function repeating(index: number, read: (message: Message) => Value): Filler {
  return (message, builder, start) => {
    const vector = builder.vectors[index];
    if (start === builder.length) return;
    const value = read(message);
    if (vector.layout !== 'coded') for (let row = start; row < builder.length; row++) vector.set(row, value);
    else {
      const code = vector.dictionary.intern(value);
      for (let row = start; row < builder.length; row++) vector.words[row] = code;
    }
  };
}

type MetadataReader = readonly [type: ScalarType, read: (message: Message) => Value];

const metadataReaders = new Map<string, MetadataReader>([
  ['topic', ['string', (message) => message.topic ?? '']],
  ['receivedAt', ['datetime', (message) => message.receivedAt ?? null]],
  ['retained', ['bool', (message) => message.retained ?? false]],
]);

function attributeReader(name: string, { attributeTypes = {} }: DecoderOptions): MetadataReader {
  const type = attributeTypes[name];
  if (!type) throw invalid(`This source's messages have no ${name}.`);
  return [type, ({ attributes }) => attributes?.[name] ?? (type === 'string' ? '' : null)];
}

/** The format alone decides between text and base64, so that whoever reads the column knows which it has. */
function payloadFiller(writer: ColumnWriter, format: Format): Filler {
  const { name, type } = writer.field;
  if (type !== 'string' && type !== 'dynamic') {
    throw invalid(`The column '${name}' is ${type}, but payload needs a string column.`);
  }
  if (!TEXT_FORMATS.includes(format))
    return repeating(writer.index, ({ payload }) => bufferOf(payload).toString('base64'));
  return repeating(writer.index, ({ payload }) => {
    const text = utf8Text(withoutTrailingNuls(payload));
    if (badText.isPending) writer.noteBadText();
    return cellValue(text, type);
  });
}

function metadataFiller({ name, type }: Field, index: number, kind: string, options: DecoderOptions): Filler {
  const [natural, read] = metadataReaders.get(kind) ?? attributeReader(kind, options);
  if (type === natural) return repeating(index, read);
  const isWider = type === 'string' || type === 'dynamic' || (type === 'long' && natural === 'int');
  const convert = isWider ? converter(natural, type) : undefined;
  if (!convert) throw invalid(`The column '${name}' is ${type}, but ${kind} needs a ${natural} column.`);
  return repeating(index, (message) => convert(read(message)));
}

function mappedFiller(writer: ColumnWriter, { constant = '', transform }: ColumnMapping): Filler {
  const { name, type } = writer.field;
  const value = cellValue(constant, type);
  if (!writer.fits(value)) throw invalid(`The constant '${constant}' does not fit the ${type} column '${name}'.`);
  return (message, builder, start) => {
    for (let row = start; row < builder.length; row++) {
      if (transform === 'SourceLineNumber') writer.write(row, BigInt(row - start + 1));
      else writer.write(row, transform === 'SourceLocation' ? (message.topic ?? '') : value);
    }
  };
}
