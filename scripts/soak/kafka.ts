import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { mockCluster } from '../../bench/sockets/kafka.js';
import { inTime, scratchFolder } from '../../bench/sockets/program.js';
import { Server } from '../../bench/sockets/server.js';
import { seededRandom } from '../../src/core/random.js';
import { consistentRows, expectStored, MESSAGES_PER_KILL, numberedMessages, SCHEMA } from './kills.js';

const RESUME_MILLISECONDS = 15_000;

/** In small batches, so that the source takes them in many fetches. */
async function produce(brokers: string, first: number): Promise<void> {
  const options = ['-P', '-b', brokers, '-t', 'soak', '-K', '|', '-z', 'lz4', '-X', 'batch.num.messages=100'];
  const running = promisify(execFile)('kcat', options);
  running.child.stdin?.end(
    numberedMessages(first)
      .map(({ topic, payload }) => `${topic}|${payload}\n`)
      .join(''),
  );
  await running;
}

async function rowsIn(server: Server): Promise<number> {
  return (await server.firstRow<{ Count: number }>('Raw | count')).Count;
}

async function untilRows(server: Server, count: number): Promise<number> {
  for (; ; await sleep(5)) {
    const rows = await rowsIn(server);
    if (rows >= count) return rows;
  }
}

/** Kills a server while it reads a topic. Every record must then be stored exactly once. */
export async function killKafkaSource(kills: number, seed: number, group?: string): Promise<void> {
  const random = seededRandom(seed);
  const { brokers, stop } = await mockCluster(2);
  const sources = [{ name: 'hub', kafka: { brokers, topic: 'soak', from: 'earliest', group }, table: 'Raw' }];
  const project = scratchFolder({ 'schema.kql': SCHEMA, 'edgehouse.json': JSON.stringify({ sources }) });
  let server = await Server.start(project);
  let [midway, slowest] = [0, 0];
  for (let kill = 1; kill <= kills; kill++) {
    const [first, end] = [(kill - 1) * MESSAGES_PER_KILL, kill * MESSAGES_PER_KILL];
    const producing = produce(brokers, first);
    const seen = await inTime('rows from Kafka', untilRows(server, first + 1 + random() * 0.6 * MESSAGES_PER_KILL));
    await server.program.stop('SIGKILL');
    if (seen < end) midway++;
    await producing;
    server = await Server.start(project);
    const ready = performance.now();
    await inTime('rows after a restart', untilRows(server, Math.min(end, (await rowsIn(server)) + 1)));
    slowest = Math.max(slowest, performance.now() - ready);
    if (slowest > RESUME_MILLISECONDS) throw new Error(`Reading went on only after ${Math.round(slowest)} ms.`);
    await inTime('the rest of the topic', untilRows(server, end));
    await expectStored(server, first, end);
    const extra = (await consistentRows(server)) - end;
    if (extra !== 0) throw new Error(`After ${kill} kills, the table has ${extra} rows more than the topic.`);
    if (kill % 10 === 0) console.error(`${kill} of ${kills} kills on Kafka`);
  }
  await server.program.stop();
  await stop();
  console.log(
    `${kills} kills on Kafka${group ? ' in a group' : ''}, ${midway} of them with records unread: ` +
      `all ${(kills * MESSAGES_PER_KILL).toLocaleString('en-US')} are stored once. ` +
      `Reading went on within ${(slowest / 1000).toFixed(1)} s of the server being ready.`,
  );
}
