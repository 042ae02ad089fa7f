import { describe, expect, it } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { openRig } from '../storage/support.js';

const LENGTH = 3 * limits.chunkRows + 100;

/** The second chunk's `Level` passes a byte, and the third's `Step` goes below zero. */
const rows = Array.from({ length: LENGTH }, (_, id) => {
  const chunk = Math.floor(id / limits.chunkRows);
  const level = id % 11 === 0 ? null : BigInt((id * 7) % (chunk === 1 ? 257 : 256));
  return [BigInt(id), `d${(id * id) % 251}`, level, BigInt((id % 3) - (chunk === 2 ? 1 : 0))];
});

describe.each([
  ['in memory', { dataDir: undefined }],
  ['beside their files', {}],
])('chunks of small values %s', (_, options) => {
  it('take less room, and give the same rows', async () => {
    const rig = await openRig(options);
    await rig.execute('.create table T (Id: long, Device: string, Level: long, Step: long)');
    for (let start = 0; start < LENGTH; start += 8000) await rig.ingest('T', rows.slice(start, start + 8000));
    if (!('dataDir' in options)) await rig.checkpoint();
    const { chunks } = rig.engine.database.table('T').rows;
    const areSmall = chunks.map((chunk) => [2, 3].map((index) => chunk.read().small?.(index) !== undefined));
    expect(areSmall.flat()).toEqual([true, true, false, true, true, false]);

    const conditions = {
      'Level >= 255': (row) => row[2] !== null && row[2] >= 255,
      'Level < 3 and Device == "d4"': (row) => row[2] !== null && row[2] < 3 && row[1] === 'd4',
      'Level between (-5000000000 .. 5000000000) and Step <= 0': (row) => row[2] !== null && row[3] <= 0,
      'Level > 70000 or Step < 0': (row) => row[3] < 0,
      'Level > 4294967296': () => false,
      'Device == "d9"': (row) => row[1] === 'd9',
      'Step == -1': (row) => row[3] === -1n,
    };
    const results = await Promise.all(
      Object.keys(conditions).map((each) => rig.rows(`T | where ${each} | summarize sum(Id), sum(Level)`)),
    );
    const totals = Object.values(conditions).map((holds) => [
      [0, 2].map((index) => rows.filter(holds).reduce((sum, row) => sum + Number(row[index]), 0)),
    ]);
    expect(results).toEqual(totals);
    expect(await rig.rows('T | top 2 by Level desc, Id asc')).toEqual(
      rows
        .filter((row) => row[2] === 256n)
        .slice(0, 2)
        .map(([id, device, level, step]) => [Number(id), device, Number(level), Number(step)]),
    );
    await rig.execute('.delete table T records <| T | where Device != "d1"');
    expect(await rig.column('T | summarize sum(Level)')).toEqual([
      rows.reduce((sum, row) => sum + (row[1] === 'd1' ? Number(row[2]) : 0), 0),
    ]);
    await rig.engine.close();
  });
});
