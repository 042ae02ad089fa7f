import { bytesPerValue, type Column, isClear } from '../../columns/column.js';
import { ByteWriter } from '../../core/bytes.js';
import { limits } from '../../core/limits.js';
import { Arena } from '../../values/packed/arena.js';
import { appendJson } from '../../values/packed/json-text.js';
import { bodyOf, endOf, kindOf, Tag } from '../../values/packed/layout.js';
import { textAt } from '../../values/packed/unpack.js';
import { tryWriteDeltas } from './delta.js';
import { Encoding, PageType } from './format.js';
import { alignedWidth, indexWidthFor, writeBits, writeHybrid, writeRun } from './hybrid.js';
import { toMicroseconds } from './ticks.js';

/** What the encoder reads of a column. It is only buffers, so another thread can be given them. */
export interface BareColumn extends Pick<Column, 'type' | 'layout' | 'values' | 'words' | 'validity'> {
  readonly dictionary: Pick<Column['dictionary'], 'size' | 'starts' | 'arena'>;
}

/** A page before it is compressed. */
export interface RawPage {
  readonly type: PageType;
  readonly encoding: Encoding;
  /** Of rows, or of a dictionary's entries. */
  readonly count: number;
  readonly body: Buffer;
  /** The same page in as few bits as it needs, for where gzip does not do much better. */
  tightened?(): RawPage;
}

/** Gives pages, and nothing where it can pause. It ends with the annex, if there is one. */
export type ColumnEncoding = Generator<RawPage | undefined, Uint8Array | undefined>;

/** What a reader takes in at once. */
const PAGE_BYTES = 512 * 1024;
/** Writing so many values as JSON takes about a millisecond. */
const VALUES_PER_STEP = 512;
/** A dictionary of numbers must have this many rows for each entry. Integers have deltas to fall back on. */
const ROWS_PER_INTEGER = 16;
const ROWS_PER_REAL = 4;
/** Texts get a dictionary where repeats add more than this part to their bytes. */
const REPEATED_SHARE = 0.25;

/** Encodes at most `limits.chunkRows` rows, whose indexes fit 16 bits. */
export function encodeColumn(column: BareColumn, length: number): ColumnEncoding {
  return column.layout === 'coded' ? encodeCoded(column, length) : encodeFixed(column, length);
}

/** Starts a data page with its definition levels, which are a validity bitmap. */
function pageWithLevels(validity: Uint8Array | null, length: number): ByteWriter {
  const out = new ByteWriter();
  out.int32(0);
  if (validity) {
    out.varint(2 * Math.ceil(length / 8) + 1);
    out.block(validity, Math.ceil(length / 8));
  } else writeRun(out, 1, length, 1);
  out.bytes.writeInt32LE(out.length - 4);
  return out;
}

function dataPage(out: ByteWriter, encoding: Encoding, count: number): RawPage {
  return { type: PageType.Data, encoding, count, body: out.bytes.subarray(0, out.length) };
}

function dictionaryPage(body: Buffer, count: number): RawPage {
  return { type: PageType.Dictionary, encoding: Encoding.Plain, count, body };
}

function indexPage(validity: Uint8Array | null, indexes: Uint16Array, entries: number, length: number): RawPage {
  const inWidth = (width: number): RawPage => {
    const out = pageWithLevels(validity, length);
    out.byte(width);
    writeHybrid(out, indexes, width);
    return dataPage(out, Encoding.Dictionary, length);
  };
  const width = indexWidthFor(entries);
  const page = inWidth(alignedWidth(width));
  return { ...page, tightened: () => (width === alignedWidth(width) ? page : inWidth(width)) };
}

function bytesOf(words: Int32Array): Buffer {
  return Buffer.from(words.buffer, words.byteOffset, words.byteLength);
}

/** The items of the rows that are not null. A row has `stride` of them. */
function present<T extends Int32Array | Uint8Array>(
  items: T,
  stride: number,
  { validity }: BareColumn,
  length: number,
): T {
  if (!validity) return items.subarray(0, length * stride) as T;
  const kept = items.slice(0, length * stride);
  let count = 0;
  for (let row = 0; row < length; row++) {
    if (isClear(validity, row)) continue;
    kept[count++] = kept[row * stride];
    if (stride === 2) kept[count++] = kept[2 * row + 1];
  }
  return kept.subarray(0, count) as T;
}

