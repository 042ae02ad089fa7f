import { describe, expect, it, onTestFinished } from 'vitest';
import { planNetwork } from '../../src/server/plan.js';
import { Network } from '../../src/server/server.js';
import {
  eventually,
  LOOPBACK,
  mqttClient,
  quietSpell,
  rawMqttClient,
  reading,
  readingsSource,
  startGateway,
  webSocket,
} from '../support/network.js';
import { freePort } from '../support/programs.js';
import { startNetwork } from '../support/start-network.js';

const INGEST = '/v1/rest/ingest/db/Readings?streamFormat=json';

describe('status', () => {
  it('is 200 with any problems, and 503 with the reason while rows are refused', async () => {
    const { url, engine, journal } = await startGateway();
    const health = () => fetch(`${url}/healthz`).then(async (reply) => [reply.status, await reply.json()]);
    expect(await health()).toEqual([200, { status: 'ok', problems: [] }]);
    engine.problems.report('Stations', 'It is stale.');
    const problems = [
      {
        subject: 'Stations',
        problem: 'It is stale.',
        since: expect.stringMatching(/Z$/),
        ageSeconds: expect.any(Number),
      },
    ];
    expect(await health()).toEqual([200, { status: 'degraded', problems }]);
    journal.refusal = 'The disk is full.';
    expect(await health()).toEqual([503, { status: 'refusing', reason: 'The disk is full.', problems }]);
  });

  it('gives metrics as Prometheus text, with labels escaped', async () => {
    const { engine, metrics } = await startGateway();
    engine.metrics.counter('things_total', 'Things.').for({ name: 'a"b\\c\nd' }).value = 3;
    const text = '# HELP things_total Things.\n# TYPE things_total counter\nthings_total{name="a\\"b\\\\c\\nd"} 3\n';
    expect(await metrics()).toContain(text);
  });
});

describe('routes', () => {
  it('can be added, and a bug in one is a 500 that shows nothing of it', async () => {
    const { url, network, log, post } = await startGateway();
    network.routes.push({
      method: 'GET',
      path: '/things/:name',
      role: 'public',
      handle: (exchange) => exchange.sendJson(JSON.parse(exchange.parameter('name'))),
    });
    expect(await (await fetch(`${url}/things/%22a%2Fb%22`)).json()).toBe('a/b');
    const failed = await fetch(`${url}/things/oops`);
    expect(failed.status).toBe(500);
    expect(await failed.text()).not.toContain('oops');
    expect(log()).toContain('A request failed');
    expect((await post('/things/1', '')).status).toBe(405);
    expect((await fetch(`${url}/things`)).status).toBe(404);
  });
});

describe('rules', () => {
  async function withRule() {
    const gateway = await startGateway();
    const rule = { name: 'too hot', table: 'Readings', splitColumn: 'Device', property: 'N', when: { isAbove: 80 } };
    gateway.engine.editRules({ verb: 'add', definition: rule });
    return {
      ...gateway,
      read: async (path: string) => (await fetch(`${gateway.url}/api/rules${path}`)).json(),
      change: async (verb: string, body: unknown = '') =>
        (await gateway.post(`/api/rules/too%20hot/${verb}`, body)).json(),
      alertsAfterHeat: async () => {
        await gateway.post(
          INGEST,
          ['a', 'b'].map((Device) => ({ Device, N: 90 })),
        );
        return (await gateway.rows('Alerts')).length;
      },
    };
  }

  it('are listed with their objects', async () => {
    const { read, alertsAfterHeat } = await withRule();
    await alertsAfterHeat();
    const time = expect.stringMatching(/^\d{4}-.*Z$/);
    expect(await read('')).toMatchObject({
      rules: [{ name: 'too hot', status: 'running', alerts: 2, lastAlert: time }],
    });
    expect(await read('/too%20hot/objects?offset=1')).toMatchObject({
      total: 2,
      objects: [{ object: 'b', lastSeen: time }],
    });
    expect((await read('/too%20hit')).error).toMatchObject({
      code: 'NotFound',
      message: expect.stringContaining("'too hot'?"),
    });
  });

  it('are stopped, started and silenced', async () => {
    const { read, change, alertsAfterHeat } = await withRule();
    expect(await change('stop')).toMatchObject({ status: 'stopped' });
    expect(await alertsAfterHeat()).toBe(0);
    await change('start');
    expect(await change('silence', { for: '2h', object: 'a' })).toMatchObject({ silences: [{ object: 'a' }] });
    expect(await alertsAfterHeat()).toBe(1);
    await change('silence', { until: '2999-01-01T00:00:00Z' });
    expect(await alertsAfterHeat()).toBe(1);
    expect(await change('unsilence')).toMatchObject({ silences: [{ object: 'a' }] });
    expect(await alertsAfterHeat()).toBe(2);
    expect(await change('unsilence', { object: 'a' })).toMatchObject({ silences: [] });
    await expect.poll(async () => (await read('/too%20hot')).alerts).toBe(3);
  });

  it('have their alarms acknowledged', async () => {
    const { read, change, alertsAfterHeat } = await withRule();
    expect((await change('acknowledge', { object: 'a' })).error.message).toContain("no object 'a' in alarm");
    await alertsAfterHeat();
    await change('acknowledge', { object: 'a' });
    expect((await read('/too%20hot/objects')).objects).toMatchObject([{ alarm: 'acknowledged' }, { alarm: 'firing' }]);
    expect(await alertsAfterHeat()).toBe(3);
    await change('acknowledge');
    expect(await alertsAfterHeat()).toBe(3);
  });

  it.each([
    [{}, "either 'for'"],
    [{ for: '30' }, 'with its unit'],
    [{ until: '2001-01-01' }, 'in the future'],
    [{ for: '1h', objct: 'a' }, 'objct'],
  ])('refuse the silence %j', async (body, reason) => {
    expect((await (await withRule()).change('silence', body)).error.message).toContain(reason);
  });
});

