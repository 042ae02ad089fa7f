import type { Ticks } from '../core/types.js';
import { formatIsoDatetime } from '../values/datetime.js';
import { toJsonText } from '../values/json.js';
import type { Bag, Dynamic } from '../values/value.js';

export type AlertState = 'firing' | 'resolved';

/** Some members are getters that work on first use, so spreading an alert does not copy it. */
export interface Alert {
  /** The same whenever this alert is raised or sent again. It has no dots. */
  readonly id: string;
  readonly rule: string;
  /** Empty for a rule with no `splitColumn`. */
  readonly object: string;
  readonly time: Ticks;
  readonly value: Dynamic;
  readonly message: string;
  readonly row: Bag;
  readonly state: AlertState;
  /** The rule's own word for how serious it is, such as `critical`. */
  readonly severity?: string;
  readonly subject?: string;
  readonly headline?: string;
  /** The columns that the rule lists under `context`. */
  readonly context?: Bag;
  readonly actions: readonly string[];
  /** It tells that the gateway cannot hear, and is no result of the rule's test. It is not stored. */
  readonly isOutage?: boolean;
  /** Kept by `alertJson`, since the terminal and each action ask for it. */
  json?: string;
}

/** The alert as receivers see it. Longs are exact. */
export function alertJson(alert: Alert): string {
  return (alert.json ??= encode(alert));
}

function encode(alert: Alert): string {
  const members = new Map<string, Dynamic>([
    ['id', alert.id],
    ['rule', alert.rule],
    ['object', alert.object],
    ['time', formatIsoDatetime(alert.time)],
    ['value', alert.value],
    ['message', alert.message],
    ['row', alert.row],
    ['state', alert.state],
  ]);
  for (const key of ['severity', 'subject', 'headline', 'context'] as const) {
    const member = alert[key];
    if (member !== undefined) members.set(key, member);
  }
  // The alert and its row do not count towards the nesting limit of the values in them.
  return toJsonText(members, -2);
}
