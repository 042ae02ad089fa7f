// Policies, views, rules and decoders know nothing of health. These look at their state and their counts at each
// review of the problems, which keeps that work off the path of a batch.

import { DatabaseCheckup } from './database-checkup.js';
import type { HealthHost } from './host.js';
import type { Finding } from './problems.js';
import { RuleCheckup } from './rule-checkup.js';

export interface Checkup {
  readonly database: DatabaseCheckup;
  readonly rules: RuleCheckup;
  readonly sources: SourceCheckup;
}

export function startCheckup(engine: HealthHost): Checkup {
  const { problems, metrics } = engine;
  const checkup = {
    sources: new SourceCheckup(engine),
    database: new DatabaseCheckup(engine.database),
    rules: new RuleCheckup(engine),
  };
  for (const part of Object.values(checkup)) problems.watch(() => part.findings());
  metrics.gauge('edgehouse_problems', 'Things that are configured and do not work.', () => problems.review().length);
  metrics.gauge('edgehouse_problem_age_seconds', 'How long each problem has lasted.', () =>
    problems.list().map((problem) => ({ labels: { subject: problem.name }, value: problems.ageOf(problem) })),
  );
  return checkup;
}

/** So many bad messages in a row are a problem. Fewer are taken for a device's slips, and only go to `DeadLetters`. */
const UNREAD_IN_A_ROW = 10;

/** Finds the sources that can read none of what they get, as with a wrong `format`. */
class SourceCheckup {
  private sources: readonly string[] = [];

  constructor(private readonly engine: HealthHost) {}

  /** Starts afresh, since a change to the project may have mended them. */
  watch(sources: readonly string[]): void {
    this.sources = sources;
    this.engine.intake.unreadInARow.clear();
  }

  *findings(): Generator<Finding> {
    for (const source of this.sources) {
      const count = this.engine.intake.unreadInARow.get(source) ?? 0;
      if (count < UNREAD_IN_A_ROW) continue;
      const cause = `The source '${source}' could read none of its last ${count} messages. DeadLetters has the reasons.`;
      yield [`messages ${source}`, cause, { sources: [source] }];
    }
  }
}
