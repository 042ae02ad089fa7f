import { setImmediate, setTimeout } from 'node:timers/promises';
import { BatchBuilder } from '../../src/columns/builder.js';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_SECOND } from '../../src/core/types.js';
import { openEngine } from '../../src/runtime/open.js';
import { NOW, plainTable } from '../support/kql.js';
import { SimulatedDisk } from './simulated-disk.js';

export const seconds = (count) => BigInt(Math.round(count * Number(TICKS_PER_SECOND)));

export async function turns(count = 100) {
  for (let turn = 0; turn < count; turn++) await setImmediate();
}

/** For work that takes another thread, and so no fixed number of turns. */
export async function until(isDone) {
  while (!isDone()) await setTimeout(1);
}

export const chunkPaths = (disk) => [...disk.files.keys()].filter((path) => /\.(parquet|arrow)$/.test(path));

/** An engine on a virtual clock and, unless `dataDir` says otherwise, a simulated disk. */
export async function openRig(options = {}) {
  const { disk = new SimulatedDisk(), clock = new VirtualClock(NOW) } = options;
  const logged = [];
  const log = (level, message) => logged.push(`${level}: ${message}`);
  const engine = await openEngine({ dataDir: '/data', log, ...options, disk, clock });
  const alerts = [];
  engine.events.on('alerts', (raised) => alerts.push(...raised));
  const rig = {
    engine,
    disk,
    clock,
    logged,
    alerts,
    execute: (text) => engine.execute({ text }),
    rows: async (text) => plainTable((await engine.query({ text }))[0]).rows,
    column: async (text) => (await rig.rows(text)).map(([value]) => value),
    count: async (table) => (await rig.column(`${table} | count`))[0],
    ingest: (table, rows) => engine.ingest(table, BatchBuilder.fromRows(engine.database.table(table).schema, rows)),
    addRule: (rule) => engine.editRules({ verb: 'add', definition: rule }),
    metric: (name) => [...[...engine.metrics.all()].find((metric) => metric.name === name).samples()][0]?.value,
    /** Takes one, and waits until it has cleared up. */
    async checkpoint() {
      const { checkpoints } = engine.recorder.journal;
      checkpoints.request();
      await until(() => checkpoints.isIdle);
    },
    /** Lets time pass, and the disk catch up after each step. */
    async wait(count, step = count) {
      for (let waited = 0; waited < count; waited += step) {
        clock.advance(seconds(step));
        await turns();
      }
    },
    /** Starts again on what a power cut would leave now. */
    afterPowerCut: (more) => openRig({ ...options, clock: undefined, disk: disk.afterPowerCut(), ...more }),
  };
  return rig;
}

export const inMemory = (options) => openRig({ ...options, dataDir: undefined });

export const numbers = (count, first = 0) => Array.from({ length: count }, (_, index) => [BigInt(first + index)]);