describe('settings', () => {
  const outside = (more: object, name?: string) => readingsSource({ url: 'mqtt://127.0.0.1:1', ...more }, name);

  it.each([
    [{ listen: { http: '8080' } }, 'listen.http must be HOST:PORT'],
    [{ listen: { mqtt: '127.0.0.1:70000' } }, 'listen.mqtt must be HOST:PORT'],
    [{ listen: { origins: ['*'] } }, 'must name one site'],
    [{ listen: { tls: { cert: 'none.crt', key: 'none.key' } } }, 'none.crt'],
    [{ listen: { mqtt: false as const }, sources: [readingsSource()] }, 'The embedded broker is off'],
    [{ sources: [readingsSource(), readingsSource()] }, 'Another source has this name'],
    [{ sources: [readingsSource({ topic: 'a/#/b' })] }, "In the source 'readings': 'a/#/b' is not a topic filter"],
    [{ sources: [readingsSource({ topic: '$share/g/a' })] }, "'$share' is for an outside broker"],
    [{ sources: [readingsSource({ username: 'u' })] }, "'username' is for an outside broker"],
    [{ sources: [outside({ topic: '$share/g' })] }, '$share/GROUP/FILTER'],
    [{ sources: [outside({ url: 'http://127.0.0.1:1' })] }, 'or wss://HOST:PORT/PATH'],
    [{ sources: [outside({ ca: 'ca.crt' })] }, 'mqtts://'],
    [{ sources: [outside({ version: 5 }), outside({ version: '3.1.1' }, 'b')] }, "Its 'version' differs"],
    [{ sources: [outside({}), outside({ topic: '$share/g/readings/a' }, 'b')] }, 'one is shared'],
  ])('refuse %j', (settings, reason) => {
    expect(() => planNetwork(settings)).toThrow(reason);
  });

  it('name a port that is taken, and leave nothing listening', async () => {
    const { engine, url } = await startGateway();
    const listen = { http: new URL(url).host, mqtt: `127.0.0.1:${await freePort()}` };
    await expect(startNetwork(engine, { listen })).rejects.toThrow('another program is using that port');
    await (await startNetwork(engine, { listen: { ...listen, http: LOOPBACK.http } })).close();
  });

  it('move a listener, turn the broker off, and stay as they were if a port is taken', async () => {
    const other = await startGateway();
    const { network, settings, mqttUrl, numbers } = await startGateway();
    const client = await mqttClient(mqttUrl);
    const http = `127.0.0.1:${await freePort()}`;
    await network.reconfigure({ ...settings, listen: { ...LOOPBACK, http } });
    const taken = { listen: { ...LOOPBACK, http: new URL(other.url).host } };
    await expect(network.reconfigure(taken)).rejects.toThrow('another program');
    expect((await fetch(`http://${http}/healthz`)).status).toBe(200);
    await client.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    expect(await numbers()).toEqual([1]);
    await network.reconfigure({ listen: { http, mqtt: false } });
    expect(network.mqttUrl).toBeUndefined();
    await expect(network.publish({ topic: 'a', payload: '' })).rejects.toThrow('The embedded broker is off');
  });
});

it('acknowledges nothing, by any way in, when the sync fails', async () => {
  const { url, mqttUrl, post, journal } = await startGateway();
  const [socket, device] = [await webSocket(`${url}/ingest/Readings`), await rawMqttClient(mqttUrl)];
  journal.fail();
  socket.ask({ N: 1 });
  device.send(reading(2));
  expect((await post(INGEST, { N: 3 })).status).toBe(503);
  expect(await socket.closed).toBe(1011);
  await eventually(() => device.socket.destroyed).toBe(true);
  expect([...socket.received, ...device.ids('puback')]).toEqual([]);
});

it('listens only from its first settings, with the routes that it was given before', async () => {
  const network = new Network((await startGateway()).engine);
  onTestFinished(() => network.close());
  network.routes.push({ method: 'GET', path: '/', role: 'public', handle: (exchange) => exchange.sendJson('here') });
  expect(network.mqttUrl).toBeUndefined();
  await expect(network.publish({ topic: 'a', payload: '' })).rejects.toMatchObject({ kind: 'unavailable' });
  await network.reconfigure({ listen: LOOPBACK });
  expect(await (await fetch(network.httpUrl)).json()).toBe('here');
});

it('answers the requests under way before it closes', async () => {
  const { post, journal, network, numbers } = await startGateway();
  const sync = journal.stall();
  const reply = post(INGEST, { N: 1 });
  await eventually(numbers).toEqual([1]);
  const closed = network.close();
  await quietSpell();
  sync();
  await closed;
  expect((await (await reply).json()).Tables).toHaveLength(1);
});
