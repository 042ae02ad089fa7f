import { crc32, gzipSync } from 'node:zlib';
import { ByteWriter } from '../../core/bytes.js';
import { type BareColumn, encodeColumn, type RawPage } from './column-encoder.js';
import { Codec, Encoding, PageType } from './format.js';
import { writeStruct } from './thrift.js';

/** Higher levels take three times as long, to save a seventh. */
const LEVEL = 2;
const SAMPLE_BYTES = 2048;
/** A column that would not shrink to this part is left as it is, and is then quicker to read. */
const WORTHWHILE_SHARE = 0.85;

/** One column of one row group. */
export interface StoredColumn {
  /** Headers and bodies of pages, and then the annex. */
  readonly bytes: Uint8Array;
  readonly codec: Codec;
  readonly encodings: readonly Encoding[];
  readonly dictionaryBytes: number;
  readonly rawBytes: number;
  readonly annexBytes: number;
  readonly checksum: number;
}

/** Encodes and compresses a column. It can pause after each page. */
export function* compressColumn(column: BareColumn, length: number): Generator<void, StoredColumn> {
  const out = new ByteWriter();
  const encodings = new Set([Encoding.Rle]);
  let [rawBytes, dictionaryBytes] = [0, 0];
  let codec: Codec | undefined;
  /** It waits for its one page of indexes, as the two decide the codec together. */
  let dictionary: RawPage | undefined;

  const write = (page: RawPage, body: Uint8Array): void => {
    const start = out.length;
    writeHeader(out, page, body.length);
    rawBytes += out.length - start + page.body.length;
    out.block(body);
    encodings.add(page.encoding);
    if (page.type === PageType.Dictionary) dictionaryBytes = out.length;
  };

  const pages = encodeColumn(column, length);
  let step = pages.next();
  for (; !step.done; step = pages.next()) {
    const page = step.value;
    if (page?.type === PageType.Dictionary) dictionary = page;
    else if (page && dictionary) {
      const stored = storeIndexed(dictionary, page);
      codec = stored.codec;
      for (const [part, body] of stored.parts) write(part, body);
    } else if (page) {
      codec ??= codecFor(page.body);
      write(page, codec === Codec.Gzip ? compress(page.body) : page.body);
    }
    yield;
  }
  const pageBytes = out.length;
  if (step.value) out.block(compress(step.value));
  const bytes = out.bytes.subarray(0, out.length);
  return {
    bytes,
    codec: codec ?? Codec.None,
    encodings: [...encodings],
    dictionaryBytes,
    rawBytes,
    annexBytes: out.length - pageBytes,
    checksum: crc32(bytes),
  };
}

/** Indexes with no pattern are no larger in their fewest bits than gzipped, and then several times quicker to read. */
function storeIndexed(dictionary: RawPage, indexes: RawPage): { codec: Codec; parts: [RawPage, Uint8Array][] } {
  const tight = indexes.tightened?.() ?? indexes;
  if (codecFor(dictionary.body.length > indexes.body.length ? dictionary.body : indexes.body) === Codec.Gzip) {
    const parts = [dictionary, indexes].map((page): [RawPage, Uint8Array] => [page, compress(page.body)]);
    const gzippedBytes = parts.reduce((sum, [, body]) => sum + body.length, 0);
    if (gzippedBytes < (dictionary.body.length + tight.body.length) * WORTHWHILE_SHARE)
      return { codec: Codec.Gzip, parts };
  }
  return { codec: Codec.None, parts: [dictionary, tight].map((page) => [page, page.body]) };
}

function writeHeader(out: ByteWriter, { type, encoding, count, body }: RawPage, storedBytes: number): void {
  const details =
    type === PageType.Dictionary
      ? { 7: { 1: count, 2: encoding } }
      : { 5: { 1: count, 2: encoding, 3: Encoding.Rle, 4: Encoding.Rle } };
  writeStruct(out, { 1: type, 2: body.length, 3: storedBytes, ...details });
}

function codecFor(body: Buffer): Codec {
  const start = Math.max(0, (body.length - SAMPLE_BYTES) >> 1);
  const sample = body.subarray(start, start + SAMPLE_BYTES);
  return compress(sample).length < sample.length * WORTHWHILE_SHARE ? Codec.Gzip : Codec.None;
}

function compress(bytes: Uint8Array): Uint8Array {
  return gzipSync(bytes, { level: LEVEL });
}
