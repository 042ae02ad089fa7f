import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { planNetwork } from '../../src/server/plan.js';
import { ReservedTopics } from '../../src/server/topic-rights.js';
import {
  eventually,
  LOOPBACK,
  mqttClient,
  READINGS,
  rawMqttClient,
  rawMqttConnection,
  reading,
  readingsSource,
  scratchDirectory,
  startGateway,
  webSocket,
} from '../support/network.js';
import { makeCertificate } from '../support/programs.js';
import { lasting, message, V5 } from './support.js';

const secretOf = (name: string) => `the-secret-of-${name}-0123456789`;
const token = (name: string, role, lists = {}) => ({ name, role, token: secretOf(name), ...lists });
const as = (name: string, clientId = 'a', more = {}) => ({
  clientId,
  username: 'x',
  password: secretOf(name),
  ...more,
});
const bearer = (name: string) => ({ authorization: `Bearer ${secretOf(name)}` });

const device = token('device', ['ingest', 'read'], {
  publish: ['readings/{clientId}'],
  subscribe: ['cmnd/{clientId}/#'],
});
const tokens = [
  device,
  token('sensor', 'ingest', { subscribe: ['cmnd/{clientId}/#'] }),
  token('tenant', ['ingest', 'read'], { tables: ['Readings', 'Count'] }),
  token('both', 'ingest', { publish: ['#'], tables: ['Readings'] }),
  token('plain', 'ingest'),
  token('admin', 'admin'),
];
const script = `${READINGS}
.create table Payroll (N: long)
.create materialized-view Count on table Readings { Readings | summarize count() by Device }
.create materialized-view Totals on table Payroll { Payroll | summarize count() by N }
.create function Pay() { Payroll }
.ingest inline into table Payroll <|
7`;
const sources = [readingsSource(), { name: 'pay', table: 'Payroll', mqtt: { topic: '+/pay' } }];
const start = () => startGateway({ tokens, script, sources, ownTopics: ['cmnd/{Device}/POWER'] });

describe('over MQTT', () => {
  it.each([
    ['device', 'readings/a', true],
    ['device', 'readings/b', false],
    ['device', 'readings/a/b', false],
    ['device', 'cmnd/a/POWER', false],
    ['tenant', 'readings/b', true],
    ['tenant', 'readings/pay', false],
    ['tenant', 'elsewhere', false],
    ['both', 'cmnd/b/POWER', true],
    ['both', 'x/pay', false],
    ['plain', 'cmnd/b/COLOUR', true],
    ['plain', 'cmnd/b/POWER', false],
    ['admin', 'cmnd/b/POWER', true],
    ['admin', '$SYS/x', false],
  ])('%s publishing on %s, as a message or a will, is allowed: %s', async (name, topic, isAllowed) => {
    const { mqttUrl } = await start();
    const watcher = await rawMqttClient(mqttUrl, as('admin', 'watcher'));
    for (const filter of ['#', '$SYS/#']) await watcher.subscribe(filter, 0);
    const modern = await rawMqttClient(mqttUrl, as(name, 'a', V5));
    modern.send(message(topic, 'new', 1, { retain: true }));
    await eventually(() => modern.all('puback')).toMatchObject([{ reasonCode: isAllowed ? 0 : 0x87 }]);
    const old = await rawMqttClient(mqttUrl, as(name, 'a', { will: { topic, payload: 'will' } }));
    old.send(message(topic, 'old'));
    old.socket.end();
    await old.closed;
    await watcher.subscribe(topic, 0);
    await watcher.ping();
    expect([old.ids('puback'), watcher.payloads()]).toEqual(
      isAllowed ? [[1], ['new', 'old', 'will', 'new']] : [[], []],
    );
  });

  it.each([
    ['device', 'cmnd/a/+', true],
    ['device', 'cmnd/a', true],
    ['device', '$share/g/cmnd/a/#', true],
    ['device', '$share/g/cmnd/b/#', false],
    ['device', 'cmnd/+/POWER', false],
    ['device', 'cmnd/ab/#', false],
    ['device', '#', false],
    ['sensor', 'cmnd/a/POWER', true],
    ['tenant', 'readings/#', false],
  ])('%s subscribing to %s is allowed: %s', async (name, filter, isAllowed) => {
    const client = await rawMqttClient((await start()).mqttUrl, as(name, 'a', V5));
    expect(await client.subscribe(filter)).toBe(isAllowed ? 1 : 0x87);
  });

  it.each(['+', '#', 'b/POWER', 'a+', '$SYS', ''])('the client id %j cannot stand in a filter', async (clientId) => {
    const { mqttUrl } = await start();
    const client = rawMqttConnection(mqttUrl, as('device', clientId, V5));
    await client.closed;
    expect(client.packets).toMatchObject([{ reasonCode: 0x85 }]);
    await rawMqttClient(mqttUrl, as('plain', clientId));
  });

  it('a topic alias and a WebSocket are no way round', async () => {
    const { url, mqttUrl, numbers } = await start();
    const client = await rawMqttClient(mqttUrl, as('device', 'a', V5));
    client.send(...['readings/b', ''].map((topic, n) => reading(n, 1, { topic, properties: { topicAlias: 1 } })));
    await eventually(() => client.all('puback')).toMatchObject([{ reasonCode: 0x87 }, { reasonCode: 0x87 }]);
    const webUrl = `${url.replace('http', 'ws')}/mqtt`;
    await expect(mqttClient(webUrl)).rejects.toThrow('Bad username or password');
    const page = await mqttClient(webUrl, as('device', 'a', V5));
    await expect(page.publishAsync('readings/b', '{"N":1}', { qos: 1 })).rejects.toThrow('Not authorized');
    expect(await numbers()).toEqual([]);
  });

  it('a narrower list ends the connections and the sessions that it no longer covers', async () => {
    const { mqttUrl, network, settings } = await start();
    const [away, live] = await Promise.all(
      ['a', 'b'].map((id) => rawMqttClient(mqttUrl, as('device', id, lasting(id)))),
    );
    await away.subscribe('cmnd/a/#');
    await network.publish({ topic: 'cmnd/a/SECRET', payload: 'x' });
    away.send({ cmd: 'unsubscribe', messageId: 9, unsubscriptions: ['cmnd/a/#'] });
    await away.leave();
    await live.subscribe('cmnd/b/POWER');
    await network.reconfigure({ ...settings, tokens: [{ ...device, subscribe: ['cmnd/{clientId}/POWER'] }] });
    await live.closed;
    const back = await Promise.all(['a', 'b'].map((id) => rawMqttClient(mqttUrl, as('device', id, lasting(id)))));
    expect(back.map(({ packets }) => packets)).toMatchObject([[{ sessionPresent: false }], [{ sessionPresent: true }]]);
  });
});

