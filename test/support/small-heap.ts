/** Work that once crashed or stalled a gateway. The tests check each outcome, and the soak also times /healthz. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { connectAsync } from 'mqtt';

export const SMALL_HEAP = '--max-old-space-size=256';

/** A running server. Its address changes when it restarts. */
export interface Gateway {
  readonly url: string;
  restart(): Promise<void>;
}

export interface Ordeal {
  readonly name: string;
  /** The project, given the address of a Mosquitto. */
  files(brokerUrl: string): Record<string, string>;
  play(gateway: Gateway, brokerUrl: string): Promise<void>;
}

/** The first row, or the reason for a refusal. */
async function answerOf(response: Response): Promise<unknown[] | string> {
  const body = (await response.json()) as { Tables: { Rows: unknown[][] }[]; error: { '@message': string } };
  return response.ok ? body.Tables[0].Rows[0] : body.error['@message'];
}

async function query({ url }: Gateway, csl: string, servertimeout?: string, signal?: AbortSignal) {
  const body = JSON.stringify({ db: 'db', csl, properties: { Options: { servertimeout } } });
  const headers = { 'content-type': 'application/json' };
  return answerOf(await fetch(`${url}/v1/rest/query`, { method: 'POST', headers, body, signal }));
}

async function post({ url }: Gateway, table: string, format: string, body: string | Uint8Array, headers = {}) {
  return answerOf(
    await fetch(`${url}/v1/rest/ingest/db/${table}?streamFormat=${format}`, { method: 'POST', headers, body }),
  );
}

async function metric({ url }: Gateway, name: string): Promise<number> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Number(new RegExp(`^edgehouse_${name}(?:\\{.*\\})? (.*)$`, 'm').exec(text)?.[1]);
}

async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
  for (const deadline = performance.now() + 40_000; !(await holds()); await sleep(50)) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

function assertRefused(answer: unknown[] | string, reason: RegExp): void {
  assert.match(String(answer), reason);
}

function project(commands: readonly string[], settings = '') {
  return { 'schema.kql': commands.join('\n\n'), 'edgehouse.yaml': `database: [schema.kql]\n${settings}` };
}

function policy(target: string, source: string, text: string): string {
  const entries = [{ IsEnabled: true, IsTransactional: true, Source: source, Query: `${source} | ${text}` }];
  return `.alter table ${target} policy update \`\`\`${JSON.stringify(entries)}\`\`\``;
}

const GZIP = { 'content-encoding': 'gzip' };
const BAGS = 3_400_000;
const emptyBags = (count = BAGS) => `{"V":[${'{},'.repeat(count - 1)}{}]}`;
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n');
const numbers = (count: number) => `range x from 1 to ${count} step 1`;
const TIME_LIMIT = /The time that the query takes is over the limit of 1 s/;

