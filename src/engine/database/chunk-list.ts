import { type Batch, type Place, pieces, slice } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import type { Column } from '../../columns/column.js';
import { compileRowCopy, type RowCopy } from '../../columns/row-copy.js';
import { Vector } from '../../columns/vector.js';
import type { Moment } from '../../core/clock.js';
import { limits } from '../../core/limits.js';
import type { Snapshot, ValueRange } from '../plan/source.js';
import { Chunk, type StoredField } from './chunk.js';
import { Extremes } from './extremes.js';
import { widened } from './widening.js';

/** Long strings fill a chunk before its rows do. */
const CHUNK_BYTES = 16 * 1024 * 1024;

/** A table's rows: sealed chunks, and an open tail that only grows. */
export class ChunkList {
  /** Replaced and never changed, since snapshots hold it. */
  chunks: readonly Chunk[] = [];
  /** When the last row was stored. */
  newest: Moment = { now: 0n, uptime: 0n };
  /** The rows ever appended. The rows that are left are the last of them, unless some were deleted. */
  appended = 0;
  /** Of the tail, which it holds. */
  private extremes: Extremes;
  private sealedLength = 0;
  /** What the tail took before its first row, as for the dictionaries that it took over. */
  private emptyTailBytes = 0;
  private lineage = {};
  private current: Snapshot | undefined;
  private copyRow: RowCopy | undefined;

  constructor(
    readonly fields: readonly StoredField[],
    readonly chunkRows: number = limits.chunkRows,
  ) {
    this.extremes = new Extremes(new BatchBuilder(fields));
  }

  get tail(): BatchBuilder {
    return this.extremes.rows;
  }

  get length(): number {
    return this.sealedLength + this.tail.length;
  }

  /** Gives where the rows now lie, unless they are spread over several chunks. */
  append(batch: Batch, moment: Moment): Place | undefined {
    this.current = undefined;
    this.newest = moment;
    this.appended += batch.length;
    const place = { home: this.tail, start: this.tail.length };
    if (batch.length === 1) this.settle(this.appendRow(batch));
    else this.appendRows(batch);
    return place.home.length === place.start + batch.length ? place : undefined;
  }

  private appendRows(batch: Batch): void {
    for (let start = 0; start < batch.length; ) {
      const end = Math.min(batch.length, start + this.chunkRows - this.tail.length);
      this.tail.append(end - start === batch.length ? batch : slice(batch, start, end));
      this.settle(true);
      start = end;
    }
  }

  /** Gives whether the tail may take more memory than before. */
  private appendRow(batch: Batch): boolean {
    const { tail } = this;
    // The vectors grow together.
    const isFull = tail.length >= tail.vectors[0].capacity;
    if (isFull) tail.reserve(1);
    this.copyRow ??= compileRowCopy(this.fields.map(({ type }) => type));
    const hasGrown = this.copyRow(batch, 0, tail.vectors, tail.length);
    tail.length++;
    return hasGrown || isFull;
  }

  private settle(hasGrown: boolean): void {
    const { tail } = this;
    if (tail.length === this.chunkRows || (hasGrown && tail.byteLength() - this.emptyTailBytes > CHUNK_BYTES))
      this.sealFull();
    this.extremes.keepUp();
  }

  /** Ends the tail before it is full, and lets go of all that it holds. */
  seal(): void {
    this.goOnWith(new BatchBuilder(this.fields).vectors);
    this.current = undefined;
  }

  private sealFull(): void {
    const { length, vectors } = this.tail;
    this.goOnWith(vectors.map((vector) => vector.successor(length)));
    // A table that filled one chunk will fill the next: growing to it step by step would copy everything twice.
    this.tail.reserve(length);
    this.emptyTailBytes = this.tail.byteLength();
  }

  private goOnWith(vectors: readonly Vector[]): void {
    const { tail, fields } = this;
    if (tail.length > 0)
      this.chunks = [...this.chunks, Chunk.sealing(tail, fields, this.newest, this.extremes, vectors)];
    this.sealedLength += tail.length;
    this.extremes = new Extremes(new BatchBuilder(fields, vectors));
    this.emptyTailBytes = 0;
  }

  /** Puts other chunks in place of the sealed ones. Seal first if the tail is to go too. */
  replaceChunks(chunks: readonly Chunk[]): void {
    this.chunks = chunks;
    this.sealedLength = chunks.reduce((length, chunk) => length + chunk.summary.length, 0);
    this.lineage = {};
    this.current = undefined;
  }

