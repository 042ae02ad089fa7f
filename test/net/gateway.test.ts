import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Gateway, type GatewayOptions } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { receiver } from '../actions/support.js';
import { folderWith, writeFiles } from '../support/cli.js';
import { plainTable } from '../support/kql.js';
import { eventually, LOOPBACK, mqttClient, range } from '../support/network.js';

const EVENTS = '.create table Events (Id: long, Level: real)\n';
const NAMES = '.create table Names (Id: long, Name: string)\n';
const NAMED = `.create table Named (Id: long, Name: string)
.alter table Named policy update @'[{"IsEnabled":true,"Source":"Events","Query":"Events | lookup Names on Id | project Id, Name"}]'
`;
const sources = [{ name: 'events', mqtt: { topic: 'events' }, table: 'Events' }];
const HIGH = { name: 'high', table: 'Events', splitColumn: 'Id', property: 'Level', when: { increasesAbove: 5 } };

function projectFiles(script: string, config: object = {}, more = {}) {
  return { 'schema.kql': script, 'edgehouse.yaml': JSON.stringify({ listen: LOOPBACK, sources, ...config }), ...more };
}

async function start(directory: string, options: GatewayOptions = {}) {
  const logged: string[] = [];
  const gateway = await Gateway.start(folder(directory), { ...options, log: (_, message) => logged.push(message) });
  onTestFinished(() => gateway.close());
  const { engine, network } = gateway;
  return {
    gateway,
    engine,
    network,
    logged,
    rows: async (text: string) => plainTable((await engine.query({ text }))[0]).rows,
    ingest: (...lines: string[]) =>
      engine.execute({ text: `.ingest inline into table Events <|\n${lines.join('\n')}` }),
    reload(...project: Parameters<typeof projectFiles>) {
      writeFiles(directory, projectFiles(...project));
      return gateway.reload();
    },
  };
}

const startWith = (...project: Parameters<typeof projectFiles>) => start(folderWith(projectFiles(...project)));

describe('a reload', () => {
  test.each([
    ['a missing file', async () => ({ references: [{ table: 'Names', file: 'gone.csv' }] }), 'gone.csv'],
    [
      'a server that is away',
      async () => ({
        references: [{ table: 'Names', url: `${(await receiver((response) => response.destroy())).url}/names.csv` }],
      }),
      "'Names' has not loaded",
    ],
    [
      'one port for both',
      async () => {
        const { host } = new URL((await receiver()).url);
        return { listen: { http: host, mqtt: host } };
      },
      'cannot share',
    ],
    [
      'a port in use',
      async () => ({ listen: { ...LOOPBACK, mqtt: new URL((await receiver()).url).host } }),
      'another program is using that port',
    ],
  ])('changes nothing for %s', async (_, configOf, reason) => {
    const { engine, network, reload, rows } = await startWith(EVENTS);
    const device = await mqttClient(network.mqttUrl ?? '');
    await expect(reload(EVENTS + NAMES, { rules: [HIGH], ...(await configOf()) })).rejects.toThrow(reason);
    expect(engine.database.tables.has('Names')).toBe(false);
    expect(engine.rules.list()).toEqual([]);
    expect(engine.problems.list()).toMatchObject([{ name: 'project', cause: expect.stringContaining(reason) }]);
    await device.publishAsync('events', '{"Id":1}', { qos: 1 });
    expect(await rows('Events | count')).toEqual([[1]]);
  });

  test('loads a new reference once, before an event or a later command can join it', async () => {
    const { url, requests } = await receiver((response) => void setTimeout(() => response.end('Id,Name\n1,one\n'), 50));
    const { network, reload, rows, ingest } = await startWith(EVENTS);
    await ingest('1,0');
    const device = await mqttClient(network.mqttUrl ?? '');
    const backfill = '.set-or-append Named <| Events | lookup Names on Id | project Id, Name';
    let isReloading = true;
    const reloaded = reload(EVENTS + NAMES + NAMED + backfill, {
      references: [{ table: 'Names', url: `${url}/names.csv` }],
    }).finally(() => (isReloading = false));
    let sent = 1;
    for (; isReloading; sent++) await device.publishAsync('events', '{"Id":1}', { qos: 1 });
    await reloaded;
    expect(await rows('Named | summarize count() by Name')).toEqual([['one', sent]]);
    expect(requests.length).toBeLessThanOrEqual(2);
  });

  test('fills a column that a reference gains before the next event', async () => {
    const config = { references: [{ table: 'Names', file: 'names.csv' }] };
    const script = `${EVENTS}.create table Names (Id: long)\n`;
    const { reload, rows, ingest } = await startWith(script, config, { 'names.csv': 'Id,Name\n1,one\n' });
    await reload(EVENTS + NAMES + NAMED, config);
    await ingest('1,0');
    expect(await rows('Named')).toEqual([[1, 'one']]);
  });

  test.each([undefined, '.edgehouse'])('keeps the state of rules that break between commands (%s)', async (data) => {
    const limit = '.create function Scale() { 1.0 }\n';
    const scaled = { ...HIGH, name: 'scaled', property: 'Level * Scale()' };
    const script = `${EVENTS.replace('real', 'real, Note: string')}${limit}`;
    const directory = folderWith(projectFiles(script, { rules: [{ ...HIGH, message: '{Note}' }, scaled] }));
    const { reload, rows, ingest, logged } = await start(directory, { dataDir: data && join(directory, data) });
    await ingest('1,0,calm');
    await reload(`${script}.rename column Events.Note to Remark\n.drop function Scale\n${limit}`, {
      rules: [{ ...HIGH, message: '{Remark}' }, scaled],
    });
    await ingest('1,9,hot');
    expect(await rows('Alerts | project rule')).toEqual([['high'], ['scaled']]);
    expect(logged).toEqual(['Reloaded the project.']);
  });

  test('that fails past its checks says that it is half done, until one succeeds', async () => {
    const { engine, network, reload, ingest, rows } = await startWith(EVENTS);
    vi.spyOn(network, 'reconfigure').mockRejectedValueOnce(new Error('The port was taken meanwhile.'));
    await expect(reload(EVENTS + NAMES)).rejects.toThrow(/taken meanwhile.*half way/s);
    expect(engine.problems.list().map(({ name }) => name)).toEqual(['project']);
    await ingest('1,0');
    await reload(EVENTS + NAMES);
    expect([await rows('Events | count'), engine.problems.list().length]).toEqual([[[1]], 0]);
  });

  test('logs the warning of a command once', async () => {
    const view = '.create materialized-view Latest on table Events { Events | summarize count() by Id }';
    const { reload, logged } = await startWith(EVENTS);
    await reload(`${EVENTS}.create table Latest (Id: long)\n${view}`);
    expect(logged).toEqual([expect.stringContaining('Kusto'), 'Reloaded the project.']);
  });

  test('that waits for a server gives way to a close, and none follows a close', async () => {
    const { url, requests } = await receiver('hang');
    const { gateway, reload } = await startWith(EVENTS);
    const reloaded = reload(EVENTS + NAMES, { references: [{ table: 'Names', url }] }).catch((error) => error.message);
    await eventually(() => requests.length).toBe(1);
    await gateway.close();
    expect(await reloaded).toContain('shutting down');
    await expect(reload(EVENTS)).rejects.toThrow('shutting down');
  });
});

