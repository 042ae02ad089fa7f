import { type Batch, batchOf, Selection } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { type Column, columnByteLength } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import type { Moment } from '../../core/clock.js';
import { limits } from '../../core/limits.js';
import type { Field } from '../../core/types.js';
import { type Bounds, Extremes } from './extremes.js';
import { NarrowRows } from './narrow-rows.js';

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
  /** By field id, for the 64-bit columns. After a deletion they may be wider than the values. */
  readonly bounds: ReadonlyMap<number, Bounds>;
  /** When its last row was stored. */
  readonly newest: Moment;
}

/** Rows that never change. */
export class Chunk {
  /** Set by storage. */
  hasFile = false;
  /** Whether `narrow` has been called. */
  isNarrow = false;

  constructor(
    public summary: ChunkSummary,
    /**
     * Gives a column for each field. Storage replaces it when it moves the rows out of memory.
     * Rows that are read with a `scan` are valid only until that scan reads another chunk, as it reuses their buffers.
     */
    public read: (scan?: object) => Batch,
    /** Set if it is another chunk's file less some rows, of which `gone` has a bit for each. Storage soon rewrites it. */
    readonly thinning?: { readonly whole: Chunk; readonly gone: Uint8Array },
  ) {}

  /** The chunk whose file holds its rows, or will. */
  get stored(): Chunk {
    return this.thinning?.whole ?? this;
  }

  /** `gone` has a bit for each row, and some must stay. Rows that are in a file are neither read nor copied. */
  without(gone: Uint8Array): Chunk {
    const { summary, stored: whole, thinning } = this;
    const kept = keptRows(gone, summary.length);
    if (!whole.hasFile) {
      const rows = new BatchBuilder(summary.fields).appendRows(this.read(), kept, kept.length);
      return Chunk.sealing(rows, summary.fields, summary.newest);
    }
    const { length, byteLength } = whole.summary;
    const keptBefore = thinning ? keptRows(thinning.gone, length) : rowRange(length);
    const allGone = new Uint8Array((length + 7) >> 3).fill(0xff);
    for (const row of kept) allGone[keptBefore[row] >> 3] ^= 1 << (keptBefore[row] & 7);
    const rest = { ...summary, length: kept.length, byteLength: Math.ceil((byteLength * kept.length) / length) };
    return thinned(whole, allGone, rest);
  }

  /** Its rows in less memory, unless they are too few to gain by it. */
  narrowRows(): NarrowRows | undefined {
    const { fields, length, bounds, byteLength } = this.summary;
    if (length < limits.batchRows || this.thinning) return undefined;
    return new NarrowRows(
      this.read(),
      fields.map(({ id }) => bounds.get(id)),
      byteLength,
    );
  }

  /** Keeps its rows in their narrow form from now on. Only for a chunk that will never have a file. */
  narrow(): void {
    const rows = this.narrowRows();
    this.isNarrow = true;
    if (!rows) return;
    this.read = (scan) => rows.read(scan);
    this.summary = { ...this.summary, byteLength: rows.byteLength };
  }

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
    return new Chunk({ fields, length, byteLength, bounds, newest }, readerOf(batchOf(columns, length)));
  }
}

/** A function of its own, since a closure made in `sealing` would keep the next chunk's rows in memory. */
function readerOf(batch: Batch): () => Batch {
  return () => batch;
}

/** A function of its own, since a closure made in `without` would keep its large arrays in memory. */
function thinned(whole: Chunk, gone: Uint8Array, summary: ChunkSummary): Chunk {
  const read = (scan?: object): Batch =>
    new Selection().of(whole.read(scan), keptRows(gone, whole.summary.length), summary.length);
  return new Chunk(summary, read, { whole, gone });
}

function keptRows(gone: Uint8Array, length: number): Int32Array {
  const kept = new Int32Array(length);
  let count = 0;
  for (let row = 0; row < length; row++) if (((gone[row >> 3] >> (row & 7)) & 1) === 0) kept[count++] = row;
  return kept.subarray(0, count);
}

/** For `Chunk.without`, from a one for each row that stays and a zero for each that goes. */
export function goneOf(spared: Uint8Array): Uint8Array {
  const gone = new Uint8Array((spared.length + 7) >> 3);
  for (let row = 0; row < spared.length; row++) gone[row >> 3] |= (1 - spared[row]) << (row & 7);
  return gone;
}