export const ordeals: readonly Ordeal[] = [
  {
    name: 'Policies keep a GUID from each of 300,000 messages of 2 KB',
    files: () =>
      project([
        '.create table Raw (Line: string)',
        `.alter table Raw policy retention '{"SoftDeletePeriod": "00:00:00"}'`,
        '.create table Read (Id: string)',
        policy('Read', 'Raw', 'project Id = tostring(parse_json(Line).id)'),
        '.create table Parsed (Id: string)',
        policy('Parsed', 'Raw', `parse Line with '{"id":"' Id '"' * | project Id`),
      ]),
    async play(gateway) {
      const padding = 'x'.repeat(2000);
      for (let batch = 0; batch < 300; batch++) {
        await post(
          gateway,
          'Raw',
          'txt',
          lines(1000, () => `{"id":"${randomUUID()}","padding":"${padding}"}`),
        );
      }
      const ids =
        'union Read, Parsed | where strlen(Id) == 36 | summarize n = count() by Id | summarize count(), max(n)';
      assert.deepEqual(await query(gateway, ids), [300_000, 2]);
    },
  },
  {
    name: 'Mosquitto sends 10 MB of empty objects, and a message over the limit',
    files: (url) =>
      project(
        ['.create table T (V: dynamic)'],
        `sources: [{ name: in, mqtt: { url: "${url}", topic: large }, table: T }]`,
      ),
    async play(gateway, brokerUrl) {
      const client = await connectAsync(brokerUrl);
      const publish = (payload: string) => client.publishAsync('large', payload, { qos: 1 });
      const passes = (mark: number) =>
        until(`the message ${mark}`, async () => {
          await publish(`{"V":${mark}}`);
          return (await query(gateway, `T | where toint(V) == ${mark} | count`))[0] !== 0;
        });
      try {
        await passes(1);
        await publish(emptyBags());
        await publish(emptyBags(2 * BAGS));
        await passes(2);
        // The broker would now send again whatever was not acknowledged.
        await gateway.restart();
        await passes(3);
      } finally {
        await client.endAsync();
      }
      assert.deepEqual(await query(gateway, 'T | summarize sum(array_length(V))'), [BAGS]);
      const [count, reason] = await query(gateway, 'DeadLetters | summarize count(), take_any(Reason)');
      assert.equal(count, 1);
      assert.match(String(reason), /size of the message in bytes is over the limit of 16,777,216/);
    },
  },
  {
    name: 'HTTP brings 10 MB of empty objects as gzip, a gzip bomb, and JSON that is too deep',
    files: () => project(['.create table T (V: dynamic)']),
    async play(gateway) {
      assert.equal((await post(gateway, 'T', 'json', gzipSync(emptyBags()), GZIP))[0], 1);
      const bomb = Buffer.concat(new Array(1000).fill(gzipSync(Buffer.alloc(2 ** 20, ' '))));
      assertRefused(await post(gateway, 'T', 'json', bomb, GZIP), /size of the body in bytes is over the limit/);
      assertRefused(await post(gateway, 'T', 'json', `{"V":${'['.repeat(5_000_000)}`), /nesting depth/);
      await gateway.restart();
      assert.deepEqual(await query(gateway, 'T | project array_length(V)'), [BAGS]);
    },
  },
  {
    name: 'A query makes 8,192 texts of up to 4 MB',
    files: () => project([], 'memory: 64MB'),
    async play(gateway) {
      const texts = 'extend a = toupper(strrep(strrep(tostring(x), 1000), 1000))';
      const total = `${texts} | summarize sum(strlen(a))`;
      assert.deepEqual(await query(gateway, `${numbers(200)} | ${total}`), [(9 + 2 * 90 + 3 * 101) * 1e6]);
      assertRefused(await query(gateway, `${numbers(8192)} | ${total}`, '00:00:01'), TIME_LIMIT);
      assertRefused(await query(gateway, `${numbers(8192)} | ${texts}`), /memory that the query holds .* 64 MB/);
    },
  },
  {
    name: 'series_fir runs out of time, and series_decompose_anomalies is cancelled',
    files: () => project([]),
    async play(gateway) {
      const filtered = 'summarize sum(array_length(series_fir(range(x, x + 5000, 1), repeat(1, 2000))))';
      assertRefused(await query(gateway, `${numbers(8000)} | ${filtered}`, '00:00:01'), TIME_LIMIT);
      const anomalies = `${numbers(30_000)} | extend (flags, scores, baseline) =
        series_decompose_anomalies(series_sin(range(x, x + 19999, 1))) | summarize sum(array_length(flags))`;
      const cancel = new AbortController();
      const cancelled = assert.rejects(query(gateway, anomalies, undefined, cancel.signal), { name: 'AbortError' });
      await until('the query to start', async () => (await metric(gateway, 'memory_query_bytes')) > 0);
      cancel.abort();
      await cancelled;
      await until('the query to end', async () => (await metric(gateway, 'memory_query_bytes')) === 0);
    },
  },
  {
    name: 'A CSV of a million rows raises a million alerts',
    files: () =>
      project(['.create table T (V: long)'], 'rules: [{ name: high, table: T, property: V, when: { isAbove: 0 } }]'),
    async play(gateway) {
      assert.equal((await post(gateway, 'T', 'csv', '1\n'.repeat(1_000_000)))[0], 1_000_000);
      assert.deepEqual(await query(gateway, 'T | count'), [1_000_000]);
      assert.equal(await metric(gateway, 'alerts_total'), 1_000_000);
    },
  },
  {
    name: 'Eight queries run at once on a budget of 64 MB',
    files: () => project([], 'memory: 64MB'),
    async play(gateway) {
      const sorted = `${numbers(2_000_000)} | sort by x desc | summarize sum(x)`;
      const answers = await Promise.all(Array.from({ length: 8 }, () => query(gateway, sorted)));
      const refusals = answers.filter((answer) => typeof answer === 'string');
      for (const refusal of refusals) assertRefused(refusal, /all running queries hold together .* 64 MB/);
      for (const answer of answers) if (typeof answer !== 'string') assert.deepEqual(answer, [2_000_001_000_000]);
      assert.ok(refusals.length < answers.length, 'No query was answered.');
      await until('their memory to be free', async () => (await metric(gateway, 'memory_query_bytes')) === 0);
    },
  },
  {
    name: 'Queries outgrow the memory in lists, groups, sorts and joins',
    files: () => project([]),
    async play(gateway) {
      const endless = numbers(1_000_000_000);
      for (const text of [
        `${endless} | summarize make_list(tostring(x)) by x % 1000`,
        `${endless} | summarize percentile(x, 50), dcount(x) by x / 3`,
        `${endless} | summarize count() by x`,
        `${endless} | sort by x | summarize max(x)`,
        `${numbers(10)} | join kind=inner (${endless}) on x`,
      ]) {
        assertRefused(await query(gateway, text), /The memory that the query holds/);
      }
      const pairs = `${numbers(1_000_000)} | extend k = 1`;
      const exploding = `${pairs} | join kind=inner (${pairs}) on k | summarize sum(x1)`;
      assertRefused(await query(gateway, exploding, '00:00:01'), TIME_LIMIT);
    },
  },
  {
    name: 'A message of 10 MB meets a policy, a view and a rule',
    files: () =>
      project(
        [
          ...['Expanded', 'Listed', 'Watched', 'Items'].map((name) => `.create table ${name} (V: dynamic)`),
          policy('Items', 'Expanded', 'mv-expand V'),
          '.create materialized-view Lists on table Listed { Listed | summarize make_list(V) by Key = 1 }',
        ],
        'rules: [{ name: long, table: Watched, property: array_length(V), when: { isAbove: 0 } }]',
      ),
    async play(gateway) {
      const body = emptyBags();
      assertRefused(await post(gateway, 'Expanded', 'json', body), /rows that a policy makes of one message/);
      assertRefused(await post(gateway, 'Listed', 'json', body), /'Lists' failed: The memory/);
      assert.equal((await post(gateway, 'Watched', 'json', body))[0], 1);
      await gateway.restart();
      const [value, note] = await query(gateway, "Alerts | project value, ['row'].V");
      assert.equal(value, BAGS);
      assert.match(String(note), /bytes left out/);
    },
  },
];
