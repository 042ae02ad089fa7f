import type { Client } from 'pg';
import { overLimit } from '../../core/errors.js';
import { memoryInput } from '../../formats/files/input.js';
import { keyedChanges } from '../../references/changes.js';
import { digestOf, MAX_DOWNLOAD_BYTES, timeoutOf } from '../../references/download.js';
import type { Origin } from '../../references/origin.js';
import type { PostgresConfig, ReferenceConfig } from '../../references/settings.js';
import { withClient } from './client.js';
import { asJsonRows } from './json-rows.js';

const ROWS_PER_FETCH = 1000;
/** A change can commit later than the time that it carries, so each delta reaches back this far into the last. */
const OVERLAP = '1 minute';

export function openPostgresOrigin(postgres: PostgresConfig, config: ReferenceConfig): Origin {
  const { url, query, deltaQuery, key = [] } = postgres;
  return {
    async latest(loaded, signal) {
      const isDelta = deltaQuery !== undefined && loaded?.since !== undefined;
      const timeout = timeoutOf(config);
      const { lines, since } = await withClient(url, timeout, signal, async (client) => {
        await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${timeout}`);
        const since = await nextDeltaStart(client);
        const lines = await (isDelta ? readLines(client, deltaQuery, [loaded.since]) : readLines(client, query, []));
        // A pooler would drop a connection that is left inside a transaction.
        await client.query('ROLLBACK');
        return { lines, since };
      });
      if (isDelta && lines.length === 0) return undefined;
      const input = memoryInput(`the result of ${isDelta ? 'deltaQuery' : 'the query'}`, 'jsonl', lines);
      const bookmark = { tag: await digestOf(input), since: deltaQuery === undefined ? undefined : since };
      return { bookmark, input, changes: isDelta ? keyedChanges(key) : undefined };
    },
  };
}

/**
 * A time before which every change is visible by now. A `timestamp` column ignores its offset, and may hold UTC or local
 * time, so it is written in whichever is further behind, in summer or in winter. To read a change twice does no harm.
 */
async function nextDeltaStart(client: Client): Promise<string> {
  const { rows } = await client.query<{ hours: number; seesActivity: boolean }>(
    `SELECT floor(least(0, extract(timezone FROM now()), extract(timezone FROM now() + interval '6 months')) / 3600)::int AS hours,
      has_table_privilege('pg_catalog.pg_stat_activity', 'SELECT') AS "seesActivity"`,
  );
  const [{ hours, seesActivity }] = rows;
  const oldestOpen = 'SELECT min(xact_start) FROM pg_catalog.pg_stat_activity WHERE datname = current_database()';
  const start = seesActivity ? `least(now(), (${oldestOpen}))` : 'now()';
  await client.query(`SAVEPOINT own_zone; SET LOCAL TIME ZONE ${hours}`);
  const result = await client.query<{ since: string }>(`SELECT to_json(${start} - interval '${OVERLAP}') AS since`);
  // The user's query runs in the database's own zone, as it does in psql.
  await client.query('ROLLBACK TO own_zone');
  return result.rows[0].since;
}

async function readLines(client: Client, query: string, values: unknown[]): Promise<Buffer[]> {
  const rows = await asJsonRows(client, query, values);
  await client.query(`DECLARE edgehouse_rows NO SCROLL CURSOR FOR ${rows}`, values);
  const lines: Buffer[] = [];
  for (let size = 0; ; ) {
    const fetched = await client.query<{ line: string }>(`FETCH ${ROWS_PER_FETCH} FROM edgehouse_rows`);
    if (fetched.rows.length === 0) return lines;
    // A json column keeps the line breaks that it was written with.
    const part = Buffer.from(fetched.rows.map(({ line }) => `${line.replace(/[\r\n]/g, ' ')}\n`).join(''));
    lines.push(part);
    size += part.length;
    if (size > MAX_DOWNLOAD_BYTES) throw overLimit("The size in bytes of the query's result", MAX_DOWNLOAD_BYTES);
  }
}
