import { invalid } from '../../../core/errors.js';
import { isInteger } from '../../../core/types.js';
import type { Step } from '../../../formats/path.js';
import { type Dynamic, isArray, isBag, type Value } from '../../../values/value.js';
import { call, columnwise, isInColumn, literal, type Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { packedKeyAt, packedKeys } from '../packed/containers.js';
import { packedElement, stepInto } from '../packed/paths.js';
import type { Tuple } from '../record.js';

function elementAt(container: Dynamic, key: Dynamic): Dynamic | undefined {
  if (typeof key === 'string') return isBag(container) ? container.get(key) : null;
  const isIndex = typeof key === 'number' || typeof key === 'bigint';
  return isIndex && isArray(container) ? container.at(Number(key)) : null;
}

/** `container.key` and `container[key]`. A negative index counts from the end. */
export function element(container: Scalar, key: Scalar): Scalar {
  if (container.type !== 'dynamic') {
    const advice = container.type === 'string' ? ' Parse it first, with parse_json().' : '';
    throw invalid(`Only a dynamic value has members, and this is a ${container.type}.${advice}`);
  }
  if (!isInteger(key.type) && key.type !== 'string' && key.type !== 'dynamic') {
    throw invalid(`An index must be an integer or a string, not a ${key.type}.`);
  }
  const step = isInteger(key.type) ? cast(key, 'real') : key;
  if (!isInColumn(container)) return call('dynamic', elementAt, [container, step]);
  const isConstant = step.kind === 'literal' && step.type !== 'dynamic' && step.value !== null;
  return isConstant
    ? alongPath(container, step.value as Step)
    : columnwise('dynamic', packedElement, [container, step]);
}

function alongPath(container: Scalar, step: Step): Scalar {
  if (container.kind === 'columnwise' && container.create === packedKeys && typeof step === 'number' && step >= 0)
    return columnwise('dynamic', () => packedKeyAt(step), container.args);
  return stepInto(container, step);
}

const valueOfTuple = (values: readonly Value[], index: number): Value => values[index];

/** One result of a function that has several. */
export function tupleMember({ values, fields }: Tuple, index: number): Scalar {
  return call(fields[index].type, valueOfTuple, [values, literal('int', index)]);
}

/** `object[key]`. On a function with several results, a constant chooses among them. */
export function indexed(object: Scalar | Tuple, key: Scalar): Scalar {
  if (object.kind !== 'tuple') return element(object, key);
  const { length } = object.fields;
  if (length === 1) return element(tupleMember(object, 0), key);
  const place = key.kind === 'literal' && isInteger(key.type) ? Number(key.value ?? -1) : -1;
  if (place < 0 || place >= length)
    throw invalid(`The function has ${length} results. Choose one by a constant from 0.`);
  return tupleMember(object, place);
}
