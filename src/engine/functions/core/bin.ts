import { js } from '../../../core/codegen.js';
import { invalid } from '../../../core/errors.js';
import type { ScalarType, Ticks } from '../../../core/types.js';
import type { Decimal } from '../../../values/decimal.js';
import type { Dynamic } from '../../../values/value.js';
import { call, type Inline, inline, literal, type Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { type FunctionRecord, type Overload, overloaded, special, type Tuple } from '../record.js';
import { resolve } from '../signature.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { arithmetic, safeDivisor } from './arithmetic.js';

const floorLong: Inline = {
  value: (value, size) => js`(scratch[0] = ${value} % ${safeDivisor(size)},
    scratchWords[1] < 0 && (scratch[0] += ${size}), BigInt.asIntN(64, ${value} - scratch[0]))`,
  nullIf: (_result, _value, size) => js`${size} <= 0n`,
};

/** For a constant, positive size. Times come in order, so remembering the last bin spares nearly every division. */
const floorDatetime: Inline = {
  createMemory: () => new BigInt64Array(2),
  value: (value, size, last) => js`((${value} < ${last}[0] || ${value} >= ${last}[1]) &&
    (${last}[0] = ${value} - ${value} % ${size}, ${last}[1] = ${last}[0] + ${size}), ${last}[0])`,
};

const floorReal: Inline = {
  value: (value, size) => js`Math.floor(${value} / ${size}) * ${size}`,
  nullIf: (_result, _value, size) => js`${size} <= 0`,
};

function floorDecimal(value: Decimal, size: Decimal): Decimal | null {
  return size.greaterThan(0) ? value.minus(value.modulo(size)) : null;
}

/** Rounds down to a multiple of the size, which has the value's type or, for a datetime, is a timespan. */
export function bin(value: Scalar, size: Scalar): Scalar {
  if (value.type === 'decimal') return call('decimal', floorDecimal, [value, size]);
  const binSize = binSizeOf(value, size);
  if (binSize) return { ...inline('datetime', floorDatetime, [value, size]), binSize, binned: value };
  return inline(value.type, value.type === 'real' ? floorReal : floorLong, [value, size]);
}

export function binAt(value: Scalar, size: Scalar, fixedPoint: Scalar): Scalar {
  const start = arithmetic('+', fixedPoint, bin(arithmetic('-', value, fixedPoint), size));
  return { ...start, binSize: binSizeOf(value, size) };
}

/** Only for a datetime, and a size that is constant and positive. */
function binSizeOf({ type }: Scalar, size: Scalar): Ticks | undefined {
  return type === 'datetime' && size.kind === 'literal' && Number(size.value) > 0 ? (size.value as Ticks) : undefined;
}

/** The number of whole steps from one value up to another, rounded down. */
export function stepsBetween(low: Scalar, high: Scalar, step: Scalar): Scalar {
  const distance = arithmetic('-', high, low);
  if (step.type === 'real') return cast(bin(arithmetic('/', distance, step), literal('real', 1)), 'long');
  return arithmetic('/', cast(bin(distance, step), 'long'), cast(step, 'long'));
}

const floored = (value: Dynamic): Dynamic => (typeof value === 'number' ? Math.floor(value) : value);

/** A dynamic that is read as a long would lose its fraction toward zero, which below zero is the wrong bin. */
function roundedDown(value: Scalar, { args: [given] }: CallSite): Scalar {
  return given.type === 'dynamic' && value.type === 'long' ? cast(call('dynamic', floored, [given]), 'long') : value;
}

const valueAndSizeTypes: [value: ScalarType, size: ScalarType][] = [
  ['long', 'long'],
  ['real', 'real'],
  ['decimal', 'decimal'],
  ['datetime', 'timespan'],
  ['timespan', 'timespan'],
];

const binAtOverloads = valueAndSizeTypes.map(
  ([type, sizeType]): Overload => ({
    params: [type, sizeType, type],
    build: ([value, size, fixedPoint], site) => binAt(roundedDown(value, site), size, fixedPoint),
  }),
);

function bindBinAuto(site: CallSite): Scalar | Tuple {
  expectArgumentCount(site, 1);
  const [value] = site.args;
  const size = site.options?.get('query_bin_auto_size');
  if (!size) throw invalid('bin_auto() needs a size. Start the query with, for example: set query_bin_auto_size = 1h;');
  const zero = cast(literal('long', 0n), value.type === 'dynamic' ? size.type : value.type);
  const { chosen, args } = resolve(
    { ...site, args: [value, size, site.options?.get('query_bin_auto_at') ?? zero] },
    binAtOverloads,
  );
  return chosen.build(args, site);
}

export const binFunctions: FunctionRecord[] = [
  overloaded({
    name: 'bin',
    aliases: ['floor'],
    usage: 'value, size',
    doc: 'Rounds down to a multiple of the size. Datetimes count from 0001-01-01, a Monday.',
    examples: [
      ['bin(-7, 5)', -10],
      ['bin(7.9, 0.5)', 7.5],
      ['bin(datetime(2025-01-01 10:47), 15m)', '2025-01-01T10:45:00Z'],
      ['bin(3, 0)', null],
    ],
    keepsName: true,
    overloads: valueAndSizeTypes.map(
      (params): Overload => ({ params, build: ([value, size], site) => bin(roundedDown(value, site), size) }),
    ),
  }),
  overloaded({
    name: 'bin_at',
    usage: 'value, size, fixedPoint',
    doc: 'Rounds down to a bin, where one bin starts at the fixed point.',
    examples: [
      ['bin_at(14, 5, 1)', 11],
      ['bin_at(datetime(2025-01-02 03:00), 1d, datetime(2000-01-01 06:00))', '2025-01-01T06:00:00Z'],
    ],
    keepsName: true,
    overloads: binAtOverloads,
  }),
  special({
    name: 'bin_auto',
    usage: 'value',
    doc: 'As `bin_at`, with the size and the fixed point from `set query_bin_auto_size` and `set query_bin_auto_at`.',
    examples: [['set query_bin_auto_size = 5; set query_bin_auto_at = 1; print bin_auto(14)', 11]],
    keepsName: true,
    bind: bindBinAuto,
  }),
];
