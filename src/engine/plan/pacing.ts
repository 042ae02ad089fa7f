import { setImmediate, setTimeout } from 'node:timers/promises';
import { limits } from '../../core/limits.js';
import type { Work } from './plan.js';
import type { Caller } from './query-log.js';
import { QueryMemory } from './query-memory.js';
import { Task } from './task.js';

/** The longest that a query keeps ingestion waiting, give or take one slice of a batch. */
const TURN_MILLISECONDS = 0.25;
/** A turn this long, as when an index doubles, is followed by a rest, so that no batch waits for two of them. */
const LONG_TURN_MILLISECONDS = 5;
/** A pause that is longer than this had other work in it. */
const EMPTY_PAUSE_MILLISECONDS = 0.1;
const REST_MILLISECONDS = 1;

export interface Pacing {
  readonly signal?: AbortSignal;
  readonly timeoutMilliseconds?: number;
  /** The memory that the work shares with other queries. */
  readonly memory?: QueryMemory;
  /** The results count against that memory until this settles. */
  readonly sent?: Promise<unknown>;
  /** Absent for the program that owns the engine. */
  readonly caller?: Caller;
  /** What the client calls the one database. */
  readonly databaseName?: string;
}

/**
 * Beside other work, this thread also rests. On few cores, one that never sleeps keeps the threads that sync the log
 * waiting, and with them every alert and acknowledgement, until the query ends.
 */
async function makeWay(turn: number, isFirst: boolean): Promise<void> {
  const start = performance.now();
  await setImmediate();
  const paused = performance.now() - start;
  // The first pause is long even without company, as the event loop has left the processor's cache.
  const hasCompany = !isFirst && paused > EMPTY_PAUSE_MILLISECONDS && paused < REST_MILLISECONDS;
  if (hasCompany || turn > LONG_TURN_MILLISECONDS) await setTimeout(REST_MILLISECONDS);
}

/** Does work in short turns, between which the event loop runs. */
export async function finishInTurns<T>(work: Work<T>, pacing: Pacing = {}): Promise<T> {
  const { signal, timeoutMilliseconds = limits.queryMilliseconds, memory = new QueryMemory() } = pacing;
  const task = new Task(memory, timeoutMilliseconds, signal);
  try {
    for (let turnStart = performance.now(), now = turnStart, turns = 0; ; ) {
      task.check(now);
      const step = task.step(work);
      if (step.done) return step.value;
      now = performance.now();
      if (now - turnStart >= TURN_MILLISECONDS) {
        await makeWay(now - turnStart, turns++ === 0);
        now = turnStart = performance.now();
      }
    }
  } finally {
    task.end(pacing.sent);
  }
}
