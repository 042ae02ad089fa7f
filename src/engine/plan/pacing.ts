import { limits } from '../../core/limits.js';
import { Turns } from '../../core/turns.js';
import type { Work } from './plan.js';
import type { Caller } from './query-log.js';
import { QueryMemory } from './query-memory.js';
import { Task } from './task.js';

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

/** Does work in short turns, between which the event loop runs. */
export async function finishInTurns<T>(work: Work<T>, pacing: Pacing = {}): Promise<T> {
  const { signal, timeoutMilliseconds = limits.queryMilliseconds, memory = new QueryMemory() } = pacing;
  const task = new Task(memory, timeoutMilliseconds, signal);
  try {
    const turns = new Turns();
    for (let now = turns.start; ; ) {
      task.check(now);
      const step = task.step(work);
      if (step.done) return step.value;
      now = performance.now();
      if (turns.isOver(now)) {
        await turns.next();
        now = turns.start;
      }
    }
  } finally {
    task.end(pacing.sent);
  }
}
