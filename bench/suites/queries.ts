import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Edgehouse, type OpenOptions } from '../../src/index.js';
import { type Contender, type Figure, heldBytes, median, race, ratio, summary, type Times } from '../measure.js';
import { arqueroQueries } from '../peers/arquero.js';
import { duckDbParquet, duckDbQueries } from '../peers/duckdb.js';
import {
  type AnyQueryName,
  otherQueryNames,
  places,
  type QueryEngine,
  queryNames,
  type Readings,
  ROWS,
  readings,
} from '../workloads/readings.js';

const DISK_BUDGET_BYTES = 64 * 2 ** 20;

const KQL: Record<AnyQueryName, string> = {
  filter: 'Readings | where District == "District 3" and Bikes < 5 | count',
  group: 'Readings | summarize avg(Battery), count() by Station',
  arg_max: 'Readings | summarize arg_max(Timestamp, Bikes, Battery) by Station',
  join: 'Readings | join kind=inner (Places) on Station | summarize sum(Bikes), max(Capacity) by Region',
  parse: 'Readings | parse Station with "BikePoints_" Number: int | summarize sum(Number)',
  'time bins': 'Readings | summarize avg(Battery) by bin(Timestamp, 1h)',
  top: 'Readings | top 10 by Battery | project Station, Battery',
  'a million keys': 'Readings | summarize Total = sum(Bikes) by Rider | summarize count(), max(Total)',
  'a text and a number as keys': 'Readings | summarize avg(Battery) by District, Bikes',
  'each station by the hour':
    'Readings | summarize Average = avg(Battery) by Station, bin(Timestamp, 1h) | summarize count(), max(Average)',
  'distinct stations by the day': 'Readings | summarize dcount(Station) by bin(Timestamp, 1d)',
  'distinct riders by district': 'Readings | summarize count_distinct(Rider) by District',
  percentile: 'Readings | summarize percentile(Battery, 95) by District',
  'sort and prev': `Readings | sort by Station asc, Timestamp asc
    | extend Step = iff(prev(Station) == Station, Bikes - prev(Bikes), long(null)) | summarize sum(abs(Step))`,
};

async function loaded(edgehouse: Edgehouse, data: Readings): Promise<Edgehouse> {
  await edgehouse.execute(`
.create table Readings (Station: string, District: string, Rider: long, Bikes: long, Battery: real, Timestamp: datetime)
.create table Places (Station: string, Region: string, Capacity: long)`);
  await edgehouse.ingest('Places', places);
  for (let start = 0; start < ROWS; start += 10_000) {
    const rows = Array.from({ length: 10_000 }, (_, offset) => {
      const row = start + offset;
      const { Station, District, Rider, Bikes, Battery, Timestamp } = data;
      return {
        Station: Station[row],
        District: District[row],
        Rider: Rider[row],
        Bikes: Bikes[row],
        Battery: Battery[row],
        Timestamp: new Date(Timestamp[row]),
      };
    });
    await edgehouse.ingest('Readings', rows);
  }
  return edgehouse;
}

function engineOf(edgehouse: Edgehouse): QueryEngine {
  return { run: async (query) => (await edgehouse.query(KQL[query])).toObjects().map(Object.values) };
}

/** Engines add reals in different orders, so the last digits are left out. */
function comparable(rows: unknown[][]): string[] {
  const cell = (value: unknown): unknown => {
    if (typeof value === 'string') return value;
    return Number.isInteger(Number(value)) ? Number(value) : Number(value).toPrecision(8);
  };
  return rows.map((row) => row.map(cell).join()).sort();
}

export function asking(ask: () => Promise<unknown[][]> | unknown[][], ready?: () => Promise<unknown>): Contender {
  return async () => {
    await ready?.();
    let rows: unknown[][] = [];
    return {
      async run() {
        rows = await ask();
      },
      result: () => comparable(rows),
      isBrief: true,
    };
  };
}

/** Each engine's times for one query. */
type Heat<Peer extends string> = { readonly query: AnyQueryName; readonly times: Record<Peer | 'ours', Times> };

async function raceAll<Peer extends string, Name extends AnyQueryName>(
  engines: Record<Peer | 'ours', QueryEngine<Name>>,
  names: readonly Name[],
  rounds?: number,
): Promise<Heat<Peer>[]> {
  const heats: Heat<Peer>[] = [];
  for (const query of names) {
    // Clears away what loading, or the last query, left.
    await heldBytes();
    const contenders = Object.entries<QueryEngine<Name>>(engines).map(([name, { run, ready }]) => [
      name,
      asking(() => run(query), ready),
    ]);
    heats.push({ query, times: await race<Peer | 'ours'>(Object.fromEntries(contenders), rounds) });
  }
  return heats;
}

