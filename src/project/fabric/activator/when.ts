// A condition of Activator's as one of ours: the inverse of rules/reflex/detection.ts.
import { durationText } from '../../../core/duration-text.js';
import { parseExpression } from '../../../parser/parse.js';
import { quoteString } from '../../../parser/quote.js';
import type { RuleDefinition } from '../../../rules/definition.js';
import {
  CONDITION_FORMS,
  type ConditionName,
  insideTest,
  SIGNS,
  STATE_OF,
  SUMMARIES,
} from '../../../rules/reflex/conditions.js';
import { Inexpressible } from '../../../rules/reflex/format.js';
import type { Constant, Term, Trigger } from './trigger.js';

type Ends = { low: string | number; high: string | number; includeLow?: boolean; includeHigh?: boolean };

export interface Condition {
  readonly name: ConditionName;
  /** Where it is compared with numbers, a text is KQL. */
  readonly operand: Constant | Ends | { from: Constant; to: Constant };
  /** The KQL that it watches. */
  readonly property?: string;
}

/** Gives the KQL of a field. */
type KqlOf = (field: string) => string;

const TEXT_OPERATORS: Readonly<Record<string, string>> = {
  ...{ IsEqualTo: '==', IsNotEqualTo: '!=', IsGreaterThan: '>', IsLessThan: '<' },
  ...{ IsGreaterThanOrEqualTo: '>=', IsLessThanOrEqualTo: '<=' },
  ...{ BeginsWith: 'startswith_cs', EndsWith: 'endswith_cs', Contains: 'contains_cs' },
  ...{ DoesNotBeginWith: '!startswith_cs', DoesNotEndWith: '!endswith_cs', DoesNotContain: '!contains_cs' },
};

export function literalOf(value: Constant): string {
  return typeof value === 'string' ? quoteString(value) : String(value);
}

function constantIn(term: Term, name: string): Constant {
  const value = term.parts.get(name)?.value;
  if (value === undefined) throw new Inexpressible(`Its '${term.kind}' has no fixed '${name}'.`);
  return value;
}

function numberIn(term: Term, name: string): number {
  const value = Number(constantIn(term, name));
  if (!Number.isFinite(value)) throw new Inexpressible(`The '${name}' of its '${term.kind}' is not a number.`);
  return value;
}

function durationIn(term: Term, name: string): string {
  return durationText(numberIn(term, name));
}

export function conditionOf(term: Term, property: string | undefined, kqlOf: KqlOf): Condition {
  const { kind, parts } = term;
  const op = parts.get('op')?.value;
  const isText = kind.startsWith('Text') && kind !== 'TextLengthCondition';
  const constant = (name: string): string | number => (isText ? String(constantIn(term, name)) : numberIn(term, name));
  const other = (name: string): string | undefined => {
    const field = parts.get(name)?.field;
    return field === undefined ? undefined : kqlOf(field);
  };
  if (kind === 'LogicalValueCondition')
    return {
      name: (op === 'IsEqual') === (constantIn(term, 'value') === true) ? 'isTrue' : 'isFalse',
      operand: true,
      property,
    };
  const form = CONDITION_FORMS.find((each) => each.kind === kind && each.op === op);
  if (!form) {
    const operator = new Map(Object.entries(TEXT_OPERATORS)).get(String(op).replace('HasLength', 'Is'));
    if (!operator || !kind.endsWith('Condition'))
      throw new Inexpressible(`Its condition '${op ?? kind}' is not supported.`);
    const [left, key] = isText ? [property, 'value'] : [`strlen(${property})`, 'length'];
    return { name: 'isTrue', operand: true, property: `${left} ${operator} ${other(key) ?? literalOf(constant(key))}` };
  }
  const { name, operand: key } = form;
  const watching = (operand: Condition['operand']): Condition => ({ name, operand, property });
  if (key !== undefined) {
    const sign = SIGNS[STATE_OF[name] ?? name];
    // Our equality takes a constant, and not KQL.
    if (other(key) !== undefined && (sign === '==' || sign === '!='))
      return {
        name: name in STATE_OF ? 'becomesTrue' : 'isTrue',
        operand: true,
        property: `${property} ${sign} ${other(key)}`,
      };
    return watching(other(key) ?? constant(key));
  }
  if (parts.has('low')) {
    const [low, high] = ['low', 'high'].map((end) => other(end) ?? constant(end));
    const [includeLow, includeHigh] = ['includeLow', 'includeHigh'].map((end) =>
      parts.get(end)?.value === false ? false : undefined,
    );
    return watching({ low, high, includeLow, includeHigh });
  }
  if (parts.has('offset'))
    return watching(parts.get('inPercent')?.value ? `${constant('offset')}%` : constant('offset'));
  if (parts.has('oldValue')) return watching({ from: constant('oldValue'), to: constant('newValue') });
  return watching(name === 'noPresenceOfData' ? durationIn(term, 'duration') : true);
}

