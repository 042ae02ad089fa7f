import { VirtualClock } from '../core/clock.js';
import { messageOf } from '../core/errors.js';
import { finishInTurns } from '../engine/plan/pacing.js';
import { finish, type Work } from '../engine/plan/plan.js';
import type { ResultTable } from '../engine/query.js';
import type { Engine } from './engine.js';
import type { Tally } from './tally.js';

/** Runs the queries of rules beside ingestion, and records their results. */
export class ScheduledQueries {
  private readonly running = new Set<string>();
  private readonly closing = new AbortController();

  constructor(
    private readonly engine: Engine,
    private readonly tally: Tally,
  ) {}

  async run(rule: string, start: () => Work<ResultTable[]>): Promise<void> {
    const { engine, running } = this;
    const { signal } = this.closing;
    // A query that takes longer than its cadence skips a run, and does not pile up.
    if (running.has(rule)) return;
    running.add(rule);
    try {
      const work = start();
      // A virtual clock would run on while the query paused.
      const [{ schema, rows }] =
        engine.clock instanceof VirtualClock ? finish(work) : await engine.reading(finishInTurns(work, { signal }));
      if (signal.aborted) return;
      engine.record({ kind: 'result', rule, schema, rows, moment: engine.moment() });
      this.tally.queried(rule);
    } catch (error) {
      if (!signal.aborted) this.tally.queried(rule, messageOf(error));
    } finally {
      running.delete(rule);
    }
  }

  close(): void {
    this.closing.abort();
  }
}
