import { invalid, unknownName } from '../core/errors.js';
import { isNumeric, type ScalarType, type Schema, type Ticks } from '../core/types.js';
import type { Catalog } from '../engine/binder/catalog.js';
import { columnIndex } from '../engine/binder/row.js';
import { checkWindowed, DEFAULT_FINISHED_AFTER } from '../engine/database/finished-windows.js';
import { View } from '../engine/database/view.js';
import { bindExpression } from '../engine/expressions.js';
import { cast } from '../engine/functions/cast.js';
import { asCondition } from '../engine/functions/core/comparison.js';
import { choice, columnAt, isNull, literal, type Scalar } from '../engine/plan/scalar.js';
import {
  conditionOf,
  conditions,
  describeCondition,
  recoveryOf,
  type Terms,
  testOf,
  Verdict,
  verdictOf,
  withoutNaN,
} from './conditions.js';
import { DEFAULT_MAX_OBJECTS, type RuleDefinition } from './definition.js';
import { ticksOf } from './duration.js';
import { type Policy, policyOf } from './policy.js';
import { atKey } from './rule-error.js';
import { bindSplit } from './split.js';
import { planWindow, type WindowPlan } from './windows.js';
import { bindWording, type Wording } from './wording.js';

const MAX_CELLS = 32_000_000;

/** Which rows a rule sees and how they are split and dated. Rules with equal keys share this work. */
export interface GroupPlan {
  readonly key: string;
  /** A table's name, or the stream of a view's windows. */
  readonly table: string;
  readonly schema: Schema;
  readonly filter?: Scalar;
  readonly splits: readonly Scalar[];
  readonly timeColumn?: number;
  readonly objectLimit: number;
}

export interface TablePlan {
  readonly definition: RuleDefinition;
  readonly group: GroupPlan;
  readonly wording: Wording;
  readonly policy: Policy;
  /** With a window, this is what each row adds to it, as a real. */
  readonly property?: Scalar;
  /** Reads the table's columns and its stamp, and after those the value and the previous value. */
  readonly verdict: Scalar;
  /** Set when the verdict reads the previous value. */
  readonly previousType?: ScalarType;
  readonly window?: WindowPlan;
  /** The verdict on an object's first value, when the test needs a previous one. */
  readonly firstVerdict?: number;
  /** Whether a larger value would pass the test too. */
  readonly looksForExcess: boolean;
  readonly hasTimers: boolean;
}

type Bind = (text: string) => Scalar;

export function planTable(definition: RuleDefinition, catalog: Catalog): TablePlan {
  const schema = atKey(definition, ['table'], () => tableSchema(definition.table ?? '', catalog));
  const table = atKey(definition, ['finishedAfter'], () => streamOf(definition, catalog));
  const bind: Bind = (text) => {
    const index = schema.findIndex((field) => field.name === text);
    return index < 0
      ? bindExpression({ text }, { schema, stamped: true }, catalog)
      : columnAt(index, schema[index].type);
  };
  const [name, operand] = conditionOf(definition);
  const policy = policyOf(definition);
  const window = atKey(definition, ['summarize'], () => planWindow(definition));
  const property = atKey(definition, ['property'], () => propertyOf(definition, bind));
  const { verdict, previousType } = planVerdict(definition, schema, property, bind);
  const isFirstAChange = policy.firesOnFirst && definition.when?.changes === true;
  return {
    definition,
    group: planGroup(definition, table, schema, bind, (window?.panes ?? 0) + policy.datedOccurrences),
    wording: bindWording(definition, schema, situationOf(definition, describeCondition(name, operand))),
    policy,
    // The verdict passes over NaN by itself, so a column is copied only where its values are kept.
    property: property && previousType ? withoutNaN(property) : property,
    verdict,
    previousType,
    window,
    firstVerdict: previousType && (isFirstAChange ? Verdict.passes : Verdict.fails),
    looksForExcess: conditions[name].looksForExcess === true,
    hasTimers: (policy.wait ?? policy.repeatEvery ?? policy.expireAfter ?? window) !== undefined,
  };
}

function tableSchema(name: string, catalog: Catalog): Schema {
  const table = catalog.tables.get(name);
  if (table) return table.schema;
  const view = catalog.views.get(name);
  if (!view) throw unknownName('table', name, [...catalog.tables.keys(), ...catalog.views.keys()]);
  if (view instanceof View) checkWindowed(view, "Watch its source table, or use a 'query' rule.");
  return view.schema;
}

