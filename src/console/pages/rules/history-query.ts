import type { Schema } from '../../../core/types.js';
import { quoteName, quoteString } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';

const NEWEST_VALUES = 1000;

/** The text is read as the column's type, since a name does not spell every value as `tostring` does. */
function keyTest(column: string, columns: Schema, value: string): string {
  const type = columns.find(({ name }) => name === column)?.type ?? 'dynamic';
  const [name, text] = [quoteName(column), quoteString(value)];
  if (value === '') return `isempty(${name})`;
  return type === 'dynamic' ? `tostring(${name}) == ${text}` : `${name} == to${type}(${text})`;
}

function objectTest(splits: readonly string[], columns: Schema, object: string): string {
  const parts = splits.length === 1 ? [object] : object.split('/');
  if (parts.length === splits.length)
    return splits.map((column, place) => keyTest(column, columns, parts[place])).join(' and ');
  // A value holds a slash, as a topic does, so the name cannot be taken apart.
  return `strcat(${splits.map(quoteName).join(', "/", ')}) == ${quoteString(object)}`;
}

/** One object's newest values. Each piece of the rule's own KQL ends its line, since it may end in a comment. */
export function historyQuery(definition: RuleDefinition, columns: Schema, object: string): string {
  const { table = '', where, splitColumn, timeColumn, property = 'int(1)' } = definition;
  const value = columns.some(({ name }) => name === property) ? quoteName(property) : property;
  return [
    quoteName(table),
    where && `where ${where}`,
    splitColumn && `where ${objectTest([splitColumn].flat(), columns, object)}`,
    `project Time = ${timeColumn ? quoteName(timeColumn) : 'ingestion_time()'}, Value = ${value}`,
    `top ${NEWEST_VALUES} by Time`,
  ]
    .filter(Boolean)
    .join('\n| ');
}

export function alertTimesQuery(rule: string, object: string): string {
  const test = `rule == ${quoteString(rule)} and object == ${quoteString(object)} and state == "firing"`;
  return `Alerts | where ${test} | top ${NEWEST_VALUES} by ['time'] | project ['time']`;
}
