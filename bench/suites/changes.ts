import { equal } from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { TICKS_PER_HOUR } from '../../src/core/types.js';
import type { Engine } from '../../src/runtime/engine.js';
import { openEngine } from '../../src/runtime/open.js';
import { type Figure, median, summary } from '../measure.js';

const OBJECTS = 1_000_000;
const BATCH_ROWS = 50_000;
const ROUNDS = 9;

const SCHEMA = `
.create table Readings (Device: string, Celsius: real)

.create materialized-view Totals on table Readings { Readings | summarize count(), avg(Celsius) by Device }`;
const ON_READINGS = { table: 'Readings', splitColumn: 'Device', property: 'Celsius' };

interface Cost {
  readonly bytes: number;
  readonly milliseconds: number;
}

function writtenBytes({ metrics }: Engine): number {
  const metric = [...metrics.all()].find(({ name }) => name === 'edgehouse_disk_written_bytes_total');
  return [...(metric?.samples() ?? [])][0].value;
}

async function fill(engine: Engine): Promise<void> {
  await engine.execute({ text: SCHEMA });
  engine.editRules({ verb: 'add', definition: { name: 'hot', ...ON_READINGS, when: { increasesAbove: 80 } } });
  for (let first = 0; first < OBJECTS; first += BATCH_ROWS) {
    const rows = `range N from ${first} to ${first + BATCH_ROWS - 1} step 1 | project strcat('device-', N), rand() * 50`;
    await engine.execute({ text: `.append Readings <| ${rows}` });
    await engine.congestion;
  }
  equal(engine.rules.list()[0].objects, OBJECTS);
}

/** From the start of a change until a message that came just after it is acknowledged. */
async function costOf(engine: Engine, change: () => unknown): Promise<Cost> {
  const inlet = engine.inlet({ source: 'bench', table: 'Readings', format: 'json' });
  const [bytes, start] = [writtenBytes(engine), performance.now()];
  const changed = change();
  engine.accept(inlet, { payload: Buffer.from('{"Device": "device-7", "Celsius": 20}') });
  await engine.durable();
  const milliseconds = performance.now() - start;
  await changed;
  return { bytes: writtenBytes(engine) - bytes, milliseconds };
}

/** A backup starts with a checkpoint, and sends nothing before that is stored. The time is the longest turn meanwhile. */
async function checkpointCost(engine: Engine): Promise<Cost> {
  const bytes = writtenBytes(engine);
  const frames = engine.backup()[Symbol.asyncIterator]();
  let isStored = false;
  const stored = frames.next().then(() => (isStored = true));
  let milliseconds = 0;
  while (!isStored) {
    const start = performance.now();
    await setImmediate();
    milliseconds = Math.max(milliseconds, performance.now() - start);
  }
  await stored;
  await frames.return?.();
  return { bytes: writtenBytes(engine) - bytes, milliseconds };
}

async function rounds(measure: (round: number) => Promise<Cost>): Promise<Cost[]> {
  const costs: Cost[] = [];
  for (let round = 0; round < ROUNDS; round++) costs.push(await measure(round));
  return costs;
}

/** Changes to a durable engine that has a million rule objects, and a view of a million rows. */
export async function changes(): Promise<Figure[]> {
  const dataDir = await mkdtemp(join(tmpdir(), 'edgehouse-changes-'));
  try {
    const filled = await openEngine({ dataDir });
    await fill(filled).finally(() => filled.close());
    const engine = await openEngine({ dataDir });
    return await measure(engine).finally(() => engine.close());
  } finally {
    await rm(dataDir, { recursive: true });
  }
}

async function measure(engine: Engine): Promise<Figure[]> {
  const until = engine.clock.now() + TICKS_PER_HOUR;
  const usual = median((await rounds(() => costOf(engine, () => {}))).map(({ milliseconds }) => milliseconds));
  const kinds: Record<string, (round: number) => unknown> = {
    'A silence': (round) => engine.operateRule({ verb: 'silence', rule: 'hot', object: `device-${round}`, until }),
    'A `.create table`': (round) => engine.execute({ text: `.create table Other${round} (N: long)` }),
  };
  const kilobytes = (costs: readonly Cost[]): number[] => costs.map(({ bytes }) => bytes / 1000);
  const figures: Figure[] = [];
  for (const [kind, change] of Object.entries(kinds)) {
    // Each round is set against a message with no change before it.
    const costs = await rounds(async (round) => {
      const plain = await costOf(engine, () => {});
      const { bytes, milliseconds } = await costOf(engine, () => change(round));
      return { bytes, milliseconds: milliseconds - plain.milliseconds };
    });
    const work = `${kind} beside a million rule objects and a view of a million rows`;
    const delays = costs.map(({ milliseconds }) => milliseconds);
    figures.push(
      { work: `${work}: written`, ...summary(kilobytes(costs)), unit: 'KB', atMost: 100 },
      {
        work: `${kind}: the delay of the next acknowledgement`,
        ...summary(delays),
        unit: 'ms',
        atMost: 50,
        detail: `${usual.toFixed(1)} ms is the usual wait for one`,
      },
    );
  }
  const checkpoints = await rounds(() => costOf(engine, () => {}).then(() => checkpointCost(engine)));
  return [
    ...figures,
    { work: 'A checkpoint of that state after one more row: written', ...summary(kilobytes(checkpoints)), unit: 'KB' },
    {
      work: 'Its longest hold of the thread',
      ...summary(checkpoints.map(({ milliseconds }) => milliseconds)),
      unit: 'ms',
    },
  ];
}
