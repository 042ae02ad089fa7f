import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Aggregation } from '../../src/engine/operators/aggregation.js';
import { Site } from './support.js';

const TABLES = `.create table T (Key:string, At:long, Value:real)
.set Sites <| datatable(Key:string, Site:string)["a", "north", "b", "north", "b", "south"]`;
const view = (query, properties = '', name = 'V') =>
  `.create-or-alter materialized-view ${properties && `with (${properties})`} ${name} on table T { ${query} }`;
const LATEST = 'T | summarize arg_max(At, *) by Key';

describe('a view', () => {
  const queries = [
    LATEST,
    'T | summarize count(), sum(At), avg(At), min(Value), countif(Value > 1), dcount(At) by Key, bin(At, 3)',
    'T | where At > 2 | summarize make_list(At), make_set(Key), percentile(Value, 50)',
    'T | lookup Sites on Key | extend Twice = At * 2 | summarize arg_min(Twice, Key), take_any(Value) by Site',
    'Sites | join kind=rightouter T on Key | summarize max(At), count() by Site',
    'T | summarize take_any(*) by Key',
  ];
  const row = fc.tuple(fc.constantFrom('a', 'b', 'c', ''), fc.option(fc.nat(9)), fc.option(fc.nat(3)));

  it.each(queries)('equals a fresh query at any batch size: %s', async (query) => {
    const batches = fc.array(fc.array(row, { minLength: 1 }));
    const sorted = ({ rows }) => rows.map((values) => JSON.stringify(values)).sort();
    const property = fc.asyncProperty(batches, batches, async (before, after) => {
      const site = await Site.with(TABLES);
      for (const rows of before) await site.ingest('T', ...rows);
      await site.run(view(query, 'backfill=true'));
      for (const rows of after) {
        await site.ingest('T', ...rows);
        expect(sorted(site.query('V'))).toEqual(sorted(site.query(query)));
      }
      expect(site.query('V').columns).toEqual(site.query(query).columns);
    });
    await fc.assert(property, { seed: 11, numRuns: 12 });
  });

  it.each([
    ['T | summarize count() by Key | where count_ > 1', /must end with summarize/],
    ['T | summarize count() by Key | summarize count()', /only one summarize/],
    ['T | summarize sum(At) / count() by Key', /cannot compute with its aggregates/],
    ['T | top 3 by At | summarize count()', /'top' cannot be used/],
    ['let First = (rows:(*)) { rows | take 1 }; T | invoke First() | summarize count()', /'take' cannot be used/],
    ['T | summarize stdev(Value)', /'stdev' cannot be used/],
    ['Sites | summarize count()', /must read it/],
    ['T | join kind=inner T on Key | summarize count()', /to itself/],
    ['T | join Sites on Key | summarize count()', /kind innerunique/],
    ['T | where At == toscalar(T | summarize max(At)) | summarize count()', /in a subquery/],
  ])('cannot be %s', async (query, message) => {
    await expect(Site.with(`${TABLES}\n${view(query)}`)).rejects.toThrow(message);
  });

  it('starts empty, or from a time of ingestion', async () => {
    const site = await Site.with(TABLES);
    await site.ingest('T', 'a,1,1');
    site.wait('1h');
    await site.ingest('T', 'b,1,1');
    await site.run(view(LATEST));
    await site.run(view(LATEST, 'backfill=true, effectiveDateTime=datetime(2025-06-15 12:30)', 'Recent'));
    expect([site.rows('V'), site.rows('Recent')]).toEqual([[], [['b', 1, 1]]]);
  });

  it('misses no row that comes during its backfill', async () => {
    const site = await Site.with('.set T <| range At from 1 to 200000 step 1');
    const creation = site.run(view('T | summarize count(), dcount(At)', 'backfill=true'));
    await site.ingest('T', 0);
    await creation;
    expect(site.rows('V | project count_')).toEqual([[200_001]]);
  });

  it('leaves a reader the rows that it started with', async () => {
    const site = await Site.with(`${TABLES}\n${view(LATEST)}`);
    await site.ingest('T', 'a,1,1');
    const snapshot = site.database.view('V').snapshot();
    expect(site.database.view('V').snapshot()).toBe(snapshot);
    await site.ingest('T', 'a,2,2');
    expect([...snapshot.batches(0, [])][0].column(1).values[0]).toBe(1n);
  });

  it('keeps its rows when it is altered, disabled or renamed, and when its source is cleared', async () => {
    const site = await Site.with(`${TABLES}\n${view('T | summarize Rows = count() by Key')}`);
    await site.ingest('T', 'a,1,1', 'b,1,1');
    await site.run(`${view('T | where At > 1 | summarize Most = max(At), Rows = count() by Key')}
.disable materialized-view V
.rename materialized-view V to W`);
    await site.ingest('T', 'a,1,1', 'a,5,1');
    await site.run('.clear table T data');
    expect(site.rows('W')).toEqual([
      ['a', 5, 2],
      ['b', null, 1],
    ]);
    await expect(site.run(view('T | summarize Rows = count() by At', '', 'W'))).rejects.toThrow('keys of a view');
    await expect(site.run(view('T | summarize Most = min(At) by Key', '', 'W'))).rejects.toThrow('cannot change');
    await expect(site.run('.drop table T')).rejects.toThrow("source of the materialized view 'W'");
    await site.run('.delete materialized-view W records <| W | where Key == "a"');
    expect(site.rows('W')).toEqual([['b', null, 1]]);
  });

  it('has null in a new column of an old row, until that takes a row', async () => {
    const site = await Site.with(`${TABLES}\n${view('T | summarize Most = max(At) by Key')}`);
    await site.ingest('T', 'a,1,1', 'b,1,1');
    await site.run(view('T | summarize Most = max(At), Rows = count(), Late = countif(At > 5) by Key'));
    await site.ingest('T', 'a,2,1', 'c,2,1');
    await site.run(view('T | summarize Rows = count(), Late = countif(At > 5), Kinds = dcount(At) by Key'));
    await site.ingest('T', 'c,9,1');
    expect(site.rows('V')).toEqual([
      ['a', 1, 0, null],
      ['b', null, null, null],
      ['c', 2, 1, 1],
    ]);
  });

  it('gives a second row for a repeat after its lookback', async () => {
    const site = await Site.with(`${TABLES}\n${view(LATEST)}`);
    await site.ingest('T', 'a,1,1');
    await site.run('.alter materialized-view V lookback 1h');
    for (const [pause, at] of [
      ['30m', 2],
      ['2h', 3],
      ['30m', 4],
    ]) {
      site.wait(pause);
      await site.ingest('T', `a,${at},1`);
    }
    expect(site.rows('V | project At')).toEqual([[2], [4]]);
  });

  it('measures a lookback on its column', async () => {
    const site = await Site.with(`.create table T (Key:string, At:datetime)
${view('T | summarize Last = max(At), count() by Key', 'lookback=1d, lookback_column="Last"')}`);
    await site.ingest('T', 'a,2025-01-01', 'a,2025-01-02', 'a,2025-01-05');
    expect(site.rows('V | project count_')).toEqual([[2], [1]]);
    await expect(site.run(view('T | summarize count() by Key', 'lookback=1d', 'W'))).rejects.toThrow('lookback_column');
  });

  it('expires rows by their last update', async () => {
    const site = await Site.with(`${TABLES}\n${view('T | summarize make_list(At) by Key')}`);
    await site.ingest('T', 'a,1,1', 'b,1,1');
    site.wait('1h');
    await site.ingest('T', 'b,2,1');
    site.database.view('V').rows.expire(site.uptime - 1n);
    expect(site.rows('V | project Key')).toEqual([['b']]);
    await site.ingest('T', 'a,3,1', 'b,3,1');
    expect(site.rows('V')).toEqual([
      ['b', [1, 2, 3]],
      ['a', [3]],
    ]);
  });

  it('builds on a view that removes duplicates', async () => {
    const site = await Site.with(`.create table T (Key:string, At:long)\n${view('T | summarize take_any(*) by Key')}`);
    const over = (source) =>
      `.create materialized-view with (backfill=true) Over${source} on materialized-view ${source} { ${source} | summarize count(), sum(At) }`;
    await site.ingest('T', 'a,1', 'a,1', 'n,');
    await site.run(over('V'));
    await site.ingest('T', 'a,1', 'b,2', 'b,2', 'n,9');
    expect(site.rows('OverV')).toEqual([[3, 3]]);
    expect(site.rows('V | summarize count(), sum(At)')).toEqual([[3, 3]]);
    await expect(site.run(over('OverV'))).rejects.toThrow('take_any(*)');
    await expect(site.run('.drop materialized-view V')).rejects.toThrow('Drop that view first');
  });

  it('follows its source with autoUpdateSchema, and otherwise stops and catches up', async () => {
    const site = await Site.with(`${TABLES}\n${view(LATEST)}\n${view(LATEST, 'autoUpdateSchema=true', 'Auto')}`);
    await site.ingest('T', 'a,1,1');
    await site.run('.alter-merge table T (Unit:string)');
    await site.ingest('T', 'b,2,2,bar');
    const expected = [
      ['a', 1, 1, ''],
      ['b', 2, 2, 'bar'],
    ];
    expect(site.rows('Auto')).toEqual(expected);
    expect(() => site.rows('V')).toThrow('autoUpdateSchema');
    expect(site.warnings).toEqual([expect.stringContaining("'V' cannot be read")]);
    await expect(site.run('.enable materialized-view V')).rejects.toThrow('cannot be enabled');
    await site.run('.alter materialized-view V autoUpdateSchema true');
    expect(site.rows('V')).toEqual(expected);
  });

  it('follows its function, and is not read once it has missed rows for good', async () => {
    const define = (least) => `.create-or-alter function Count() { T | where At > ${least} | summarize count() }`;
    const site = await Site.with(`${TABLES}\n${define(0)}\n${view('Count')}`);
    await site.ingest('T', 'a,1,1');
    await site.run(define(5));
    await site.ingest('T', 'a,1,1', 'a,6,1');
    expect(site.rows('V')).toEqual([[2]]);
    await site.run('.drop function Count');
    await site.ingest('T', 'a,7,1');
    await site.run(`.clear table T data\n${define(5)}`);
    expect(() => site.rows('V')).toThrow('missed rows');
    await site.run('.clear materialized-view V data');
    expect(site.rows('V')).toEqual([[0]]);
  });

  it('has a batch refused that its query fails on', async () => {
    const site = await Site.with(`${TABLES}\n${view('T | summarize max(strlen(strrep("x", 1024, strrep(Key, At))))')}`);
    await expect(site.ingest('T', `${'k'.repeat(100)},1000,1`)).rejects.toThrow("The materialized view 'V' failed");
    await site.ingest('T', 'a,0,1');
    expect([site.rows('T | count'), site.rows('V')]).toEqual([[[1]], [[1024]]]);
  });

  it('refuses to be read after failing on a batch that was stored', async () => {
    const site = await Site.with(`${TABLES}\n${view(LATEST)}`);
    vi.spyOn(Aggregation.prototype, 'add').mockImplementationOnce(() => {
      throw new RangeError('Array buffer allocation failed');
    });
    await site.ingest('T', 'a,1,1');
    await site.ingest('T', 'b,1,1');
    expect(site.rows('T | count')).toEqual([[2]]);
    expect(() => site.rows('V')).toThrow('allocation failed');
    expect(await site.shown('.show materialized-views | project IsHealthy')).toEqual([[false]]);
  });

  it('takes the name only of a table that is empty and unused', async () => {
    const site = await Site.with(
      `${TABLES}\n.create tables V (x:long), Used (x:long)\n.create function F() { Used }\n${view(LATEST)}`,
    );
    expect([site.database.tables.has('V'), site.warnings.length]).toEqual([false, 1]);
    for (const name of ['Used', 'Sites', 'F', 'T', 'Alerts']) {
      await expect(site.run(view(LATEST, '', name))).rejects.toThrow('There is already');
    }
  });
});
