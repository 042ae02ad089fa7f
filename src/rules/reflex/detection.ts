import type { Conditions, Range, RuleDefinition } from '../definition.js';
import { CONDITION_FORMS, insideTest, SIGNS, STATE_OF, SUMMARIES } from './conditions.js';
import { Inexpressible, millisecondsOf, type Row, row, scalars, timeSpan, type ValueType } from './format.js';

/** The value that a rule watches. */
export interface Watched {
  /** Absent for a type that Activator lacks. */
  readonly type: ValueType | undefined;
  readonly kql: string;
}

export interface Detection {
  readonly row: Row;
  /** A KQL condition to watch in place of the value, where Activator cannot make the comparison itself. */
  readonly test?: string;
}

type Name = keyof Conditions;
type Constant = string | number | boolean;
type Detector<Operand> = (operand: Operand, watched: Watched, name: Name) => Detection;

/** `values` are its arguments, or the operand of a condition that has just one. */
function conditionRow(name: Name, type: ValueType | undefined, values: Constant | readonly object[] = []): Row {
  const form = CONDITION_FORMS.find((each) => each.name === name && each.type === type);
  if (!form) throw new Inexpressible(`Activator has no '${name}' for such a value.`);
  const { kind, op, operand = '' } = form;
  const given = typeof values === 'object' ? values : scalars({ [operand]: values });
  return row(kind, [...(op ? scalars({ op }) : []), ...given], form.row);
}

/** Waits for a bool to have a value, or to change to it if the condition `name` waits for a change. */
function logical(name: Name, value: boolean): Row {
  if (name in STATE_OF) return conditionRow(value ? 'becomesTrue' : 'becomesFalse', 'Logical');
  return conditionRow(value ? 'isTrue' : 'isFalse', 'Logical', scalars({ value }));
}

/** The number of a threshold that is one, also in quotes, and that a double holds exactly. */
function numberIn(operand: Constant): number | undefined {
  const number = typeof operand === 'string' && /^-?[\d.]+$/.test(operand) ? Number(operand) : operand;
  return typeof number === 'number' && (number === operand || Math.abs(number) <= Number.MAX_SAFE_INTEGER)
    ? number
    : undefined;
}

const beyond: Detector<Constant> = (operand, { type, kql }, name) => {
  const value = numberIn(operand);
  if (type === 'Number' && value !== undefined) return { row: conditionRow(name, type, value) };
  return { row: logical(name, true), test: `${kql} ${SIGNS[STATE_OF[name] ?? name]} (${operand})` };
};

function ranged(isInside: boolean): Detector<Range> {
  return (range, { type, kql }, name) => {
    const { includeLow = true, includeHigh = true } = range;
    const [low, high] = [numberIn(range.low), numberIn(range.high)];
    if (type !== 'Number' || low === undefined || high === undefined)
      return { row: logical(name, isInside), test: insideTest(kql, range) };
    return { row: conditionRow(name, type, scalars({ low, includeLow, high, includeHigh })) };
  };
}

function constantOf(operand: Constant, { type }: Watched): string | number {
  const value = type === 'Text' ? String(operand) : numberIn(operand);
  if ((type === 'Text' || type === 'Number') && value !== undefined) return value;
  throw new Inexpressible('Activator compares only texts, and numbers that a double holds.');
}

function equal(isEqual: boolean): Detector<Constant> {
  return (operand, watched, name) => {
    if (watched.type === 'Logical') return { row: logical(name, /^(?:true|1)$/i.test(String(operand)) === isEqual) };
    const value = constantOf(operand, watched);
    // To Activator an empty text is no value at all.
    if (value === '') return { row: logical(name, isEqual), test: `${watched.kql} == ""` };
    return { row: conditionRow(name, watched.type, value) };
  };
}

const trend: Detector<Constant> = (operand, { type }, name) => {
  const inPercent = String(operand).includes('%');
  const offset = inPercent ? numberIn(String(operand).replace('%', '').trim()) : numberIn(operand);
  if (type !== 'Number' || offset === undefined)
    throw new Inexpressible('Activator measures only a number against a fixed amount.');
  return { row: conditionRow(name, type, scalars({ offset, inPercent })) };
};

function truth(value: boolean): Detector<true> {
  return (_, { type, kql }, name) => ({
    row: logical(name, value),
    test: type === 'Logical' ? undefined : `tobool(${kql})`,
  });
}

const states: { readonly [Key in Name]?: Detector<Conditions[Key]> } = {
  isAbove: beyond,
  isBelow: beyond,
  isAboveOrEqualTo: beyond,
  isBelowOrEqualTo: beyond,
  isInsideRange: ranged(true),
  isOutsideRange: ranged(false),
  isEqualTo: equal(true),
  isNotEqualTo: equal(false),
  isTrue: truth(true),
  isFalse: truth(false),
  everyEvent: () => ({ row: logical('isTrue', true), test: 'true' }),
};

const others: typeof states = {
  changes(operand, watched, name) {
    if (operand === true) {
      if (watched.type === undefined) throw new Inexpressible('Activator follows only numbers, texts and bools.');
      return { row: conditionRow(name, undefined) };
    }
    const values = scalars({ oldValue: constantOf(operand.from, watched), newValue: constantOf(operand.to, watched) });
    return { row: conditionRow(name, watched.type, values) };
  },
  increasesBy: trend,
  decreasesBy: trend,
  changesBy: trend,
  firstSeen: (_, __, name) => ({ row: conditionRow(name, undefined), test: 'true' }),
  noPresenceOfData: (duration, _, name) => ({
    row: conditionRow(name, undefined, [timeSpan('duration', duration)]),
    test: 'true',
  }),
};

/** With `andStays`, a change and its state are the same rule, and Activator takes only the state. */
export function detectionOf({ when = {}, andStays }: RuleDefinition, watched: Watched): Detection {
  const [[name, operand]] = Object.entries(when) as [Name, never][];
  const stateName = STATE_OF[name] ?? name;
  const state = states[stateName];
  if (state) return state(operand, watched, andStays === undefined ? name : stateName);
  const other = others[name];
  if (!other || andStays !== undefined) throw new Inexpressible(`Activator has no '${name}' that stays.`);
  return other(operand, watched, name);
}

export function occurrenceOf({ andStays, everyNthTime }: RuleDefinition): Row {
  if (!everyNthTime || everyNthTime.n === 1) {
    return andStays === undefined
      ? row('EachTime', [], 'OccurrenceOption')
      : row('SustainedPeriodOption', [timeSpan('period', andStays)]);
  }
  const { n, within } = everyNthTime;
  if (andStays !== undefined) throw new Inexpressible("Activator takes 'andStays' or 'everyNthTime', and not both.");
  if (within === undefined)
    throw new Inexpressible("Activator counts only inside a window, and 'everyNthTime' has no 'within'.");
  return row('ForNthTime', [...scalars({ n }), timeSpan('duration', within)], 'OccurrenceOption');
}

export function summaryOf({ summarize }: RuleDefinition): Row[] {
  if (!summarize) return [];
  const { window, step = window } = summarize;
  if (millisecondsOf(step) < millisecondsOf('10s') || millisecondsOf(window) > millisecondsOf('24h')) {
    throw new Inexpressible("Activator's windows and steps are from 10s to 24h.");
  }
  const spans = [timeSpan('width', window), timeSpan('hop', step)];
  const specification = { name: 'window', kind: 'TimeDrivenWindowSpec', type: 'complex', arguments: spans };
  return [row('NumberSummary', [...scalars({ op: SUMMARIES[summarize.function] }), specification])];
}
