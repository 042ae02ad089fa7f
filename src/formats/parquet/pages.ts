import { crc32 } from 'node:zlib';
import { overLimit } from '../../core/errors.js';
import { pageDecompressor, ZLIB_DECOMPRESSORS } from './codecs.js';
import type { ColumnPlace } from './footer.js';
import { Encoding, MAX_PAGE_BYTES, MAX_PAGE_VALUES, PageType } from './format.js';
import { readHybrid } from './hybrid.js';
import { countIn, Scanner, type Struct, structIn } from './thrift.js';

/** The highest levels that a column's values can have. A flat column that may be null has 1 and 0. */
export interface Levels {
  readonly definition: number;
  readonly repetition: number;
}

export interface Page {
  readonly isDictionary: boolean;
  /** With nulls and empty lists. */
  readonly count: number;
  /** The values in the body. */
  readonly presentCount: number;
  /** Absent where every value is there. */
  readonly definitions?: Int32Array;
  readonly repetitions?: Int32Array;
  readonly encoding: Encoding;
  readonly body: Buffer;
  /** For a dictionary: its body as it lies in the file, and its size. The body is decompressed when it is first read. */
  readonly stored?: { readonly bytes: Buffer; readonly size: number };
}

/** The pages of one column of a row group, each decompressed when it is asked for. */
export function* pagesOf(
  bytes: Buffer,
  { codec, valueCount }: ColumnPlace,
  levels: Levels,
  decompressors = ZLIB_DECOMPRESSORS,
): Generator<Page, void> {
  const decompress = pageDecompressor(codec, decompressors);
  const from = new Scanner(bytes);
  for (let left = valueCount; left > 0; ) {
    const header = from.struct();
    const [type, size] = [countIn(header, 1), countIn(header, 2)];
    if (size > MAX_PAGE_BYTES) throw overLimit('The size of a page of Parquet', '512 MB');
    const stored = from.block(countIn(header, 3));
    if (header[4] !== undefined && header[4] !== (crc32(stored) | 0)) throw new Error('a page fails its checksum');
    if (type === PageType.Dictionary) {
      const count = valueCountOf(structIn(header, 7), MAX_PAGE_VALUES);
      let body: Buffer | undefined;
      yield {
        isDictionary: true,
        count,
        presentCount: count,
        encoding: Encoding.Plain,
        stored: { bytes: stored, size },
        get body() {
          return (body ??= decompress(stored, size));
        },
      };
    } else if (type === PageType.Data) {
      const details = structIn(header, 5);
      const count = valueCountOf(details, left);
      const page = new Scanner(decompress(stored, size));
      const [repetitions, definitions] = [levels.repetition, levels.definition].map((highest) =>
        page.block(highest > 0 ? page.int32() : 0),
      );
      left -= count;
      const body = page.bytes.subarray(page.at);
      yield { ...levelsOf(repetitions, definitions, levels, count), encoding: countIn(details, 2), body };
    } else if (type === PageType.DataV2) {
      const details = structIn(header, 8);
      const count = valueCountOf(details, left);
      const page = new Scanner(stored);
      const [repetitions, definitions] = [page.block(countIn(details, 6)), page.block(countIn(details, 5))];
      const rest = stored.subarray(page.at);
      left -= count;
      const body = details?.[7] === false ? rest : decompress(rest, size - page.at);
      yield { ...levelsOf(repetitions, definitions, levels, count), encoding: countIn(details, 4), body };
    }
  }
}

function valueCountOf(details: Struct | undefined, most: number): number {
  const count = countIn(details, 1);
  if (count > MAX_PAGE_VALUES) throw overLimit('The number of values in a page of Parquet', MAX_PAGE_VALUES);
  if (count > most) throw new Error('a page has more values than its column');
  return count;
}

function levelsOf(repeated: Buffer, defined: Buffer, levels: Levels, count: number): Omit<Page, 'encoding' | 'body'> {
  const { definition, repetition } = levels;
  const repetitions = repetition > 0 ? readLevels(repeated, repetition, count) : undefined;
  if (definition === 0 || count === 0 || isOneRun(defined, definition, count))
    return { isDictionary: false, count, presentCount: count, repetitions };
  const definitions = readLevels(defined, definition, count);
  let presentCount = 0;
  for (let index = 0; index < count; index++) if (definitions[index] === definition) presentCount++;
  return { isDictionary: false, count, presentCount, definitions, repetitions };
}

function isOneRun(bytes: Buffer, level: number, count: number): boolean {
  const from = new Scanner(bytes);
  return level < 256 && from.varint() === 2 * count && from.byte() === level;
}

function readLevels(bytes: Buffer, highest: number, count: number): Int32Array {
  const levels = new Int32Array(count);
  readHybrid(new Scanner(bytes), 32 - Math.clz32(highest), levels);
  return levels;
}
