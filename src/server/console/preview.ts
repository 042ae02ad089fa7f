import { type Batch, pieces, slice } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';
import { invalid, unsupported } from '../../core/errors.js';
import type { Ticks } from '../../core/types.js';
import type { Table } from '../../engine/database/table.js';
import type { View } from '../../engine/database/view.js';
import type { Pacing } from '../../engine/plan/pacing.js';
import { PAUSE, type Work } from '../../engine/plan/plan.js';
import { Run } from '../../engine/plan/run.js';
import { quoteName } from '../../parser/quote.js';
import { checkRuleTable } from '../../project/check.js';
import type { Alert } from '../../rules/alert.js';
import type { RuleDefinition } from '../../rules/definition.js';
import { RuleEngine } from '../../rules/rule-engine.js';
import { finishedAfterOf, windowStreamOf } from '../../rules/table-plan.js';
import type { Engine } from '../../runtime/engine.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import type { Preview } from './api.js';

export const previewLimits = { rows: 200_000, alerts: 10_000, shownAlerts: 50, milliseconds: 20_000 } as const;

/** One rule in a rule engine of its own, so that nothing is stored or sent. Its uptime is the date. */
class Rehearsal {
  private readonly rules: RuleEngine;
  private newest: Alert[] = [];
  private failure: unknown;
  private total = 0;
  private rows = 0;
  private since: Ticks | undefined;
  private time: Ticks = 0n;

  constructor(
    private readonly engine: Engine,
    private readonly rule: RuleDefinition,
  ) {
    const onError = (_: string, error: unknown): void => void (this.failure ??= error);
    this.rules = new RuleEngine({ catalog: engine.database, origin: '', onError });
    const edit = { verb: 'add', definition: rule } as const;
    this.rules.checkEdit(edit);
    this.rules.edit(edit, this.moment);
  }

  /** Feeds rows in the batches, and at the times, that their stamps tell. The stamps follow the `width` columns. */
  *replay(stream: string, width: number, batches: Iterable<Batch>): Work<void> {
    const end = this.engine.clock.now();
    for (const stored of batches) {
      for (const [stamp, batch] of byStamp(stored, width)) {
        this.since ??= stamp;
        yield* this.waitUntil(stamp);
        if (this.isFull) return;
        this.rows += batch.length;
        this.keep(this.rules.process(stream, batch, this.moment, new Run(stamp, Math.random)));
        yield PAUSE;
      }
    }
    yield* this.waitUntil(end);
  }

  async runQuery(text: string, pacing: Pacing): Promise<void> {
    const [{ schema, rows }] = await this.engine.query({ text }, { ...pacing, maxRows: previewLimits.alerts });
    this.time = this.engine.clock.now();
    this.rows = rows.length;
    this.keep(this.rules.applyResult(this.rule.name, schema, rows, this.moment));
  }

  outcome(): Preview {
    if (this.failure) throw this.failure;
    return {
      rows: this.rows,
      total: this.total,
      alerts: this.newest
        .map(({ time, object, message }) => ({ time: formatIsoDatetime(time), object, message }))
        .reverse(),
      isComplete: !this.isFull,
      since: this.since === undefined ? undefined : formatIsoDatetime(this.since),
    };
  }

  private get moment(): Moment {
    return { now: this.time, uptime: this.time };
  }

  private get isFull(): boolean {
    return this.total > previewLimits.alerts;
  }

  /** A deadline at a time, since a short timer in a long gap would otherwise fire without a pause. */
  private *waitUntil(time: Ticks): Work<void> {
    for (let next = this.rules.nextDeadline(); next !== undefined && next < time; next = this.rules.nextDeadline()) {
      if (this.isFull) return;
      if (next > this.time) this.time = next;
      this.keep(this.rules.advance(this.moment));
      yield PAUSE;
    }
    if (time > this.time) this.time = time;
  }

  private keep(alerts: readonly Alert[]): void {
    if (alerts.length === 0) return;
    this.total += alerts.length;
    this.newest = this.newest.concat(alerts).slice(-previewLimits.shownAlerts);
  }
}

function* byStamp(batch: Batch, stampColumn: number): Generator<[Ticks, Batch]> {
  const stamps = batch.column(stampColumn).values as BigInt64Array;
  for (let start = 0, end = 1; end <= batch.length; end++) {
    if (end < batch.length && stamps[end] === stamps[start]) continue;
    yield [stamps[start], slice(batch, start, end)];
    start = end;
  }
}

function newestRows(table: Table): Iterable<Batch> {
  const snapshot = table.snapshot();
  return snapshot.batches(Math.max(0, snapshot.length - previewLimits.rows), []);
}

/** A view keeps no earlier states, so each window counts once, as it is now, at the soonest that it could have finished. */
async function newestWindows(
  engine: Engine,
  { name, schema, rows }: View,
  after: Ticks,
  pacing: Pacing,
): Promise<Iterable<Batch>> {
  if (!rows) throw invalid(`The view '${name}' does not work, so it has no windows to try.`);
  const text = `${quoteName(name)}
| extend ['$Finished'] = ${quoteName(schema[rows.sealed.columns.ids.timeKey].name)} + ${(rows.binSize ?? 0n) + after}tick
| where ['$Finished'] <= now()
| top ${previewLimits.rows} by ['$Finished']
| sort by ['$Finished'] asc`;
  const [windows] = await engine.query({ text }, { ...pacing, maxRows: previewLimits.rows });
  return pieces(windows.rows);
}

/** What a rule would have raised on the stored rows or, for a query rule, what it would raise now. */
export async function previewRule(engine: Engine, rule: RuleDefinition, signal?: AbortSignal): Promise<Preview> {
  if (rule.expectedObjects) throw unsupported("A preview of 'expectedObjects', whose past results are not kept,");
  checkRuleTable(rule);
  const rehearsal = new Rehearsal(engine, rule);
  const pacing = { signal, timeoutMilliseconds: previewLimits.milliseconds };
  const view = engine.database.views.get(rule.table ?? '');
  if (rule.table === undefined) await rehearsal.runQuery(rule.query ?? '', pacing);
  else if (view) {
    const after = finishedAfterOf(rule);
    const windows = await newestWindows(engine, view, after, pacing);
    await engine.inTurns(rehearsal.replay(windowStreamOf(view.name, after), view.schema.length, windows), pacing);
  } else {
    const table = engine.database.table(rule.table);
    await engine.inTurns(rehearsal.replay(table.name, table.schema.length, newestRows(table)), pacing);
  }
  return rehearsal.outcome();
}
