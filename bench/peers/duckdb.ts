import { statSync } from 'node:fs';
import { join } from 'node:path';
import {
  BIGINT,
  DOUBLE,
  type DuckDBConnection,
  DuckDBDataChunk,
  DuckDBInstance,
  DuckDBTimestampValue,
  TIMESTAMP,
  VARCHAR,
} from '@duckdb/node-api';
import type { Attempt } from '../measure.js';
import { stations } from '../workloads/bikes.js';
import {
  type AnyQueryName,
  districtNames,
  places,
  type QueryEngine,
  type QueryName,
  queryNames,
  type Readings,
  ROWS,
  stationNames,
} from '../workloads/readings.js';

const CHUNK_ROWS = 2048;

const SQL: Record<AnyQueryName, string> = {
  filter: "SELECT count(*) FROM readings WHERE District = 'District 3' AND Bikes < 5",
  group: 'SELECT Station, avg(Battery), count(*) FROM readings GROUP BY Station',
  arg_max:
    'SELECT Station, epoch_ms(max(Timestamp)), arg_max(Bikes, Timestamp), arg_max(Battery, Timestamp) FROM readings GROUP BY Station',
  join: 'SELECT Region, sum(Bikes), max(Capacity) FROM readings JOIN places USING (Station) GROUP BY Region',
  parse: "SELECT sum(TRY_CAST(substr(Station, 12) AS INTEGER)) FROM readings WHERE starts_with(Station, 'BikePoints_')",
  'time bins':
    "SELECT epoch_ms(hour), average FROM (SELECT date_trunc('hour', Timestamp) AS hour, avg(Battery) AS average FROM readings GROUP BY hour)",
  top: 'SELECT Station, Battery FROM readings ORDER BY Battery DESC LIMIT 10',
  'a million keys': 'SELECT count(*), max(total) FROM (SELECT sum(Bikes) AS total FROM readings GROUP BY Rider)',
  'a text and a number as keys': 'SELECT District, Bikes, avg(Battery) FROM readings GROUP BY District, Bikes',
  'each station by the hour':
    "SELECT count(*), max(average) FROM (SELECT avg(Battery) AS average FROM readings GROUP BY Station, date_trunc('hour', Timestamp))",
  'distinct stations by the day':
    "SELECT epoch_ms(day), stations FROM (SELECT date_trunc('day', Timestamp) AS day, count(DISTINCT Station) AS stations FROM readings GROUP BY day)",
  'distinct riders by district': 'SELECT District, count(DISTINCT Rider) FROM readings GROUP BY District',
  percentile: 'SELECT District, quantile_disc(Battery, 0.95) FROM readings GROUP BY District',
  'sort and prev':
    'SELECT sum(abs(step)) FROM (SELECT Bikes - lag(Bikes) OVER (PARTITION BY Station ORDER BY Timestamp) AS step FROM readings)',
};

async function connect(threads?: number): Promise<DuckDBConnection> {
  const options = { autoinstall_known_extensions: 'false', ...(threads && { threads: String(threads) }) };
  return (await DuckDBInstance.create(':memory:', options)).connect();
}

async function appendReadings(connection: DuckDBConnection, data: Readings): Promise<void> {
  const appender = await connection.createAppender('readings');
  for (let start = 0; start < ROWS; start += CHUNK_ROWS) {
    const end = Math.min(ROWS, start + CHUNK_ROWS);
    const chunk = DuckDBDataChunk.create([VARCHAR, VARCHAR, BIGINT, BIGINT, DOUBLE, TIMESTAMP], end - start);
    chunk.setColumns([
      data.Station.slice(start, end),
      data.District.slice(start, end),
      Array.from(data.Rider.subarray(start, end), BigInt),
      Array.from(data.Bikes.subarray(start, end), BigInt),
      Array.from(data.Battery.subarray(start, end)),
      Array.from(data.Timestamp.subarray(start, end), (time) => new DuckDBTimestampValue(BigInt(time * 1000))),
    ]);
    appender.appendDataChunk(chunk);
  }
  appender.closeSync();
}

