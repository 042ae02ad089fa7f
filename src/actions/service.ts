import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../connector/service.js';
import { systemClock } from '../core/clock.js';
import { EdgehouseError, invalid } from '../core/errors.js';
import { HEALTH_COLUMNS, HEALTH_RULE } from '../health/alerts.js';
import { checkMqttAction } from '../net/mqtt/action.js';
import { createAction } from '../net/registry.js';
import type { ProjectCheck, Trial } from '../project/check.js';
import type { Project } from '../project/load.js';
import type { Engine } from '../runtime/engine.js';
import { actionRoutes } from '../server/routes/actions.js';
import type { Network } from '../server/server.js';
import type { Action } from './action.js';
import type { Sender } from './kind.js';
import { outboxOf } from './outbox.js';
import type { ActionConfig } from './settings.js';
import { checkTemplate } from './templates.js';

/** Sends a project's alerts. Start it before a row can arrive or a timer fire: an earlier alert goes to no action. */
export async function startActions(
  engine: Engine,
  project: Project,
  network: Pick<Network, 'publish' | 'addRoute'>,
): Promise<Service<Project>> {
  const outbox = outboxOf(engine);
  const publish: Network['publish'] = (publication) => network.publish(publication);
  let running = new Map<string, { readonly config: ActionConfig; readonly action: Action }>();

  const reconfigure = ({ config: { actions = {} }, files: { directory } }: Project): Promise<void> => {
    running = new Map(
      Object.entries(actions).map(([name, config]) => {
        const known = running.get(name);
        if (known && isDeepStrictEqual(known.config, config)) return [name, known];
        return [name, { config, action: createAction(config, { clock: engine.clock, directory, publish }) }];
      }),
    );
    return outbox.replaceActions(new Map(Array.from(running, ([name, { action }]) => [name, action])));
  };

  await reconfigure(project);
  for (const route of actionRoutes(engine, outbox)) network.addRoute(route);
  return { reconfigure, close: () => outbox.close() };
}

export const checkActions: ProjectCheck = (trial) => {
  const { config, files } = trial.project;
  const publish = (): Promise<void> => Promise.reject(invalid('A check sends nothing.'));
  for (const [name, settings] of Object.entries(config.actions ?? {})) {
    const path = ['actions', name, ...Object.keys(settings)];
    trial.at(path, () => {
      const sender = createAction(settings, { clock: systemClock, directory: files.directory, publish });
      checkTemplates(trial, name, path, sender);
      if (settings.mqtt) checkMqttAction(trial, name, settings.mqtt);
    });
  }
};

function checkTemplates(trial: Trial, action: string, path: readonly string[], { templates = [] }: Sender): void {
  const { rules, config } = trial.project;
  const senders = [
    ...rules.map(({ definition: { name, actions } }) => ({ name, actions, schema: trial.alertColumns.get(name) })),
    { name: HEALTH_RULE, actions: config.health?.actions, schema: HEALTH_COLUMNS },
  ];
  for (const { name, actions, schema } of senders) {
    const columns = schema?.map((field) => field.name);
    if (!columns || !actions?.includes(action)) continue;
    for (const [key, text] of templates) {
      trial.at([...path, ...key], () => {
        try {
          checkTemplate(text, columns);
        } catch (error) {
          throw error instanceof EdgehouseError ? invalid(`For the rule '${name}': ${error.reason}`) : error;
        }
      });
    }
  }
}
