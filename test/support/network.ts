import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect as connectMqtt, type IClientOptions } from 'mqtt';
import { generate, type ISubackPacket, type Packet, parser } from 'mqtt-packet';
import { expect, onTestFinished, vi } from 'vitest';
import { type ClientOptions, WebSocket } from 'ws';
import { rowsOf } from '../../src/columns/batch.js';
import type { Clock } from '../../src/core/clock.js';
import { EdgehouseError } from '../../src/core/errors.js';
import { Engine } from '../../src/runtime/engine.js';
import type { NetworkSettings } from '../../src/server/plan.js';
import type { Entry, Journal } from '../../src/storage/journal.js';
import { startNetwork } from './start-network.js';

export const READINGS = '.create table Readings (Device: string, N: long, Topic: string, Retained: bool)';

export const LOOPBACK = { http: '127.0.0.1:0', mqtt: '127.0.0.1:0' };

export function readingsSource(mqtt = {}, name = 'readings') {
  const metadata = { Topic: 'topic', Retained: 'retained' } as const;
  return { name, table: 'Readings', mqtt: { topic: 'readings/#', ...mqtt }, metadata };
}

/** A disk that a test can stall, congest and fill. */
export class FakeJournal implements Journal {
  refusal: string | undefined;
  congestion: Promise<void> | undefined;
  /** The ledgers' entries, from which a restart begins. */
  readonly notes: Entry[] = [];
  private stalled = Promise.resolve();

  append(entry: Entry) {
    if (entry.kind === 'note') this.notes.push(entry);
  }

  requireCheckpoint() {}

  synced() {
    return this.stalled;
  }

  async close() {}

  /** Nothing is synced until the function that it gives is called. */
  stall() {
    let release = () => {};
    this.stalled = new Promise((resolve) => (release = resolve));
    onTestFinished(() => release());
    return release;
  }

  fail() {
    this.stalled = Promise.reject(new EdgehouseError('unavailable', 'The disk failed.'));
    this.stalled.catch(() => {});
  }

  congest() {
    let release = () => {};
    this.congestion = new Promise<void>((resolve) => (release = resolve)).then(() => (this.congestion = undefined));
    onTestFinished(() => release());
    return release;
  }
}

interface GatewayOptions extends NetworkSettings {
  readonly script?: string;
  /** The journal of an earlier gateway. This one starts with its ledgers, and with empty tables. */
  readonly after?: FakeJournal;
  readonly clock?: Clock;
}

/** An engine with a Readings table, listening on free loopback ports until the test ends. */
export async function startGateway({ script = READINGS, after, clock, ...options }: GatewayOptions = {}) {
  const logged: string[] = [];
  const journal = new FakeJournal();
  const engine = new Engine({ origin: 'test', clock, log: (...line) => logged.push(JSON.stringify(line)) });
  for (const note of after?.notes ?? []) {
    journal.append(note);
    engine.apply(note);
  }
  await engine.start(journal).execute({ text: script });
  const settings = { sources: [readingsSource()], ...options, listen: { ...LOOPBACK, ...options.listen } };
  const network = await startNetwork(engine, settings);
  const close = async () => {
    await network.close();
    await engine.close();
  };
  onTestFinished(close);
  const rows = async (text: string) => {
    const [{ rows: batch, schema }] = await engine.query({ text });
    return rowsOf(batch, schema).map((row) => row.map((value) => (typeof value === 'bigint' ? Number(value) : value)));
  };
  return {
    engine,
    journal,
    network,
    settings,
    close,
    rows,
    url: network.httpUrl,
    mqttUrl: network.mqttUrl ?? '',
    log: () => logged.join('\n'),
    numbers: async () => (await rows('Readings | project N')).flat(),
    metrics: async () => (await fetch(`${network.httpUrl}/metrics`)).text(),
    post: (path: string, body: unknown, headers = {}) => {
      const text = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
      return fetch(`${network.httpUrl}${path}`, { method: 'POST', body: text, headers });
    },
  };
}