function* encodeFixed(column: BareColumn, length: number): ColumnEncoding {
  const { type, layout, validity } = column;
  const out = pageWithLevels(validity, length);
  if (layout === 'byte') {
    const values = new Uint16Array(present(column.values as Uint8Array, 1, column, length));
    writeBits(out, values, 1, Math.ceil(values.length / 8));
    yield dataPage(out, Encoding.Plain, length);
    return undefined;
  }
  const stride = bytesPerValue[layout] / 4;
  const stored = present(column.words, stride, column, length);
  const { words, digits } = type === 'datetime' ? toMicroseconds(stored) : { words: stored, digits: undefined };
  const count = words.length / stride;
  const indexed = indexNumbers(words, stride, Math.floor(count / (type === 'real' ? ROWS_PER_REAL : ROWS_PER_INTEGER)));
  if (indexed) {
    const entries = indexed.entries.length / stride;
    yield dictionaryPage(bytesOf(indexed.entries), entries);
    yield indexPage(validity, indexed.indexes, entries, length);
  } else if (type !== 'real' && count > 1 && tryWriteDeltas(out, words, stride)) {
    yield dataPage(out, Encoding.Delta, length);
  } else {
    out.block(bytesOf(words));
    yield dataPage(out, Encoding.Plain, length);
  }
  return digits;
}

/** Gives nothing if there are more than `most` different numbers. */
function indexNumbers(
  words: Int32Array,
  stride: number,
  most: number,
): { entries: Int32Array; indexes: Uint16Array } | undefined {
  if (most === 0) return undefined;
  const last = stride - 1;
  const shift = Math.clz32(most) - 1;
  /** Open addressing. Each slot has an index plus one. */
  const slots = new Uint16Array(1 << (32 - shift));
  const mask = slots.length - 1;
  const entries = new Int32Array(most * stride);
  const indexes = new Uint16Array(words.length / stride);
  let count = 0;
  for (let row = 0, at = 0; row < indexes.length; row++, at += stride) {
    const first = words[at];
    const second = words[at + last];
    for (
      let slot = Math.imul(first ^ Math.imul(second, 0x85ebca6b), 0x9e3779b1) >>> shift;
      ;
      slot = (slot + 1) & mask
    ) {
      let index = slots[slot] - 1;
      if (index < 0) {
        if (count === most) return undefined;
        index = count;
        slots[slot] = ++count;
        entries[index * stride] = first;
        entries[index * stride + last] = second;
      } else if (entries[index * stride] !== first || entries[index * stride + last] !== second) continue;
      indexes[row] = index;
      break;
    }
  }
  return { entries: entries.subarray(0, count * stride), indexes };
}

interface Indexed {
  /** The codes that occur and are not null, in the order in which they first do. */
  readonly codes: Int32Array;
  /** Into `codes`, for each row that is not null. */
  readonly indexes: Uint16Array;
  readonly validity: Uint8Array | null;
  readonly hasRepeats: boolean;
}

function indexCodes({ words, dictionary }: BareColumn, length: number): Indexed {
  const { starts, arena } = dictionary;
  /** By code: its index plus one, or -1 for a null. */
  const known = new Int32Array(dictionary.size);
  const codes = new Int32Array(length);
  const sizes = new Int32Array(length);
  const indexes = new Uint16Array(length);
  let validity: Uint8Array | null = null;
  let entries = 0;
  let count = 0;
  let entryBytes = 0;
  let rowBytes = 0;
  for (let row = 0; row < length; row++) {
    const code = words[row];
    if (known[code] === 0 && arena.view.getUint8(starts[code]) === Tag.Null) known[code] = -1;
    else if (known[code] === 0) {
      codes[entries] = code;
      entryBytes += sizes[entries] = endOf(arena.view, starts[code]) - starts[code];
      known[code] = ++entries;
    }
    const index = known[code] - 1;
    if (index < 0) (validity ??= new Uint8Array(Math.ceil(length / 8)).fill(0xff))[row >> 3] &= ~(1 << (row & 7));
    else {
      indexes[count++] = index;
      rowBytes += sizes[index];
    }
  }
  const hasRepeats = rowBytes > entryBytes * (1 + REPEATED_SHARE);
  return { codes: codes.subarray(0, entries), indexes: indexes.subarray(0, count), validity, hasRepeats };
}

