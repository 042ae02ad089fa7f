import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import type { Vector } from '../../columns/vector.js';
import type { Schema } from '../../core/types.js';
import type { Scalar } from './scalar.js';

/** One aggregate of a `summarize`, with its types settled. */
export interface Aggregate {
  readonly args: readonly Scalar[];
  /** Only rows for which it is true are added. */
  readonly where?: Scalar;
  /** With the names that Kusto gives them when the query gives none. */
  readonly outputs: Schema;
  create(): Accumulator;
  /** A shorter form of one of its `objects`, for a view to store. */
  readonly packing?: Packing<unknown>;
}

export interface Packing<State> {
  pack(state: State): unknown;
  unpack(packed: unknown): State;
}

/** The state of an accumulator, with a row for each group. */
export interface AccumulatorState {
  readonly vectors: readonly Column[];
  readonly objects?: readonly unknown[];
}

/**
 * An aggregate's state, by group id. `vectors` and `objects` are the whole of it, so that the state of a view can be
 * saved, restored and thinned without knowing the aggregate. Reading the results does not disturb it.
 */
export interface Accumulator {
  /** The owner reserves a row for each group before `add` and `results`. A new row is zero. */
  readonly vectors: readonly Vector[];
  /** For state that no column can hold: values, and arrays, Maps, Sets and plain objects of them. */
  readonly objects?: unknown[];
  /** Row `i` of the arguments belongs to group `groups[i]`. */
  add(groups: Int32Array, args: Batch, groupCount: number): void;
  /**
   * Adds states that were made of later rows than its own: row `i` of `count` belongs to group `groups[i]`. It takes
   * over their objects. Every aggregate that a view may use has it.
   */
  merge?(groups: Int32Array, states: AccumulatorState, count: number, groupCount: number): void;
  /** A column for each output, valid until the next `add`. */
  results(groupCount: number): Column[];
  /** An estimate for `objects`. */
  objectBytes?(): number;
}