export function eventually(read: () => unknown) {
  return expect.poll(read, { timeout: 15_000, interval: 10 });
}

/** Long enough for a reply to arrive that should not. */
export function quietSpell(milliseconds = 150) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function range(count: number) {
  return Array.from({ length: count }, (_, index) => index);
}

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'edgehouse-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export async function mqttClient(url: string, options: IClientOptions = {}) {
  const client = connectMqtt(url, { reconnectPeriod: 0, ...options });
  const received: string[] = [];
  client.on('message', (topic, payload) => received.push(`${topic} ${payload}`));
  client.stream.setMaxListeners(0);
  onTestFinished(() => void client.end(true));
  await new Promise((resolve, reject) =>
    client
      .on('connect', resolve)
      .on('error', reject)
      .on('close', () => reject(new Error('The connection closed.'))),
  );
  return Object.assign(client, { received });
}

type Greeting = { protocolVersion?: number } & Record<string, unknown>;

/** A connection that sends exactly the packets that it is given, starting with a CONNECT. */
export function rawMqttConnection(url: string, greeting: Greeting = {}, greetingBytes?: Buffer) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  const { protocolVersion } = greeting;
  const packets: Packet[] = [];
  const reader = parser({ protocolVersion }).on('packet', (packet) => packets.push(packet));
  socket.on('data', (chunk) => reader.parse(chunk));
  onTestFinished(() => void socket.destroy());
  const send = (...sent: object[]) =>
    socket.write(Buffer.concat(sent.map((packet) => generate(packet as Packet, { protocolVersion }))));
  const all = (cmd: string) => packets.filter((packet) => packet.cmd === cmd);
  const ids = (cmd: string) => all(cmd).map(({ messageId }) => messageId);
  const closed = new Promise((resolve) => socket.once('close', resolve));
  if (greetingBytes) socket.write(greetingBytes);
  else send({ cmd: 'connect', clientId: 'raw', clean: true, ...greeting });
  return {
    socket,
    packets,
    send,
    all,
    ids,
    closed,
    payloads: () => packets.flatMap((packet) => (packet.cmd === 'publish' ? `${packet.payload}` : [])),
    /** Gives the SUBACK's code. */
    async subscribe(topic: string, qos = 1, options = {}, properties?: object) {
      const messageId = all('suback').length + 1;
      send({ cmd: 'subscribe', messageId, properties, subscriptions: [{ topic, qos, ...options }] });
      await eventually(() => ids('suback')).toContain(messageId);
      return (all('suback').at(-1) as ISubackPacket).granted[0];
    },
    /** Resolves once the broker has handled all that was sent before. */
    async ping() {
      const count = all('pingresp').length;
      send({ cmd: 'pingreq' });
      await eventually(() => all('pingresp')).toHaveLength(count + 1);
    },
    async leave(more = {}) {
      send({ cmd: 'disconnect', ...more });
      await closed;
    },
  };
}

/** The same, once it has been let in. */
export async function rawMqttClient(url: string, greeting: Greeting = {}) {
  const client = rawMqttConnection(url, greeting);
  const accepted = { cmd: 'connack', [greeting.protocolVersion === 5 ? 'reasonCode' : 'returnCode']: 0 };
  await vi.waitFor(() => expect(client.packets[0]).toMatchObject(accepted), { timeout: 20_000, interval: 5 });
  return client;
}

export function reading(n: number, qos = 1, more = {}) {
  return { cmd: 'publish', topic: 'readings/a', payload: `{"N":${n}}`, qos, messageId: n + 1, ...more };
}

export async function webSocket(url: string, protocols: string[] = [], options: ClientOptions = {}) {
  const socket = new WebSocket(url.replace(/^http/, 'ws'), protocols, options);
  const received: Record<string, unknown>[] = [];
  socket.on('message', (data) => received.push(JSON.parse(String(data))));
  const closed = new Promise<number>((resolve) => socket.on('close', resolve));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  return Object.assign(socket, { received, closed, ask: (request: object) => socket.send(JSON.stringify(request)) });
}
