import { invalid } from '../../../core/errors.js';
import type { SetKey } from '../collections/set-key.js';
import { argumentsAs } from '../signature.js';
import { type CallSite, constantOf } from '../site.js';

/** By accuracy, as in Kusto. */
export const REGISTER_BITS = [12, 14, 16, 17, 18];
const DEFAULT_ACCURACY = 1;
export const RANK_BITS = 32;
const real = new Float64Array(1);
const realWords = new Int32Array(real.buffer);

/** For a call whose arguments are `value [, accuracy]`. */
export function registerBitsOf(site: CallSite): number {
  const [, accuracy] = argumentsAs(site, ['any', 'integer?']);
  const bits = REGISTER_BITS[accuracy ? Number(constantOf(site, accuracy, 'the accuracy')) : DEFAULT_ACCURACY];
  if (bits === undefined) throw invalid(`The accuracy of ${site.name}() must be from 0 to 4.`);
  return bits;
}

/** MurmurHash3's finaliser. */
export function mix(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

/** Saved views hold registers, and are sorted by it, so this hash must never change. */
export function hashOfKey(key: SetKey, seed: number): number {
  if (typeof key !== 'string') {
    real[0] = Number(key) + 0;
    return mix(mix(seed ^ realWords[0]) ^ realWords[1]);
  }
  let state = seed;
  for (let index = 0; index < key.length; index++) state = mix(state + key.charCodeAt(index));
  return mix(state ^ key.length);
}

/** The number of registers is a power of two. */
export function observe(registers: Uint8Array, key: SetKey): void {
  const register = hashOfKey(key, 0x2545f491) & (registers.length - 1);
  registers[register] = Math.max(registers[register], Math.clz32(hashOfKey(key, 0x68e31da4)) + 1);
}

/** Changes one of the two, and gives it. They differ in length where a view's accuracy was altered: the lower holds. */
export function mergeRegisters(first: Uint8Array, second: Uint8Array): Uint8Array {
  const [merged, other] = first.length <= second.length ? [first, second] : [second, first];
  for (let index = 0; index < other.length; index++) {
    const place = index & (merged.length - 1);
    merged[place] = Math.max(merged[place], other[index]);
  }
  return merged;
}

/** What the empty registers add to the harmonic sum, for the share of them that is empty. */
function emptyTerm(share: number): number {
  let sum = share;
  for (let power = share * share, weight = 1; power > 1e-18 && power < 1; power *= power, weight *= 2) {
    sum += power * weight;
  }
  return sum;
}

/** Ertl's estimator (2017), which needs no table of biases. */
export function estimate(registers: Uint8Array): number {
  const { length } = registers;
  const counts = new Int32Array(RANK_BITS + 2);
  for (const rank of registers) counts[rank]++;
  let sum = length * emptyTerm(counts[0] / length);
  for (let rank = 1; rank < counts.length; rank++) sum += counts[rank] * 2 ** -rank;
  return Math.round((length * length) / (2 * Math.LN2 * sum));
}
