import { VirtualClock } from '../core/clock.js';
import { messageOf } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import type { Pacing } from '../engine/plan/pacing.js';
import { finish, type Work } from '../engine/plan/plan.js';
import type { ResultTable } from '../engine/query.js';
import type { DueQuery } from '../rules/rule-engine.js';
import type { StorageHost } from '../storage/host.js';
import type { EngineMetrics } from './engine-metrics.js';

interface QueryHost extends Pick<StorageHost, 'clock' | 'database' | 'moment' | 'record'> {
  inTurns<T>(work: Work<T>, pacing: Pacing): Promise<T>;
}

type Result = Pick<ResultTable, 'schema' | 'rows'> & { readonly isExcused?: boolean };

/** Runs the queries of rules beside ingestion, and records their results. */
export class ScheduledQueries {
  private readonly running = new Set<string>();
  private readonly closing = new AbortController();

  constructor(
    private readonly engine: QueryHost,
    private readonly counts: EngineMetrics,
  ) {}

  async run({ rule, outage }: DueQuery, start: (now: Ticks) => Work<ResultTable[]>): Promise<void> {
    const { engine, running } = this;
    const { signal } = this.closing;
    // A query that takes longer than its cadence skips a run, and does not pile up.
    if (running.has(rule)) return;
    running.add(rule);
    try {
      const work = this.resultOf(start, outage);
      // A virtual clock would run on while the query paused.
      const result = engine.clock instanceof VirtualClock ? finish(work) : await engine.inTurns(work, { signal });
      if (signal.aborted) return;
      engine.record({ kind: 'result', rule, ...result, moment: engine.moment() });
      this.counts.queried(rule);
    } catch (error) {
      if (!signal.aborted) this.counts.queried(rule, messageOf(error));
    } finally {
      running.delete(rule);
    }
  }

  close(): void {
    this.closing.abort();
  }

  /**
   * In an outage, a query such as `Latest | where Timestamp < ago(10m)` lists devices that are not at fault. So it runs
   * again as of when the gateway last heard. That result counts if it is shorter, or if leaving it ends an alarm.
   */
  private *resultOf(start: (now: Ticks) => Work<ResultTable[]>, outage: DueQuery['outage']): Work<Result> {
    const [present] = yield* start(this.engine.clock.now());
    if (!outage) return { schema: present.schema, rows: present.rows };
    const [heard] = yield* start(this.lastHeard(outage));
    const isExcused = present.rows.length > heard.rows.length;
    const { schema, rows } = isExcused || outage.hasObjects ? heard : present;
    return { schema, rows, isExcused };
  }

  /** Rows may still come by another way, and a query has to see those. */
  private lastHeard({ since, reads }: NonNullable<DueQuery['outage']>): Ticks {
    const { tables, views } = this.engine.database;
    const dates = reads.map((name) => (tables.get(name)?.rows.newest ?? views.get(name)?.lastRun)?.now ?? since);
    return dates.reduce((latest, date) => (date - latest > 0n ? date : latest), since);
  }
}
