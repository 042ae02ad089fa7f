import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_SECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { jsonObjects } from '../../src/formats/text-encoders.js';
import { checkForwarding, Forwards } from '../../src/forward/service.js';
import { applyScripts } from '../../src/project/apply.js';
import { checkProject } from '../../src/project/check.js';
import { loadProject } from '../../src/project/load.js';
import type { Engine } from '../../src/runtime/engine.js';
import { openEngine } from '../../src/runtime/open.js';

export const SCHEMA = '.create table T (N: long, Text: string)';

export function filesOf(config: object, script = SCHEMA) {
  const texts = new Map([
    ['schema.kql', script],
    ['edgehouse.json', JSON.stringify(config, null, 1)],
  ]);
  return { directory: '.', list: () => [...texts.keys()], read: (name: string) => texts.get(name) ?? '' };
}

export async function objectsOf(engine: Engine, text: string) {
  const [{ schema, rows }] = await engine.query({ text });
  return jsonObjects(schema, rows).map((row) => JSON.parse(row));
}

export interface Recorded {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Answer = { status?: number; headers?: Record<string, string>; body?: object } | 'hang';

/** Records requests, and keeps the rows of those that `answer` lets through. */
export async function cluster() {
  const far = {
    url: '',
    requests: [] as Recorded[],
    numbers: [] as number[],
    /** Those of its table. Asking for them is not recorded. */
    columns: ['N', 'Text'],
    answer: (_request: Recorded): Answer => ({}),
  };
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const bytes = Buffer.concat(await request.toArray());
    const body = String(headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes);
    if (url === '/v1/rest/mgmt') {
      const schema = JSON.stringify({ Name: 'T', OrderedColumns: far.columns.map((Name) => ({ Name })) });
      return void response.end(JSON.stringify({ Tables: [{ Rows: [['T', schema, 'Plant', '', '']] }] }));
    }
    far.requests.push({ method, url, headers, body });
    const answer = far.answer({ method, url, headers, body });
    if (answer === 'hang') return;
    const { status = 200 } = answer;
    if (status === 200) for (const [, number] of body.matchAll(/"N":(\d+)/g)) far.numbers.push(Number(number));
    response.writeHead(status, answer.headers).end(JSON.stringify(answer.body ?? {}));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  far.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return far;
}

export function forwardTo(url: string, settings = {}, target = {}) {
  return { table: 'T', kusto: { url, database: 'Plant', ...target }, ...settings };
}

/** Forwards on a virtual clock, with no listener. */
export async function forwarding(
  forward: object[],
  { script = SCHEMA, dataDir = undefined as string | undefined } = {},
) {
  const clock = new VirtualClock(UNIX_EPOCH + BigInt(Date.now()) * 10_000n);
  const logged: string[] = [];
  const engine = await openEngine({ clock, dataDir, log: (_, message) => logged.push(message) });
  const project = loadProject(filesOf({ forward }, script));
  const service = new Forwards(engine, { publish: () => Promise.reject(new Error('No broker.')) });
  await checkProject(engine, project, [checkForwarding]);
  await applyScripts(engine, project);
  await service.reconfigure(project);
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= service.close().then(() => engine.close()));
  onTestFinished(close);
  const metric = (name: string) =>
    [...engine.metrics.all()]
      .filter((each) => each.name === `edgehouse_forward_${name}`)
      .flatMap((each) => [...each.samples()])
      .reduce((sum, { value }) => sum + value, 0);
  const run = (text: string) => engine.execute({ text });
  return {
    clock,
    engine,
    logged,
    close,
    metric,
    run,
    reload: (next: object[]) => service.reconfigure(loadProject(filesOf({ forward: next }, script))),
    /** One commit, with a time of ingestion of its own. */
    add(from: number, to: number, table = 'T', text = "''") {
      clock.step(1n);
      return run(`.append ${table} <| range N from ${from} to ${to} step 1 | extend Text = ${text}`);
    },
    /** Lets virtual time pass, a step at a time, until the condition holds. */
    async until(condition: () => unknown, seconds = 0.1) {
      for (const deadline = Date.now() + 30_000; !condition(); await sleep(1)) {
        if (Date.now() > deadline) throw new Error(`Never: ${condition}\n${logged.join('\n')}`);
        clock.advance(BigInt(seconds * Number(TICKS_PER_SECOND)));
      }
    },
  };
}

export function between(from: number, to: number) {
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}
