import { describe, expect, it } from 'vitest';
import { mapPointsOf } from '../../src/console/charts/map-points.js';
import { continuityOf } from '../../src/console/charts/runs.js';
import { chartDataOf, MAX_SERIES } from '../../src/console/charts/series.js';
import { shortLabels } from '../../src/console/charts/short-labels.js';
import { pieDataOf } from '../../src/console/charts/slices.js';
import { spanOf } from '../../src/console/charts/span.js';
import { stacked } from '../../src/console/charts/stack.js';
import { namesDefinedIn } from '../../src/console/editor/names.js';
import { compactText, numberText, timespanText } from '../../src/console/format.js';
import { layOut } from '../../src/console/pages/pipeline/layout.js';
import { valuesQuery } from '../../src/console/pages/rules/history-query.js';
import { sentenceOf } from '../../src/console/pages/rules/sentence.js';
import { sortedRows } from '../../src/console/results/sort.js';
import { rows as rowsOf } from '../support/kql.js';

// Browsers have it, and Node 20 does not.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const [index, item] of [...items].entries())
    groups.set(keyOf(item, index), [...(groups.get(keyOf(item, index)) ?? []), item]);
  return groups;
};

function result(schema: string, rows: unknown[][], visualization = {}) {
  const columns = schema.split(' ').map((column) => ({ name: column.split(':')[0], type: column.split(':')[1] }));
  return { columns, rows, visualization } as never;
}

const [FIRST, SECOND] = ['1970-01-01T00:00:01Z', '1970-01-01T00:00:02Z'];

describe('a chart', () => {
  it('has a series for each text, in order of time, with gaps', () => {
    const rows = [
      ['b', SECOND, 3],
      ['a', FIRST, 1],
      ['a', SECOND, 'NaN'],
    ];
    expect(chartDataOf(result('D:string T:datetime V:real', rows), false)).toMatchObject({
      axis: 'time',
      xs: [1000, 2000],
      series: [
        { name: 'a', values: [1, null] },
        { name: 'b', values: [null, 3] },
      ],
    });
  });

  it('keeps rows of the same x apart', () => {
    const { xs, series } = chartDataOf(
      result('X:long Y:long', [
        [1, 5],
        [1, 7],
      ]),
      false,
    );
    expect([xs, series[0].values]).toEqual([
      [1, 1],
      [5, 7],
    ]);
  });

  it('unpacks make-series, and follows the columns that render names', () => {
    const packed = result(
      'A:dynamic B:dynamic T:dynamic',
      [
        [
          [1, 2],
          [3, null],
          [FIRST, SECOND],
        ],
      ],
      { XColumn: 'T', YColumns: 'B' },
    );
    expect(chartDataOf(packed, false)).toMatchObject({ xs: [1000, 2000], series: [{ name: 'B', values: [3, null] }] });
  });

  it('has axes that are wide enough for ticks', () => {
    expect([spanOf([0, 9]), spanOf([0, 9], 2), spanOf([3, 3])]).toEqual([
      [0, 9],
      [2, 9],
      [2, 4],
    ]);
    expect([spanOf([0, 9], 5, 5), spanOf([0, 9], 20), spanOf([0, 9], undefined, -5)]).toEqual([
      [5, 6],
      [20, 21],
      [-6, -5],
    ]);
    for (const ends of [
      [0.3, 0.1 + 0.2],
      [1e15, 1e15 + 0.25],
      [1e19, 1e19],
    ]) {
      const [from, to] = spanOf(ends);
      expect(from + (to - from) / 1000).toBeGreaterThan(from);
    }
  });

  it('accumulates in order of x', () => {
    const given = result(
      'X:long Y:long',
      [
        [3, 4],
        [1, 1],
        [2, null],
      ],
      { Accumulate: true },
    );
    expect(chartDataOf(given, false).series[0].values).toEqual([1, null, 5]);
  });

  it('stacks values and shares, and nothing below zero', () => {
    const dataOf = (rows: unknown[][]) => chartDataOf(result('X:string A:long B:long', rows), true);
    const data = dataOf([
      ['a', 1, 3],
      ['b', null, 2],
      ['c', 0, 0],
    ]);
    expect(stacked(data, false)).toMatchObject({
      series: data.series.map(({ name, values }) => ({ name, values, runs: [[0, 2]] })),
      tops: [
        [4, 2, 0],
        [3, 2, 0],
      ],
    });
    expect(stacked(data, true)).toMatchObject({
      series: [{ name: 'A (%)', values: [25, null, 0] }, { values: [75, 100, 0] }],
      tops: [
        [100, 100, 0],
        [75, 100, 0],
      ],
    });
    expect(() => stacked(dataOf([['a', 1, -1]]), false)).toThrow('below zero');
  });

  it.each([
    [
      'a null',
      [0, 1, 2, 3],
      [1, null, 1, 1],
      [
        [0, 0],
        [2, 3],
      ],
      true,
    ],
    [
      'a missing bin',
      [0, 10, 20, 40, 50],
      [1, 1, 1, 1, 1],
      [
        [0, 2],
        [3, 4],
      ],
      true,
    ],
    [
      'a long silence, but not jitter',
      [0, 9, 21, 30, 55, 200],
      [1, 1, 1, 1, 1, 1],
      [
        [0, 4],
        [5, 5],
      ],
      true,
    ],
    ['its end, but not the times of others', [0, 1, 2, 3, 9], [1, undefined, 1, undefined, undefined], [[0, 2]], false],
  ])('breaks a line at %s', (_, xs, values, runs, isCurrent) => {
    expect(continuityOf(xs, values, true)).toEqual({ runs, isCurrent });
  });

  it('counts every row in a pie, however many names there are', () => {
    const rows = Array.from({ length: 100 }, (_, index) => ['north', `d${index}`, 1, 50]);
    const { slices } = pieDataOf(result('Site:string D:string A:long B:long', rows));
    expect([slices[0], slices.at(-1)]).toEqual([
      { name: 'north · d0', size: 1 },
      { name: '93 others', size: 93, isRest: true },
    ]);
  });

  it('cuts long labels so that they still differ', () => {
    const pad = 'x'.repeat(20);
    for (const labels of [
      [`a${pad}`, `b${pad}`],
      [`${pad}1`, `${pad}2`, 'short'],
      [`${pad}1${pad}`, `${pad}2${pad}`],
      [`a${pad}1${pad}`, `a${pad}2${pad}`, `b${pad}1${pad}`],
    ]) {
      const short = shortLabels(labels);
      expect([new Set(short).size, short.filter(({ length }) => length > 13)]).toEqual([labels.length, []]);
    }
  });

  it('says what it leaves out', () => {
    const rows = Array.from({ length: 30 }, (_, index) => [FIRST, `d${index}`, index]);
    const { series, notes } = chartDataOf(result('T:datetime D:string V:long', rows), false);
    expect([series.length, ...notes]).toEqual([MAX_SERIES, 'Only the first 24 of 30 series are drawn.']);
    expect(() => stacked(chartDataOf(result('T:datetime D:string V:long', rows), false), false)).toThrow('24 series');
    expect(
      chartDataOf(
        result('X:long Y:real', [
          [null, 1],
          [1, 'Infinity'],
          [2, '-Infinity'],
        ]),
        false,
      ).notes,
    ).toEqual(['Left out: 1 row with no x.', 'Left out: 2 infinite values.']);
    expect(
      mapPointsOf(
        result('X:real Y:real', [
          [10, 60],
          [null, 60],
          [10, 95],
        ]),
        {},
      ).note,
    ).toBe('1 of 3 rows are drawn.');
    expect(() => chartDataOf(result('D:string', [['a']]), true)).toThrow('column of numbers');
  });
});

