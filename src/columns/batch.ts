import { limits } from '../core/limits.js';
import type { Schema } from '../core/types.js';
import type { Value } from '../values/value.js';
import { bytesPerValue, type Column, valueAt } from './column.js';
import { rowRange } from './rows.js';
import { Vector } from './vector.js';

/**
 * Rows as columns. A column may be worked out only when it is asked for, so unused ones cost nothing.
 * Whoever gives a batch reuses its buffers: copy what must outlive the call, or the step of an iteration.
 */
export interface Batch {
  readonly length: number;
  /** With `rowCount`, only so many of its first values will be read, and a file need be decoded no further. */
  column(index: number, rowCount?: number): Column;
  /** Given for a column that is only chosen rows of another. A loop can then read them there, with no copy. */
  picked?(index: number): Picked | undefined;
  /** Given for a column that is kept in bytes. A sieve can then read those, where `column` would widen them. */
  small?(index: number): SmallColumn | undefined;
  /** Where a table has stored these rows. Set only during their commit, for readers that put off copying them. */
  place?: Place;
}

/** A column whose 32-bit `words` are all below 256, kept with one byte for each word. */
export interface SmallColumn extends Pick<Column, 'layout' | 'validity' | 'dictionary'> {
  readonly bytes: Uint8Array;
}

/** Row `i` is row `rows[i]` of the column. */
export interface Picked {
  readonly column: Column;
  readonly rows: Int32Array;
  /** Set where the column has a row for each code of a dictionary: the number of those. */
  readonly codeCount?: number;
}

/** The rows of `home` from `start` on. They never change. */
export interface Place {
  readonly home: Batch;
  readonly start: number;
}

class ColumnList implements Batch {
  place: Place | undefined = undefined;

  constructor(
    private readonly columns: readonly Column[],
    readonly length: number,
  ) {}

  column(index: number): Column {
    return this.columns[index];
  }
}

export function batchOf(columns: readonly Column[], length: number): Batch {
  return new ColumnList(columns, length);
}

/** One row's values, for code that is not a hot loop. */
export function rowAt(batch: Batch, schema: Schema, row: number): Value[] {
  return schema.map((_, index) => valueAt(batch.column(index), row));
}

export function rowsOf(batch: Batch, schema: Schema): Value[][] {
  return Array.from({ length: batch.length }, (_, row) => rowAt(batch, schema, row));
}

/** Chosen rows of another batch. One instance serves batch after batch. */
export class Selection implements Batch {
  length = 0;
  private source: Batch = this;
  private rows: Int32Array = rowRange(0);
  private hasGaps = false;
  private readonly vectors: Vector[] = [];
  /** The turn in which each vector was last gathered. */
  private readonly gatheredIn: number[] = [];
  private turn = 0;

  /** With `hasGaps`, a row of -1 is a row of missing values. */
  of(source: Batch, rows: Int32Array, length: number, hasGaps = false): this {
    this.source = source;
    this.rows = rows;
    this.length = length;
    this.hasGaps = hasGaps;
    this.turn++;
    return this;
  }

  column(index: number): Column {
    if (this.gatheredIn[index] === this.turn) return this.vectors[index];
    const column = this.source.column(index);
    this.vectors[index] ??= new Vector(column.type);
    this.gatheredIn[index] = this.turn;
    return this.vectors[index].gather(column, this.rows, this.length, this.hasGaps);
  }

  picked(index: number): Picked | undefined {
    if (this.hasGaps || this.gatheredIn[index] === this.turn) return undefined;
    return { column: this.source.column(index), rows: this.rows };
  }
}

/** The rows from `start` to `end` of a batch, without copying where `start` is a multiple of 8. */
export function slice(batch: Batch, start: number, end: number): Batch {
  const length = end - start;
  const small = batch.small && ((index: number) => smallFrom(batch.small?.(index), start));
  if (start === 0) return { length, column: (index) => batch.column(index, end), small };
  if (start % 8 !== 0) return new Selection().of(batch, rowRange(end).subarray(start, end), length);
  const columns: Column[] = [];
  return { length, column: (index) => (columns[index] ??= columnFrom(batch.column(index, end), start)), small };
}

function smallFrom(small: SmallColumn | undefined, start: number): SmallColumn | undefined {
  if (!small) return undefined;
  const { layout, dictionary, bytes, validity } = small;
  return {
    layout,
    dictionary,
    bytes: bytes.subarray((start * bytesPerValue[layout]) / 4),
    validity: validity?.subarray(start / 8) ?? null,
  };
}

function columnFrom({ type, layout, values, words, validity, dictionary }: Column, start: number): Column {
  return {
    type,
    layout,
    values: values.subarray(start),
    words: words.subarray((start * values.BYTES_PER_ELEMENT) / 4),
    validity: validity?.subarray(start / 8) ?? null,
    dictionary,
  };
}

/** A batch from row `start` on, in pieces that are small enough to pause between. `size` is read anew for each. */
export function* pieces(
  batch: Batch,
  start = 0,
  end = batch.length,
  size: { readonly batchRows: number } = limits,
): Generator<Batch> {
  while (start < end) {
    const next = Math.min(end, start - (start % size.batchRows) + size.batchRows);
    yield slice(batch, start, next);
    start = next;
  }
}
