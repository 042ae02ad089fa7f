import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Commit } from '../engine/database/commit.js';
import type { Table } from '../engine/database/table.js';
import type { Checkup } from '../health/checkup.js';
import type { HealthHost } from '../health/host.js';
import type { LogFields } from '../health/log.js';
import type { Counter, Sample } from '../health/metrics.js';
import type { Alert } from '../rules/alert.js';

/** A failure that comes with every batch is logged this often, and counted each time. */
const LOG_INTERVAL = TICKS_PER_MINUTE;

/** Counts what the engine does, and tells the log and the checkup what goes wrong in it. */
export class EngineMetrics {
  private readonly rows: Counter;
  private readonly rowsByTable = new WeakMap<Table, Sample>();
  private readonly alerts: Counter;
  private readonly alertsByRule = new Map<string, Sample>();
  private readonly refusals: Sample;
  private readonly policyFailures: Counter;
  private readonly ruleFailures: Counter;
  private readonly lastLogged = new WeakMap<Sample, Ticks>();

  constructor(private readonly engine: Pick<HealthHost, 'metrics' | 'clock' | 'log'> & { readonly checkup: Checkup }) {
    const { metrics } = engine;
    this.rows = metrics.counter('edgehouse_rows_total', 'Rows that entered a table.');
    this.alerts = metrics.counter('edgehouse_alerts_total', 'Alerts that a rule raised.');
    this.refusals = metrics
      .counter('edgehouse_refused_total', 'Messages that were refused, and not acknowledged.')
      .for();
    this.policyFailures = metrics.counter(
      'edgehouse_policy_failures_total',
      'Batches on which an update policy failed.',
    );
    this.ruleFailures = metrics.counter('edgehouse_rule_failures_total', 'Times that a rule could not run.');
  }

  committed(commit: Commit): void {
    const { writes, failures } = commit;
    this.engine.checkup.database.committed(commit);
    for (const { table, batch } of writes) {
      let sample = this.rowsByTable.get(table);
      if (!sample) this.rowsByTable.set(table, (sample = this.rows.for({ table: table.name })));
      sample.value += batch.length;
    }
    for (const { table, details } of failures) this.failed(this.policyFailures.for({ table }), details, { table });
  }

  raised(alerts: readonly Alert[]): void {
    for (const { rule } of alerts) {
      let sample = this.alertsByRule.get(rule);
      if (!sample) this.alertsByRule.set(rule, (sample = this.alerts.for({ rule })));
      sample.value++;
    }
  }

  refused(): void {
    this.refusals.value++;
  }

  ruleFailed(rule: string, reason: string): void {
    this.engine.checkup.rules.failed(rule, reason);
    this.countRuleFailure(rule, reason);
  }

  /** A rule's scheduled query has run, or has failed for this reason. */
  queried(rule: string, reason?: string): void {
    this.engine.checkup.rules.queried(rule, reason);
    if (reason !== undefined) this.countRuleFailure(rule, reason);
  }

  private countRuleFailure(rule: string, reason: string): void {
    this.failed(this.ruleFailures.for({ rule }), `The rule '${rule}' failed: ${reason}`, { rule });
  }

  private failed(sample: Sample, message: string, fields: LogFields): void {
    sample.value++;
    const now = this.engine.clock.monotonic();
    const last = this.lastLogged.get(sample);
    if (last !== undefined && now - last < LOG_INTERVAL) return;
    this.lastLogged.set(sample, now);
    this.engine.log('warn', message, { ...fields, failures: sample.value });
  }
}
