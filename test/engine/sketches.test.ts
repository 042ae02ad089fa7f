import { describe, expect, test } from 'vitest';
import { Site } from '../database/support.js';
import { rows, run, value } from '../support/kql.js';

const upTo = (count) => `range x from 1 to ${count} step 1`;

describe('hll', () => {
  test("lists the hashes that Kusto's reference shows, and reads them", () => {
    const sketch = [[1024, 14], ['3803688792395291579'], []];
    expect(rows('print x = int(0) | summarize hll(x)')).toEqual([[sketch]]);
    expect(value(`dcount_hll(dynamic(${JSON.stringify(sketch)}))`)).toBe(1);
  });

  test.each([1024, 1025, 30_000])('of %d values is the same whole, and merged from parts stored as text', (count) => {
    const [[whole, size]] = rows(`${upTo(count)} | summarize h = hll(x) | project dcount_hll(h), strlen(tostring(h))`);
    const parts = `${upTo(count)} | summarize h = tostring(hll(x)) by iff(x < 100, 7, x % 3)`;
    expect(rows(`${parts} | summarize dcount_hll(hll_merge(todynamic(h)))`)).toEqual([[whole]]);
    expect(Math.abs(whole / count - 1)).toBeLessThan(count > 1024 ? 0.025 : 1e-9);
    expect(size).toBeLessThan(25_000);
  });

  test('refuses to mix accuracies, and counts nothing that is no sketch', () => {
    expect(() => rows('print x = 1 | summarize a = hll(x), b = hll(x, 2) | project hll_merge(a, b)')).toThrow(
      /different accuracies/,
    );
    for (const bad of ['1', '[]', '[[1024,99],[],[]]', '[[1024,14],["x"],[]]', '[[1024,14],[],["AA"]]'])
      expect(value(`dcount_hll(dynamic(${bad}))`)).toBeNull();
  });
});

describe('tdigest', () => {
  test.each(['x', '200001 - x', '(x * 7919) % 200000 + 1'])(
    'stays small and near in rank, in the order %s',
    (order) => {
      const percents = [0, 0.1, 1, 25, 50, 90, 99.9, 100];
      const [[size, total, found]] = rows(`${upTo(200_000)} | summarize d = tdigest(${order}) by x % 2
      | summarize d = tdigest_merge(d)
      | project array_length(d[1]), rank_tdigest(d, 200000), percentiles_array_tdigest(d, dynamic([${percents}]))`);
      expect([size <= 1024, total, found[0], found.at(-1)]).toEqual([true, 200_000, 1, 200_000]);
      for (const [index, percent] of percents.entries())
        expect(Math.abs(found[index] / 2000 - percent)).toBeLessThan(percent % 99.8 < 0.2 ? 0.03 : 0.5);
    },
  );

  test('keeps its type through text, and does not mix types', () => {
    const digests = 'print t = datetime(2025-01-02), r = 2.0 | summarize a = tdigest(t), b = tdigest(r)';
    expect(rows(`${digests} | project percentile_tdigest(todynamic(tostring(a)), 50, typeof(datetime))`)).toEqual([
      ['2025-01-02T00:00:00Z'],
    ]);
    expect(() => rows(`${digests} | project merge_tdigest(a, b)`)).toThrow(/cannot be merged/);
    expect(() => rows(`${digests} | project percentile_tdigest(a, 101)`)).toThrow(/from 0 to 100/);
    expect(value('percentile_tdigest(dynamic([["long"], ["a"], [1]]), 50)')).toBeNull();
  });
});

test('unnamed results have the names that Kusto gives', () => {
  const { columns } =
    run(`print x = 1 | summarize hll(x), tdigest(x) | summarize hll_merge(hll_x), tdigest_merge(tdigest_x)
    | project-rename h = hll_merge_hll_x, d = merge_tdigests_tdigest_x
    | project dcount_hll(h), hll_merge(h, h), percentile_tdigest(d, 5), merge_tdigest(d, d)`);
  expect(columns.join()).toBe(
    'dcount_hll_h:long,hll_merged_result:dynamic,percentile_tdigest_d:dynamic,tdigests_merge_result:dynamic',
  );
});

test('a view keeps sketches across batches', async () => {
  const site = await Site.with(`.create table T (x:long)
.create materialized-view V on table T { T | summarize h = hll(x), d = tdigest(x) by k = x % 2 }`);
  await site.ingest('T', '1\n2\n3');
  await site.ingest('T', '3\n5');
  expect(site.rows('V | summarize dcount_hll(hll_merge(h)), percentile_tdigest(tdigest_merge(d), 50)')).toEqual([
    [4, 3],
  ]);
});
