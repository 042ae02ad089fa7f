import { js } from '../core/codegen.js';
import { invalid } from '../core/errors.js';
import { isInteger, type ScalarType } from '../core/types.js';
import { cast } from '../engine/functions/cast.js';
import { arithmetic } from '../engine/functions/core/arithmetic.js';
import { asCondition, comparison, not } from '../engine/functions/core/comparison.js';
import { and, type Comparison, call, choice, inline, isNull, literal, or, type Scalar } from '../engine/plan/scalar.js';
import { converter } from '../values/convert.js';
import type { Dynamic } from '../values/value.js';
import type { Conditions, Range, RuleDefinition } from './definition.js';

/** What a rule makes of one value. `holds` is between the threshold and `recoversAt`, and keeps the test as it was. */
export const Verdict = { none: 0, fails: 1, passes: 2, holds: 3 } as const;

/** What the test of a condition is built from. */
export interface Terms {
  /** Each throws if the rule has no `property`. */
  value(): Scalar;
  previous(): Scalar;
  expression(text: string): Scalar;
}

/** A `level` occurs on each true test, an `edge` when the test turns true, and `absence` by timer. */
export type Trigger = 'level' | 'edge' | 'absence';

type Recovery = NonNullable<RuleDefinition['recoversAt']>;

interface Condition<Operand> {
  readonly trigger: Trigger;
  readonly test: (operand: Operand, terms: Terms) => Scalar;
  /** Whether a value is back at `recoversAt`. */
  readonly recovery?: (level: Recovery, operand: Operand, terms: Terms) => Scalar;
  /** Whether a larger value passes too. */
  readonly looksForExcess?: boolean;
}

type Threshold = number | string;
type Constant = Threshold | boolean;

/** JSON has no NaN, so there it is a text. */
function unlessNaN(value: Dynamic): Dynamic {
  return Number.isNaN(value) || value === 'NaN' ? null : value;
}

/** NaN fails every comparison, and so would pass each opposite test. A rule takes it for a missing value. */
export function withoutNaN(scalar: Scalar): Scalar {
  if (scalar.type === 'dynamic') return call('dynamic', unlessNaN, [scalar]);
  if (scalar.type !== 'real') return scalar;
  return inline('real', { value: (real) => real, nullIf: (_, real) => js`${real} !== ${real}` }, [scalar]);
}

function numberLiteral(number: number, beside: ScalarType): Scalar {
  if (Number.isSafeInteger(number)) return literal('long', BigInt(number));
  if (Number.isInteger(number) && isInteger(beside)) {
    throw invalid('A whole number this large may have been rounded. Write it in quotes, which keeps it exact.');
  }
  return literal('real', number);
}

function thresholdOf(operand: Threshold, terms: Terms): Scalar {
  return typeof operand === 'number'
    ? numberLiteral(operand, terms.value().type)
    : withoutNaN(terms.expression(operand));
}

function constantOf(operand: Constant, type: ScalarType): Scalar {
  if (typeof operand === 'number') return numberLiteral(operand, type);
  if (typeof operand === 'boolean') return literal('bool', operand);
  if (type === 'string' || type === 'dynamic') return literal('string', operand);
  const value = converter('string', type)?.(operand) ?? null;
  if (value === null) throw invalid(`The property is a ${type}, and '${operand}' is not.`);
  return literal(type, value);
}

/** YAML keeps no spelling of `2.0` or `True`, so a text is read as the constant's type. Any other text is unequal. */
function equals(operand: Constant, value: Scalar): Scalar {
  if (value.type !== 'string' || typeof operand === 'string') {
    return comparison('==', value, constantOf(operand, value.type));
  }
  const read = cast(value, typeof operand === 'number' ? 'real' : 'bool');
  return choice([[isNull(read), literal('bool', false)]], equals(operand, read));
}

/** Whether two thresholds are constants that compare so. */
function constantsAre(operator: '<' | '>', left: unknown, right: unknown): boolean {
  return typeof left === 'number' && typeof right === 'number' && (operator === '<' ? left < right : left > right);
}

