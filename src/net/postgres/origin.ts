import type { Client } from 'pg';
import { EdgehouseError, messageOf, overLimit } from '../../core/errors.js';
import { memoryInput } from '../../formats/files/input.js';
import { keyedChanges } from '../../references/changes.js';
import { digestOf, MAX_DOWNLOAD_BYTES, timeoutOf } from '../../references/download.js';
import type { Origin } from '../../references/origin.js';
import type { PostgresConfig, ReferenceConfig } from '../../references/settings.js';

const ROWS_PER_FETCH = 1000;
/** A change can commit later than the time that it carries, so each delta reaches back this far into the last. */
const OVERLAP = '1 minute';
/** SQLSTATE classes of a lost connection, a conflict, a lack of resources and a shutdown. */
const PASSING_FAULT = /^(?:08|40|53|57)/;

export function openPostgresOrigin(postgres: PostgresConfig, config: ReferenceConfig): Origin {
  const { url, query, deltaQuery, key = [] } = postgres;
  return {
    async latest(loaded, signal) {
      const isDelta = deltaQuery !== undefined && loaded?.since !== undefined;
      const { lines, since } = await withClient(url, timeoutOf(config), signal, (client) =>
        isDelta ? readRows(client, deltaQuery, [loaded.since]) : readRows(client, query, []),
      );
      if (isDelta && lines.length === 0) return undefined;
      const input = memoryInput(`the result of ${isDelta ? 'deltaQuery' : 'the query'}`, 'jsonl', lines);
      const bookmark = { tag: await digestOf(input), since: deltaQuery === undefined ? undefined : since };
      return { bookmark, input, changes: isDelta ? keyedChanges(key) : undefined };
    },
  };
}

async function withClient<T>(
  url: string,
  timeout: number,
  signal: AbortSignal,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const { default: pg } = await import('pg');
  signal.throwIfAborted();
  const client = new pg.Client({ connectionString: url, application_name: 'edgehouse', statement_timeout: timeout });
  // A broken connection also fails the call that is under way.
  client.on('error', () => {});
  let isLate = false;
  const cut = (): void => void client.connection.stream.destroy();
  const timer = setTimeout(() => {
    isLate = true;
    cut();
  }, timeout);
  signal.addEventListener('abort', cut);
  try {
    await client.connect();
    return await work(client);
  } catch (error) {
    if (error instanceof EdgehouseError) throw error;
    const isWrong = error instanceof pg.DatabaseError && !PASSING_FAULT.test(error.code ?? '');
    const cause = isLate
      ? `no whole answer came within ${timeout / 1000} s`
      : messageOf(error) || 'the connection failed';
    throw new EdgehouseError(
      isWrong ? 'failed' : 'unavailable',
      `PostgreSQL at ${client.host}:${client.port}: ${cause}.`,
    );
  } finally {
    await client.end();
    clearTimeout(timer);
    signal.removeEventListener('abort', cut);
  }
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
  await client.query(`SET LOCAL TIME ZONE ${hours}`);
  const result = await client.query<{ since: string }>(`SELECT to_json(${start} - interval '${OVERLAP}') AS since`);
  return result.rows[0].since;
}

/** The rows as JSON lines, in which PostgreSQL writes every type exactly, and the time from which a delta goes on. */
async function readRows(client: Client, query: string, values: unknown[]): Promise<{ lines: Buffer[]; since: string }> {
  await client.query('BEGIN READ ONLY');
  const since = await nextDeltaStart(client);
  await client.query("SET LOCAL TIME ZONE 'UTC'");
  const rows = `SELECT to_json(edgehouse_row)::text AS line FROM (\n${query.replace(/;\s*$/, '')}\n) edgehouse_row`;
  await client.query(`DECLARE edgehouse_rows NO SCROLL CURSOR FOR ${rows}`, values);
  const lines: Buffer[] = [];
  for (let size = 0; ; ) {
    const fetched = await client.query<{ line: string }>(`FETCH ${ROWS_PER_FETCH} FROM edgehouse_rows`);
    if (fetched.rows.length === 0) return { lines, since };
    // A json column keeps the line breaks that it was written with.
    const part = Buffer.from(fetched.rows.map(({ line }) => `${line.replace(/[\r\n]/g, ' ')}\n`).join(''));
    lines.push(part);
    size += part.length;
    if (size > MAX_DOWNLOAD_BYTES) throw overLimit("The size in bytes of the query's result", MAX_DOWNLOAD_BYTES);
  }
}
