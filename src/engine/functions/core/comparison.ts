import { js } from '../../../core/codegen.js';
import { invalid } from '../../../core/errors.js';
import { isInteger, isNumeric, type ScalarType } from '../../../core/types.js';
import { converter } from '../../../values/convert.js';
import { dynamicKey } from '../../../values/dynamic.js';
import { type Dynamic, isArray, type Value } from '../../../values/value.js';
import { and, type Comparison, call, choice, compare, inline, literal, type Scalar } from '../../plan/scalar.js';
import { cast, commonType } from '../cast.js';
import { arithmetic } from './arithmetic.js';

export function not(operand: Scalar): Scalar {
  return inline('bool', (value) => js`!${value}`, [operand]);
}

/** False where the test is null. */
export function holds(test: Scalar): Scalar {
  return choice([[test, literal('bool', true)]], literal('bool', false));
}

/** An expression that has to be a condition. */
export function asCondition(scalar: Scalar, what: string): Scalar {
  if (scalar.type === 'bool' || scalar.type === 'dynamic') return cast(scalar, 'bool');
  throw invalid(`${what} must be a bool, not a ${scalar.type}.`);
}

function isTextOf(type: ScalarType, text: Scalar): boolean {
  return text.type === 'string' && text.kind === 'literal' && converter('string', type)?.(text.value) !== null;
}

/** The type in which two values are compared, if they can be. */
export function comparisonType(left: Scalar, right: Scalar): ScalarType | undefined {
  for (const [one, other] of [
    [left, right],
    [right, left],
  ]) {
    if (one.type === 'bool' && isNumeric(other.type)) return other.type;
    if (one.type === 'guid' && other.type === 'string') return 'guid';
    const isTime = one.type === 'datetime' || one.type === 'timespan';
    if (isTime && other.type === 'string' && other.kind === 'literal') return one.type;
    if (isNumeric(one.type) && isTextOf(one.type, other)) return one.type;
    // Zero is the one number that means the same in any unit.
    if (
      one.type === 'timespan' &&
      isInteger(other.type) &&
      other.kind === 'literal' &&
      Number(other.value ?? 1) === 0
    ) {
      return 'timespan';
    }
    // Narrowing the constant spares widening every row.
    if (one.type === 'int' && other.type === 'long' && other.kind === 'literal') {
      if (other.value === null || BigInt.asIntN(32, other.value as bigint) === other.value) return 'int';
    }
  }
  // As in the widespread `ResultType == 0`, a text meets a constant whole number as that number's digits.
  const isDigits = (number: Scalar, text: Scalar): boolean =>
    text.type === 'string' &&
    text.kind !== 'literal' &&
    isInteger(number.type) &&
    number.kind === 'literal' &&
    number.value !== null;
  if (isDigits(left, right) || isDigits(right, left)) return 'string';
  return commonType([left.type, right.type]);
}

const realFromDynamic = converter('dynamic', 'real');

/** Negative, zero or positive, and exact whether the dynamic holds a long or a fraction. */
function dynamicMinusLong(left: Dynamic, right: bigint): number | null {
  const number = typeof left === 'bigint' ? left : (realFromDynamic?.(left) as number | null);
  if (number === null || Number.isNaN(number)) return number as number | null;
  return Number(number > right) - Number(number < right);
}

/** A long that a double rounds is beyond any such integer, so comparing as reals gives the exact answer. */
function isExactAsReal(scalar: Scalar): boolean {
  if (scalar.type === 'int') return true;
  return scalar.type === 'long' && scalar.kind === 'literal' && Number.isSafeInteger(Number(scalar.value));
}

export function comparison(operator: Comparison, left: Scalar, right: Scalar): Scalar {
  const zero = literal('real', 0);
  if ((left.type === 'dynamic' && isExactAsReal(right)) || (right.type === 'dynamic' && isExactAsReal(left))) {
    return compare(operator, cast(left, 'real'), cast(right, 'real'));
  }
  if (left.type === 'dynamic' && isInteger(right.type)) {
    return compare(operator, call('real', dynamicMinusLong, [left, cast(right, 'long')]), zero);
  }
  if (right.type === 'dynamic' && isInteger(left.type)) {
    return compare(operator, zero, call('real', dynamicMinusLong, [right, cast(left, 'long')]));
  }
  const type = comparisonType(left, right);
  const isOrder = operator !== '==' && operator !== '!=';
  const ordersDigits = isOrder && type === 'string' && (isInteger(left.type) || isInteger(right.type));
  if (type === undefined || ordersDigits) throw invalid(`A ${left.type} cannot be compared with a ${right.type}.`);
  if (type === 'dynamic')
    throw invalid('Two dynamic values cannot be compared. Convert one, for example with tostring().');
  if ((type === 'string' || type === 'guid') && isOrder) {
    throw invalid(`'${operator}' does not apply to a ${type}. Use strcmp().`);
  }
  return compare(operator, cast(left, type), cast(right, type));
}

/** After a datetime, the upper end may be a timespan from the lower. */
export function between(operand: Scalar, low: Scalar, high: Scalar): Scalar {
  const end = low.type === 'datetime' && high.type === 'timespan' ? arithmetic('+', low, high) : high;
  return and(comparison('>=', operand, low), comparison('<=', operand, end));
}

/** Equal values have one key. A long and a real meet as a double where that is exact. */
function memberKey(value: Value): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value === 'number') return Number.isInteger(value) && !Number.isSafeInteger(value) ? BigInt(value) : value;
  return typeof value === 'object' && value !== null ? String(value) : value;
}

function membershipTest(type: ScalarType, ignoresCase: boolean): (value: Value, list: Dynamic) => boolean {
  const convert = converter('dynamic', type) ?? ((value: Value): Value => value);
  const keyOf = (value: Value): unknown => {
    if (type === 'dynamic') return dynamicKey(value as Dynamic);
    return ignoresCase ? (value as string).toLowerCase() : memberKey(value);
  };
  const keepsNumbers = isInteger(type) || type === 'real';
  const sets = new WeakMap<readonly Dynamic[], Set<unknown>>();
  const setOf = (list: readonly Dynamic[]): Set<unknown> => {
    const items = (list as readonly unknown[]).flat(Number.POSITIVE_INFINITY as 1) as Dynamic[];
    const values = items.map((item) =>
      keepsNumbers && (typeof item === 'number' || typeof item === 'bigint') ? item : convert(item),
    );
    const set = new Set(values.filter((value, index) => value !== null && items[index] !== null).map(keyOf));
    sets.set(list, set);
    return set;
  };
  return (value, list) => isArray(list) && (sets.get(list) ?? setOf(list)).has(keyOf(value));
}

/** Whether a value is in a dynamic array, or in an array inside it. Never null. */
export function isInList(operand: Scalar, list: Scalar, ignoresCase: boolean): Scalar {
  return holds(call('bool', membershipTest(operand.type, ignoresCase), [operand, list]));
}
