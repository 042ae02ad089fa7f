import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_MINUTE } from '../../src/core/types.js';
import { functions } from '../../src/engine/functions/registry.js';
import { NOW } from '../support/kql.js';
import { inMemory, numbers, openRig, turns } from './support.js';

const MEGABYTE = 2 ** 20;
/** Every look at the views seals, into pieces of a few rows. */
const EAGER = { hotBytes: 0, pieceRows: 4, sliceRows: 3 };
const TABLE = '.create table T (Key:string, At:datetime, N:long, X:real)';
const view = (query, properties = '', name = 'V', source = 'table T') =>
  `.create-or-alter materialized-view ${properties && `with (${properties})`} ${name} on ${source} { ${query} }`;
const minute = (count) => NOW + BigInt(count) * TICKS_PER_MINUTE;
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const layersOf = (rig, name = 'V') => rig.engine.database.view(name).layers;
const seal = (rig) => rig.engine.database.fitViews(rig.engine.moment());
const sealAll = (rig, name = 'V') => rig.engine.database.view(name).rows.sealThrough(2n ** 62n);

async function rigWith(script, options = { sealing: EAGER }) {
  const rig = await openRig(options);
  await rig.execute(script);
  return rig;
}

async function restarted(rig, more = {}) {
  await rig.engine.durable();
  const next = await rig.afterPowerCut({ clock: new VirtualClock(rig.clock.now()), ...more });
  await rig.engine.close();
  return next;
}

const AGGREGATES = {
  totals: `count(), countif(N > 2), sum(N), sum(X), sumif(N, X > 1), avg(X), avgif(X, N > 1), Span = avg(N * 1s),
    Exact = sum(todecimal(X))`,
  winners: 'min(X), max(Key), max(At), arg_min(N, Low = X), Some = take_any(X), take_anyif(N, X > 1)',
  collections: `make_list(N), make_set(X), Nested = make_list(pack_array(pack_array(At, N))),
    make_bag(bag_pack(tostring(N), X)), Few = make_list(X, 3)`,
  sketches: 'dcount(N), dcountif(Key, N > 1), percentile(X, 50), percentiles(At, 10, 90), hll(N), tdigest(X)',
};
const QUERIES = [
  `T | summarize ${AGGREGATES.totals} by Key, bin(At, 2m)`,
  `T | summarize ${AGGREGATES.winners} by Key`,
  `T | summarize ${AGGREGATES.collections} by Day = bin(At, 3m)`,
  `T | summarize ${AGGREGATES.sketches} by Odd = N % 2 == 1, X`,
  'T | summarize count(), make_list(N), max(X)',
  'T | summarize arg_max(At, *) by Key',
  'T | summarize take_any(*) by Key, At',
];

const row = fc.tuple(
  fc.constantFrom('a', 'b', 'c', 'é', ''),
  fc.option(fc.nat(9).map(minute)),
  fc.option(fc.nat(5).map(BigInt)),
  fc.option(fc.constantFrom(0, 0.5, 1.25, 2, -3)),
);
const steps = fc.array(
  fc.record({
    rows: fc.array(row, { minLength: 1, maxLength: 12 }),
    next: fc.constantFrom('seal', 'seal', 'seal', 'merge', 'merge', 'restart', 'nothing'),
  }),
  { minLength: 8, maxLength: 16 },
);

/** Plays the steps, and checks after each. Gives the most layers that it saw. */
async function play(script, all, check) {
  let rig = await rigWith(`${TABLE}\n${script}`);
  let mostLayers = 0;
  for (const { rows, next } of all) {
    rig.clock.advance(TICKS_PER_MINUTE);
    rig.ingest('T', rows);
    if (next === 'seal') void seal(rig);
    else if (next === 'merge') await seal(rig);
    else if (next === 'restart') rig = await restarted(rig);
    mostLayers = Math.max(mostLayers, layersOf(rig).length);
    await check(rig);
  }
  await rig.engine.close();
  expect(rig.logged).toEqual([]);
  return mostLayers;
}

