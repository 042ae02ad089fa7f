// Usage: npm run check:shared -- FOLDER
// Checks the built program against reference material kept outside the repository: answers recorded from Kusto, and
// nine days of Oslo's city bikes with the figures that they must give.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { parse } from 'csv-parse/sync';
import { connectAsync } from 'mqtt';
import { parseDocument } from 'yaml';
import { bytesOnDisk } from '../bench/suites/disk-size.js';
import { startMosquitto } from '../test/support/programs.js';

const CLI = 'dist/cli.js';
const TABLES = ['RawStatus', 'Status', 'Latest', 'Daily'];
const TIMER_RULES = ['empty-for-hours', 'silent'];
const IN_FLIGHT = 2000;
const PATIENCE_MILLISECONDS = 120_000;

const shared = resolve(process.argv[2] ?? '../shared');
const oslo = join(shared, 'oslo');
const reports = join(oslo, 'station_status.csv');
const scratch = mkdtempSync(join(tmpdir(), 'edgehouse-shared-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

interface Addresses {
  readonly http: string;
  readonly mqtt: string;
}

function linesOf(output: string): string[] {
  return output.split('\n').filter(Boolean);
}

function edgehouse(...words: string[]): string[] {
  return linesOf(execFileSync(process.execPath, [CLI, ...words], { encoding: 'utf8', maxBuffer: 2 ** 28 }));
}

function replay(...flags: string[]): string[] {
  const time = 'unixtime_seconds_todatetime(last_reported)';
  return edgehouse('replay', oslo, `RawStatus=${reports}`, '--time', time, ...flags);
}

/** Serves a project for as long as `use` takes, and gives the alerts that it printed. */
async function serving(project: string, use: (addresses: Addresses) => unknown): Promise<string[]> {
  const data = mkdtempSync(join(scratch, 'data-'));
  const flags = ['--data', data, '--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0'];
  const server = spawn(process.execPath, [CLI, 'serve', project, ...flags]);
  const [alerts, closed] = [text(server.stdout), once(server, 'close')];
  try {
    await use(
      await new Promise<Addresses>((ready, reject) => {
        createInterface(server.stderr).on('line', (line) => {
          if (line.includes('is ready on')) ready(JSON.parse(line));
          else if (!line.includes('"info"')) console.error(line);
        });
        closed.then(() => reject(new Error('The server did not start.')), reject);
      }),
    );
  } finally {
    server.kill();
    await closed;
  }
  return linesOf(await alerts);
}

async function until(what: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + PATIENCE_MILLISECONDS;
  while (!(await isDone())) {
    assert.ok(performance.now() < deadline, `Gave up waiting for ${what}.`);
    await setTimeout(200);
  }
}

async function checkConformance(...flags: string[]): Promise<void> {
  const checker = join(shared, 'conformance', 'check.py');
  await serving(mkdtempSync(join(scratch, 'empty-')), async ({ http }) => {
    const [code] = await once(spawn('python3', ['-B', checker, http, ...flags], { stdio: 'inherit' }), 'close');
    assert.equal(code, 0, `check.py ${flags.join(' ')} failed.`);
  });
}

/** Queries that once gave a wrong answer or a false refusal, with the rows that they must give. */
async function checkKqlFaults(): Promise<void> {
  const cases = linesOf(readFileSync(join(shared, 'faults', 'kql.jsonl'), 'utf8')).map((line) => JSON.parse(line));
  await serving(mkdtempSync(join(scratch, 'empty-')), async ({ http }) => {
    for (const { kql, rows } of cases) {
      const reply = await fetch(`${http}/v1/rest/query`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ csl: kql }),
      });
      const body = await reply.text();
      assert.ok(reply.ok, `${kql}\n${body}`);
      assert.deepEqual({ kql, rows: JSON.parse(body).Tables[0].Rows }, { kql, rows });
    }
  });
  console.log(`All ${cases.length} queries of kql.jsonl give their rows.`);
}