function inside({ low, high, includeLow = true, includeHigh = true }: Range, terms: Terms): Scalar {
  if (constantsAre('>', low, high)) throw invalid("'low' is above 'high'.");
  return and(
    comparison(includeLow ? '>=' : '>', terms.value(), thresholdOf(low, terms)),
    comparison(includeHigh ? '<=' : '<', terms.value(), thresholdOf(high, terms)),
  );
}

const PERCENTAGE = /^\s*(\d*\.?\d+)\s*%\s*$/;

/** A real is rounded when it is read, so 0.3 - 0.1 is a hair under 0.2. The rise gets the benefit of that doubt. */
function riseOf(high: Scalar, low: Scalar): Scalar {
  if (high.type !== 'real') return arithmetic('-', high, low);
  const epsilon = literal('real', 2 * Number.EPSILON);
  return inline('real', (to, from, error) => js`${to} - ${from} + (Math.abs(${to}) + Math.abs(${from})) * ${error}`, [
    high,
    low,
    epsilon,
  ]);
}

function moved(operand: Threshold, terms: Terms, isRise: boolean): Scalar {
  const [value, previous] = [terms.value(), terms.previous()].map((side) =>
    side.type === 'dynamic' ? cast(side, 'real') : side,
  );
  const [high, low] = isRise ? [value, previous] : [previous, value];
  const change = riseOf(high, low);
  const percent = typeof operand === 'string' ? PERCENTAGE.exec(operand)?.[1] : undefined;
  if (constantsAre('<', operand, 0)) throw invalid('The amount cannot be negative.');
  const isEnough =
    percent === undefined
      ? comparison('>=', change, thresholdOf(operand, terms))
      : inline('bool', (gap, base, share) => js`${gap} * 100 >= Math.abs(${base}) * ${share}`, [
          cast(change, 'real'),
          cast(previous, 'real'),
          literal('real', Number(percent)),
        ]);
  return and(comparison('>', high, low), isEnough);
}

function changed(operand: Conditions['changes'], { value, previous }: Terms): Scalar {
  if (operand !== true) return and(equals(operand.from, previous()), equals(operand.to, value()));
  const [now, before] = [value(), previous()].map((side) => (side.type === 'dynamic' ? cast(side, 'string') : side));
  return comparison('!=', now, before);
}

function beyond(operator: Comparison): Condition<Threshold> {
  const isAbove = operator.startsWith('>');
  return {
    trigger: 'level',
    test: (operand, terms) => comparison(operator, terms.value(), thresholdOf(operand, terms)),
    recovery(level, operand, terms) {
      if (typeof level === 'object')
        throw invalid('A single threshold recovers at a single level, and not in a range.');
      if (constantsAre(isAbove ? '>' : '<', level, operand))
        throw invalid(`It must be ${isAbove ? 'below' : 'above'} the threshold, ${operand}.`);
      return comparison(isAbove ? '<=' : '>=', terms.value(), thresholdOf(level, terms));
    },
    looksForExcess: isAbove,
  };
}

function recoveryRange(level: Recovery): Range {
  if (typeof level === 'object') return level;
  throw invalid('A range recovers at a level for each of its ends. Write { low, high }.');
}

function reachesOutside(inner: Range, outer: Range): boolean {
  return constantsAre('<', inner.low, outer.low) || constantsAre('>', inner.high, outer.high);
}

const level = <Operand>(test: Condition<Operand>['test']): Condition<Operand> => ({ trigger: 'level', test });
const edge = <Operand>(condition: Condition<Operand>): Condition<Operand> => ({ ...condition, trigger: 'edge' });
const opposite = <Operand>({ test }: Condition<Operand>): Condition<Operand> =>
  level((operand, terms) => not(test(operand, terms)));

