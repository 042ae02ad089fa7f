import { isDeepStrictEqual } from 'node:util';
import type { Outbox } from '../actions/outbox.js';
import type { Service } from '../connector/reload.js';
import { Alarm } from '../core/alarm.js';
import { invalid, messageOf, unknownName } from '../core/errors.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import { HEALTH_RULE, HealthAlerts } from '../health/alerts.js';
import { WITHHELD_REASON } from '../health/rule-checkup.js';
import type { ProjectCheck } from '../project/check.js';
import type { Project } from '../project/load.js';
import type { Engine } from '../runtime/engine.js';
import { withoutExcerpts } from '../server/console/problems.js';
import { shownRule } from '../server/console/written.js';

const REVIEW_INTERVAL = TICKS_PER_SECOND;

export const checkHealth: ProjectCheck = ({ project, errors }) => {
  const { config, configFile, actionNames, rules } = project;
  if (!config.health) return;
  for (const [index, action] of (config.health.actions ?? []).entries()) {
    if (!actionNames.includes(action))
      errors.push(configFile.errorAt(['health', 'actions', index], unknownName('action', action, actionNames)));
  }
  for (const { definition, file, path } of rules) {
    if (definition.name === HEALTH_RULE)
      errors.push(file.errorAt(path, invalid(`The name '${HEALTH_RULE}' is taken by the alerts of 'health'.`)));
  }
};

/** Reviews the problems each second, and sends those that last. Start it after the actions and the rules. */
export function startHealth(engine: Engine, project: Project, outbox: Outbox): Service<Project> {
  const { problems, checkup, clock } = engine;
  const alerts = new HealthAlerts(engine, (alert) => outbox.test(alert));
  const alarm = new Alarm(clock, () => {
    // In a pause the project is half in place.
    if (!engine.isPaused) alerts.update(problems.review());
    alarm.setWithin(REVIEW_INTERVAL);
  });
  const use = (current: Project): void => {
    alerts.config = current.config.health;
    checkup.rules.mayQuoteSecret = (rule) => shownRule(current, rule).withheld.length > 0;
    checkup.sources.watch(current.config.sources?.map(({ name }) => name) ?? []);
    problems.review();
  };
  use(project);
  alarm.setWithin(REVIEW_INTERVAL);
  return {
    reconfigure: async (next) => use(next),
    async close() {
      alarm.cancel();
      alerts.close();
    },
  };
}

/** The cause of a failed reload, as every reader may see it. `project` is absent if the files could not be loaded. */
export function reloadProblem(error: unknown, project: Project | undefined): string {
  const reason = withoutExcerpts(messageOf(error));
  const secretive = project?.rules.find(({ definition, file, path }) => {
    const { written, used } = file.settingAt(path);
    return reason.includes(`Rule '${definition.name}'`) && !isDeepStrictEqual(written, used);
  });
  const shown = secretive ? `The rule '${secretive.definition.name}' has an error. ${WITHHELD_REASON}` : reason;
  return `The project was not reloaded, and may not start as it is. ${shown}`;
}
