import { expect, test } from 'vitest';
import { BatchBuilder } from '../../../src/columns/builder.js';
import { prepared, source, withTables } from './support.js';

const COUNT = 20_000;
const rowsFrom = (first, count) =>
  Array.from({ length: count }, (_, index) => [BigInt(first + index), `k${(first + index) % 3}`, [1n, 2n]]);
const tableOf = (rows) => source('x:long, k:string, a:dynamic', rows);

const pipelines = [
  ['where x % 2 == 0', COUNT / 2],
  ['sort by k, x', COUNT],
  ['top 9000 by x asc', 9000],
  ['take 8200', 8200],
  ['summarize count() by x', COUNT],
  ['serialize | where prev(k) != k', COUNT],
  ['serialize n = row_number() | where n == x + 1', COUNT],
  ['join kind=inner (T | take 6) on k', 2 * COUNT],
  ['take 1 | join kind=rightouter T on x', COUNT],
  ['union T', 2 * COUNT],
  ['as U | union U', 2 * COUNT],
  ['where x in (T | project x * 2)', COUNT / 2],
  ['mv-expand a', 2 * COUNT],
  ['summarize a = make_list(x) | mv-expand a', COUNT],
  ['mv-apply a on (summarize count())', COUNT],
  ['mv-apply a on (take 2)', 2 * COUNT],
  ['summarize a = make_list(x) | mv-apply a to typeof(long) on (sort by a)', COUNT],
  ['make-series count() on x step 100000 by x', COUNT],
  ['serialize | scan declare (n: long = 0) with (step s: true => n = s.n + 1) | where n == x + 1', COUNT],
  ['extend one = 1 | partition by one (where x >= 0)', COUNT],
  ['partition by k (top 2 by x)', 6],
  ['top-nested of k by count(), top-nested of x by max(x)', COUNT],
  ['sample 9000', 9000],
  ['search "k1"', 6667],
  ['evaluate narrow()', 3 * COUNT],
  ['evaluate pivot(k, count(), x) : (x: long, k0: long)', COUNT],
];

test.each(pipelines)('%s gives small batches, and forgets the run before', (pipeline, expected) => {
  const T = tableOf(rowsFrom(0, COUNT));
  const runPlan = prepared(`T | ${pipeline}`, withTables({ T }));
  expect(runPlan().length).toBe(expected);
  for (const rows of [rowsFrom(2, 7), []]) {
    T.set(BatchBuilder.fromRows(T.schema, rows));
    expect(runPlan()).toEqual(prepared(`T | ${pipeline}`, withTables({ T: tableOf(rows) }))());
  }
});

const many = withTables({ T: tableOf(rowsFrom(0, COUNT)) });

test.each([
  'sort by x',
  'summarize count() by x',
  'join T on x',
  'serialize row_number()',
  'partition by k (count)',
  'top-nested of k by count()',
  'make-series count() on x step 1',
  'take 1 | mv-apply a = range(1, 20000) to typeof(long) on (summarize count() by a)',
])('%s is charged for the rows that it holds', (pipeline) => {
  expect(() => prepared(`T | ${pipeline}`, many)(100_000)).toThrow('The memory that the query holds');
});

// A window function makes the subquery run for one row at a time.
test.each([
  'sort by a | extend n = row_number()',
  'distinct a | serialize n = row_number()',
  'take 2 | as U | join U on a',
  'take 2 | as U | union U',
])('a subquery gives its memory back after each row: %s', (subquery) => {
  expect(
    prepared(`T | take 3000 | mv-apply a to typeof(long) on (${subquery}) | count`, many)(100_000)[0][0],
  ).toBeGreaterThanOrEqual(3000);
});
