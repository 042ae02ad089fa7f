import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { projectWith, start } from '../references/support.js';
import { startPgBouncer, startPostgres } from '../support/postgres.js';

let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const projectFor = (settings: object, more = {}, files = {}) =>
  projectWith({ postgres: { url: postgres.url, ...settings }, refresh: '2s', ...more }, files).directory;

it('keeps every type exact', async () => {
  const schema = '.create table Names (Id: long, Amount: decimal, At: datetime, Ok: bool, Tags: dynamic, Note: string)';
  const query = `SELECT 9007199254740993 AS Id, 12345678901234567890.12 AS Amount, timestamptz '2024-05-01 12:00:00.123456+02' AS At,
    true AS Ok, '{"a":\n[1]}'::json AS Tags, E'two\\nlines' AS Note;`;
  const { rows } = await start(projectFor({ query }, {}, { 'schema.kql': schema }));
  expect(await rows('Names | extend Id = tostring(Id)')).toEqual([
    '9007199254740993',
    '12345678901234567890.12',
    '2024-05-01T10:00:00.123456Z',
    true,
    { a: [1] },
    'two\nlines',
  ]);
});

it.each([
  ["interval '90 minutes'", 'timespan', '01:30:00'],
  ["interval '36 hours 0.000001 seconds'", 'timespan', '1.12:00:00.0000010'],
  ["interval '-1 day 2 hours'", 'timespan', '-22:00:00'],
  ["interval '1 year 1 month 1 day'", 'timespan', '396.06:00:00'],
  ["interval '1 day'::pause", 'timespan', '1.00:00:00'],
  ['NULL::interval', 'timespan', ''],
  ["ARRAY[interval '2 days', NULL]", 'dynamic', '["2.00:00:00.000000",null]'],
  ["'-92233720368547758.08'::money", 'decimal', '-92233720368547758.08'],
  ['1234.5::money', 'real', '1234.5'],
  ['ARRAY[1234.5::money]', 'dynamic', '[1234.5]'],
  ["timestamptz 'infinity'", 'datetime', '9999-12-31T23:59:59.9999999Z'],
  ["date '-infinity'", 'datetime', '0001-01-01T00:00:00.0000000Z'],
  ["timestamptz '1800-01-01 00:00Z'", 'datetime', '1800-01-01T00:00:00.0000000Z'],
  ["timestamptz '2024-05-01 02:00Z'::date", 'datetime', '2024-04-30T00:00:00.0000000Z'],
])('reads %s into a %s, from a server in New York that writes intervals its own way', async (value, type, text) => {
  await postgres.run('DROP DOMAIN IF EXISTS pause; CREATE DOMAIN pause AS interval');
  const url = `${postgres.url}?options=-c%20timezone%3DAmerica/New_York%20-c%20intervalstyle%3Diso_8601`;
  const files = { 'schema.kql': `.create table Names (id: long, ['a "b']: ${type})` };
  const { rows } = await start(projectFor({ url, query: `SELECT 1 AS id, ${value} AS "a ""b"` }, {}, files));
  expect(await rows(`Names | project tostring(['a "b'])`)).toEqual([text]);
});

it('refreshes on a schedule, and keeps the last good version', async () => {
  await postgres.run("CREATE TABLE names AS SELECT id, 'n' AS name FROM generate_series(1, 2500) id");
  const directory = projectFor({ query: 'SELECT * FROM names' }, { refresh: undefined, cron: '*/2 * * * * *' });
  const { rows, until, problems } = await start(directory);
  expect(await rows('Names | count')).toEqual([2500]);
  await postgres.run('DELETE FROM names WHERE id > 2');
  await until(async () => expect(await rows()).toEqual(['n', 'n']));
  await postgres.run('DELETE FROM names');
  await until(() => expect(problems()).toContain('is empty'));
  expect(await rows()).toEqual(['n', 'n']);
});

it('applies a delta, also after a restart', async () => {
  await postgres.run(
    `CREATE TABLE changes (id int, name text, _operation_ int, _watermark_ timestamptz DEFAULT now())`,
  );
  const directory = projectFor({
    query: "SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) AS names (id, name)",
    deltaQuery: 'SELECT * FROM changes WHERE _watermark_ > $1',
    key: ['id'],
  });
  const first = await start(directory, { isDurable: true });
  await postgres.run("INSERT INTO changes VALUES (1, 'A', 1), (1, 'a', 2), (2, 'b', 2), (4, 'd', 1)");
  await first.until(async () => expect(await first.rows()).toEqual(['A', 'c', 'd']));
  await first.stop();
  await postgres.run("INSERT INTO changes VALUES (4, 'd', 2)");
  const second = await start(directory, { isDurable: true });
  await second.until(async () => expect(await second.rows()).toEqual(['A', 'c']));
});

