// Long batches take loops of their own: the sieve, picked rows, groups by code and runs of times.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { slice } from '../../../src/columns/batch.js';
import { BatchBuilder } from '../../../src/columns/builder.js';
import { Sieve } from '../../../src/columns/sieve.js';
import { seededRandom } from '../../../src/core/random.js';
import { NOW, run } from '../../support/kql.js';
import { prepared, source, withTables } from './support.js';

const LENGTH = 8192 + 2501;
const SECOND = 10_000_000n;
const [MIN, MAX] = [-(2n ** 63n), 2n ** 63n - 1n];
const LONGS = [MIN, MIN + 1n, -(2n ** 32n), -1n, 0n, 1n, 2n ** 31n, 2n ** 32n, MAX - 1n, MAX, null];
const INTS = [-(2 ** 31), -1, 0, 1, 2 ** 31 - 1, null];
const REALS = [-Infinity, -Number.MAX_VALUE, -1, -5e-324, -0, 0, 5e-324, 1, 1 + 2 ** -52, Infinity, Number.NaN, null];

const random = seededRandom(5);
const pick = (values) => values[Math.floor(random() * values.length)];
const rows = Array.from({ length: LENGTH }, (_, id) => [
  BigInt(id),
  pick(LONGS),
  pick(INTS),
  pick(REALS),
  // New devices keep coming, and only the later rows have nulls.
  id % 501 === 0 ? '' : `d${Math.floor(random() * (5 + id / 400))}`,
  id > 9000 && id % 7 === 0 ? null : Math.floor(random() * 2000) / 7 - 100,
  BigInt(Math.floor(random() * 9) - 4),
  NOW + BigInt(id % 3001 === 17 ? id - 5000 : id) * SECOND,
  pick([true, false, null]),
]);
const T = source('id:long, l:long, i:int, r:real, device:string, value:real, small:long, at:datetime, ok:bool', rows);
const Devices = source(
  'device:string, site:string, size:long',
  ['', ...Array.from({ length: 40 }, (_, n) => `d${n}`)].map((name, n) => [
    name,
    `s${n % 3}`,
    n % 4 ? BigInt(n) : null,
  ]),
);

function inBatchesOf(length) {
  const all = BatchBuilder.fromRows(T.schema, rows);
  const batches = [];
  for (let start = 0; start < LENGTH; start += length)
    batches.push(slice(all, start, Math.min(LENGTH, start + length)));
  const snapshot = { lineage: all, length: LENGTH, batches: () => batches };
  return withTables({ T: { schema: T.schema, stamped: false, snapshot: () => snapshot }, Devices });
}

const [long, short] = [inBatchesOf(8192), inBatchesOf(200)];

describe('a range', () => {
  const tests = {
    '<': (left, right) => left < right,
    '<=': (left, right) => left <= right,
    '==': (left, right) => left === right,
    '>=': (left, right) => left >= right,
    '>': (left, right) => left > right,
  };
  const realText = (value) => String(value).replace(/^Inf/, '+Inf').replace('Infinity', 'inf').replace('NaN', 'nan');

  it('is tested by the sieve here', () => expect(Sieve.suits(8192)).toBe(true));

  it.each([
    ['l', 1, LONGS, (value) => `long(${value})`],
    ['i', 2, INTS, (value) => `int(${value})`],
    ['r', 3, REALS, (value) => `real(${realText(value)})`],
  ])('of %s has its exact ends, and no null', (name, place, values, literal) => {
    for (const [operator, holds] of Object.entries(tests)) {
      for (const bound of values) {
        const ids = rows.flatMap((row, id) =>
          bound !== null && row[place] !== null && holds(row[place], bound) ? id : [],
        );
        const query = `T | where ${name} ${operator} ${literal(bound)} | summarize count(), sum(id * id)`;
        expect(run(query, long).rows, query).toEqual([[ids.length, ids.reduce((sum, id) => sum + id * id, 0)]]);
      }
    }
  });
});

