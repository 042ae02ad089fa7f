import { compareText } from '../../../values/order.js';
import { type Dynamic, isArray, Tagged } from '../../../values/value.js';
import { spend } from '../../plan/call-time.js';
import { call, literal } from '../../plan/scalar.js';
import { type FunctionRecord, special, type Tuple } from '../record.js';
import { argumentsAs } from '../signature.js';
import type { CallSite } from '../site.js';

const Rank = { number: 0, string: 1, guid: 2, other: 3, null: 4 } as const;

interface SortKey {
  readonly index: number;
  readonly rank: number;
  readonly value: number | bigint | string;
}

function sortKey(item: Dynamic, index: number): SortKey {
  if (item === null) return { index, rank: Rank.null, value: 0 };
  if (typeof item === 'string') return { index, rank: Rank.string, value: item };
  if (item instanceof Tagged) {
    const value = typeof item.value === 'object' ? item.value.toNumber() : item.value;
    return { index, rank: item.type === 'guid' ? Rank.guid : Rank.number, value };
  }
  if (typeof item === 'object' || Number.isNaN(item)) return { index, rank: Rank.other, value: 0 };
  return { index, rank: Rank.number, value: typeof item === 'boolean' ? Number(item) : item };
}

function compareValues(left: SortKey['value'], right: SortKey['value']): number {
  spend();
  if (typeof left === 'string' || typeof right === 'string') return compareText(String(left), String(right));
  return Number(left > right) - Number(left < right);
}

/** The kinds of element keep their order in both directions. */
function sortTogether(direction: number, nullsLast: boolean | null, ...arrays: Dynamic[]): Dynamic[] {
  const [first] = arrays;
  if (!isArray(first)) return arrays.map(() => null);
  const rankOf = ({ rank }: SortKey): number => (rank === Rank.null && nullsLast === false ? -1 : rank);
  const keys = first
    .map(sortKey)
    .sort((left, right) => rankOf(left) - rankOf(right) || direction * compareValues(left.value, right.value));
  return arrays.map((array) =>
    isArray(array) && array.length === keys.length ? keys.map(({ index }) => array[index]) : null,
  );
}

function bindSort(site: CallSite, direction: number): Tuple {
  const last = site.args.at(-1);
  const nullsLast = last?.type === 'bool' ? last : undefined;
  const arrays = argumentsAs({ ...site, args: nullsLast ? site.args.slice(0, -1) : site.args }, [
    'dynamic',
    'dynamic...',
  ]);
  const args = [literal('int', direction), nullsLast ?? literal('bool', true), ...arrays];
  return {
    kind: 'tuple',
    values: call('dynamic', { run: sortTogether, acceptsNulls: true }, args),
    fields: arrays.map((_, index) => ({ name: `${site.argNames[index] ?? `array${index}`}_sorted`, type: 'dynamic' })),
  };
}

function sortFunction(name: string, direction: number, order: string, sorted: unknown): FunctionRecord {
  return special({
    name,
    usage: 'array ... [, nullsLast]',
    doc:
      `Sorts the first array ${order}: numbers and times, then strings, then guids, then the rest. ` +
      'Each further array is put in the same order, and is one more result.',
    examples: [[`${name}(dynamic([2, null, 10, 1.5]))`, sorted]],
    bind: (site) => bindSort(site, direction),
  });
}

export const sortingFunctions: FunctionRecord[] = [
  sortFunction('array_sort_asc', 1, 'upward', [1.5, 2, 10, null]),
  sortFunction('array_sort_desc', -1, 'downward', [10, 2, 1.5, null]),
];
