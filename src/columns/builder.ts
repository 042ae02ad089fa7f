import type { Schema } from '../core/types.js';
import type { Value } from '../values/value.js';
import type { Batch } from './batch.js';
import { columnByteLength } from './column.js';
import { rowRange } from './rows.js';
import { Vector } from './vector.js';

/**
 * A batch that owns its values and grows at its end. Rows that it holds never change until `clear` or `truncate`.
 * To write directly: `reserve`, write every vector at row `length`, then raise `length`.
 */
export class BatchBuilder implements Batch {
  length = 0;

  constructor(
    readonly schema: Schema,
    readonly vectors: readonly Vector[] = schema.map((field) => new Vector(field.type)),
  ) {}

  static fromRows(schema: Schema, rows: Iterable<readonly Value[]>): BatchBuilder {
    const builder = new BatchBuilder(schema);
    for (const row of rows) builder.appendValues(row);
    return builder;
  }

  column(index: number): Vector {
    return this.vectors[index];
  }

  /** Makes room for `rows` more rows. */
  reserve(rows: number): void {
    for (const vector of this.vectors) vector.reserve(this.length + rows);
  }

  append(batch: Batch): this {
    const count = batch.length;
    if (count === 0) return this;
    this.reserve(count);
    const { vectors } = this;
    for (let index = 0; index < vectors.length; index++) {
      vectors[index].append(batch.column(index), count, this.length);
    }
    this.length += count;
    return this;
  }

  /** So many rows of a batch, from `start` on. */
  appendRange(batch: Batch, start: number, count: number): this {
    this.reserve(count);
    const { vectors } = this;
    const rows = rowRange(start + count).subarray(start);
    for (let index = 0; index < vectors.length; index++) {
      vectors[index].appendRun(batch.column(index), rows, count, this.length);
    }
    this.length += count;
    return this;
  }

  appendRows(batch: Batch, rows: Int32Array, count: number): this {
    if (count === 0) return this;
    this.reserve(count);
    const { vectors } = this;
    for (let index = 0; index < vectors.length; index++) {
      vectors[index].appendRows(batch.column(index), rows, count, this.length);
    }
    this.length += count;
    return this;
  }

  appendValues(values: readonly Value[]): void {
    this.reserve(1);
    for (let index = 0; index < this.vectors.length; index++) this.vectors[index].set(this.length, values[index]);
    this.length++;
  }

  /** Forgets the rows from `length` on, and a row that was only partly written. */
  truncate(length: number): void {
    for (const vector of this.vectors) {
      const end = vector.validity === null ? 0 : Math.min(this.length + 1, vector.capacity);
      for (let row = length; row < end; row++) vector.markValid(row);
    }
    this.length = length;
  }

  /** Empties the builder and keeps its buffers. A dictionary that has grown large is replaced. */
  clear(): this {
    for (const vector of this.vectors) vector.reset(0);
    this.length = 0;
    return this;
  }

  byteLength(): number {
    let bytes = 0;
    for (const vector of this.vectors) bytes += columnByteLength(vector);
    return bytes;
  }
}
