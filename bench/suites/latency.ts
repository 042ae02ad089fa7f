import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { type Figure, summary } from '../measure.js';
import { watchQueries } from '../sockets/dashboard.js';
import { scratchFolder } from '../sockets/program.js';
import { openPassage, Stream } from '../sockets/rounds.js';
import { edgehouse, idleBroker, type Target } from '../sockets/targets.js';

const EVENTS_PER_MILLISECOND = 20;
const ROUND_MILLISECONDS = 4000;
const ROUNDS = 5;
const SYNCS_PER_ROUND = 500;
const FRAME = Buffer.alloc(2048, 1);
const DASHBOARD_QUERY =
  'Silver | where ingestion_time() > ago(10s) | summarize avg(Fill) by Region, bin(Timestamp, 1m)';

/** From when each event was due, not from when it left, so that a stall counts against all that it delays. */
async function delaysThrough(stream: Stream, target: Target): Promise<number[]> {
  const { publisher, packets, alerted, arrivals, finish } = await openPassage(target, stream.nextFor(target), 0);
  globalThis.gc?.();
  const start = performance.now();
  const dueAt = (event: number): number => start + event / EVENTS_PER_MILLISECOND;
  await Promise.all([publisher.sendOnSchedule(packets, dueAt), alerted]);
  await finish();
  return arrivals().map(({ event, at }) => at - dueAt(event));
}

/** A write of about what a millisecond's events take, synced as the log is, to the disk that the log is on. */
async function syncDelays(file: FileHandle): Promise<number[]> {
  const delays: number[] = [];
  for (let count = 0; count < SYNCS_PER_ROUND; count++) {
    const start = performance.now();
    await file.write(FRAME);
    await file.datasync();
    delays.push(performance.now() - start);
  }
  return delays;
}

function percentile(delays: readonly number[], share: number): number {
  return delays.toSorted((left, right) => left - right)[Math.ceil(share * delays.length) - 1];
}

function spreadText(delays: readonly number[]): string {
  const [middle, high, highest] = [0.5, 0.99, 1].map((share) => percentile(delays, share).toFixed(1));
  return `p50 ${middle}, p99 ${high}, maximum ${highest} ms`;
}

type Delays = Record<'ours' | 'echo' | 'sync', number[]>;

export async function latency(): Promise<Figure[]> {
  const stream = new Stream(EVENTS_PER_MILLISECOND * ROUND_MILLISECONDS);
  const [target, broker] = [await edgehouse({ publishesAlerts: true }), await idleBroker()];
  const file = await open(join(scratchFolder(), 'log'), 'a');
  async function playRound(): Promise<Delays> {
    const endQuery = await watchQueries(target.server, [DASHBOARD_QUERY]);
    const ours = await delaysThrough(stream, target);
    endQuery();
    return { ours, echo: await delaysThrough(stream, broker), sync: await syncDelays(file) };
  }
  // The first round warms them up.
  await playRound();
  const checkpointsBefore = await target.server.metric('checkpoints_total');
  const rounds: Delays[] = [];
  while (rounds.length < ROUNDS) rounds.push(await playRound());
  const checkpoints = (await target.server.metric('checkpoints_total')) - checkpointsBefore;
  if (checkpoints === 0) throw new Error('No checkpoint fell within the rounds.');
  await file.close();
  const [ours, echo, sync] = (['ours', 'echo', 'sync'] as const).map((name) => rounds.flatMap((round) => round[name]));
  const figure = (work: string, share: number): Figure => {
    const { spread } = summary(rounds.map((round) => percentile(round.ours, share)));
    return { work, value: percentile(ours, share), spread, unit: 'ms' };
  };
  return [
    {
      ...figure('Publish to alert at 20,000 events a second, durable, with a query each second: p50', 0.5),
      detail: `${checkpoints} checkpoints were written meanwhile. The slowest alert took ${percentile(ours, 1).toFixed(1)} ms`,
    },
    {
      ...figure('The same: p99, with a target of three echoes and one sync', 0.99),
      atMost: 3 * percentile(echo, 0.99) + percentile(sync, 0.99),
      detail: `An echo through aedes: ${spreadText(echo)}. A sync: ${spreadText(sync)}`,
    },
  ];
}
