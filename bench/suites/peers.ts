import { Engine as RulesEngine } from 'json-rules-engine';
import { Edgehouse } from '../../src/index.js';
import { type Contender, type Figure, median, nanosecondsEach, race, ratio, type Times } from '../measure.js';
import { duckDbPipeline } from '../peers/duckdb.js';
import { bikeEvents, inBatches, jsonMessages, openCity } from '../workloads/bikes.js';
import { BATCH, fedBy, feed, pipeline, ROUND_EVENTS } from '../workloads/pipeline.js';

const RULE_EVENTS = 50_000;

/** DuckDB is tried with each of these, up to a whole round at once. */
const DUCKDB_BATCHES = [8192, 32_768, ROUND_EVENTS];

export async function duckDb(): Promise<Figure[]> {
  const messages = feed();
  const warm: Record<string, Contender> = {};
  for (const rows of DUCKDB_BATCHES) {
    const { attempt } = await duckDbPipeline();
    warm[rows] = fedBy(messages, (round) => attempt(inBatches(round, rows)));
  }
  const fresh = fedBy(messages, async (round) => {
    const { attempt, close } = await duckDbPipeline();
    return { ...attempt(inBatches(round, BATCH)), close };
  });
  const times = await race<string>({ ...warm, fresh, ours: pipeline(await openCity({ rules: [] }), messages) }, 5);
  const best = DUCKDB_BATCHES.reduce((left, right) => (median(times[right]) < median(times[left]) ? right : left));
  const detailOf = (theirs: Times): string =>
    `${nanosecondsEach(times.ours, ROUND_EVENTS)} an event against ${nanosecondsEach(theirs, ROUND_EVENTS)}`;
  return [
    {
      work: 'The pipeline without rules, against a warm DuckDB at its best batch size',
      ...ratio(times[best], times.ours),
      detail: `${detailOf(times[best])} in batches of ${best.toLocaleString('en-US')}`,
    },
    {
      work: 'The same against a fresh DuckDB for each round, in batches of 1,000',
      ...ratio(times.fresh, times.ours),
      atLeast: 5,
      detail: detailOf(times.fresh),
    },
  ];
}

/** json-rules-engine keeps no state between events, so these are the rules that need none. */
const thresholds = ['No_Bikes', 'No_Empty_Docks'].flatMap((fact) => [
  { fact, isAbove: true, value: 38 },
  { fact, isAbove: true, value: 39 },
  { fact, isAbove: true, value: 40 },
  { fact, isAbove: false, value: 0 },
]);

async function ourThresholds(batches: readonly Buffer[][]): Promise<Contender> {
  const edgehouse = await Edgehouse.open();
  await edgehouse.execute('.create table Raw (BikepointID: string, No_Bikes: long, No_Empty_Docks: long)');
  thresholds.forEach(({ fact, isAbove, value }, index) => {
    const when = isAbove ? { isAbove: value } : { isBelow: value };
    edgehouse.addRule({ name: `rule-${index}`, table: 'Raw', splitColumn: 'BikepointID', property: fact, when });
  });
  let alerts = 0;
  edgehouse.onAlert(() => alerts++);
  return () => ({
    async run() {
      alerts = 0;
      for (const batch of batches) await edgehouse.ingestMessages('Raw', batch);
    },
    result: () => alerts,
  });
}

function theirThresholds(messages: readonly Buffer[]): Contender {
  return () => {
    const engine = new RulesEngine(
      thresholds.map(({ fact, isAbove, value }, index) => ({
        conditions: { all: [{ fact, operator: isAbove ? 'greaterThan' : 'lessThan', value }] },
        event: { type: `rule-${index}` },
      })),
    );
    let alerts = 0;
    return {
      async run() {
        for (const message of messages) alerts += (await engine.run(JSON.parse(message.toString()))).events.length;
      },
      result: () => alerts,
    };
  };
}

export async function jsonRulesEngine(): Promise<Figure[]> {
  const messages = jsonMessages(bikeEvents(RULE_EVENTS));
  const { ours, theirs } = await race(
    { ours: await ourThresholds(inBatches(messages, BATCH)), theirs: theirThresholds(messages) },
    5,
  );
  const detail = `${nanosecondsEach(ours, RULE_EVENTS)} an event against ${nanosecondsEach(theirs, RULE_EVENTS)}`;
  return [{ work: 'Eight threshold rules, against json-rules-engine', ...ratio(theirs, ours), atLeast: 50, detail }];
}
