// A long sort compares no rows. Each key is read as a few unsigned 32-bit parts that have its order, and the rows are
// dealt out by a digit of those at a time, from the last key's lowest to the first key's highest. Every deal is stable,
// so the result is that of the merge sort. Bits that are the same in all rows cost no deal.
import type { Batch } from '../../columns/batch.js';
import { type Column, isClear } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { entriesOf } from '../codegen/per-entry.js';
import { PAUSE, type Work } from '../plan/plan.js';
import { compileOrdering, mergeSortedRows, type OrderKey } from './ordering.js';

/** Fewer are merged sooner than their digits are counted. */
const FEWEST_ROWS = 4096;
/** Texts are ranked by comparing them, which is wasted where few of them repeat. */
const ROWS_PER_TEXT = 4;
/** The ends of so many piles stay in the processor's cache. */
const DIGIT_BITS = 11;
const PILES = 1 << DIGIT_BITS;
const BLOCK_ROWS = 16_384;
const SIGN = 1 << 31;

/** Writes one part of a key, for the rows from `start` to `end`, at the start of `out`. */
type Part = (start: number, end: number, out: Int32Array) => void;

export function suitsRadixSort(batch: Batch, keys: readonly OrderKey[]): boolean {
  const repeats = ({ layout, dictionary }: Column): boolean =>
    layout !== 'coded' || dictionary.size * ROWS_PER_TEXT <= batch.length;
  return batch.length >= FEWEST_ROWS && keys.every(({ column }) => repeats(batch.column(column)));
}

/** As `mergeSortedRows`. */
export function* radixSortedRows(batch: Batch, keys: readonly OrderKey[]): Work<Int32Array> {
  const { length } = batch;
  const dealer = new Dealer(length);
  for (const key of keys.toReversed()) {
    const column = batch.column(key.column);
    const parts = column.layout === 'coded' ? [yield* rankPart(column, key)] : partsOf(column, key);
    const { varyingBits, isAscending } = yield* survey(parts, length);
    // Rows usually arrive in order of time, which is usually the last key.
    if (isAscending && !dealer.hasDealt) continue;
    for (const [place, part] of parts.entries())
      for (const shift of digitsOver(varyingBits[place])) yield* dealer.deal(part, shift);
  }
  return dealer.rows;
}

class Dealer {
  rows: Int32Array;
  hasDealt = false;
  private spare: Int32Array;
  /** By row. Being small, they are quicker to read out of order than the column is. */
  private readonly digits: Uint16Array;
  private readonly block = new Int32Array(BLOCK_ROWS);

  constructor(private readonly length: number) {
    this.rows = rowRange(length).slice(0, length);
    this.spare = new Int32Array(length);
    this.digits = new Uint16Array(length);
  }

  *deal(part: Part, shift: number): Work<void> {
    const { length, rows, spare, digits, block } = this;
    const places = new Int32Array(PILES);
    for (let start = 0; start < length; start += BLOCK_ROWS) {
      const end = Math.min(length, start + BLOCK_ROWS);
      part(start, end, block);
      countDigits(block, shift, digits.subarray(start, end), places);
      yield PAUSE;
    }
    for (let pile = 0, sum = 0; pile < PILES; pile++) [places[pile], sum] = [sum, sum + places[pile]];
    for (let start = 0; start < length; start += BLOCK_ROWS) {
      distribute(rows.subarray(start, start + BLOCK_ROWS), digits, places, spare);
      yield PAUSE;
    }
    [this.rows, this.spare, this.hasDealt] = [spare, rows, true];
  }
}

function countDigits(block: Int32Array, shift: number, digits: Uint16Array, counts: Int32Array): void {
  for (let index = 0; index < digits.length; index++)
    counts[(digits[index] = (block[index] >>> shift) & (PILES - 1))]++;
}

function distribute(rows: Int32Array, digits: Uint16Array, places: Int32Array, to: Int32Array): void {
  for (let index = 0; index < rows.length; index++) to[places[digits[rows[index]]]++] = rows[index];
}

/** The shifts of the fewest digits that cover these bits, from the lowest. */
function* digitsOver(bits: number): Generator<number> {
  for (let shift = 0; shift < 32; shift++) {
    if (((bits >>> shift) & 1) === 0) continue;
    yield shift;
    shift += DIGIT_BITS - 1;
  }
}

