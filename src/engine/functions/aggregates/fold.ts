import type { Batch } from '../../../columns/batch.js';
import { type Column, valueAt } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import type { Schema } from '../../../core/types.js';
import type { Value } from '../../../values/value.js';
import type { Accumulator, AccumulatorState, Aggregate, Packing } from '../../plan/aggregate.js';
import type { Scalar } from '../../plan/scalar.js';

/** An aggregate as plain functions of one group's state, which is plain data: see `Accumulator.objects`. */
export interface Fold<State> {
  readonly args: readonly Scalar[];
  readonly outputs: Schema;
  start(): State;
  /** Changes the state, and gives the bytes by which it grew. Null arguments are passed too. */
  add(state: State, ...values: Value[]): number;
  /** Adds a state that was made of later rows, and gives the bytes by which this one grew. A view needs it. */
  merge?(state: State, later: State): number;
  readonly packing?: Packing<State>;
  readonly ignoresRepeats?: boolean;
  /** A value for each output. It must not share anything that `add` will change. */
  finish(state: State): Value[];
}

/** An object with two short arrays, or a Map or a Set, as V8 first makes them. */
const BYTES_PER_STATE = 256;

class FoldAccumulator<State> implements Accumulator {
  readonly vectors = [];
  readonly objects: (State | undefined)[] = [];
  private grownBytes = 0;

  constructor(private readonly fold: Fold<State>) {}

  add(groups: Int32Array, args: Batch, groupCount: number): void {
    const { fold, objects } = this;
    while (objects.length < groupCount) objects.push(undefined);
    const columns = fold.args.map((_, index) => args.column(index));
    for (let row = 0; row < args.length; row++) {
      const state = (objects[groups[row]] ??= fold.start());
      this.grownBytes +=
        columns.length === 1
          ? fold.add(state, valueAt(columns[0], row))
          : fold.add(state, ...columns.map((column) => valueAt(column, row)));
    }
  }

  merge(groups: Int32Array, states: AccumulatorState, count: number, groupCount: number): void {
    const { fold, objects } = this;
    while (objects.length < groupCount) objects.push(undefined);
    for (let row = 0; row < count; row++) {
      const later = states.objects?.[row] as State | undefined;
      if (later === undefined) continue;
      const state = objects[groups[row]];
      if (state === undefined) {
        objects[groups[row]] = later;
        this.grownBytes += bytesOf(later);
      } else if (fold.merge) this.grownBytes += fold.merge(state, later);
      else throw new Error('The states of this aggregate cannot be merged.');
    }
  }

  results(groupCount: number): Column[] {
    const columns = this.fold.outputs.map(({ type }) => new Vector(type, groupCount));
    for (let group = 0; group < groupCount; group++) {
      const values = this.fold.finish(this.objects[group] ?? this.fold.start());
      for (let output = 0; output < columns.length; output++) columns[output].set(group, values[output]);
    }
    return columns;
  }

  objectBytes(): number {
    return this.objects.length * BYTES_PER_STATE + this.grownBytes;
  }
}

function bytesOf(state: unknown): number {
  if (typeof state === 'string') return 32 + state.length;
  if (typeof state !== 'object' || state === null) return 16;
  if (ArrayBuffer.isView(state)) return state.byteLength;
  let bytes = 0;
  if (Array.isArray(state)) for (let index = 0; index < state.length; index++) bytes += bytesOf(state[index]);
  else if (Symbol.iterator in state) for (const part of state as Iterable<unknown>) bytes += bytesOf(part);
  else for (const name in state) bytes += bytesOf((state as Record<string, unknown>)[name]);
  return bytes;
}

export function folding<State>(fold: Fold<State>): Aggregate {
  const { args, outputs, packing, ignoresRepeats } = fold;
  return { args, outputs, packing, ignoresRepeats, create: () => new FoldAccumulator(fold) };
}
