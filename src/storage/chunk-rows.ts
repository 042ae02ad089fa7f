import { crc32 } from 'node:zlib';
import type { Batch } from '../columns/batch.js';
import type { BatchBuilder } from '../columns/builder.js';
import { type Column, columnByteLength } from '../columns/column.js';
import { ColumnBuffers } from '../formats/parquet/column-buffers.js';
import type { ColumnDecoder } from '../formats/parquet/column-decoder.js';
import { footerBytesOf, parseFooter } from '../formats/parquet/footer.js';
import { MAGIC } from '../formats/parquet/format.js';
import { ParquetReader, type ReadRange } from '../formats/parquet/reader.js';

/** What a checkpoint says of a chunk's file. */
export interface ChunkFile {
  readonly number: number;
  readonly size: number;
  /** Absent for an Arrow file of format 1. */
  readonly footerBytes?: number;
  /** The CRC-32 of the footer, which holds one for each column, or else of the whole file. */
  readonly checksum: number;
}

export function describeFile(number: number, bytes: Buffer): ChunkFile {
  const footerBytes = footerBytesOf(bytes);
  return { number, size: bytes.length, footerBytes, checksum: crc32(bytes.subarray(-footerBytes)) };
}

export function isArrow({ footerBytes }: ChunkFile): boolean {
  return footerBytes === undefined;
}

/** Throws if any byte of the file is not as it was written. */
export function verifyFile(file: ChunkFile, read: ReadRange): void {
  const end = checkedEnd(file, read);
  if (isArrow(file)) return;
  if (read(0, MAGIC.length).toString('latin1') !== MAGIC) throw new Error('its first bytes are wrong');
  new ParquetReader(parseFooter(end), read).verify();
}

function checkedEnd({ size, footerBytes = size, checksum }: ChunkFile, read: ReadRange): Buffer {
  const bytes = read(size - footerBytes, footerBytes);
  if (crc32(bytes) !== checksum) throw new Error('it fails its checksum');
  return bytes;
}

/** What has been read of a chunk's file. A column is read when it is asked for, and only as far as it is. */
export class ChunkRows implements Batch {
  /** What the columns that were read take in memory. */
  byteLength = 0;
  private reader: ParquetReader | undefined;
  private readonly decoders: (ColumnDecoder | undefined)[] = [];
  private arrowRows: BatchBuilder | undefined;

  constructor(
    readonly length: number,
    private readonly file: ChunkFile,
    private readonly read: ReadRange,
    private readonly decodeArrow?: (bytes: Uint8Array) => BatchBuilder,
    /** By column. With them, the rows are valid only until the buffers are used for another chunk. */
    private readonly buffers?: ColumnBuffers[],
  ) {}

  hasColumn(index: number): boolean {
    return this.arrowRows !== undefined || this.decoders[index] !== undefined;
  }

  column(index: number, rowCount = this.length): Column {
    if (this.decodeArrow && isArrow(this.file)) {
      this.arrowRows ??= this.decodeArrow(checkedEnd(this.file, this.read));
      this.byteLength = this.arrowRows.byteLength();
      return this.arrowRows.column(index);
    }
    const known = this.decoders[index];
    if (known?.hasRows(rowCount)) return known.vector;
    this.reader ??= new ParquetReader(parseFooter(checkedEnd(this.file, this.read)), this.read);
    const decoder =
      known ?? this.reader.column(index, 0, this.buffers && (this.buffers[index] ??= new ColumnBuffers()));
    // One that fails half way is not kept.
    this.decoders[index] = undefined;
    if (known) this.byteLength -= columnByteLength(known.vector);
    decoder.readRows(rowCount);
    this.decoders[index] = decoder;
    this.byteLength += columnByteLength(decoder.vector);
    return decoder.vector;
  }
}
