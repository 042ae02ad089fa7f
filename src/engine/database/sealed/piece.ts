// Groups that have gone quiet leave memory. They are sorted by position and sealed, with their aggregates' states, into
// pieces: chunks, which storage keeps as it keeps a table's. One sealing makes one layer. A later row of a sealed group
// starts it afresh among the hot groups, so a group may have a part in each layer. Reading walks the layers side by
// side and merges the parts, oldest first, a slice at a time. Layers of like size are merged in the background, so a
// view has few. None of this changes what the view holds, and so none of it is logged.

import type { Batch } from '../../../columns/batch.js';
import { BatchBuilder } from '../../../columns/builder.js';
import { MEBIBYTE } from '../../../core/limits.js';
import type { Ticks } from '../../../core/types.js';
import { greater } from '../../../values/number.js';
import { HEAP_SHARE_BYTES } from '../../plan/query-memory.js';
import { Chunk } from '../chunk.js';
import type { Span } from './position.js';
import { type StateColumns, UPDATE_UPTIME } from './state-columns.js';

const SLICES_PER_PIECE = 8;

export interface SealingLimits {
  /** What the hot groups of all views may take. */
  readonly hotBytes: number;
  /** The part of that which may be objects. */
  readonly heapBytes: number;
  /** A view with a time key seals its quiet groups once its hot ones take this much. */
  readonly quietBytes: number;
  /** What those of a view without a time key may take, once it has sealed any: each reader must sort a copy of them. */
  readonly overflowBytes: number;
  readonly pieceRows: number;
  readonly pieceBytes: number;
  /** The rows that a slice takes from each layer. */
  readonly sliceRows: number;
  /** The most stored bytes that a slice makes objects of. Only a single group that keeps growing comes near it. */
  readonly stateBytes: number;
}

/** Without a disk, sealing gains only that states leave the heap. */
export const SEALING_IN_MEMORY: SealingLimits = {
  hotBytes: Number.POSITIVE_INFINITY,
  heapBytes: HEAP_SHARE_BYTES / 2,
  quietBytes: Number.POSITIVE_INFINITY,
  overflowBytes: 8 * MEBIBYTE,
  pieceRows: 65_536,
  pieceBytes: 4 * MEBIBYTE,
  sliceRows: 2048,
  stateBytes: HEAP_SHARE_BYTES / 4,
};

/** How many of some rows to handle at once. Large states make it fewer. */
export function sliceRowsOf(length: number, bytes: number, { sliceRows, pieceBytes }: SealingLimits): number {
  return Math.min(sliceRows, Math.ceil((length * pieceBytes) / SLICES_PER_PIECE / bytes));
}

/** The least and the greatest of some times. */
export interface Times {
  readonly least: Ticks;
  readonly most: Ticks;
}

/** What is known of a piece without its rows. The span is that of its positions. */
export interface PieceSummary extends Span {
  /** The uptimes of its groups' last updates. */
  readonly updates: Times;
  /** Absent if it was sealed without a lookback. */
  readonly lookback?: { readonly lastEra: number; readonly latest: Times };
}

/** Groups in order of position, each at most once. */
export interface Piece extends PieceSummary {
  readonly chunk: Chunk;
}

/** Pieces in order of position, whose spans do not meet. */
export type Layer = readonly Piece[];

/** Makes a layer of rows that come in order of position. */
export class LayerWriter {
  readonly pieces: Piece[] = [];
  private rows: BatchBuilder;

  constructor(
    private readonly columns: StateColumns,
    private readonly limits: SealingLimits,
  ) {
    this.rows = new BatchBuilder(columns.fields);
  }

  /** Rows of equal position must come in one call. */
  add(rows: Batch): void {
    if (this.rows.length + rows.length > this.limits.pieceRows) this.endPiece();
    if (this.rows.append(rows).byteLength() >= this.limits.pieceBytes) this.endPiece();
  }

  addWhole(piece: Piece): void {
    this.endPiece();
    this.pieces.push(piece);
  }

  finish(): Layer {
    this.endPiece();
    return this.pieces;
  }

  private endPiece(): void {
    if (this.rows.length === 0) return;
    this.pieces.push(pieceOf(this.columns, this.rows));
    this.rows = new BatchBuilder(this.columns.fields);
  }
}

/** Takes over rows that are in order of position. */
export function pieceOf(columns: StateColumns, rows: BatchBuilder): Piece {
  const { fields, keyPlaces, timePlaces, ids } = columns;
  const positions = columns.positionsIn(rows);
  const span = { low: positions.at(0), high: positions.at(rows.length - 1) };
  const { summary, read } = Chunk.sealing(rows, fields, { now: 0n, uptime: 0n });
  const timesAt = (place: number): Times => {
    const { low = 0n, high = 0n } = summary.bounds.get(fields[place].id) ?? {};
    return { least: BigInt(low), most: BigInt(high) };
  };
  // The bounds of a part of a group say nothing of the whole, and every checkpoint would have to write them.
  const piece = { ...span, updates: timesAt(UPDATE_UPTIME), chunk: new Chunk({ ...summary, bounds: new Map() }, read) };
  if (ids.era === undefined) return piece;
  const eras = rows.column(keyPlaces[keyPlaces.length - 1]).words.subarray(0, rows.length);
  const lastEra = eras.reduce((last, era) => Math.max(last, era), 0);
  return { ...piece, lookback: { lastEra, latest: timesAt(timePlaces[2]) } };
}

export function bytesOf(layer: Layer): number {
  return layer.reduce((bytes, { chunk }) => bytes + chunk.summary.byteLength, 0);
}

const lastUpdates = new WeakMap<Layer, Ticks>();

/** The uptime of the latest update in a layer that is complete. */
export function lastUpdateOf(layer: Layer): Ticks {
  const last = lastUpdates.get(layer) ?? layer.reduce((most, { updates }) => greater(most, updates.most), 0n);
  lastUpdates.set(layer, last);
  return last;
}

/** A year has thousands, and `flat` takes far longer. */
export function piecesOf(layers: readonly Layer[]): Piece[] {
  return ([] as Piece[]).concat(...layers);
}

export function lengthOf(layers: readonly Layer[]): number {
  return piecesOf(layers).reduce((length, { chunk }) => length + chunk.summary.length, 0);
}
