import type { ScalarType } from '../core/types.js';
import { PreviousValues } from './judge.js';
import type { SavedArrays } from './per-object.js';
import type { Policy } from './policy.js';
import type { Attachments } from './saved.js';
import { ObjectStates, State } from './states.js';
import { type WindowPlan, Windows } from './windows.js';

export interface SavedState {
  readonly arrays: SavedArrays;
  readonly previous?: number;
}

interface Shape {
  readonly policy: Policy;
  readonly window?: WindowPlan;
  readonly previousType?: ScalarType;
}

/** All that a rule on a table keeps for each object. */
export class MachineState extends ObjectStates {
  readonly windows: Windows | undefined;
  readonly previous: PreviousValues | undefined;

  constructor({ policy, window, previousType }: Shape) {
    super(policy);
    this.windows = window && new Windows(window, this.arrays);
    this.previous = previousType && new PreviousValues(previousType);
  }

  reserve(objects: number): void {
    this.arrays.reserve(objects);
    this.previous?.stored.reserve(objects);
  }

  clear(id: number): void {
    this.arrays.clear(id);
    this.previous?.stored.column(0).setNull(id);
  }

  byteLength(): number {
    return this.arrays.byteLength() + (this.previous?.stored.byteLength() ?? 0);
  }

  knownIds(size: number): Int32Array {
    return this.idsWhere(size, (state) => state !== State.absent);
  }

  keep(ids: Int32Array): void {
    this.arrays.keep(ids);
    this.previous?.stored.keep(ids);
  }

  save(to: Attachments, objects: number): SavedState {
    return { arrays: this.arrays.save(to, objects), previous: this.previous?.stored.save(to) };
  }

  load({ arrays, previous }: SavedState, from: Attachments, objects: number): void {
    this.arrays.load(arrays, from, objects);
    if (previous !== undefined) this.previous?.stored.load(from.tables[previous]);
  }
}
