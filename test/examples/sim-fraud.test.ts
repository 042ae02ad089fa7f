import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CallStream, SIM_FRAUD } from '../../bench/workloads/calls.js';
import type { Snapshot } from '../../src/engine/plan/source.js';
import { objectsOf } from '../forward/support.js';

it('prints what its README shows', async () => {
  const readme = readFileSync(join(SIM_FRAUD, 'README.md'), 'utf8');
  const [, command, query, shown] =
    /^edgehouse (replay [^"\n]*)\\\n +--query "(.*)"\n```\n\n```json\n([^`]*)/m.exec(readme) ?? [];
  const cli = ['--import', 'tsx', '../../src/cli/main.ts', ...command.trim().split(' '), '--query', query];
  const { stdout } = await promisify(execFile)(process.execPath, cli, { cwd: SIM_FRAUD });
  expect(stdout).toBe(shown);
});

it('finds each pair once, in any order and any batches', async () => {
  const call = fc.record({
    halfSeconds: fc.integer({ min: 0, max: 40 }),
    imsi: fc.constantFrom('1', '2'),
    place: fc.constantFrom('a', 'b', 'c'),
    endsBatch: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(call, { maxLength: 30, size: 'max' }), async (calls) => {
    const { engine } = await CallStream.after(0);
    const inlet = engine.inlet({ source: 'test', table: 'Calls', format: 'json', epoch: 'milliseconds' });
    const timeOf = (halfSeconds: number) => 1_750_000_000_000 + halfSeconds * 500;
    for (const { halfSeconds, imsi, place, endsBatch } of calls) {
      const row = { CallRecTime: timeOf(halfSeconds), CallingIMSI: imsi, SwitchNum: place };
      engine.accept(inlet, { payload: Buffer.from(JSON.stringify(row)) });
      if (endsBatch) engine.intake.flush();
    }
    await engine.durable();
    const pairs = calls.flatMap((first) =>
      calls
        .filter(({ imsi, place }) => imsi === first.imsi && place !== first.place)
        .filter(({ halfSeconds }) => halfSeconds - first.halfSeconds >= 2 && halfSeconds - first.halfSeconds <= 10)
        .map(
          (second) =>
            `${first.imsi} ${timeOf(first.halfSeconds)}${first.place} ${timeOf(second.halfSeconds)}${second.place}`,
        ),
    );
    const found = (await objectsOf(engine, 'Fraud')).map(
      (row) => `${row.CallingIMSI} ${Date.parse(row.FirstTime)}${row.Switch1} ${Date.parse(row.Time)}${row.Switch2}`,
    );
    expect(found.sort()).toEqual([...new Set(pairs)].sort());
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

it('reads no more stored rows for a call after ten times the history', async () => {
  const rowsReadAfter = async (history: number) => {
    const stream = await CallStream.after(history);
    const counted = new WeakSet<Snapshot>();
    let read = 0;
    for (const { rows } of stream.engine.database.tables.values()) {
      const take = rows.snapshot.bind(rows);
      rows.snapshot = () => {
        const snapshot = take();
        if (counted.has(snapshot)) return snapshot;
        counted.add(snapshot);
        const { batches } = snapshot;
        snapshot.batches = function* (...range) {
          for (const batch of batches(...range)) {
            read += batch.length;
            yield batch;
          }
        };
        return snapshot;
      };
    }
    stream.feed(2000);
    return read / 2000;
  };
  for (const history of [8000, 80_000]) expect(await rowsReadAfter(history)).toBeCloseTo(1, 1);
});