/** Which bits of each part differ between rows, and whether the rows are in the key's order as they lie. */
function* survey(parts: readonly Part[], length: number): Work<{ varyingBits: number[]; isAscending: boolean }> {
  const blocks = parts.map(() => new Int32Array(BLOCK_ROWS));
  const varyingBits = parts.map(() => 0);
  let isAscending = true;
  // Each block begins with the last row of the one before.
  for (let start = 0; start < length - 1; start += BLOCK_ROWS - 1) {
    const count = Math.min(length - start, BLOCK_ROWS);
    for (const [place, part] of parts.entries()) {
      part(start, start + count, blocks[place]);
      varyingBits[place] |= varyingBitsOf(blocks[place], count);
    }
    isAscending &&= ascends(blocks, count);
    yield PAUSE;
  }
  return { varyingBits, isAscending };
}

function varyingBitsOf(block: Int32Array, count: number): number {
  let bits = 0;
  for (let index = 1; index < count; index++) bits |= block[index] ^ block[0];
  return bits;
}

function ascends(blocks: readonly Int32Array[], count: number): boolean {
  for (let index = 1; index < count; index++) {
    let place = blocks.length - 1;
    while (place > 0 && blocks[place][index] === blocks[place][index - 1]) place--;
    if (blocks[place][index] >>> 0 < blocks[place][index - 1] >>> 0) return false;
  }
  return true;
}

/** The least significant comes first. */
function partsOf(column: Column, { descending, nullsFirst }: OrderKey): Part[] {
  const { layout, validity } = column;
  const parts = valueParts(column, descending ? -1 : 0);
  const absence = validity || layout === 'float64' ? [absencePart(column, nullsFirst)] : [];
  return [...parts.map((part) => (validity ? withEqualNulls(part, validity) : part)), ...absence];
}

/** `flip` has all its bits set to reverse the order. */
function valueParts({ layout, values, words }: Column, flip: number): Part[] {
  if (layout === 'float64') return [0, 1].map((half) => realPart(values as Float64Array, words, half, flip));
  if (layout === 'int64') return [wordPart(words, 2, 0, flip), wordPart(words, 2, 1, flip ^ SIGN)];
  return [layout === 'byte' ? bytePart(values as Uint8Array, flip) : wordPart(words, 1, 0, flip ^ SIGN)];
}

function bytePart(values: Uint8Array, flip: number): Part {
  return (start, end, out) => {
    for (let row = start; row < end; row++) out[row - start] = values[row] ^ flip;
  };
}

function wordPart(words: Int32Array, stride: number, half: number, flip: number): Part {
  return (start, end, out) => {
    for (let row = start; row < end; row++) out[row - start] = words[row * stride + half] ^ flip;
  };
}

/** A double's bits are in its order once the sign bit is set for a positive one, and all are flipped for a negative one. */
function realPart(values: Float64Array, words: Int32Array, half: number, flip: number): Part {
  const ofPositive = flip ^ (half === 1 ? SIGN : 0);
  return (start, end, out) => {
    for (let row = start; row < end; row++) {
      const word = words[2 * row + half];
      // Both zeros, and every NaN, come out alike.
      out[row - start] = values[row] > 0 ? word ^ ofPositive : values[row] < 0 ? ~word ^ flip : ofPositive;
    }
  };
}

function withEqualNulls(part: Part, validity: Uint8Array): Part {
  return (start, end, out) => {
    part(start, end, out);
    for (let row = start; row < end; row++) if (isClear(validity, row)) out[row - start] = 0;
  };
}

/** NaN lies between the values and null. */
function absencePart({ layout, values, validity }: Column, nullsFirst: boolean): Part {
  const reals = layout === 'float64' ? (values as Float64Array) : undefined;
  const flip = nullsFirst ? -1 : 0;
  return (start, end, out) => {
    for (let row = start; row < end; row++)
      out[row - start] = (isClear(validity, row) ? 2 : reals && Number.isNaN(reals[row]) ? 1 : 0) ^ flip;
  };
}

/** Each row's place among the different values of its dictionary. */
function* rankPart({ words, dictionary }: Column, key: OrderKey): Work<Part> {
  const { size } = dictionary;
  const entries = entriesOf(dictionary, rowRange(size).subarray(0, size));
  const sorted = yield* mergeSortedRows(entries, compileOrdering([key]));
  const ranks = new Int32Array(size);
  for (let place = 1; place < size; place++) {
    const [before, code] = [sorted[place - 1], sorted[place]];
    const empties = Number(dictionary.isEmpty(before)) + Number(dictionary.isEmpty(code));
    const isSame = empties === 0 ? dictionary.compare(before, dictionary, code) === 0 : empties === 2;
    ranks[code] = ranks[before] + (isSame ? 0 : 1);
    if (place % BLOCK_ROWS === 0) yield PAUSE;
  }
  return (start, end, out) => {
    for (let row = start; row < end; row++) out[row - start] = ranks[words[row]];
  };
}
