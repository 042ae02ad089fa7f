import { overLimit, unsupported } from '../../core/errors.js';
import { readDeltas } from './delta.js';
import { Encoding, MAX_PAGE_BYTES } from './format.js';
import { readBits, readHybrid } from './hybrid.js';
import { paddedView } from './padding.js';
import type { Page } from './pages.js';
import { Scanner } from './thrift.js';

/** The values that are in a page's body, in each of Parquet's encodings. Nulls are not among them. */

export function hasIndexes({ encoding }: Page): boolean {
  return encoding === Encoding.Dictionary || encoding === Encoding.PlainDictionary;
}

function unknownEncoding({ encoding }: Page): Error {
  return unsupported(`Parquet's encoding number ${encoding}`);
}

/** They are not checked against the size of the dictionary. */
export function readIndexes(
  { body, presentCount }: Page,
  indexes: Int32Array = new Int32Array(presentCount),
): Int32Array {
  const from = new Scanner(body);
  if (presentCount > 0) readHybrid(from, from.byte(), indexes);
  return indexes;
}

export function readBooleans(page: Page): Int32Array {
  const values = new Int32Array(page.presentCount);
  const from = new Scanner(page.body);
  if (values.length === 0) return values;
  if (page.encoding === Encoding.Rle) readHybrid(new Scanner(from.block(from.int32())), 1, values);
  else if (page.encoding !== Encoding.Plain) throw unknownEncoding(page);
  else readBits(paddedView(from.block(Math.ceil(values.length / 8))), 0, 1, values, 0, values.length);
  return values;
}

/** Numbers of `stride` words each. */
export function readWords(
  page: Page,
  stride: number,
  words: Int32Array = new Int32Array(page.presentCount * stride),
): Int32Array {
  if (words.length === 0) return words;
  if (page.encoding === Encoding.Delta) readDeltas(new Scanner(page.body), words, stride);
  else new Uint8Array(words.buffer, words.byteOffset, words.byteLength).set(fixedBytesOf(page, 4 * stride));
  return words;
}

function fixedBytesOf(page: Page, width: number): Buffer {
  const count = page.presentCount;
  const bytes = new Scanner(page.body).block(count * width);
  if (page.encoding === Encoding.Plain) return bytes;
  if (page.encoding !== Encoding.ByteStreamSplit) throw unknownEncoding(page);
  const joined = Buffer.allocUnsafe(bytes.length);
  for (let byte = 0; byte < width; byte++) {
    for (let index = 0; index < count; index++) joined[index * width + byte] = bytes[byte * count + index];
  }
  return joined;
}

export interface ByteArrays {
  readonly bytes: Buffer;
  readonly starts: Int32Array;
  readonly lengths: Int32Array;
}

/** `width` is that of a column whose values all have the same. */
export function readByteArrays(page: Page, width?: number): ByteArrays {
  const { body, encoding, presentCount } = page;
  const from = new Scanner(body);
  const starts = new Int32Array(presentCount);
  const lengths = new Int32Array(presentCount);
  if (presentCount === 0) return { bytes: body, starts, lengths };
  if (encoding === Encoding.DeltaPrefixes) return readPrefixed(page);
  if (width !== undefined) {
    return {
      bytes: fixedBytesOf(page, width),
      starts: starts.map((_, at) => at * width),
      lengths: lengths.fill(width),
    };
  }
  if (encoding === Encoding.DeltaLengths) readDeltas(from, lengths, 1);
  else if (encoding !== Encoding.Plain) throw unknownEncoding(page);
  for (let index = 0; index < presentCount; index++) {
    if (encoding === Encoding.Plain) lengths[index] = from.int32();
    starts[index] = from.skip(lengths[index]);
  }
  return { bytes: body, starts, lengths };
}

/** Each value starts with some bytes of the one before. */
function readPrefixed(page: Page): ByteArrays {
  const from = new Scanner(page.body);
  const prefixes = new Int32Array(page.presentCount);
  readDeltas(from, prefixes, 1);
  const rest = readByteArrays({ ...page, encoding: Encoding.DeltaLengths, body: page.body.subarray(from.at) });
  const lengths = rest.lengths.map((length, index) => length + prefixes[index]);
  if (prefixes.some((prefix, index) => prefix < 0 || prefix > (lengths[index - 1] ?? 0)))
    throw new Error('a page is damaged');
  const size = lengths.reduce((sum, length) => sum + length, 0);
  if (size > MAX_PAGE_BYTES) throw overLimit('The size of a page of Parquet', '512 MB');
  const bytes = Buffer.allocUnsafe(size);
  const starts = new Int32Array(lengths.length);
  for (let index = 0, at = 0; index < lengths.length; at += lengths[index++]) {
    starts[index] = at;
    if (index > 0) bytes.copyWithin(at, starts[index - 1], starts[index - 1] + prefixes[index]);
    rest.bytes.copy(bytes, at + prefixes[index], rest.starts[index], rest.starts[index] + rest.lengths[index]);
  }
  return { bytes, starts, lengths };
}
