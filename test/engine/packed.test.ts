import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rowsOf } from '../../src/columns/batch.js';
import { BatchBuilder } from '../../src/columns/builder.js';
import { ChunkList } from '../../src/engine/database/chunk-list.js';
import { converter } from '../../src/values/convert.js';
import { isArray, isBag } from '../../src/values/value.js';
import { jsonText, KEYS } from '../support/json-texts.js';
import { plain, rows } from '../support/kql.js';

const literal = (text) => `base64_decode_tostring('${Buffer.from(text).toString('base64')}')`;
const tableOf = (texts) =>
  `range i from 0 to ${texts.length - 1} step 1
  | extend s = case(${texts.map((text, index) => `i == ${index}, ${literal(text)}, `).join('')}''), k = tostring(dynamic(${JSON.stringify(KEYS)})[i % ${KEYS.length}])
  | extend d = parse_json(s)`;
const texts = fc.array(jsonText, { minLength: 1, maxLength: 30, size: 'max' });
const parsed = (text) => converter('string', 'dynamic')(String(Buffer.from(text)));

const CASTS = ['tobool', 'toint', 'tolong', 'toreal', 'todecimal', 'tostring', 'todatetime', 'totimespan', 'toguid'];
const PATHS = ['X', 'X.a', 'X[0]', 'X[-1]', 'X.a.b', "X[''][1]", 'X[k]', 'X[i % 3 - 1]', 'X[X[0]]', 'X.b[k].a'];
const EXPRESSIONS = [
  ...PATHS.flatMap((path) => [path, `gettype(${path})`, ...CASTS.map((cast) => `${cast}(${path})`)]),
  ...[
    'bag_keys(X)',
    'bag_keys(X.a)[0]',
    'bag_keys(X)[2]',
    'bag_keys(X)[-1]',
    'array_length(X)',
    'array_length(X[0])',
    'isnull(X.a)',
    'isempty(X.b)',
  ],
  ...['coalesce(X.a, X[0], X.b)', 'iff(i % 2 == 0, X, X[0])', 'strlen(tostring(X.a))', 'tostring(X[0]) == k'],
];

test('paths, casts and functions give on packed columns what they give on trees', () => {
  const valuesOf = (table, container) =>
    rows(`${table} | project ${EXPRESSIONS.map((text, index) => `c${index} = ${text.replaceAll('X', container)}`)}`);
  const property = fc.property(texts, (some) => {
    // What a function of trees has just made is not in a column, and so is read as a tree.
    expect(valuesOf(tableOf(some), 'd')).toEqual(valuesOf(tableOf(some), 'pack_array(d)[0]'));
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('parse_json and mv-expand give what a plain parser and a plain loop give', () => {
  const itemsOf = (value) => {
    if (isBag(value)) return Array.from(value, (member) => new Map([member]));
    return isArray(value) ? value : [value];
  };
  const property = fc.property(texts, (some) => {
    const values = some.map(parsed);
    expect(rows(`${tableOf(some)} | project d`)).toEqual(values.map((value) => [plain(value)]));
    expect(rows(`${tableOf(some)} | mv-expand d | project i, d`)).toEqual(
      values.flatMap((value, index) => itemsOf(value).map((item) => [index, plain(item)])),
    );
  });
  fc.assert(property, { seed: 2, numRuns: 60 });
});

test('keys from bag_keys find their members, in order or not', () => {
  const property = fc.property(texts, fc.constantFrom('bag_keys(d)', 'array_reverse(bag_keys(d))'), (some, keys) => {
    const found = (container) =>
      rows(`${tableOf(some)} | mv-expand key = array_concat(${keys}, pack_array('a', 0)) | project ${container}[key]`);
    expect(found('d')).toEqual(found('pack_array(d)[0]'));
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test('a dynamic compares exactly with an integer, also past 2^53', () => {
  const table = `datatable(d: dynamic)[dynamic(20.5), dynamic(20), dynamic(9007199254740993), dynamic("21"), dynamic([21])]`;
  expect(rows(`${table} | project d > 20, d > int(20), d > 9007199254740992`)).toEqual([
    [true, true, false],
    [false, false, false],
    [true, true, true],
    [true, true, false],
    [null, null, null],
  ]);
});

test('decimals that are equal are one group, zero and minus zero too', () => {
  const table = `datatable(s: string)['0', '-0', '1.50', '1.5']`;
  expect(rows(`${table} | summarize count() by todecimal(s) | project count_`)).toEqual([[2], [2]]);
});

test('a large value that many rows share is held once, and indexed', () => {
  const shared = 'print a = range(1, 100000) | mv-expand i = range(0, 99999) to typeof(long)';
  expect(
    rows(
      `${shared} | extend b = iff(i >= 0, a, dynamic(null)) | sort by i | summarize sum(tolong(b[i])), max(array_length(b))`,
    ),
  ).toEqual([[5_000_050_000, 100_000]]);
});

test('a long key is looked for in a small bag, however near the end of its buffer that lies', () => {
  const key = 'k'.repeat(120);
  for (let padding = 0; padding < 300; padding += 20) {
    const bags = `datatable(d: dynamic, k: string) [
      dynamic({"${key}": "${'x'.repeat(padding)}"}), '${key}', dynamic({"a": 1}), '${key}']`;
    expect(rows(`${bags} | project strlen(tostring(d[k])), bag_keys(d)`)).toEqual([
      [padding, [key]],
      [0, ['a']],
    ]);
  }
});

test('parse_json keeps a text whose many brackets are never closed', () => {
  const texts = "range x from 1 to 127 step 1 | extend s = strcat(strrep('[', 128 - x), 1)";
  expect(rows(`${texts} | summarize countif(tostring(parse_json(s)) == s)`)).toEqual([[127]]);
});

describe('a table', () => {
  const fields = [{ id: 0, name: 'Name', type: 'string' }];
  const moment = { now: 0n, uptime: 0n };

  function filled(rowCount, nameOf) {
    const list = new ChunkList(fields);
    const batch = new BatchBuilder(fields);
    for (let row = 0; row < rowCount; row++) {
      batch.appendValues([nameOf(row)]);
      if (batch.length < 4096) continue;
      list.append(batch, moment);
      batch.clear();
    }
    return list;
  }

  test('keeps the names of 200,000 devices that report in turn as codes', () => {
    const { chunks } = filled(12 * 65_536, (row) => `a device with the number ${row % 200_000}`);
    expect(chunks.at(-1).summary.byteLength).toBe(4 * 65_536);
    expect(chunks.at(-1).read().column(0).dictionary.size).toBe(200_001);
    expect(rowsOf(chunks.at(-1).read(), fields)[0]).toEqual([`a device with the number ${(11 * 65_536) % 200_000}`]);
  });

  test('lets go of an id that the few rows of one message share', () => {
    const { chunks } = filled(4 * 65_536, (row) => `a message with the number ${row >> 2}`);
    expect(chunks.map((chunk) => chunk.read().column(0).dictionary.size)).toEqual(new Array(4).fill(16_385));
  });

  test('lets go of ids that never come again, chunk by chunk', () => {
    const { chunks, tail } = filled(4 * 65_536, (row) => `a message with the number ${row}`);
    expect(chunks.map((chunk) => chunk.read().column(0).dictionary.size)).toEqual(new Array(4).fill(65_537));
    expect(tail.column(0).dictionary.size).toBe(1);
  });
});
