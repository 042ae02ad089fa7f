// A t-digest (Dunning and Ertl, 2019) is a tally of bounded size. When it has too many distinct values, neighbours are
// replaced by their mean: many in the middle, and few at either end, where percentiles have to be precise.
import { invalid, unsupported } from '../../../core/errors.js';
import { type Dynamic, isArray, type Value } from '../../../values/value.js';
import { addToTally, emptyTally, settle, type Tally } from './tally.js';

export const DIGESTED_TYPES = ['long', 'real', 'datetime', 'timespan'] as const;

const MOST_VALUES = 1024;
/** About how many values are left by compressing. */
const CENTROIDS = 400;

type Centroid = number | bigint;

export interface Digest {
  type: (typeof DIGESTED_TYPES)[number];
  readonly tally: Tally;
}

export function emptyDigest(type: Digest['type'] = 'real'): Digest {
  return { type, tally: emptyTally() };
}

function moved(from: Centroid, to: Centroid, share: number): Centroid {
  if (typeof from === 'number') return from * (1 - share) + Number(to) * share;
  return from + BigInt(Math.round(Number(BigInt(to) - from) * share));
}

/** The least and greatest values stay as they are. The tally must be settled. */
function compress(tally: Tally): void {
  const total = tally.weights.reduce((sum, weight) => sum + weight, 0);
  const scale = (rank: number): number => (CENTROIDS / Math.PI) * Math.asin(Math.min(1, (2 * rank) / total - 1));
  const values: Centroid[] = [];
  const weights: number[] = [];
  let reached = 0;
  let start = 0;
  for (const [index, value] of (tally.values as Centroid[]).entries()) {
    const weight = tally.weights[index];
    const last = values.length - 1;
    if (index > 1 && index < tally.values.length - 1 && scale(reached + weight) - start <= 1) {
      weights[last] += weight;
      values[last] = moved(values[last], value, weight / weights[last]);
    } else {
      values.push(value);
      weights.push(weight);
      start = scale(reached);
    }
    reached += weight;
  }
  Object.assign(tally, { values, weights, settled: values.length });
}

const bytesOf = ({ type, tally }: Digest): number => tally.values.length * (type === 'real' ? 16 : 40);

/** Gives the bytes by which the digest grew. */
export function addToDigest(digest: Digest, value: Centroid, weight: number): number {
  const before = bytesOf(digest);
  addToTally(digest.tally, value, weight);
  if (digest.tally.settled > MOST_VALUES) compress(digest.tally);
  return bytesOf(digest) - before;
}

/** Gives the bytes by which the digest grew, and leaves the other as it is. */
export function mergeDigest(digest: Digest, { type, tally: { values, weights } }: Digest): number {
  if (values.length === 0) return 0;
  if (digest.tally.values.length === 0) digest.type = type;
  if (digest.type !== type)
    throw invalid(`A tdigest() of the type ${type} cannot be merged with one of ${digest.type}.`);
  return weights.reduce((bytes, weight, index) => bytes + addToDigest(digest, values[index] as Centroid, weight), 0);
}

/** `[[type], [values], [weights]]`, with integers and times as longs so that it can pass through JSON. */
export function writeDigest({ type, tally: held }: Digest): Dynamic {
  // Settling replaces the arrays, so the digest itself is not disturbed.
  const tally = { ...held };
  settle(tally);
  if (tally.settled > MOST_VALUES) compress(tally);
  return [[type], tally.values as Centroid[], tally.weights.map(BigInt)];
}

/** Nothing for a value that is no digest. */
export function readDigest(value: Value): Digest | undefined {
  if (!isArray(value) || value.length !== 3 || !value.every(isArray)) return undefined;
  const [header, items, counts] = value;
  if (items.length !== counts.length || !counts.every((count) => typeof count === 'bigint' && count > 0n))
    return undefined;
  if (typeof header[0] === 'bigint' && header.length === 1)
    throw unsupported('A tdigest() result that was made by Kusto');
  const type = DIGESTED_TYPES.find((known) => known === header[0]);
  const values = type === 'real' ? items.map((item) => (typeof item === 'bigint' ? Number(item) : item)) : [...items];
  if (!type || values.some((item) => typeof item !== (type === 'real' ? 'number' : 'bigint'))) return undefined;
  return { type, tally: { values: values as Centroid[], weights: counts.map(Number), settled: 0 } };
}
