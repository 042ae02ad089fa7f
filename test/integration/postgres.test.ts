import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { projectWith, start } from '../references/support.js';
import { startPostgres } from '../support/postgres.js';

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
async function followingChanges(column: string) {
  await postgres.run(`DROP TABLE IF EXISTS edits; CREATE TABLE edits (id int, name text, at ${column})`);
  const deltaQuery = 'SELECT id, name FROM edits WHERE at > $1';
  return start(projectFor({ query: "SELECT 1 AS id, 'a' AS name", deltaQuery, key: ['id'] }));
}

it.each([
  ['America/New_York', 'timestamp DEFAULT now()'],
  ['America/New_York', 'timestamptz DEFAULT now()'],
  ['Asia/Kolkata', "timestamp DEFAULT (now() AT TIME ZONE 'UTC')"],
])('misses no change in a database on the time of %s, with a column of %s', async (zone, column) => {
  await postgres.run(`ALTER DATABASE postgres SET timezone = '${zone}'`);
  onTestFinished(() => postgres.run('ALTER DATABASE postgres RESET timezone'));
  const { until, rows } = await followingChanges(column);
  await postgres.run("INSERT INTO edits VALUES (2, 'b')");
  await until(async () => expect(await rows()).toEqual(['a', 'b']));
});

it('misses no change that commits more than a minute after its time', async () => {
  const { until, rows } = await followingChanges('timestamptz DEFAULT now()');
  const slow = new pg.Client(postgres.url);
  await slow.connect();
  onTestFinished(() => slow.end());
  await slow.query("BEGIN; INSERT INTO edits VALUES (2, 'b', now() - interval '59.5 seconds')");
  await setTimeout(600);
  await postgres.run("INSERT INTO edits VALUES (3, 'c')");
  await until(async () => expect(await rows()).toContain('c'));
  await slow.query('COMMIT');
  await until(async () => expect(await rows()).toContain('b'));
});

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
