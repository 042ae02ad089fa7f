import { describe, expect, test } from 'vitest';
import { NOW, rows } from '../../support/kql.js';
import { header, last, refusal, source, withTables } from './support.js';

const T = 'datatable(a: dynamic, id: long) [dynamic([3, 1, 2]), 1, dynamic([]), 2, dynamic(null), 3, dynamic([5]), 4]';

describe('mv-expand', () => {
  test('drops an empty array and keeps a null or a scalar', () => {
    expect(last(`${T} | mv-expand a`)).toEqual([1, 1, 1, 3, 4]);
    expect(rows('print a = dynamic("x") | mv-expand a')).toEqual([['x']]);
  });

  test('pads the shorter of two arrays, and numbers the items', () => {
    expect(rows('print a = dynamic([1]), b = dynamic([7, 8]) | mv-expand with_itemindex=i a, b')).toEqual([
      [1, 7, 0],
      [null, 8, 1],
    ]);
  });

  test('splits a bag into bags or pairs', () => {
    const bag = 'print b = dynamic({"p": 1, "q": [2]})';
    expect(last(`${bag} | mv-expand b`)).toEqual([{ p: 1 }, { q: [2] }]);
    expect(last(`${bag} | mv-expand kind=array b`)).toEqual([
      ['p', 1],
      ['q', [2]],
    ]);
  });

  test('converts items, and stops at the limit', () => {
    expect(last('print a = dynamic([1, "x", [2], 4]) | mv-expand a to typeof(int) limit 3')).toEqual([1, null, null]);
  });

  test('replaces a column in place, and adds an expression', () => {
    expect(header(`${T} | mv-expand a to typeof(real), n = a, a.k`)).toBe('a:real, id:long, n:dynamic, a_k:dynamic');
  });

  test('stops at 128 items only under its old spelling', () => {
    expect(last('print a = range(1, 200) | mvexpand a | count')).toEqual([128]);
    expect(last('print a = range(1, 200) | mv-expand a | count')).toEqual([200]);
  });

  test('refuses text', () => {
    expect(refusal('print s = "[1]" | mv-expand s')).toContain('parse_json()');
  });
});

describe('mv-apply', () => {
  test('moves the expanded column last, or drops it', () => {
    expect(header(`${T} | mv-apply a on (where a > 1)`)).toBe('id:long, a:dynamic');
    expect(header(`${T} | mv-apply a on (count)`)).toBe('id:long, Count:long');
    expect(header(`${T} | mv-apply n = a on (project id = 1.5, n)`)).toBe('a:dynamic, id:real, n:dynamic');
  });

  test('summarizes each row, even when a filter leaves no item', () => {
    expect(rows(`${T} | mv-apply a to typeof(long) on (where a between (2 .. 3) | summarize sum(a * id))`)).toEqual([
      [1, 5],
      [3, 0],
      [4, 0],
    ]);
  });

  test('keeps order, limits and windows within a row', () => {
    expect(last(`${T} | mv-apply a to typeof(long) on (top 2 by a asc)`)).toEqual([1, 2, null, 5]);
    expect(last(`${T} | mv-apply a to typeof(long) on (extend p = prev(a))`)).toEqual([null, 3, 1, null, null]);
  });

  test.each([
    'where x % 3 == 0 | extend y = x + id',
    'summarize count(), max(x)',
    'top 2 by x % 3 | where x > 1 | summarize make_list(x)',
    'sort by x % 2 asc, x',
    'extend text = strcat(x, id) | top 1 by text',
    "where strcat(x, id) !endswith '7' | sort by x desc | summarize make_list(x)",
    'sort by x % 3, x | take 2',
    'where x > 2 | take 3 | summarize sum(x)',
    'take 0 | count',
    'summarize n = count() by odd = x % 2 | top 1 by n',
    'mv-expand with_itemindex=i y = range(1, x) | where i != 2',
    'mv-expand y = range(2, x) to typeof(long) | summarize sum(y)',
    'where x > 4 | summarize m = max(x) + 1, l = make_list(x)',
    'summarize sum(x) by odd = x % 2 | extend z = odd + 1',
    'mv-apply y = pack_array(x, 1) to typeof(long) on (summarize sum(y))',
  ])('gives the same for many rows at once as one by one: %s', (subquery) => {
    const start = 'range id from 1 to 2500 step 1 | mv-apply x = range(1, id % 9) to typeof(long) on';
    const oneByOne = 'extend before = prev(x) | project-away before';
    expect(rows(`${start} (${subquery})`)).toEqual(rows(`${start} (${oneByOne} | ${subquery})`));
  });

  test('has no time of ingestion', () => {
    const tables = withTables({ S: source('a:dynamic', [[[1n], NOW]], true) });
    expect(last('S | mv-apply a on (extend t = ingestion_time())', tables)).toEqual([null]);
    expect(last('S | mv-expand a | extend t = ingestion_time()', tables)).toEqual([null]);
  });

  test('refuses columns that could differ from row to row', () => {
    expect(refusal(`${T} | mv-apply a on (evaluate bag_unpack(a))`)).toContain('not supported');
  });
});
