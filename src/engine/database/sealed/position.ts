import { type Column, valueAt } from '../../../columns/column.js';
import type { Ticks } from '../../../core/types.js';
import { greater, lesser } from '../../../values/number.js';
import { hashOfKey, mix } from '../../functions/aggregates/hyperloglog.js';

/**
 * Where a group lies in the order of sealed groups: its time key, or zero, above a 32-bit hash of its other keys.
 * Equal keys have equal positions, so all the parts of a group meet when sorted lists are read side by side.
 */
export type Position = bigint;

/** Both ends are included. */
export interface Span {
  readonly low: Position;
  readonly high: Position;
}

export const EVERYWHERE: Span = { low: -(1n << 96n), high: 1n << 96n };

export function spanOfTimes(first: Ticks | undefined, last: Ticks | undefined): Span {
  return {
    low: first === undefined ? EVERYWHERE.low : first << 32n,
    high: last === undefined ? EVERYWHERE.high : ((last + 1n) << 32n) - 1n,
  };
}

export function timeOf(position: Position): Ticks {
  return position >> 32n;
}

/** It is empty, with `low` above `high`, if they do not meet. */
export function overlapOf(first: Span, second: Span): Span {
  return {
    low: greater(first.low, second.low),
    high: lesser(first.high, second.high),
  };
}

export function meet(first: Span, second: Span): boolean {
  return first.low <= second.high && second.low <= first.high;
}

/** The same positions, as spans that ascend and do not meet. */
export function unionOf(spans: readonly Span[]): Span[] {
  const union: Span[] = [];
  for (const { low, high } of spans.toSorted((left, right) => Number(left.low - right.low))) {
    const last = union.at(-1);
    if (low > high) continue;
    if (!last || low > last.high + 1n) union.push({ low, high });
    else if (high > last.high) union[union.length - 1] = { low: last.low, high };
  }
  return union;
}

/** The first index from 0 to `length` that passes a test which, once true, stays true. */
export function firstPassing(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The positions of some rows. */
export class Positions {
  constructor(
    readonly hashes: Int32Array,
    private readonly times: Column | undefined,
  ) {}

  /** Pieces are sorted by this hash, so it must never change. */
  static of(keys: readonly Column[], timeKey: number, count: number): Positions {
    const hashes = new Int32Array(count);
    for (const [index, key] of keys.entries()) {
      if (index === timeKey) continue;
      const hashAt = hasherOf(key);
      for (let row = 0; row < count; row++) hashes[row] = mix(Math.imul(hashes[row], 31) + hashAt(row));
    }
    return new Positions(hashes, keys[timeKey]);
  }

  at(row: number): Position {
    return (((this.times?.values[row] as Ticks | undefined) ?? 0n) << 32n) + BigInt(this.hashes[row] >>> 0);
  }

  /** As for `sort`. It makes no bigint. */
  readonly compare = (left: number, right: number): number => {
    const words = this.times?.words;
    const byTime =
      words && (words[2 * left + 1] - words[2 * right + 1] || (words[2 * left] >>> 0) - (words[2 * right] >>> 0));
    return byTime || (this.hashes[left] >>> 0) - (this.hashes[right] >>> 0);
  };
}

/** A value that an `int` can hold is its own hash, so a key that widens keeps its position. */
function hasherOf(key: Column): (row: number) => number {
  const { layout, values, words } = key;
  if (layout === 'int64') return (row) => mix(words[2 * row + 1] ^ (words[2 * row] >> 31)) ^ words[2 * row];
  if (layout === 'float64') return (row) => hashOfReal(values[row] as number);
  if (layout !== 'coded') return (row) => values[row] as number;
  const byCode = new Map<number, number>();
  return (row) => {
    let hash = byCode.get(words[row]);
    if (hash === undefined) byCode.set(words[row], (hash = hashOfKey(String(valueAt(key, row)), 0)));
    return hash;
  };
}

function hashOfReal(value: number): number {
  return value === (value | 0) || Number.isNaN(value) ? value | 0 : hashOfKey(value, 0);
}
