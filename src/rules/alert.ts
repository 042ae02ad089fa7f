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

const OPTIONAL_MEMBERS = ['severity', 'subject', 'headline', 'context'] as const;

function encode(alert: Alert): string {
  const { id, rule, object, time, value, message, row, state } = alert;
  const quoted = JSON.stringify;
  // The row does not count towards the nesting limit of the values in it.
  const parts = [
    `{"id":${quoted(id)},"rule":${quoted(rule)},"object":${quoted(object)},"time":"${formatIsoDatetime(time)}"`,
    `"value":${toJsonText(value, -1)},"message":${quoted(message)},"row":${toJsonText(row, -1)}`,
  ];
  let end = `"state":"${state}"`;
  for (const key of OPTIONAL_MEMBERS) {
    const member = alert[key];
    if (member !== undefined) end += `,"${key}":${toJsonText(member, -1)}`;
  }
  parts.push(`${end}}`);
  // Joining makes one flat string, which is cheaper to keep and to send than one of many pieces.
  return parts.join(',');
}
