import { isDeepStrictEqual } from 'node:util';
import type { RuleStatus } from '../rules/status.js';
import { Failures } from './episode.js';
import type { HealthHost } from './host.js';
import type { Finding } from './problems.js';

export const WITHHELD_REASON = 'The reason is in the log, since it may quote the environment.';

const KINDS = ['limit', 'query', 'rows'] as const;

/** A rule at the last review. */
interface Seen {
  readonly status: RuleStatus;
  /** How many objects it had when it last turned one away. */
  readonly objectsAtLimit: number | undefined;
}

/** Finds the rules that are broken, fail as they run, or turn objects away. */
export class RuleCheckup {
  /** Whether a rule has text from the environment, which its errors may quote. */
  mayQuoteSecret: (rule: RuleStatus) => boolean = () => false;
  private readonly failures: Failures;
  private seen = new Map<string, Seen>();
  /** Since the last review, by rule. */
  private readonly errors = new Map<string, { readonly reason: string; readonly generation: number }>();
  private readonly queryOutcomes = new Map<string, string | undefined>();

  constructor(private readonly engine: HealthHost) {
    this.failures = new Failures(engine.database);
  }

  /** It could not judge some rows. */
  failed(rule: string, reason: string): void {
    this.errors.set(rule, { reason, generation: this.engine.database.generation });
  }

  /** Its scheduled query has run, or has failed for this reason. */
  queried(rule: string, reason?: string): void {
    this.queryOutcomes.set(rule, reason);
  }

  findings(): Finding[] {
    const rules = this.engine.rules.list();
    const before = this.seen;
    this.seen = new Map(rules.map((rule) => [rule.name, this.compare(rule, before.get(rule.name))]));
    for (const name of before.keys()) if (!this.seen.has(name)) this.forget(name);
    this.errors.clear();
    this.queryOutcomes.clear();
    const broken = rules.filter(({ status }) => status === 'broken');
    return [...broken.map((rule) => this.findingOf(rule, 'is broken', rule.problem)), ...this.failures.findings()];
  }

  private compare(rule: RuleStatus, seen: Seen | undefined): Seen {
    const { failures, queryOutcomes } = this;
    const { name, objects } = rule;
    const earlier = seen?.status ?? rule;
    if (rule.status !== 'running' || !isDeepStrictEqual(rule.definition, earlier.definition)) {
      this.forget(name);
      if (rule.status !== 'running') return { status: rule, objectsAtLimit: undefined };
    }

    const hasRefused = rule.refusedRows > earlier.refusedRows;
    if (hasRefused) {
      const limit = `The rule '${name}' is at its limit of ${objects.toLocaleString('en-US')} objects`;
      const remedy = 'and does not watch new ones. Raise maxObjects, or set expireAfter.';
      failures.failed(`limit ${name}`, [`rule ${name}`, `${limit}, ${remedy}`]);
    } else if (objects !== seen?.objectsAtLimit) failures.worked(`limit ${name}`);

    const queryError = queryOutcomes.get(name);
    if (queryError !== undefined) failures.failed(`query ${name}`, this.findingOf(rule, 'failed', queryError));
    else if (queryOutcomes.has(name)) failures.worked(`query ${name}`);

    // An error from before a change of definitions may be mended, and one for the limit has been told above.
    const error = hasRefused ? undefined : this.errors.get(name);
    if (error?.generation === this.engine.database.generation)
      failures.failed(`rows ${name}`, this.findingOf(rule, 'failed', error.reason));
    else if (rule.rows > earlier.rows || queryOutcomes.has(name)) failures.worked(`rows ${name}`);

    return { status: rule, objectsAtLimit: hasRefused ? objects : seen?.objectsAtLimit };
  }

  private forget(rule: string): void {
    for (const kind of KINDS) this.failures.forget(`${kind} ${rule}`);
  }

  private findingOf(rule: RuleStatus, state: string, reason = ''): Finding {
    const shown = this.mayQuoteSecret(rule) ? WITHHELD_REASON : reason;
    return [`rule ${rule.name}`, `The rule '${rule.name}' ${state}. ${shown}`];
  }
}
