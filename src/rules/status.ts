import type { Ticks } from '../core/types.js';
import type { RuleDefinition } from './definition.js';

export interface RuleCounts {
  /** Resolved notices are included. */
  alerts: number;
  suppressed: number;
  silenced: number;
  /** Rows that the rule has judged. */
  rows: number;
  lateRows: number;
  /** Rows of objects that were over the limit. */
  refusedRows: number;
  errors: number;
}

export interface Silence {
  /** Absent when the whole rule is silenced. */
  readonly object?: string;
  readonly until: Ticks;
}

export interface RuleStatus extends Readonly<RuleCounts> {
  readonly name: string;
  readonly definition: RuleDefinition;
  readonly status: 'running' | 'stopped' | 'broken';
  /** Why the rule is broken. */
  readonly problem?: string;
  readonly objects: number;
  readonly lastAlert?: Ticks;
  readonly silences: readonly Silence[];
}

/** `unknown`: no value yet. `pending`: the test is true, and `andStays` is waiting. `active`: it is true. */
export type ObjectState = 'unknown' | 'ok' | 'pending' | 'active';

/** What became of an alarm: it was dropped, is held by a silence, went out, or was acknowledged. */
export type AlarmState = 'suppressed' | 'silenced' | 'firing' | 'acknowledged';

export interface ObjectStatus {
  readonly object: string;
  readonly state: ObjectState;
  /** Set for an active object that is in alarm. */
  readonly alarm?: AlarmState;
  /** The date of its newest row. Absent for an expected object that has sent none. */
  readonly lastSeen?: Ticks;
}

export interface AlarmCounts {
  /** The objects that are in alarm now. */
  readonly alarms: number;
  readonly unacknowledged: number;
}