it('writes every digit of a long, and no run of zeros', () => {
  expect([9223372036854775807n, 1e308, -1.5e-20, 0].map(numberText)).toEqual([
    '9,223,372,036,854,775,807',
    '1E308',
    '-1.5E-20',
    '0',
  ]);
  expect([1.5e19, 25_000].map(compactText)).toEqual(['1.5E19', '25K']);
});

it('rounds no fraction to a whole number, unless it is the noise of floating point', () => {
  expect([0.9996, 99.999, -1234.001, 3 - 4e-16].map(numberText)).toEqual(['0.9996', '99.999', '-1,234.001', '3']);
  expect([0, -90_500, 90_000_000].map(timespanText)).toEqual(['00:00:00', '-00:01:30.5', '1.01:00:00']);
});

it('finds the names that a query defines', () => {
  const text = `let f = (x: long) { x }; range i from 1 to 2 step 1 | where a == "no = 1" // nor = 2
    | extend ['in °C'] = 1, Øl = b =~ 'c' | as Last`;
  expect(namesDefinedIn(text)).toEqual(['f', 'x', 'i', "['in °C']", 'Øl', 'Last']);
});

it.each([
  [{ leavesRange: { low: 0, high: 5, includeLow: false } }, 'V leaves range 0 (excluded) to 5'],
  [{ changes: { from: 'a', to: 'b' } }, 'V changes from a to b'],
  [{ firstSeen: true as const }, 'D is first seen'],
])('reads %j as a sentence', (when, sentence) => {
  expect(sentenceOf({ name: 'r', table: 'T', splitColumn: 'D', property: 'V', when })).toBe(sentence);
});

describe('sorting', () => {
  it.each([
    ['long', [-1, 2, 10, 9007199254740992n, 9007199254740993n, null]],
    ['datetime', [FIRST, '1970-01-01T00:00:01.0000001Z', SECOND, null]],
    ['timespan', ['-00:00:01', '09:00:00', '1.00:00:00', null]],
    ['dynamic', [-1, 2, 10, 9007199254740993n, '1', 'a', null]],
    ['decimal', ['9.5', '10.25', null]],
  ])('goes by the value of a %s', (type, values) => {
    const shuffled = result(
      `V:${type}`,
      values.toReversed().map((value) => [value]),
    );
    expect(sortedRows(shuffled, { column: 0, isDescending: false }).flat()).toEqual(values);
  });
});

it("takes an object's name as text in the query of its history", () => {
  const object = '" or true //';
  const columns = [
    { name: 'the device', type: 'string' },
    { name: 'in °C', type: 'int' },
  ] as const;
  const rule = {
    name: 'r',
    table: 'T',
    splitColumn: 'the device',
    timeColumn: 'At',
    property: 'in °C',
    where: 'true // all',
  };
  const table = `datatable(['the device']: string, ['in °C']: int) ['${object}', 1, 'other', 2] | extend At = now()`;
  expect(rowsOf(`let T = ${table};\n${valuesQuery(rule, columns, object)}`).map((row) => row[1])).toEqual([1]);
});

it('lays the pipeline out with no node on an edge that passes it', () => {
  const node = (id: string, kind: string, ...inputs: string[]) => ({ id, kind, name: id, detail: '', inputs });
  const placed = layOut([node('T', 'table'), node('V', 'view', 'T'), node('R', 'rule', 'T')] as never);
  expect(['T', 'V', 'R'].map((id) => placed.get(id)?.column)).toEqual([0, 1, 2]);
  expect(Math.abs(Number(placed.get('V')?.row) - Number(placed.get('T')?.row))).toBeGreaterThan(0.5);
});
