import { expect, test } from 'vitest';
import { checkProject } from '../../src/project/check.js';
import { Engine } from '../../src/runtime/engine.js';
import { checkDashboards, dashboardsOf } from '../../src/server/console/dashboards.js';
import { projectOf } from '../project/support.js';

const project = (keys: object) =>
  projectOf({
    'schema.kql': '.create table T (At: datetime, Id: string)',
    'edgehouse.yaml': JSON.stringify({ dashboards: [{ title: 'D', tiles: [], ...keys }] }),
  });
const check = async (keys: object) => checkProject(new Engine(), project(keys), [checkDashboards]);

test('a tile declares only what it uses, also through base queries', () => {
  const [{ pages }] = dashboardsOf(
    project({
      parameters: [{ name: '_id' }, { name: '_unused' }],
      baseQueries: { One: 'Recent | where Id == _id', Recent: 'T | where At > _startTime', T: 'T | take 9' },
      tiles: [{ query: 'One // _unused' }, { query: 'let _id = "_unused"; print _id' }],
    }).config,
  );
  const [first, second] = pages[0].tiles.map(({ query }) => query);
  expect(first?.declaration).toBe('declare query_parameters(_startTime:datetime, _id:string);\n');
  expect(first?.text.match(/(?<=let )\w+/g)).toEqual(['T', 'Recent', 'One']);
  expect(second?.parameters).toEqual([]);
});

test.each([
  [{ baseQueries: { A: 'T' }, tiles: [{ query: 'A\n| where Di == 1' }] }, /Unknown column 'Di'.*line 2, column 9/s],
  [{ baseQueries: { A: 'B', B: 'A' } }, 'A → B → A'],
  [{ parameters: [{ name: '_a', query: 'Nothing' }] }, "'Nothing'"],
  [{ parameters: [{ name: '_startTime' }] }, "Another parameter or base query is named '_startTime'"],
  [{ parameters: [{ name: '_n', type: 'long', values: ['many'] }] }, "'many' is not a long"],
  [{ parameters: [{ name: 'a:string); print 1 //' }] }, 'A name has letters'],
  [{ tiles: [{ markdown: 'x', at: [10, 1], width: 4 }] }, "past the page's 12 columns"],
  [{ tiles: [{ title: 'Empty' }] }, "exactly one of 'query' and 'markdown'"],
])('%j is refused', async (keys, reason) => {
  await expect(check(keys)).rejects.toThrow(reason);
});

test("a draft's mistakes are warnings", async () => {
  expect(await check({ draft: true, tiles: [{ query: 'Nothing' }] })).toEqual([
    expect.stringMatching(/^edgehouse.yaml:1:.*'Nothing'/),
  ]);
});