describe('over HTTP and WebSocket', () => {
  it.each([
    ['tenant', 'Readings', true],
    ['tenant', 'Payroll', false],
    ['tenant', 'Unknown', false],
    ['both', 'Readings', true],
    ['device', 'Readings', false],
    ['sensor', 'Payroll', true],
  ])('%s ingesting into %s is allowed: %s', async (name, table, isAllowed) => {
    const { url, post } = await start();
    expect((await post(`/v1/rest/ingest/db/${table}?streamFormat=json`, { N: 1 }, bearer(name))).status).toBe(
      isAllowed ? 200 : 403,
    );
    const opening = webSocket(`${url}/ingest/${table}`, [], { headers: bearer(name) });
    await (isAllowed ? opening : expect(opening).rejects.toThrow('403'));
  });

  it('a query sees only the listed tables and views', async () => {
    const { url, post } = await start();
    const ask = (csl: string, name = 'tenant') => post('/v1/rest/query', { csl }, bearer(name));
    for (const csl of ['Readings', 'Count']) expect((await ask(csl)).status).toBe(200);
    const others = [
      'Payroll',
      'Pay()',
      'Totals',
      'Alerts',
      'DeadLetters',
      "table('Payroll')",
      "materialized_view('Totals')",
    ];
    for (const csl of [...others, 'Readings | where N in (Payroll)', 'print toscalar(Payroll)'])
      expect([csl, (await ask(csl)).status, (await ask(csl, 'admin')).status]).toEqual([csl, 400, 200]);
    expect((await (await ask('union * | count')).json()).Tables[0].Rows).toEqual([[0]]);
    expect(await (await ask('Payrol')).text()).not.toContain('Payroll');
    for (const [csl, name] of [['.show tables'], ['Readings', 'device'], ['Readings', 'both']])
      expect((await ask(csl, name)).status).toBe(403);

    const live = await webSocket(`${url}/live`, [], { headers: bearer('tenant') });
    for (const request of [{ table: 'Payroll' }, { query: 'Payroll' }, { query: 'Readings' }])
      live.ask({ id: JSON.stringify(request), ...request });
    await eventually(() => live.received.map((reply) => 'error' in reply)).toEqual([true, true, false]);
    await expect(webSocket(`${url}/live`, [], { headers: bearer('device') })).rejects.toThrow('403');
  });
});

