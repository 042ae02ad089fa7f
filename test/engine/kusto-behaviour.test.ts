import { describe, expect, test } from 'vitest';
import { database } from '../project/support.js';
import { rows, run, value } from '../support/kql.js';

describe('make-series with a bound left out', () => {
  const readings = `datatable(pump:string, hour:long, flow:long)['old', 2, 10, 'old', 4, 30, 'new', 7, 50]`;
  const series = (bounds: string) => rows(`${readings} | make-series sum(flow) on hour ${bounds} step 1 by pump`);

  test('starts and ends each series at its own rows', () => {
    expect(series('')).toEqual([
      ['old', [10, 0, 30], [2, 3, 4]],
      ['new', [50], [7]],
    ]);
  });

  test('keeps the bound that is given', () => {
    expect(series('from 4')).toEqual([
      ['old', [30], [4]],
      ['new', [0, 0, 0, 50], [4, 5, 6, 7]],
    ]);
    expect(series('to 8')).toEqual([
      ['old', [10, 0, 30, 0, 0, 0], [2, 3, 4, 5, 6, 7]],
      ['new', [50], [7]],
    ]);
  });

  test('is not stretched by a device whose clock was never set', () => {
    const query = `datatable(d:string, t:datetime)['a', datetime(1970-01-01), 'b', datetime(2025-01-01)]
      | make-series n = count() on t step 1s by d | project n`;
    expect(rows(query)).toEqual([[[1]], [[1]]]);
  });
});

test.each([
  ['coalesce(d.t, 1)', -2.5],
  ['coalesce(d.none, 1)', 1],
  ['coalesce(long(null), d.t) * 2', -5],
  ['max_of(d.t, -9)', -2.5],
  ['min_of(9, d.t)', -2.5],
  ['around(-3.25, d.t, 1)', true],
  ['bin(d.t, 2)', -4],
  ['bin_at(d.t, 5, 3)', -7],
])('%s, which Kusto refuses, keeps the fraction', (expression, expected) => {
  expect(rows(`print d = dynamic({"t": -2.5}) | project ${expression}`)).toEqual([[expected]]);
});

test.each([
  ['project pow(x, 3), d[-2], d.a[-1].b, pack_array(x)[0]', 'Column1 d__2 d_a__1_b 0'],
  ['extend pow(x, 3)', 'x d Column1'],
  [
    'summarize gettype(sum(x)), strlen(tostring(max(x))), pow(min(x), 2), abs(avg(x))',
    'type_sum_x strlen_max_x Column1 avg_x',
  ],
  ['mv-expand with_itemindex=x d', 'x d x1'],
])('%s names its columns %s', (operator, names) => {
  const { columns } = run(`datatable(x:real, d:dynamic)[] | ${operator}`);
  expect(columns.map((column) => column.split(':')[0]).join(' ')).toBe(names);
});

test.each([
  ['long', [3, -1, null, null, null]],
  ['real', [3, -1.5, null, null, null]],
  ['bool', [true, null, null, false, null]],
  ['datetime', [null, null, null, null, '2025-02-03T00:00:00Z']],
  ['string', ['3', '-1.5', '7', 'false', '2025-02-03']],
])('to typeof(%s) takes only items of its kind', (type, expected) => {
  const items = `print v = dynamic([3, -1.5, "7", false, "2025-02-03"])`;
  expect(rows(`${items} | mv-expand v to typeof(${type})`).flat()).toEqual(expected);
  expect(rows(`${items} | mv-apply v to typeof(${type}) on (take 9)`).flat()).toEqual(expected);
});

test.each([
  ['totimespan("45")', null],
  ['totimespan(dynamic("1.5"))', null],
  ['totimespan("45s")', '00:00:45'],
  ['time(2)', '2.00:00:00'],
  ['substring("pump", -5, 3)', ''],
  ['substring("pump", -4, 3)', 'pum'],
  ['strcat(hash_md5(""), hash_sha1(long(null)))', ''],
  ['sign(real(null))', 0],
  ['gettype(-toint(9))', 'int'],
  ['7 == "7" and 2.5 != "2" and 7 in ("6", "7")', true],
  ['0s == 0 and 1tick != 0', true],
  ['(1 + 2).tostring()', '3'],
  ['dynamic({"a": "2.5"}).a.todouble() * 2', 5],
  ['dynamic({"tostring": 1}).tostring', 1],
  ['datetime(7:05:30)', '2025-06-15T07:05:30Z'],
])('%s is %j', (expression, expected) => {
  expect(value(expression)).toEqual(expected);
});

