import { giveUpIfThrown } from '../connector/retry.js';
import type { Alert } from '../rules/alert.js';
import { builtInValue, displayText, templateParts } from '../rules/template.js';
import type { Dynamic } from '../values/value.js';

/** An action's templates have `{id}` and `{message}` besides a rule's placeholders. A column hides either. */
export function checkTemplate(text: string, columns: Iterable<string>): void {
  templateParts(text, ['id', 'message', ...columns]);
}

function valueIn(alert: Alert, name: string): Dynamic {
  const column = alert.row.get(name);
  if (column !== undefined) return column;
  return name === 'id' || name === 'message' ? alert[name] : builtInValue(name, alert);
}

/** The template's own texts, between which stand the alert's values. */
export type Filling = readonly (string | { readonly value: Dynamic })[];

export function fillingOf(text: string, alert: Alert): Filling {
  // The columns of some query rules are known only now.
  const parts = giveUpIfThrown(() => templateParts(text, ['id', 'message', ...alert.row.keys()]));
  return parts.map((part) => (typeof part === 'string' ? part : { value: valueIn(alert, part.name) }));
}

/** `encode` is applied to each value, and not to the template's own text. */
export function fill(text: string, alert: Alert, encode: (value: string) => string = String): string {
  const filling = fillingOf(text, alert);
  return giveUpIfThrown(() =>
    filling.map((part) => (typeof part === 'string' ? part : encode(displayText(part.value)))).join(''),
  );
}

/** A template that is just one column, or `{value}`, gives the value with its type. */
export function fillValue(text: string, alert: Alert): Dynamic {
  const [only, ...rest] = fillingOf(text, alert).filter((part) => part !== '');
  return typeof only === 'object' && rest.length === 0 ? only.value : fill(text, alert);
}
