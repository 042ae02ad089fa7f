import { isDeepStrictEqual } from 'node:util';
import {
  type ConnectorContext,
  checkConnector,
  chosenBy,
  contextOf,
  type ProjectPart,
  type Publisher,
  type Registry,
  type TrialPart,
} from '../connector/connector.js';
import { rateLimitOf } from '../connector/rate-limit.js';
import type { Service } from '../connector/reload.js';
import { redactorFor } from '../connector/secrets.js';
import { attempt, EdgehouseError, invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { HEALTH_COLUMNS, HEALTH_RULE } from '../health/alerts.js';
import type { HealthConfig } from '../health/settings.js';
import type { RuleDefinition } from '../rules/definition.js';
import { ticksOf } from '../rules/duration.js';
import type { Engine } from '../runtime/engine.js';
import type { Action, ActionConnector, DeliverySettings, Sender } from './action.js';
import { Outbox } from './outbox.js';
import { checkTemplate } from './templates.js';

type Project = ProjectPart<
  { readonly actions?: Readonly<Record<string, object>>; readonly health?: HealthConfig },
  { readonly actions: Registry<ActionConnector> }
> & { readonly rules: readonly { readonly definition: RuleDefinition }[] };

type Trial = TrialPart<Project> & { readonly alertColumns: ReadonlyMap<string, Schema> };

/** Sends a project's alerts. Make it before a row can arrive or a timer fire: an earlier alert goes to no action. */
export class Actions implements Service<Project> {
  readonly outbox: Outbox;
  private running = new Map<string, { readonly config: object; readonly action: Action }>();

  constructor(
    private readonly engine: Engine,
    private readonly publisher: Publisher,
  ) {
    this.outbox = new Outbox(engine);
  }

  reconfigure(project: Project): Promise<void> {
    const context = contextOf(project, this.engine.clock, this.publisher);
    this.running = new Map(
      Object.entries(project.config.actions ?? {}).map(([name, config]) => {
        const known = this.running.get(name);
        if (known && isDeepStrictEqual(known.config, config)) return [name, known];
        return [name, { config, action: createAction(project, config, context) }];
      }),
    );
    return this.outbox.replaceActions(new Map(Array.from(this.running, ([name, { action }]) => [name, action])));
  }

  close(): Promise<void> {
    return this.outbox.close();
  }
}

function createAction({ connectors }: Project, config: object, context: ConnectorContext): Action & Sender {
  const { kind, connector, settings } = chosenBy(connectors.actions, config);
  const { timeout = connector.timeout, expiry, rateLimit } = settings as DeliverySettings;
  return {
    ...connector.create(settings, context),
    kind,
    timeout: ticksOf(timeout),
    expiry: expiry === undefined ? undefined : ticksOf(expiry),
    rateLimit: rateLimitOf(rateLimit, connector.rateLimit),
    redact: redactorFor(settings),
  };
}

export function checkActions(trial: Trial): void {
  const { project } = trial;
  const context = contextOf(project);
  for (const [name, config] of Object.entries(project.config.actions ?? {})) {
    const chosen = chosenBy(project.connectors.actions, config);
    const path = ['actions', name, chosen.kind];
    if (trial.at(path, () => checkTemplates(trial, name, path, createAction(project, config, context))))
      checkConnector(trial, ['actions', name], chosen, { subject: `the action '${name}'` });
  }
}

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
        const error = attempt(() => checkTemplate(text, columns));
        if (error instanceof EdgehouseError) throw invalid(`For the rule '${name}': ${error.reason}`);
      });
    }
  }
}