test.each([
  ['print 7 == "seven"', 'cannot be compared'],
  ['print 5s == 5', 'cannot be compared'],
  ['print datetime(25:00)', 'not a valid'],
  ['datatable(n:long)["seven"]', 'The column is a long'],
])('%s is refused', (query, reason) => {
  expect(() => run(query)).toThrow(reason);
});

test('a datatable reads numbers and bools in quotes', () => {
  expect(rows('datatable(i:int, r:real, b:bool, n:long)["4", "0.5", "true", ""]')).toEqual([[4, 0.5, true, null]]);
});

test('an integer can be the default of prev and next', () => {
  const query = `print t = datetime(2025-01-01), d = 1h, s = "a" | serialize | project prev(t, 1, 0), next(d, 1, 0), next(s, 1, 0)`;
  expect(rows(query)).toEqual([['0001-01-01T00:00:00Z', '00:00:00', '0']]);
});

test('row_rank is the dense rank', () => {
  expect(rows('datatable(v:long)[5, 5, 8] | serialize | project row_rank(v)').flat()).toEqual([1, 1, 2]);
});

test('pivot groups by a dynamic column', () => {
  const query = `datatable(tags:dynamic, site:long, metric:string, v:long)
    [dynamic([1]), 1, 'a', 2, dynamic([1]), 1, 'b', 3, dynamic("[1]"), 1, 'a', 4] | evaluate pivot(metric, max(v))`;
  expect(rows(query)).toEqual([
    [[1], 1, 2, 3],
    ['[1]', 1, 4, null],
  ]);
});

test("a subquery inside partition sees each partition's key", () => {
  const query = `let limits = datatable(kind:string, most:long)['fan', 3, 'pump', 9];
    datatable(n:long, device:string)[1, 'pump', 2, 'fan', 3, 'pump']
    | partition hint.strategy=legacy by device (extend most = toscalar(limits | where kind == device | project most))`;
  expect(rows(query)).toEqual([
    [1, 'pump', 9],
    [3, 'pump', 9],
    [2, 'fan', 3],
  ]);
});

// The first is from Kusto's reference. LaurieRhodes/gokql (MIT) recorded the others from Kusto's emulator.
test.each([
  ['hash_many("Hello", "World")', '-1440138333540407281'],
  ['hash_combine(0, 1)', '9149743492299042081'],
  ['hash_combine(1, 0, 0)', '-2395191394221995529'],
  ['hash_combine(-1, 0)', '-6875344816673646571'],
  ['hash_many("a")', '-3292477735350538661'],
  ['hash_many(1.5, datetime(2020-01-01), true)', '-2622814692848377411'],
  ['hash_many("x", int(null))', '348436909733910324'],
  ['hash(int(-1))', '9185342943168159635'],
  ['hash(int(1), 100)', '97'],
  ['hash("", 100)', '63'],
  ['hash(guid(01020304-0506-0708-090a-0b0c0d0e0f10))', '-8156725653505464669'],
])('%s is %s', (expression, expected) => {
  expect(value(`tostring(${expression})`)).toBe(expected);
});

test('a text equals a constant whole number by its digits, and has no order beside one', () => {
  const codes = `datatable(Code:string)['0', '00', '7', 'ok', '']`;
  expect(rows(`${codes} | where Code == 0`)).toEqual([['0']]);
  expect(rows(`${codes} | where 0 != Code`).flat()).toEqual(['00', '7', 'ok', '']);
  expect(rows(`${codes} | where Code in (7, 0)`).flat()).toEqual(['0', '7']);
  expect(rows(`${codes} | where Code in (1, 2, 3, 4, 5, 6, 7, 8, 9, 0)`).flat()).toEqual(['0', '7']);
  expect(() => rows(`${codes} | where Code > 0`)).toThrow('cannot be compared');
  expect(() => rows(`${codes} | where Code == strlen(Code)`)).toThrow('cannot be compared');
});

test('database().F() calls the stored function, with arguments from where it stands', async () => {
  const { apply, rows: objects } = database();
  await apply(
    '.create function Upto(n: long) { range x from 1 to n step 1 }',
    '.create function Twice(n: long) { n * 2 }',
  );
  const hiding = 'let Upto = (n: long) { 0 }; let Twice = (n: long) { 0 }; let two = 2;';
  expect(await objects(`${hiding} database("a").Upto(two) | project y = database("a").Twice(x)`)).toEqual([
    { y: 2 },
    { y: 4 },
  ]);
  await expect(objects('let Own = () { print 1 }; database("a").Own()')).rejects.toThrow(
    "Unknown tabular function 'Own'",
  );
  await expect(objects('print database("a").strlen("b")')).rejects.toThrow("Unknown stored function 'strlen'");
  await expect(objects('cluster("c").database("a").Upto(1)')).rejects.toThrow('not supported');
});
