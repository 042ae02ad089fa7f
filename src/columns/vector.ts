import type { ScalarType } from '../core/types.js';
import type { Arena } from '../values/packed/arena.js';
import type { Value } from '../values/value.js';
import {
  bytesPerValue,
  type Column,
  isClear,
  type Layout,
  layoutOf,
  NO_DICTIONARY,
  type Values,
  valueAt,
  viewOf,
} from './column.js';
import { areAllValid, type CopyLoops, copyLoops } from './copy-loops.js';
import { Dictionary } from './dictionary.js';
import { Recoder } from './recoder.js';
import { Recurrence } from './recurrence.js';
import { rowRange } from './rows.js';

/** Past either size a reused vector starts a new dictionary, so that unique values do not pile up. */
const DICTIONARY_ENTRIES = 65_536;
const DICTIONARY_BYTES = 4 * 1024 * 1024;
/** Dynamics are not looked up again, so little is kept of them, and the same buffer stays in the processor's cache. */
const DYNAMICS_BYTES = 128 * 1024;
/** Overwritten entries that are not worth a compaction. */
const SPARE_ENTRIES = 16_384;
/** Below this many rows a loop beats making a view for a block copy. */
const BLOCK_COPY_ROWS = 48;

/**
 * A column that can be written. Its owner knows its length, and reserves room before writing.
 * New room reads as zero, or as the missing value when coded.
 */
export class Vector implements Column {
  readonly layout: Layout;
  values: Values;
  words: Int32Array = new Int32Array(0);
  validity: Uint8Array | null = null;
  dictionary: Dictionary;
  capacity = 0;
  private readonly loops: CopyLoops;
  private recoder: Recoder | undefined = undefined;
  private spareValidity: Uint8Array | null = null;
  private compactedBytes = 0;
  private recurrence: Recurrence | undefined = undefined;

  constructor(
    readonly type: ScalarType,
    capacity = 0,
  ) {
    this.layout = layoutOf[type];
    this.loops = copyLoops[this.layout];
    this.values = viewOf(this.layout, this.words);
    this.dictionary = this.layout === 'coded' ? new Dictionary(type) : NO_DICTIONARY;
    this.reserve(capacity);
  }

  static of(type: ScalarType, values: readonly Value[]): Vector {
    const vector = new Vector(type, values.length);
    for (let row = 0; row < values.length; row++) vector.set(row, values[row]);
    return vector;
  }

  static missing(type: ScalarType, length: number): Vector {
    const vector = new Vector(type, length);
    if (vector.layout !== 'coded') vector.validity = new Uint8Array(vector.capacity / 8);
    return vector;
  }

  /**
   * An empty vector for a table to go on with, once this one has `length` rows. Where texts repeat it keeps the
   * dictionary, and so all that was worked out for its entries.
   */
  successor(length: number): Vector {
    const next = new Vector(this.type);
    if (this.layout !== 'coded') return next;
    next.recurrence = this.recurrence ?? new Recurrence();
    next.dictionary = next.recurrence.next(this.dictionary, this.words.subarray(0, length));
    if (next.dictionary === this.dictionary) next.recoder = this.recoder;
    return next;
  }

  /** The first `length` values, with nothing that only writing needs. The vector must not be written again. */
  sealed(length: number, isDictionaryHandedOn: boolean): Column {
    const { type, layout, validity, dictionary } = this;
    const wordCount = (((length + 7) & ~7) * bytesPerValue[layout]) / 4;
    const words = wordCount < this.words.length ? this.words.slice(0, wordCount) : this.words;
    if (layout === 'coded' && !isDictionaryHandedOn) dictionary.seal();
    return { type, layout, values: viewOf(layout, words), words, validity, dictionary };
  }

  /** Replaces the buffers when it grows them: read `values`, `words` and `validity` again afterwards. */
  reserve(rows: number): void {
    if (rows > this.capacity) this.grow(rows);
  }

  private grow(rows: number): void {
    this.capacity = (Math.max(rows, this.capacity * 2) + 7) & ~7;
    const words = new Int32Array((this.capacity * bytesPerValue[this.layout]) / 4);
    words.set(this.words);
    this.words = words;
    this.values = viewOf(this.layout, words);
    this.spareValidity = null;
    if (this.validity) {
      const validity = new Uint8Array(this.capacity / 8).fill(0xff);
      validity.set(this.validity);
      this.validity = validity;
    }
  }

  /** Readies a reused vector for `rows` new values. Its old ones are overwritten, also in a column that was gathered from it. */
  reset(rows: number): void {
    this.forgetNulls();
    if (this.layout === 'coded') {
      const { dictionary } = this;
      const mostBytes = this.type === 'dynamic' ? DYNAMICS_BYTES : DICTIONARY_BYTES;
      if (dictionary.size > DICTIONARY_ENTRIES || dictionary.byteLength() > mostBytes)
        this.useDictionary(dictionary.recycled());
    }
    this.reserve(rows);
  }

  /** As `reset`, for dynamic values that lie in another column's arena and are not copied. */
  resetOver(arena: Arena, rows: number): void {
    const { dictionary } = this;
    if (dictionary.arena !== arena || dictionary.size > DICTIONARY_ENTRIES)
      this.dictionary = dictionary.recycled(arena);
    this.reserve(rows);
  }

  get(row: number): Value {
    return valueAt(this, row);
  }

  set(row: number, value: Value): void {
    if (this.layout === 'coded') this.words[row] = this.dictionary.intern(value);
    else if (value === null) this.setNull(row);
    else {
      this.values[row] = this.layout === 'byte' ? Number(value) : (value as number | bigint);
      this.markValid(row);
    }
  }

