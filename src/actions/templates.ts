import { giveUpIfThrown } from '../connector/retry.js';
import type { Alert } from '../rules/alert.js';
import { compileTemplate } from '../rules/template.js';
import type { Dynamic } from '../values/value.js';

export function checkTemplate(text: string, columns: readonly string[]): void {
  compileTemplate(text, ['id', 'message', ...columns]);
}

/** An action's templates have `{id}` and `{message}` besides a rule's. A column hides either. */
export function fill(text: string, alert: Alert, encode?: (value: string) => string): string {
  const row = new Map<string, Dynamic>([['id', alert.id], ['message', alert.message], ...alert.row]);
  // The columns of some query rules are known only now.
  return giveUpIfThrown(() => compileTemplate(text, row.keys())({ ...membersOf(alert), row }, encode));
}

/** A template that is just one column, or `{value}`, gives the value with its type. */
export function fillValue(text: string, alert: Alert): Dynamic {
  const [, braced, name = braced] = /^(?:\{([^{}]+)\}|@(.+))$/.exec(text) ?? [];
  const column = alert.row.get(name);
  if (column !== undefined) return column;
  return name === 'value' ? alert.value : fill(text, alert);
}

function membersOf({ id, rule, object, time, value, message, state, severity, actions }: Alert): Omit<Alert, 'row'> {
  return { id, rule, object, time, value, message, state, severity, actions };
}
