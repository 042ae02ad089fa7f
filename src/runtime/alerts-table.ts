import type { Batch } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import type { Moment } from '../core/clock.js';
import type { Database } from '../engine/database/database.js';
import { Stamp } from '../engine/database/staging.js';
import { Table } from '../engine/database/table.js';
import { ALERTS_SCHEMA, type Alert, appendAlert } from '../rules/alert.js';

const CAPACITY = { rows: 100_000, bytes: 64 * 1024 * 1024 };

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
