import { dynamicEquals } from '../../../values/dynamic.js';
import { type Dynamic, isArray } from '../../../values/value.js';
import { packedLength } from '../packed/containers.js';
import { type FunctionRecord, scalar } from '../record.js';
import { bounded, checkLength } from './bounds.js';

type Items = readonly Dynamic[];

/** A negative index counts from the end. */
function fromStart(index: number, { length }: Items): number {
  return index < 0 ? length + index : index;
}

function concatenate(...values: Dynamic[]): Dynamic {
  const arrays = values.filter(isArray);
  if (arrays.length === 0) return null;
  checkLength(arrays.reduce((length, array) => length + array.length, 0));
  return bounded(([] as Dynamic[]).concat(...arrays));
}

function indexOf(array: Dynamic, wanted: Dynamic, start = 0, length = -1, occurrence = 1): bigint | null {
  if (!isArray(array) || length < -1 || occurrence < 0) return null;
  const first = Math.max(0, fromStart(start, array));
  const end = length === -1 ? array.length : Math.min(array.length, first + length);
  for (let index = first, found = 0; index < end; index++) {
    if (dynamicEquals(array[index], wanted) && ++found === occurrence) return BigInt(index);
  }
  return -1n;
}

function slice(array: Dynamic, first: number, last: number): Dynamic {
  if (!isArray(array)) return null;
  return array.slice(Math.max(0, fromStart(first, array)), Math.max(0, fromStart(last, array) + 1));
}

function split(array: Dynamic, at: Dynamic): Dynamic {
  const indexes = isArray(at) ? at : [at];
  if (!isArray(array) || indexes.some((index) => typeof index !== 'bigint')) return null;
  const starts = [0, ...indexes.map((index) => Math.max(0, fromStart(Number(index), array)))];
  let length = 0;
  return bounded(
    starts.map((start, part) => {
      const items = array.slice(start, starts[part + 1]);
      length += items.length;
      checkLength(length);
      return items;
    }),
  );
}

function rotateLeft(array: Dynamic, count: number): Dynamic {
  if (!isArray(array)) return null;
  const cut = count % array.length;
  return array.slice(cut).concat(array.slice(0, cut));
}

function shiftLeft(array: Dynamic, count: number | null, fill?: Dynamic): Dynamic {
  if (!isArray(array) || count === null) return null;
  const blank = array.every((item) => typeof item === 'string') ? '' : null;
  const filler = fill === undefined ? blank : fill;
  return bounded(array.map((_, index) => (Object.hasOwn(array, index + count) ? array[index + count] : filler)));
}

function chooseEach(conditions: Dynamic, whenTrue: Dynamic, whenFalse: Dynamic): Dynamic {
  if (!isArray(conditions)) return null;
  return bounded(
    conditions.map((condition, index) => {
      if (typeof condition === 'object' || typeof condition === 'string') return null;
      const source = Number(condition) === 0 ? whenFalse : whenTrue;
      return isArray(source) ? (source[index] ?? null) : source;
    }),
  );
}

function total(array: Dynamic): number | null {
  if (!isArray(array)) return null;
  let sum = 0;
  for (const item of array) {
    if (typeof item !== 'number' && typeof item !== 'bigint') return null;
    sum += Number(item);
  }
  return sum;
}

function zip(...values: Dynamic[]): Dynamic {
  const arrays = values.map((value) => (isArray(value) ? value : []));
  if (!values.some(isArray)) return null;
  const length = Math.max(...arrays.map((array) => array.length));
  return bounded(Array.from({ length }, (_, index) => arrays.map((array) => array[index] ?? null)));
}

