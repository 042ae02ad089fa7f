import { invalid } from '../../../core/errors.js';
import { type Path, valueAtPath, withoutPath } from '../../../formats/path.js';
import { type Bag, type Dynamic, isArray, isBag } from '../../../values/value.js';
import { packedKeys } from '../packed/containers.js';
import { type FunctionRecord, scalar } from '../record.js';
import { parseJsonPath } from '../text/json-path.js';
import { bounded } from './bounds.js';

/** A key of the bag itself, or a JSONPath to one further in. */
function pathOfKey(key: string): readonly string[] {
  const path: Path = (key !== '$' && parseJsonPath(key)) || [key];
  if (path.every((step) => typeof step === 'string')) return path;
  throw invalid(`The path ${key} has an array index. The bag functions take only keys.`);
}

function hasKey(bag: Dynamic, key: string): boolean {
  const path = pathOfKey(key);
  const parent = valueAtPath(bag, path.slice(0, -1));
  return isBag(parent) && parent.has(path[path.length - 1]);
}

/** Makes the bags on the way that are missing. */
function withKey(bag: Dynamic | undefined, [key, ...rest]: readonly string[], value: Dynamic): Bag {
  const copy = new Map(isBag(bag) ? bag : []);
  return copy.set(key, rest.length === 0 ? value : withKey(copy.get(key), rest, value));
}

function removeKeys(bag: Dynamic, keys: Dynamic): Dynamic {
  if (!isBag(bag) || !isArray(keys)) return null;
  const rest = new Map(bag);
  for (const key of keys) {
    if (typeof key !== 'string') continue;
    const [first, ...inner] = pathOfKey(key);
    if (inner.length === 0) rest.delete(first);
    else if (rest.has(first)) rest.set(first, withoutPath(rest.get(first) ?? null, inner));
  }
  return rest;
}

function merge(...values: Dynamic[]): Dynamic {
  const bags = values.filter(isBag);
  if (bags.length === 0) return null;
  const merged = new Map<string, Dynamic>();
  for (const bag of bags) for (const [key, item] of bag) if (!merged.has(key)) merged.set(key, item);
  return bounded(merged);
}

function zipBag(keys: Dynamic, values: Dynamic): Dynamic {
  if (!isArray(keys)) return null;
  const items = isArray(values) ? values : [];
  const bag = new Map<string, Dynamic>();
  for (const [index, key] of keys.entries()) if (typeof key === 'string') bag.set(key, items[index] ?? null);
  return bag;
}

export const bagFunctions: FunctionRecord[] = [
  scalar({
    name: 'bag_keys',
    usage: 'bag',
    doc: 'The keys of a bag, or null for what is not one.',
    examples: [['bag_keys(dynamic({"a": 1, "b": {"c": 2}}))', ['a', 'b']]],
    params: ['dynamic'],
    returns: 'dynamic',
    packed: packedKeys,
    run: (bag) => (isBag(bag) ? [...bag.keys()] : null),
  }),
  scalar({
    name: 'bag_has_key',
    usage: 'bag, key | path',
    doc: 'Whether a bag has a key, even one whose value is null.',
    examples: [['bag_has_key(dynamic({"a": {"b": null}}), "$.a.b")', true]],
    params: ['dynamic', 'string'],
    returns: 'bool',
    acceptsNulls: true,
    run: hasKey,
  }),
  scalar({
    name: 'bag_set_key',
    usage: 'bag, key | path, value',
    doc: 'The bag with a key set, or null for what is not a bag.',
    examples: [['bag_set_key(dynamic({"a": 1}), "$.b.c", 2)', { a: 1, b: { c: 2 } }]],
    params: ['dynamic', 'string', 'any'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: (bag, key, value) => (isBag(bag) ? bounded(withKey(bag, pathOfKey(key), value)) : null),
  }),
  scalar({
    name: 'bag_remove_keys',
    usage: 'bag, keys',
    doc: 'The bag without the keys, or paths, in an array.',
    examples: [['bag_remove_keys(dynamic({"a": 1, "b": {"c": 2}}), dynamic(["a", "$.b.c"]))', { b: {} }]],
    params: ['dynamic', 'dynamic'],
    returns: 'dynamic',
    run: removeKeys,
  }),
  scalar({
    name: 'bag_merge',
    usage: 'bag, bag ...',
    doc: 'The keys of all the bags. A key keeps its first value.',
    examples: [['bag_merge(dynamic({"a": 1}), dynamic({"a": 2, "b": 3}))', { a: 1, b: 3 }]],
    params: ['dynamic', 'dynamic', 'dynamic...'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: merge,
  }),
  scalar({
    name: 'bag_zip',
    usage: 'keys, values',
    doc: 'A bag from an array of keys and an array of values. A key that is not a string is left out.',
    examples: [['bag_zip(dynamic(["a", "b"]), dynamic([1]))', { a: 1, b: null }]],
    params: ['dynamic', 'dynamic'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: zipBag,
  }),
];
