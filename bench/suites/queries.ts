import { Edgehouse } from '../../src/index.js';
import { type Contender, type Figure, heldBytes, median, race, ratio, summary } from '../measure.js';
import { arqueroQueries } from '../peers/arquero.js';
import { duckDbQueries } from '../peers/duckdb.js';
import {
  places,
  type QueryEngine,
  type QueryName,
  queryNames,
  type Readings,
  ROWS,
  readings,
} from '../workloads/readings.js';

const KQL: Record<QueryName, string> = {
  filter: 'Readings | where District == "District 3" and Bikes < 5 | count',
  group: 'Readings | summarize avg(Battery), count() by Station',
  arg_max: 'Readings | summarize arg_max(Timestamp, Bikes, Battery) by Station',
  join: 'Readings | join kind=inner (Places) on Station | summarize sum(Bikes), max(Capacity) by Region',
  parse: 'Readings | parse Station with "BikePoints_" Number: int | summarize sum(Number)',
  'time bins': 'Readings | summarize avg(Battery) by bin(Timestamp, 1h)',
  top: 'Readings | top 10 by Battery | project Station, Battery',
  'a million keys': 'Readings | summarize Total = sum(Bikes) by Rider | summarize count(), max(Total)',
};

export async function edgehouseQueries(data: Readings): Promise<QueryEngine> {
  const edgehouse = await Edgehouse.open();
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

export function asking(ask: () => Promise<unknown[][]>): Contender {
  return () => {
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

const PEER_NAMES = {
  oneThread: 'DuckDB on one thread',
  allThreads: 'DuckDB at its default threads',
  enums: 'DuckDB on one thread with ENUM keys',
  arquero: 'Arquero',
};

export async function queries(): Promise<Figure[]> {
  const data = readings();
  const ours = await edgehouseQueries(data);
  const duckDb = await duckDbQueries(data);
  const arquero = arqueroQueries(data);
  const figures: Figure[] = [];
  const logSums = new Map(Object.keys(PEER_NAMES).map((peer) => [peer, [] as number[]]));
  for (const query of queryNames) {
    // Clears away what Arquero left.
    await heldBytes();
    const quick = await race({
      ours: asking(() => ours.run(query)),
      oneThread: asking(() => duckDb.oneThread.run(query)),
      allThreads: asking(() => duckDb.allThreads.run(query)),
      enums: asking(() => duckDb.enums.run(query)),
    });
    // Arquero takes seconds, so it has one round.
    const slow = await race({ ours: asking(() => ours.run(query)), arquero: asking(() => arquero.run(query)) }, 1);
    const times = { ...quick, arquero: slow.arquero };
    for (const [peer, sums] of logSums) {
      times[peer as keyof typeof PEER_NAMES].forEach((time, round) => {
        sums[round] = (sums[round] ?? 0) + Math.log(time / (peer === 'arquero' ? slow : quick).ours[round]);
      });
    }
    const detail = Object.entries(times)
      .map(([name, rounds]) => `${name} ${median(rounds).toFixed(0)} ms`)
      .join(', ');
    figures.push({
      work: `Query: ${query}, against DuckDB on one thread`,
      ...ratio(quick.oneThread, quick.ours),
      atLeast: 1,
      detail,
    });
  }
  const means = Object.entries(PEER_NAMES).map(([peer, name]) => ({
    work: `Queries, geometric mean, against ${name}`,
    ...summary((logSums.get(peer) ?? []).map((sum) => Math.exp(sum / queryNames.length))),
    unit: '×',
    atLeast: peer === 'oneThread' ? 3 : undefined,
  }));
  return [...means, ...figures];
}
