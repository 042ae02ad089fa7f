import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connect as connectMqtt } from 'mqtt';
import { expect, it, onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { between, filesOf, forwardTo, SCHEMA } from '../forward/support.js';
import { LOOPBACK, mqttClient, scratchDirectory } from '../support/network.js';
import { freePort, startMosquitto } from '../support/programs.js';

const CLI = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
const PATIENCE = { timeout: 90_000, interval: 20 };

/** A process of `edgehouse serve` that can be killed, and started again on the same data and port. */
async function server(config: object) {
  const directory = scratchDirectory();
  const port = await freePort();
  writeFileSync(join(directory, 'schema.kql'), SCHEMA);
  const listen = { http: `127.0.0.1:${port}`, mqtt: false };
  writeFileSync(join(directory, 'edgehouse.json'), JSON.stringify({ listen, ...config }));
  let kill = async () => {};
  const start = async () => {
    const child = spawn(process.execPath, ['--import', 'tsx', CLI, 'serve', directory], { stdio: 'pipe' });
    const closed = once(child, 'close');
    kill = async () => void (child.kill('SIGKILL') && (await closed));
    let log = '';
    await new Promise<void>((resolve, reject) => {
      child.stderr.on('data', (chunk) => (log += chunk).includes('is ready') && resolve());
      void closed.then(() => reject(new Error(log)));
    });
  };
  onTestFinished(() => kill());
  await start();
  const post = (path: string, body: object) =>
    fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', body: JSON.stringify(body) });
  return {
    port,
    post,
    crash: () => kill().then(start),
    async numbers() {
      const reply = await post('/v1/rest/query', { csl: 'T | distinct N | order by N asc' });
      return ((await reply.json()) as { Tables: { Rows: number[][] }[] }).Tables[0].Rows.flat();
    },
  };
}

/** A line to a port. Cut, it drops its connections and every new one. Deaf, it passes requests and loses replies. */
async function link(port: number) {
  const sockets = new Set<Socket>();
  const line = { url: '', state: 'up' as 'up' | 'cut' | 'deaf', lostReplies: 0, cut };
  function cut() {
    line.state = 'cut';
    for (const socket of sockets) socket.destroy();
  }
  const proxy = createServer((near) => {
    if (line.state === 'cut') return void near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) {
      sockets.add(socket.on('error', () => {}));
      socket.on('close', () => sockets.delete(socket) && near.destroy() && far.destroy());
    }
    near.pipe(far).on('data', (reply) => (line.state === 'deaf' ? line.lostReplies++ : near.write(reply)));
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => {
    cut();
    proxy.close();
  });
  line.url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return line;
}

it('loses no row when the link is cut and either side is killed', { timeout: 300_000 }, async () => {
  const far = await server({});
  const line = await link(far.port);
  const near = await server({ forward: [forwardTo(line.url, { every: '20ms', maxRows: 500 })] });

  const acknowledged: number[] = [];
  let isFeeding = true;
  const feeding = (async () => {
    for (let first = 0; isFeeding; first += 20, await sleep(10)) {
      const numbers = between(first, first + 19);
      const rows = numbers.map((N) => ({ N }));
      const reply = await near.post('/v1/rest/ingest/db/T?streamFormat=json', rows).catch(() => undefined);
      if (reply?.ok) acknowledged.push(...numbers);
    }
  })();
  onTestFinished(() => void (isFeeding = false));
  const moreOf = async (count: () => number | Promise<number>) => {
    await expect.poll(count, PATIENCE).toBeGreaterThan((await count()) + 100);
  };
  const flowing = () => moreOf(async () => (await far.numbers()).length);

  await flowing();
  await near.crash();
  await flowing();
  await far.crash();
  await flowing();
  line.state = 'deaf';
  await expect.poll(() => line.lostReplies, PATIENCE).toBeGreaterThan(0);
  line.cut();
  await moreOf(() => acknowledged.length);
  await Promise.all([near.crash(), far.crash()]);
  line.state = 'up';
  await flowing();
  isFeeding = false;
  await feeding;

  const stored = await near.numbers();
  const isStored = new Set(stored);
  expect(acknowledged.filter((number) => !isStored.has(number))).toEqual([]);
  await expect.poll(far.numbers, PATIENCE).toEqual(stored);
});

it('publishes every row to a broker that was away', { timeout: 120_000 }, async () => {
  const broker = await startMosquitto();
  onTestFinished(() => broker.stop());
  const session = { clientId: 'reader', clean: false };
  const first = await mqttClient(broker.url, session);
  await first.subscribeAsync('up/T', { qos: 1 });
  await first.endAsync();
  const forward = [{ table: 'T', every: '20ms', mqtt: { url: broker.url, topic: 'up/T' } }];
  const gateway = await Gateway.start(filesOf({ listen: LOOPBACK, forward }));
  onTestFinished(() => gateway.close());
  const { engine } = gateway;
  const add = (from: number, to: number) =>
    engine.execute({ text: `.append T <| range N from ${from} to ${to} step 1 | extend Text = 'a'` });
  const unsent = async () =>
    /unsent_rows\S+ (\d+)/.exec(await (await fetch(`${gateway.network.httpUrl}/metrics`)).text())?.[1];

  await add(1, 250);
  await expect.poll(unsent, PATIENCE).toBe('0');
  await broker.suspend();
  await add(251, 500);
  await expect.poll(() => engine.problems.causeOf('forward T'), PATIENCE).toMatch(/offline/);
  await broker.resume();
  await expect.poll(unsent, PATIENCE).toBe('0');

  const received: string[] = [];
  const reader = connectMqtt(broker.url, session).on('message', (_, payload) => received.push(String(payload)));
  onTestFinished(() => void reader.end(true));
  await expect.poll(() => received, PATIENCE).toEqual(between(1, 500).map((N) => JSON.stringify({ N, Text: 'a' })));
});
