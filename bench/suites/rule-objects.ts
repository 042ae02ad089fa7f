import { equal } from 'node:assert/strict';
import type { Engine } from '../../src/runtime/engine.js';
import { openEngine } from '../../src/runtime/open.js';
import { type Contender, type Figure, heldBytes, nanosecondsEach, race, ratio } from '../measure.js';
import { bikeEvents, inBatches } from '../workloads/bikes.js';
import { BATCH } from '../workloads/pipeline.js';

const MANY = 1_000_000;
const FEW = 10_000;

/** What devices send, and the table that takes it. */
interface Report {
  readonly columns: string;
  readonly fields: (index: number) => object;
}

const bikeSample = bikeEvents(BATCH);

const usualReport: Report = {
  columns:
    'Street: string, Neighbourhood: string, Latitude: real, Longitude: real, No_Bikes: long, No_Empty_Docks: long, Timestamp: datetime',
  fields: (index) => ({ ...bikeSample[index % BATCH], BikepointID: undefined }),
};

/** With next to nothing else to do, the cost of a million different names shows most. */
const tinyReport: Report = { columns: 'Battery: long', fields: (index) => ({ Battery: index % 100 }) };

async function openFleet({ columns }: Report): Promise<Engine> {
  const engine = await openEngine();
  await engine.execute({ text: `.create table Status (Device: string, ${columns})` });
  const rule = { name: 'silent', table: 'Status', splitColumn: 'Device', when: { noPresenceOfData: '1h' } };
  engine.editRules({ verb: 'add', definition: rule });
  return engine;
}

/** A million reports, from devices that take turns. */
function reports({ fields }: Report, devices: number): Buffer[][] {
  const report = (_: unknown, index: number): Buffer =>
    Buffer.from(JSON.stringify({ Device: `device-${index % devices}`, ...fields(index) }));
  return inBatches(Array.from({ length: MANY }, report), BATCH);
}

async function feed(engine: Engine, batches: readonly Buffer[][]): Promise<void> {
  const inlet = engine.inlet({ source: 'bench', table: 'Status', format: 'json' });
  for (const batch of batches) {
    for (const payload of batch) engine.accept(inlet, { payload });
    await engine.durable();
  }
}

/** What is left is the rule's state. */
async function dropRows(engine: Engine): Promise<void> {
  await engine.execute({ text: '.clear table Status data' });
}

async function growth(report: Report): Promise<Omit<Figure, 'work'>> {
  const engines = [await openFleet(report), await openFleet(report)];
  const [small, large] = [FEW, MANY].map((devices, index): Contender => {
    const batches = reports(report, devices);
    return () => ({ run: () => feed(engines[index], batches), close: () => dropRows(engines[index]) });
  });
  const { few, many } = await race({ few: small, many: large }, 5);
  equal(engines[1].rules.list()[0].objects, MANY);
  await Promise.all(engines.map((engine) => engine.close()));
  return {
    ...ratio(many, few),
    detail: `${nanosecondsEach(many, MANY)} an event against ${nanosecondsEach(few, MANY)}`,
  };
}

async function bytesPerObject(): Promise<number> {
  const engine = await openFleet(tinyReport);
  const before = await heldBytes();
  await feed(engine, reports(tinyReport, MANY));
  await dropRows(engine);
  const bytes = (await heldBytes()) - before;
  await engine.close();
  return bytes / MANY;
}

export async function ruleObjects(): Promise<Figure[]> {
  const work = 'Cost of a silence rule on a million objects, against 10,000';
  return [
    {
      work: 'Memory for each of a million objects, with its text key and a latest row of one number',
      value: await bytesPerObject(),
      unit: 'bytes',
      atMost: 200,
    },
    { work: `${work}, on 200-byte events`, ...(await growth(usualReport)), atMost: 2 },
    { work: `${work}, on 40-byte events`, ...(await growth(tinyReport)) },
  ];
}
