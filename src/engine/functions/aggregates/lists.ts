import { invalid } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import { heapBytesOf } from '../../../values/tree-budget.js';
import { type Dynamic, isArray, isBag } from '../../../values/value.js';
import type { Aggregate } from '../../plan/aggregate.js';
import { type SetKey, setKey } from '../collections/set-key.js';
import { aggregate, type FunctionRecord } from '../record.js';
import { argumentsAs } from '../signature.js';
import { type CallSite, constantOf, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';
import { folding } from './fold.js';

/** The cap of the old spellings `makelist`, `makeset` and `make_dictionary`. */
const OLD_DEFAULT_CAP = 128;
const BYTES_PER_ENTRY = 48;

/** A collection that grows to a cap. */
interface Collector<State> {
  readonly ignoresRepeats?: boolean;
  start(): State;
  /** Gives the bytes by which the state grew. */
  add(state: State, value: Dynamic, cap: number): number;
  merge(state: State, later: State, cap: number): number;
  finish(state: State): Dynamic;
}

function collecting<State>(site: CallSite, prefix: string, collector: Collector<State>): Aggregate {
  const { ignoresRepeats, start, add, merge, finish } = collector;
  const [value, maxSize] = argumentsAs(site, ['any', 'integer?']);
  const defaultCap = ['makelist', 'makeset', 'make_dictionary'].includes(site.name)
    ? OLD_DEFAULT_CAP
    : limits.arrayLength;
  const cap = maxSize ? Number(constantOf(site, maxSize, 'the largest size')) : defaultCap;
  if (cap < 1 || cap > limits.arrayLength) {
    throw invalid(`The largest size of ${site.name}() must be from 1 to ${limits.arrayLength}.`);
  }
  return folding({
    args: [value],
    outputs: [{ name: resultName(site, prefix), type: 'dynamic' }],
    ignoresRepeats,
    start,
    add: (state, item) => add(state, item as Dynamic, cap),
    merge: (state, later) => merge(state, later, cap),
    finish: (state) => [finish(state)],
  });
}

/** An array adds each of its elements. */
function byElement<State>(addOne: Collector<State>['add'], keepsNulls = false): Collector<State>['add'] {
  return (state, value, cap) => {
    if (!isArray(value)) return value !== null || keepsNulls ? addOne(state, value, cap) : 0;
    let bytes = 0;
    for (const item of value) bytes += addOne(state, item, cap);
    return bytes;
  };
}

function append(list: Dynamic[], item: Dynamic, cap: number): number {
  if (list.length >= cap) return 0;
  list.push(item);
  return heapBytesOf(item);
}

/** The first value under a key stays. */
function keepFirst<Key>(entries: Map<Key, Dynamic>, key: Key, item: Dynamic, cap: number): number {
  if (entries.size >= cap || entries.has(key)) return 0;
  entries.set(key, item);
  return BYTES_PER_ENTRY + heapBytesOf(item);
}

function keepFirstOfAll<Key>(entries: Map<Key, Dynamic>, later: Iterable<[Key, Dynamic]>, cap: number): number {
  let bytes = 0;
  for (const [key, item] of later) bytes += keepFirst(entries, key, item, cap);
  return bytes;
}

const list: Collector<Dynamic[]> = {
  start: () => [],
  add: byElement(append),
  merge: byElement(append),
  finish: (items) => items.slice(),
};

const set: Collector<Map<SetKey, Dynamic>> = {
  ignoresRepeats: true,
  start: () => new Map(),
  add: byElement((members, item, cap) => keepFirst(members, setKey(item), item, cap)),
  merge: keepFirstOfAll,
  finish: (members) => [...members.values()],
};

const bag: Collector<Map<string, Dynamic>> = {
  start: () => new Map(),
  add: (entries, value, cap) => (isBag(value) ? keepFirstOfAll(entries, value, cap) : 0),
  merge: keepFirstOfAll,
  finish: (entries) => new Map(entries),
};

const SAMPLE = 'datatable(x:long)[3, 1, long(null), 3]';
const BAGS = 'datatable(b:dynamic)[dynamic({"a": 1}), dynamic({"a": 2, "c": 3})]';

const makeList = aggregate({
  name: 'make_list',
  aliases: ['makelist'],
  usage: 'value [, maxSize]',
  doc: 'An array of the first 1,048,576 values that are not null. An array adds each of its elements.',
  examples: [[`${SAMPLE} | summarize make_list(x)`, [3, 1, 3]]],
  inViews: true,
  bind: (site) => collecting(site, 'list', list),
});

const makeSet = aggregate({
  name: 'make_set',
  aliases: ['makeset'],
  usage: 'value [, maxSize]',
  doc: 'As `make_list`, with each value once.',
  examples: [[`${SAMPLE} | summarize make_set(x)`, [3, 1]]],
  inViews: true,
  bind: (site) => collecting(site, 'set', set),
});

const makeBag = aggregate({
  name: 'make_bag',
  aliases: ['make_dictionary'],
  usage: 'bag [, maxSize]',
  doc: 'Merges bags, up to 1,048,576 keys. A key keeps its first value.',
  examples: [[`${BAGS} | summarize make_bag(b)`, { a: 1, c: 3 }]],
  inViews: true,
  bind(site) {
    argumentsAs(site, ['dynamic', 'integer?']);
    return collecting(site, site.name === 'make_dictionary' ? 'dictionary' : 'bag', bag);
  },
});

export const listAggregates: FunctionRecord[] = [
  makeList,
  conditional(makeList, {
    name: 'make_list_if',
    usage: 'value, condition [, maxSize]',
    examples: [[`${SAMPLE} | summarize make_list_if(x, x > 1)`, [3, 3]]],
  }),
  aggregate({
    name: 'make_list_with_nulls',
    usage: 'value',
    doc: 'As `make_list`, with the nulls.',
    examples: [[`${SAMPLE} | summarize make_list_with_nulls(x)`, [3, 1, null, 3]]],
    bind(site) {
      expectArgumentCount(site, 1);
      return collecting(site, 'list', { ...list, add: byElement(append, true) });
    },
  }),
  makeSet,
  conditional(makeSet, {
    name: 'make_set_if',
    usage: 'value, condition [, maxSize]',
    examples: [[`${SAMPLE} | summarize make_set_if(x, x > 1)`, [3]]],
  }),
  makeBag,
  conditional(makeBag, {
    name: 'make_bag_if',
    usage: 'bag, condition [, maxSize]',
    examples: [[`${BAGS} | summarize make_bag_if(b, b.a > 1)`, { a: 2, c: 3 }]],
  }),
];
