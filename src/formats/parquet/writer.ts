import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { crc32, gzip, gzipSync } from 'node:zlib';
import { type Batch, slice } from '../../columns/batch.js';
import { type Column, isClear } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { ByteWriter } from '../../core/bytes.js';
import { limits } from '../../core/limits.js';
import { type Field, type ScalarType, UNIX_EPOCH } from '../../core/types.js';
import { checkedLong } from '../../values/number.js';
import { encodeColumn, type RawPage } from './column-encoder.js';
import {
  Codec,
  Converted,
  CREATED_BY,
  Encoding,
  Logical,
  MAGIC,
  NOTE_KEY,
  type Note,
  PageType,
  Physical,
  Repetition,
  TimeUnit,
} from './format.js';
import { type Struct, writeStruct } from './thrift.js';

/** An id becomes Parquet's `field_id`, by which a reader can follow a column that was renamed. */
export type FileField = Field & { readonly id?: number };

/** The fields of a `SchemaElement` that give its type. */
type Element = Struct & { readonly 1: Physical };

const TEXT: Element = { 1: Physical.Bytes, 6: Converted.Utf8, 10: { [Logical.String]: {} } };
const NANOSECONDS: Element = { 1: Physical.Int64, 10: timestampIn(TimeUnit.Nanos) };
const ELEMENTS: Readonly<Record<ScalarType, Element>> = {
  bool: { 1: Physical.Boolean },
  int: { 1: Physical.Int32 },
  long: { 1: Physical.Int64 },
  real: { 1: Physical.Double },
  datetime: { 1: Physical.Int64, 6: Converted.TimestampMicros, 10: timestampIn(TimeUnit.Micros) },
  timespan: { 1: Physical.Int64 },
  string: TEXT,
  guid: TEXT,
  // Parquet's decimals have one scale for a whole column, and ours float.
  decimal: TEXT,
  dynamic: { 1: Physical.Bytes, 6: Converted.Json, 10: { [Logical.Json]: {} } },
};

/** Higher levels take three times as long, to save a seventh. */
const LEVEL = 2;
/** So little is compressed at once, as handing it to another thread would cost more. */
const SAMPLE_BYTES = 2048;
/** A column that would not shrink to this part is left as it is, and is then quicker to read. */
const WORTHWHILE_SHARE = 0.85;
/** Ingestion gets a turn after this many values. */
const VALUES_PER_TURN = 4 * limits.chunkRows;

const gzipAside = promisify(gzip);

function timestampIn(unit: TimeUnit): Struct {
  return { [Logical.Timestamp]: { 1: true, 2: { [unit]: {} } } };
}

/** A file from which `ParquetReader` gives back the very same rows. They must not change until it is done. */
export function encodeParquet(fields: readonly FileField[], rows: Batch): Promise<Buffer> {
  return encodeFile(fields, rows, new Set());
}

/** As `encodeParquet`, for a file that stands alone: a datetime column whose values need nanoseconds is given them. */
export function exportParquet(fields: readonly Field[], rows: Batch): Promise<Buffer> {
  const exact = new Map<number, Column>();
  for (const [index, { type }] of fields.entries()) {
    const column = type === 'datetime' && rows.length > 0 && inNanoseconds(rows.column(index), rows.length);
    if (column) exact.set(index, column);
  }
  const column = (index: number): Column => exact.get(index) ?? rows.column(index);
  return encodeFile(fields, { length: rows.length, column }, new Set(exact.keys()));
}

/** Gives nothing if microseconds are enough, or if a value lies outside the 584 years that nanoseconds cover. */
function inNanoseconds({ values, validity }: Column, length: number): Column | undefined {
  const ticks = (values as BigInt64Array).subarray(0, length);
  if (ticks.every((value) => value % 10n === 0n)) return undefined;
  const column = Object.assign(new Vector('long', length), { validity });
  for (let row = 0; row < length; row++) {
    const nanoseconds = isClear(validity, row) ? 0n : checkedLong((ticks[row] - UNIX_EPOCH) * 100n);
    if (nanoseconds === null) return undefined;
    column.values[row] = nanoseconds;
  }
  return column;
}

async function encodeFile(fields: readonly FileField[], rows: Batch, inNanos: ReadonlySet<number>): Promise<Buffer> {
  const elements = fields.map(({ name, type, id }, index) => ({
    ...(inNanos.has(index) ? NANOSECONDS : ELEMENTS[type]),
    3: Repetition.Optional,
    4: name,
    9: id,
  }));
  const parts: Uint8Array[] = [Buffer.from(MAGIC)];
  const groups: Struct[] = [];
  const noted: Note['columns'][number][] = [];
  let position = MAGIC.length;
  for (let start = 0; start < rows.length; start += limits.chunkRows) {
    const group = slice(rows, start, Math.min(start + limits.chunkRows, rows.length));
    const columns = await encodeGroup(group, fields.length);
    const places = columns.map((column, index) => {
      const place = placeOf(column, elements[index], group.length, position);
      for (const part of column.parts) parts.push(part);
      position += column.storedBytes + column.annexBytes;
      return place;
    });
    groups.push({ 1: places, 2: BigInt(sumOf(columns, ({ rawBytes }) => rawBytes)), 3: BigInt(group.length) });
    noted.push(columns.map(({ checksum, annexBytes }) => [checksum, annexBytes]));
  }
  const note: Note = { types: fields.map(({ type }) => type), columns: noted };
  const footer = new ByteWriter();
  writeStruct(footer, {
    1: 1,
    2: [{ 4: 'schema', 5: fields.length }, ...elements],
    3: BigInt(rows.length),
    4: groups,
    5: [{ 1: NOTE_KEY, 2: JSON.stringify(note) }],
    6: CREATED_BY,
  });
  footer.int32(footer.length);
  return Buffer.concat([...parts, footer.bytes.subarray(0, footer.length), Buffer.from(MAGIC)]);
}

