import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

const PROGRAM = `
  import { setImmediate } from 'node:timers/promises';
  import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
  import { paceCollections } from './src/cli/lean-start.ts';

  const kept = new Array(20_000);
  async function churn(turns, perTurn) {
    for (let turn = 0; turn < turns; turn++) {
      for (let index = 0; index < perTurn; index++) kept[index % kept.length] = { index, list: [turn] };
      await setImmediate();
    }
  }
  const megabytes = () => getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').space_size / 2 ** 20;

  paceCollections(64 * 2 ** 20);
  await churn(100, 20_000);
  // What the start of a worker thread does, and then a long turn in which nothing can undo it.
  setFlagsFromString('--semi-space-growth-factor=2');
  for (let index = 0; index < 2_000_000; index++) kept[index % kept.length] = { index, list: [index] };
  const escaped = megabytes();
  await churn(100, 20_000);
  console.log(JSON.stringify({ escaped, after: megabytes() }));
`;

test('a young heap that has outgrown its share of the budget shrinks again under load', () => {
  const output = execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', PROGRAM]);
  const { escaped, after } = JSON.parse(String(output));
  expect(escaped).toBeGreaterThan(8);
  expect(after).toBeLessThanOrEqual(8);
});
