import type { Ticks } from '../core/types.js';
import { describeState, isInAlarm, State } from './states.js';
import type { AlarmCounts, ObjectStatus } from './status.js';

/** A rule's objects by id, for those who list them. It is valid until the rule next runs. */
export interface Roster {
  readonly states: ArrayLike<number> & Iterable<number>;
  /** False for a rule that reports events. Its test is always true, which is no alarm. */
  readonly hasAlarms: boolean;
  nameOf(id: number): string;
  lastSeen(id: number): Ticks | undefined;
}

export const NO_OBJECTS: Roster = { states: [], hasAlarms: false, nameOf: () => '', lastSeen: () => undefined };

export function statusIn(roster: Roster, id: number): ObjectStatus {
  return { object: roster.nameOf(id), ...describeState(roster.states[id]), lastSeen: roster.lastSeen(id) };
}

export function countAlarms({ states, hasAlarms }: Roster): AlarmCounts {
  let alarms = 0;
  let unacknowledged = 0;
  for (let id = 0; hasAlarms && id < states.length; id++) {
    if (!isInAlarm(states[id])) continue;
    alarms++;
    if (states[id] !== State.acknowledged) unacknowledged++;
  }
  return { alarms, unacknowledged };
}