  clear(): void {
    this.seal();
    this.replaceChunks([]);
  }

  /** Whether these chunks are among the sealed ones, side by side. */
  holds(run: readonly Chunk[]): boolean {
    const start = this.chunks.indexOf(run[0]);
    return start >= 0 && run.every((chunk, index) => this.chunks[start + index] === chunk);
  }

  /** Puts a chunk in place of a run that it `holds`, and that has the same rows. */
  merge(run: readonly Chunk[], merged: Chunk): void {
    this.chunks = this.chunks.toSpliced(this.chunks.indexOf(run[0]), run.length, merged);
    this.current = undefined;
  }

  /** Takes a sealed list's rows in place of all its own, and its snapshot too, so that indexes of that still hold. */
  adopt(rows: ChunkList): void {
    this.extremes = new Extremes(new BatchBuilder(this.fields));
    this.emptyTailBytes = 0;
    this.replaceChunks(rows.chunks);
    this.appended += rows.length;
    this.newest = rows.newest;
    this.current = rows.snapshot();
    this.lineage = this.current.lineage;
  }

  snapshot(): Snapshot {
    if (this.current) return this.current;
    const { fields, chunks, tail, lineage, length } = this;
    const tailLength = tail.length;
    this.current = {
      lineage,
      length,
      *batches(firstRow, ranges, scan) {
        const bar = firstRow === 0 ? ranges.find((range) => range.wantsFirst) : undefined;
        if (bar) {
          // Later rows tend to have higher values, as times do. Batches keep one length here, since their order decides ties.
          const towardsBar = (batches: Iterable<Batch>): Iterable<Batch> =>
            bar.wantsFirst === 'high' ? [...batches].reverse() : batches;
          yield* towardsBar(pieces(tail, 0, tailLength));
          for (const chunk of bestFirst(chunks, fields[bar.column].id, bar.wantsFirst === 'high')) {
            if (mayHold(chunk, fields, ranges)) yield* towardsBar(pieces(readAs(chunk, fields, scan)));
          }
          return;
        }
        let start = firstRow;
        for (const chunk of start < length - tailLength ? chunks : []) {
          if (start < chunk.summary.length && mayHold(chunk, fields, ranges)) {
            yield* pieces(readAs(chunk, fields, scan), Math.max(start, 0), chunk.summary.length, scan);
          }
          start -= chunk.summary.length;
        }
        yield* pieces(tail, Math.max(firstRow - (length - tailLength), 0), tailLength);
      },
    };
    return this.current;
  }
}

function bestFirst(chunks: readonly Chunk[], fieldId: number, wantsHigh: boolean): Chunk[] {
  const rank = ({ summary }: Chunk): number => {
    const bounds = summary.bounds.get(fieldId);
    return wantsHigh ? -Number(bounds?.high ?? 0) : Number(bounds?.low ?? 0);
  };
  return chunks.toSorted((left, right) => rank(left) - rank(right));
}

function mayHold({ summary }: Chunk, fields: readonly StoredField[], ranges: readonly ValueRange[]): boolean {
  return ranges.every(({ column, low, high }) => {
    const bounds = summary.bounds.get(fields[column].id);
    if (!bounds) return true;
    // Longs that have since become reals are rounded as they are read.
    const [least, most] =
      fields[column].type === 'real' ? [Number(bounds.low), Number(bounds.high)] : [bounds.low, bounds.high];
    return (low === undefined || most >= low) && (high === undefined || least <= high);
  });
}

/** A chunk's rows under a later schema. A column that was added since is missing in them, and one that was widened is converted. */
export function readAs(chunk: Chunk, fields: readonly StoredField[], scan?: object): Batch {
  const rows = chunk.read(scan);
  const stored = chunk.summary.fields;
  if (stored === fields) return rows;
  const { length } = chunk.summary;
  const made: Column[] = [];
  return {
    length,
    column(index, rowCount) {
      const { id, type } = fields[index];
      const place = stored.findIndex((field) => field.id === id);
      if (stored[place]?.type === type) return rows.column(place, rowCount);
      return (made[index] ??= place < 0 ? Vector.missing(type, length) : widened(rows.column(place), type, length));
    },
  };
}
