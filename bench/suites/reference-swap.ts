import { mkdtemp, open, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { valueAt } from '../../src/columns/column.js';
import { seededRandom } from '../../src/core/random.js';
import { applyScripts } from '../../src/project/apply.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { References } from '../../src/references/service.js';
import type { Engine } from '../../src/runtime/engine.js';
import { openEngine } from '../../src/runtime/open.js';
import { type Figure, median, summary } from '../measure.js';

const ROWS = 1_000_000;
const ROUNDS = 3;
const BATCH_ROWS = 100;
const BATCH_INTERVAL_MILLISECONDS = 5;
const LINES_PER_WRITE = 10_000;

const SCHEMA = `
.create table Customers (Imsi: string, Name: string, Version: long)

.create table Calls (Imsi: string)

.create table Named (Imsi: string, Name: string, Version: long)

.alter table Named policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "Calls", "Query": "Calls | lookup kind=inner Customers on Imsi"}]'`;

interface Swap {
  /** The longest that a batch waited for its turn and for its policy, from the file's change until after the swap. */
  readonly longestPauseMilliseconds: number;
  /** From the file's change to the first event that was joined against it. */
  readonly takeOverMilliseconds: number;
}

/** Replaces a CSV reference file of a durable engine while events are joined against it. Throws if one is lost. */
async function swapOnce(): Promise<Swap> {
  const directory = await mkdtemp(join(tmpdir(), 'edgehouse-swap-'));
  const [current, next] = [join(directory, 'customers.csv'), join(directory, 'next.csv')];
  const engine = await openEngine({ dataDir: join(directory, '.edgehouse') });
  try {
    await writeFile(join(directory, 'schema.kql'), SCHEMA);
    await writeFile(join(directory, 'edgehouse.yaml'), 'references: [{ table: Customers, file: customers.csv }]');
    await writeCustomers(current, 1);
    await writeCustomers(next, 2);
    const project = loadProject(folder(directory));
    await applyScripts(engine, project);
    const references = new References(engine);
    await references.reconfigure(project);
    await engine.durable();
    await rename(next, current);
    return await ingestThroughSwap(engine).finally(() => references.close());
  } finally {
    await engine.close();
    await rm(directory, { recursive: true });
  }
}

function imsiOf(customer: number): number {
  return 242_010_000_000_000 + customer;
}

async function writeCustomers(path: string, version: number): Promise<void> {
  const file = await open(path, 'w');
  await file.write('Imsi,Name,Version\n');
  for (let start = 0; start < ROWS; start += LINES_PER_WRITE) {
    const line = (_: unknown, index: number): string =>
      `${imsiOf(start + index)},Customer ${start + index},${version}\n`;
    await file.write(Array.from({ length: Math.min(LINES_PER_WRITE, ROWS - start) }, line).join(''));
  }
  await file.close();
}

async function ingestThroughSwap(engine: Engine): Promise<Swap> {
  const random = seededRandom(1);
  const inlet = engine.inlet({ source: 'bench', table: 'Calls', format: 'json' });
  const start = performance.now();
  let swappedAt = Number.POSITIVE_INFINITY;
  engine.events.on('rows', ({ name }, batch) => {
    if (name === 'Named' && valueAt(batch.column(2), 0) === 2n) swappedAt = Math.min(swappedAt, performance.now());
  });
  let events = 0;
  let longest = 0;
  // It goes on for two seconds after the swap, while the new rows are written to disk.
  for (let last = start; last < swappedAt + 2000; events += BATCH_ROWS) {
    if (last - start > 120_000)
      throw new Error(`The swap did not happen. ${engine.problems.list().map(({ cause }) => cause)}`);
    const calls = Array.from({ length: BATCH_ROWS }, () => ({ Imsi: imsiOf(Math.floor(random() * ROWS)) }));
    await Promise.all([setTimeout(BATCH_INTERVAL_MILLISECONDS), engine.congestion]);
    engine.accept(inlet, { payload: Buffer.from(JSON.stringify(calls)) });
    await setImmediate();
    longest = Math.max(longest, performance.now() - last - BATCH_INTERVAL_MILLISECONDS);
    last = performance.now();
  }
  if (engine.database.table('Named').rows.length !== events) throw new Error('Events were lost.');
  return { longestPauseMilliseconds: longest, takeOverMilliseconds: swappedAt - start };
}

export async function referenceSwap(): Promise<Figure[]> {
  const swaps: Swap[] = [];
  while (swaps.length < ROUNDS) swaps.push(await swapOnce());
  const takeOver = median(swaps.map((swap) => swap.takeOverMilliseconds)) / 1000;
  return [
    {
      work: 'Longest pause of ingestion while a million reference rows with text keys are replaced',
      ...summary(swaps.map((swap) => swap.longestPauseMilliseconds)),
      unit: 'ms',
      atMost: 50,
      detail: `The new rows take over ${takeOver.toFixed(1)} s after the file changes`,
    },
  ];
}
