import { type Field, isNumeric } from '../../../core/types.js';
import { quoteName } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';
import type { Entity } from '../../../server/console/api.js';
import { Store } from '../../store.js';
import { type ConditionName, conditions, testsProperty } from './conditions.js';

/** A rule as the form holds it. An empty text is a key that is left out. */
export interface Draft {
  readonly watches: 'table' | 'query';
  readonly name: string;
  readonly table: string;
  readonly property: string;
  readonly condition: ConditionName;
  /** Of a range, the lower end. */
  readonly operand: string;
  readonly high: string;
  readonly where: string;
  readonly timeColumn: string;
  readonly andStays: string;
  readonly query: string;
  readonly every: string;
  readonly splitColumn: string;
  readonly suppressFor: string;
  readonly message: string;
  readonly actions: readonly string[];
}

export const BLANK: Draft = {
  watches: 'table',
  name: '',
  table: '',
  property: '',
  condition: 'increasesAbove',
  operand: '',
  high: '',
  where: '',
  timeColumn: '',
  andStays: '',
  query: '',
  every: '1m',
  splitColumn: '',
  suppressFor: '',
  message: '',
  actions: [],
};

/** The form is open while this holds a draft. */
export const openDraft = new Store<Draft | undefined>(undefined);

export function draftForQuery(query: string): Draft {
  return { ...BLANK, watches: 'query', query: query.trim() };
}

export function draftForColumn({ name: table }: Entity, { name, type }: Field): Draft {
  const condition = isNumeric(type) ? 'increasesAbove' : type === 'bool' ? 'becomesTrue' : 'changesTo';
  return { ...BLANK, table, property: name, condition };
}

/** Only a table's own rows can be judged one by one. Any other result is watched by running its query. */
export function draftForResultColumn(query: string, column: Field, entities: readonly Entity[]): Draft {
  const [head] = query.trim().split(/\s*\|\s*(?:take|limit)\s+\d+$/);
  const table = entities.find(({ name, kind }) => kind === 'table' && name !== 'Alerts' && quoteName(name) === head);
  if (table) return draftForColumn(table, column);
  const test = isNumeric(column.type) ? `${quoteName(column.name)} > 0` : `isnotempty(${quoteName(column.name)})`;
  return draftForQuery(`${query.replace(/\|\s*render\b[^|]*$|;\s*$/, '').trim()}\n| where ${test}`);
}

/** A long that a double would round stays as it was typed, as does an expression. */
function numberOrText(text: string): number | string {
  return /^-?\d{1,15}(?:\.\d+)?$/.test(text) ? Number(text) : text;
}

/** Undefined until it has been typed. */
function operandOf({ condition, operand, high, property, table }: Draft, entities: readonly Entity[]): unknown {
  const text = operand.trim();
  const takes = conditions[condition];
  if (takes === 'none') return true;
  if (text === '') return undefined;
  if (takes === 'range') return high.trim() ? { low: numberOrText(text), high: numberOrText(high.trim()) } : undefined;
  const type = entities.find(({ name }) => name === table)?.columns.find(({ name }) => name === property)?.type;
  if (takes === 'duration' || (takes === 'value' && type === 'string')) return text;
  if (takes === 'value' && (text === 'true' || text === 'false')) return text === 'true';
  return numberOrText(text);
}

/** Undefined while something that every rule needs is missing. */
export function ruleOf(draft: Draft, entities: readonly Entity[]): RuleDefinition | undefined {
  const { name, table, where, splitColumn, timeColumn, condition, andStays, suppressFor, message, query, every } =
    draft;
  const property = testsProperty(condition) ? draft.property : '';
  const operand = operandOf(draft, entities);
  const isReady = table && (property || !testsProperty(condition)) && operand !== undefined;
  if (!(draft.watches === 'query' ? query.trim() : isReady)) return undefined;
  const when = { [condition]: operand };
  const keys =
    draft.watches === 'query'
      ? { query, every, splitColumn }
      : { table, where, splitColumn, timeColumn, property, when, andStays };
  const entries = Object.entries({
    name,
    ...keys,
    suppressFor,
    message,
    actions: draft.actions.length > 0 ? draft.actions : '',
  });
  const trimmed = entries.map(([key, value]) => [key, typeof value === 'string' ? value.trim() : value]);
  return Object.fromEntries(trimmed.filter(([, value]) => value !== ''));
}