const isEqualTo = level<Constant>((operand, terms) => equals(operand, terms.value()));
const isInsideRange: Condition<Range> = {
  ...level(inside),
  recovery(given, operand, terms) {
    const range = recoveryRange(given);
    if (reachesOutside(operand, range))
      throw invalid(`It must lie around the range, ${operand.low} to ${operand.high}.`);
    return not(inside({ ...range, includeLow: false, includeHigh: false }, terms));
  },
};
const isOutsideRange: Condition<Range> = {
  ...opposite(isInsideRange),
  recovery(given, operand, terms) {
    const range = recoveryRange(given);
    if (reachesOutside(range, operand))
      throw invalid(`It must lie within the range, ${operand.low} to ${operand.high}.`);
    return inside(range, terms);
  },
};
const isTrue = level<true>((_, terms) => asCondition(terms.value(), 'The property'));
const everyEvent = level<true>(() => literal('bool', true));

export const conditions: { readonly [Name in keyof Conditions]: Condition<Conditions[Name]> } = {
  isAbove: beyond('>'),
  isBelow: beyond('<'),
  isAboveOrEqualTo: beyond('>='),
  isBelowOrEqualTo: beyond('<='),
  isEqualTo,
  isNotEqualTo: opposite(isEqualTo),
  isInsideRange,
  isOutsideRange,
  isTrue,
  isFalse: opposite(isTrue),
  increasesAbove: edge(beyond('>')),
  decreasesBelow: edge(beyond('<')),
  increasesToOrAbove: edge(beyond('>=')),
  decreasesToOrBelow: edge(beyond('<=')),
  entersRange: edge(isInsideRange),
  leavesRange: edge(isOutsideRange),
  changesTo: edge(isEqualTo),
  changesFrom: edge(opposite(isEqualTo)),
  becomesTrue: edge(isTrue),
  becomesFalse: edge(opposite(isTrue)),
  changes: level(changed),
  increasesBy: level((operand, terms) => moved(operand, terms, true)),
  decreasesBy: level((operand, terms) => moved(operand, terms, false)),
  changesBy: level((operand, terms) => or(moved(operand, terms, true), moved(operand, terms, false))),
  firstSeen: edge(everyEvent),
  everyEvent,
  noPresenceOfData: { trigger: 'absence', test: () => literal('bool', false) },
};

export function conditionOf({ when = {} }: RuleDefinition): [keyof Conditions, Conditions[keyof Conditions]] {
  const [entry] = Object.entries(when).filter(([, operand]) => operand !== undefined);
  return entry as [keyof Conditions, Conditions[keyof Conditions]];
}

export function recoveryOf<Name extends keyof Conditions>(
  name: Name,
  operand: Conditions[Name],
  level: Recovery,
  terms: Terms,
): Scalar {
  const { recovery } = conditions[name];
  if (recovery) return recovery(level, operand, terms);
  throw invalid(`It needs a condition with a threshold or a range, such as 'isAbove', and not '${name}'.`);
}

export function testOf<Name extends keyof Conditions>(name: Name, operand: Conditions[Name], terms: Terms): Scalar {
  return conditions[name].test(operand, terms);
}

/** The `Verdict` as an int. A test that is null, as against a null threshold, gives none. */
export function verdictOf(test: Scalar, value?: Scalar, previous?: Scalar, hasRecovered?: Scalar): Scalar {
  const [none, fails, holds] = [Verdict.none, Verdict.fails, Verdict.holds].map((code) => literal('int', code));
  const branches: [Scalar, Scalar][] = value ? [[isNull(value), none]] : [];
  if (previous) branches.push([isNull(previous), fails]);
  if (hasRecovered) branches.push([and(not(test), not(hasRecovered)), holds]);
  // The slot of a null holds zero, which is `Verdict.none`.
  const plain = inline('int', (passes) => js`${Verdict.fails} + (${passes} | 0)`, [test]);
  return branches.length > 0 ? choice(branches, plain) : plain;
}

/** "is above 80", for the message of a rule that has none. */
export function describeCondition(name: keyof Conditions, operand: Conditions[keyof Conditions]): string {
  const words = name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  if (name === 'noPresenceOfData') return `no data for ${operand}`;
  if (typeof operand !== 'object')
    return operand === true && !/(?:To|From)$/.test(name) ? words : `${words} ${operand}`;
  return 'low' in operand
    ? `${words} ${operand.low} to ${operand.high}`
    : `${words} from ${operand.from} to ${operand.to}`;
}
