import type { RuleDefinition } from '../../../rules/definition.js';
import { conditionText, testsProperty } from '../set-alert/conditions.js';

function operandText(operand: unknown): string {
  if (typeof operand !== 'object') return String(operand);
  const { low, high, includeLow, includeHigh, from, to } = operand as Record<string, unknown>;
  if (low === undefined) return `from ${from} to ${to}`;
  const end = (level: unknown, isIncluded: unknown): string => `${level}${isIncluded === false ? ' (excluded)' : ''}`;
  return `${end(low, includeLow)} to ${end(high, includeHigh)}`;
}

/** "Asset/Tag", as an object's name is made. */
export function splitText({ splitColumn }: Pick<RuleDefinition, 'splitColumn'>): string | undefined {
  return Array.isArray(splitColumn) ? splitColumn.join('/') : splitColumn;
}

/** "Celsius increases above 80 for 5m" */
export function sentenceOf({
  query,
  every = '5m',
  property,
  summarize,
  when = {},
  andStays,
  everyNthTime,
  splitColumn,
  table,
}: RuleDefinition): string {
  if (query !== undefined) return `A query, every ${every}`;
  const [[name, operand] = ['', true]] = Object.entries(when);
  const watched = summarize ? `The ${summarize.function} of ${property ?? 'rows'} over ${summarize.window}` : property;
  return [
    (testsProperty(name) ? watched : undefined) ?? splitText({ splitColumn }) ?? table,
    conditionText(name),
    (operand !== true || /To$|From$/.test(name)) && operandText(operand),
    andStays && `for ${andStays}`,
    everyNthTime && `(${everyNthTime.n} times${everyNthTime.within ? ` in ${everyNthTime.within}` : ''})`,
  ]
    .filter(Boolean)
    .join(' ');
}