/** The test that a condition makes of one value, in KQL. */
export function testOf({ name, operand, property }: Condition): string {
  const state = STATE_OF[name] ?? name;
  const sign = SIGNS[state];
  if (state === 'everyEvent') return 'true';
  if (property !== undefined) {
    if (state === 'isTrue') return property;
    if (state === 'isFalse') return `not(${property})`;
    if (typeof operand === 'object' && 'low' in operand)
      return state === 'isInsideRange' ? insideTest(property, operand) : `not(${insideTest(property, operand)})`;
    if (sign && typeof operand !== 'object')
      return `${property} ${sign} ${/^[=!]=/.test(sign) ? literalOf(operand) : operand}`;
  }
  throw new Inexpressible(`Here '${name}' needs a table to watch, and not a filter or a query.`);
}

const NAME = String.raw`\w+|\['(?:[^'\\]|\\.)*'\]`;
const WRITTEN_RANGE = new RegExp(String.raw`^(${NAME}) >(=?) \((.*)\) and \1 <(=?) \((.*)\)$`, 's');
const WRITTEN_COMPARISON = new RegExp(String.raw`^(${NAME}) (?:([<>]=?) \((.*)\)|== "")$`, 's');

/** `export` turns a condition that Activator lacks into a test in the source's query. This gives the condition back. */
export function conditionBehind(test: string, logical: Condition): Condition {
  const isTrue = (STATE_OF[logical.name] ?? logical.name) === 'isTrue';
  const named = (state: ConditionName): ConditionName =>
    logical.name in STATE_OF
      ? ((Object.entries(STATE_OF).find(([, each]) => each === state)?.[0] as ConditionName) ?? state)
      : state;
  const operandOf = (kql: string): string | number => {
    parseExpression({ text: kql });
    return String(Number(kql)) === kql ? Number(kql) : kql;
  };
  if (test === 'true')
    return { ...logical, name: logical.name === 'isTrue' ? 'everyEvent' : logical.name, property: undefined };
  const range = WRITTEN_RANGE.exec(test);
  if (range) {
    const [, property, withLow, low, withHigh, high] = range;
    const [includeLow, includeHigh] = [withLow, withHigh].map((sign) => (sign ? undefined : false));
    const operand = { low: operandOf(low), high: operandOf(high), includeLow, includeHigh };
    return { name: named(isTrue ? 'isInsideRange' : 'isOutsideRange'), operand, property };
  }
  const [, property, sign, operand] = WRITTEN_COMPARISON.exec(test) ?? [];
  if (property === undefined) return { ...logical, property: /^tobool\((.*)\)$/s.exec(test)?.[1] ?? test };
  if (sign === undefined) return { name: named(isTrue ? 'isEqualTo' : 'isNotEqualTo'), operand: '', property };
  const [state] = Object.entries(SIGNS).find(([, each]) => each === sign) as [ConditionName, string];
  return { name: named(state), operand: operandOf(operand), property };
}

export function modifiersOf({ options }: Trigger): Pick<RuleDefinition, 'summarize' | 'andStays' | 'everyNthTime'> {
  const [summary, stays, nth] = ['NumberSummary', 'SustainedPeriodOption', 'ForNthTime'].map((kind) =>
    options.get(kind),
  );
  return {
    summarize: summary && summarizeOf(summary),
    andStays: stays && durationIn(stays, 'period'),
    everyNthTime: nth && { n: numberIn(nth, 'n'), within: durationIn(nth, 'duration') },
  };
}

function summarizeOf(summary: Term): RuleDefinition['summarize'] {
  const op = constantIn(summary, 'op');
  const name = (Object.keys(SUMMARIES) as (keyof typeof SUMMARIES)[]).find((key) => SUMMARIES[key] === op);
  const spans = summary.parts.get('window');
  if (!name || !spans) throw new Inexpressible(`Its summary '${op}' is not supported.`);
  const [window, step] = ['width', 'hop'].map((key) => durationIn(spans, key));
  return { function: name, window, step: step === window ? undefined : step };
}