describe('in a project', () => {
  async function serve(config: object) {
    const directory = scratchDirectory();
    writeFileSync(join(directory, 'schema.kql'), script);
    writeFileSync(join(directory, 'edgehouse.json'), JSON.stringify({ tokens, ...config }));
    const gateway = await Gateway.start(folder(directory), LOOPBACK);
    onTestFinished(() => gateway.close());
    return gateway.network;
  }

  it("the topics of actions and forwards are reserved, and a confined reader gets none of the gateway's pages", async () => {
    const { mqttUrl = '', httpUrl } = await serve({
      actions: { cut: { mqtt: { topic: 'cmnd/{object}/POWER' } } },
      forward: [{ table: 'Readings', mqtt: { topic: 'uns/{Device}' } }],
    });
    const client = await rawMqttClient(mqttUrl, as('plain', 'a', V5));
    client.send(...['cmnd/a/POWER', 'uns/a', 'uns/a/b'].map((topic) => message(topic, 'x')));
    await eventually(() => client.all('puback').map(({ reasonCode }) => reasonCode)).toEqual([0x87, 0x87, 0]);
    for (const path of [
      '/metrics',
      '/api/rules',
      '/api/schema',
      '/api/pipeline',
      '/api/dead-letters',
      '/api/deliveries',
    ])
      expect([path, (await fetch(httpUrl + path, { headers: bearer('tenant') })).status]).toEqual([path, 403]);
    expect(await (await fetch(`${httpUrl}/healthz`, { headers: bearer('tenant') })).json()).toEqual({ status: 'ok' });
  });

  it('a mistake in a list is refused', async () => {
    await expect(serve({ tokens: [token('a', 'read', { tables: ['Reading'] })] })).rejects.toThrow(
      "Did you mean 'Readings'?",
    );
    const check = (role: string, lists: object) => () => planNetwork({ tokens: [token('a', role, lists)] });
    expect(check('admin', { publish: ['a'] })).toThrow("'admin' may do everything");
    expect(check('ingest', { publish: ['a/{clientid}'] })).toThrow('can be {clientId}');
    expect(check('ingest', { publish: ['a#'] })).toThrow("In the token 'a': 'a#' is not a topic filter");
    expect(check('read', { subscribe: ['$share/g/a'] })).toThrow('Leave the prefix out');
  });
});

it.each([
  ['plant/{Line}-alert', 'plant/7-alert', true],
  ['plant/{Line}-alert', 'plant/temperature', false],
  ['plant/line{Line}x{Cell}', 'plant/line7x2', true],
  ['plant/line@Line', 'plant/line7', true],
  ['plant/{Line}@Cell', 'plant/72', true],
  ['plant/{Line}', 'plant/', true],
  ['plant/{Line}', 'plant', false],
])('the template %s reserves %s: %s', (template, topic, expected) => {
  expect(new ReservedTopics([template]).has(topic)).toBe(expected);
});

it("an outside broker over wss:// gives rows, and its certificate is checked against the source's ca", async () => {
  const directory = scratchDirectory();
  for (const name of ['server', 'stranger']) makeCertificate(directory, name);
  const outside = await startGateway({ directory, listen: { tls: { cert: 'server.crt', key: 'server.key' } } });
  const url = `${outside.url.replace('https', 'wss')}/mqtt`;
  const trusting = (ca: string) => startGateway({ directory, sources: [readingsSource({ url, ca, clientId: ca })] });
  const [right, wrong] = [await trusting('server.crt'), await trusting('stranger.crt')];
  await outside.network.publish({ topic: 'readings/a', payload: '{"N":1}', retain: true });
  await eventually(right.numbers).toEqual([1]);
  await eventually(wrong.log).toMatch(/self.signed/);
  expect(await wrong.numbers()).toEqual([]);
});

describe('client certificates', () => {
  async function startWith(clients: object) {
    const directory = scratchDirectory();
    const [server, known, stranger] = ['server', 'pump-1', 'stranger'].map((name) => {
      const { cert, key } = makeCertificate(directory, name);
      return { cert: readFileSync(cert), key: readFileSync(key) };
    });
    const tls = { cert: 'server.crt', key: 'server.key', clients: { ca: 'pump-1.crt', ...clients } };
    const gateway = await startGateway({ directory, listen: { tls } });
    const ca = server.cert;
    const health = (more = {}) =>
      new Promise((resolve) =>
        get(`${gateway.url}/healthz`, { ca, agent: false, ...more }, (reply) => resolve(reply.resume().statusCode)).on(
          'error',
          () => resolve('refused'),
        ),
      );
    const webUrl = `${gateway.url.replace('http', 'ws')}/mqtt`;
    return { ...gateway, tls, ca, known, stranger, health, webUrl };
  }

  it('are required on every listener, from the authority that is named', async () => {
    const { mqttUrl, webUrl, ca, known, stranger, health, network, settings, tls, log } = await startWith({});
    expect([await health(), await health(stranger), await health(known)]).toEqual(['refused', 'refused', 200]);
    for (const url of [mqttUrl, webUrl]) {
      await expect(mqttClient(url, { ca })).rejects.toThrow();
      await expect(mqttClient(url, { ca, ...stranger })).rejects.toThrow();
    }
    expect(log()).toContain('SELF_SIGNED_CERT');
    const clients = [await mqttClient(mqttUrl, { ca, ...known }), await mqttClient(webUrl, { ca, ...known })];
    await network.reconfigure({
      ...settings,
      listen: { ...LOOPBACK, tls: { ...tls, clients: { ca: 'stranger.crt' } } },
    });
    await eventually(() => clients.map(({ connected }) => connected)).toEqual([false, false]);
  });

  it('can be required for MQTT alone, which closes /mqtt, and can fix the client id', async () => {
    const { mqttUrl, webUrl, ca, known, health } = await startWith({ listeners: ['mqtt'], matchClientId: true });
    expect(await health()).toBe(200);
    await expect(webSocket(webUrl, ['mqtt'], { ca })).rejects.toThrow('403');
    await expect(mqttClient(mqttUrl, { ca, ...known, clientId: 'pump-2' })).rejects.toThrow('Identifier rejected');
    await mqttClient(mqttUrl, { ca, ...known, clientId: 'pump-1' });
  });
});