async function loaded(data: Readings): Promise<DuckDBConnection> {
  const connection = await connect();
  await connection.run(`
    CREATE TABLE readings (Station VARCHAR, District VARCHAR, Rider BIGINT, Bikes BIGINT, Battery DOUBLE, Timestamp TIMESTAMP);
    CREATE TABLE places (Station VARCHAR, Region VARCHAR, Capacity BIGINT);
    INSERT INTO places VALUES ${places.map(({ Station, Region, Capacity }) => `('${Station}', '${Region}', ${Capacity})`)}`);
  await appendReadings(connection, data);
  return connection;
}

function engineOf(
  connection: DuckDBConnection,
  threads: unknown,
  rewrite: (sql: string) => string = String,
): QueryEngine {
  return {
    ready: () => connection.run(`SET threads = ${threads}`),
    run: async (query) => (await connection.runAndReadAll(rewrite(SQL[query]))).getRowsJS(),
  };
}

/** DuckDB on one thread with ENUM keys, on one thread with plain texts, and with those at its default threads. */
export async function duckDbQueries(data: Readings): Promise<Record<'enums' | 'texts' | 'allThreads', QueryEngine>> {
  const connection = await loaded(data);
  const [[defaultThreads]] = (await connection.runAndReadAll("SELECT current_setting('threads')")).getRows();
  const list = (names: string[]): string => names.map((name) => `'${name}'`).join(', ');
  await connection.run(`
    CREATE TYPE station AS ENUM (${list(stationNames)});
    CREATE TYPE district AS ENUM (${list(districtNames)});
    CREATE TABLE coded_readings AS SELECT * REPLACE (Station::station AS Station, District::district AS District) FROM readings;
    CREATE TABLE coded_places AS SELECT * REPLACE (Station::station AS Station) FROM places`);
  const withEnums = (sql: string): string =>
    sql.replace(/readings|places/g, 'coded_$&').replace("'District 3'", '$&::district');
  return {
    enums: engineOf(connection, 1, withEnums),
    texts: engineOf(connection, 1),
    allThreads: engineOf(connection, defaultThreads),
  };
}

const PARQUET_OPTIONS = [
  'COMPRESSION uncompressed',
  'COMPRESSION uncompressed, ROW_GROUP_SIZE 1048576',
  'COMPRESSION uncompressed, PARQUET_VERSION v2',
  'COMPRESSION snappy',
  'COMPRESSION zstd',
];

/** The geometric mean of the queries' times, each at the quicker of two tries. */
async function trialOf(engine: QueryEngine): Promise<number> {
  const time = async (query: QueryName): Promise<number> => {
    const start = performance.now();
    await engine.run(query);
    return performance.now() - start;
  };
  await engine.ready?.();
  let logSum = 0;
  for (const query of queryNames) logSum += Math.log(Math.min(await time(query), await time(query)));
  return Math.exp(logSum / queryNames.length);
}

/**
 * DuckDB on one thread, reading whichever of its own Parquet files it queries fastest. Its memory has no limit, and it
 * keeps the file's metadata.
 */
export async function duckDbParquet(
  data: Readings,
  folder: string,
): Promise<{ engine: QueryEngine; options: string; fileBytes: number }> {
  const connection = await loaded(data);
  const paths = PARQUET_OPTIONS.map((_, index) => join(folder, `${index}.parquet`));
  for (const [index, options] of PARQUET_OPTIONS.entries())
    await connection.run(`COPY readings TO '${paths[index]}' (${options})`);
  await connection.run('DROP TABLE readings; SET parquet_metadata_cache = true');
  const files = [];
  for (const [index, path] of paths.entries()) {
    const engine = engineOf(connection, 1, (sql) => sql.replace('readings', `'${path}'`));
    files.push({
      engine,
      options: PARQUET_OPTIONS[index],
      fileBytes: statSync(path).size,
      time: await trialOf(engine),
    });
  }
  return files.reduce((best, file) => (file.time < best.time ? file : best));
}

