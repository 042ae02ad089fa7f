import { once } from 'node:events';
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Signal } from '../../src/core/signal.js';
import { networkLimits } from '../../src/net/limits.js';
import { receiver } from '../actions/support.js';
import { CONFINED, plant, READER, TOKENS } from './support.js';

const RULES = `rules:
  - name: hot # ovens
    table: T
    splitColumn: Device
    property: C
    when: { isAbove: 80, suppressFor: 1m } # the limit
`;
const HOT = { table: 'T', splitColumn: 'Device', property: 'C', when: { isAbove: 80 }, suppressFor: '1m' };
const SECRETS = '.edgehouse-secrets.json';

describe('a rule', () => {
  it('is changed in the file and at work, and keeps its objects and its shorthand', async () => {
    const { call, ingest, read } = await plant(RULES);
    await ingest([{ Device: 'a', C: 85 }]);
    expect(await call('PUT rules/hot', { ...HOT, severity: 1 })).toEqual({ status: 200, file: 'edgehouse.yaml' });
    expect(read()).toBe(`${RULES}    severity: 1\n`);
    await call('PUT rules/hot', { ...HOT, when: { isAbove: 70 } });
    expect(read()).toBe(`${RULES.replace('80, suppressFor: 1m', '70')}    suppressFor: 1m\n`);
    expect(await call('GET rules/hot')).toMatchObject({ alarms: 1, definition: { when: { isAbove: 70 } } });
    expect((await call('PUT rules/cold', HOT)).status).toBe(404);
    expect((await call('PUT rules/hot', { ...HOT, property: 'D' })).status).toBe(400);
    await call('DELETE rules/hot');
    expect([read(), (await call('GET rules')).rules]).toEqual(['rules:\n', []]);
  });

  it('is changed in the rule file that has it, whatever its name', async () => {
    const { call, read } = await plant('ruleFiles: [more.json]', { 'more.json': '[{ "name": "..", "query": "T" }]' });
    expect((await call('POST rules/-/stop?name=..', {})).status).toBe('stopped');
    await call('PUT rules/-?name=..', { query: 'T | take 1' });
    expect(JSON.parse(read('more.json'))).toEqual([{ name: '..', query: 'T | take 1' }]);
    await call('DELETE rules/-?name=..');
    expect(JSON.parse(read('more.json'))).toEqual([]);
  });

  it('never overwrites an edit made meanwhile, in the file or by another client', async () => {
    const { call, read, directory } = await plant(RULES);
    const seen = { 'if-match': (await call('GET rules/hot')).version };
    const first = 'rules:\n  - { name: new, query: T }\n';
    writeFileSync(join(directory, 'edgehouse.yaml'), TOKENS + RULES.replace('rules:\n', first));
    expect((await call('PUT rules/hot', { ...HOT, severity: 1 }, seen)).status).toBe(200);
    expect(read()).toBe(`${RULES.replace('rules:\n', first)}    severity: 1\n`);
    appendFileSync(join(directory, 'edgehouse.yaml'), '    message: by hand\n');
    const text = read();
    for (const method of ['PUT', 'DELETE']) {
      expect((await call(`${method} rules/hot`, HOT, seen)).status).toBe(412);
      expect((await call(`${method} rules/hot`, HOT)).status).toBe(409);
    }
    expect(read()).toBe(text);
  });

  it('is not put back over an edit that came during a refused reload', async () => {
    const { gateway, call, read, directory } = await plant(RULES);
    vi.spyOn(gateway, 'tryReload').mockImplementation(async () => {
      appendFileSync(join(directory, 'edgehouse.yaml'), '# by hand\n');
      throw new Error('Refused.');
    });
    expect((await call('DELETE rules/hot')).error.message).toContain('edited meanwhile');
    expect(read()).toContain('# by hand');
  });

  it('keeps what it reads from the environment, and reads no more', async () => {
    vi.stubEnv('SITE', 'hunter2');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { call, read, ingest } = await plant(`${RULES}    where: Device == "\${SITE}"\n`);
    await ingest([{ Device: 'hunter2', C: 85 }]);
    const { definition } = await call('GET rules/hot');
    expect((await call('POST rules/hot/preview', definition)).total).toBe(1);
    await call('PUT rules/hot', { ...definition, description: `\${SITE}` });
    expect(read()).toContain(`    where: Device == "\${SITE}"\n    description: $\${SITE}\n`);
    expect((await call('PUT rules/hot', { ...definition, where: `Device != "\${SITE}"` })).status).toBe(400);
  });
});

