/**
 * Most codes, counts and states fit a byte. A chunk that stays in memory keeps such a column with a byte for each 32-bit
 * word, a quarter of its size. Widening it costs about what reading the wide column from memory would, and a sieve
 * reads the bytes as they are.
 */
import type { Batch, SmallColumn } from '../../columns/batch.js';
import { type Column, viewOf } from '../../columns/column.js';
import type { Bounds } from './extremes.js';

interface NarrowColumn extends SmallColumn, Pick<Column, 'type'> {
  /** For readers other than scans, which may ask for it row after row. */
  widened?: WeakRef<Column>;
}

/** For each scan: by column, the words that it widens chunk after chunk into. */
const scanWords = new WeakMap<object, Int32Array[]>();

export class NarrowRows implements Batch {
  readonly length: number;
  /** What the rows take in this form. */
  readonly byteLength: number;
  private readonly columns: readonly (Column | NarrowColumn)[];

  /** `bounds` has an entry for each column, and `byteLength` is what they take now. */
  constructor(rows: Batch, bounds: readonly (Bounds | undefined)[], byteLength: number) {
    this.length = rows.length;
    this.byteLength = byteLength;
    const columns: (Column | NarrowColumn)[] = [];
    for (const [index, range] of bounds.entries()) {
      const column = rows.column(index);
      const { type, layout, words, validity, dictionary } = column;
      const bytes = fitsBytes(column, range) ? new Uint8Array(words) : undefined;
      if (bytes) this.byteLength -= words.byteLength - bytes.byteLength;
      columns.push(bytes ? { type, layout, validity, dictionary, bytes } : column);
    }
    this.columns = columns;
  }

  column(index: number): Column {
    const stored = this.columns[index];
    if (!('bytes' in stored)) return stored;
    let column = stored.widened?.deref();
    if (!column) stored.widened = new WeakRef((column = over(stored, new Int32Array(stored.bytes))));
    return column;
  }

  small(index: number): SmallColumn | undefined {
    const stored = this.columns[index];
    return 'bytes' in stored ? stored : undefined;
  }

  /** With a `scan`, the columns are valid only until that scan reads another chunk. */
  read(scan?: object): Batch {
    if (!scan) return this;
    const buffers = scanWords.get(scan) ?? [];
    scanWords.set(scan, buffers);
    const begun: { readonly column: Column; widenedWords: number }[] = [];
    const column = (index: number, rowCount = this.length): Column => {
      const stored = this.columns[index];
      if (!('bytes' in stored)) return stored;
      const { bytes, layout } = stored;
      if (!(buffers[index]?.length >= bytes.length)) buffers[index] = new Int32Array(bytes.length);
      const part = (begun[index] ??= { column: over(stored, buffers[index]), widenedWords: 0 });
      const end = layout === 'int64' ? 2 * rowCount : rowCount;
      if (end > part.widenedWords) part.column.words.set(bytes.subarray(part.widenedWords, end), part.widenedWords);
      part.widenedWords = Math.max(part.widenedWords, end);
      return part.column;
    };
    return { length: this.length, column, small: (index) => this.small(index) };
  }
}

function fitsBytes({ layout, dictionary }: Column, bounds: Bounds | undefined): boolean {
  if (layout === 'coded') return dictionary.size <= 256;
  return layout === 'int64' && bounds !== undefined && bounds.low >= 0 && bounds.high < 256;
}

function over({ type, layout, validity, dictionary }: NarrowColumn, words: Int32Array): Column {
  return { type, layout, values: viewOf(layout, words), words, validity, dictionary };
}
