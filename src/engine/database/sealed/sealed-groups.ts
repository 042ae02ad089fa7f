import { type Batch, batchOf, pieces, Selection, slice } from '../../../columns/batch.js';
import { BatchBuilder } from '../../../columns/builder.js';
import type { Column } from '../../../columns/column.js';
import { rowRange } from '../../../columns/rows.js';
import type { Ticks } from '../../../core/types.js';
import type { ValueRange } from '../../plan/source.js';
import { goneOf } from '../chunk.js';
import {
  type Layer,
  lastUpdateOf,
  lengthOf,
  type Piece,
  pieceOf,
  piecesOf,
  type SealingLimits,
  sliceRowsOf,
} from './piece.js';
import {
  EVERYWHERE,
  firstPassing,
  meet,
  overlapOf,
  type Position,
  type Positions,
  type Span,
  spanOfTimes,
  timeOf,
} from './position.js';
import { type Part, Slice } from './slice.js';
import type { StateColumns } from './state-columns.js';

/** A piece that is being read. It keeps the columns that have been read, whatever the cache does. */
class OpenPiece {
  readonly rows: Batch;
  readonly positions: Positions;

  constructor(
    readonly piece: Piece,
    columns: StateColumns,
  ) {
    this.rows = columns.rowsIn(piece.chunk);
    this.positions = columns.positionsIn(this.rows);
  }

  /** The first row at this position or after it. */
  rowAt(position: Position): number {
    return firstPassing(this.rows.length, (row) => this.positions.at(row) >= position);
  }
}

/** Layers, the oldest first, with all that it takes to read them. It never changes. */
export class SealedGroups {
  readonly pieces: readonly Piece[];
  /** A group counts once for each layer that has a part of it. */
  readonly length: number;
  /** The highest era of a lookback, or -1 without pieces. */
  readonly lastEra: number;

  constructor(
    readonly layers: readonly Layer[],
    readonly columns: StateColumns,
    readonly limits: SealingLimits,
  ) {
    this.pieces = piecesOf(layers);
    this.length = lengthOf(layers);
    this.lastEra = this.pieces.reduce((last, { lookback }) => Math.max(last, lookback?.lastEra ?? 0), -1);
  }

  /** With one more layer, the newest. */
  under(layer: Layer): SealedGroups {
    return layer.length === 0 ? this : new SealedGroups([...this.layers, layer], this.columns, this.limits);
  }

  /** The pieces that have a group with a later time key, or a later update. It passes over history without a look. */
  piecesAfter(time: Ticks, uptime: Ticks): Piece[] {
    return this.layers.flatMap((layer) =>
      lastUpdateOf(layer) > uptime
        ? layer.filter(({ high, updates }) => updates.most > uptime || timeOf(high) > time)
        : layer.slice(firstPassing(layer.length, (at) => timeOf(layer[at].high) > time)),
    );
  }

  /** Whether a piece lies in the span. */
  meets({ low, high }: Span): boolean {
    return this.layers.some((layer) => layer[firstPassing(layer.length, (at) => layer[at].high >= low)]?.low <= high);
  }

  /** The groups of a span in order. It has one piece of each layer open at a time. */
  *slices(span: Span): Generator<Slice> {
    for (const step of this.sweep(span, () => false)) if (step instanceof Slice) yield step;
  }

  /** As `slices`, but a piece that no other meets, and that passes the test, is given as it is and not read. */
  *sweep(span: Span, staysWhole: (piece: Piece) => boolean): Generator<Slice | Piece> {
    const { layers, columns } = this;
    const opened: (OpenPiece | undefined)[] = [];
    for (let from = span.low; from <= span.high; ) {
      const heads = layers.map((layer) => layer[firstPassing(layer.length, (at) => layer[at].high >= from)]);
      const ahead = heads.filter((piece) => piece && piece.low <= span.high);
      if (ahead.length === 0) return;
      const first = ahead.reduce((left, right) => (right.low < left.low ? right : left));
      if (from <= first.low) {
        from = first.low;
        if (staysWhole(first) && ahead.every((piece) => piece === first || piece.low > first.high)) {
          yield first;
          from = first.high + 1n;
          continue;
        }
      }
      let high = span.high;
      const starts = heads.map((piece, layer) => {
        if (opened[layer]?.piece !== piece) opened[layer] = undefined;
        if (!piece) return 0;
        const open = piece.low <= from ? (opened[layer] ??= new OpenPiece(piece, columns)) : undefined;
        const start = open?.rowAt(from) ?? 0;
        const { length, byteLength } = piece.chunk.summary;
        const last = Math.min(start + sliceRowsOf(length, byteLength, this.limits), length) - 1;
        const end = open ? open.positions.at(last) : piece.low - 1n;
        if (end < high) high = end;
        return start;
      });
      const parts = opened.flatMap((open, layer): Part | [] => {
        const [start, end] = [starts[layer], open?.rowAt(high + 1n) ?? 0];
        return open && start < end ? { piece: open.piece, start, rows: slice(open.rows, start, end) } : [];
      });
      if (parts.length > 0) yield new Slice(columns, parts, high, this.limits.stateBytes);
      from = high + 1n;
    }
  }

