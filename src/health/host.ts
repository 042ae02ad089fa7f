// Health is one list of all that is configured and does not work. A connector reports and clears its own problem, and
// state that tells nobody has a checkup, which is asked at each review. `/healthz`, `/metrics`, the console and health
// alerts only read the list. The log and the metrics are here too, since every layer above writes to them.

import type { Clock, Moment } from '../core/clock.js';
import type { Ledger } from '../core/ledger.js';
import type { Shape } from '../core/shape.js';
import type { Database } from '../engine/database/database.js';
import type { Alert } from '../rules/alert.js';
import type { RuleEngine } from '../rules/rule-engine.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';
import type { Problems } from './problems.js';

/** The engine, as health uses it. runtime/engine.ts describes each member. */
export interface HealthHost {
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly problems: Problems;
  readonly database: Database;
  readonly rules: RuleEngine;
  readonly intake: { readonly unreadInARow: Map<string, number> };
  moment(): Moment;
  ledger<T>(name: string, shape?: Shape<T>): Ledger<T>;
  record(entry: { readonly kind: 'alert'; readonly alert: Alert; readonly moment: Moment }): void;
  durable(): Promise<void>;
}
