import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openOffline } from '../../src/project/offline.js';
import { conditions } from '../../src/rules/conditions.js';
import { STATE_OF } from '../../src/rules/reflex/conditions.js';
import { toReflex } from '../../src/rules/reflex/export.js';
import { projectOf } from '../project/support.js';
import { imported, replayed, SCHEMA_FILE } from './support.js';

const SCHEMA =
  ".create table T (At: datetime, Id: long, ['Site name']: string, Level: real, Top: real, Status: string, Open: bool, Value: int)";

const level = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.constantFrom('Top', 'Top - 1', 2.5));
const range = fc.record({
  low: fc.constantFrom(1, 2, 'Top - 2'),
  high: fc.constantFrom(3, 'Top'),
  includeLow: fc.boolean(),
  includeHigh: fc.boolean(),
});
const numeric = fc.constantFrom('Level', 'Level * 2 - Top', 'Value');
const on = (names: string, operand: fc.Arbitrary<unknown>, property: fc.Arbitrary<string | undefined>) =>
  fc.record({
    property,
    when: fc.tuple(fc.constantFrom(...names.split(' ')), operand).map(([name, value]) => ({ [name]: value })),
  });
const EQUALITY = 'isEqualTo isNotEqualTo changesTo changesFrom';
const condition = fc.oneof(
  on('isAbove isBelow isAboveOrEqualTo isBelowOrEqualTo', level, numeric),
  on('increasesAbove decreasesBelow increasesToOrAbove decreasesToOrBelow', level, numeric),
  on('isInsideRange isOutsideRange entersRange leavesRange', range, numeric),
  on(EQUALITY, fc.constantFrom(2, 3), numeric),
  on(EQUALITY, fc.constantFrom('ok', 'OK', '', 'a"b'), fc.constant('Status')),
  on(
    'isTrue isFalse becomesTrue becomesFalse',
    fc.constant(true),
    fc.constantFrom('Open', 'Status == "ok" or Level > 3'),
  ),
  on('changes', fc.constantFrom(true, { from: 1, to: 2 }), numeric),
  on('increasesBy decreasesBy changesBy', fc.constantFrom(2, '50%'), numeric),
  on('firstSeen everyEvent', fc.constant(true), fc.constantFrom(undefined, 'Level')),
  on('noPresenceOfData', fc.constant('40s'), fc.constant(undefined)),
);
const modifier = fc.constantFrom<object>(
  {},
  {},
  { andStays: '20s' },
  { everyNthTime: { n: 2, within: '90s' } },
  { summarize: { function: 'average', window: '1m', step: '30s' }, message: undefined },
  { summarize: { function: 'count', window: '1m' }, message: undefined },
);
const rest = fc.record({
  table: fc.constant('T'),
  splitColumn: fc.constantFrom(undefined, 'Id', 'Site name', ['Id', 'Site name']),
  timeColumn: fc.constantFrom(undefined, 'At'),
  where: fc.constantFrom(
    undefined,
    'Status != "off" or Open // why',
    'isnotnull(Top)',
    'Id > 0 and Top between (2 .. 4)',
  ),
  message: fc.constantFrom(
    undefined,
    '{rule}: {Site name} {{Id}} me@example.com @@Id has {Status}',
    '{object} is at {value}!',
  ),
});
const tableRule = fc.tuple(rest, condition, modifier).map((parts) => Object.assign({}, ...parts));
const row = fc.record({
  Id: fc.integer({ min: 0, max: 2 }),
  'Site name': fc.constantFrom('north', 'a/b'),
  Level: fc.option(fc.integer({ min: 0, max: 5 })),
  Top: fc.option(fc.integer({ min: 2, max: 4 })),
  Status: fc.constantFrom('ok', 'OK', 'off', '', 'a"b'),
  Open: fc.option(fc.boolean()),
  Value: fc.integer({ min: 0, max: 4 }),
});

test('rules that are exported and imported raise the same alerts', async () => {
  const drawn = [
    ...fc.sample(tableRule, { seed: 16, numRuns: 300 }),
    { query: 'T | where At > ago(1m) and Level > 3', every: '2m', property: 'Level' },
    { query: 'T | summarize Most = max(Level) by Id', message: '{Id} reached {Most}' },
  ].map((rule, index) => ({ name: `rule ${index}`, ...rule }));
  const projectWith = (rules: object[]) =>
    projectOf({ 'schema.kql': SCHEMA, 'edgehouse.json': JSON.stringify({ rules }) });
  const engine = await openOffline(projectWith([]), {});
  const isValid = (rule) => {
    try {
      engine.rules.check(rule);
      return true;
    } catch {
      return false;
    }
  };
  const valid = projectWith(drawn)
    .rules.map(({ definition }) => definition)
    .filter(isValid);
  const { entities, refusals } = toReflex(valid, {
    catalog: engine.database,
    workspaceId: 'w',
    itemId: 'i',
    now: 10n ** 17n,
    emails: new Map(),
  });
  await engine.close();
  const rules = valid.filter(({ name }) => !refusals.some(({ rule }) => rule === name));

  const { project, report } = await imported({ [SCHEMA_FILE]: SCHEMA, 'A.Reflex/ReflexEntities.json': entities });
  expect(report).not.toContain('Left out');
  const rows = fc
    .sample(row, { seed: 16, numRuns: 120 })
    .map((values, index) => ({ At: new Date(1.9e12 + index * 7000).toISOString(), ...values }));
  const [before, after] = [await replayed(projectWith(rules), ['T'], rows), await replayed(project, ['T'], rows)];

  const alerting = rules.filter(({ name }) => before.alerts.some(({ rule }) => rule === name));
  expect(new Set(alerting.flatMap(({ when }) => Object.keys(when ?? {})))).toEqual(new Set(Object.keys(conditions)));
  for (const [index, rule] of rules.entries()) {
    // A change that stays comes back as its state, and the default message names the condition.
    const isReworded = rule.andStays && !rule.message && Object.keys(rule.when ?? {})[0] in STATE_OF;
    const own = ({ alerts }: typeof before) =>
      alerts
        .filter((alert) => alert.rule === rule.name)
        .map((alert) => (isReworded ? { ...alert, message: '' } : alert));
    expect.soft(own(after), JSON.stringify([rule, project.rules[index].definition])).toEqual(own(before));
  }
});