/** In the order of their codes, chunks that share a dictionary get the same page for it, which a reader decodes once. */
function sortEntries(codes: Int32Array, indexes: Uint16Array, dictionarySize: number): void {
  const unsorted = codes.slice();
  const placeOfCode = new Uint16Array(dictionarySize);
  for (const [place, code] of codes.sort().entries()) placeOfCode[code] = place;
  for (let row = 0; row < indexes.length; row++) indexes[row] = placeOfCode[unsorted[indexes[row]]];
}

function* encodeCoded(column: BareColumn, length: number): ColumnEncoding {
  const { codes, indexes, validity, hasRepeats } = indexCodes(column, length);
  const entries = new EntryWriter(column);
  if (hasRepeats) {
    sortEntries(codes, indexes, column.dictionary.size);
    for (let index = 0, pauseAt = PAGE_BYTES; index < codes.length; index++) {
      entries.write(codes[index]);
      if (entries.byteLength < pauseAt && (index + 1) % VALUES_PER_STEP !== 0) continue;
      pauseAt = entries.byteLength + PAGE_BYTES;
      yield undefined;
    }
    yield dictionaryPage(entries.take(), codes.length);
    yield indexPage(validity, indexes, codes.length, length);
    return entries.annex;
  }
  for (let start = 0, end = 0; start < length; start = end) {
    // A page starts at a whole byte of the bitmap.
    for (; end < length && (end % 8 !== 0 || entries.byteLength < PAGE_BYTES); end++) {
      if (!isClear(validity, end)) entries.write(column.words[end]);
      if ((end + 1) % VALUES_PER_STEP === 0) yield undefined;
    }
    const out = pageWithLevels(validity?.subarray(start / 8) ?? null, end - start);
    out.block(entries.take());
    yield dataPage(out, Encoding.Plain, end - start);
  }
  return entries.annex;
}

/** Writes values as Parquet's byte arrays. One that cannot be read back from its text is also put in the annex. */
class EntryWriter {
  private readonly out = new Arena();
  private readonly start = this.out.length;
  private inexact: ByteWriter | undefined;
  /** The entries that were written since the last one in the annex. */
  private skipped = 0;

  constructor(private readonly column: BareColumn) {}

  get byteLength(): number {
    return this.out.length - this.start;
  }

  get annex(): Uint8Array | undefined {
    return this.inexact?.bytes.subarray(0, this.inexact.length);
  }

  write(code: number): void {
    const { out } = this;
    const { arena, starts } = this.column.dictionary;
    const at = starts[code];
    const head = out.open();
    const isExact =
      this.column.type === 'dynamic'
        ? appendJson(out, arena, at) && out.length - head <= limits.messageBytes
        : this.appendText(arena, at);
    out.view.setInt32(head, out.length - head - 4, true);
    if (isExact) this.skipped++;
    else this.addToAnnex(arena, at);
  }

  /** What was written since the last call. It is valid until the next write. */
  take(): Buffer {
    const bytes = this.out.bytes.subarray(this.start, this.out.length);
    this.out.length = this.start;
    return bytes;
  }

  private appendText(arena: Arena, at: number): boolean {
    const isWellFormed = kindOf(arena.view, at) !== Tag.IllFormedText;
    if (isWellFormed) this.out.appendBytes(arena.view, bodyOf(arena.view, at), endOf(arena.view, at));
    else this.out.appendBlock(Buffer.from(textAt(arena, at)));
    return isWellFormed;
  }

  private addToAnnex({ view, bytes }: Arena, at: number): void {
    const annex = (this.inexact ??= new ByteWriter());
    annex.varint(this.skipped);
    annex.varint(endOf(view, at) - at);
    annex.block(bytes, endOf(view, at) - at, at);
    this.skipped = 0;
  }
}
