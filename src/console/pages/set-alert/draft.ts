import { type Field, isNumeric } from '../../../core/types.js';
import { quoteName } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';
import type { Entity } from '../../../server/console/api.js';
import { Store } from '../../store.js';
import type { Rule } from '../rules/rule.js';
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
  readonly severity: string;
  /** The function of `summarize`. */
  readonly summary: string;
  readonly window: string;
  readonly repeatEvery: string;
  readonly notifyResolved: boolean;
  /** The rule that is being changed, as it was when the form opened. */
  readonly edited?: Rule;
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
  severity: '',
  summary: '',
  window: '',
  repeatEvery: '',
  notifyResolved: false,
};

/** The form is open while this holds a draft. */
export const openDraft = new Store<Draft | undefined>(undefined);

type Keys = Readonly<Record<string, unknown>>;

export function draftForRule(edited: Rule): Draft {
  const { definition } = edited;
  const { query, when = {}, summarize, splitColumn = '', actions = [], notifyResolved } = definition;
  const [[condition, operand] = [BLANK.condition, '']] = Object.entries(when);
  const { low = operand, high = '' } = (typeof operand === 'object' ? operand : {}) as Keys;
  const texts = Object.keys(BLANK).map((key) => [key, String((definition as Keys)[key] ?? '')]);
  return {
    ...(Object.fromEntries(texts) as Draft),
    watches: query === undefined ? 'table' : 'query',
    condition: condition as ConditionName,
    operand: conditions[condition as ConditionName] === 'none' ? '' : String(low),
    high: String(high),
    splitColumn: [splitColumn].flat().join(', '),
    summary: summarize?.function ?? '',
    window: summarize?.window ?? '',
    actions,
    notifyResolved: notifyResolved === true,
    edited,
  };
}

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

/** The keys that the form has fields for. One that is left out is undefined. */
function keysOf(draft: Draft, entities: readonly Entity[]): Keys {
  const { name, table, where, splitColumn, timeColumn, condition, andStays, query, every, summary, window } = draft;
  const { suppressFor, repeatEvery, notifyResolved, message, severity, actions } = draft;
  const old = draft.edited?.definition;
  const operand = operandOf(draft, entities);
  const oldOperand = old?.when?.[condition];
  const keptEnds = typeof operand === 'object' && typeof oldOperand === 'object' && oldOperand;
  const when = operand === undefined ? undefined : { [condition]: keptEnds ? { ...keptEnds, ...operand } : operand };
  const property = testsProperty(condition) ? draft.property : '';
  const summarize = testsProperty(condition) &&
    summary && { ...old?.summarize, function: summary, window: window.trim() };
  const entries = Object.entries({
    name,
    ...(draft.watches === 'query'
      ? { query, every, splitColumn }
      : { table, where, splitColumn, timeColumn, property, summarize, when, andStays }),
    suppressFor,
    repeatEvery,
    notifyResolved,
    severity,
    message,
    actions: actions.length > 0 && actions,
  });
  return Object.fromEntries(
    entries.map(([key, value]) => [key, (typeof value === 'string' ? value.trim() : value) || undefined]),
  );
}

/** Those of an edited rule that the form has no field for. */
export function keptKeys(draft: Draft): string[] {
  const own = keysOf(draft, []);
  return Object.keys(draft.edited?.definition ?? {}).filter((key) => !(key in own));
}

/** Undefined while something that every rule needs is missing. What the form has not changed stays exactly as it was. */
export function ruleOf(draft: Draft, entities: readonly Entity[]): RuleDefinition | undefined {
  const keys = keysOf(draft, entities);
  const first = draft.edited ? keysOf(draftForRule(draft.edited), entities) : {};
  const changed = Object.entries(keys).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(first[key]));
  const rule: RuleDefinition = JSON.parse(
    JSON.stringify({ ...draft.edited?.definition, ...Object.fromEntries(changed) }),
  );
  const hasSubject = rule.property ?? (!testsProperty(draft.condition) || draft.summary === 'count');
  const isReady = rule.table && hasSubject && rule.when && rule.summarize?.window !== '';
  return (rule.query ?? isReady) ? rule : undefined;
}
