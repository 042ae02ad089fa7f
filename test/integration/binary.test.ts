import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { tableFromIPC } from 'apache-arrow';
import { pack } from 'msgpackr';
import { SMTPServer } from 'smtp-server';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { tahu } from '../sparkplug/support.js';
import { folderWith } from '../support/cli.js';
import { startKafka } from '../support/kafka.js';
import { mqttClient } from '../support/network.js';
import { startPostgres } from '../support/postgres.js';
import { currentBinary, expectDemoToRun, FREE_PORTS, launch, outputOf, ROOT } from '../support/shipped.js';

let built: string;
beforeAll(async () => {
  built = await currentBinary();
}, 180_000);

/** The binary, in a folder from which neither Node nor node_modules can be found. */
function alone(files = {}) {
  const cwd = folderWith(files);
  const binary = join(cwd, 'edgehouse');
  copyFileSync(built, binary);
  return { binary, place: { cwd, env: { PATH: cwd } } };
}

async function startMailServer() {
  const mails: string[] = [];
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    onData: (stream, _session, done) => void text(stream).then((mail) => mails.push(mail) && done()),
  });
  const listener = server.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => server.close());
  return { mails, port: (listener.address() as AddressInfo).port };
}

test('the demo runs in an empty folder, and leaves nothing in it', async () => {
  const { binary, place } = alone();
  await expectDemoToRun(binary, place);
  expect(readdirSync(place.cwd)).toEqual(['edgehouse']);
});

test('it holds the libraries that load late', async () => {
  const [postgres, mail] = [await startPostgres(), await startMailServer()];
  onTestFinished(postgres.stop);
  const { binary, place } = alone({
    'schema.kql': '.create table Readings (Device: string, Celsius: real)\n.create table Sites (Site: string)',
    'edgehouse.json': JSON.stringify({
      references: [{ table: 'Sites', postgres: { url: postgres.url, query: `SELECT 'north' AS "Site"` } }],
      rules: [{ name: 'hot', table: 'Readings', property: 'Celsius', when: { isAbove: 80 }, actions: ['mail'] }],
      actions: {
        mail: {
          email: { host: '127.0.0.1', port: mail.port, security: 'none', from: 'a@example.com', to: 'b@example.com' },
        },
      },
    }),
  });
  const server = launch(binary, ['serve', ...FREE_PORTS], place);
  const [, url] = await server.printed(/ready on (\S+)/);

  const socket = new WebSocket(`${url.replace('http', 'ws')}/ingest/Readings`);
  await once(socket, 'open');
  socket.send(pack({ Device: 'oven-7', Celsius: 90 }));
  expect(JSON.parse((await once(socket, 'message'))[0])).toEqual({ ack: 1 });
  await vi.waitFor(() => expect(mail.mails.join()).toContain('Celsius is above 80'), 20_000);

  const kql = `Readings | project Number = extract(@'\\d+', 0, Device), Site = toscalar(Sites)`;
  const arrow = execFileSync(binary, ['query', kql, '--url', url, '--format', 'arrow'], place);
  expect(tableFromIPC(arrow).get(0)?.toJSON()).toEqual({ Number: '7', Site: 'north' });
  expect(await server.stop()).toBe(0);
});