describe('under any batching, sealing, merging and restart', () => {
  test('every aggregate that a view may use is tried here', () => {
    const untried = [...functions.values()].filter(
      ({ inViews, name }) => inViews && !QUERIES.join().includes(`${name}(`),
    );
    expect(untried.map(({ name }) => name)).toEqual([]);
  });

  test.each(QUERIES)('a view equals the fresh query: %s', async (query) => {
    const property = fc.asyncProperty(steps, async (all) => {
      const mostLayers = await play(view(query), all, async (rig) => {
        expect(sorted(await rig.rows('V'))).toEqual(sorted(await rig.rows(query)));
      });
      expect(mostLayers).toBeGreaterThan(1);
    });
    await fc.assert(property, { seed: 5, numRuns: 3, endOnFailure: true });
  });

  test.each([
    ['T | summarize take_any(*) by Key, N', ''],
    ['T | summarize take_any(*) by Key, N', 'lookback=2m'],
    ['T | summarize take_any(*) by Key', 'lookback=2m, lookback_column="At"'],
  ])('%s with (%s), and a view over it, equal ones that never seal', async (query, properties) => {
    const over = view('V | summarize count(), sum(N) by Key', '', 'Over', 'materialized-view V');
    const script = `${view(query, properties)}\n${over}`;
    const property = fc.asyncProperty(steps, async (all) => {
      const plain = await inMemory();
      await plain.execute(`${TABLE}\n${script}`);
      const batches = all.values();
      await play(script, all, async (rig) => {
        plain.clock.advance(TICKS_PER_MINUTE);
        plain.ingest('T', batches.next().value.rows);
        for (const name of ['V', 'Over']) expect(sorted(await rig.rows(name))).toEqual(sorted(await plain.rows(name)));
      });
    });
    await fc.assert(property, { seed: 6, numRuns: 4, endOnFailure: true });
  });
});

test('estimates of very many distinct values merge to the same answer', async () => {
  const query = 'T | summarize dcount(N), h = hll(N)';
  const rig = await rigWith(`.create table T (N:long)\n${view(query)}`);
  for (const [count, first] of [
    [30_000, 0],
    [30_000, 25_000],
    [51_000, 100_000],
    [5, 0],
  ]) {
    rig.ingest('T', numbers(count, first));
    sealAll(rig);
  }
  expect(await rig.rows('V')).toEqual(await rig.rows(query));
});