describe('a start', () => {
  test('that waits for a server can be given up, and frees the data folder', async () => {
    const { url, requests } = await receiver(503);
    const directory = folderWith(projectFiles(EVENTS + NAMES, { references: [{ table: 'Names', url }] }));
    const stopping = new AbortController();
    const dataDir = join(directory, 'data');
    const started = start(directory, { dataDir, signal: stopping.signal }).catch(() => 'given up');
    await eventually(() => requests.length).toBeGreaterThan(1);
    stopping.abort();
    expect(await started).toBe('given up');
    writeFiles(directory, projectFiles(EVENTS));
    await start(directory, { dataDir });
  });

  test("delivers the alerts that a script's new rows raise", async () => {
    const { url, requests } = await receiver();
    const config = { rules: [{ ...HIGH, actions: ['ops'] }], actions: { ops: { webhook: { url } } } };
    const directory = folderWith(projectFiles(EVENTS, config));
    const dataDir = join(directory, 'data');
    await (await start(directory, { dataDir })).gateway.close();
    writeFiles(directory, projectFiles(`${EVENTS}.ingest inline into table Events <|\n1,0\n1,9`, config));
    await start(directory, { dataDir });
    await eventually(() => requests.length).toBe(1);
  });
});

test('a script that drops a function and makes it again costs no rule its state', async () => {
  const scale = '.create function Scale() { 1.0 }';
  const { engine, rows, ingest } = await startWith(EVENTS + scale, {
    rules: [{ ...HIGH, property: 'Level * Scale()' }],
  });
  await ingest('1,0');
  await engine.execute({ text: `.drop function Scale\n${scale}` });
  await ingest('1,9');
  expect(await rows('Alerts | count')).toEqual([[1]]);
  await engine.execute({ text: '.drop function Scale' });
  expect(engine.rules.list()).toMatchObject([{ status: 'broken' }]);
});

test('a close lets alerts reach MQTT subscribers first', async () => {
  const rules = [{ ...HIGH, when: { isAbove: 5 }, actions: ['ops'] }];
  const { gateway, network, ingest } = await startWith(EVENTS, { rules, actions: { ops: { mqtt: { topic: 'out' } } } });
  const panel = await mqttClient(network.mqttUrl ?? '');
  await panel.subscribeAsync('out', { qos: 1 });
  await ingest(...range(50).map(() => '1,9'));
  await gateway.close();
  await eventually(() => panel.received.length).toBe(50);
});
