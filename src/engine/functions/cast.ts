import { layoutOf } from '../../columns/column.js';
import { type Code, js } from '../../core/codegen.js';
import { invalid } from '../../core/errors.js';
import { isInteger, isNumeric, type ScalarType, scalarTypes } from '../../core/types.js';
import { converter } from '../../values/convert.js';
import { toDynamic } from '../../values/dynamic.js';
import type { Value } from '../../values/value.js';
import { folded } from '../codegen/kernels.js';
import { call, columnwise, inline, isInColumn, isUniform, type Scalar } from '../plan/scalar.js';
import { packedCast, packedJson } from './packed/casts.js';
import { originOf } from './packed/paths.js';

const same = (value: Code): Code => value;

/** The conversions that hot loops meet, written so that they make no bigint on the heap. */
function inlineCast(from: ScalarType, to: ScalarType): ((value: Code) => Code) | undefined {
  if (layoutOf[from] === 'int64') {
    if (to === 'long' || (to === 'timespan' && from === 'long')) return same;
    if (to === 'real')
      return (value) => js`(scratch[0] = ${value}, scratchWords[1] * 2 ** 32 + (scratchWords[0] >>> 0))`;
    if (to === 'int') return (value) => js`(scratch[0] = ${value}, scratchWords[0])`;
  }
  if (from === 'int' && to === 'real') return same;
  if (from === 'int' && to === 'long') return (value) => js`BigInt(${value} | 0)`;
  return undefined;
}

/** Kusto's `tolong`, `tostring` and so on. */
export function cast(scalar: Scalar, to: ScalarType): Scalar {
  if (scalar.type === to) return scalar;
  const convert = converter(scalar.type, to);
  if (!convert) throw invalid(`A ${scalar.type} cannot be converted to ${to}.`);
  if (scalar.type === 'dynamic' && isInColumn(scalar)) {
    const { root, path } = originOf(scalar);
    return columnwise(to, () => packedCast(to, path), [root]);
  }
  if (scalar.type === 'string' && to === 'dynamic' && !isUniform(scalar)) return columnwise(to, packedJson, [scalar]);
  const code = inlineCast(scalar.type, to);
  return folded(code ? inline(to, { value: code, keepsZero: true }, [scalar]) : call(to, convert, [scalar]));
}

const wrappers = new Map(scalarTypes.map((type) => [type, (value: Value): Value => toDynamic(value, type)]));

/** The value inside a dynamic. Unlike `todynamic`, it does not parse a string. */
export function wrapped(scalar: Scalar): Scalar {
  const wrap = wrappers.get(scalar.type);
  return scalar.type === 'dynamic' || !wrap ? scalar : folded(call('dynamic', wrap, [scalar]));
}

/** The type in which two numbers meet. */
export function widerNumeric(left: ScalarType, right: ScalarType): ScalarType {
  for (const type of ['decimal', 'real', 'long'] as const) if (left === type || right === type) return type;
  return 'int';
}

/** Whether a value may stand, with no conversion written, where a type is declared. */
export function fitsDeclared(given: ScalarType, declared: ScalarType): boolean {
  if (given === declared || given === 'dynamic' || declared === 'dynamic') return true;
  if (given === 'string') return declared === 'datetime' || declared === 'timespan' || declared === 'guid';
  if (isInteger(given)) return isNumeric(declared) || declared === 'bool';
  return isNumeric(given) && isNumeric(declared) && !isInteger(declared);
}

/** Where Kusto refuses a dynamic beside integers, they meet as reals, so that the dynamic keeps its fraction. */
export function keepingFractions(values: readonly Scalar[]): Scalar[] {
  const hasDynamic = values.some(({ type }) => type === 'dynamic');
  return values.map((value) => (hasDynamic && isInteger(value.type) ? cast(value, 'real') : value));
}

/** The type in which values can be compared, if any: numbers widen, and a dynamic takes the others' type. */
export function commonType(types: readonly ScalarType[]): ScalarType | undefined {
  const known: ScalarType[] = types.filter((type) => type !== 'dynamic');
  if (known.length === 0) return 'dynamic';
  if (known.every(isNumeric)) return known.reduce(widerNumeric);
  return known.every((type) => type === known[0]) ? known[0] : undefined;
}
