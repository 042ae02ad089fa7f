// A far side for each connector, for outages.test.ts. To put a new connector through the outages, add one here.
import type { AddressInfo } from 'node:net';
import { SMTPServer } from 'smtp-server';
import { afterAll, onTestFinished } from 'vitest';
import { produce } from '../../src/net/kafka/apis.js';
import { receiver, signIn } from '../actions/support.js';
import { between, cluster } from '../forward/support.js';
import { frontOf, startKafka } from '../support/kafka.js';
import { mqttClient } from '../support/network.js';
import { startPostgres } from '../support/postgres.js';
import { startMosquitto } from '../support/programs.js';

export interface FarSide {
  readonly port: number;
  /** The connector's settings, for reaching it through a line at `port`. */
  settings(port: number, timeout: string): unknown;
  /** For a source or an origin: makes the row `{ N: number }` available. Numbers go up from 1. */
  offer?(number: number): unknown;
  /** For a target or an action: the numbers that have arrived, from `"N":1` in a row or `n=1.` in an alert. */
  received?(): number[];
}

const portOf = (url: string) => Number(new URL(url).port);
const urlAt = (port: number, path = '/') => `http://127.0.0.1:${port}${path}`;
const numbersIn = (texts: string[]) => texts.flatMap((text) => /(?:n=|"N":)(\d+)/.exec(text)?.[1] ?? []).map(Number);

async function httpReceiver(settings: (url: string, entra: object) => object): Promise<FarSide> {
  const [{ url, requests }, { entra }] = [await receiver(), await signIn()];
  return {
    port: portOf(url),
    settings: (port, timeout) => ({ ...settings(urlAt(port), entra), timeout }),
    received: () => numbersIn(requests.map(({ body }) => body)),
  };
}

/** Serves the rows that `rowsUpTo` gives for the latest number. */
async function httpFeed(rowsUpTo: (number: number) => number[], settings: FarSide['settings']): Promise<FarSide> {
  const feed = await cluster();
  let latest = 1;
  feed.answer = ({ headers }) =>
    headers['if-none-match'] === `"${latest}"`
      ? { status: 304 }
      : {
          headers: { etag: `"${latest}"`, 'content-type': 'application/json' },
          body: rowsUpTo(latest).map((N) => ({ N })),
        };
  return { port: portOf(feed.url), settings, offer: (number) => (latest = number) };
}

async function mosquitto(more: (timeout: string) => object = () => ({})): Promise<FarSide> {
  const broker = await startMosquitto();
  onTestFinished(() => broker.stop());
  const client = await mqttClient(broker.url);
  await client.subscribeAsync('rows', { qos: 1 });
  const payloads: string[] = [];
  client.on('message', (_, payload) => payloads.push(String(payload)));
  return {
    port: broker.port,
    // A source has no time-out but its keepalive.
    settings: (port, timeout) => ({
      url: `mqtt://127.0.0.1:${port}`,
      topic: 'rows',
      keepalive: Number.parseInt(timeout, 10),
      ...more(timeout),
    }),
    offer: (N) => client.publishAsync('rows', JSON.stringify({ N }), { qos: 1, retain: N === 1 }),
    received: () => numbersIn(payloads),
  };
}

async function kafka(more: (timeout: string) => object = () => ({})): Promise<FarSide> {
  const mock = await startKafka();
  const front = await frontOf(mock);
  const values: string[] = [];
  front.intercept(produce, ({ topics }) => {
    values.push(...`${topics[0].partitions[0].records}`.split('}'));
    return false;
  });
  return {
    port: front.port,
    settings(port, timeout) {
      front.advertisedPort = port;
      return { brokers: `127.0.0.1:${port}`, topic: 'rows', ...more(timeout) };
    },
    offer: (N) => mock.produce('rows', [JSON.stringify({ N })], ['-p', '0']),
    received: () => numbersIn(values),
  };
}

async function mailServer(): Promise<FarSide> {
  const mails: string[] = [];
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData(stream, _, done) {
      // An outage can cut a mail short.
      stream.toArray().then((chunks) => {
        mails.push(Buffer.concat(chunks).toString().replaceAll('=3D', '='));
        done();
      }, done);
    },
  }).on('error', () => {});
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)));
  const addresses = { from: 'gateway@example.com', to: 'ops@example.com' };
  return {
    port: (server.server.address() as AddressInfo).port,
    settings: (port, timeout) => ({ host: '127.0.0.1', port, security: 'none', ...addresses, timeout }),
    received: () => numbersIn(mails),
  };
}

let database: ReturnType<typeof startPostgres> | undefined;
afterAll(async () => (await database)?.stop());

async function postgres(): Promise<FarSide> {
  const { url, run } = await (database ??= startPostgres());
  await run('DROP TABLE IF EXISTS numbers; CREATE TABLE numbers (n int)');
  return {
    port: portOf(url),
    settings: (port) => ({ url: Object.assign(new URL(url), { port }).href, query: 'SELECT n AS "N" FROM numbers' }),
    offer: (number) => run(`INSERT INTO numbers VALUES (${number})`),
  };
}

async function kusto(): Promise<FarSide> {
  const far = await cluster();
  return {
    port: portOf(far.url),
    settings: (port) => ({ url: urlAt(port), database: 'Plant' }),
    received: () => far.numbers,
  };
}

const parameters = { text: '{message}' };
const byUrl = () => httpReceiver((url) => ({ url }));

/** As net/registry.ts has them. */
export const farSides: Record<string, Record<string, () => Promise<FarSide>>> = {
  sources: {
    mqtt: () => mosquitto(),
    kafka: () => kafka((timeout) => ({ from: 'earliest', timeout })),
    http: () =>
      httpFeed(
        (number) => [number],
        (port, timeout) => ({ url: urlAt(port), every: '50ms', timeout }),
      ),
  },
  targets: { kusto, kafka: () => kafka(), mqtt: () => mosquitto() },
  origins: {
    url: () =>
      httpFeed(
        (number) => between(1, number),
        (port) => urlAt(port),
      ),
    postgres,
  },
  actions: {
    webhook: byUrl,
    mqtt: () => mosquitto((timeout) => ({ timeout })),
    email: mailServer,
    teams: byUrl,
    slack: byUrl,
    powerAutomate: byUrl,
    logicApp: byUrl,
    databricks: () => httpReceiver((url, entra) => ({ url, jobId: 1, entra, parameters })),
    dataFactory: () =>
      httpReceiver((endpoint, entra) => {
        const names = { subscriptionId: 's', resourceGroup: 'g', factory: 'f', pipeline: 'p' };
        return { ...names, endpoint, entra, parameters };
      }),
    fabricFunction: () => httpReceiver((url, entra) => ({ url, entra, parameters })),
  },
};
