import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { EMPTY_CATALOG } from '../../src/engine/binder/catalog.js';
import { finish } from '../../src/engine/plan/plan.js';
import { Run } from '../../src/engine/plan/run.js';
import { prepareQuery, resultsOf } from '../../src/engine/query.js';
import { quoteString } from '../../src/parser/quote.js';
import { NOW, plainTable, rows, run, value } from '../support/kql.js';

const GUID = '0f8fad5b-d9cb-469f-a165-70867728950e';

describe('strings inside a dynamic', () => {
  test.each([
    ['2025-03-01T10:00:00Z', 'datetime'],
    ['2025-03-01T10:00:00.25+02:00', 'datetime'],
    ['2025-13-01T10:00:00Z', 'string'],
    ['2025-03-01', 'string'],
    [GUID, 'guid'],
    [GUID.replaceAll('-', ''), 'string'],
    ['12', 'string'],
  ])('%s is a %s', (text, type) => {
    expect(value(`gettype(parse_json('"${text}"'))`)).toBe(type);
  });

  test('bag_unpack gives them their types, and mixed ones none', () => {
    const bags = `dynamic({"at": "2025-03-01T12:00:00+02:00", "id": "${GUID}", "note": "2025-03-01T10:00:00Z"}),
      dynamic({"note": "late"})`;
    expect(run(`datatable(b:dynamic)[${bags}] | evaluate bag_unpack(b)`)).toEqual({
      columns: ['at:datetime', 'id:guid', 'note:dynamic'],
      rows: [
        ['2025-03-01T10:00:00Z', GUID, '2025-03-01T10:00:00Z'],
        [null, null, 'late'],
      ],
    });
  });
});

describe('statements', () => {
  test('the names that as gives hold in later statements', () => {
    const text = `let B = range x from 1 to 5 step 1;
      B | where x > 1 | as A | where x > 3 | as B | count; A | count; B | count`;
    const query = prepareQuery({ text }, { catalog: EMPTY_CATALOG });
    const results = finish(resultsOf(query, new Run(NOW, seededRandom(1))));
    expect(results.map((result) => plainTable(result).rows)).toEqual([[[2]], [[4]], [[2]]]);
  });

  test.each(['query_now = datetime(2020-01-01)', 'query_take_max_records = 1', 'query_datetimescope_column = "t"'])(
    'set %s is refused, since it would change the answer',
    (option) => expect(() => run(`set ${option}; print 1`)).toThrow(/The option 'query_\w+' is not supported/),
  );

  test('a parameter takes a time written as a string', () => {
    expect(rows('let f = (t:datetime, d:timespan) { t + d }; print f("2025-03-01", "01:00:00")')).toEqual([
      ['2025-03-01T01:00:00Z'],
    ]);
  });
});

test('scan assigns to a column of its input', () => {
  const query = `datatable(Level:long, Site:string)[4, "a", long(null), "b", 7, "c", long(null), "d"]
    | scan declare (Filled:bool) with (step s: true => Level = coalesce(Level, s.Level), Filled = isnull(Level);)`;
  expect(run(query)).toEqual({
    columns: ['Level:long', 'Site:string', 'Filled:bool'],
    rows: [
      [4, 'a', false],
      [4, 'b', true],
      [7, 'c', false],
      [7, 'd', true],
    ],
  });
});

test.each([
  ['datetime() == now() and datetime(now) == now()', true],
  ['extract("[0-9]+", 0, "T=21", typeof(Long))', 21],
  ['extract("(a)|(b)", 1, "b", typeof(long))', null],
  ['extract("(a)", 2, "a")', ''],
  ['extract("(a)", -1, "a")', ''],
  ['extract("é(.)(.)", 2, "aé😀ü")', 'ü'],
  ['todate("2025-03-01")', '2025-03-01T00:00:00Z'],
  [`toguid(dynamic("${GUID}"))`, GUID],
  [`toguid("${GUID.slice(0, -1)}")`, null],
])('%s', (expression, expected) => expect(value(expression)).toEqual(expected));

test('treepath and repeat are named after their argument', () => {
  expect(run('print b = dynamic([1]) | project treepath(b), repeat(b, 2)').columns).toEqual([
    'tree_b:dynamic',
    'repeat_b:dynamic',
  ]);
});

test('an element of an array that has no name is named after its index', () => {
  expect(run('print 1 | project split("a/b", "/")[-1]').columns).toEqual(['_1:dynamic']);
});

test('a misspelt plugin is told the plugins', () => {
  expect(() => run('print b = dynamic({}) | evaluate bag_unpak(b)')).toThrow('The plugins are bag_unpack');
});

test('ctukey scores 1.5 at the same place in a normal distribution as tukey does', () => {
  // With 101 points, the one at index p is percentile p. 1.2816 and 2.698 are the standard scores of 90 and the fence.
  const points = Array.from({ length: 101 }, (_, index) => ((index - 50) / 40) * 1.2815516);
  const scores = value(`series_outliers(dynamic([${points.with(0, -2.697959).with(100, 2.697959)}]))`);
  expect(scores[0]).toBeCloseTo(-1.5, 5);
  expect(scores[100]).toBeCloseTo(1.5, 5);
});

test('parse_csv reads valid records as a CSV library does', () => {
  const field = fc.string({ unit: fc.constantFrom('a', ' ', ',', '"', '\n'), maxLength: 4 });
  fc.assert(
    fc.property(fc.array(field, { minLength: 2, maxLength: 4 }), (fields) => {
      const record = fields.map((text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join(',');
      expect(value(`parse_csv(${quoteString(`${record}\nnext`)})`)).toEqual(parse(record)[0]);
    }),
    { seed: 5, numRuns: 200 },
  );
});
