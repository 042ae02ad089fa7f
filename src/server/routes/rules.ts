import * as z from 'zod';
import { invalid, unknownName } from '../../core/errors.js';
import type { Ticks } from '../../core/types.js';
import { durationSchema, ticksOf } from '../../rules/duration.js';
import { countAlarms } from '../../rules/roster.js';
import type { RuleStatus } from '../../rules/status.js';
import type { Engine } from '../../runtime/engine.js';
import { formatIsoDatetime, parseDatetime } from '../../values/datetime.js';
import { HttpError } from '../http/errors.js';
import type { Exchange } from '../http/exchange.js';
import { jsonRoute, type Route } from '../http/router.js';
import { alarmListingSchema, listAlarms, listObjects, objectListingSchema } from './objects.js';

const emptySchema = z.strictObject({});
const objectSchema = z.strictObject({ object: z.string().optional() });
const silenceSchema = objectSchema.extend({ for: durationSchema.optional(), until: z.string().optional() });

/** Gives a rule as replies may show it, without those of its parts that are secret. */
export type RulePresenter = (rule: RuleStatus) => RuleStatus;

export function ruleRoutes(engine: Engine, present: RulePresenter): Route[] {
  const described = (rule: RuleStatus): object => ({
    ...withDates(present(rule)),
    ...countAlarms(engine.rules.roster(rule.name)),
  });

  const changing = <Body>(verb: string, schema: z.ZodType<Body>, change: (name: string, body: Body) => void): Route =>
    jsonRoute('POST', `/api/rules/:name/${verb}`, 'admin', async (exchange) => {
      const body = await exchange.json(schema);
      change(ruleNamed(engine, exchange).name, body);
      await engine.durable();
      return described(ruleNamed(engine, exchange));
    });

  return [
    jsonRoute('GET', '/api/rules', 'read', () => ({ rules: engine.rules.list().map(described) })),
    jsonRoute('GET', '/api/rules/:name', 'read', (exchange) => described(ruleNamed(engine, exchange))),
    jsonRoute('GET', '/api/rules/:name/objects', 'read', (exchange) => {
      const work = listObjects(engine.rules, ruleNamed(engine, exchange).name, exchange.query(objectListingSchema));
      return engine.inTurns(work, { signal: exchange.signal });
    }),
    jsonRoute('GET', '/api/alarms', 'read', (exchange) => {
      const watchers = engine.rules
        .list()
        .map((rule) => ({ rule: rule.name, severity: String(rule.definition.severity ?? '') }));
      const work = listAlarms(engine.rules, watchers, exchange.query(alarmListingSchema));
      return engine.inTurns(work, { signal: exchange.signal });
    }),
    changing('stop', emptySchema, (name) => engine.editRules({ verb: 'stop', rule: name })),
    changing('start', emptySchema, (name) => engine.editRules({ verb: 'start', rule: name })),
    changing('silence', silenceSchema, (rule, body) =>
      engine.operateRule({ verb: 'silence', rule, object: body.object, until: endOf(body, engine.clock.now()) }),
    ),
    ...(['unsilence', 'acknowledge'] as const).map((verb) =>
      changing(verb, objectSchema, (rule, { object }) => engine.operateRule({ verb, rule, object })),
    ),
  ];
}

/** The one in the route's `:name`, or in `?name=`, since no path can hold a name such as `..`. */
export function ruleNamed(engine: Engine, exchange: Exchange): RuleStatus {
  const name = exchange.search.get('name') ?? exchange.parameter('name');
  const rules = new Map(engine.rules.list().map((rule) => [rule.name, rule]));
  const rule = rules.get(name);
  if (!rule) throw new HttpError(404, unknownName('rule', name, rules.keys()).message);
  return rule;
}

function endOf({ for: duration, until }: z.infer<typeof silenceSchema>, now: Ticks): Ticks {
  if ((duration === undefined) === (until === undefined))
    throw invalid("A silence needs either 'for', a duration such as 2h, or 'until', a date and time.");
  const end = duration === undefined ? parseDatetime(until ?? '') : now + ticksOf(duration);
  if (end === null || end <= now) throw invalid("'until' must be a date and time in the future, in ISO 8601.");
  return end;
}

function withDates(rule: RuleStatus): object {
  const silences = rule.silences.map(({ object, until }) => ({ object, until: dateText(until) }));
  return { ...rule, lastAlert: dateText(rule.lastAlert), silences };
}

function dateText(ticks: Ticks | undefined): string | undefined {
  return ticks === undefined ? undefined : formatIsoDatetime(ticks);
}
