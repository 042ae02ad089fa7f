import { type Batch, batchOf } from '../../columns/batch.js';
import type { BatchBuilder } from '../../columns/builder.js';
import { type Column, columnByteLength } from '../../columns/column.js';
import type { Moment } from '../../core/clock.js';
import type { Field } from '../../core/types.js';
import { type Bounds, Extremes } from './extremes.js';

/** A stored column. Its id outlives renaming and reordering, so that a change of schema rewrites no chunk. */
export interface StoredField extends Field {
  readonly id: number;
}

/** What is known of a chunk without its rows. */
export interface ChunkSummary {
  readonly fields: readonly StoredField[];
  readonly length: number;
  /** What its rows take in memory. */
  readonly byteLength: number;
  /** By field id, for the 64-bit columns. */
  readonly bounds: ReadonlyMap<number, Bounds>;
  /** When its last row was stored. */
  readonly newest: Moment;
}

/** Rows that never change. */
export class Chunk {
  constructor(
    readonly summary: ChunkSummary,
    /**
     * Gives a column for each field. Storage replaces it when it moves the rows out of memory.
     * Rows that are read with a `scan` are valid only until another chunk is read with the same.
     */
    public read: (scan?: object) => Batch,
  ) {}

  static sealing(
    rows: BatchBuilder,
    fields: readonly StoredField[],
    newest: Moment,
    extremes = new Extremes(rows),
    /** The vectors that go on after these. A dictionary that they keep is counted with them. */
    successors: readonly Column[] = [],
  ): Chunk {
    const { length } = rows;
    const isHandedOn = rows.vectors.map(({ dictionary }, index) => dictionary === successors[index]?.dictionary);
    const columns = rows.vectors.map((vector, index) => vector.sealed(length, isHandedOn[index]));
    const bounds = new Map(extremes.bounds().map(([index, ofColumn]) => [fields[index].id, ofColumn]));
    const byteLength = columns.reduce(
      (bytes, column, index) => bytes + columnByteLength(column, !isHandedOn[index]),
      0,
    );
    const batch = batchOf(columns, length);
    return new Chunk({ fields, length, byteLength, bounds, newest }, () => batch);
  }
}
