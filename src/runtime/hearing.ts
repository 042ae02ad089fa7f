import { Alarm } from '../core/alarm.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import type { Unheard } from '../rules/rule-engine.js';
import type { StorageHost } from '../storage/host.js';

interface Host extends Pick<StorageHost, 'clock' | 'database' | 'problems' | 'rules' | 'moment' | 'record'> {
  readonly refusal: string | undefined;
  /** False while an entry is being applied, and while timers have to wait. */
  readonly canRecord: boolean;
}

/**
 * Tells the rules which tables can get no rows through the gateway's own fault, so that no device is blamed for the
 * silence. It tells them by entries of the log, so that recovery comes to the same alerts.
 */
export class Hearing {
  private isStale = true;
  private wasRefusing = false;
  private readonly recheck: Alarm;

  constructor(private readonly host: Host) {
    this.recheck = new Alarm(host.clock, () => this.reviewAll());
    host.problems.events.on('changed', () => this.reviewAll());
  }

  /** Call when the rules or the definitions have changed. */
  reviewAll(): void {
    this.isStale = true;
    this.review();
  }

  /** It costs next to nothing unless something has changed. */
  review(): void {
    const { host } = this;
    const isRefusing = host.refusal !== undefined;
    if ((!this.isStale && isRefusing === this.wasRefusing) || !host.canRecord) return;
    this.isStale = false;
    this.wasRefusing = isRefusing;
    const [unheard, known] = [this.unheard(), host.rules.unheard];
    if (unheard.size !== known.size || [...unheard.keys()].some((name) => !known.has(name)))
      host.record({ kind: 'hearing', unheard, moment: host.moment() });
    // Nothing tells when there is room again.
    if (isRefusing) this.reviewSoon();
  }

  reviewSoon(): void {
    this.recheck.setWithin(TICKS_PER_SECOND);
  }

  close(): void {
    this.recheck.cancel();
  }

  /** Those that a rule reads. What is filled from an unheard table, by a policy or as a view, is unheard too. */
  private unheard(): Unheard {
    const { database, problems, rules, refusal } = this.host;
    const causes = new Map<string, string>();
    for (const { cause, unheard } of problems.list()) for (const table of unheard) causes.set(table, cause);
    if (refusal !== undefined)
      for (const { name, capacity } of database.tables.values()) if (!capacity) causes.set(name, refusal);
    for (const [name, cause] of [...causes]) for (const fed of database.downstreamOf(name)) causes.set(fed, cause);
    return new Map([...causes].filter(([name]) => rules.reads(name)));
  }
}
