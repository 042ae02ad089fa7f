/**
 * Parquet: the files that tables are stored in, that results are saved as, and that users bring.
 *
 * A file is row groups, each with a run of pages for each column, and then a footer that says where they lie. So a
 * reader fetches only the columns that it needs. `writer.ts` goes from our columns to pages and `reader.ts` back, through
 * typed arrays and with no object for a value. `records.ts` reads the files of any writer, a row at a time.
 *
 * We write only what DuckDB, pandas and Spark all read: flat columns, times in microseconds, dynamics as JSON, gzip.
 * What those types cannot hold, such as the last digit of a datetime, goes in an *annex*: bytes after a column's pages
 * that only our note in the footer points to. Other readers never see it. docs/data-folder.md has the layout.
 *
 * The numbers below, and those of the structs' fields, are from parquet.thrift in Apache's parquet-format.
 */
import type { ScalarType } from '../../core/types.js';

export const MAGIC = 'PAR1';
/** The footer's length, and the magic again. */
export const TRAILER_BYTES = 8;
export const CREATED_BY = 'Edgehouse version 2';
export const NOTE_KEY = 'edgehouse';

/** What the footer holds under `NOTE_KEY`, as JSON. */
export interface Note {
  readonly types: readonly ScalarType[];
  /** By row group and column. The CRC-32 covers the pages and the annex. */
  readonly columns: readonly (readonly (readonly [checksum: number, annexBytes: number])[])[];
}

export enum Physical {
  Boolean = 0,
  Int32 = 1,
  Int64 = 2,
  Int96 = 3,
  Float = 4,
  Double = 5,
  Bytes = 6,
  FixedBytes = 7,
}

export enum Repetition {
  Required = 0,
  Optional = 1,
  Repeated = 2,
}

/** What values mean. Each is a field of the union `LogicalType`. */
export enum Logical {
  String = 1,
  Map = 2,
  List = 3,
  Enum = 4,
  Decimal = 5,
  Date = 6,
  Time = 7,
  Timestamp = 8,
  Integer = 10,
  Json = 12,
  Uuid = 14,
  Float16 = 15,
  Variant = 16,
}

/** The older way to say the same. */
export enum Converted {
  Utf8 = 0,
  Map = 1,
  MapEntry = 2,
  List = 3,
  Enum = 4,
  Decimal = 5,
  Date = 6,
  TimeMillis = 7,
  TimeMicros = 8,
  TimestampMillis = 9,
  TimestampMicros = 10,
  Uint32 = 13,
  Uint64 = 14,
  Json = 19,
  Interval = 21,
}

export enum TimeUnit {
  Millis = 1,
  Micros = 2,
  Nanos = 3,
}

export enum Encoding {
  Plain = 0,
  PlainDictionary = 2,
  Rle = 3,
  Delta = 5,
  DeltaLengths = 6,
  DeltaPrefixes = 7,
  Dictionary = 8,
  ByteStreamSplit = 9,
}

export enum Codec {
  None = 0,
  Snappy = 1,
  Gzip = 2,
  Lzo = 3,
  Brotli = 4,
  HadoopLz4 = 5,
  Zstd = 6,
  Lz4 = 7,
}

export enum PageType {
  Data = 0,
  Dictionary = 2,
  DataV2 = 3,
}

/** Of one page, once it is decompressed. */
export const MAX_PAGE_BYTES = 512 * 1024 * 1024;
export const MAX_PAGE_VALUES = 16 * 1024 * 1024;
