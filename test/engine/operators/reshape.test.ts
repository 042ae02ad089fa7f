import { describe, expect, test } from 'vitest';
import { NOW, rows, run } from '../../support/kql.js';
import { header, last, refusal, source, withTables } from './support.js';

const tables = withTables({
  Pumps: source(
    'Name:string, Flow:long',
    [
      ['north pump', 5n, NOW],
      ['Spare', 0n, NOW],
    ],
    true,
  ),
  Pipes: source('Name:string, Flow:real, Site:string', [['main', 2.5, 'North Yard']]),
});

describe('union', () => {
  test('aligns by name and splits a name with two types', () => {
    expect(run('union withsource=From P*', tables)).toEqual({
      columns: ['From:string', 'Name:string', 'Flow_long:long', 'Flow_real:real', 'Site:string'],
      rows: [
        ['Pumps', 'north pump', 5, null, ''],
        ['Pumps', 'Spare', 0, null, ''],
        ['Pipes', 'main', null, 2.5, 'North Yard'],
      ],
    });
    expect(header('Pumps | union kind=inner Pipes', tables)).toBe('Name:string');
  });

  test('keeps the time of ingestion where a table has one', () => {
    expect(last('union Pumps, Pipes | project isnull(ingestion_time())', tables)).toEqual([false, false, true]);
  });

  test('isfuzzy forgives a missing table and nothing else', () => {
    expect(last('union isfuzzy=true Pipes, (Valves | take 1) | count', tables)).toEqual([1]);
    expect(refusal('union Pipes, Valves', tables)).toContain("Unknown table 'Valves'");
    expect(refusal('union isfuzzy=true Pumps, (Pipes | project Nope)', tables)).toContain("Unknown column 'Nope'");
    expect(refusal('union isfuzzy=true Valves', tables)).toContain('None of the tables');
  });
});

describe('search', () => {
  test.each([
    ['"north"', ['north pump', 'main']],
    ['kind=case_sensitive "North"', ['main']],
    ['"nor"', []],
    ['"spa*"', ['Spare']],
    ['"*ump"', ['north pump']],
    ['"*ai*"', ['main']],
    ['"no*rd"', ['main']],
    ['Name:"north"', ['north pump']],
    ['Site != "x" or "spare"', ['Spare', 'main']],
    ['"north" and Flow > 3', ['north pump']],
    ['not("north")', ['Spare']],
    ['in (Pipes) *', ['main']],
  ])('%s', (predicate, names) => {
    expect(last(`search ${predicate} | project Name`, tables)).toEqual(names);
  });

  test('names the table once', () => {
    expect(run('Pumps | search "pump" | search "north"', tables).rows).toEqual([['Pumps', 'north pump', 5]]);
  });
});

describe('make-series', () => {
  const T = 'datatable(k: string, x: long, v: real) ["a", 1, 2, "a", 6, 4, "b", 3, 8, "b", 10, 1, "c", long(null), 1]';

  test.each([
    ['from 1 to 10 step 3', [2, 1, 0], [1, 4, 7]],
    ['step 4', [2, 1, 1], [0, 4, 8]],
    ['from 2 step 4', [1, 1, 1], [2, 6, 10]],
    ['from -3 to 2 step 2', [0, 0, 1], [-3, -1, 1]],
    ['in range(1, 10, 5)', [2, 1, 1], [0, 5, 10]],
    ['from 0 to 5 step 2.5', [1, 1], [0, 2.5]],
  ])('%s', (axis, counts, points) => {
    expect(rows(`${T} | make-series count() on x ${axis}`)).toEqual([[counts, points]]);
  });

  test('fills the gaps of each group', () => {
    expect(rows(`${T} | make-series avg(v) default=real(null), max(x) on x from 0 to 8 step 4 by k`)).toEqual([
      ['a', [2, 4], [1, 6], [0, 4]],
      ['b', [8, null], [3, 0], [0, 4]],
    ]);
  });

  test('refuses an axis that it cannot lay out', () => {
    expect(refusal(`${T} | make-series count() on x from 0 to 99999999999 step 1`)).toContain('over the limit');
    expect(refusal(`${T} | make-series count() on x step 0`)).toContain('above zero');
    expect(refusal(`${T} | make-series count() on x step 1h`)).toContain('not a timespan');
  });
});

const SALES = `datatable(Shop: string, Item: string, Sold: long)
  ["a", "tea", 5, "a", "jam", 3, "a", "tea", 1, "b", "jam", 7, "c", "tea", 2]`;

describe('top-nested and top-hitters', () => {
  test('rank within each winner', () => {
    expect(run(`${SALES} | top-nested 2 of Shop by sum(Sold), top-nested 1 of Item by n = max(Sold) asc`)).toEqual({
      columns: ['Shop:string', 'aggregated_Shop:long', 'Item:string', 'n:long'],
      rows: [
        ['a', 9, 'jam', 3],
        ['b', 7, 'jam', 7],
      ],
    });
  });

  test('gather the others at each level', () => {
    const levels =
      'top-nested 1 of Shop with others="rest" by sum(Sold), top-nested 1 of Item with others="more" by sum(Sold)';
    expect(rows(`${SALES} | ${levels}`)).toEqual([
      ['a', 9, 'tea', 6],
      ['a', 9, 'more', 3],
      ['rest', 9, 'more', 9],
    ]);
  });

  test('top-hitters counts or sums', () => {
    expect(run(`${SALES} | top-hitters 1 of Item`)).toEqual({
      columns: ['Item:string', 'approximate_count_Item:long'],
      rows: [['tea', 3]],
    });
    expect(rows(`${SALES} | top-hitters 1 of Item by Sold`)).toEqual([['jam', 10]]);
  });
});

