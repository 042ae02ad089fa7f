import * as z from 'zod';
import { DELIVERY_STATES } from '../../actions/delivery.js';
import type { DeliverySelection, Outbox } from '../../actions/outbox.js';
import { invalid } from '../../core/errors.js';
import { ALERTS } from '../../runtime/alerts-table.js';
import type { Engine } from '../../runtime/engine.js';
import { jsonRoute, type Route } from '../http/router.js';
import { alertListingSchema, listAlerts } from './alerts.js';
import { limitKey } from './paging.js';
import { ruleNamed } from './rules.js';

const selectionSchema = z.strictObject({ action: z.string().optional(), alert: z.string().optional() });
const listingSchema = selectionSchema.extend({
  state: z.enum(DELIVERY_STATES).optional(),
  limit: limitKey(),
});

export function actionRoutes(engine: Engine, outbox: Outbox): Route[] {
  const changing = (verb: string, change: (selection: DeliverySelection) => object): Route =>
    jsonRoute('POST', `/api/deliveries/${verb}`, 'admin', async (exchange) => {
      const result = change(await exchange.json(selectionSchema));
      await engine.durable();
      return result;
    });

  return [
    jsonRoute('POST', '/api/rules/:name/test', 'admin', async (exchange) => {
      const alert = engine.rules.sampleAlert(ruleNamed(engine, exchange).name, engine.moment());
      if (alert.actions.length === 0) throw invalid(`The rule '${alert.rule}' has no actions to test.`);
      return { alert: alert.id, outcomes: await outbox.test(alert) };
    }),
    jsonRoute('GET', '/api/actions', 'read', () => ({ actions: outbox.actions() })),
    jsonRoute('GET', '/api/deliveries', 'read', (exchange) => {
      const { state, limit, ...selection } = exchange.query(listingSchema);
      const states = state ? [state] : DELIVERY_STATES;
      return { deliveries: states.flatMap((each) => outbox.deliveries(each, selection, limit)) };
    }),
    jsonRoute('GET', '/api/alerts', 'read', (exchange) => {
      const work = listAlerts(engine.database.table(ALERTS), outbox, exchange.query(alertListingSchema));
      return engine.inTurns(work, { signal: exchange.signal });
    }),
    changing('retry', (selection) => ({ retried: outbox.retry(selection) })),
    changing('discard', (selection) => ({ discarded: outbox.discard(selection) })),
  ];
}
