import { expect, test } from 'vitest';
import { historyQuery, valuesQuery } from '../../src/console/pages/rules/history-query.js';
import type { RuleDefinition } from '../../src/rules/definition.js';
import { previewRule } from '../../src/server/console/preview.js';
import { inMemory } from '../storage/support.js';

test.each([
  ['pump/1', [10]],
  ['pump/', [30]],
  ['hall/pump/1', [40]],
])('the history of the object %s, of two split columns', async (object, values) => {
  const rig = await inMemory();
  await rig.execute(`.set T <| datatable(Asset: string, Tag: long, V: long)
    ["pump", 1, 10, "pump", 2, 20, "pump", long(null), 30, "hall/pump", 1, 40]`);
  const rule = { name: 'r', table: 'T', splitColumn: ['Asset', 'Tag'], property: 'V' };
  expect(
    await rig.column(`${valuesQuery(rule, rig.engine.database.table('T').schema, object)} | project Value`),
  ).toEqual(values);
});

const HOUR = 3_600_000;
const TIMED = { name: 'r', table: 'T', timeColumn: 'At', property: 'V // a remark' };

async function rigWith(rows: string) {
  const rig = await inMemory();
  await rig.execute(`.set T <| ${rows}`);
  const history = (rule: RuleDefinition, at?: string, isNumeric = true) =>
    historyQuery(
      rule,
      valuesQuery(rule, rig.engine.database.table('T').schema, ''),
      { milliseconds: HOUR, at },
      isNumeric,
    );
  return { rig, history };
}

test('a long history is thinned around an alert, and keeps its one peak', async () => {
  const { rig, history } = await rigWith(
    'range N from 0 to 99999 step 1 | project At = datetime(2020-01-01) + N * 100ms, V = iff(N == 20001, 99, N % 7)',
  );
  const summary = (at?: string) =>
    rig.column(`${history(TIMED, at)} | summarize strcat(max(Value), " ", count() <= 1002)`);
  expect(await summary('2020-01-01T00:33:20.1Z')).toEqual(['99.0 True']);
  expect(await summary()).toEqual(['6.0 True']);
});

test('a text is listed where it changes', async () => {
  const { rig, history } = await rigWith(
    'range N from 0 to 5 step 1 | project At = datetime(2020-01-01) + N * 1s, V = iff(N in (2, 3), "on", "off")',
  );
  expect(await rig.column(`${history(TIMED, undefined, false)} | project Value`)).toEqual(['off', 'on', 'off']);
});

test.each(['average', 'minimum', 'maximum', 'sum', 'count'] as const)(
  'the history of a %s is what the rule tested',
  async (summary) => {
    const { rig, history } = await rigWith(
      'range N from 0 to 60 step 1 | where N !between (20 .. 40) | project At = datetime(2020-01-01) + N * 17s, V = iff(N == 5, real(null), N * 7.0 % 11)',
    );
    const rule = { ...TIMED, summarize: { function: summary, window: '3m', step: '1m' }, when: { isAbove: -1 } };
    const { alerts } = await previewRule(rig.engine, rule);
    const tested = alerts.map(({ time, message }) => `${time} ${Number(/\((.*)\)$/.exec(message)?.[1]).toFixed(6)}`);
    const drawn = await rig.column(`${history(rule)} | project strcat(Time, " ", Value)`);
    const rounded = drawn.map((text) =>
      String(text)
        .replace('.0000000Z', 'Z')
        .replace(/ .*/, (value) => ` ${Number(value).toFixed(6)}`),
    );
    expect(tested.length).toBeGreaterThan(10);
    expect(rounded.slice(-tested.length)).toEqual(tested);
  },
);
