import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import type { Vector } from '../../columns/vector.js';
import type { Code } from '../../core/codegen.js';
import type { ScalarType, Schema } from '../../core/types.js';
import type { Scalar } from './scalar.js';

/** One aggregate of a `summarize`, with its types settled. */
export interface Aggregate {
  readonly args: readonly Scalar[];
  /** Only rows for which it is true are added. */
  readonly where?: Scalar;
  /** With the names that Kusto gives them when the query gives none. */
  readonly outputs: Schema;
  create(): Accumulator;
  /** Takes the place of the accumulator's `add`. */
  readonly step?: Step;
  /** Whether a row changes nothing once its group has had the same value of the only argument. */
  readonly ignoresRepeats?: boolean;
  /** A shorter form of one of its `objects`, for a view to store. */
  readonly packing?: Packing<unknown>;
}

/** Code that adds a row to its group, for a loop that several aggregates share. See codegen/step-loop.ts. */
export interface Step {
  /** Those of the accumulator's first `vectors`, which the code works on. */
  readonly stateTypes: readonly ScalarType[];
  /** Set if no branch decides what becomes of a long in its state. Only then can V8 keep that in a register. */
  readonly isBranchFree?: boolean;
  /** The code may use `row` and `group`, and end by `break step`. */
  forRow(site: StepSite): Code;
  /** A shortcut for so many rows of one group. */
  forRows?(state: readonly Code[], count: Code): Code;
}

export interface StepSite {
  /** Of the first argument. */
  readonly value: Code;
  readonly isNull?: Code;
  readonly isZeroIfNull?: boolean;
  /** Where that value lies, if it is coded. */
  readonly entry?: { readonly dictionary: Code; readonly code: Code };
  /** The group's value in each vector, which can be assigned to. */
  readonly state: readonly Code[];
  readonly accumulator: Code;
  /** Names what is worked out before the loop. */
  once(code: Code): Code;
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
  add?(groups: Int32Array, args: Batch, groupCount: number): void;
  /** Called once the aggregate's `step` has seen all the rows of these arguments. */
  settle?(args: Batch, groupCount: number): void;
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
