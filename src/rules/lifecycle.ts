// A rule is a state machine for each object. `states.ts` names the states, and `Lifecycle.next` below is the one place
// that moves between them; docs/rules.md draws it. Everything else turns rows, query results, timers and operators'
// commands into its events: `Machine` for a rule on a table, and `QueryWatch` for a query rule.
import type { Ticks } from '../core/types.js';
import type { AlertState } from './alert.js';
import type { Outlet } from './outlet.js';
import type { Policy } from './policy.js';
import { isAnnounced, isInAlarm, isWaiting, type ObjectStates, State } from './states.js';

export const Event = {
  /** It sent a row, whatever its value. */
  seen: 0,
  /** It sent a row, to a rule that waits for rows. */
  heard: 1,
  testFalse: 2,
  testTrue: 3,
  /** Its wait ran out, or a reminder is due. */
  timer: 4,
  silenceEnded: 5,
  acknowledged: 6,
  /** The rule was edited, and the object comes with the state that it had. */
  edited: 7,
} as const;

type EventCode = (typeof Event)[keyof typeof Event];

/** The circumstances of an event. */
export interface Stage {
  /** The object's time. It is in an array, where V8 does not box it. */
  readonly clock: BigInt64Array;
  isSilenced(id: number): boolean;
  raise(id: number, state: AlertState): void;
}

/** An object as an earlier definition of its rule left it. */
export interface Predecessor {
  readonly policy: Policy;
  readonly objects: ObjectStates;
  readonly id: number;
  /** Added to a time on its old clock, this gives the time on its new one. */
  readonly offset: Ticks;
  /** When it last sent a row, on its new clock. */
  readonly heardAt: Ticks;
}

/** The places in `durations`. */
export const WAIT = 0;
const WITHIN = 1;
const SUPPRESS = 2;
const REPEAT = 3;

export class Lifecycle {
  readonly durations: BigInt64Array;

  constructor(
    private readonly policy: Policy,
    private readonly objects: ObjectStates,
    private readonly stage: Stage,
    private readonly outlet: Outlet,
  ) {
    const { wait = 0n, within = 0n, suppressFor = 0n, repeatEvery = 0n } = policy;
    this.durations = BigInt64Array.of(wait, within, suppressFor, repeatEvery);
  }

  on(id: number, event: EventCode): void {
    const states = this.objects.states.values;
    states[id] = this.next(id, states[id], event);
  }

  /** Whether `due` holds a time for an object in this state. */
  hasTimer(state: number): boolean {
    return isWaiting(state) || isReminded(state, this.policy);
  }

  /** Takes over an object. Its timers keep their start and get the new lengths, but none ends in the past. */
  inherit(id: number, from: Predecessor): void {
    const { policy, objects } = this;
    const [now] = this.stage.clock;
    const old = from.objects.states.values[from.id];
    objects.states.values[id] = old;
    this.on(id, Event.edited);
    const state = objects.states.values[id];
    const lengthOf = ({ wait, repeatEvery }: Policy): Ticks => (isWaiting(state) ? wait : repeatEvery) ?? 0n;
    let start = state === State.awaited ? from.heardAt : now;
    if (state === old && (isWaiting(old) || isReminded(old, from.policy)))
      start = from.objects.due.values[from.id] + from.offset - lengthOf(from.policy);
    const left = start + lengthOf(policy) - now;
    objects.due.values[id] = left > 0n ? now + left : now;
    const quietUntil = from.objects.quietUntil.values[from.id];
    if (quietUntil && policy.suppressFor && from.policy.suppressFor)
      objects.quietUntil.values[id] = quietUntil + from.offset - from.policy.suppressFor + policy.suppressFor;
    if (policy.n > 1 && from.policy.n > 1) this.inheritOccurrences(id, from);
  }

