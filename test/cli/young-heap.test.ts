import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

const PRELUDE = `
  import { once } from 'node:events';
  import { constants, PerformanceObserver } from 'node:perf_hooks';
  import { setImmediate } from 'node:timers/promises';
  import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
  import { Worker } from 'node:worker_threads';
  import { paceCollections } from './src/cli/lean-start.ts';

  const kept = new Array(20_000);
  async function churn(turns, perTurn) {
    for (let turn = 0; turn < turns; turn++) {
      for (let index = 0; index < perTurn; index++) kept[index % kept.length] = { index, list: [turn] };
      await setImmediate();
    }
  }
  const megabytes = () => getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').space_size / 2 ** 20;
`;

function printedBy(program: string) {
  const args = ['--import', 'tsx', '--input-type=module', '--eval', PRELUDE + program];
  return JSON.parse(String(execFileSync(process.execPath, args)));
}

test('a young heap that has outgrown its share of the budget shrinks again under load, after each thread', () => {
  const rounds = printedBy(`
    paceCollections(64 * 2 ** 20);
    const rounds = [];
    await churn(100, 20_000);
    while (rounds.length < 2) {
      await once(new Worker('', { eval: true, execArgv: [] }), 'exit');
      // What the start of a worker thread does, and then a long turn in which nothing can undo it.
      setFlagsFromString('--semi-space-growth-factor=2');
      for (let index = 0; index < 2_000_000; index++) kept[index % kept.length] = { index, list: [index] };
      const escaped = megabytes();
      await churn(100, 20_000);
      rounds.push({ escaped, after: megabytes() });
    }
    console.log(JSON.stringify(rounds));
  `);
  expect(rounds).toHaveLength(2);
  for (const { escaped, after } of rounds) {
    expect(escaped).toBeGreaterThan(8);
    expect(after).toBeLessThanOrEqual(8);
  }
});

test('a budget too small for any young heap does not have the whole heap collected again and again', () => {
  const fullCollections = printedBy(`
    paceCollections(4 * 2 ** 20);
    let count = 0;
    new PerformanceObserver((list) => {
      count += list.getEntries().filter(({ detail }) => detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR).length;
    }).observe({ entryTypes: ['gc'] });
    await churn(1000, 500);
    console.log(JSON.stringify(count));
  `);
  expect(fullCollections).toBeLessThan(15);
});