/** A table `raw (payload JSON)` of the messages, on one thread. Gives a function that asks it. */
export async function duckDbJson(batches: Iterable<Buffer[]>): Promise<(sql: string) => Promise<unknown[][]>> {
  const connection = await connect(1);
  await connection.run('CREATE TABLE raw (payload JSON)');
  const appender = await connection.createAppender('raw');
  for (const messages of batches) {
    for (const message of messages) {
      appender.appendVarchar(String(message));
      appender.endRow();
    }
  }
  appender.closeSync();
  return async (sql) => (await connection.runAndReadAll(sql)).getRowsJS();
}

const EVENT_TYPE = `[{"BikepointID": "VARCHAR", "Street": "VARCHAR", "Neighbourhood": "VARCHAR", "Latitude": "DOUBLE",
  "Longitude": "DOUBLE", "No_Bikes": "BIGINT", "No_Empty_Docks": "BIGINT", "Timestamp": "TIMESTAMP"}]`;

export interface DuckDbPipeline {
  attempt(batches: readonly Buffer[][]): Attempt;
  close(): void;
}

/** Bronze, silver and gold by three prepared statements a batch. DuckDB parses the JSON itself. */
export async function duckDbPipeline(): Promise<DuckDbPipeline> {
  const connection = await connect();
  await connection.run(`
      CREATE TABLE raw (BikepointID VARCHAR, Street VARCHAR, Neighbourhood VARCHAR, Latitude DOUBLE, Longitude DOUBLE,
        No_Bikes BIGINT, No_Empty_Docks BIGINT, Timestamp TIMESTAMP);
      CREATE TABLE stations (Station INTEGER, Region VARCHAR, Capacity BIGINT);
      INSERT INTO stations VALUES ${stations().map(({ Station, Region, Capacity }) => `(${Station}, '${Region}', ${Capacity})`)};
      CREATE TABLE silver (Station INTEGER, Street VARCHAR, Region VARCHAR, Bikes BIGINT, Docks BIGINT, Fill DOUBLE,
        State VARCHAR, Timestamp TIMESTAMP);
      CREATE TABLE latest AS FROM silver`);
  const bronze = await connection.prepare(
    `INSERT INTO raw SELECT unnest(from_json($1::VARCHAR, '${EVENT_TYPE}'), recursive := true)`,
  );
  // Row ids count up as rows are added, so a range of them is the new batch.
  const silver = await connection.prepare(`
      INSERT INTO silver SELECT Station, Street, Region, No_Bikes, No_Empty_Docks, 100.0 * No_Bikes / Capacity,
        CASE WHEN No_Bikes = 0 THEN 'empty' WHEN No_Empty_Docks = 0 THEN 'full' ELSE 'ok' END, Timestamp
      FROM raw JOIN stations ON TRY_CAST(substr(BikepointID, 12) AS INTEGER) = Station WHERE raw.rowid >= $1`);
  const gold = await connection.prepare(`
      MERGE INTO latest USING (SELECT DISTINCT ON (Station) * FROM silver WHERE rowid >= $1 ORDER BY Timestamp DESC) AS fresh
      USING (Station) WHEN MATCHED AND fresh.Timestamp >= latest.Timestamp THEN UPDATE WHEN NOT MATCHED THEN INSERT`);
  let stored = 0n;
  const attempt = (batches: readonly Buffer[][]): Attempt => {
    const storedBefore = Number(stored);
    return {
      async run() {
        for (const batch of batches) {
          bronze.bindVarchar(1, `[${batch.join()}]`);
          silver.bindBigInt(1, stored);
          gold.bindBigInt(1, stored);
          for (const statement of [bronze, silver, gold]) await statement.run();
          stored += BigInt(batch.length);
        }
      },
      async result() {
        const reader = await connection.runAndReadAll(
          'SELECT (SELECT count(*) FROM silver), (SELECT sum(Bikes) FROM latest)',
        );
        const [rows, bikes] = reader.getRows()[0].map(Number);
        return { rows: rows - storedBefore, bikes };
      },
    };
  };
  return { attempt, close: () => connection.closeSync() };
}
