import type { Action } from '../actions/action.js';
import { invalid } from '../core/errors.js';
import { ticksOf } from '../rules/duration.js';
import { type Alert, publicAlert } from './alert.js';

/** The alert counts as delivered when it returns, or when its promise resolves. The signal aborts at the time-out. */
export type ActionFunction = (alert: Alert, context: { readonly signal: AbortSignal }) => unknown;

export interface ActionOptions {
  /** How long one call may take, as a KQL timespan. The default is 30s. */
  readonly timeout?: string;
}

export function functionAction(call: ActionFunction, { timeout = '30s' }: ActionOptions = {}): Action {
  if (typeof call !== 'function') throw invalid('addAction() takes a name and a function.');
  return {
    kind: 'function',
    timeout: ticksOf(timeout),
    async send({ alerts: [alert] }, signal) {
      await call(publicAlert(alert), { signal });
    },
  };
}
