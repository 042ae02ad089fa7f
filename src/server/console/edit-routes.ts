import * as z from 'zod';
import { Serial } from '../../core/serial.js';
import { ruleSchema } from '../../rules/definition.js';
import type { RuleStatus } from '../../rules/status.js';
import { checked } from '../../settings/json.js';
import { HttpError } from '../http/errors.js';
import type { Exchange } from '../http/exchange.js';
import { jsonRoute, type Route } from '../http/router.js';
import { ruleNamed } from '../routes/rules.js';
import { actionSchema, addAction, replaceAction } from './action-edits.js';
import type { ConsoleHost } from './host.js';
import { previewRule } from './preview.js';
import { addRule, changeRule, editedRule, removeRule } from './rule-edits.js';
import { addTile, pinSchema } from './tile-edits.js';
import { shownRule } from './written.js';

const keysSchema = z.record(z.string(), z.unknown());
const namedSchema = z.looseObject({ name: z.string() });

/** The routes that change the project's files, one at a time, and the previews that come before. */
export function editRoutes(host: ConsoleHost): Route[] {
  const { engine } = host;
  const { gate } = host.network;
  const edits = new Serial();

  const editing = <Body>(
    [method, path]: [Route['method'], string],
    schema: z.ZodType<Body>,
    edit: (body: Body, exchange: Exchange) => Promise<string>,
  ): Route =>
    jsonRoute(method, path, 'admin', async (exchange) => {
      const body = await exchange.json(schema);
      return { file: await edits.run(() => edit(body, exchange)) };
    });

  /** With `If-Match`, the rule must still be the version that the client saw. */
  const ruleSeen = (exchange: Exchange): RuleStatus => {
    const rule = ruleNamed(engine, exchange);
    const seen = exchange.request.headers['if-match']?.replaceAll('"', '') ?? '*';
    if (seen === '*' || seen === shownRule(host.project, rule).version) return rule;
    throw new HttpError(412, `The rule '${rule.name}' was changed meanwhile. Open it again, to see how it is now.`);
  };

  return [
    jsonRoute('POST', '/api/preview', 'admin', async (exchange) => {
      const rule = await exchange.json(ruleSchema);
      return gate.run(exchange.signal, () => previewRule(engine, rule, exchange.signal));
    }),
    jsonRoute('POST', '/api/rules/:name/preview', 'admin', async (exchange) => {
      const sent = await exchange.json(keysSchema);
      const rule = editedRule(host, ruleNamed(engine, exchange), sent);
      return gate.run(exchange.signal, () => previewRule(engine, rule, exchange.signal));
    }),
    editing(['POST', '/api/rules'], ruleSchema, (rule) => addRule(host, rule)),
    editing(['PUT', '/api/rules/:name'], keysSchema, (sent, exchange) => {
      const running = ruleSeen(exchange);
      return changeRule(host, running, editedRule(host, running, sent));
    }),
    editing(['DELETE', '/api/rules/:name'], keysSchema, (_, exchange) => removeRule(host, ruleSeen(exchange))),
    editing(['POST', '/api/tiles'], pinSchema, (pin) => addTile(host, pin)),
    editing(['POST', '/api/actions'], namedSchema, ({ name, ...action }) =>
      addAction(host, name, checked(action, actionSchema, 'The request')),
    ),
    editing(['PUT', '/api/actions/:name'], actionSchema, (action, exchange) =>
      replaceAction(host, exchange.parameter('name'), action),
    ),
    editing(['DELETE', '/api/actions/:name'], keysSchema, (_, exchange) =>
      replaceAction(host, exchange.parameter('name')),
    ),
  ];
}
