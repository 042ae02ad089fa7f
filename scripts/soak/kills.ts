import { setTimeout as sleep } from 'node:timers/promises';
import { mosquitto } from '../../bench/sockets/mosquitto.js';
import { inTime, scratchFolder } from '../../bench/sockets/program.js';
import { Packets, Publisher } from '../../bench/sockets/publisher.js';
import { launch, Server } from '../../bench/sockets/server.js';
import { type Random, seededRandom } from '../../src/core/random.js';
import { QueuedSubscriber } from './subscriber.js';

export const MESSAGES_PER_KILL = 20_000;
const DEVICES = 100;
/** This share of the kills is followed by another, while the server starts. */
const DOUBLE_KILLS = 0.2;
const CATCH_UP_MILLISECONDS = 30_000;
const NUMBERS_PER_QUERY = 500_000;

export const SCHEMA = `
.create table Raw (Number: long, Device: string, Check: string)

.create table Sound (Number: long, Device: string)

.alter table Sound policy update @'[{"IsEnabled": true, "IsTransactional": true, "Source": "Raw", "Query": "Raw | where Check == strcat(Device, Number) | project Number, Device"}]'

.create materialized-view PerDevice on table Sound { Sound | summarize Rows = count() by Device }`;

const COUNTS = `print stored = toscalar(Raw | count), sound = toscalar(Sound | count),
  viewed = toscalar(PerDevice | summarize sum(Rows)), letters = toscalar(DeadLetters | count)`;

export function numberedMessages(first: number): { topic: string; payload: string }[] {
  return Array.from({ length: MESSAGES_PER_KILL }, (_, index) => {
    const [number, device] = [first + index, `device-${index % DEVICES}`];
    return {
      topic: `soak/${device}`,
      payload: JSON.stringify({ Number: number, Device: device, Check: device + number }),
    };
  });
}

/** Each takes a tenth of the messages, which keeps its queue within the limit. */
function queuedSubscribers(): QueuedSubscriber[] {
  const topics = (tenth: number): string[] =>
    Array.from({ length: DEVICES / 10 }, (_, at) => `soak/device-${10 * at + tenth}`);
  return [new QueuedSubscriber('away', topics(0), false), new QueuedSubscriber('connected', topics(1), true)];
}

/** Publishes, and kills the server on the way. Gives the number of messages that the broker acknowledged. */
async function publishAndKill(server: Server, brokerUrl: string, first: number, random: Random): Promise<number> {
  const publisher = await Publisher.connect(brokerUrl);
  const [fatal, delay] = [random() * 0.8 * MESSAGES_PER_KILL, Math.floor(random() * 4)];
  // At once is the worst moment for an early acknowledgement. A delay finds the server in the middle of its work.
  const kill = async (): Promise<void> => {
    if (delay > 0) await sleep(delay);
    await server.program.stop('SIGKILL');
  };
  let killed: Promise<void> | undefined;
  const sending = publisher.send(new Packets(numberedMessages(first), 1), 1000, (acknowledged) => {
    if (acknowledged >= fatal) killed ??= kill();
  });
  const acknowledged = await inTime('acknowledgements', sending);
  if (!killed) throw new Error('The broker ended the connection before the kill.');
  await killed;
  publisher.close();
  return acknowledged;
}

/** An outside broker may still be sending what Edgehouse did not acknowledge. What it did, nobody sends again. */
export async function expectStored(server: Server, first: number, end: number, patience = 0): Promise<void> {
  const query = `Sound | where Number >= ${first} and Number < ${end} | summarize by Number | count`;
  for (const deadline = performance.now() + patience; ; await sleep(20)) {
    const { Count: found } = await server.firstRow<{ Count: number }>(query);
    if (found === end - first) return;
    if (performance.now() > deadline)
      throw new Error(`${end - first - found} of the messages ${first} to ${end - 1} are lost.`);
  }
}

/** Gives the rows stored, once it is sure that every one is whole, and went through the policy and the view. */
export async function consistentRows(server: Server): Promise<number> {
  const counts = await server.firstRow<Record<'stored' | 'sound' | 'viewed' | 'letters', number>>(COUNTS);
  const { stored, sound, viewed, letters } = counts;
  if (sound !== stored || viewed !== stored || letters > 0)
    throw new Error(`The tables disagree: ${JSON.stringify(counts)}`);
  return stored;
}

export async function killUnderLoad(
  kind: 'the embedded broker' | 'Mosquitto',
  kills: number,
  seed: number,
): Promise<void> {
  const random = seededRandom(seed);
  const outside = kind === 'Mosquitto' ? await mosquitto() : undefined;
  const sources = [{ name: 'devices', mqtt: { topic: 'soak/+', url: outside?.url }, table: 'Raw' }];
  const project = scratchFolder({ 'schema.kql': SCHEMA, 'edgehouse.json': JSON.stringify({ sources }) });
  let server = await Server.start(project);
  const subscribers = outside ? [] : queuedSubscribers();
  for (const subscriber of subscribers) await subscriber.start(server.mqttUrl);
  let acknowledged = 0;
  let queued = 0;
  for (let kill = 1; kill <= kills; kill++) {
    const first = acknowledged;
    acknowledged += await publishAndKill(server, outside?.url ?? server.mqttUrl, first, random);
    if (random() < DOUBLE_KILLS) {
      const starting = launch(project);
      await sleep(100 + 500 * random());
      await starting.stop('SIGKILL');
    }
    server = await Server.start(project);
    await expectStored(server, first, acknowledged, outside && CATCH_UP_MILLISECONDS);
    await consistentRows(server);
    const messages = numberedMessages(first).slice(0, acknowledged - first);
    for (const subscriber of subscribers) {
      const owed = messages.flatMap(({ topic, payload }) => (subscriber.topics.includes(topic) ? payload : []));
      await subscriber.expect(server.mqttUrl, owed);
      queued += owed.length;
    }
    if (kill % 20 === 0) console.error(`${kill} of ${kills} kills on ${kind}`);
  }
  // A later crash could have cost earlier rows.
  for (let first = 0; first < acknowledged; first += NUMBERS_PER_QUERY)
    await expectStored(server, first, Math.min(acknowledged, first + NUMBERS_PER_QUERY));
  const extra = (await consistentRows(server)) - acknowledged;
  for (const subscriber of subscribers) subscriber.stop();
  await server.program.stop();
  await outside?.stop();
  const [all, twice] = [acknowledged, extra].map((count) => count.toLocaleString('en-US'));
  console.log(
    `${kills} kills on ${kind}: all ${all} acknowledged messages are stored. ` +
      `${twice} more rows were stored just before a kill cut off their acknowledgement.`,
  );
  if (queued > 0) console.log(`Its persistent subscribers got all ${queued.toLocaleString('en-US')} that were theirs.`);
}
