import { invalid } from '../core/errors.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Catalog } from '../engine/binder/catalog.js';
import { columnIndex } from '../engine/binder/row.js';
import { type PreparedQuery, prepareQuery } from '../engine/query.js';
import { type RuleDefinition, ruleSchema } from './definition.js';
import { ticksOf } from './duration.js';
import { bindResult } from './query-watch.js';
import { atKey, RuleError } from './rule-error.js';
import { splitColumnsOf } from './split.js';
import { planTable, type TablePlan } from './table-plan.js';
import type { Wording } from './wording.js';

/** A query that runs again and again. */
export interface Cadence {
  readonly text: string;
  readonly query: PreparedQuery;
  readonly every: Ticks;
}

/** A definition bound to the catalog. It holds no state. */
export interface RulePlan {
  readonly definition: RuleDefinition;
  /** Plans with equal keys differ only in their wording, so state passes between them as it is. */
  readonly stateKey: string;
  /** Absent for a query whose columns depend on the data. */
  readonly wording?: Wording;
  /** The names of the tables and views whose rows it judges. */
  readonly reads: readonly string[];
  readonly table?: TablePlan;
  readonly cadence?: Cadence;
}

export function planRule(given: RuleDefinition, catalog: Catalog): RulePlan {
  const definition = validated(given);
  const { description, severity, subject, headline, message, context, actions, ...behaviour } = definition;
  if (definition.query !== undefined) {
    const text = definition.query;
    const cadence = atKey(definition, ['query'], () => cadenceOf(text, definition.every ?? '5m', catalog));
    const schema = resultSchema(cadence);
    const wording = schema && bindResult(definition, schema).wording;
    return { definition, stateKey: JSON.stringify(behaviour), wording, cadence, reads: namesRead(cadence, catalog) };
  }
  const table = planTable(definition, catalog);
  const stateKey = JSON.stringify([behaviour, table.group.key, table.previousType]);
  const cadence = expectedObjectsOf(definition, catalog);
  return { definition, stateKey, wording: table.wording, reads: [definition.table ?? ''], table, cadence };
}

/** A copy with its keys in the schema's order, so that equal definitions have equal JSON. */
function validated(definition: RuleDefinition): RuleDefinition {
  const result = ruleSchema.safeParse(definition);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new RuleError(definition?.name ?? '', path as (string | number)[], invalid(message));
}

function cadenceOf(text: string, every: string, catalog: Catalog): Cadence {
  return { text, query: prepareQuery({ text }, { catalog }), every: ticksOf(every) };
}

function namesRead({ query }: Cadence, { tables, views }: Catalog): string[] {
  const sources = new Set<unknown>(query.session.sources);
  return [...tables, ...views].filter(([, source]) => sources.has(source)).map(([name]) => name);
}

function resultSchema({ query }: Cadence): Schema | undefined {
  return query.fixed?.[0].plan.schema;
}

function expectedObjectsOf(definition: RuleDefinition, catalog: Catalog): Cadence | undefined {
  const { expectedObjects } = definition;
  if (!expectedObjects) return undefined;
  return atKey(definition, ['expectedObjects', 'query'], () => {
    const cadence = cadenceOf(expectedObjects.query, expectedObjects.every ?? '1m', catalog);
    const schema = resultSchema(cadence);
    if (schema) for (const text of splitColumnsOf(definition)) columnIndex(schema, { text });
    return cadence;
  });
}