  /** The view's columns and then the time of each row's last update. It reads only the times that the ranges allow. */
  *batches(ranges: readonly ValueRange[]): Generator<Batch> {
    const ofTime = ranges.filter(({ column }) => column === this.columns.ids.timeKey);
    // A range closes in while `top` reads it.
    const allowed = (): Span =>
      ofTime.map(({ low, high }) => spanOfTimes(low as Ticks, high as Ticks)).reduce(overlapOf, EVERYWHERE);
    const isBackwards = ofTime.some(({ wantsFirst }) => wantsFirst === 'high');
    for (const span of isBackwards ? this.cut(allowed()).reverse() : [EVERYWHERE]) {
      for (const each of this.slices(overlapOf(span, allowed()))) {
        yield* pieces(each.shown());
        if (each.high >= allowed().high) break;
      }
    }
  }

  /** Cuts a span at the end of each piece, so that a cut has at most one piece of each layer. */
  cut(span: Span): Span[] {
    const pieces = this.pieces.filter((piece) => meet(piece, span));
    const ends = [...new Set(pieces.map(({ high }) => high))].sort((left, right) => Number(left - right));
    return ends
      .map((high, at) => overlapOf(span, { low: at === 0 ? span.low : ends[at - 1] + 1n, high }))
      .filter(({ low, high }) => low <= high);
  }

  /** Stored rows, from the oldest layer on, among which are all with the keys from `first` to `end` in the pieces of use. */
  *rowsWith(
    keys: readonly Column[],
    first: number,
    end: number,
    isOfUse: (piece: Piece) => boolean = () => true,
  ): Generator<Batch> {
    const sought = slice(batchOf(keys, end), first, end);
    const positions = this.columns.positionsOf(
      keys.map((_, key) => sought.column(key)),
      sought.length,
    );
    const wanted = [...new Set(Array.from({ length: sought.length }, (_, row) => positions.at(row)))];
    wanted.sort((left, right) => Number(left - right));
    for (const layer of this.layers) {
      for (let next = 0; next < wanted.length; ) {
        const piece = layer[firstPassing(layer.length, (at) => layer[at].high >= wanted[next])];
        if (!piece) break;
        const start = firstPassing(wanted.length, (at) => wanted[at] >= piece.low);
        next = firstPassing(wanted.length, (at) => wanted[at] > piece.high);
        if (start === next || !isOfUse(piece)) continue;
        const open = new OpenPiece(piece, this.columns);
        const rows: number[] = [];
        for (const position of wanted.slice(start, next))
          for (let row = open.rowAt(position); row < open.rows.length && open.positions.at(row) === position; row++)
            rows.push(row);
        if (rows.length > 0) yield new Selection().of(open.rows, Int32Array.from(rows), rows.length);
      }
    }
  }

  /**
   * The layers without the groups of these spans that `spare` gives a zero, and the number of those groups.
   * With `keepsFiles`, what is left of a piece stays in its file until storage rewrites it, and so takes no memory.
   */
  without(
    spans: readonly Span[],
    spare: (slice: Slice) => Uint8Array,
    keepsFiles = false,
  ): { layers: readonly Layer[]; count: number } {
    const removed = new Map<Piece, Uint8Array>();
    let count = 0;
    for (const span of spans) {
      for (const each of this.slices(span)) {
        const spared = spare(each);
        for (const flag of spared) count += 1 - flag;
        for (const [at, { piece, start }] of each.parts.entries()) {
          if (each.groups[at].every((group) => spared[group] === 1)) continue;
          const flags = removed.get(piece) ?? new Uint8Array(piece.chunk.summary.length);
          for (const [row, group] of each.groups[at].entries()) flags[start + row] = 1 - spared[group];
          removed.set(piece, flags);
        }
      }
    }
    if (count === 0) return { layers: this.layers, count };
    const thinned = (layer: Layer): Layer =>
      layer.some((piece) => removed.has(piece))
        ? layer.flatMap((piece) => this.restOf(piece, removed.get(piece), keepsFiles))
        : layer;
    return { layers: this.layers.map(thinned).filter((layer) => layer.length > 0), count };
  }

  private restOf(piece: Piece, removed: Uint8Array | undefined, keepsFile: boolean): Piece[] {
    if (!removed) return [piece];
    const { columns } = this;
    const kept = rowRange(removed.length)
      .subarray(0, removed.length)
      .filter((row) => removed[row] === 0);
    if (kept.length === 0) return [];
    const rows = new BatchBuilder(columns.fields).appendRows(columns.rowsIn(piece.chunk), kept, kept.length);
    const rest = pieceOf(columns, rows);
    const { chunk } = piece;
    if (!columns.hasRepeats(chunk.summary.fields)) {
      if (!keepsFile || !chunk.stored.hasFile) return [rest];
      return [{ ...rest, chunk: chunk.without(goneOf(removed.map((flag) => 1 - flag))) }];
    }
    // Its new columns no longer tell that it may have a key several times.
    const parts = [{ piece, start: 0, rows: rest.chunk.read() }];
    return [
      pieceOf(
        columns,
        new BatchBuilder(columns.fields).append(new Slice(columns, parts, rest.high, this.limits.stateBytes)),
      ),
    ];
  }
}