  /** Writes the type's missing value. */
  setNull(row: number): void {
    if (this.layout === 'byte') this.values[row] = 0;
    else if (this.layout === 'int32' || this.layout === 'coded') this.words[row] = 0;
    else this.words[2 * row] = this.words[2 * row + 1] = 0;
    if (this.layout === 'coded') return;
    this.validity ??= (this.spareValidity ?? new Uint8Array(this.capacity / 8)).fill(0xff);
    this.validity[row >> 3] &= ~(1 << (row & 7));
  }

  markValid(row: number): void {
    if (this.validity !== null) this.validity[row >> 3] |= 1 << (row & 7);
  }

  /** Copies a column's first `count` values to the rows from `at`, which are unused so far. */
  append(source: Column, count: number, at: number): void {
    this.appendRun(source, rowRange(count), count, at);
  }

  /** As `appendRows`, for rows that follow one another. */
  appendRun(source: Column, rows: Int32Array, count: number, at: number): void {
    if (count < BLOCK_COPY_ROWS || this.layout === 'coded') {
      this.appendRows(source, rows, count, at);
      return;
    }
    (this.values as Uint8Array).set((source.values as Uint8Array).subarray(rows[0], rows[0] + count), at);
    if (source.validity !== null) this.copyNulls(source.validity, rows, count, at);
  }

  /** Copies the chosen rows of a column to the rows from `at`, which are unused so far. */
  appendRows(source: Column, rows: Int32Array, count: number, at: number): void {
    if (this.layout === 'coded') this.recoding().gather(source, rows, count, this.words, at);
    else this.loops.gather(source.values, rows, count, this.values, at);
    if (source.validity !== null) this.copyNulls(source.validity, rows, count, at);
  }

  /**
   * Becomes the chosen rows of a column, and shares its dictionary: only `gather` may write this vector again.
   * With `hasGaps`, a row of -1 gives the missing value.
   */
  gather(source: Column, rows: Int32Array, count: number, hasGaps = false): this {
    this.forgetNulls();
    this.reserve(count);
    this.dictionary = source.dictionary;
    if (hasGaps || count === 1) {
      for (let index = 0; index < count; index++) {
        if (rows[index] < 0) this.setNull(index);
        else this.copyValue(source, rows[index], index);
      }
      return this;
    }
    this.loops.gather(source.values, rows, count, this.values, 0);
    if (source.validity !== null) this.copyNulls(source.validity, rows, count, 0);
    return this;
  }

  /** Overwrites row `targets[i]` with the column's row `rows[i]`. Call `compact` afterwards. */
  scatter(source: Column, rows: Int32Array, targets: Int32Array, count: number): void {
    if (this.layout === 'coded') this.recoding().scatter(source, rows, count, this.words, targets);
    else if (source.validity === null && this.validity === null)
      this.loops.scatter(source.values, rows, count, this.values, targets);
    else for (let index = 0; index < count; index++) this.copyValue(source, rows[index], targets[index]);
  }

  /** Drops the dictionary entries of overwritten values, once they are the greater part. */
  compact(length: number): void {
    if (this.layout !== 'coded') return;
    const old = this.dictionary;
    if (old.size <= 2 * length + SPARE_ENTRIES && old.byteLength() <= 2 * this.compactedBytes + DICTIONARY_BYTES)
      return;
    this.useDictionary(old.successor());
    // It will grow to the size of the old one again, and step by step would copy everything twice.
    this.dictionary.arena.reserve(old.arena.length);
    this.dictionary.reserve(old.size);
    this.dictionary.keepsHashes = false;
    this.recoding().gather(
      { words: this.words.slice(0, length), dictionary: old },
      rowRange(length),
      length,
      this.words,
      0,
    );
    this.words.fill(0, length);
    this.compactedBytes = this.dictionary.byteLength();
  }

  /** The code that a row of another coded column has here, or -1 unless that is known from an earlier copy. */
  knownCode({ words, dictionary }: Column, row: number): number {
    return this.recoder === undefined ? -1 : this.recoder.known(dictionary, words[row]);
  }

  /** Overwrites one row. */
  copyRow(source: Column, row: number, target: number): void {
    if (this.layout === 'coded') this.words[target] = this.recoding().one(source, row);
    else this.copyValue(source, row, target);
  }

  /** A coded value is copied as its code, so the two must share a dictionary. */
  copyValue(source: Column, row: number, target: number): void {
    if (isClear(source.validity, row)) {
      this.setNull(target);
      return;
    }
    const { layout, words } = this;
    if (layout === 'int64' || layout === 'float64') {
      words[2 * target] = source.words[2 * row];
      words[2 * target + 1] = source.words[2 * row + 1];
    } else if (layout === 'byte') this.values[target] = source.values[row];
    else words[target] = source.words[row];
    this.markValid(target);
  }

  private forgetNulls(): void {
    if (this.validity === null) return;
    this.spareValidity = this.validity;
    this.validity = null;
  }

  private useDictionary(dictionary: Dictionary): void {
    this.dictionary = dictionary;
    this.recoder = undefined;
  }

  private recoding(): Recoder {
    return (this.recoder ??= new Recoder(this.dictionary, this.recurrence !== undefined));
  }

  private copyNulls(validity: Uint8Array, rows: Int32Array, count: number, at: number): void {
    if (areAllValid(validity, rows, count)) return;
    for (let index = 0; index < count; index++) if (isClear(validity, rows[index])) this.setNull(at + index);
  }
}