describe('long batches give what short ones give', () => {
  const condition = fc.constantFrom(
    ...['device == "d1"', 'device != ""', 'device in ("d0", "d3")', 'device == "none"', 'device startswith "d2"'],
    ...[
      'value > 0',
      '100 >= value',
      'value between (-50 .. 150)',
      'small != 0',
      'small < 3 and small > -4',
      'id < 300',
    ],
    ...['ok', 'not(ok) or r > 0', 'l + small > 0', 'at > now() + 10m', 'strlen(strcat(device, small)) == 3'],
  );
  const step = fc.constantFrom(
    '| extend site = strcat(device, "!"), size = strlen(device)',
    '| parse device with "d" site | extend size = toint(site) | where site != "3"',
    '| join kind=inner Devices on device',
    '| lookup (Devices | take 9) on device',
    '| parse device with "d" size: long | extend site = tostring(small)',
  );
  const aggregate = fc.constantFrom(
    ...[
      'count()',
      'countif(ok)',
      'countif(site == "s1")',
      'sum(l)',
      'sum(i)',
      'sum(size)',
      'sum(value * size)',
      'sum(size + 1)',
      'avg(size + 0.5)',
    ],
    ...['avg(value)', 'avg(small)', 'min(r)', 'max(r)', 'max(small)', 'min(size)', 'max(ok)', 'max(site)', 'min(at)'],
    ...['arg_max(value, id)', 'arg_min(small, id, site)', 'arg_max(device, id)', 'take_any(i)', 'take_any(l, id)'],
    ...['sumif(small, ok)', 'maxif(value, small > 0)', 'stdev(value)'],
  );
  const key = fc.constantFrom('', 'by device', 'by site', 'by toupper(site)', 'by small', 'by site, bin(at, 1h)');
  const timeKey = fc.constantFrom(
    'by bin(at, 20m)',
    'by bin(at, 7s)',
    'by bin_at(at, 1h, now() + 1s)',
    'by startofday(at)',
  );

  it('through filters, joins and aggregates', () => {
    const parts = [fc.array(condition, { maxLength: 3 }), step, fc.array(aggregate, { minLength: 1, maxLength: 3 })];
    const property = fc.property(...parts, fc.oneof(key, timeKey), (conditions, between, aggregates, by) => {
      const where = conditions.length > 0 ? `| where ${conditions.map((each) => `(${each})`).join(' and ')}` : '';
      const query = `T ${where} ${between} | summarize ${aggregates} ${by}`;
      expect(run(query, long).rows, query).toEqual(run(query, short).rows);
    });
    fc.assert(property, { seed: 11, numRuns: 60 });
  });

  it('with more aggregates than one loop takes', () => {
    const query = `T | summarize ${Array.from({ length: 20 }, (_, n) => `sum(id + ${n})`)} by device | take 1`;
    const ids = rows.flatMap((row, id) => (row[4] === '' ? id : []));
    const sums = Array.from({ length: 20 }, (_, n) => ids.reduce((sum, id) => sum + id + n, 0));
    expect(run(query, long).rows).toEqual([['', ...sums]]);
  });
});

it('takes up to a long batch from a table, and passes on no more than a short one', () => {
  const all = BatchBuilder.fromRows(T.schema, [...rows, ...rows, ...rows]);
  const snapshot = { lineage: all, length: all.length, batches: () => [all] };
  const tables = withTables({ T: { schema: T.schema, stamped: false, snapshot: () => snapshot } });
  const wanted = rows.flatMap((row, id) => (row[6] > -4n && row[4] !== 'd1' ? [[id]] : []));
  const query = prepared('T | where small > -4 and device != "d1" | project id', tables);
  expect(query()).toEqual([...wanted, ...wanted, ...wanted]);
});

it('draws one random number for both ends of between', () => {
  const [[count]] = run('T | where id + rand() between (id + 0.4 .. 0.6 + id) | count', long).rows;
  expect(Math.abs(count / LENGTH - 0.2)).toBeLessThan(0.02);
});

it('sorts without asking for the columns that nothing reads', () => {
  const asked = new Set();
  const all = BatchBuilder.fromRows(T.schema, rows.slice(0, 1000));
  const column = (index) => asked.add(index) && all.column(index);
  const snapshot = { lineage: all, length: 1000, batches: () => [{ length: 1000, column }] };
  const tables = withTables({ T: { schema: T.schema, stamped: false, snapshot: () => snapshot } });
  expect(run('T | top 2 by id | project device', tables).rows).toEqual([[rows[999][4]], [rows[998][4]]]);
  expect([...asked].sort()).toEqual([0, 4]);
});