export const arrayFunctions: FunctionRecord[] = [
  scalar({
    name: 'array_length',
    aliases: ['arraylength'],
    usage: 'array',
    doc: 'The number of elements, or null for what is not an array.',
    examples: [['array_length(dynamic([7, [8, 9]]))', 2]],
    params: ['dynamic'],
    returns: 'long',
    packed: packedLength,
    run: (array) => (isArray(array) ? BigInt(array.length) : null),
  }),
  scalar({
    name: 'array_concat',
    usage: 'array ...',
    doc: 'The elements of the arrays, one array after another. What is not an array is left out.',
    examples: [['array_concat(dynamic([1]), dynamic(null), dynamic([2, [3]]))', [1, 2, [3]]]],
    params: ['dynamic', 'dynamic...'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: concatenate,
  }),
  scalar({
    name: 'array_index_of',
    usage: 'array, value [, start [, length [, occurrence]]]',
    doc: 'The index of a value, or -1. A negative start counts from the end, and a length of -1 reaches it.',
    examples: [['array_index_of(dynamic([5, 6, 5]), 5, 1)', 2]],
    params: ['dynamic', 'any', 'integer?', 'integer?', 'integer?'],
    returns: 'long',
    run: indexOf,
  }),
  scalar({
    name: 'array_slice',
    usage: 'array, first, last',
    doc: 'The elements from one index to another, both included. A negative index counts from the end.',
    examples: [['array_slice(dynamic([5, 6, 7, 8]), 1, -2)', [6, 7]]],
    params: ['dynamic', 'integer', 'integer'],
    returns: 'dynamic',
    run: slice,
  }),
  scalar({
    name: 'array_split',
    usage: 'array, index | indexes',
    doc: 'Cuts an array before each index. A negative index counts from the end.',
    examples: [['array_split(dynamic([5, 6, 7]), -1)', [[5, 6], [7]]]],
    params: ['dynamic', 'any'],
    returns: 'dynamic',
    run: split,
  }),
  scalar({
    name: 'array_reverse',
    usage: 'array',
    doc: 'The elements from last to first.',
    examples: [['array_reverse(dynamic([5, 6, 7]))', [7, 6, 5]]],
    params: ['dynamic'],
    returns: 'dynamic',
    run: (array) => (isArray(array) ? array.toReversed() : null),
  }),
  scalar({
    name: 'array_rotate_left',
    usage: 'array, count',
    doc: 'Moves elements from the start to the end.',
    examples: [['array_rotate_left(dynamic([5, 6, 7]), 4)', [6, 7, 5]]],
    params: ['dynamic', 'integer'],
    returns: 'dynamic',
    run: rotateLeft,
  }),
  scalar({
    name: 'array_rotate_right',
    usage: 'array, count',
    doc: 'Moves elements from the end to the start.',
    examples: [['array_rotate_right(dynamic([5, 6, 7]), 1)', [7, 5, 6]]],
    params: ['dynamic', 'integer'],
    returns: 'dynamic',
    run: (array, count) => rotateLeft(array, -count),
  }),
  scalar({
    name: 'array_shift_left',
    usage: 'array, count [, fill]',
    doc: 'Drops elements at the start and fills the end, by default with null or, among strings, the empty string.',
    examples: [['array_shift_left(dynamic([5, 6, 7]), 1)', [6, 7, null]]],
    params: ['dynamic', 'integer', 'any?'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: shiftLeft,
  }),
  scalar({
    name: 'array_shift_right',
    usage: 'array, count [, fill]',
    doc: 'Drops elements at the end and fills the start, by default with null or, among strings, the empty string.',
    examples: [['array_shift_right(dynamic([5, 6, 7]), 2, 0)', [0, 0, 5]]],
    params: ['dynamic', 'integer', 'any?'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: (array, count, fill) => shiftLeft(array, count && -count, fill),
  }),
  scalar({
    name: 'array_iff',
    aliases: ['array_iif'],
    usage: 'conditions, then, else',
    doc: '`iff` for each element. The two choices are arrays or single values.',
    examples: [['array_iff(dynamic([true, 0, "x"]), dynamic([5, 6, 7]), -1)', [5, -1, null]]],
    params: ['dynamic', 'any', 'any'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: chooseEach,
  }),
  scalar({
    name: 'array_sum',
    usage: 'array',
    doc: 'The total of the elements, or null if one is not a number.',
    examples: [['array_sum(dynamic([1, 2.5]))', 3.5]],
    params: ['dynamic'],
    returns: 'real',
    run: total,
  }),
  scalar({
    name: 'zip',
    usage: 'array, array ...',
    doc: 'For each index, an array of the elements at that index. Null fills in for the shorter arrays.',
    examples: [['zip(dynamic([1, 2]), dynamic(["a"]))[1]', [2, null]]],
    params: ['dynamic', 'dynamic', 'dynamic...'],
    returns: 'dynamic',
    acceptsNulls: true,
    run: zip,
  }),
];