/** One column of one row group. */
interface StoredColumn {
  /** Headers and bodies of pages, and then the annex. */
  readonly parts: readonly Uint8Array[];
  readonly codec: Codec;
  readonly encodings: readonly Encoding[];
  readonly dictionaryBytes: number;
  readonly storedBytes: number;
  readonly rawBytes: number;
  readonly annexBytes: number;
  readonly checksum: number;
}

function placeOf(column: StoredColumn, element: Struct, length: number, start: number): Struct {
  const metadata = {
    1: element[1],
    2: column.encodings,
    3: [element[4] as string],
    4: column.codec,
    5: BigInt(length),
    6: BigInt(column.rawBytes),
    7: BigInt(column.storedBytes),
    9: BigInt(start + column.dictionaryBytes),
    11: column.dictionaryBytes > 0 ? BigInt(start) : undefined,
  };
  return { 2: 0n, 3: metadata };
}

/** Other threads compress each page while this one encodes the next. */
async function encodeGroup(rows: Batch, columnCount: number): Promise<StoredColumn[]> {
  const compressors: ColumnCompressor[] = [];
  let values = 0;
  for (let index = 0; index < columnCount; index++) {
    const compressor = new ColumnCompressor();
    compressors.push(compressor);
    const encoding = encodeColumn(rows.column(index), rows.length);
    let step = encoding.next();
    for (; !step.done; step = encoding.next()) {
      const page = step.value;
      if (page) compressor.add(page);
      values += page ? Math.max(page.count, page.body.length / 2) : VALUES_PER_TURN;
      if (values < VALUES_PER_TURN) continue;
      values = 0;
      await setImmediate();
    }
    compressor.end(step.value);
  }
  return Promise.all(compressors.map((compressor) => compressor.stored()));
}

class ColumnCompressor {
  private readonly pages: (Omit<RawPage, 'body'> & { rawBytes: number; body: Promise<Uint8Array> })[] = [];
  /** It waits for the first data page, as the larger of the two decides the codec. */
  private dictionary: RawPage | undefined;
  private codec: Codec | undefined;
  private annex: Promise<Uint8Array> | undefined;

  add(page: RawPage): void {
    if (page.type === PageType.Dictionary) {
      this.dictionary = page;
      return;
    }
    const pages = this.dictionary ? [this.dictionary, page] : [page];
    this.dictionary = undefined;
    this.codec ??= codecFor(pages[0].body.length > page.body.length ? pages[0].body : page.body);
    for (const { body, ...rest } of pages) {
      const stored = this.codec === Codec.Gzip ? compress(body) : Promise.resolve(body);
      this.pages.push({ ...rest, rawBytes: body.length, body: stored });
    }
  }

  end(annex: Uint8Array | undefined): void {
    this.annex = annex && compress(annex);
  }

  async stored(): Promise<StoredColumn> {
    const { pages, codec = Codec.None } = this;
    const [annex = Buffer.alloc(0), ...bodies] = await Promise.all([this.annex, ...pages.map(({ body }) => body)]);
    const headers = pages.map(({ type, encoding, count, rawBytes }, index) => {
      const out = new ByteWriter();
      const details =
        type === PageType.Dictionary
          ? { 7: { 1: count, 2: encoding } }
          : { 5: { 1: count, 2: encoding, 3: Encoding.Rle, 4: Encoding.Rle } };
      writeStruct(out, { 1: type, 2: rawBytes, 3: bodies[index].length, ...details });
      return out.bytes.subarray(0, out.length);
    });
    const parts = headers.flatMap((header, index) => [header, bodies[index]]);
    const storedBytes = sumOf(parts, ({ length }) => length);
    if (annex.length > 0) parts.push(annex);
    return {
      parts,
      codec,
      encodings: [...new Set([Encoding.Rle, ...pages.map(({ encoding }) => encoding)])],
      dictionaryBytes: pages[0].type === PageType.Dictionary ? headers[0].length + bodies[0].length : 0,
      storedBytes,
      rawBytes: sumOf(headers, ({ length }) => length) + sumOf(pages, ({ rawBytes }) => rawBytes),
      annexBytes: annex.length,
      checksum: parts.reduce((checksum, part) => crc32(part, checksum), 0),
    };
  }
}

function codecFor(body: Buffer): Codec {
  const start = Math.max(0, (body.length - SAMPLE_BYTES) >> 1);
  const sample = body.subarray(start, start + SAMPLE_BYTES);
  return gzipSync(sample, { level: LEVEL }).length < sample.length * WORTHWHILE_SHARE ? Codec.Gzip : Codec.None;
}

async function compress(bytes: Uint8Array): Promise<Uint8Array> {
  if (bytes.length <= SAMPLE_BYTES) return gzipSync(bytes, { level: LEVEL });
  // With room for all of its output, the other thread need not come back for more.
  return gzipAside(bytes, { level: LEVEL, chunkSize: bytes.length + 1024 });
}

function sumOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}
