import { ObjectArrays } from './per-object.js';
import type { Policy } from './policy.js';
import type { AlarmState, ObjectStatus } from './status.js';

/**
 * Where an object stands with a rule. The numbers are stored, and their order is used: the test is true from
 * `pending` on, and the object is in alarm from `suppressed` on.
 */
export const State = {
  /** The rule does not follow this id. */
  absent: 0,
  /** It has had no value yet. */
  unknown: 1,
  ok: 2,
  /** `noPresenceOfData` waits for its next row. */
  awaited: 3,
  /** `andStays` waits. */
  pending: 4,
  /** The test is true, but nothing was passed on: it was the first value, or `everyNthTime` still counts. */
  active: 5,
  /** Its alert was dropped for good. */
  suppressed: 6,
  /** Its alert is held until a silence ends. */
  silenced: 7,
  /** Its alert went out. */
  firing: 8,
  /** Someone knows of it, so it is quiet until it recovers. */
  acknowledged: 9,
} as const;

const ALARMS: readonly AlarmState[] = ['suppressed', 'silenced', 'firing', 'acknowledged'];

export function isInAlarm(state: number): boolean {
  return state >= State.suppressed;
}

/** Whether people have heard of the alarm, and so may expect to hear of its end. */
export function isAnnounced(state: number): boolean {
  return state >= State.firing;
}

export function isWaiting(state: number): boolean {
  return state === State.awaited || state === State.pending;
}

export function describeState(state: number): Pick<ObjectStatus, 'state' | 'alarm'> {
  if (isInAlarm(state)) return { state: 'active', alarm: ALARMS[state - State.suppressed] };
  if (state >= State.pending) return { state: state === State.pending ? 'pending' : 'active' };
  return { state: state === State.unknown ? 'unknown' : 'ok' };
}

/** What the lifecycle keeps for each object. Times are on the object's clock. */
export class ObjectStates {
  readonly arrays = new ObjectArrays();
  readonly states = this.arrays.add('states', Uint8Array);
  /** The end of the wait, or in an alarm the next reminder. */
  readonly due = this.arrays.add('due', BigInt64Array);
  /** The end of `suppressFor`, or zero. */
  readonly quietUntil;
  /** Since the last one that `everyNthTime` passed on. */
  readonly occurrences;
  /** A ring of the times of the last n - 1 of those. */
  readonly occurrenceTimes;

  constructor({ suppressFor, n, datedOccurrences }: Policy) {
    this.quietUntil = this.arrays.add('quietUntil', BigInt64Array, suppressFor ? 1 : 0);
    this.occurrences = this.arrays.add('occurrences', Int32Array, n > 1 ? 1 : 0);
    this.occurrenceTimes = this.arrays.add('occurrenceTimes', BigInt64Array, datedOccurrences);
  }

  /** The ids below `size` whose state passes a test. */
  idsWhere(size: number, test: (state: number) => boolean): Int32Array {
    const states = this.states.values;
    const ids = new Int32Array(size);
    let count = 0;
    for (let id = 0; id < size; id++) if (test(states[id])) ids[count++] = id;
    return ids.subarray(0, count);
  }
}
