import { describe, expect, test } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { database } from '../project/support.js';
import { startGateway } from '../support/network.js';

describe('.show queryplan', () => {
  test('has each step with its work, and the steps inside it', async () => {
    const { apply, rows } = database();
    await apply(
      '.create table Readings (At:datetime, Pump:string, Bar:real)',
      '.set Pumps <| datatable(Pump:string, Site:string)["a", "north", "b", "south"]',
      '.create function Recent() { Readings | where At > ago(1h) }',
    );
    const plan = await rows(`.show queryplan <| Recent | where Pump != "x" | lookup (Pumps | take 9) on Pump
      | summarize Bar = max(Bar) by Site | sort by Bar | take 3 | extend row_number()`);
    expect(plan.slice(0, -1).map(({ Content, Work }) => [Content, Work])).toEqual([
      ['Recent', 'Stands for the steps below'],
      ['. Readings', 'Scans up to 0 rows'],
      ['. | where At > ago(1h)', 'Streams, and skips chunks by their range of At'],
      ['| where Pump != "x"', 'Streams'],
      ['| lookup (Pumps | take 9) on Pump', 'Holds an index of the side below, and streams its input past it'],
      ['. Pumps', 'Scans up to 2 rows'],
      ['. | take 9', 'Stops its input once it has enough'],
      ['| summarize Bar = max(Bar) by Site', 'Holds a row for each group'],
      ['| sort by Bar', 'Holds only the best rows so far'],
      ['| take 3', 'Runs with the sort, as top does'],
      ['| extend row_number()', 'Holds all its input, for a window function'],
    ]);
    expect(plan.at(-2)?.Columns).toBe('Site:string, Bar:real, Column1:long');
  });

  test('does not run the query, but finds columns that depend on data', async () => {
    const { rows } = database();
    expect(await rows('.show queryplan <| range x from 1 to 1000000000000 step 1 | count')).toHaveLength(3);
    const plan = await rows('.show queryplan <| print d = dynamic({"a": 1}) | evaluate bag_unpack(d)');
    expect(plan.slice(0, -1).map(({ Columns }) => Columns)).toEqual(['d:dynamic', 'a:long']);
  });
});

describe('.show queries', () => {
  test('lists running, finished, failed and cancelled queries with their cost', async () => {
    const { engine, rows } = database();
    await rows('range x from 1 to 50000 step 1 | sort by x | where x < 4');
    await expect(rows('Nothing')).rejects.toThrow();
    const stop = new AbortController();
    const endless = engine.query({ text: 'range x from 1 to 1000000000000 step 1 | count' }, { signal: stop.signal });
    expect(await rows('.show running queries | project State')).toEqual([{ State: 'InProgress' }]);
    stop.abort();
    await expect(endless).rejects.toThrow('cancelled');
    const cost = 'isCosted = MemoryPeak >= 400000 and TotalCpu > 0s and TotalCpu <= Duration';
    expect(await rows(`.show queries | project State, ResultRows, FailureReason, ${cost}`)).toEqual([
      { State: 'Cancelled', ResultRows: 0, FailureReason: '', isCosted: false },
      { State: 'Failed', ResultRows: 0, FailureReason: "Unknown table 'Nothing'.", isCosted: false },
      { State: 'Completed', ResultRows: 3, FailureReason: '', isCosted: true },
    ]);
  });

  test('keeps no hidden string, and no more than its limits', async () => {
    const { rows } = database();
    for (let count = 0; count < limits.loggedQueries; count++) await rows(`print 1 // ${'x'.repeat(3000)}`);
    for (const text of ['print "km/h", h"secret", 1', "print 1 H@'secret'", 'print h"secret'])
      await rows(text).catch(() => {});
    const queries = await rows('.show queries');
    expect(queries).toHaveLength(limits.loggedQueries);
    expect(queries[2].Text).toBe('print "km/h", h"****", 1');
    expect(queries[3].Text).toHaveLength(limits.loggedQueryLength + 3);
    expect(queries.map(({ Text, FailureReason }) => `${Text} ${FailureReason}`).join()).not.toContain('secret');
  });

  test('shows a reader its own queries, and an admin all', async () => {
    const secretOf = (name: string) => `the-long-secret-of-${name}`;
    const tokens = Object.entries({ panel: 'read', report: 'read', owner: 'admin' } as const).map(([name, role]) => ({
      name,
      role,
      token: secretOf(name),
    }));
    const { url } = await startGateway({ tokens });
    const ask = async (name: string, csl: string) => {
      const headers = { authorization: `Bearer ${secretOf(name)}`, 'content-type': 'application/json' };
      const reply = await fetch(`${url}/v1/rest/query`, { method: 'POST', headers, body: JSON.stringify({ csl }) });
      return (await reply.json()).Tables[0].Rows.flat();
    };
    for (const { name } of tokens) await ask(name, 'print 1');
    expect(await ask('panel', '.show queries | project User')).toEqual(['panel']);
    expect(await ask('owner', '.show queries | project User')).toEqual(['owner', 'report', 'panel']);
  });
});
