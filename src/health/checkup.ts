// Policies, views, rules and decoders know nothing of health. These look at their state and their counts at each
// review of the problems, which keeps that work off the path of a batch.

import { DatabaseCheckup } from './database-checkup.js';
import type { HealthHost } from './host.js';
import { RuleCheckup } from './rule-checkup.js';
import { SourceCheckup } from './source-checkup.js';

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
  metrics.add({
    name: 'edgehouse_problems',
    help: 'Things that are configured and do not work.',
    type: 'gauge',
    samples: () => [{ labels: {}, value: problems.review().length }],
  });
  metrics.add({
    name: 'edgehouse_problem_age_seconds',
    help: 'How long each problem has lasted.',
    type: 'gauge',
    samples: () =>
      problems.list().map((problem) => ({ labels: { subject: problem.name }, value: problems.ageOf(problem) })),
  });
  return checkup;
}
