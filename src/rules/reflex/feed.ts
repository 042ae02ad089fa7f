import type { ScalarType, Schema } from '../../core/types.js';
import type { Catalog } from '../../engine/binder/catalog.js';
import { prepareQuery } from '../../engine/query.js';
import { quoteName } from '../../parser/quote.js';
import type { RuleDefinition } from '../definition.js';
import { splitColumnsOf } from '../split.js';
import type { Fields } from './binding.js';
import { detectionOf, type Watched } from './detection.js';
import { Inexpressible, type Row, type ValueType } from './format.js';

/** The query that brings a table rule's events to Activator, and what the rule looks for in them. */
export interface Feed {
  readonly query: string;
  readonly schema: Schema;
  readonly roles: Fields['roles'];
  readonly timeColumn: string;
  readonly objectColumn: string;
  readonly watchedColumn: string;
  readonly detection: Row;
}

const VALUE_TYPES: Partial<Record<ScalarType, ValueType>> = {
  int: 'Number',
  long: 'Number',
  real: 'Number',
  decimal: 'Number',
  string: 'Text',
  bool: 'Logical',
};

export function valueTypeOf(schema: Schema, column: string): ValueType | undefined {
  const field = schema.find(({ name }) => name === column);
  return field && VALUE_TYPES[field.type];
}

export function schemaOf(text: string, catalog: Catalog): Schema {
  const parameters = new Map(['startTime', 'endTime'].map((name) => [name, 'datetime(2000-01-01)']));
  const { fixed, session } = prepareQuery({ text }, { catalog, parameters });
  const own = ['Alerts', 'DeadLetters'].find((name) =>
    [...session.sources].some((source) => source === catalog.tables.get(name)),
  );
  if (own) throw new Inexpressible(`It reads ${own}, which only Edgehouse has.`);
  if (!fixed) throw new Inexpressible('Its columns are known only from the data.');
  return fixed[0].plan.schema;
}

/** In brackets. A line break ends any comment in it. */
function enclosed(kql: string): string {
  return `(${kql.trim()}${kql.includes('//') ? '\n' : ''})`;
}

/** Activator has one id for an object, so a slash within a value is escaped, to keep different lists apart. */
export function objectIdOf(columns: readonly string[]): string {
  const texts = columns.map((column) => `tostring(${quoteName(column)})`);
  if (texts.length < 2) return texts[0] ?? '"all"';
  const escaped = texts.map((text) => `replace_string(replace_string(${text}, "%", "%25"), "/", "%2F")`);
  return `strcat(${escaped.join(', "/", ')})`;
}

export function feedOf(rule: RuleDefinition, table: string, catalog: Catalog): Feed {
  const stored = schemaOf(quoteName(table), catalog).map(({ name }) => name);
  const stages = [quoteName(table)];
  const extend = (wanted: string, kql: string): string => {
    let name = wanted;
    while (stored.includes(name)) name += '_';
    stages.push(`extend ${name} = ${kql}`);
    return name;
  };
  const querySoFar = (): string =>
    `declare query_parameters(startTime:datetime, endTime:datetime); ${stages.join(' | ')}`;
  const schemaSoFar = (): Schema => schemaOf(querySoFar(), catalog);

  const timeColumn = rule.timeColumn ?? extend('EventTime', 'ingestion_time()');
  // A run starts at the newest time that the last one saw, so that end is left out.
  stages.push(`where ${quoteName(timeColumn)} > startTime and ${quoteName(timeColumn)} <= endTime`);
  if (rule.where !== undefined) stages.push(`where ${enclosed(rule.where)}`);
  const { property, summarize } = rule;
  const splits = splitColumnsOf(rule);
  const isText = splits.length === 1 && valueTypeOf(schemaSoFar(), splits[0]) === 'Text';
  const objectColumn = isText ? splits[0] : extend('ObjectId', objectIdOf(splits));
  const valueColumn =
    property === undefined || stored.includes(property) ? property : extend('Value', enclosed(property));
  const kql = valueColumn === undefined ? '1' : quoteName(valueColumn);
  const type = valueColumn === undefined ? 'Number' : valueTypeOf(schemaSoFar(), valueColumn);
  const watched: Watched = { kql, type: summarize ? 'Number' : type };

  const { row: detection, test } = detectionOf(rule, watched);
  if (summarize && test !== undefined)
    throw new Inexpressible('Activator compares a summary only with a fixed number.');
  let watchedColumn = valueColumn ?? '';
  if (test !== undefined) watchedColumn = extend('Passes', test);
  else if (summarize && (type !== 'Number' || valueColumn === undefined)) {
    watchedColumn = extend(
      'Amount',
      summarize.function === 'count' ? `iff(isnull(${kql}), real(null), 1.0)` : `toreal(${kql})`,
    );
  }
  // A null leaves a rule's state as it is, though its row counts as presence.
  const tested = rule.when?.noPresenceOfData === undefined ? new Set([valueColumn, watchedColumn]) : [];
  for (const column of tested) if (column !== undefined) stages.push(`where isnotnull(${quoteName(column)})`);

  const roles = { object: splits.length > 0 ? objectColumn : undefined, value: valueColumn, time: timeColumn };
  return { query: querySoFar(), schema: schemaSoFar(), roles, timeColumn, objectColumn, watchedColumn, detection };
}
