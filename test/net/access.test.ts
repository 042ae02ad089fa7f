import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { get as getSecurely } from 'node:https';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { planNetwork } from '../../src/server/plan.js';
import { networkKeys } from '../../src/settings/listen.js';
import {
  eventually,
  mqttClient,
  quietSpell,
  readingsSource,
  scratchDirectory,
  startGateway,
  webSocket,
} from '../support/network.js';
import { makeCertificate } from '../support/programs.js';

const secretOf = (role: string) => `secret/of+the=${role}-token`;
const tokens = (['ingest', 'read', 'admin'] as const).map((role) => ({ name: role, role, token: secretOf(role) }));
const bearer = (role: string) => ({ authorization: `Bearer ${secretOf(role)}` });
const offering = (role: string) => [
  'edgehouse',
  `edgehouse.token.${Buffer.from(secretOf(role)).toString('base64url')}`,
];
const signedIn = (role: string) => ({ username: 'anyone', password: secretOf(role) });

function statusOf(url: string, options: object) {
  return new Promise((resolve, reject) =>
    (url.startsWith('https') ? getSecurely : get)(url, options, (reply) => resolve(reply.resume().statusCode)).on(
      'error',
      reject,
    ),
  );
}

describe('settings', () => {
  it.each(['0.0.0.0:1', '[::]:1', '192.0.2.1:1', 'gateway.example:1'])('need tokens to listen on %s', (address) => {
    expect(() => planNetwork({ listen: { http: address } })).toThrow("Add 'tokens'");
    expect(() => planNetwork({ listen: { mqtt: address } })).toThrow("Add 'tokens'");
    expect(() => planNetwork({ listen: { http: address, mqtt: `${address}0` }, tokens })).not.toThrow();
  });

  it.each(['127.0.0.2:1', '[::1]:1', 'localhost:1'])('need none on %s', (http) => {
    expect(() => planNetwork({ listen: { http } })).not.toThrow();
  });

  it('never quote a secret that they refuse', () => {
    const { error } = z.object(networkKeys).safeParse({ tokens: [{ name: 'a', role: 'read', token: 'hunter2' }] });
    expect(error?.message).toContain('at least 16');
    expect(error?.message).not.toContain('hunter2');
    for (const url of ['mqtt://u:hunter2/x@127.0.0.1', 'mqtt://u:hunter2%@127.0.0.1', 'u:hunter2@127.0.0.1'])
      expect(() => planNetwork({ sources: [readingsSource({ url })] })).toThrow(/^(?!.*hunter2).*url/);
  });
});

describe('tokens', () => {
  it.each([
    ['/v1/rest/query', { csl: 'print 1' }, [401, 403, 200, 200]],
    ['/v1/rest/mgmt', { csl: '.show tables' }, [401, 403, 200, 200]],
    ['/v1/rest/mgmt', { csl: '.show tables\n.drop table Readings' }, [401, 403, 403, 200]],
    ['/v2/rest/query', { csl: '// A comment.\n.drop table Readings' }, [401, 403, 403, 200]],
    ['/v1/rest/ingest/db/Readings?streamFormat=json', { N: 1 }, [401, 200, 403, 200]],
    ['/api/rules/none/stop', '', [401, 403, 403, 404]],
  ])('guard %s with %j', async (path, body, expected) => {
    const { post, log } = await startGateway({ tokens });
    const statuses = [];
    for (const role of ['unknown', 'ingest', 'read', 'admin'])
      statuses.push((await post(path, body, bearer(role))).status);
    expect(statuses).toEqual(expected);
    expect((await post(path, body)).status).toBe(401);
    expect(log()).not.toContain('secret');
  });

  it('guard metrics and the details of health', async () => {
    const { url, engine } = await startGateway({ tokens });
    engine.problems.report('Stations', 'It is stale.');
    expect((await fetch(`${url}/metrics`)).status).toBe(401);
    expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ status: 'degraded' });
    expect((await (await fetch(`${url}/healthz`, { headers: bearer('read') })).json()).problems).toHaveLength(1);
  });

  it('guard WebSockets, by header or subprotocol and not by URL', async () => {
    const { url } = await startGateway({ tokens });
    await expect(webSocket(`${url}/live?token=${encodeURIComponent(secretOf('read'))}`)).rejects.toThrow('401');
    await expect(webSocket(`${url}/live`, offering('ingest'))).rejects.toThrow('403');
    await expect(webSocket(`${url}/ingest/Readings`, offering('read'))).rejects.toThrow('403');
    expect((await webSocket(`${url}/live`, offering('read'))).protocol).toBe('edgehouse');
    await webSocket(`${url}/ingest/Readings`, [], { headers: bearer('ingest') });
  });

  it('guard MQTT, wills included', async () => {
    const { mqttUrl, numbers, log } = await startGateway({ tokens });
    await expect(mqttClient(mqttUrl)).rejects.toThrow('Bad username or password');
    await expect(mqttClient(mqttUrl, signedIn('unknown'))).rejects.toThrow('Bad username or password');
    const reader = await mqttClient(mqttUrl, {
      ...signedIn('read'),
      will: { topic: 'readings/a', payload: '{"N":3}' },
    });
    await reader.subscribeAsync('#');
    const device = await mqttClient(mqttUrl, signedIn('ingest'));
    await expect(device.subscribeAsync('#')).rejects.toThrow();
    await device.publishAsync('readings/a', '{"N":1}', { qos: 1 });
    await eventually(() => reader.received).toHaveLength(1);
    reader.publish('readings/a', '{"N":2}');
    await eventually(() => reader.connected).toBe(false);
    await quietSpell();
    expect(await numbers()).toEqual([1]);
    expect(device.received).toEqual([]);
    expect(log()).toContain("lacks the role 'ingest'");
    expect(log()).not.toContain('secret');
  });

  it('that are taken away end their connections, and no others', async () => {
    const { url, mqttUrl, network, settings, post } = await startGateway({ tokens });
    const panel = await webSocket(`${url}/live`, offering('read'));
    const [reader, device] = [
      await mqttClient(mqttUrl, signedIn('read')),
      await mqttClient(mqttUrl, signedIn('ingest')),
    ];
    await network.reconfigure({ ...settings, tokens: [tokens[0]] });
    expect(await panel.closed).toBe(1008);
    await eventually(() => reader.connected).toBe(false);
    await device.publishAsync('readings/a', '{}', { qos: 1 });
    expect((await post('/v1/rest/query', { csl: 'print 1' }, bearer('read'))).status).toBe(401);
  });
});