/** A reference that starts with one row, and takes its changes from a new table. */
async function followingChanges(column: string, { url = postgres.url, since = '$1' } = {}) {
  await postgres.run(`DROP TABLE IF EXISTS edits; CREATE TABLE edits (id int, name text, at ${column})`);
  const deltaQuery = `SELECT id, name FROM edits WHERE at > ${since}`;
  return start(projectFor({ url, query: "SELECT 1 AS id, 'a' AS name", deltaQuery, key: ['id'] }));
}

it.each([
  ['America/New_York', 'timestamp DEFAULT now()', '$1'],
  ['America/New_York', 'timestamp DEFAULT now()', '$1::timestamptz'],
  ['America/New_York', 'timestamptz DEFAULT now()', '$1'],
  ['Asia/Kolkata', 'timestamp DEFAULT now()', '$1'],
  ['Asia/Kolkata', "timestamp DEFAULT (now() AT TIME ZONE 'UTC')", '$1'],
])('misses no change in a database on the time of %s, with a column of %s after %s', async (zone, column, since) => {
  await postgres.run(`ALTER DATABASE postgres SET timezone = '${zone}'`);
  onTestFinished(() => postgres.run('ALTER DATABASE postgres RESET timezone'));
  const { until, rows } = await followingChanges(column, { since });
  await postgres.run("INSERT INTO edits VALUES (2, 'b')");
  await until(async () => expect(await rows()).toEqual(['a', 'b']));
});

it.each(['postgres', 'reader'])('as %s, misses no change that commits over a minute after its time', async (user) => {
  await postgres.run('DROP USER IF EXISTS reader; CREATE USER reader IN ROLE pg_read_all_data');
  const { until, rows } = await followingChanges('timestamptz DEFAULT now()', { url: `${postgres.url}?user=${user}` });
  const slow = new pg.Client(postgres.url);
  await slow.connect();
  onTestFinished(() => slow.end());
  await slow.query("BEGIN; INSERT INTO edits VALUES (2, 'b', now() - interval '59.5 seconds')");
  await setTimeout(600);
  for (const [index, name] of ['c', 'd', 'e'].entries()) {
    await postgres.run(`INSERT INTO edits VALUES (${3 + index}, '${name}')`);
    await until(async () => expect(await rows()).toContain(name));
  }
  await slow.query('COMMIT');
  await until(async () => expect(await rows()).toContain('b'));
});

it.each(['session', 'transaction'])(
  'follows changes through PgBouncer in %s mode, and leaves no trace',
  async (mode) => {
    const { url, stop, run } = await startPgBouncer(postgres.url, mode);
    onTestFinished(stop);
    const { until, rows } = await followingChanges('timestamp DEFAULT now()', { url });
    await postgres.run("INSERT INTO edits VALUES (2, 'b')");
    await until(async () => expect(await rows()).toEqual(['a', 'b']));
    await run("DO $$ BEGIN ASSERT current_setting('statement_timeout') = '0'; END $$");
    const query = 'SELECT 1 AS id';
    await expect(start(projectFor({ url: url.replace('hush', 'wrong'), query }))).rejects.toThrow(
      'authentication failed',
    );
    await expect(start(projectFor({ url: `${url}x`, query }))).rejects.toThrow('no such database');
  },
);

it('names a mistake in the query, and never writes', async () => {
  await expect(start(projectFor({ query: 'SELECT * FROM nowhere' }))).rejects.toThrow('"nowhere" does not exist');
  await postgres.run('CREATE SEQUENCE ids');
  await expect(start(projectFor({ query: "SELECT nextval('ids') AS id" }))).rejects.toThrow('read-only');
});

it('gives up on a slow query', async () => {
  await postgres.run('CREATE TABLE waits AS SELECT 0 AS seconds');
  const query = "SELECT 1 AS id, 'a' AS name FROM waits, pg_sleep(seconds)";
  const { until, problems, rows } = await start(projectFor({ query }, { timeout: '1s' }));
  await postgres.run('UPDATE waits SET seconds = 20');
  await until(() => expect(problems()).toMatch(/within 1 s|timeout/));
  expect(await rows()).toEqual(['a']);
});

it('starts on its stored version while the server is down', async () => {
  const directory = projectFor({ query: "SELECT 1 AS id, 'a' AS name" });
  await (await start(directory, { isDurable: true })).stop();
  await postgres.stop();
  const { until, problems, rows } = await start(directory, { isDurable: true });
  await until(() => expect(problems()).toContain('ECONNREFUSED'));
  expect(await rows()).toEqual(['a']);
  expect(problems()).not.toContain('hush');
});
