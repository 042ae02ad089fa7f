import { overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import type { ScalarType } from '../core/types.js';
import { parseDatetime } from './datetime.js';
import { parseGuid } from './guid.js';
import { checkDepth, formatTagged } from './json.js';
import { type Dynamic, isArray, isBag, Tagged, type TaggedType, type Value, type ValueOf } from './value.js';

/** Wraps a value as it is. Unlike `todynamic`, it does not parse a string. */
export function toDynamic(value: Value, type: ScalarType): Dynamic {
  if (value === null) return null;
  switch (type) {
    case 'int':
      return BigInt(value as number);
    case 'datetime':
    case 'timespan':
    case 'guid':
    case 'decimal':
      return new Tagged(type, value as ValueOf[TaggedType]);
    default:
      return value as Dynamic;
  }
}

/** The type of the scalar inside a dynamic, or `dynamic` for null, an array or a bag. */
export function scalarTypeOf(value: Dynamic): ScalarType {
  switch (typeof value) {
    case 'boolean':
      return 'bool';
    case 'bigint':
      return 'long';
    case 'number':
      return 'real';
    case 'string':
      return 'string';
    default:
      return value instanceof Tagged ? value.type : 'dynamic';
  }
}

const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?$/;
const HYPHENATED_GUID = /^\w{8}(?:-\w{4}){3}-\w{12}$/;

/** The type that a query is told. JSON has no datetime or guid, so Kusto takes a string that spells one for one. */
export function apparentTypeOf(value: Dynamic): ScalarType {
  if (typeof value !== 'string') return scalarTypeOf(value);
  if (TIMESTAMP.test(value) && parseDatetime(value) !== null) return 'datetime';
  return HYPHENATED_GUID.test(value) && parseGuid(value) !== null ? 'guid' : 'string';
}

/** The value inside a dynamic, held as `scalarTypeOf` says. */
export function untagged(value: Dynamic): Value {
  return value instanceof Tagged ? value.value : value;
}

/** The name that `gettype` gives. */
export function typeOfDynamic(value: Dynamic): string {
  if (value === null) return 'null';
  if (isArray(value)) return 'array';
  if (isBag(value)) return 'dictionary';
  return typeof value === 'number' ? 'double' : apparentTypeOf(value);
}

/** Longs and reals compare by value, and the order of a bag's keys does not count. */
export function dynamicEquals(left: Dynamic, right: Dynamic): boolean {
  if (left === right) return true;
  if (typeof left === 'string' || typeof right === 'string') return false;
  return dynamicKey(left) === dynamicKey(right);
}

/** A text that two values share exactly when `dynamicEquals` holds. */
export function dynamicKey(value: Dynamic, depth = 0): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'number' && Number.isInteger(value)) return String(BigInt(value));
  if (value === null || typeof value !== 'object') return String(value);
  if (value instanceof Tagged) return `${value.type}(${formatTagged(value)})`;
  checkDepth(depth);
  const parts: string[] = [];
  let length = 0;
  for (const [key, item] of value.entries()) {
    const part = `${typeof key === 'string' ? `${JSON.stringify(key)}:` : ''}${dynamicKey(item, depth + 1)}`;
    parts.push(part);
    length += part.length;
    if (length > limits.stringLength) throw overLimit('The length of a value as text', limits.stringLength);
  }
  return isArray(value) ? `[${parts}]` : `{${parts.sort()}}`;
}

/** For headers and their like. A name that repeats has the list of its values. */
export function bagOfPairs(pairs: Iterable<readonly [name: string, value: string]>): Dynamic {
  const bag = new Map<string, string | string[]>();
  for (const [name, value] of pairs) {
    const earlier = bag.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else bag.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return bag;
}
