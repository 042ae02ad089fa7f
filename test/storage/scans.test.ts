import { beforeAll, describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { openRig } from './support.js';

const QUERIES = [
  'T | where Id % 97 == 0',
  'T | summarize count(), sum(Value), max(At), dcount(Note), countif(Ok), sum(Extra) by Device',
  'T | summarize arg_max(Id, *), make_list(Bag, 3) by Device',
  'T | top 20 by Value desc, Id asc',
  'T | where Id % 50 == 0 | join kind=inner (T | project Id = Id + 2500, Note, Bag) on Id',
  'T | serialize Before = prev(Note, 3000) | where Id % 501 == 0',
  'T | summarize sum(toint(Bag.n)) by tostring(Bag.kind)',
];

/** Chunks of different lengths, of which some have nulls, other devices, or a later schema. */
async function fill(rig) {
  const random = seededRandom(3);
  await rig.execute(
    '.create table T (Id: long, Device: string, Note: string, Value: real, At: datetime, Ok: bool, Bag: dynamic)',
  );
  let id = 0n;
  for (let chunk = 0; chunk < 7; chunk++) {
    if (chunk === 4) await rig.execute('.alter-merge table T (Extra: long)');
    const maybe = (value) => (chunk % 2 === 1 && random() < 0.2 ? null : value);
    const rows = Array.from({ length: 2000 + ((chunk * 777) % 1500) }, () => [
      id++,
      chunk === 3 ? `new-${id}`.slice(0, 7) : `device-${Math.floor(random() * 30)}`,
      `note ${random()}`,
      maybe(Math.floor(random() * 4000) / 4),
      maybe(638_000_000_000_000_000n + id * 1_234_567n),
      maybe(random() < 0.5),
      maybe(new Map(Object.entries({ n: id, kind: `kind-${id % 3n}` }))),
      maybe(id % 5n),
    ]);
    await rig.ingest('T', rows);
    rig.engine.record({ kind: 'seal', table: 'T' });
  }
}

describe('scans of files that do not fit in memory', () => {
  const expected = [];
  let rig: Awaited<ReturnType<typeof openRig>>;

  beforeAll(async () => {
    const writer = await openRig();
    await fill(writer);
    for (const query of QUERIES) expected.push(await writer.rows(query));
    await writer.checkpoint();
    rig = await writer.afterPowerCut({ memoryBytes: 2 ** 20 });
    await writer.engine.close();
    return () => rig.engine.close();
  });

  it('give the answers that memory gave, one after another', async () => {
    for (const [index, query] of QUERIES.entries()) expect(await rig.rows(query)).toEqual(expected[index]);
  });

  it('give them too while they take turns', async () => {
    const readBefore = rig.disk.readBytes;
    expect(await Promise.all(QUERIES.map(rig.rows))).toEqual(expected);
    expect(rig.disk.readBytes).toBeGreaterThan(readBefore);
  });
});
