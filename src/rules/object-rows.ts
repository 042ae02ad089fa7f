import type { Batch } from '../columns/batch.js';
import { columnByteLength } from '../columns/column.js';
import { grown } from '../columns/int-arrays.js';
import { rowRange } from '../columns/rows.js';
import { Vector } from '../columns/vector.js';
import { limits } from '../core/limits.js';
import type { Schema } from '../core/types.js';
import { type Attachments, attachTable, type SavedTable } from './saved.js';

const NO_COLUMNS: readonly boolean[] = [];
/** Scratch for `copyWaiting`. */
let takenRows = new Int32Array(0);

/** One row for each object id, overwritten in place. */
export class ObjectRows implements Batch {
  length = 0;
  private copies: Vector[];
  /** The table's rows that are still to be copied: where they lie, and the objects that have one. */
  private home: Batch | undefined = undefined;
  private isLeftOut = NO_COLUMNS;
  private waitingIds = new Int32Array(0);
  private waitingCount = 0;
  /** By object: its row there plus one, or zero. */
  private waitingRows = new Int32Array(0);

  constructor(readonly schema: Schema) {
    this.copies = schema.map((field) => new Vector(field.type));
  }

  private get vectors(): Vector[] {
    this.copyWaiting();
    return this.copies;
  }

  column(index: number): Vector {
    return this.vectors[index];
  }

  reserve(objects: number): void {
    if (objects <= this.length) return;
    for (const vector of this.copies) vector.reserve(objects);
    this.length = objects;
  }

  /** Row `rows[i]` of the batch becomes the row of object `ids[i]`, but for the columns that are left out. */
  write(batch: Batch, rows: Int32Array, ids: Int32Array, count: number, isLeftOut = NO_COLUMNS): void {
    const { vectors } = this;
    for (let index = 0; index < vectors.length; index++) {
      if (isLeftOut[index]) continue;
      vectors[index].scatter(batch.column(index), rows, ids, count);
      vectors[index].compact(this.length);
    }
  }

  /**
   * As `write`, where an object may have several rows and the last counts. Most rows are replaced before anyone reads
   * them, so for rows that a table holds it only notes the place, and copies them when a column is asked for.
   */
  writeLatest(batch: Batch, rows: Int32Array, ids: Int32Array, count: number, isLeftOut: readonly boolean[]): void {
    const { place } = batch;
    const home = place ? place.home : batch;
    const start = place ? place.start : 0;
    if (home !== this.home || isLeftOut !== this.isLeftOut || this.waitingCount > limits.batchRows) {
      this.copyWaiting();
      this.home = home;
      this.isLeftOut = isLeftOut;
    }
    const waitingIds = (this.waitingIds = grown(this.waitingIds, this.waitingCount + count));
    const waitingRows = (this.waitingRows = grown(this.waitingRows, this.length));
    for (let index = 0; index < count; index++) {
      const id = ids[index];
      if (waitingRows[id] === 0) waitingIds[this.waitingCount++] = id;
      waitingRows[id] = start + rows[index] + 1;
    }
    if (!place) this.copyWaiting();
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
    this.copyWaiting();
    this.copies = this.schema.map((field) => new Vector(field.type, count));
    this.length = count;
    if (count > 0) this.writeByName(table, rows, rowRange(count), count);
  }

  /** Keeps these objects alone, and numbers them from zero. */
  keep(ids: Int32Array): void {
    const { schema, vectors, length } = this;
    this.load({ schema, rows: { length, column: (index) => vectors[index] } }, ids, ids.length);
  }

  private copyWaiting(): void {
    const { home, waitingIds: ids, waitingRows, waitingCount: count } = this;
    if (!home) return;
    const rows = (takenRows = grown(takenRows, count));
    for (let index = 0; index < count; index++) {
      rows[index] = waitingRows[ids[index]] - 1;
      waitingRows[ids[index]] = 0;
    }
    this.home = undefined;
    this.waitingCount = 0;
    this.write(home, rows, ids, count, this.isLeftOut);
  }
}
