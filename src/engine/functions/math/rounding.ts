import { js } from '../../../core/codegen.js';
import { Decimal } from '../../../values/decimal.js';
import { checkedInt, checkedLong } from '../../../values/number.js';
import { inline } from '../../plan/scalar.js';
import { type FunctionRecord, type Overload, overload, overloaded, scalar } from '../record.js';

const DIGITS_OF_LONG = 19;
/** Read from text, since `10 ** n` is not always the nearest double. */
const POWERS_OF_TEN = Array.from({ length: 309 }, (_, exponent) => Number(`1e${exponent}`));

function roundHalfAway(value: number): number {
  return value < 0 ? -Math.round(-value) : Math.round(value);
}

function roundReal(value: number, digits = 0): number {
  const scale = POWERS_OF_TEN[Math.min(Math.abs(digits), POWERS_OF_TEN.length - 1)];
  if (digits < 0) return roundHalfAway(value / scale) * scale;
  const scaled = value * scale;
  return Math.abs(scaled) < Number.MAX_SAFE_INTEGER ? roundHalfAway(scaled) / scale : value;
}

function roundLong(value: bigint, digits = 0): bigint | null {
  if (digits >= 0) return value;
  const step = 10n ** BigInt(Math.min(-digits, DIGITS_OF_LONG + 1));
  return checkedLong(((value + (value < 0n ? -step : step) / 2n) / step) * step);
}

function roundDecimal(value: Decimal, digits = 0): Decimal {
  if (digits >= value.decimalPlaces()) return value;
  return -digits > value.e + 1 ? new Decimal(0) : value.toNearest(`1e${-digits}`, Decimal.ROUND_HALF_UP);
}

function absoluteOfTicks(type: 'long' | 'timespan'): Overload {
  return {
    params: [type],
    build: (args) =>
      inline(
        type,
        (value) => js`(scratch[0] = ${value}, scratchWords[1] < 0 && (scratch[0] = -${value}), scratch[0])`,
        args,
      ),
  };
}

export const roundingFunctions: FunctionRecord[] = [
  overloaded({
    name: 'round',
    usage: 'number [, digits]',
    doc: 'Rounds to a number of decimal digits, which may be negative. A half goes away from zero.',
    examples: [
      ['round(21.456, 1)', 21.5],
      ['round(-2.5)', -3],
      ['round(1250, -2)', 1300],
    ],
    keepsName: true,
    overloads: [
      overload({ params: ['real', 'integer?'], returns: 'real', run: roundReal }),
      overload({ params: ['long', 'integer?'], returns: 'long', run: roundLong }),
      overload({
        params: ['int', 'integer?'],
        returns: 'int',
        run: (value, digits) => checkedInt(roundLong(BigInt(value), digits)),
      }),
      overload({ params: ['decimal', 'integer?'], returns: 'decimal', run: roundDecimal }),
    ],
  }),
  overloaded({
    name: 'abs',
    usage: 'number | timespan',
    doc: 'The value without its sign.',
    examples: [
      ['abs(-7)', 7],
      ['abs(-90s)', '00:01:30'],
    ],
    keepsName: true,
    overloads: [
      absoluteOfTicks('long'),
      absoluteOfTicks('timespan'),
      overload({ params: ['real'], returns: 'real', run: Math.abs }),
      overload({ params: ['decimal'], returns: 'decimal', run: (value) => value.abs() }),
    ],
  }),
  overloaded({
    name: 'ceiling',
    usage: 'number',
    doc: 'Rounds up to a whole number.',
    examples: [['ceiling(-3.7)', -3]],
    keepsName: true,
    overloads: [
      overload({ params: ['real'], returns: 'real', run: Math.ceil }),
      overload({ params: ['decimal'], returns: 'decimal', run: (value) => value.ceil() }),
    ],
  }),
  scalar({
    name: 'sign',
    usage: 'number',
    doc: '-1, 0 or 1, as a real. It is 0 for null.',
    examples: [['sign(-0.2)', -1]],
    params: ['real'],
    returns: 'real',
    acceptsNulls: true,
    run: (number) => Math.sign(number ?? 0),
  }),
];
