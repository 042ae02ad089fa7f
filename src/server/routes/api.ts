// What the routes of rules and alerts send. The browser reads these types too.
import type { DeliveryStatus } from '../../actions/delivery.js';
import type { AlertState } from '../../rules/alert.js';
import type { AlarmCounts, ObjectStatus } from '../../rules/status.js';

export interface ListedObject extends Omit<ObjectStatus, 'lastSeen'> {
  readonly lastSeen?: string;
}

export interface ObjectPage {
  /** Of those that match. */
  readonly total: number;
  readonly objects: readonly ListedObject[];
}

export interface ListedAlarm extends ListedObject {
  readonly rule: string;
  /** Empty if the rule has none. */
  readonly severity: string;
}

export interface AlarmPage {
  /** Of those that match. */
  readonly total: number;
  readonly alarms: readonly ListedAlarm[];
  /** Of all alarms, the most serious first. */
  readonly severities: readonly (AlarmCounts & { readonly severity: string })[];
}

export interface ListedAlert
  extends Readonly<Record<'id' | 'rule' | 'object' | 'time' | 'message' | 'severity', string>> {
  readonly state: AlertState;
  /** All that are pending or failed. Of the others, an action remembers only its latest. */
  readonly deliveries: readonly DeliveryStatus[];
}

export interface AlertPage {
  readonly alerts: readonly ListedAlert[];
  /** The `before` of the next page, if there is one. */
  readonly next?: number;
}