/** The name under which rules are given a view's windows. No table can have it. */
export function windowStreamOf(view: string, finishedAfter: Ticks): string {
  return `${view}/${finishedAfter}`;
}

export function finishedAfterOf({ finishedAfter }: Pick<RuleDefinition, 'finishedAfter'>): Ticks {
  return finishedAfter === undefined ? DEFAULT_FINISHED_AFTER : ticksOf(finishedAfter);
}

function streamOf(definition: RuleDefinition, catalog: Catalog): string {
  const { table = '', finishedAfter } = definition;
  if (catalog.views.has(table)) return windowStreamOf(table, finishedAfterOf(definition));
  if (finishedAfter !== undefined) throw invalid(`'finishedAfter' is for a view's windows, and '${table}' is a table.`);
  return table;
}

function situationOf({ property, summarize, andStays, when }: RuleDefinition, condition: string): string {
  const summary = summarize && `${summarize.function} of ${property ?? 'rows'} over ${summarize.window}`;
  const subject = when?.noPresenceOfData || when?.firstSeen || when?.everyEvent ? undefined : (summary ?? property);
  return [subject, condition, andStays && `for ${andStays}`].filter(Boolean).join(' ');
}

function planGroup(definition: RuleDefinition, table: string, schema: Schema, bind: Bind, cells: number): GroupPlan {
  const { where, splitColumn, timeColumn, maxObjects = DEFAULT_MAX_OBJECTS } = definition;
  const filter = atKey(definition, ['where'], () => (where ? asCondition(bind(where), "'where'") : undefined));
  const splits = bindSplit(definition, schema).map((index) => splitOf(schema, index));
  const time = atKey(definition, ['timeColumn'], () => (timeColumn ? timeIndex(schema, timeColumn) : undefined));
  const objectLimit = Math.min(maxObjects, Math.floor(MAX_CELLS / Math.max(cells, 1)));
  // A rule that forgets or expects objects must not do so for other rules.
  const owner = definition.expireAfter || definition.expectedObjects ? definition.name : null;
  const types = Array.isArray(splitColumn) ? splits.map(({ type }) => type) : splits[0]?.type;
  // Saved state finds its group by this key.
  const key = JSON.stringify([table, where, splitColumn, types, timeColumn, objectLimit, owner]);
  return { key, table, schema, filter, splits, timeColumn: time, objectLimit };
}

function splitOf(schema: Schema, index: number): Scalar {
  const column = columnAt(index, schema[index].type);
  return column.type === 'dynamic' ? cast(column, 'string') : column;
}

function timeIndex(schema: Schema, name: string): number {
  const index = columnIndex(schema, { text: name });
  const { type } = schema[index];
  if (type === 'datetime') return index;
  throw invalid(`'${name}' is a ${type}, not a datetime. Convert it in a mapping or an update policy.`);
}

function propertyOf({ property, summarize }: RuleDefinition, bind: Bind): Scalar | undefined {
  const scalar = property === undefined ? undefined : bind(property);
  if (!summarize) return scalar;
  const one = literal('real', 1);
  if (summarize.function === 'count')
    return scalar ? choice([[isNull(withoutNaN(scalar)), literal('real', null)]], one) : one;
  if (scalar && (isNumeric(scalar.type) || scalar.type === 'dynamic' || scalar.type === 'bool')) {
    return withoutNaN(cast(scalar, 'real'));
  }
  throw invalid(`The ${summarize.function} needs a 'property' that is a number.`);
}

function planVerdict(
  definition: RuleDefinition,
  schema: Schema,
  property: Scalar | undefined,
  expression: Bind,
): Pick<TablePlan, 'verdict' | 'previousType'> {
  const [name, operand] = conditionOf(definition);
  const isPlain = property?.kind === 'column' && !definition.summarize;
  const value = property && withoutNaN(isPlain ? property : columnAt(schema.length + 1, property.type));
  let previous: Scalar | undefined;
  const terms: Terms = {
    value: () => {
      if (!value) throw invalid(`'${name}' needs a 'property' to test.`);
      return value;
    },
    previous: () => (previous ??= columnAt(schema.length + 2, terms.value().type)),
    expression,
  };
  const test = atKey(definition, ['when', name], () => testOf(name, operand, terms));
  const { recoversAt } = definition;
  const hasRecovered =
    recoversAt === undefined
      ? undefined
      : atKey(definition, ['recoversAt'], () => recoveryOf(name, operand, recoversAt, terms));
  return { verdict: verdictOf(test, value, previous, hasRecovered), previousType: previous?.type };
}
