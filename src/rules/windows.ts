import { invalid, overLimit } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import type { RuleDefinition } from './definition.js';
import { ticksOf } from './duration.js';
import type { ObjectArrays } from './per-object.js';
import { MAX_CELLS_PER_OBJECT } from './policy.js';

export interface WindowPlan {
  readonly summary: 'average' | 'minimum' | 'maximum' | 'sum' | 'count';
  readonly step: Ticks;
  /** The steps in a window. */
  readonly panes: number;
}

export function planWindow({ summarize, when }: RuleDefinition): WindowPlan | undefined {
  if (!summarize) return undefined;
  if (when?.noPresenceOfData) throw invalid("'noPresenceOfData' looks at rows, not at summaries.");
  const [window, step] = [ticksOf(summarize.window), ticksOf(summarize.step ?? summarize.window)];
  if (window % step !== 0n) throw invalid('The window must be a whole number of steps.');
  if (window / step > MAX_CELLS_PER_OBJECT) throw overLimit('The number of steps in a window', MAX_CELLS_PER_OBJECT);
  return { summary: summarize.function, step, panes: Number(window / step) };
}

/** `idle`: it is empty, and goes on only until its count of zero can be judged. The numbers are stored. */
export const Phase = { closed: 0, open: 1, idle: 2 } as const;

const sum = (left: number, right: number): number => left + right;

/** Each object's hopping window, as a ring with a pane for each step. */
export class Windows {
  private readonly phases;
  /** When the pane that is being filled ends, on the object's clock. */
  readonly ends;
  /** The last summary. */
  readonly summaries;
  /** The pane that is being filled. */
  private readonly heads;
  /** A count and then a total, for each pane. */
  private readonly panes;
  readonly length: Ticks;
  /** Whether the summary depends on how many rows came, so that rows which went unheard make it wrong. */
  readonly addsUp: boolean;
  private readonly combine: (left: number, right: number) => number;

  constructor(
    private readonly plan: WindowPlan,
    arrays: ObjectArrays,
  ) {
    this.phases = arrays.add('windowPhases', Uint8Array);
    this.ends = arrays.add('windowEnds', BigInt64Array);
    this.summaries = arrays.add('summaries', Float64Array);
    this.heads = arrays.add('heads', Int32Array);
    this.panes = arrays.add('panes', Float64Array, 2 * plan.panes);
    this.length = plan.step * BigInt(plan.panes);
    this.addsUp = plan.summary === 'count' || plan.summary === 'sum';
    this.combine = plan.summary === 'minimum' ? Math.min : plan.summary === 'maximum' ? Math.max : sum;
  }

  /** Whether a summary is due at `ends`. */
  isRunning(id: number): boolean {
    return this.phases.values[id] !== Phase.closed;
  }

  isOpen(id: number): boolean {
    return this.phases.values[id] === Phase.open;
  }

  /** A step that a timer has already summarized is not opened again. */
  open(id: number, clock: Ticks, date: Ticks): void {
    const next = this.ends.values[id];
    this.align(id, clock, date);
    if (this.phases.values[id] === Phase.closed && next > this.ends.values[id]) this.ends.values[id] = next;
    this.phases.values[id] = Phase.open;
  }

  /** Steps end where `bin(date, step)` changes. */
  align(id: number, clock: Ticks, date: Ticks): void {
    this.ends.values[id] = clock + this.plan.step - (date % this.plan.step);
  }

  /** Keeps an empty window running, if it is one that reports a zero. */
  idle(id: number): void {
    if (this.plan.summary === 'count' && !this.isRunning(id)) this.phases.values[id] = Phase.idle;
  }

  add(id: number, value: number): void {
    const panes = this.panes.values;
    const at = 2 * (id * this.plan.panes + this.heads.values[id]);
    panes[at + 1] = panes[at]++ === 0 ? value : this.combine(panes[at + 1], value);
  }

  /** Sets the summary and moves on a step. The window stays open if that will have a summary even if no row comes. */
  close(id: number): void {
    const { summary, step, panes: length } = this.plan;
    const panes = this.panes.values;
    const oldest = (this.heads.values[id] + 1) % length;
    let count = 0;
    let total = 0;
    for (let age = 0; age < length; age++) {
      const at = 2 * (id * length + ((oldest + age) % length));
      if (panes[at] > 0) total = count === 0 ? panes[at + 1] : this.combine(total, panes[at + 1]);
      count += panes[at];
    }
    this.summaries.values[id] = summary === 'average' ? total / count : total;
    this.heads.values[id] = oldest;
    this.ends.values[id] += step;
    const dropped = panes[2 * (id * length + oldest)];
    panes[2 * (id * length + oldest)] = 0;
    // A count also reports the first empty window, as zero.
    this.phases.values[id] = count > (summary === 'count' ? 0 : dropped) ? Phase.open : Phase.closed;
  }

  /** Takes over an object's window of the same plan, with `offset` added to its times. */
  inherit(id: number, from: Windows, fromId: number, offset: Ticks): void {
    this.phases.copy(id, from.phases, fromId);
    this.summaries.copy(id, from.summaries, fromId);
    this.heads.copy(id, from.heads, fromId);
    this.panes.copy(id, from.panes, fromId);
    this.ends.values[id] = from.ends.values[fromId] + offset;
  }
}
