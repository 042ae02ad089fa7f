import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Actions, checkActions } from '../../src/actions/service.js';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_SECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { applyRules, applyScripts } from '../../src/project/apply.js';
import { checkProject } from '../../src/project/check.js';
import { loadProject } from '../../src/project/load.js';
import { openEngine } from '../../src/runtime/open.js';
import { actionRoutes } from '../../src/server/routes/actions.js';
import { startNetwork } from '../support/start-network.js';

export const START_SECONDS = 1_700_000_000;
export const SCHEMA = '.create table Readings (Device: string, Celsius: real, Serial: long, Note: string)';
export const RULE = {
  name: 'too-hot',
  table: 'Readings',
  splitColumn: 'Device',
  property: 'Celsius',
  when: { isAbove: 80 },
  message: '{Device} is at {Celsius}',
};

export function until(condition: () => unknown) {
  return vi.waitFor(async () => expect(await condition()).toBeTruthy(), { interval: 2, timeout: 20_000 });
}

export function temporaryFolder() {
  const path = mkdtempSync(join(tmpdir(), 'edgehouse-actions-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** One rule, which names every action unless `rule` says otherwise. */
export function projectOf(actions: object, rule: object = {}, rest: object = {}) {
  const config = { ...rest, rules: [{ ...RULE, actions: Object.keys(actions), ...rule }], actions };
  const texts = new Map([
    ['schema.kql', SCHEMA],
    ['edgehouse.json', JSON.stringify(config, null, 1)],
  ]);
  return loadProject({ directory: '.', list: () => [...texts.keys()], read: (name) => texts.get(name) ?? '' });
}

/** A gateway on loopback and on a virtual clock. */
export async function start(
  actions: object,
  {
    rule = {},
    dataDir = undefined as string | undefined,
    clock = new VirtualClock(UNIX_EPOCH + BigInt(START_SECONDS) * TICKS_PER_SECOND),
  } = {},
) {
  const logged: string[] = [];
  const engine = await openEngine({ clock, dataDir, log: (_, message) => logged.push(message) });
  const project = projectOf(actions, rule);
  await checkProject(engine, project, [checkActions]);
  await applyScripts(engine, project);
  const network = await startNetwork(engine, { listen: { http: '127.0.0.1:0', mqtt: '127.0.0.1:0' } });
  const service = new Actions(engine, network);
  await service.reconfigure(project);
  const { outbox } = service;
  for (const route of actionRoutes(engine, outbox)) network.routes.push(route);
  applyRules(engine, project);
  const inlet = engine.inlet({ source: 'test', table: 'Readings', format: 'json' });
  let closing: Promise<void> | undefined;
  const close = () =>
    (closing ??= service
      .close()
      .then(() => network.close())
      .then(() => engine.close()));
  onTestFinished(close);
  return {
    clock,
    engine,
    network,
    outbox,
    logged,
    close,
    reload: (next: object) => service.reconfigure(projectOf(next, rule)),
    advance: (seconds: number) => clock.advance(BigInt(seconds) * TICKS_PER_SECOND),
    status: (name = 'ops') => outbox.actions().find((action) => action.name === name),
    /** Resolves once the oldest delivery has failed this often, and waits for its retry. */
    waiting: (attempts: number) =>
      until(() => outbox.deliveries('pending', {}, 1).some((each) => each.attempts === attempts && each.retryAt)),
    async ingest(...rows: object[]) {
      const full = rows.map((row) => ({ Device: 'oven', Celsius: 90.5, Serial: '9007199254740993', Note: '', ...row }));
      engine.accept(inlet, { payload: Buffer.from(JSON.stringify(full)) });
      await engine.durable();
    },
    async api(path: string, body?: object) {
      const post = body && {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      };
      const reply = await fetch(network.httpUrl + path, post);
      return { status: reply.status, body: await reply.json() };
    },
  };
}

export interface Received {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Answer = number | 'hang' | ((response: ServerResponse, request: Received) => void);

/** Gives the answers in `script` first, and then `usual`. */
export async function receiver(usual: Answer = 200) {
  const requests: Received[] = [];
  const script: Answer[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const received = { method, url, headers, body: Buffer.concat(await request.toArray()).toString() };
    requests.push(received);
    const answer = script.shift() ?? usual;
    if (typeof answer === 'number') response.writeHead(answer).end();
    else if (answer !== 'hang') answer(response, received);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, script };
}

/** A sign-in service whose tokens are token-1, token-2 and so on. */
export async function signIn() {
  let issued = 0;
  const service = await receiver((response) =>
    response.end(JSON.stringify({ token_type: 'Bearer', expires_in: 3599, access_token: `token-${++issued}` })),
  );
  const entra = { tenantId: 'tenant', clientId: 'client', clientSecret: 'hush&=+hush', authority: service.url };
  return { ...service, entra };
}

export function formOf({ body }: Received) {
  return Object.fromEntries(new URLSearchParams(body));
}
