import type { Batch } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import type { Moment } from '../core/clock.js';
import type { Schema } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import { Stamp } from '../engine/database/staging.js';
import { Table } from '../engine/database/table.js';
import type { Alert } from '../rules/alert.js';
import { RaisedAlert } from '../rules/wording.js';

export const ALERTS = 'Alerts';

const CAPACITY = { rows: 100_000, bytes: 64 * 1024 * 1024 };

export const ALERTS_SCHEMA: Schema = [
  { name: 'id', type: 'string' },
  { name: 'rule', type: 'string' },
  { name: 'object', type: 'string' },
  { name: 'time', type: 'datetime' },
  { name: 'value', type: 'dynamic' },
  { name: 'message', type: 'string' },
  { name: 'row', type: 'dynamic' },
  { name: 'state', type: 'string' },
  { name: 'severity', type: 'string' },
];

/** The builder has `ALERTS_SCHEMA`. */
export function appendAlert(builder: BatchBuilder, alert: Alert): void {
  const { rule, object, time, value, message, state, severity = '' } = alert;
  const [ids, rules, objects, times, values, messages, rows, states, severities] = builder.vectors;
  const at = builder.length;
  if (at >= ids.capacity) builder.reserve(1);
  // Looking for an equal text would cost more than it saves on these two.
  ids.dictionary.isSampling = messages.dictionary.isSampling = true;
  if (alert instanceof RaisedAlert) {
    ids.words[at] = ids.dictionary.add(alert.packId(ids.dictionary.arena));
    rows.words[at] = rows.dictionary.add(alert.packRow(rows.dictionary.arena));
  } else {
    ids.words[at] = ids.dictionary.append(alert.id);
    rows.set(at, alert.row);
  }
  messages.words[at] = messages.dictionary.append(message);
  rules.set(at, rule);
  objects.set(at, object);
  times.set(at, time);
  values.set(at, value);
  states.set(at, state);
  severities.set(at, severity);
  builder.length++;
}

/** Makes and fills the built-in table of alerts. They follow from the entry that raised them, so they are not logged. */
export class AlertsTable {
  private readonly rows = new BatchBuilder(ALERTS_SCHEMA);
  private readonly stamp = new Stamp();

  constructor(
    private readonly database: Database,
    private readonly name: string,
  ) {
    database.tables.set(name, Table.create(name, ALERTS_SCHEMA, CAPACITY));
  }

  /** The batch is valid until the next call. */
  append(alerts: readonly Alert[], moment: Moment): { table: Table; batch: Batch } {
    this.rows.clear();
    for (const alert of alerts) appendAlert(this.rows, alert);
    const table = this.database.table(this.name);
    const write = { table, batch: this.stamp.on(this.rows, table.schema.length, moment.now) };
    this.database.apply({ moment, seed: table.rows.appended, writes: [write], failures: [] });
    table.trim(CAPACITY);
    return write;
  }
}