describe('a view with sealed groups', () => {
  const COUNTS = 'T | summarize Rows = count() by Key';
  const ingest = (rig, keys, at = 0) =>
    rig.ingest(
      'T',
      [...keys].map((key) => [key, minute(at), 1n, 1]),
    );

  test('reads only the pieces of the times that are asked for', async () => {
    const rig = await rigWith(`${TABLE}\n${view('T | summarize count() by Key, bin(At, 1m)')}`);
    for (let at = 0; at < 40; at++) {
      ingest(rig, 'abcd', at);
      await seal(rig);
    }
    ingest(rig, 'a', 3);
    const read = new Set();
    for (const chunk of rig.engine.database.view('V').chunks) {
      const original = chunk.read;
      chunk.read = () => read.add(chunk) && original();
    }
    const piecesRead = async (query, expected) => {
      read.clear();
      expect(await rig.column(query)).toEqual(expected);
      return read.size;
    };
    expect(await piecesRead('V | summarize sum(count_)', [161])).toBe(40);
    expect(await piecesRead('V | where At >= now() + 38m | count', [8])).toBe(2);
    expect(await piecesRead('V | where At between (now() + 3m .. now() + 3m) | summarize sum(count_)', [5])).toBe(1);
    expect(await piecesRead('V | top 1 by At | project (At - now()) / 1m', [39])).toBeLessThan(10);
    expect(layersOf(rig).length).toBeLessThan(10);
  });

  test('is altered without rewriting them, and a column that comes back starts afresh', async () => {
    let rig = await rigWith(`${TABLE}\n${view('T | summarize Rows = count(), Sum = sum(N) by Key')}`);
    ingest(rig, 'ab');
    sealAll(rig);
    const pieces = layersOf(rig).flat();
    await rig.execute(`${view(COUNTS)}\n${view('T | summarize Sum = make_list(N), Rows = count() by Key')}`);
    expect(layersOf(rig).flat()).toEqual(pieces);
    ingest(rig, 'a');
    rig = await restarted(rig);
    expect(await rig.rows('V | order by Key asc')).toEqual([
      ['a', [1], 2],
      ['b', null, 1],
    ]);
  });

  test.each(['long', 'real'])('follows a key and a value that widen to %s', async (type) => {
    const query = 'W | summarize sum(N), max(N), percentile(N, 50) by K';
    const rig = await rigWith(`.create table W (K:int, N:int)\n${view(query, '', 'V', 'table W')}`);
    const add = () => rig.execute('.ingest inline into table W <|\n-1,5\n2,7\n,1\n2,-9');
    await add();
    sealAll(rig);
    await add();
    await rig.execute(`.alter table W (K:${type}, N:${type})`);
    await add();
    expect(sorted(await rig.rows('V'))).toEqual(sorted(await rig.rows(query)));
  });

  test('takes a lookback, and makes one row of a key when it loses it', async () => {
    const rig = await rigWith(`${TABLE}\n${view('T | summarize arg_max(At, *) by Key')}`);
    ingest(rig, 'a');
    sealAll(rig);
    await rig.execute('.alter materialized-view V lookback 1h');
    for (const at of [1, 2, 3, 4]) {
      ingest(rig, 'ab', at);
      await rig.wait(7200);
      if (at === 2) sealAll(rig);
    }
    expect(await rig.count('V')).toBe(8);
    await rig.execute('.alter materialized-view V lookback timespan(null)');
    expect(await rig.column('V | project (At - now() + 8h) / 1m')).toEqual([4, 4]);
  });

  test('loses a deleted row in every layer', async () => {
    let rig = await rigWith(`${TABLE}\n${view(COUNTS)}`);
    for (const keys of ['abcdefg', 'abc']) {
      ingest(rig, keys);
      sealAll(rig);
    }
    ingest(rig, 'ah');
    const [{ rows }] = await rig.execute('.delete materialized-view V records <| V | where Rows > 1');
    expect(rows.column(0).values[0]).toBe(3n);
    ingest(rig, 'a');
    rig = await restarted(rig);
    expect((await rig.column('V | order by Key asc | project strcat(Key, Rows)')).join(' ')).toBe('a1 d1 e1 f1 g1 h1');
  });

  test('expires a row by its last update, with all its parts or none, and frees its files', async () => {
    let rig = await rigWith(
      `${TABLE}\n${view(COUNTS)}\n.alter-merge materialized-view V policy retention softdelete = 1h`,
    );
    for (const keys of ['abcdef', 'ab']) {
      ingest(rig, keys);
      sealAll(rig);
      await rig.wait(1500, 300);
    }
    ingest(rig, 'c');
    await rig.wait(1200, 300);
    ingest(rig, 'd');
    rig = await restarted(rig);
    expect((await rig.column('V | order by Key asc | project strcat(Key, Rows)')).join(' ')).toBe('a2 b2 c2 d1');
    await rig.wait(4200, 300);
    expect([await rig.count('V'), layersOf(rig)]).toEqual([0, []]);
  });

  test('is backfilled, also from a view and while rows come', async () => {
    const sealing = { hotBytes: 200_000, pieceRows: 2000 };
    const rig = await rigWith('.set T <| range N from 0 to 59999 step 1 | project N = N % 40000, M = N', { sealing });
    const creation = rig.execute(view('T | summarize take_any(*) by N', 'backfill=true'));
    await turns(3);
    const pairs = (first) => numbers(10, first).map(([number]) => [number, number]);
    rig.ingest('T', pairs(39_995));
    await creation;
    expect(layersOf(rig).flat().length).toBeGreaterThan(10);
    const over = rig.execute(view('V | summarize count()', 'backfill=true', 'Over', 'materialized-view V'));
    await turns(3);
    rig.ingest('T', pairs(40_000));
    await over;
    expect([await rig.count('V'), await rig.column('Over')]).toEqual([40_010, [40_010]]);
  });

  test('says so when one row outgrows the heap, and keeps it', async () => {
    const script = `.create table T (N:long)\n${view('T | summarize Rows = count(), All = make_list(N)')}`;
    const rig = await rigWith(script, { sealing: { ...EAGER, stateBytes: 1000 } });
    for (let layer = 0; layer < 4; layer++) {
      rig.ingest('T', numbers(200));
      await seal(rig);
    }
    await expect(rig.rows('V')).rejects.toThrow('in one row of a materialized view');
    expect(await rig.column('V | project Rows')).toEqual([800]);
    expect(rig.engine.problems.review().map(({ cause }) => cause)).toEqual([
      expect.stringContaining("'V' cannot be merged"),
    ]);
    expect(await (await restarted(rig, { sealing: EAGER })).column('V | project array_length(All)')).toEqual([800]);
  });

  test('is looked up by a policy', async () => {
    const policy = { IsEnabled: true, Source: 'Asks', Query: 'Asks | lookup V on Key', IsTransactional: true };
    const rig = await rigWith(`${TABLE}\n${view(COUNTS)}
.create tables Asks (Key:string), Answers (Key:string, Rows:long)
.alter table Answers policy update '${JSON.stringify([policy])}'`);
    for (const keys of ['ab', 'a']) {
      ingest(rig, keys);
      await seal(rig);
      rig.ingest('Asks', [['a'], ['b']]);
    }
    expect(await rig.column('Answers | project Rows')).toEqual([1, 1, 2, 1]);
  });

  test('fails a policy whose index of it would outgrow memory, whatever the message', async () => {
    const policyOf = (side) =>
      `.alter table Answers policy update '${JSON.stringify([
        { IsEnabled: true, Source: 'Asks', Query: `Asks | lookup ${side} on N`, IsTransactional: true },
      ])}'`;
    const rig = await openRig();
    await rig.execute(`.create tables T (N:long), Asks (N:long), Answers (N:long, Rows:long)
.create materialized-view V on table T { T | summarize Rows = count() by N }\n${policyOf('V')}`);
    rig.ingest(
      'T',
      Array.from({ length: 60_000 }, (_, index) => [BigInt(index)]),
    );
    sealAll(rig);
    rig.engine.database.queryMemory.limit = 2 ** 20;
    expect(() => rig.ingest('Asks', [[1n]])).toThrow('The memory that a policy or view holds');
    expect(rig.engine.database.failures.map(({ dependsOnRows }) => dependsOnRows)).toEqual([false]);
    await rig.execute(policyOf('(V | where N < 10)'));
    rig.ingest('Asks', [[1n]]);
    expect(await rig.rows('Answers')).toEqual([[1, 1]]);
  });
});

