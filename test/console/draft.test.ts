import { expect, it } from 'vitest';
import { type ConditionName, conditions } from '../../src/console/pages/set-alert/conditions.js';
import { BLANK, draftForRule, ruleOf } from '../../src/console/pages/set-alert/draft.js';
import { ruleSchema } from '../../src/rules/definition.js';

const FILLED = { ...BLANK, name: 'r', table: 'T', property: 'C', operand: '5', high: ' Limit + 1 ' };

it.each(Object.keys(conditions) as ConditionName[])('the form makes a valid rule with %s', (condition) => {
  const rule = ruleOf({ ...FILLED, condition, operand: conditions[condition] === 'duration' ? '5m' : '5' }, []);
  expect(Object.keys(ruleSchema.parse(rule).when ?? {})).toEqual([condition]);
});

it('the form waits for both ends of a range', () => {
  const draft = { ...FILLED, condition: 'leavesRange' } as const;
  expect(ruleOf(draft, [])?.when).toEqual({ leavesRange: { low: 5, high: 'Limit + 1' } });
  expect([ruleOf({ ...draft, high: ' ' }, []), ruleOf({ ...draft, operand: '' }, [])]).toEqual([undefined, undefined]);
});

it('the form needs no property for a condition on rows', () => {
  expect(ruleOf({ ...BLANK, table: 'T', condition: 'firstSeen' }, [])).toEqual({
    table: 'T',
    when: { firstSeen: true },
  });
});

it.each([
  { table: 'T', splitColumn: ['A', 'B'], property: 'C', when: { changes: { from: '1', to: 2 } }, severity: 0 },
  { table: 'T', property: 'C', when: { leavesRange: { low: 1, high: 'H', includeLow: false } }, recoversAt: 3 },
  { table: 'T', summarize: { function: 'count', window: '5m', step: '1m' }, when: { isBelow: 0 }, context: ['A'] },
  { table: 'T', property: 'C', when: { changesTo: '' }, notifyResolved: false, message: ' padded ' },
  { query: 'T\n| take 1\n', property: 'C', description: 'A note' },
])('the form changes only what was edited of %j', (keys) => {
  const definition = { name: 'r', ...keys };
  const draft = draftForRule({ definition } as never);
  expect(ruleOf({ ...draft, suppressFor: '1m' }, [])).toEqual({ ...definition, suppressFor: '1m' });
});
