import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, useCli } from '../support/cli.js';

const { run } = useCli();

const SCRIPT = '.create-merge table Readings (Celsius:real)';
const DASHBOARD = JSON.stringify({
  title: '../../Ovens',
  tiles: [
    { title: 'Rows\x1b[2J', visualType: 'heatmap', query: 'Readings', layout: { x: 0, y: 0, width: 6, height: 3 } },
  ],
});

test('import writes a project that passes check, and will not write over it', async () => {
  const from = folderWith({
    'A.KQLDatabase/DatabaseSchema.kql': SCRIPT,
    'B.KQLDashboard/RealTimeDashboard.json': DASHBOARD,
  });
  const directory = join(folderWith(), 'new');
  const { code, stderr } = await run(['import', from, directory]);
  expect(code).toBe(0);
  expect(stderr).toContain("Changed: the tile 'Rows\\u001b[2J'. It shows its rows");
  expect(stderr).toContain(readFileSync(join(directory, 'import-report.txt'), 'utf8'));
  expect(await run(['check', directory])).toMatchObject({ code: 0, stderr: '' });
  expect(await run(['import', from, directory])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was written'),
  });
  const taken = folderWith({ 'schema.kql': '// mine' });
  expect((await run(['import', from, taken])).code).toBe(1);
  expect(readdirSync(taken)).toEqual(['schema.kql']);
});

test("one dashboard is imported on the folder's own scripts", async () => {
  const directory = folderWith({ 'tables.kql': SCRIPT, 'ovens.json': DASHBOARD });
  const { code, stderr } = await run(['import', join(directory, 'ovens.json'), directory]);
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('does not run')]);
});

test.each([
  ['.', 'has no KQL database'],
  ['gone', 'it does not exist'],
  ['notes.json', "wrong at 'tiles'"],
])('import of %s says what is wrong, and writes nothing', async (name, reason) => {
  const from = folderWith({ 'notes.json': '{}' });
  expect(await run(['import', join(from, name), join(from, 'new')])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(reason),
  });
  expect(readdirSync(from)).toEqual(['notes.json']);
});

test('tables that no script defines are guessed from CSV files and from how queries use them', async () => {
  const layout = { x: 0, y: 0, width: 6, height: 3 };
  const queries = [
    'Events | where At > ago(1h) | join Assets on Id | join Sites on Site | where Since < now()',
    'Events | where Id == "a" and Note == 1.5',
    'Counted | count',
    'Twice | count',
    'Nowhere | count',
    'Vague | count',
  ];
  const inputNodes = [{ name: 'in' }];
  const inputSchemas = [{ schema: { columns: ['Id', 'At', 'Note'].map((name) => ({ name, type: 'Nvarchar(max)' })) } }];
  const from = folderWith({
    'RealTimeDashboard.json': JSON.stringify({
      tiles: queries.map((query) => ({ visualType: 'table', query, layout })),
    }),
    'eventstream.json': JSON.stringify({
      sources: [{ name: 'in', type: 'CustomEndpoint' }],
      destinations: [
        { name: 'a', type: 'Eventhouse', properties: { tableName: 'Events' }, inputNodes, inputSchemas },
        { name: 'b', type: 'Eventhouse', properties: { tableName: 'Counted' }, inputNodes },
      ],
    }),
    'data/Assets.csv': '\ufeffId;Site\r\na;1\r\n',
    'data/Sites.csv': 'Site,Since\n1,2024-05-01T00:00:00Z\n',
    'data/Counted.csv': 'N\n1\n',
    'data/Vague.csv': 'Day\n01/02/2024\n',
    'data/Unused.csv': 'N\n1\n',
    'data/Twice.csv': 'N\n1\n',
    'old/Twice.csv': 'M\n1\n',
  });
  const directory = folderWith();
  const { code, stderr } = await run(['import', from, directory]);
  expect(code).toBe(0);
  const textOf = (name: string) => readFileSync(join(directory, name), 'utf8');
  expect(textOf('eventstreams.kql')).toContain('Events (Id: string, At: datetime, Note: string)');
  expect(textOf('csv-tables.kql')).toContain('Sites (Site: long, Since: datetime)');
  // A table that a source fills takes only its columns from the file.
  expect(textOf('csv-tables.kql')).toContain('Counted (N: long)');
  expect(readdirSync(join(directory, 'data'))).toEqual(['Assets.csv', 'Sites.csv']);
  expect(stderr.match(/It does not run/g)).toHaveLength(4);
  expect(stderr).toContain('To do: the tables Twice, Nowhere, Vague.');
  expect(stderr).toMatch(/Left out: the table 'Vague'.* can be read in two ways/);
  expect((await run(['check', directory])).code).toBe(0);
});
