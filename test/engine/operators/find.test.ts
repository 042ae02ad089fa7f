import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../../src/core/random.js';
import { EMPTY_CATALOG } from '../../../src/engine/binder/catalog.js';
import { finish } from '../../../src/engine/plan/plan.js';
import { Run } from '../../../src/engine/plan/run.js';
import { prepareQuery, resultsOf } from '../../../src/engine/query.js';
import { NOW, plainTable, rows, run } from '../../support/kql.js';

const TABLES = `let Pumps = view() { datatable(Site:string, Id:long, Flow:real)['north', 1, 2.5, 'south', 2, 9.0] };
  let Fans = view() { datatable(Site:string, Id:string, Note:string)['north', 'f1', 'loud', 'east', 'f2', 'to the south'] };`;

describe('find', () => {
  test('looks for a term in every table, shows what they share and packs the rest', () => {
    expect(run(`${TABLES} find "south"`)).toEqual({
      columns: ['source_:string', 'Site:string', 'pack_:dynamic'],
      rows: [
        ['Pumps', 'south', { Id: 2, Flow: 9 }],
        ['Fans', 'east', { Id: 'f2', Note: 'to the south' }],
      ],
    });
  });

  test('leaves out a table with none of the columns, and then has nothing to pack', () => {
    expect(run(`${TABLES} find withsource=From in (Pumps, Fans) where Flow > 5 project-smart`)).toEqual({
      columns: ['From:string', 'Site:string', 'Id:long', 'Flow:real'],
      rows: [['Pumps', 'south', 2, 9]],
    });
  });

  test('shows each column of the predicate, before the bag', () => {
    expect(run(`${TABLES} find Flow > 5 or Note == "loud"`)).toEqual({
      columns: ['source_:string', 'Site:string', 'Flow:real', 'Note:string', 'pack_:dynamic'],
      rows: [
        ['Pumps', 'south', 9, '', { Id: 2 }],
        ['Fans', 'north', null, 'loud', { Id: 'f1' }],
      ],
    });
  });

  test.each(['pack_all()', 'pack(*)'])('projects, converts and packs with %s', (pack) => {
    expect(rows(`${TABLES} find where Site == "north" project Id:string, Note, ${pack} | sort by Id asc`)).toEqual([
      ['Pumps', '1', '', { Site: 'north', Flow: 2.5 }],
      ['Fans', 'f1', 'loud', { Site: 'north' }],
    ]);
  });

  test.each([
    ['find "a" project Id', 'several types'],
    ['find "a" project Sight', "Did you mean 'Site'?"],
    ['find Flo > 1', "Did you mean 'Flow'?"],
    ['Pumps | find "a"', 'find starts a query'],
  ])('%s is refused', (query, reason) => {
    expect(() => run(TABLES + query)).toThrow(reason);
  });

  test('is still a name', () => {
    expect(rows('let find = 2; print fork = find + 1, pack = pack("a", find)')).toEqual([[3, { a: 2 }]]);
  });
});

describe('fork', () => {
  const resultsFor = (text: string) =>
    finish(resultsOf(prepareQuery({ text }, { catalog: EMPTY_CATALOG }), new Run(NOW, seededRandom(1))));

  test('gives a result for each leg', () => {
    const results = resultsFor(
      `${TABLES} Pumps | fork Total = (count) (where Id == 2 | project Site | as Second) (project Id | render table)`,
    );
    expect(results.map((result) => [result.name, result.visualization?.kind, plainTable(result).rows])).toEqual([
      ['Total', undefined, [[2]]],
      ['Second', undefined, [['south']]],
      [undefined, 'table', [[1], [2]]],
    ]);
  });

  test('gives each leg the same sample', () => {
    const [first, second] = resultsFor('range x from 1 to 999 step 1 | sample 5 | fork (project x) (project x)');
    expect(plainTable(first)).toEqual(plainTable(second));
  });

  test('must come last', () => {
    expect(() => run('print 1 | fork (count) (count) | count')).toThrow('last operator');
  });
});

test('project-by-names takes names, patterns and arrays, in their order', () => {
  const query = `${TABLES} Pumps | project-by-names "Fl*", "Gone", column_names_of(Fans), "Flow"`;
  expect(run(query).columns).toEqual(['Flow:real', 'Site:string', 'Id:long']);
});

test('bin_auto takes its size from the query, also inside a function', () => {
  const query = 'let f = (t:datetime) { bin_auto(t) }; print f(datetime(2025-01-01 10:47))';
  expect(rows(`set query_bin_auto_size = 15m; ${query}`)).toEqual([['2025-01-01T10:45:00Z']]);
  expect(() => run(query)).toThrow('set query_bin_auto_size');
});