test('its functions load their libraries in a policy, a view and a rule, and again after a crash', async () => {
  const { binary, place } = alone({
    'schema.kql': `.create table Raw (Xml: string)
.create table Zones (Zone: string, Shape: dynamic)
.create table Places (Lon: real, Lat: real)
.alter table Places policy update '[{"Source": "Raw", "Query": "Raw | extend p = parse_xml(Xml).p | project Lon = toreal(p.lon), Lat = toreal(p.lat)"}]'
.create materialized-view Cells on table Places {
  Places | evaluate geo_polygon_lookup(Zones, Shape, Lon, Lat)
  | summarize Lons = hll(Lon), Lats = tdigest(Lat) by Zone, Cell = geo_point_to_h3cell(Lon, Lat, 0)
}`,
    'edgehouse.json': JSON.stringify({
      rules: [
        {
          name: 'south',
          table: 'Places',
          where: 'geo_point_to_s2cell(Lon, Lat, 0) == "5"',
          property: 'Lat',
          when: { isBelow: 60 },
        },
      ],
    }),
  });
  const start = async () => {
    const server = launch(binary, ['serve', ...FREE_PORTS], place);
    const [, url] = await server.printed(/ready on (\S+)/);
    return { server, ask: (kql: string) => outputOf(binary, ['query', kql, '--url', url, '--format', 'json'], place) };
  };
  const report = (lon: number, lat: number) =>
    `.ingest inline into table Raw <| <p><lon>${lon}</lon><lat>${lat}</lat></p>`;

  const first = await start();
  await first.ask(
    '.append Zones <| print Zone = "Oslo", Shape = geo_from_wkt("POLYGON ((10 59, 11 59, 11 61, 10 61, 10 59))")',
  );
  await first.ask(report(10.75, 59.91));
  await first.server.stop('SIGKILL');
  const second = await start();
  await second.ask(report(10.8, 59.95));
  await second.server.stop();
  const { ask, server } = await start();
  const summary = await ask(
    'Cells | project Zone, Cell, Lons = dcount_hll(Lons), Top = percentile_tdigest(Lats, 100), Alerts = toscalar(Alerts | count)',
  );
  expect(JSON.parse(summary)).toEqual({ Zone: 'Oslo', Cell: '8009fffffffffff', Lons: 2, Top: 59.95, Alerts: 2 });
  expect(server.output()).not.toMatch(/warn/i);
}, 120_000);

test('it reads Sparkplug, and sends it through Kafka, which it reads with ZSTD too', async () => {
  const { brokers, produce } = await startKafka();
  await produce('plant', [`{"Metric":"Packed"}${' '.repeat(500)}`], ['-z', 'zstd']);
  const kafka = { brokers, topic: 'plant' };
  const { binary, place } = alone({
    'schema.kql': '.create tables Metrics (Metric: string), Back (Metric: string)',
    'edgehouse.json': JSON.stringify({
      sources: [
        { name: 'plant', mqtt: { topic: 'spBv1.0/#' }, format: 'sparkplug', table: 'Metrics' },
        { name: 'hub', kafka: { ...kafka, from: 'earliest' }, table: 'Back' },
      ],
      forward: [{ table: 'Metrics', kafka }],
    }),
  });
  const server = launch(binary, ['serve', ...FREE_PORTS], place);
  const [, url, mqttUrl] = await server.printed(/ready on (\S+) and ([^\s"]+)/);
  const watcher = await mqttClient(`${url.replace('http', 'ws')}/mqtt`);
  await watcher.subscribeAsync('spBv1.0/#');
  const birth = tahu({ seq: 0, metrics: [{ name: 'Speed', type: 'Double', value: 1 }] });
  await (await mqttClient(mqttUrl)).publishAsync('spBv1.0/plant/NBIRTH/edge', birth, { qos: 1 });
  const ask = () => outputOf(binary, ['query', 'Back | order by Metric asc', '--url', url, '--format', 'json'], place);
  await expect.poll(ask, { timeout: 20_000 }).toBe('{"Metric":"Packed"}\n{"Metric":"Speed"}\n');
  await expect.poll(() => watcher.received).toEqual([expect.stringContaining('spBv1.0/plant/NBIRTH/edge')]);
  expect(await server.stop()).toBe(0);
});

test('it carries the notices of what it holds', async () => {
  const { binary, place } = alone();
  const notices = await outputOf(binary, ['--licences'], place);
  for (const name of ['mqtt', 'apache-arrow', 'chevrotain', 'yaml']) expect(notices).toContain(`===== ${name} `);
});

test('it can be built from another Node, and from nothing else', { timeout: 180_000 }, async () => {
  const cwd = folderWith({ 'notes.txt': 'Not a program' });
  const [node, out] = [join(cwd, 'node'), join(cwd, 'edgehouse')];
  const buildFrom = (path: string) =>
    outputOf('npm', ['run', 'binary', '--', '--node', path, '--out', out], { cwd: ROOT });
  await expect(buildFrom(join(cwd, 'notes.txt'))).rejects.toThrow('is not a self-contained Node');
  copyFileSync(process.execPath, node);
  await buildFrom(node);
  expect(await outputOf(out, ['query', 'print Sum = 1 + 2', '--format', 'json'], { cwd })).toBe('{"Sum":3}\n');
});