function checkFigures(alerts: string[], tables: Map<string, string[]>): void {
  const page = readFileSync(join(shared, 'README.md'), 'utf8').replace(/(?<=\d),(?=\d)/g, '');
  const stated = [...page.matchAll(/\| ([a-z-]+) \| (\d+) (?=\|)/g)].map(([, rule, count]) => [rule, Number(count)]);
  const counts: Record<string, number> = {};
  for (const { rule } of alerts.map((line) => JSON.parse(line))) counts[rule] = (counts[rule] ?? 0) + 1;
  assert.deepEqual(counts, Object.fromEntries(stated));

  const rows = (table: string): string[] => tables.get(table) ?? [];
  const sum = (table: string, column: string): number =>
    rows(table).reduce((total, line) => total + JSON.parse(line)[column], 0);
  for (const figure of [
    `\`Status\` has ${rows('Status').length} rows.`,
    `\`Latest\` has ${rows('Latest').length}, whose \`Bikes\` sum to ${sum('Latest', 'Bikes')}.`,
    `\`Daily\` has ${rows('Daily').length}, whose \`Empty\` sum to ${sum('Daily', 'Empty')}.`,
  ])
    assert.ok(page.includes(figure), `The replay's figure is not the stated one: ${figure}`);
  console.log(`The Oslo replay gives the stated figures, with ${alerts.length} alerts.`);
}

async function publishReports(url: string): Promise<number> {
  const rows = parse<Record<string, number>>(readFileSync(reports), { columns: true, cast: true });
  const client = await connectAsync(url, { reconnectPeriod: 0 });
  for (let start = 0; start < rows.length; start += IN_FLIGHT) {
    const some = rows.slice(start, start + IN_FLIGHT);
    await Promise.all(
      some.map((row) => client.publishAsync(`oslo/status/${row.station_id}`, JSON.stringify(row), { qos: 1 })),
    );
  }
  await client.endAsync();
  return rows.length;
}

function projectSubscribedTo(broker: string): string {
  const project = mkdtempSync(join(scratch, 'oslo-'));
  for (const name of readdirSync(oslo)) writeFileSync(join(project, name), readFileSync(join(oslo, name)));
  const settings = parseDocument(readFileSync(join(oslo, 'edgehouse.yaml'), 'utf8'));
  settings.setIn(['sources', 0, 'mqtt', 'url'], broker);
  writeFileSync(join(project, 'edgehouse.yaml'), settings.toString());
  return project;
}

/** Ids belong to one run, and timers to its clock. */
function comparable(alerts: string[]): string[] {
  return alerts
    .map((line) => JSON.parse(line))
    .filter(({ rule }) => !TIMER_RULES.includes(rule))
    .map((alert) => JSON.stringify({ ...alert, id: undefined }));
}

function assertSameLines(what: string, actual: string[], expected: string[]): void {
  assert.equal(actual.length, expected.length, `${what}: ${actual.length} rows, and ${expected.length} in the replay.`);
  const sorted = actual.toSorted();
  for (const [index, line] of expected.toSorted().entries()) assert.equal(sorted[index], line);
}

async function checkLive(alerts: string[], tables: Map<string, string[]>, broker?: string): Promise<void> {
  const liveAlerts = await serving(broker ? projectSubscribedTo(broker) : oslo, async ({ http, mqtt }) => {
    const query = (kql: string): string[] => edgehouse('query', kql, '--url', http, '--format', 'json');
    await until('the subscription', async () => {
      const health = await fetch(`${http}/healthz`);
      return health.ok && ((await health.json()) as { problems: unknown[] }).problems.length === 0;
    });
    const published = await publishReports(broker ?? mqtt);
    await until('every report', () => JSON.parse(query('RawStatus | count')[0]).Count >= published);
    for (const [table, rows] of tables) assertSameLines(table, query(table), rows);
  });
  const expected = comparable(alerts);
  assertSameLines('Alerts', comparable(liveAlerts), expected);
  console.log(`${broker ? 'Mosquitto' : 'The embedded broker'} gives the same tables and ${expected.length} alerts.`);
}

async function checkDiskSize(): Promise<void> {
  const records = parse<Record<string, number>>(readFileSync(reports), { columns: true, cast: true });
  for (const shape of ['longs', 'dynamic'] as const) {
    const { ours, theirs } = await bytesOnDisk(records, shape);
    const figures = `As ${shape}, a report takes ${ours.toFixed(2)} bytes, and ${theirs.toFixed(2)} in DuckDB's Parquet with ZSTD.`;
    assert.ok(ours <= 2 * theirs, figures);
    console.log(figures);
  }
}

await checkDiskSize();
await checkConformance('--labs');
await checkConformance('--need', '0.99');
await checkKqlFaults();
execFileSync('npx', ['vitest', 'run', '--project', 'unit', 'test/engine/analyzer.test.ts'], {
  stdio: 'inherit',
  env: { ...process.env, KQL_LABS: join(shared, 'labs') },
});

const alerts = replay();
const tables = new Map(TABLES.map((table) => [table, replay('--query', table)]));
checkFigures(alerts, tables);
await checkLive(alerts, tables);
const mosquitto = await startMosquitto();
await checkLive(alerts, tables, mosquitto.url).finally(mosquitto.stop);
