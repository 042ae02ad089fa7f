import * as z from 'zod';
import { DELIVERY_STATES } from '../../actions/delivery.js';
import type { DeliverySelection, Outbox } from '../../actions/outbox.js';
import { invalid, unknownName } from '../../core/errors.js';
import type { Engine } from '../../runtime/engine.js';
import { checked } from '../../settings/json.js';
import { HttpError } from '../http/errors.js';
import type { Exchange } from '../http/exchange.js';
import type { Route } from '../http/router.js';

const LONGEST_LIST = 1000;

const selectionSchema = z.strictObject({ action: z.string().optional(), alert: z.string().optional() });
const listingSchema = selectionSchema.extend({
  state: z.enum(DELIVERY_STATES).optional(),
  limit: z.coerce.number().int().min(1).max(LONGEST_LIST).default(100),
});

export function actionRoutes(engine: Engine, outbox: Outbox): Route[] {
  const test = async (exchange: Exchange): Promise<void> => {
    const name = exchange.parameter('name');
    const names = engine.rules.list().map((rule) => rule.name);
    if (!names.includes(name)) throw new HttpError(404, unknownName('rule', name, names).message);
    const alert = engine.rules.sampleAlert(name, engine.moment());
    if (alert.actions.length === 0) throw invalid(`The rule '${name}' has no actions to test.`);
    exchange.sendJson({ alert: alert.id, outcomes: await outbox.test(alert) });
  };

  const list = (exchange: Exchange): void => {
    const { state, limit, ...selection } = checked(
      Object.fromEntries(exchange.search),
      listingSchema,
      'The query string',
    );
    const states = state ? [state] : DELIVERY_STATES;
    exchange.sendJson({ deliveries: states.flatMap((each) => outbox.deliveries(each, selection, limit)) });
  };

  const changing = (verb: string, change: (selection: DeliverySelection) => object): Route => ({
    method: 'POST',
    path: `/api/deliveries/${verb}`,
    role: 'admin',
    async handle(exchange) {
      const result = change(await exchange.json(selectionSchema));
      await engine.durable();
      exchange.sendJson(result);
    },
  });

  return [
    { method: 'POST', path: '/api/rules/:name/test', role: 'admin', handle: test },
    {
      method: 'GET',
      path: '/api/actions',
      role: 'read',
      handle: (exchange) => exchange.sendJson({ actions: outbox.actions() }),
    },
    { method: 'GET', path: '/api/deliveries', role: 'read', handle: list },
    changing('retry', (selection) => ({ retried: outbox.retry(selection) })),
    changing('discard', (selection) => ({ discarded: outbox.discard(selection) })),
  ];
}