describe('a page from another origin', () => {
  it.each(['https://other.example', 'http://127.0.0.1:1', 'null'])(
    'at %s cannot post or open a WebSocket',
    async (origin) => {
      const { url, post, numbers } = await startGateway();
      const headers = { origin, 'content-type': 'text/plain' };
      expect((await post('/v1/rest/ingest/db/Readings?streamFormat=json', { N: 1 }, headers)).status).toBe(403);
      expect((await post('/v1/rest/mgmt', { csl: '.drop table Readings' }, headers)).status).toBe(403);
      await expect(webSocket(`${url}/live`, [], { origin })).rejects.toThrow('403');
      await expect(webSocket(`${url}/ingest/Readings`, [], { origin })).rejects.toThrow('403');
      expect(await numbers()).toEqual([]);
    },
  );

  it('cannot query by an image, or by giving its own name to loopback', async () => {
    const { url } = await startGateway();
    const query = `${url}/v1/rest/query?csl=print+1`;
    expect(await statusOf(query, { headers: { 'sec-fetch-site': 'cross-site' } })).toBe(403);
    const rebound = { host: 'other.example:8080', origin: 'http://other.example:8080' };
    expect(await statusOf(query, { headers: rebound })).toBe(403);
    await expect(webSocket(`${url}/live`, [], { headers: rebound })).rejects.toThrow('403');
    expect(await statusOf(query, { headers: { origin: url, 'sec-fetch-site': 'same-origin' } })).toBe(200);
  });

  it('can once it is listed, and a GET still changes nothing', async () => {
    const origin = 'https://panel.example';
    const { url } = await startGateway({ listen: { origins: [`${origin}/`] } });
    const preflight = await fetch(`${url}/v1/rest/query`, { method: 'OPTIONS', headers: { origin } });
    expect(preflight.headers.get('access-control-allow-origin')).toBe(origin);
    expect(await statusOf(`${url}/v1/rest/query?csl=print+1`, { headers: { origin } })).toBe(200);
    expect(await statusOf(`${url}/v1/rest/query?csl=.drop+table+Readings`, { headers: { origin } })).toBe(400);
  });
});

it('speaks TLS on every listener, and takes a renewed certificate without a break', async () => {
  const directory = scratchDirectory();
  const certify = () => readFileSync(makeCertificate(directory, 'server').cert);
  const ca = certify();
  const listen = { tls: { cert: 'server.crt', key: 'server.key' } };
  const { url, mqttUrl, numbers, network, settings } = await startGateway({ directory, listen });
  expect([url, mqttUrl].map((each) => new URL(each).protocol)).toEqual(['https:', 'mqtts:']);
  (await webSocket(`${url}/ingest/Readings`, [], { ca })).ask({ N: 1 });
  await eventually(numbers).toEqual([1]);
  const device = await mqttClient(mqttUrl, { ca });
  await expect(mqttClient(mqttUrl.replace('mqtts', 'mqtt'))).rejects.toThrow();
  const renewed = certify();
  await network.reconfigure(settings);
  expect(await statusOf(`${url}/healthz`, { ca: renewed })).toBe(200);
  await device.publishAsync('readings/a', '{"N":2}', { qos: 1 });
  expect(await numbers()).toEqual([1, 2]);
});
