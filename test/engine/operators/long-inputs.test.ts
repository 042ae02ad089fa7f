// Long inputs take ways of their own: the radix sort, blanks for unread columns, and skipping repeated values.
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { BatchBuilder } from '../../../src/columns/builder.js';
import { CodeMemo } from '../../../src/columns/per-dictionary.js';
import { seededRandom } from '../../../src/core/random.js';
import { compileOrdering, mergeSortedRows } from '../../../src/engine/operators/ordering.js';
import { radixSortedRows, suitsRadixSort } from '../../../src/engine/operators/radix-sort.js';
import { finish } from '../../../src/engine/plan/plan.js';
import { Decimal } from '../../../src/values/decimal.js';
import { NOW, run } from '../../support/kql.js';
import { prepared, source, withTables } from './support.js';

const LENGTH = 16_384 + 700;
const random = seededRandom(9);
const pick = (values) => () => values[Math.floor(random() * values.length)];

const COLUMNS = [
  ['bool', pick([true, false, null])],
  ['int', pick([-(2 ** 31), -1, 0, 1, 2048, 2 ** 31 - 1, null])],
  ['long', pick([-(2n ** 63n), -(2n ** 32n), -1n, 0n, 1n, 2n ** 31n, 2n ** 32n, 2n ** 63n - 1n, null])],
  ['long', () => BigInt(Math.floor(random() * 5000)) << 21n],
  ['real', pick([-Infinity, -1 - 2 ** -52, -1, -5e-324, -0, 0, 5e-324, 1, 1 + 2 ** -52, Infinity, Number.NaN, null])],
  ['real', () => random() * 200 - 100],
  ['string', pick(['', 'a', 'B', 'ab', 'å', '\u{1f6b2}', '\uffff', 'a'.repeat(300)])],
  ['string', () => `d${Math.floor(random() * 3000)}`],
  ['decimal', pick([null, ...['-1.5', '-0', '0', '1.0', '1.00', '10', '9'].map((text) => new Decimal(text))])],
  ['datetime', (row) => NOW + BigInt(row >> 2) * 10_000n],
  // In order, but for the first row of the sort's second block.
  ['datetime', (row) => NOW + BigInt(row === 16_384 ? 0 : row)],
  ['timespan', () => 7n],
];
const schema = COLUMNS.map(([type]) => ({ name: '', type }));
const all = BatchBuilder.fromRows(
  schema,
  Array.from({ length: LENGTH }, (_, row) => COLUMNS.map(([, make]) => make(row))),
);

describe('the radix sort', () => {
  const expectSameOrder = (keys) => {
    const typed = keys.map((key) => ({ ...key, type: schema[key.column].type }));
    expect(suitsRadixSort(all, typed)).toBe(true);
    const [found, wanted] = [radixSortedRows(all, typed), mergeSortedRows(all, compileOrdering(typed))].map(finish);
    expect(found.findIndex((row, place) => row !== wanted[place])).toBe(-1);
  };

  it.each(schema.map(({ type }, column) => [type, column]))('orders a %s as the merge sort does (%i)', (_, column) => {
    for (const descending of [false, true])
      for (const nullsFirst of [false, true]) expectSameOrder([{ column, descending, nullsFirst }]);
  });

  it('orders by several keys as the merge sort does', () => {
    const key = fc.record({ column: fc.nat(schema.length - 1), descending: fc.boolean(), nullsFirst: fc.boolean() });
    fc.assert(fc.property(fc.array(key, { minLength: 2, maxLength: 4 }), expectSameOrder), { seed: 3, numRuns: 25 });
  });
});

const rows = Array.from({ length: 6000 }, (_, id) => [
  BigInt(id),
  `d${(id * 7) % 13}`,
  id % 11 === 0 ? null : BigInt((id * id) % 97),
  `${id}`.padEnd(1000, '.'),
]);
const tables = withTables({ T: source('id:long, device:string, value:long, note:string', rows) });

describe('a sort or a window function', () => {
  const SORTED = 'T | sort by device asc, id asc';
  const STEPS = 'extend step = iff(prev(device) == device, value - prev(value), long(null))';
  const ordered = rows.toSorted((left, right) => (left[1] < right[1] ? -1 : Number(left[1] > right[1])));
  const steps = ordered.flatMap(([, device, value], place) => {
    const [, deviceBefore, before] = ordered[place - 1] ?? [];
    return deviceBefore === device && value !== null && before !== null ? Number(value - before) : [];
  });
  const rises = steps.filter((step) => step > 0);

  it.each([
    [`${SORTED} | ${STEPS} | where step > 0 | summarize count(), sum(step)`],
    [`${SORTED} | extend twice = 2 * value | ${STEPS} | sort by step | where step > 0 | summarize count(), sum(step)`],
    [`${SORTED} | ${STEPS} | where step > 0 and next(id, 1, -1) != 0.5 | project step | summarize count(), sum(step)`],
  ])('keeps only the columns that are read: %s', (text) => {
    expect(prepared(text, tables)(2 ** 20)).toEqual([[rises.length, rises.reduce((sum, step) => sum + step)]]);
  });

  it('keeps a column that is read at the very end', () => {
    const text = `${SORTED} | ${STEPS} | where step > 0 | summarize min(strlen(note))`;
    expect(prepared(text, tables)()).toEqual([[1000]]);
    expect(() => prepared(text, tables)(2 ** 20)).toThrow(/memory/);
  });
});

describe('aggregates that ignore repeats', () => {
  it('have each value of each group, in the order of first sight', () => {
    const text = `T | summarize dcount(value), count_distinct(value), dcount_hll(hll(value)), make_set(value),
      dcountif(value, id > 5900) by device`;
    const expected = [...new Set(rows.map(([, device]) => device))].map((device) => {
      const valuesFrom = (first) => [
        ...new Set(
          rows.flatMap(([id, name, value]) => (name === device && id >= first && value !== null ? Number(value) : [])),
        ),
      ];
      const { length } = valuesFrom(0);
      return [device, length, length, length, valuesFrom(0), valuesFrom(5901).length];
    });
    expect(run(text, tables).rows).toEqual(expected);
  });

  it.each(['n * 4294967296', 'n / 8.0', 'datetime(2025-01-01) + n * 1tick', 'bag_pack("a", n)', 'todecimal(n)'])(
    'tell apart the values of %s',
    (value) => {
      const text = `range x from 0 to 4999 step 1 | extend n = x % 300 | summarize array_length(make_set(${value}))`;
      expect(run(text).rows).toEqual([[300]]);
    },
  );

  it.each([
    ['come back after its index was emptied', 'x / 4 % 70000', 70_000],
    ['seldom repeat', 'x % 250000', 250_000],
  ])('count values that %s', (_, value, count) => {
    expect(run(`range x from 0 to 599999 step 1 | summarize count_distinct(${value})`).rows).toEqual([[count]]);
  });
});

describe('a partition', () => {
  it('takes time and memory for its own rows, whatever the size of their dictionary', () => {
    const made = vi.spyOn(CodeMemo.prototype, 'for');
    const text = `range x from 0 to 19999 step 1 | extend id = strcat('m', x), bag = bag_pack('x', x), key = x / 40
      | partition hint.strategy=native by key (summarize arg_max(x, bag) by id | top 2 by x)
      | summarize count(), dcount(id), sum(tolong(bag.x) - x)`;
    expect(run(text).rows).toEqual([[1000, 1000, 0]]);
    const memosOfAll = new Set(made.mock.contexts.filter((_, call) => made.mock.calls[call][0].size > 10_000));
    made.mockRestore();
    expect(memosOfAll.size).toBeLessThan(10);
  });
});
