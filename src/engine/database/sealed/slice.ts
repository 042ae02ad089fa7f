import type { Batch } from '../../../columns/batch.js';
import { BatchBuilder } from '../../../columns/builder.js';
import type { Column } from '../../../columns/column.js';
import { KeyIndex } from '../../../columns/key-index.js';
import { rowRange } from '../../../columns/rows.js';
import { packedSizeAt } from '../../../columns/sizes.js';
import { Vector } from '../../../columns/vector.js';
import { overLimit } from '../../../core/errors.js';
import type { Accumulator } from '../../plan/aggregate.js';
import type { Piece } from './piece.js';
import type { Position } from './position.js';
import { HASH, type StateColumns } from './state-columns.js';

/** The rows of a piece from `start` on. */
export interface Part {
  readonly piece: Piece;
  readonly start: number;
  readonly rows: Batch;
}

/**
 * The whole groups of a short span, in order of position, from their parts in each layer. As a batch it has the stored
 * columns. An aggregate is read and merged only when it is asked for.
 */
export class Slice implements Batch {
  readonly length: number;
  /** For each part, the group of each of its rows. */
  readonly groups: readonly Int32Array[];
  private readonly isMerged: boolean;
  private readonly merged: (Column | undefined)[] = [];

  constructor(
    private readonly columns: StateColumns,
    /** The oldest first. */
    readonly parts: readonly Part[],
    /** The end of its span. */
    readonly high: Position,
    private readonly mostStateBytes: number,
  ) {
    this.isMerged = parts.length > 1 || columns.hasRepeats(parts[0].piece.chunk.summary.fields);
    const { length } = parts[0].rows;
    [this.length, this.groups] = this.isMerged ? this.mergeKeys() : [length, [rowRange(length).subarray(0, length)]];
  }

  column(index: number): Column {
    if (!this.isMerged) return this.parts[0].rows.column(index);
    const { columns, merged } = this;
    const place = merged[index] ? -1 : columns.statePlaces.findIndex((places) => places.includes(index));
    if (place >= 0) {
      const states = columns.columnsOf(place, this.accumulator(place));
      for (const [at, state] of states.entries()) merged[columns.statePlaces[place][at]] = state;
    }
    return (merged[index] ??= this.lastOf(index));
  }

  /** The view's columns, and then the time of each row's last update. */
  shown(): Batch {
    const { keyPlaces, timePlaces } = this.columns;
    return this.columns.shown(
      this.length,
      (key) => this.column(keyPlaces[key]),
      (time) => this.column(timePlaces[time]),
      (place) => this.accumulator(place),
    );
  }

  private mergeKeys(): [length: number, groups: Int32Array[]] {
    const { columns, parts, merged } = this;
    const { fields, keyPlaces } = columns;
    const places = [HASH, ...keyPlaces];
    const all = new BatchBuilder(places.map((place) => fields[place]));
    for (const { rows } of parts) all.append({ length: rows.length, column: (index) => rows.column(places[index]) });
    const { length } = all;
    const positions = columns.positionsIn({ length, column: (place) => all.column(places.indexOf(place)) });
    const order = rowRange(length).slice(0, length).sort(positions.compare);
    // The hash is among the keys so that a view without keys has one too.
    const index = new KeyIndex(all.vectors.map(({ type }) => type));
    const sorted = all.vectors.map((vector) => new Vector(vector.type).gather(vector, order, length));
    const ids = index.assign(sorted, length);
    const groups = new Int32Array(length);
    for (let at = 0; at < length; at++) groups[order[at]] = ids[at];
    for (const [at, place] of places.entries()) merged[place] = index.keys[at];
    let end = 0;
    return [index.size, parts.map(({ rows }) => groups.subarray(end, (end += rows.length)))];
  }

  /** A group's times are those of its newest part. */
  private lastOf(index: number): Column {
    const last = new Vector(this.columns.fields[index].type, this.length);
    for (const [at, { rows }] of this.parts.entries()) {
      const { values } = rows.column(index);
      for (let row = 0; row < rows.length; row++) last.values[this.groups[at][row]] = values[row];
    }
    return last;
  }

  private accumulator(place: number): Accumulator {
    const { columns, parts, length } = this;
    const accumulator = columns.accumulatorFor(place, length);
    if (accumulator.objects) this.checkSize(columns.statePlaces[place][0]);
    for (const [at, { rows }] of parts.entries())
      accumulator.merge?.(this.groups[at], columns.stateIn(rows, place), rows.length, length);
    return accumulator;
  }

  private checkSize(index: number): void {
    let bytes = 0;
    for (const { rows } of this.parts)
      for (let row = 0, column = rows.column(index); row < rows.length; row++) bytes += packedSizeAt(column, row);
    if (bytes > this.mostStateBytes) {
      const limit = `${Math.round(this.mostStateBytes / 2 ** 20)} MB, a sixteenth of Node's heap`;
      throw overLimit('The size of a list, set or percentile in one row of a materialized view', limit);
    }
  }
}
