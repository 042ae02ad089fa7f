// A change carries the time at which its transaction began, and is seen only when that commits. So the next delta must
// start before every transaction that is open now. To read a change twice does no harm.
import type { Client } from 'pg';
import type { Bookmark } from '../../references/origin.js';

/** For a time that the application took just before its transaction. */
const OVERLAP = '1 minute';

/** Kept in a reference's bookmark. */
type DeltaStart = {
  /** The next delta's `$1`. Without it, the next read is a whole one. */
  readonly since?: string;
  /** A time before every transaction that had not begun at this read. */
  readonly readAt?: string;
  /** The ids of the open transactions whose start the user may not see, parted by spaces. */
  readonly hidden?: string;
};

/** Call it inside the transaction, before the rows are read. */
export async function nextDeltaStart(client: Client, last: Partial<Bookmark> = {}): Promise<DeltaStart> {
  const { readAt, hidden } = await readActivity(client);
  // A hidden transaction began after the last read that did not find it open.
  const wasOpen = new Set(last.hidden?.split(' '));
  const beforeHidden = hidden.some((id) => wasOpen.has(id)) ? last.since : (last.readAt ?? last.since);
  return { since: hidden.length === 0 ? readAt : beforeHidden, readAt, hidden: hidden.join(' ') };
}

async function readActivity(client: Client): Promise<{ readAt: string; hidden: string[] }> {
  const { rows } = await client.query<{ hours: number; seesActivity: boolean }>(
    `SELECT floor(least(0, extract(timezone FROM now()), extract(timezone FROM now() + interval '6 months')) / 3600)::int AS hours,
      has_table_privilege('pg_catalog.pg_stat_activity', 'SELECT') AND has_table_privilege('pg_catalog.pg_locks', 'SELECT') AS "seesActivity"`,
  );
  const [{ hours, seesActivity }] = rows;
  const sessions = 'pg_catalog.pg_stat_activity WHERE datname = current_database()';
  const start = seesActivity ? `least(now(), (SELECT min(xact_start) FROM ${sessions}))` : 'now()';
  const hidden = seesActivity
    ? `ARRAY(SELECT virtualxid FROM pg_catalog.pg_locks WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock'
        AND pid IN (SELECT pid FROM ${sessions} AND usesysid IS NOT NULL AND xact_start IS NULL))`
    : 'ARRAY[]::text[]';
  // A `timestamp` column ignores the offset, and may hold UTC or local time. So the time is written in whichever is
  // further behind, in summer or in winter.
  await client.query(`SAVEPOINT own_zone; SET LOCAL TIME ZONE ${hours}`);
  const activity = await client.query<{ readAt: string; hidden: string[] }>(
    `SELECT to_json(${start} - interval '${OVERLAP}') AS "readAt", ${hidden} AS hidden`,
  );
  // The user's query runs in the database's own zone, as it does in psql.
  await client.query('ROLLBACK TO own_zone');
  return activity.rows[0];
}
