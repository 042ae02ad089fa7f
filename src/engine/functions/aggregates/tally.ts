import type { Decimal } from '../../../values/decimal.js';
import { compareCoded } from '../../../values/order.js';
import { heapBytesOf } from '../../../values/tree-budget.js';
import type { Packing } from '../../plan/aggregate.js';

export type Ranked = boolean | number | bigint | string | Decimal;

/** Values and their weights. The first `settled` are ascending and distinct, and the rest as they came. */
export interface Tally {
  values: Ranked[];
  weights: number[];
  settled: number;
}

const LEAST_UNSETTLED = 256;

export function emptyTally(): Tally {
  return { values: [], weights: [], settled: 0 };
}

function compare(left: Ranked, right: Ranked): number {
  if (typeof left === 'string' || typeof left === 'object') return compareCoded(left, right as string | Decimal);
  return left < right ? -1 : Number(left > right);
}

function bytesOf(value: Ranked): number {
  return typeof value === 'number' ? 16 : 16 + heapBytesOf(value);
}

/** A typed array sorts several times faster than a comparison function does. */
function sorted(values: Ranked[]): ArrayLike<Ranked> {
  // In a view whose column has widened, reals follow longs.
  if (typeof values[0] !== typeof values.at(-1)) return values.sort(compare);
  if (typeof values[0] === 'number') return new Float64Array(values as number[]).sort();
  return typeof values[0] === 'bigint' ? new BigInt64Array(values as bigint[]).sort() : values.sort(compare);
}

/** The values that are not settled, in ascending order. */
function sortedArrivals({ values, weights, settled }: Tally): [values: ArrayLike<Ranked>, weights: number[]] {
  const [arrivals, arrivalWeights] = [values.slice(settled), weights.slice(settled)];
  if (arrivalWeights.every((weight) => weight === 1)) return [sorted(arrivals), arrivalWeights];
  const order = [...arrivals.keys()].sort((left, right) => compare(arrivals[left], arrivals[right]));
  return [order.map((index) => arrivals[index]), order.map((index) => arrivalWeights[index])];
}

/** Visits every value in ascending order, and leaves the tally as it is. */
function forEachAscending(tally: Tally, visit: (value: Ranked, weight: number) => void): void {
  const { values, weights, settled } = tally;
  const [arrivals, arrivalWeights] = sortedArrivals(tally);
  let next = 0;
  for (let index = 0; index < arrivals.length; index++) {
    const arrival = arrivals[index];
    for (; next < settled && compare(values[next], arrival) <= 0; next++) visit(values[next], weights[next]);
    visit(arrival, arrivalWeights[index]);
  }
  for (; next < settled; next++) visit(values[next], weights[next]);
}

/** Merges equal values, and gives the bytes that this frees. */
export function settle(tally: Tally): number {
  const { values, weights } = emptyTally();
  let freed = 0;
  forEachAscending(tally, (value, weight) => {
    const last = values.length - 1;
    if (last >= 0 && compare(values[last], value) === 0) {
      weights[last] += weight;
      freed += bytesOf(value);
    } else {
      values.push(value);
      weights.push(weight);
    }
  });
  Object.assign(tally, { values, weights, settled: values.length });
  return freed;
}

/** Gives the bytes by which the tally grew. It holds about twice its distinct values at most. */
export function addToTally(tally: Tally, value: Ranked, weight: number): number {
  if (tally.values.length === 0) {
    // A `push` would reserve room for 17, and many groups never get a second value.
    tally.values = [value];
    tally.weights = [weight];
    return bytesOf(value);
  }
  tally.weights.push(weight);
  const isFull = tally.values.push(value) >= 2 * tally.settled + LEAST_UNSETTLED;
  return bytesOf(value) - (isFull ? settle(tally) : 0);
}

/** Gives the bytes by which the tally grew. */
export function mergeTally(tally: Tally, { values, weights }: Tally): number {
  return values.reduce((bytes: number, value, index) => bytes + addToTally(tally, value, weights[index]), 0);
}

/** The values and, unless they are all one, the weights. Reals may have been longs when they were packed. */
export function tallyPacking(isReal: boolean): Packing<Tally> {
  return {
    pack: ({ values, weights }) => (weights.every((weight) => weight === 1) ? [values] : [values, weights]),
    unpack(packed) {
      const [values, weights = values.map(() => 1)] = packed as [Ranked[], number[]?];
      return { values: isReal ? values.map(Number) : values, weights, settled: 0 };
    },
  };
}

/** By nearest rank, and null when the tally is empty. */
export function valuesAtPercents(tally: Tally, percents: readonly number[]): (Ranked | null)[] {
  if (tally.values.length === 1) return percents.map(() => tally.values[0]);
  const total = tally.weights.reduce((sum, weight) => sum + weight, 0);
  // A percent such as 99.9 is not a double, and its error must not push the rank up by one.
  const ranks = percents.map((percent) => ((percent * total) / 100) * (1 - 4 * Number.EPSILON));
  const found: (Ranked | null)[] = percents.map(() => null);
  const waiting = [...ranks.keys()].sort((left, right) => ranks[right] - ranks[left]);
  let reached = 0;
  forEachAscending(tally, (value, weight) => {
    reached += weight;
    for (let last = waiting.length - 1; last >= 0 && ranks[waiting[last]] <= reached; last--) {
      found[waiting[last]] = value;
      waiting.pop();
    }
  });
  return found;
}
