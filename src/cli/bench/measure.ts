import { MEBIBYTE } from '../../core/limits.js';
import { ALERTS } from '../../runtime/alerts-table.js';
import { DEAD_LETTERS } from '../../runtime/dead-letters/table.js';
import type { Engine } from '../../runtime/engine.js';
import type { Feed } from './feed.js';

/** The part of the run in which the code is still being compiled, and that is not counted. */
const WARM_UP_SHARE = 0.2;

export interface Pace {
  readonly seconds: number;
  /** Events in a batch. */
  readonly batch: number;
}

/** What `--json` prints. */
export interface Measurement {
  readonly eventsPerSecond: number;
  readonly batchEvents: number;
  readonly batchMilliseconds: { readonly p50: number; readonly p99: number; readonly max: number };
  readonly residentMegabytes: number;
  /** This and the rows count the warm-up too. */
  readonly events: number;
  readonly alerts: number;
  readonly deadLetters: number;
  /** Those that entered each table. */
  readonly rows: readonly { readonly table: string; readonly rows: number }[];
}

/** Times each batch from its first byte until it is safe on disk. Making the messages is not timed. */
export async function measure(
  engine: Engine,
  feeds: readonly Feed[],
  { seconds, batch }: Pace,
  signal: AbortSignal,
): Promise<Measurement> {
  const inlets = feeds.map(({ table }) => engine.inlet({ source: 'bench', table, format: 'json' }));
  const rows = new Map<string, number>();
  engine.events.on('rows', ({ name }, { length }) => rows.set(name, (rows.get(name) ?? 0) + length));
  const times: number[] = [];
  let events = 0;
  let residentBytes = 0;
  const begun = performance.now();
  for (let progress = 0; progress < 1; ) {
    signal.throwIfAborted();
    const feedAt = (index: number): number => (events + index) % feeds.length;
    const payloads = Array.from({ length: batch }, (_, index) => Buffer.from(feeds[feedAt(index)].next()));
    const start = performance.now();
    await engine.congestion;
    for (const [index, payload] of payloads.entries()) engine.accept(inlets[feedAt(index)], { payload });
    await engine.durable();
    const milliseconds = performance.now() - start;
    progress = (performance.now() - begun) / 1000 / seconds;
    if (progress > WARM_UP_SHARE) times.push(milliseconds);
    events += batch;
    residentBytes = Math.max(residentBytes, process.memoryUsage.rss());
  }
  const builtIn = (name: string): boolean => engine.database.table(name).capacity !== undefined;
  return {
    eventsPerSecond: Math.round((1000 * batch * times.length) / times.reduce((sum, time) => sum + time, 0)),
    batchEvents: batch,
    batchMilliseconds: percentiles(times),
    residentMegabytes: Math.round(residentBytes / MEBIBYTE),
    events,
    alerts: rows.get(ALERTS) ?? 0,
    deadLetters: rows.get(DEAD_LETTERS) ?? 0,
    rows: [...rows].filter(([table]) => !builtIn(table)).map(([table, count]) => ({ table, rows: count })),
  };
}

function percentiles(times: readonly number[]): Measurement['batchMilliseconds'] {
  const sorted = Float64Array.from(times).sort();
  const at = (share: number): number => Math.round(100 * sorted[Math.ceil(share * sorted.length) - 1]) / 100;
  return { p50: at(0.5), p99: at(0.99), max: at(1) };
}
