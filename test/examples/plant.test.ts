import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { block, resultsIn, tableOf } from '../cookbook/support.js';
import { objectsOf } from '../forward/support.js';
import { eventually, LOOPBACK } from '../support/network.js';

const example = folder(fileURLToPath(new URL('../../examples/plant', import.meta.url)));

it('does what its README says', async () => {
  const readme = example.read('README.md');
  const gateway = await Gateway.start(example, LOOPBACK);
  onTestFinished(() => gateway.close());
  const simulator = spawn(process.execPath, ['simulator.mjs', `${gateway.network.mqttUrl}`], {
    cwd: example.directory,
  });
  onTestFinished(() => void simulator.kill());
  let printed = '';
  for (const stream of [simulator.stdout, simulator.stderr]) stream.on('data', (text) => (printed += text));
  await expect.poll(() => printed, { timeout: 30_000 }).toContain(block(readme, 'text'));

  const results = resultsIn(readme);
  expect(results).toHaveLength(2);
  for (const { query, shown } of results) expect(await tableOf(gateway, query)).toEqual(shown);

  simulator.kill();
  await eventually(() =>
    objectsOf(
      gateway.engine,
      'Downtime(ago(8h), 8h) | where State == "Offline" | project Machine | sort by Machine asc',
    ),
  ).toEqual([{ Machine: 'press-1' }, { Machine: 'press-2' }]);
  expect(await objectsOf(gateway.engine, 'DeadLetters')).toEqual([]);
  expect(gateway.engine.problems.list()).toEqual([]);
}, 60_000);