describe('an action', () => {
  it('is added, replaced and removed, with its secrets in a private file and in no reply', async () => {
    const hook = await receiver();
    const { call, read, directory } = await plant(RULES, { '.gitignore': 'dist' });
    const webhook = { url: `${hook.url}/hunter2`, headers: { authorization: 'Bearer hunter2' } };
    await call('POST actions', { name: 'ops', webhook });
    await call('PUT rules/hot', { ...HOT, actions: ['ops'] });
    expect((await call('POST rules/hot/test')).outcomes).toEqual([{ action: 'ops', delivered: true }]);
    expect(hook.requests).toMatchObject([{ url: '/hunter2', headers: webhook.headers }]);
    expect(statSync(join(directory, SECRETS)).mode & 0o777).toBe(0o600);
    expect(read('.gitignore')).toBe(`dist\n${SECRETS}*\n`);
    const replies = await Promise.all(['actions', 'pipeline', 'rules', 'session'].map((path) => call(`GET ${path}`)));
    expect(JSON.stringify([replies, read()])).not.toContain('hunter2');

    const [text, secrets] = [read(), read(SECRETS)];
    const refusal = await call('PUT actions/ops', { webhook: { url: 'ftp://hunter2' } });
    expect([refusal.status, read(), read(SECRETS)]).toEqual([400, text, secrets]);
    expect(refusal.error.message).not.toContain('hunter2');
    expect((await call('DELETE actions/ops')).error.message).toContain("The rule 'hot' sends to 'ops'");
    await call('PUT actions/ops', { mqtt: { topic: 'alerts' } });
    expect([(await call('GET actions')).actions[0].kind, read(SECRETS)]).toEqual(['mqtt', '{}\n']);
    await call('PUT rules/hot', HOT);
    await call('DELETE actions/ops');
    expect((await call('GET actions')).actions).toEqual([]);
  });

  it('shows none of its secrets when it fails', async () => {
    const hangsUp = createServer((socket) => socket.destroy());
    await once(hangsUp.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void hangsUp.close());
    const { port } = hangsUp.address() as AddressInfo;
    const { call, ingest } = await plant(RULES);
    const login = { username: 'user', password: 'hunter2' };
    const actions = {
      webhook: { url: `http://127.0.0.1:${port}/hunter2?key=hunter2` },
      mqtt: { topic: 't', url: `mqtt://127.0.0.1:${port}`, ...login },
      email: { host: '127.0.0.1', port, from: 'a@example.com', to: 'b@example.com', ...login },
    };
    for (const [name, settings] of Object.entries(actions)) await call('POST actions', { name, [name]: settings });
    await call('PUT rules/hot', { ...HOT, actions: Object.keys(actions) });
    await ingest([{ Device: 'a', C: 85 }]);
    const failing = async () => (await call('GET actions')).actions.filter(({ lastError }: never) => lastError).length;
    await expect.poll(failing, { timeout: 30_000 }).toBe(3);
    const paths = ['actions', 'alerts', 'deliveries', 'pipeline', 'session', '/healthz'];
    expect(JSON.stringify(await Promise.all(paths.map((path) => call(`GET ${path}`))))).not.toContain('hunter2');
  });

  it("says how to write a broker's address", async () => {
    const { call } = await plant('');
    const { error } = await call('POST actions', { name: 'far', mqtt: { topic: 't', url: 'localhost' } });
    expect(error.message).toContain(
      'mqtt://HOST:PORT, mqtts://HOST:PORT, ws://HOST:PORT/PATH or wss://HOST:PORT/PATH.',
    );
  });

  it('reads neither the environment nor a file', async () => {
    const { call, read } = await plant('');
    const email = { host: 'localhost', from: 'a@example.com', to: 'b@example.com', password: `\${HOME}` };
    expect((await call('POST actions', { name: 'mail', email: { ...email, ca: 'key.pem' } })).status).toBe(400);
    expect((await call('POST actions', { name: 'mail', email: { ...email, username: `\${HOME}` } })).status).toBe(200);
    expect(read()).toContain(`$\${HOME}`);
    expect(Object.values(JSON.parse(read(SECRETS)))).toEqual([`\${HOME}`]);
  });
});

it('a token that reads changes nothing and sees no raw message, and a confined one gets nothing', async () => {
  const settings = `${RULES}actions: { ops: { mqtt: { topic: t } } }\n`;
  const { gateway, call, read } = await plant(settings);
  const statusFor = async (token: string, route: string, body: object = HOT) =>
    (await call(route, route.startsWith('GET') ? undefined : body, { authorization: `Bearer ${token}` })).status;
  // These take a body, and only read. Every other route that is no GET must refuse, whoever adds one.
  const csl = '.drop table T';
  const reading = {
    '/v1/rest/query': { csl },
    '/v2/rest/query': { csl },
    '/v1/rest/mgmt': { csl },
    '/api/rows': {},
    '/api/download': { query: csl, format: 'csv' },
    '/api/check': { text: csl },
    '/api/encode': {},
  };
  for (const [path, body] of Object.entries(reading)) await statusFor(READER, `POST ${path}`, body);
  const changes = gateway.network.routes
    .filter(({ method, path }) => method !== 'GET' && !(method === 'POST' && path in reading))
    .map(({ method, path }) => `${method} ${path.replace(':table', 'T').replace(/:\w+/g, 'hot')}`);
  expect(changes).toContain('DELETE /api/rules/hot');
  for (const route of [...changes, 'GET source-messages?source=http'])
    expect([route, await statusFor(READER, route), await statusFor(CONFINED, route)]).toEqual([route, 403, 403]);
  for (const route of ['GET alarms', 'GET alerts', 'GET rules/hot/objects'])
    expect([route, await statusFor(READER, route), await statusFor(CONFINED, route)]).toEqual([route, 200, 403]);
  expect(await statusFor(CONFINED, 'GET suggestion?topic=t')).toBe(403);
  expect([read(), gateway.engine.database.tables.has('T')]).toEqual([settings, true]);
});

it("counts the console's work among the queries that may run at once", async () => {
  const { gateway, call } = await plant(RULES);
  const { runningQueries, waitingQueries } = networkLimits;
  const done = new Signal();
  onTestFinished(() => done.resolve());
  for (let count = 0; count < runningQueries + waitingQueries; count++)
    void gateway.network.gate.run(new AbortController().signal, () => done.promise);
  for (const route of ['POST preview', 'POST rules/hot/preview', 'POST encode?format=arrow'])
    expect([route, (await call(route, { ...HOT, name: 'hot' })).status]).toEqual([route, 429]);
});
