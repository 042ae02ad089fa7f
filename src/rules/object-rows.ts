import type { Batch } from '../columns/batch.js';
import { columnByteLength } from '../columns/column.js';
import { compileRowCopy, type RowCopy } from '../columns/row-copy.js';
import { rowRange } from '../columns/rows.js';
import { Vector } from '../columns/vector.js';
import type { Schema } from '../core/types.js';
import { type Attachments, attachTable, type SavedTable } from './saved.js';

const NO_COLUMNS: readonly boolean[] = [];

/** One row for each object id, overwritten in place. */
export class ObjectRows implements Batch {
  length = 0;
  private vectors: Vector[];
  private copy: { readonly isLeftOut: readonly boolean[]; readonly row: RowCopy } | undefined;

  constructor(readonly schema: Schema) {
    this.vectors = schema.map((field) => new Vector(field.type));
  }

  column(index: number): Vector {
    return this.vectors[index];
  }

  reserve(objects: number): void {
    if (objects <= this.length) return;
    for (const vector of this.vectors) vector.reserve(objects);
    this.length = objects;
  }

  /** Row `rows[i]` of the batch becomes the row of object `ids[i]`, but for the columns that are left out. */
  write(batch: Batch, rows: Int32Array, ids: Int32Array, count: number, isLeftOut = NO_COLUMNS): void {
    const { vectors } = this;
    if (count !== 1) {
      for (let index = 0; index < vectors.length; index++)
        if (!isLeftOut[index]) vectors[index].scatter(batch.column(index), rows, ids, count);
    } else if (!this.copyWithout(isLeftOut)(batch, rows[0], vectors, ids[0])) return;
    for (const vector of vectors) vector.compact(this.length);
  }

  /** Like `write` for rows of another schema. A column with no match in name and type is left empty. */
  writeByName({ schema, rows: batch }: SavedTable, rows: Int32Array, ids: Int32Array, count: number): void {
    this.schema.forEach(({ name, type }, index) => {
      const source = schema.findIndex((field) => field.name === name && field.type === type);
      const vector = this.vectors[index];
      if (source < 0) for (let at = 0; at < count; at++) vector.setNull(ids[at]);
      else vector.scatter(batch.column(source), rows, ids, count);
      vector.compact(this.length);
    });
  }

  byteLength(): number {
    return this.vectors.reduce((bytes, vector) => bytes + columnByteLength(vector), 0);
  }

  empty(ids: Int32Array): void {
    for (const vector of this.vectors) for (const id of ids) vector.setNull(id);
  }

  save(to: Attachments): number {
    return attachTable(to, this.schema, this.vectors, this.length);
  }

  /** Becomes these rows of the table: by default, all. */
  load(table: SavedTable, rows = rowRange(table.rows.length), count = table.rows.length): void {
    this.vectors = this.schema.map((field) => new Vector(field.type, count));
    this.length = count;
    if (count > 0) this.writeByName(table, rows, rowRange(count), count);
  }

  /** Keeps these objects alone, and numbers them from zero. */
  keep(ids: Int32Array): void {
    const { schema, vectors, length } = this;
    this.load({ schema, rows: { length, column: (index) => vectors[index] } }, ids, ids.length);
  }

  private copyWithout(isLeftOut: readonly boolean[]): RowCopy {
    if (this.copy?.isLeftOut !== isLeftOut) {
      const types = this.schema.map(({ type }, index) => (isLeftOut[index] ? undefined : type));
      this.copy = { isLeftOut, row: compileRowCopy(types) };
    }
    return this.copy.row;
  }
}
