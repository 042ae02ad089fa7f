import { Edgehouse } from '../../src/index.js';
import { type Figure, heldBytes, median, nanosecondsEach, race, ratio } from '../measure.js';
import { duckDbJson } from '../peers/duckdb.js';
import { inBatches } from '../workloads/bikes.js';
import {
  loRaWan,
  type NestedWorkload,
  nestedMessages,
  opcUa,
  openNested,
  RAW_TABLE,
  shifting,
  telemetry,
  WHOLE_MESSAGE,
} from '../workloads/nested.js';
import { BATCH, type Feed, fedBy } from '../workloads/pipeline.js';
import { asking } from './queries.js';

const ROUNDS = 9;
const ROUND_MESSAGES = 65_536;

/** Values have two decimals at most, so their sum in hundredths is exact in any order. */
async function totalsOf(edgehouse: Edgehouse): Promise<{ rows: number; hundredths: number }> {
  const totals = await edgehouse.query('Typed | summarize rows = count(), hundredths = sum(round(100 * Value))');
  return totals.toObjects<{ rows: number; hundredths: number }>()[0];
}

const CASES = {
  telemetry: { workload: telemetry, work: 'Telemetry in an envelope', atLeast: 1 },
  opcUa: { workload: opcUa, work: 'OPC UA, ten tags to ten rows', atLeast: 1 },
  loRaWan: { workload: loRaWan, work: 'LoRaWAN, the best of three gateways', atLeast: 1 },
  shifting: { workload: shifting, work: 'Optional fields and changing keys', atLeast: 0.6 },
};

export async function nestedIngestion(name: keyof typeof CASES): Promise<Figure[]> {
  const { work, atLeast } = CASES[name];
  const workload: NestedWorkload<unknown> = CASES[name].workload;
  const edgehouse = await openNested(workload);
  let latest = { round: -1, messages: [] as Buffer[] };
  const feed: Feed = (round) => {
    if (latest.round !== round)
      latest = { round, messages: nestedMessages(workload, ROUND_MESSAGES, round * ROUND_MESSAGES) };
    return latest.messages;
  };
  const parsing = fedBy(feed, (messages) => ({
    run() {
      let objects = 0;
      for (const message of messages) if (JSON.parse(message.toString())) objects++;
      return objects;
    },
    result() {
      const values = messages.flatMap((message) => workload.values(JSON.parse(message.toString())));
      return { rows: values.length, hundredths: values.reduce((sum, value) => sum + Math.round(100 * value), 0) };
    },
  }));
  const pipeline = fedBy(feed, async (messages) => {
    const batches = inBatches(messages, BATCH);
    const before = await totalsOf(edgehouse);
    return {
      async run() {
        for (const batch of batches) await edgehouse.ingestMessages('Raw', batch, WHOLE_MESSAGE);
      },
      async result() {
        const { rows, hundredths } = await totalsOf(edgehouse);
        return { rows: rows - before.rows, hundredths: hundredths - before.hundredths };
      },
    };
  });
  const times = await race({ parsing, pipeline }, ROUNDS);
  const bytes = Math.round(latest.messages.reduce((sum, { length }) => sum + length, 0) / ROUND_MESSAGES);
  const [ours, theirs] = [times.pipeline, times.parsing].map((rounds) => nanosecondsEach(rounds, ROUND_MESSAGES));
  const detail = `${ours} a message of ${bytes} bytes against ${theirs}`;
  return [{ work: `${work}, against JSON.parse`, ...ratio(times.parsing, times.pipeline), atLeast, detail }];
}

const STORED_ROWS = 2_000_000;
const LOADED_AT_ONCE = 10_000;

const PATH_QUERIES = {
  filter: {
    kql: 'Raw | where Payload.data.temp > 30 and Payload.device.site == "hall-3" | count',
    sql: `SELECT count(*) FROM (SELECT json_extract_string(payload, ['$.data.temp', '$.device.site']) AS parts FROM raw)
      WHERE parts[1]::DOUBLE > 30 AND parts[2] = 'hall-3'`,
  },
  group: {
    kql: 'Raw | summarize avg(todouble(Payload.data.temp)) by tostring(Payload.device.name)',
    sql: `SELECT parts[2], avg(parts[1]::DOUBLE)
      FROM (SELECT json_extract_string(payload, ['$.data.temp', '$.device.name']) AS parts FROM raw) GROUP BY 1`,
  },
};

function* storedMessages(): Generator<Buffer[]> {
  for (let first = 0; first < STORED_ROWS; first += LOADED_AT_ONCE) {
    yield nestedMessages(telemetry, LOADED_AT_ONCE, first);
  }
}

/** DuckDB is given both paths at once, so that it parses each row once. */
export async function nestedQueries(): Promise<Figure[]> {
  const edgehouse = await Edgehouse.open();
  await edgehouse.execute(RAW_TABLE);
  const before = await heldBytes();
  let jsonBytes = 0;
  for (const messages of storedMessages()) {
    for (const { length } of messages) jsonBytes += length;
    await edgehouse.ingestMessages('Raw', messages, WHOLE_MESSAGE);
  }
  const stored = (await heldBytes()) - before;
  const figures: Figure[] = [
    {
      work: 'Memory of a table of dynamic values, against their JSON',
      value: stored / jsonBytes,
      unit: '×',
      atMost: 1.5,
      detail: `${Math.round(stored / STORED_ROWS)} bytes a row against ${Math.round(jsonBytes / STORED_ROWS)}`,
    },
  ];
  const askDuckDb = await duckDbJson(storedMessages());
  for (const [name, { kql, sql }] of Object.entries(PATH_QUERIES)) {
    const { ours, duckDb } = await race({
      ours: asking(async () => (await edgehouse.query(kql)).toObjects().map(Object.values)),
      duckDb: asking(() => askDuckDb(sql)),
    });
    figures.push({
      work: `Query on paths: ${name}, against DuckDB on one thread`,
      ...ratio(duckDb, ours),
      atLeast: 1,
      detail: `${median(ours).toFixed(0)} ms against ${median(duckDb).toFixed(0)} ms`,
    });
  }
  return figures;
}
