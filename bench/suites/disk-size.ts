import { deepStrictEqual } from 'node:assert';
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { Edgehouse } from '../../src/index.js';
import type { Figure } from '../measure.js';
import { bikeEvents, inBatches } from '../workloads/bikes.js';

const REPORTS = 200_000;
/** Each batch has its own time of ingestion, which DuckDB's file is spared. */
const BATCH = 100;

type Report = Readonly<Record<string, number>>;

/** Bytes a row: of our whole folder after a clean stop, and of one Parquet file with ZSTD that DuckDB wrote. */
export async function bytesOnDisk(
  reports: readonly Report[],
  shape: 'longs' | 'dynamic',
): Promise<{ ours: number; theirs: number }> {
  const scratch = mkdtempSync(join(tmpdir(), 'edgehouse-size-'));
  const [dataDir, source, theirs] = ['data', 'reports.jsonl', 'theirs.parquet'].map((name) => join(scratch, name));
  const columns = shape === 'longs' ? Object.keys(reports[0]) : ['Report'];
  const [kqlType, sqlType] = shape === 'longs' ? ['long', 'BIGINT'] : ['dynamic', 'JSON'];
  const lines = reports.map((Report) => JSON.stringify(shape === 'longs' ? Report : { Report }));
  const duckDb = await (await DuckDBInstance.create(':memory:')).connect();
  try {
    const edgehouse = await Edgehouse.open({ dataDir });
    await edgehouse.execute(`.create table Reports (${columns.map((name) => `${name}: ${kqlType}`)})`);
    const messages = lines.map((line) => Buffer.from(line));
    for (const batch of inBatches(messages, BATCH)) await edgehouse.ingestMessages('Reports', batch);
    await edgehouse.close();

    writeFileSync(source, lines.join('\n'));
    const read = `read_json('${source}', columns = {${columns.map((name) => `${name}: '${sqlType}'`)}})`;
    await duckDb.run(`COPY (FROM ${read}) TO '${theirs}' (COMPRESSION zstd)`);
    const digestOf = async (files: string): Promise<unknown> =>
      (await duckDb.runAndReadAll(`SELECT count(*), sum(hash(${columns})) FROM '${files}'`)).getRows();
    deepStrictEqual(await digestOf(join(dataDir, 'tables', 'Reports', '*.parquet')), await digestOf(theirs));

    const ours = readdirSync(dataDir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .reduce((bytes, { parentPath, name }) => bytes + statSync(join(parentPath, name)).size, 0);
    return { ours: ours / reports.length, theirs: statSync(theirs).size / reports.length };
  } finally {
    duckDb.closeSync();
    rmSync(scratch, { recursive: true });
  }
}

export async function diskSize(): Promise<Figure[]> {
  const reports = bikeEvents(REPORTS).map(({ BikepointID, No_Bikes, No_Empty_Docks }, index) => ({
    station: Number(BikepointID.split('_')[1]),
    installed: 1,
    renting: No_Bikes > 0 ? 1 : 0,
    returning_bikes: No_Empty_Docks > 0 ? 1 : 0,
    reported: 1_735_689_600 + Math.floor(index / 7),
    bikes: No_Bikes,
    docks: No_Empty_Docks,
  }));
  const figures: Figure[] = [];
  for (const shape of ['longs', 'dynamic'] as const) {
    const { ours, theirs } = await bytesOnDisk(reports, shape);
    figures.push({
      work: `The data folder for reports as ${shape === 'longs' ? 'seven longs' : 'one dynamic'}, against DuckDB's Parquet with ZSTD`,
      value: ours / theirs,
      unit: '×',
      atMost: 2,
      detail: `${ours.toFixed(2)} bytes a row against ${theirs.toFixed(2)}`,
    });
  }
  return figures;
}
