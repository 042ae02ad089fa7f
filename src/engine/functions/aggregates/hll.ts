// `hll` gives a distinct count's state as a value, which can be stored and merged later. The value has Kusto's shape:
// [[most hashes, register bits], [hashes], [registers]]. A sketch lists its hashes, and is exact, until they are too many.

import { invalid, unsupported } from '../../../core/errors.js';
import { type Dynamic, isArray, type Value } from '../../../values/value.js';
import { call, type Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { aggregate, type FunctionRecord, scalar } from '../record.js';
import { unsignedHash } from '../text/hashes.js';
import { conditional, resultName } from './conditional.js';
import { folding } from './fold.js';
import { estimate, mergeRegisters, RANK_BITS, REGISTER_BITS, registerBitsOf } from './hyperloglog.js';
import { mergingSketches } from './sketch-merge.js';

const DEFAULT_BITS = 14;
const BYTES_PER_HASH = 48;

interface Sketch {
  /** There are 2 to this power of registers. */
  bits: number;
  /** Signed 64-bit hashes while they are few, and registers from then on. */
  seen: Set<bigint> | Uint8Array;
}

const emptySketch = (bits = DEFAULT_BITS): Sketch => ({ bits, seen: new Set() });
const mostHashes = (bits: number): number => (bits > DEFAULT_BITS ? 8192 : 1024);
const isEmpty = ({ seen }: Sketch): boolean => seen instanceof Set && seen.size === 0;
const bytesOf = ({ seen }: Sketch): number => (seen instanceof Set ? seen.size * BYTES_PER_HASH : seen.length);

/** Stored sketches hold registers, so the use of a hash's bits must never change. */
function observeHash(registers: Uint8Array, hash: bigint): void {
  const register = Number(hash >> 32n) & (registers.length - 1);
  registers[register] = Math.max(registers[register], Math.clz32(Number(BigInt.asUintN(RANK_BITS, hash))) + 1);
}

function toRegisters(sketch: Sketch): Uint8Array {
  if (!(sketch.seen instanceof Set)) return sketch.seen;
  const registers = new Uint8Array(1 << sketch.bits);
  for (const hash of sketch.seen) observeHash(registers, hash);
  sketch.seen = registers;
  return registers;
}

/** Gives the bytes by which the sketch grew. */
function addHash(sketch: Sketch, hash: bigint): number {
  const before = bytesOf(sketch);
  if (!(sketch.seen instanceof Set)) observeHash(sketch.seen, hash);
  else if (sketch.seen.add(hash).size > mostHashes(sketch.bits)) toRegisters(sketch);
  return bytesOf(sketch) - before;
}

/** Gives the bytes by which the sketch grew, and leaves the other as it is. */
function mergeSketch(sketch: Sketch, other: Sketch): number {
  if (isEmpty(sketch)) sketch.bits = other.bits;
  if (sketch.bits !== other.bits && !isEmpty(other))
    throw invalid('Results of hll() with different accuracies cannot be merged.');
  const before = bytesOf(sketch);
  if (other.seen instanceof Set) for (const hash of other.seen) addHash(sketch, hash);
  else mergeRegisters(toRegisters(sketch), other.seen);
  return bytesOf(sketch) - before;
}

/** Where a view's accuracy has been altered, the lower one holds. */
function mergeStates(sketch: Sketch, later: Sketch): number {
  const bits = Math.min(sketch.bits, later.bits);
  for (const each of [sketch, later]) {
    if (each.bits > bits && !(each.seen instanceof Set))
      each.seen = mergeRegisters(new Uint8Array(1 << bits), each.seen);
    each.bits = bits;
  }
  return mergeSketch(sketch, later);
}

function writeSketch({ bits, seen }: Sketch): Dynamic {
  const header = [BigInt(mostHashes(bits)), BigInt(bits)];
  return seen instanceof Set
    ? [header, [...seen].map(String), []]
    : [header, [], [Buffer.from(seen).toString('base64')]];
}

/** Nothing for a value that is no sketch. */
function readSketch(value: Value): Sketch | undefined {
  if (!isArray(value) || value.length !== 3 || !value.every(isArray)) return undefined;
  const [header, hashes, registers] = value;
  const bits = REGISTER_BITS.find((known) => BigInt(known) === header[1]);
  if (!bits) return undefined;
  if (registers.length > 1) throw unsupported('An hll() result of many values that was made by Kusto');
  if (registers.length === 1) {
    const seen = new Uint8Array(Buffer.from(String(registers[0]), 'base64'));
    return seen.length === 1 << bits && seen.every((rank) => rank <= RANK_BITS + 1) ? { bits, seen } : undefined;
  }
  const sketch = emptySketch(bits);
  for (const hash of hashes) {
    if (typeof hash !== 'string' || !/^-?\d{1,19}$/.test(hash)) return undefined;
    addHash(sketch, BigInt(hash));
  }
  return sketch;
}

/** Integers and times are hashed as 8 bytes, as in Kusto, and all else as text. */
function hashed(value: Scalar): Scalar {
  if (['int', 'long', 'datetime', 'timespan'].includes(value.type))
    return call('long', signedHash, [cast(value, 'long')]);
  const hashText = (known: Value, text: string): bigint | null => (known === null ? null : signedHash(text));
  return call('long', hashText, [value, cast(value, 'string')]);
}

function signedHash(value: string | bigint): bigint {
  return BigInt.asIntN(64, unsignedHash(value));
}

const SAMPLE = 'datatable(x:long, site:string)[3, "a", 1, "a", 3, "b", long(null), "b"]';

const hll = aggregate({
  name: 'hll',
  usage: 'value [, accuracy]',
  doc: 'A sketch of the distinct values, for `hll_merge` and `dcount_hll`. It is exact up to 1,024 values.',
  differs:
    "A sketch of more than 1,024 values cannot be exchanged with Kusto, and its estimate is not the same as Kusto's.",
  examples: [[`${SAMPLE} | summarize h = hll(x) | project dcount_hll(h)`, 2]],
  inViews: true,
  bind(site) {
    const bits = registerBitsOf(site);
    return folding({
      args: [hashed(site.args[0])],
      outputs: [{ name: resultName(site), type: 'dynamic' }],
      ignoresRepeats: true,
      start: () => emptySketch(bits),
      add: (sketch, hash) => (hash === null ? 0 : addHash(sketch, hash as bigint)),
      merge: mergeStates,
      finish: (sketch) => [writeSketch(sketch)],
    });
  },
});

export const hllFunctions: FunctionRecord[] = [
  hll,
  conditional(hll, {
    name: 'hll_if',
    usage: 'value, condition [, accuracy]',
    examples: [[`${SAMPLE} | summarize h = hll_if(x, site == "b") | project dcount_hll(h)`, 1]],
  }),
  aggregate({
    name: 'hll_merge',
    usage: 'sketch ...',
    doc: "One sketch from several of the same accuracy: those of a group's rows or, with several arguments, of one row.",
    examples: [
      [`${SAMPLE} | summarize h = hll(x) by site | summarize dcount_hll(hll_merge(h))`, 2],
      [`${SAMPLE} | summarize a = hll(x), b = hll(x + 2) | project dcount_hll(hll_merge(a, b))`, 3],
    ],
    ...mergingSketches({ empty: emptySketch, read: readSketch, merge: mergeSketch, write: writeSketch }),
  }),
  scalar({
    name: 'dcount_hll',
    usage: 'sketch',
    doc: 'The number of distinct values in a result of `hll`, or null for anything else.',
    examples: [['range x from 1 to 500 step 1 | summarize h = hll(x % 300) | project dcount_hll(h)', 300]],
    params: ['dynamic'],
    returns: 'long',
    run(value) {
      const seen = readSketch(value)?.seen;
      return seen && BigInt(seen instanceof Set ? seen.size : estimate(seen));
    },
  }),
];
