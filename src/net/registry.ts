import type { Action } from '../actions/action.js';
import type { Kind, Sender, Surroundings } from '../actions/kind.js';
import type { ActionConfig, ActionKind, ActionSettings } from '../actions/settings.js';
import { ticksOf } from '../rules/duration.js';
import { databricks, dataFactory, fabricFunction } from './azure/jobs.js';
import { slack, teams } from './chat/actions.js';
import { email } from './email/action.js';
import { flow, webhook } from './http/webhook.js';
import { mqtt } from './mqtt/action.js';

const kinds: { readonly [Name in ActionKind]: Kind<ActionSettings[Name]> } = {
  webhook,
  mqtt,
  email,
  teams,
  slack,
  powerAutomate: flow,
  logicApp: flow,
  databricks,
  dataFactory,
  fabricFunction,
};

/** Throws if the settings are wrong, and opens nothing. */
export function createAction(config: ActionConfig, surroundings: Surroundings): Action & Sender {
  const [[kind, settings]] = Object.entries(config);
  return create(kind as ActionKind, settings, surroundings);
}

function create<Name extends ActionKind>(
  name: Name,
  settings: ActionSettings[Name],
  surroundings: Surroundings,
): Action & Sender {
  const kind = kinds[name];
  const { timeout = kind.timeout, rateLimit }: Pick<ActionSettings['email'], 'timeout' | 'rateLimit'> = settings;
  const chosenLimit = rateLimit ? { count: rateLimit.count, per: ticksOf(rateLimit.per) } : undefined;
  return {
    ...kind.create(settings, surroundings),
    kind: name,
    timeout: ticksOf(timeout),
    rateLimit: rateLimit === undefined ? kind.rateLimit : chosenLimit,
  };
}
