import { describe, expect, it } from 'vitest';
import { exportScript } from '../../src/engine/commands/export.js';
import { restoreImage } from '../../src/engine/database/image.js';
import { imageOf, Site } from './support.js';

const PUMPS = '.create table Pumps (Id:long, Site:string)';

describe('a function with view=true', () => {
  const define = (properties) => `.create-or-alter function ${properties} PumpsSpare() { print Id = 9 }`;

  it('is reached by wildcards from the moment that it is marked', async () => {
    const site = await Site.with(`${PUMPS}\n${define('')}`);
    expect(site.rows('union Pumps* | count')).toEqual([[0]]);
    await site.run(define('with (view=true)'));
    expect(site.rows('union Pumps* | count')).toEqual([[1]]);
    const { signals } = site;
    await site.run(define('with (view=true)'));
    expect(site.signals).toBe(signals);
  });

  it('stays one in an image and in an export', async () => {
    const { database } = await Site.with(`${PUMPS}\n${define('with (view=true)')}`);
    const restored = new Site();
    restoreImage(restored.database, imageOf(database));
    for (const copy of [restored, await Site.with(exportScript(database))]) {
      expect(copy.rows('union Pumps* | count')).toEqual([[1]]);
    }
  });
});

describe('a script with ContinueOnErrors', () => {
  const script = (...commands) => `.execute database script with (ContinueOnErrors=true) <|\n${commands.join('\n')}`;

  it('goes on past commands that are not supported', async () => {
    const rows = await new Site().shown(
      script(
        ".add database Plant viewers ('someone')",
        PUMPS,
        '.create function Split() { Pumps | facet by Site }',
        ".create external table Lake (Id:long) kind=delta ('somewhere')",
        '.alter-merge table Pumps policy retention softdelete = 1d',
        '.create-or-alter function One() { print 1 }',
        '.set-or-append Ones <| One',
      ),
    );
    expect(rows.map(([, type, , result]) => (result === 'Completed' ? type : result))).toEqual([
      'Failed',
      'TableCreate',
      'Failed',
      'Failed',
      'RetentionPolicyAlter',
      'FunctionCreateOrAlter',
      'TableSetOrAppend',
    ]);
    expect(rows[0].slice(2)).toEqual([
      ".add database Plant viewers ('someone')",
      'Failed',
      expect.stringContaining("The command '.add' is not supported."),
    ]);
  });

  it('runs nothing if it does not parse', async () => {
    const site = new Site();
    await expect(site.run(script(PUMPS, '.create table Valves (Id long)'))).rejects.toThrow('line 3');
    expect(site.database.tables.has('Pumps')).toBe(false);
  });
});

describe('mappings', () => {
  const mapping = (entry) => `.create-or-alter table Pumps ingestion json mapping 'm' '[${entry}]'`;

  it('add a column that they give a type for', async () => {
    const site = await Site.with(`${PUMPS}\n${mapping('{"column": "Flow", "path": "$.f", "datatype": "double"}')}`);
    await site.run('.ingest inline into table Pumps with (format=json, ingestionMappingReference=m) <|\n{"f": 1.5}');
    expect(site.rows('Pumps')).toEqual([[null, '', 1.5]]);
  });

  it('are exported without the columns that were dropped', async () => {
    const entries = '{"column": "Id", "path": "$.i"}, {"column": "Site", "path": "$.s"}';
    const site = await Site.with(`${PUMPS}\n${mapping(entries)}\n.drop column Pumps.Site`);
    const copy = await Site.with(exportScript(site.database));
    expect(await copy.shown('.show table Pumps ingestion mappings | project Mapping')).toEqual([
      ['[{"column":"Id","path":"$.i"}]'],
    ]);
  });
});

it('reads a policy with comments and bare keys', async () => {
  const json = `[ // the only one\n{ Source: "Pumps", /* all */ Query: "Pumps | where Site != 'http://a: b'", }]`;
  const site = await Site.with(`${PUMPS}\n.create table Copy based-on Pumps
.alter table Copy policy update \`\`\`${json}\`\`\``);
  expect(site.database.table('Copy').settings.updatePolicy[0].Query).toBe("Pumps | where Site != 'http://a: b'");
});

it('takes the lookback off a view', async () => {
  const site = await Site.with(`${PUMPS}
.create materialized-view with (lookback=1h) Firsts on table Pumps { Pumps | summarize take_any(*) by Id }
.alter materialized-view Firsts lookback timespan(null)`);
  site.wait('1m');
  await site.ingest('Pumps', '1,north');
  site.wait('2h');
  await site.ingest('Pumps', '1,south');
  expect(site.rows('Firsts')).toEqual([[1, 'north']]);
});

it("shows a table's details with all of Kusto's columns", async () => {
  const site = await Site.with(`${PUMPS}\n.ingest inline into table Pumps [1,north]`);
  expect((await site.run('.show table Pumps details')).columns).toHaveLength(23);
  expect(await site.shown('.show tables (Pumps) details | project HotRowCount, MaxExtentsCreationTime')).toEqual([
    [1, '2025-06-15T12:00:00Z'],
  ]);
});

it.each([
  ['.create function F() { Pumsp }', "Did you mean 'Pumps'?"],
  ['.create table spare-pumps (Id:long)', 'A name with a hyphen is quoted'],
  ['.create-or-alter table Pumps (Id:long)', 'Write .create-merge table.'],
  ['.create materialized-view V on Pumps { Pumps }', "Expected 'table' or 'materialized-view'"],
  [".set database Plant viewers ('someone')", "The command '.set database' is not supported."],
  ['.show table Pumps\n\nPumps | count', "but found 'Pumps'"],
  ['.show tables\n\nPumps | count', 'A script holds commands only'],
  [`.alter table Pumps policy update '[{"IsEnabled": true "Source": "T"}]'`, 'wrong after: [{"IsEnabled": true\n'],
  [`.create table Pumps ingestion json mapping 'm' '[{"column": "Sit", "path": "$.s"}]'`, "Did you mean 'Site'?"],
  ['\n.ingest inline into table Pumps [1,north,extra]', 'line 2'],
])('explains %s', async (command, message) => {
  await expect((await Site.with(PUMPS)).run(command)).rejects.toThrow(message);
});
