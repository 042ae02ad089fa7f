import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { exportScript } from '../../src/engine/commands/export.js';
import { emptyCopyOf, restoreImage } from '../../src/engine/database/image.js';
import { quoteName, quoteString } from '../../src/parser/quote.js';
import { imageOf, Site } from './support.js';

const SCHEMA = `.create table Raw (Key:string, Value:long) with (folder="bronze")
.create-merge table Clean (Key:string, Value:decimal)
.alter table Raw column-docstrings (Key:"Who")
.create-or-alter table Raw ingestion csv mapping "m" '[{"Column":"Key","Properties":{"Ordinal":"1"}}]'
.create-or-alter function Cleaned(least:long = 0) { Raw | where Value > least | project Key, todecimal(Value) }
.alter table Clean policy update '[{"Source":"Raw","Query":"Cleaned()"}]'
.alter-merge table Clean policy retention softdelete = 7d
.alter table Raw policy caching hot = 1d
.alter table Raw policy ingestiontime true
.alter column Raw.Key policy encoding type = "identifier"
.alter database Any policy streamingingestion enable
.create-or-alter materialized-view Lists on table Clean { Clean | summarize make_list(Value), sum(Value), dcount(Value), percentile(toreal(Value), 50) by Key }
.create-or-alter materialized-view with (lookback=90m, dimensionTables=dynamic(["Clean"])) Firsts on table Raw { Raw | summarize take_any(*) by Key }
.create-or-alter materialized-view Total on materialized-view Firsts { Firsts | summarize count() }
.disable materialized-view Total`;

const contentsOf = (site) =>
  ['Raw | extend ingestion_time()', 'Clean', 'Lists', 'Firsts', 'Total'].map((query) => site.rows(query));

/** Everything but rows, and but the time at which a view was created. */
function definitionsOf({ database }) {
  const { settings, tables, functions, views } = imageOf(database);
  return [
    [settings, functions],
    tables.map((table) => [table.name, table.columns, table.settings]),
    new Map(
      views.map((view) => [view.definition.name, [{ ...view.definition, effectiveDateTime: 0n }, view.settings]]),
    ),
  ];
}

describe('a script', () => {
  it('changes nothing when it is run again', async () => {
    const site = await Site.with(SCHEMA);
    await site.ingest('Raw', 'a,1');
    const { tables, views, functions } = site.database;
    const identities = () => [
      ...tables.values(),
      ...views.values(),
      ...functions.values(),
      ...site.database.updatePolicies(),
      site.signals,
    ];
    const before = identities();
    await site.run(SCHEMA);
    await site.run(exportScript(site.database));
    for (const [index, identity] of identities().entries()) expect(identity).toBe(before[index]);
  });

  it('is exported so that it loads back, whatever the names', async () => {
    const name = fc.oneof(
      fc.constantFrom('where', '__proto__', 'a b', '1.x-y', 'table', 'policy', 'with', 'Øst'),
      fc.stringMatching(/^[a-z][\w .-]{0,6}$/),
    );
    const text = fc.string({
      unit: fc.oneof(
        fc.constantFrom('"', "'", '\\', '\n', '\r', '`', '.', '/', '\u2028'),
        fc.string({ unit: 'grapheme', maxLength: 1 }),
      ),
    });
    const property = fc.asyncProperty(
      fc.uniqueArray(name, { minLength: 4, maxLength: 4 }),
      text,
      async (names, words) => {
        const [source, target, view, helper] = names.map(quoteName);
        const [column, doc] = [quoteName(`c${words}`), quoteString(words)];
        const update = JSON.stringify([{ Source: names[0], Query: `${source} | where ${column} != ${doc}` }]);
        const mapping = JSON.stringify([{ Column: `c${words}`, Properties: { ConstValue: words } }]);
        const site = await Site.with(`${SCHEMA}
.create tables ${source} (${column}:string), ${target} (${column}:string) with (docstring=${doc}, folder=${doc})
.alter table ${source} column-docstrings (${column}:${doc})
.alter column ${source}.${column} policy encoding type = "identifier"
.create table ${source} ingestion json mapping ${doc} ${quoteString(mapping)}
.alter table ${target} policy update ${quoteString(update)}
.create materialized-view with (docstring=${doc}) ${view} on table ${source} { ${source} | summarize count() by ${column} // why
}
.create function with (docstring=${doc}) ${helper}(text:string = ${doc}) { ${view} | where ${column} == text }`);
        const copy = await Site.with(exportScript(site.database));
        expect(definitionsOf(copy)).toEqual(definitionsOf(site));
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });
});

describe('an image', () => {
  it('restores to an equal database, however ingestion has gone on since', async () => {
    const batches = fc.array(
      fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.option(fc.nat(5))), { minLength: 1 }),
    );
    const feed = async (site, all) => {
      for (const rows of all) {
        site.wait('1h');
        await site.ingest('Raw', ...rows);
      }
    };
    const property = fc.asyncProperty(batches, batches, async (before, after) => {
      const site = await Site.with(SCHEMA);
      await feed(site, before);
      site.database.table('Clean').rows.seal();
      const [image, contents] = [imageOf(site.database), contentsOf(site)];
      const copy = Object.assign(new Site(), { uptime: site.uptime });
      await feed(site, after);
      restoreImage(copy.database, image);
      expect([contentsOf(copy), definitionsOf(copy), copy.signals]).toEqual([contents, definitionsOf(site), 0]);
      await feed(copy, after);
      expect(contentsOf(copy)).toEqual(contentsOf(site));
    });
    await fc.assert(property, { seed: 3, numRuns: 20 });
  });

  it('restores a view that does not work, which can then be mended', async () => {
    const site = await Site.with(`${SCHEMA}\n.rename column Clean.Value to Amount`);
    await site.ingest('Raw', 'a,1');
    const copy = new Site();
    restoreImage(copy.database, imageOf(site.database));
    expect(() => copy.rows('Lists')).toThrow("Unknown column 'Value'");
    await copy.run('.rename column Clean.Amount to Value');
    expect(copy.rows('Lists | project Key, dcount_Value')).toEqual([['a', 1]]);
  });
});

it('makes an empty copy that shares no rows with its original', async () => {
  const site = await Site.with(SCHEMA);
  await site.ingest('Raw', 'a,1');
  const contents = contentsOf(site);
  const copy = new Site();
  copy.database = emptyCopyOf(site.database, copy.database.host);
  expect([definitionsOf(copy), contentsOf(copy)]).toEqual([definitionsOf(site), [[], [], [], [], [[0]]]]);
  await copy.ingest('Raw', 'b,2', 'c,3');
  expect([copy.rows('Total'), contentsOf(site)]).toEqual([[[2]], contents]);
});