describe('months of running', () => {
  const READINGS = '.create table T (Device:string, At:datetime, C:real)';
  const readings = (first, minutes) =>
    Array.from({ length: 100 * minutes }, (_, at) => [
      `d${at % 100}`,
      minute(first + Math.floor(at / 100)),
      (at * 7) % 101,
    ]);

  async function run(rig, minutes) {
    let most = 0;
    for (let first = 0; first < minutes; first += 60) {
      rig.ingest('T', readings(first, 60));
      await rig.wait(3600);
      await rig.engine.congestion;
      most = Math.max(most, rig.engine.database.view('V').byteLength());
    }
    return most;
  }

  test('a per-minute view outgrows the budget, and rows and alerts go on', async () => {
    const query = 'T | summarize avg(C), min(C), max(C) by Device, bin(At, 1m)';
    const rig = await rigWith(`${READINGS}\n.create table Fire (Smoke:real)\n${view(query)}`, {
      memoryBytes: 8 * MEGABYTE,
    });
    rig.addRule({ name: 'fire', table: 'Fire', property: 'Smoke', when: { isAbove: 0 } });
    expect(await run(rig, 2400)).toBeLessThan(2 * MEGABYTE);
    rig.ingest('Fire', [[1]]);
    expect([rig.alerts.length, rig.logged, await rig.count('V')]).toEqual([1, [], 240_000]);
    expect(rig.metric('edgehouse_memory_data_bytes')).toBeLessThan(8 * MEGABYTE);
  });

  test('the states of a percentile leave the heap, and a start does not read them', async () => {
    const query = 'T | summarize percentile(C, 95) by Device, bin(At, 1h)';
    const rig = await rigWith(`${READINGS}\n${view(query)}`, { sealing: { quietBytes: 400_000 } });
    expect(await run(rig, 1200)).toBeLessThan(MEGABYTE);
    await rig.engine.close();
    const next = await rig.afterPowerCut();
    expect(next.engine.database.view('V').saved().groupCount).toBeLessThan(500);
    expect(sorted(await next.rows('V'))).toEqual(sorted(await next.rows(query)));
  });

  test('a view of very many keys keeps them all, and starts under a smaller budget', async () => {
    const rig = await rigWith(`.create table T (N:long)\n${view('T | summarize count() by N')}`, {});
    for (let first = 0; first < 150_000; first += 50_000) rig.ingest('T', numbers(100_000, first));
    expect(layersOf(rig)).toEqual([]);
    await rig.execute('.clear table T data');
    const next = await restarted(rig, { memoryBytes: 8 * MEGABYTE });
    next.ingest('T', numbers(1));
    expect(next.engine.database.view('V').byteLength()).toBeLessThan(2 * MEGABYTE);
    expect(await next.rows('V | summarize count(), sum(count_)')).toEqual([[200_000, 300_001]]);
  });
});