  private next(id: number, state: number, event: EventCode): number {
    const { policy } = this;
    switch (event) {
      case Event.seen:
        return state === State.absent ? State.unknown : state;
      case Event.heard:
        this.resolve(id, state);
        return this.wait(id, State.awaited);
      case Event.testFalse:
        this.resolve(id, state);
        return State.ok;
      case Event.testTrue: {
        const isLevel = policy.trigger === 'level' && policy.wait === undefined;
        if (state >= State.pending)
          return isLevel && state !== State.acknowledged && !this.hasTimer(state) ? this.occur(id, state) : state;
        if (policy.wait !== undefined) return this.wait(id, State.pending);
        return isLevel || state === State.ok || policy.firesOnFirst ? this.occur(id, State.active) : State.active;
      }
      case Event.timer:
        return isWaiting(state) ? this.occur(id, State.active) : this.alert(id, state);
      case Event.silenceEnded:
        return state === State.silenced && !this.stage.isSilenced(id) ? this.alert(id, state) : state;
      case Event.acknowledged:
        return isInAlarm(state) && policy.canRecover ? State.acknowledged : state;
      case Event.edited:
        if (policy.trigger === 'absence') return state < State.active ? State.awaited : state;
        return state === State.awaited ? State.unknown : state;
    }
  }

  private wait(id: number, state: number): number {
    this.objects.due.values[id] = this.stage.clock[0] + this.durations[WAIT];
    return state;
  }

  private resolve(id: number, state: number): void {
    if (isAnnounced(state) && this.policy.notifyResolved) this.stage.raise(id, 'resolved');
  }

  private occur(id: number, state: number): number {
    return this.policy.n === 1 || this.isNth(id) ? this.alert(id, state) : state;
  }

  /** An alert that is dropped leaves an object that was already in alarm what it was owed. */
  private alert(id: number, state: number): number {
    const { policy, stage, durations } = this;
    const quietUntil = this.objects.quietUntil.values;
    if (policy.repeatEvery !== undefined) this.objects.due.values[id] = stage.clock[0] + durations[REPEAT];
    if (policy.suppressFor !== undefined && stage.clock[0] < quietUntil[id]) {
      this.outlet.counts.suppressed++;
      return state === State.firing ? state : State.suppressed;
    }
    if (stage.isSilenced(id)) {
      this.outlet.counts.silenced++;
      if (state === State.firing) return state;
      return policy.canRecover ? State.silenced : State.suppressed;
    }
    stage.raise(id, 'firing');
    if (policy.suppressFor !== undefined) quietUntil[id] = stage.clock[0] + durations[SUPPRESS];
    return State.firing;
  }

  private isNth(id: number): boolean {
    const { n, datedOccurrences: ringLength } = this.policy;
    const { clock } = this.stage;
    const occurrences = this.objects.occurrences.values;
    const count = occurrences[id];
    let isNth = count >= n - 1;
    if (ringLength > 0) {
      const times = this.objects.occurrenceTimes.values;
      const oldest = id * ringLength + (count % ringLength);
      isNth &&= clock[0] - times[oldest] <= this.durations[WITHIN];
      times[oldest] = clock[0];
    }
    // Past two laps of the ring, only the place in it matters.
    occurrences[id] = isNth ? 0 : count + 1 === 2 * ringLength ? ringLength : count + 1;
    return isNth;
  }

  /** Keeps the newest that can still count. Those that had no time get that of the object's last row. */
  private inheritOccurrences(id: number, from: Predecessor): void {
    const [ring, oldRing] = [this.policy.datedOccurrences, from.policy.datedOccurrences];
    const oldCount = from.objects.occurrences.values[from.id];
    const count = Math.min(oldCount, from.policy.n - 1, this.policy.n - 1);
    const oldTimes = from.objects.occurrenceTimes.values;
    this.objects.occurrences.values[id] = count;
    for (let place = 0; place < Math.min(count, ring); place++) {
      this.objects.occurrenceTimes.values[id * ring + place] =
        oldRing > 0 ? oldTimes[from.id * oldRing + ((oldCount - count + place) % oldRing)] + from.offset : from.heardAt;
    }
  }
}

function isReminded(state: number, { repeatEvery }: Policy): boolean {
  return repeatEvery !== undefined && isInAlarm(state) && state !== State.acknowledged;
}