/** The geometric mean of the queries' ratios, round by round. */
function meanAgainst<Peer extends string>(heats: readonly Heat<Peer>[], peer: Peer): Omit<Figure, 'work'> {
  const means = heats[0].times.ours.map((_, round) => {
    const product = heats.reduce((soFar, { times }) => (soFar * times[peer][round]) / times.ours[round], 1);
    return product ** (1 / heats.length);
  });
  return { ...summary(means), unit: '×' };
}

function ratioAgainst<Peer extends string>({ times }: Heat<Peer>, peer: Peer): Omit<Figure, 'work'> {
  const milliseconds = (rounds: Times): string => `${Number(median(rounds).toPrecision(3))} ms`;
  const detail = `${milliseconds(times.ours)} against ${milliseconds(times[peer])}`;
  return { ...ratio(times[peer], times.ours), detail };
}

/** The readings are gone once this returns, so that no collection of the heap has to walk them. */
async function inMemory(): Promise<Record<'ours' | 'enums' | 'texts' | 'allThreads', QueryEngine>> {
  const data = readings();
  return { ours: engineOf(await loaded(await Edgehouse.open(), data)), ...(await duckDbQueries(data)) };
}

async function onDisk(options: OpenOptions, folder: string): ReturnType<typeof duckDbParquet> {
  const data = readings();
  await (await loaded(await Edgehouse.open(options), data)).close();
  return duckDbParquet(data, folder);
}

export async function queries(): Promise<Figure[]> {
  const heats = await raceAll(await inMemory(), queryNames);
  const mean = 'Queries, geometric mean, against DuckDB';
  return [
    { work: `${mean} on one thread with ENUM keys`, ...meanAgainst(heats, 'enums'), atLeast: 2 },
    { work: `${mean} on one thread with plain texts`, ...meanAgainst(heats, 'texts') },
    { work: `${mean} at its default threads with plain texts`, ...meanAgainst(heats, 'allThreads') },
    ...heats.map((heat) => ({
      work: `Query: ${heat.query}, against DuckDB on one thread with ENUM keys`,
      ...ratioAgainst(heat, 'enums'),
      atLeast: 1,
    })),
  ];
}

export async function otherQueries(): Promise<Figure[]> {
  const { ours, enums } = await inMemory();
  const heats = await raceAll({ ours, enums }, otherQueryNames, 3);
  return heats.map((heat) => ({
    work: `Query: ${heat.query}, against DuckDB on one thread with ENUM keys`,
    ...ratioAgainst(heat, 'enums'),
  }));
}

/** Both sides find their files in the system's cache. Ours is started again first, so that it holds none of the rows. */
export async function diskQueries(): Promise<Figure[]> {
  const scratch = mkdtempSync(join(tmpdir(), 'edgehouse-queries-'));
  try {
    const options = { dataDir: join(scratch, 'data'), memoryBytes: DISK_BUDGET_BYTES };
    const duckDb = await onDisk(options, scratch);
    const edgehouse = await Edgehouse.open(options);
    const heats = await raceAll({ ours: engineOf(edgehouse), parquet: duckDb.engine }, queryNames);
    await edgehouse.close();
    const table = join(options.dataDir, 'tables', 'Readings');
    const ourBytes = readdirSync(table).reduce((bytes, name) => bytes + statSync(join(table, name)).size, 0);
    const [ourSize, theirSize] = [ourBytes, duckDb.fileBytes].map((bytes) => (bytes / ROWS).toFixed(1));
    return [
      {
        work: 'Queries from disk with a budget of 64 MB, geometric mean, against DuckDB on one thread reading Parquet',
        ...meanAgainst(heats, 'parquet'),
        atLeast: 0.7,
        detail: `${ourSize} bytes a row against ${theirSize} in its fastest file (${duckDb.options})`,
      },
      ...heats.map((heat) => ({ work: `Query from disk: ${heat.query}`, ...ratioAgainst(heat, 'parquet') })),
    ];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** Arquero takes seconds for a query, so it has one round. */
export async function arquero(): Promise<Figure[]> {
  const data = readings();
  const ours = engineOf(await loaded(await Edgehouse.open(), data));
  const heats = await raceAll({ ours, arquero: arqueroQueries(data) }, queryNames, 1);
  return [{ work: 'Queries, geometric mean, against Arquero', ...meanAgainst(heats, 'arquero') }];
}
