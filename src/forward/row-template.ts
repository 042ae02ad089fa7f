import { unknownName } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { displayText } from '../rules/template.js';
import { parseJson } from '../values/json.js';
import type { Bag } from '../values/value.js';

const PLACEHOLDER = /\{([^{}]+)\}/g;

/** Throws if a target's template names a `{Column}` that the table lacks. */
export function checkRowTemplate(template: string, schema: Schema | undefined): void {
  const columns = schema?.map(({ name }) => name);
  for (const [, name] of template.matchAll(PLACEHOLDER))
    if (columns && !columns.includes(name)) throw unknownName('column', name, columns);
}

/** `row` is a JSON object, as a target gets it. */
export function fillRowTemplate(template: string, row: string, encode = (value: string): string => value): string {
  const values = parseJson(row) as Bag;
  return template.replace(PLACEHOLDER, (_, name) => encode(displayText(values.get(name) ?? null)));
}
