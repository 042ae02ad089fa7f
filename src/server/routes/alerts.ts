import * as z from 'zod';
import { DELIVERY_STATES } from '../../actions/delivery.js';
import type { Outbox } from '../../actions/outbox.js';
import type { Batch } from '../../columns/batch.js';
import { valueAt } from '../../columns/column.js';
import { matcherOf } from '../../core/search.js';
import type { Ticks } from '../../core/types.js';
import type { Table } from '../../engine/database/table.js';
import { PAUSE, type Work } from '../../engine/plan/plan.js';
import { ALERTS_SCHEMA } from '../../runtime/alerts-table.js';
import { formatIsoDatetime, parseDatetime } from '../../values/datetime.js';
import type { AlertPage, ListedAlert } from './api.js';
import { limitKey } from './paging.js';

/** The rows that are looked at between two pauses for ingestion. */
const STEP_ROWS = 4096;
const COLUMNS = Object.fromEntries(ALERTS_SCHEMA.map(({ name }, index) => [name, index]));
const EXACT_KEYS = ['rule', 'object', 'state', 'severity'] as const;

const datetime = z
  .string()
  .transform((text) => parseDatetime(text))
  .pipe(z.bigint({ error: 'Write a date and time in ISO 8601.' }));

export const alertListingSchema = z.strictObject({
  rule: z.string().optional(),
  object: z.string().optional(),
  state: z.enum(['firing', 'resolved']).optional(),
  severity: z.string().optional(),
  delivery: z.enum(DELIVERY_STATES).optional(),
  search: z.string().optional(),
  from: datetime.optional(),
  to: datetime.optional(),
  before: z.coerce.number().int().min(0).optional(),
  limit: limitKey(),
});

/** The last raised first. A page starts before an alert's number, so new alerts do not shift it. */
export function* listAlerts(
  table: Table,
  outbox: Outbox,
  listing: z.infer<typeof alertListingSchema>,
): Work<AlertPage> {
  const { from, to, delivery, before = Infinity, limit } = listing;
  const snapshot = table.snapshot();
  const firstNumber = table.rows.appended - snapshot.length;
  const deliveriesOf = outbox.byAlert();
  const matches = matcherOf(listing.search);
  const exactKeys = EXACT_KEYS.filter((key) => listing[key] !== undefined);

  const listed = (batch: Batch, row: number): ListedAlert | undefined => {
    const text = (name: string): string => valueAt(batch.column(COLUMNS[name]), row) as string;
    const time = valueAt(batch.column(COLUMNS.time), row) as Ticks;
    if (time < (from ?? time) || time > (to ?? time) || exactKeys.some((key) => text(key) !== listing[key])) return;
    if (matches && !['object', 'rule', 'message'].some((name) => matches(text(name)))) return;
    const deliveries = deliveriesOf(text('id'));
    if (delivery && !deliveries.some(({ state }) => state === delivery)) return;
    const texts = Object.fromEntries(['id', 'message', ...EXACT_KEYS].map((name) => [name, text(name)]));
    return { ...texts, time: formatIsoDatetime(time), deliveries } as unknown as ListedAlert;
  };

  // A table is read forwards only, so this steps back a block at a time.
  const found: [number: number, alert: ListedAlert][] = [];
  for (let end = Math.min(snapshot.length, before - firstNumber); end > 0 && found.length <= limit; end -= STEP_ROWS) {
    const blockStart = found.length;
    let place = Math.max(0, end - STEP_ROWS);
    for (const batch of snapshot.batches(place, [])) {
      const length = Math.min(batch.length, end - place);
      const inBatch: typeof found = [];
      for (let row = length - 1; row >= 0 && blockStart + inBatch.length <= limit; row--) {
        const alert = listed(batch, row);
        if (alert) inBatch.push([firstNumber + place + row, alert]);
      }
      found.splice(blockStart, 0, ...inBatch);
      place += length;
      if (place === end) break;
    }
    yield PAUSE;
  }
  const alerts = found.slice(0, limit).map(([, alert]) => alert);
  return { alerts, next: found.length > limit ? found[limit - 1][0] : undefined };
}
