import type { Alert as EngineAlert } from '../rules/alert.js';
import { formatIsoDatetime } from '../values/datetime.js';
import { type Native, toNative } from '../values/native.js';

export interface Alert {
  /** The same whenever this alert is sent again. */
  readonly id: string;
  readonly rule: string;
  /** The value of the rule's `splitColumn`, those of a list joined by `/`, or empty. */
  readonly object: string;
  /** ISO 8601, in UTC. */
  readonly time: string;
  readonly value: Native;
  readonly message: string;
  readonly row: Record<string, Native>;
  readonly state: 'firing' | 'resolved';
  readonly severity?: string;
  readonly subject?: string;
  readonly headline?: string;
  readonly context?: Record<string, Native>;
}

export function publicAlert(alert: EngineAlert): Alert {
  const { id, rule, object, message, state, severity, subject, headline, context } = alert;
  return {
    id,
    rule,
    object,
    time: formatIsoDatetime(alert.time),
    value: toNative(alert.value, 'dynamic'),
    message,
    row: toNative(alert.row, 'dynamic') as Record<string, Native>,
    state,
    ...(severity !== undefined && { severity }),
    ...(subject !== undefined && { subject }),
    ...(headline !== undefined && { headline }),
    ...(context !== undefined && { context: toNative(context, 'dynamic') as Record<string, Native> }),
  };
}
