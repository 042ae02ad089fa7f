import { type Code, js } from '../../../core/codegen.js';
import { invalid } from '../../../core/errors.js';
import { isInteger, isNumeric, type ScalarType } from '../../../core/types.js';
import type { ArithmeticOperator } from '../../../parser/ast.js';
import type { Decimal } from '../../../values/decimal.js';
import { checkedLong } from '../../../values/number.js';
import { call, type Inline, inline, literal, type Scalar } from '../../plan/scalar.js';
import { cast, widerNumeric } from '../cast.js';

const wrapping = (value: Code): Code => js`BigInt.asIntN(64, ${value})`;
/** One in place of zero, so that the division whose result is thrown away does not throw. */
export const safeDivisor = (divisor: Code): Code =>
  js`(scratch[0] = ${divisor}, ${divisor} === 0n && (scratch[0] = 1n), scratch[0])`;
const nullOnZero = (_result: Code, _left: Code, right: Code): Code => js`${right} === 0n`;

/** True for ticks before the year 1 or after 9999. */
export function isBeyondCalendar(ticks: Code): Code {
  return js`${ticks} < 0n || ${ticks} > 3155378975999999999n`;
}

const onLongs: Record<ArithmeticOperator, Inline> = {
  '+': { value: (left, right) => wrapping(js`${left} + ${right}`) },
  '-': { value: (left, right) => wrapping(js`${left} - ${right}`) },
  '*': { value: (left, right) => wrapping(js`${left} * ${right}`) },
  '/': { value: (left, right) => wrapping(js`${left} / ${safeDivisor(right)}`), nullIf: nullOnZero },
  // The remainder is never negative.
  '%': {
    value: (left, right) => js`(scratch[0] = ${left} % ${safeDivisor(right)},
      scratchWords[1] < 0 && (${right} < 0n ? scratch[0] -= ${right} : scratch[0] += ${right}), scratch[0])`,
    nullIf: nullOnZero,
  },
};

const onReals: Record<ArithmeticOperator, Inline['value']> = {
  '+': (left, right) => js`${left} + ${right}`,
  '-': (left, right) => js`${left} - ${right}`,
  '*': (left, right) => js`${left} * ${right}`,
  '/': (left, right) => js`${left} / ${right}`,
  '%': (left, right) => js`${left} % ${right} + (${left} % ${right} < 0 ? Math.abs(${right}) : 0)`,
};

const onDecimals: Record<ArithmeticOperator, (left: Decimal, right: Decimal) => Decimal | null> = {
  '+': (left, right) => left.plus(right),
  '-': (left, right) => left.minus(right),
  '*': (left, right) => left.times(right),
  '/': (left, right) => (right.isZero() ? null : left.dividedBy(right)),
  '%': (left, right) => (right.isZero() ? null : left.modulo(right)),
};

function ticksFromReal(ticks: number): bigint | null {
  return Number.isFinite(ticks) ? checkedLong(BigInt(Math.round(ticks))) : null;
}

function onNumbers(operator: ArithmeticOperator, left: Scalar, right: Scalar): Scalar {
  const type = widerNumeric(widerNumeric(left.type, right.type), 'long');
  const args = [cast(left, type), cast(right, type)];
  if (type === 'decimal') return call(type, onDecimals[operator], args);
  return inline(type, type === 'real' ? onReals[operator] : onLongs[operator], args);
}

function scaled(operator: '*' | '/', span: Scalar, factor: Scalar): Scalar {
  if (isInteger(factor.type)) return inline('timespan', onLongs[operator], [span, cast(factor, 'long')]);
  const ticks = inline('real', onReals[operator], [cast(span, 'real'), cast(factor, 'real')]);
  return call('timespan', ticksFromReal, [ticks]);
}

function onTimes(operator: ArithmeticOperator, left: Scalar, right: Scalar): Scalar | undefined {
  switch (
    `${isNumeric(left.type) ? 'number' : left.type} ${operator} ${isNumeric(right.type) ? 'number' : right.type}`
  ) {
    case 'datetime + timespan':
    case 'timespan + datetime':
    case 'datetime - timespan':
      return inline('datetime', { value: onLongs[operator].value, nullIf: isBeyondCalendar }, [left, right]);
    case 'datetime - datetime':
    case 'datetime % timespan':
    case 'timespan + timespan':
    case 'timespan - timespan':
    case 'timespan % timespan':
      return inline('timespan', onLongs[operator], [left, right]);
    case 'timespan / timespan':
    case 'datetime / timespan':
      return inline('real', onReals['/'], [cast(left, 'real'), cast(right, 'real')]);
    case 'timespan * number':
      return scaled('*', left, right);
    case 'number * timespan':
      return scaled('*', right, left);
    case 'timespan / number':
      return scaled('/', left, right);
    default:
      return undefined;
  }
}

/** The type that a dynamic operand is read as, given the other operand's. */
function typeBeside(operator: ArithmeticOperator, other: ScalarType): ScalarType {
  if (other === 'timespan' && operator === '*') return 'real';
  if (other === 'datetime' && operator === '+') return 'timespan';
  return other === 'int' ? 'long' : other;
}

export function arithmetic(operator: ArithmeticOperator, first: Scalar, second: Scalar): Scalar {
  const left = first.type === 'dynamic' ? cast(first, typeBeside(operator, second.type)) : first;
  const right = second.type === 'dynamic' ? cast(second, typeBeside(operator, first.type)) : second;
  const result =
    isNumeric(left.type) && isNumeric(right.type) ? onNumbers(operator, left, right) : onTimes(operator, left, right);
  if (result) return result;
  let advice = '';
  if (left.type === 'dynamic') advice = ' Convert one side first, for example with toreal().';
  else if (left.type === 'string' && operator === '+') advice = ' To join texts, use strcat().';
  throw invalid(`'${operator}' does not apply to ${first.type} and ${second.type}.${advice}`);
}

export function negate(operand: Scalar): Scalar {
  if (operand.type === 'real') return inline('real', (value) => js`-${value}`, [operand]);
  if (operand.type === 'int') return inline('int', (value) => js`(-${value} | 0)`, [operand]);
  if (isNumeric(operand.type) || operand.type === 'timespan') return arithmetic('*', operand, literal('long', -1n));
  throw invalid(`'-' does not apply to a ${operand.type}.`);
}
