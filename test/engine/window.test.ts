import { expect, test } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { seededRandom } from '../../src/core/random.js';
import { Run } from '../../src/engine/plan/run.js';
import { prepareQuery, resultsOf } from '../../src/engine/query.js';
import { inMemory } from '../storage/support.js';
import { NOW } from '../support/kql.js';
import { last, refusal, withTables } from './operators/support.js';

const T =
  'datatable(g: string, x: long) ["a", 2, "a", long(null), "a", long(null), "b", 5, "b", 5, "b", 1] | serialize';

test.each([
  ['prev(g)', ['', 'a', 'a', 'a', 'b', 'b']],
  ['prev(x, 2, -1)', [-1, -1, 2, null, null, 5]],
  ['next(x, 0)', [2, null, null, 5, 5, 1]],
  ['next(x, 100, 7)', [7, 7, 7, 7, 7, 7]],
  ['prev(prev(x))', [null, null, 2, null, null, 5]],
  ['iff(g == "b", row_number(), 0)', [0, 0, 0, 4, 5, 6]],
  ['row_number(10, g != prev(g))', [10, 11, 12, 10, 11, 12]],
  ['row_cumsum(x)', [2, 2, 2, 7, 12, 13]],
  ['row_cumsum(x / 2.0, g != prev(g))', [1, 1, 1, 2.5, 5, 5.5]],
  ['row_rank_dense(x)', [1, 2, 2, 3, 3, 4]],
  ['row_rank_min(x)', [1, 2, 2, 4, 4, 6]],
  ['row_rank_min(x, g != prev(g))', [1, 2, 2, 1, 1, 3]],
])('%s', (expression, values) => {
  expect(last(`${T} | extend y = ${expression}`)).toEqual(values);
});

test('a session ends at its longest length or gap', () => {
  const query = `datatable(m: long) [0, 4, 8, 10, 15, 16] | extend t = datetime(2025-01-01) + m * 1m
    | serialize (row_window_session(t, 10m, 5m) - datetime(2025-01-01)) / 1m`;
  expect(last(query)).toEqual([0, 0, 0, 10, 15, 15]);
});

test('a window sees the rows before a later filter or take', () => {
  expect(last(`${T} | extend n = row_number() | where g == "b"`)).toEqual([4, 5, 6]);
  expect(last(`${T} | sort by x | extend n = next(x) | take 2`)).toEqual([5, 2]);
});

test('a window function works inside a function and an aggregate', () => {
  expect(last(`let change = (v: long) { v - prev(v) }; ${T} | summarize min(change(x))`)).toEqual([-4]);
});

test('windows reach across batches, also beside functions that are worked out in slices', async () => {
  const { column } = await inMemory();
  const windows = `range x from 1 to 20000 step 1 | serialize
    | extend before = prev(strcat('n', x), 9000), after = next(x, 9000), sum = row_cumsum(row_number(1, x == 10001))`;
  const isRight = `before == iff(x > 9000, strcat('n', x - 9000), '') and coalesce(after, 0) == iff(x <= 11000, x + 9000, 0)`;
  expect(await column(`${windows} | where ${isRight} | count`)).toEqual([20_000]);
  expect(await column(`${windows} | summarize max(sum)`)).toEqual([10_000 * 10_001]);
});

test('a window function pauses, so that a query can be cancelled in it', () => {
  const stepsOf = (expression) => {
    const text = `range x from 1 to ${10 * limits.batchRows} step 1 | serialize | summarize max(${expression})`;
    return [...resultsOf(prepareQuery({ text }, withTables({})), new Run(NOW, seededRandom(1)))].length;
  };
  expect(stepsOf('row_cumsum(row_cumsum(x))') - stepsOf('row_cumsum(x)')).toBeGreaterThanOrEqual(10);
});

test.each([
  [`${T} | take row_number()`, 'needs rows'],
  [`${T} | distinct x | extend prev(x)`, 'Put sort or serialize before it'],
  [`${T} | extend prev(x, x)`, 'must be a constant'],
  [`${T} | extend prev(x, -1)`, 'not negative'],
  [`${T} | extend prev(x, 1, "none")`, 'must be a long'],
])('refuses %s', (query, message) => {
  expect(refusal(query)).toContain(message);
});