describe('partition', () => {
  test('runs its operators for each key', () => {
    expect(last(`${SALES} | partition by Shop (top 1 by Sold)`)).toEqual([5, 7, 2]);
    expect(last(`${SALES} | partition by Item (as P | where Sold == toscalar(P | summarize min(Sold)))`)).toEqual([
      1, 3,
    ]);
  });

  test('gives a query the key', () => {
    const query = `let S = ${SALES}; S | partition by Item { S | where Item == toscalar(Item) | summarize sum(Sold) }`;
    expect(last(query)).toEqual([8, 10]);
    expect(last(`${SALES} | partition by Shop { print strcat(Shop, '!') }`)).toEqual(['a!', 'b!', 'c!']);
  });
});

describe('evaluate', () => {
  const BAGS =
    'datatable(d: dynamic, b: long) [dynamic({"z": 1, "m": "x"}), 1, dynamic({"z": null, "m": 2}), 2, dynamic(3), 3]';

  test('bag_unpack finds sorted columns and their types', () => {
    expect(run(`${BAGS} | evaluate bag_unpack(d, "p_")`)).toEqual({
      columns: ['b:long', 'p_m:dynamic', 'p_z:long'],
      rows: [
        [1, 'x', 1],
        [2, 2, null],
        [3, null, null],
      ],
    });
  });

  test('bag_unpack follows a schema', () => {
    expect(header(`${BAGS} | evaluate bag_unpack(d) : (*, z: real, y: string)`)).toBe('b:long, z:real, y:string');
    expect(rows(`${BAGS} | evaluate bag_unpack(d, "p") : (pm: string, b: long)`)).toEqual([
      ['x', 1],
      ['2', 2],
      ['', 3],
    ]);
  });

  test('bag_unpack of many keys gives what a path for each gives, over many batches', () => {
    const keys = Array.from({ length: 300 }, (_, index) => `k${100 + index}`);
    const bags = `range n from 1 to 1000 step 1 | mv-apply k = range(100, 399) to typeof(long) on (
      where (n + k) % 7 != 0 | summarize d = make_bag(bag_pack(strcat('k', k), n * k))) | extend d = iff(n == 5, dynamic([1]), d)`;
    const { columns, rows: unpacked } = run(`${bags} | evaluate bag_unpack(d)`);
    expect(columns).toEqual(['n', ...keys].map((name) => `${name}:long`));
    const expected = (n) => keys.map((_, index) => (n === 5 || (n + 100 + index) % 7 === 0 ? null : n * (100 + index)));
    expect(unpacked).toEqual(Array.from({ length: 1000 }, (_, row) => [row + 1, ...expected(row + 1)]));
    const declared = keys.slice(0, 40).map((key) => `p_${key}: string`);
    const withSchema = `${bags} | take 1 | evaluate bag_unpack(d, 'p_', 'error', dynamic(['k101'])) : (${declared}, other: long)`;
    expect(rows(withSchema)).toEqual([
      [
        ...expected(1)
          .slice(0, 40)
          .map((value, index) => (index === 1 ? '' : String(value ?? ''))),
        null,
      ],
    ]);
  });

  test('bag_unpack settles a clash only when told how', () => {
    const clash = 'print a = 1, d = dynamic({"a": "new"}) | evaluate bag_unpack(d';
    expect(refusal(`${clash})`)).toContain('columnsConflict');
    expect(rows(`${clash}, columnsConflict="replace_source")`)).toEqual([['new']]);
    expect(rows(`${clash}, "", "keep_source")`)).toEqual([[1]]);
  });

  test('pivot groups by the columns that it does not use', () => {
    expect(run(`${SALES} | evaluate pivot(Item, sum(Sold))`)).toEqual({
      columns: ['Shop:string', 'jam:long', 'tea:long'],
      rows: [
        ['a', 3, 6],
        ['b', 7, 0],
        ['c', 0, 2],
      ],
    });
    expect(last(`${SALES} | evaluate pivot(Item, count(), Shop) : (Shop: string, tea: long)`)).toEqual([2, 0, 1]);
  });

  test('narrow gives a row for each cell', () => {
    expect(rows('range x from 5 to 6 step 1 | extend b = x > 5 | evaluate narrow()')).toEqual([
      [0, 'x', '5'],
      [0, 'b', 'False'],
      [1, 'x', '6'],
      [1, 'b', 'True'],
    ]);
  });

  test('refuses other plugins by name', () => {
    expect(refusal(`${SALES} | evaluate basket()`)).toContain("The plugin 'basket' is not supported");
  });
});

test('getschema describes the columns', () => {
  expect(rows('print a = 1, b = true | getschema')).toEqual([
    ['a', 0, 'System.Int64', 'long'],
    ['b', 1, 'System.SByte', 'bool'],
  ]);
});

test('sample picks different rows from all over its input', () => {
  const picked = last('range x from 1 to 20000 step 1 | sample 50');
  expect(new Set(picked).size).toBe(50);
  expect(Math.max(...picked) - Math.min(...picked)).toBeGreaterThan(15000);
  expect(last(`${SALES} | sample-distinct 5 of Item`)).toEqual(['tea', 'jam']);
});

test('consume gives no rows', () => {
  expect(rows(`${SALES} | consume`)).toEqual([]);
});
