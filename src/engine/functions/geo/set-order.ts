// Kusto gathers some lists of cells in a C++ hash set, and gives them in the order that GNU's library keeps it. Its
// reference promises no order, but a script that takes an item by its place gets the same cell here.
const MULTIPLIER = 0xc6a4a7935bd1e995n;
const SEED = 0xc70f6907n;

const times = (value: bigint): bigint => BigInt.asUintN(64, value * MULTIPLIER);
const shifted = (value: bigint): bigint => value ^ (value >> 47n);

/** MurmurHash64A of a token of up to 16 characters. */
function hashOf(token: string): bigint {
  const bytes = Buffer.alloc(16);
  bytes.write(token, 'latin1');
  let hash = SEED ^ times(BigInt(token.length));
  for (let offset = 0; offset < token.length; offset += 8) {
    const word = bytes.readBigUInt64LE(offset);
    hash = times(hash ^ (offset + 8 <= token.length ? times(shifted(times(word))) : word));
  }
  return shifted(times(shifted(hash)));
}

function primeFrom(least: number): number {
  for (let divisor = 2; divisor * divisor <= least; divisor++) if (least % divisor === 0) return primeFrom(least + 1);
  return Math.max(2, least);
}

/** Each token once. The newest bucket comes first, and within a bucket the newest token. */
export function inSetOrder(tokens: readonly string[]): string[] {
  const bucketCount = BigInt(primeFrom(tokens.length));
  const buckets = new Map<bigint, string[]>();
  for (const token of new Set(tokens)) {
    const bucket = hashOf(token) % bucketCount;
    buckets.set(bucket, [...(buckets.get(bucket) ?? []), token]);
  }
  return [...buckets.values()].flat().reverse();
}
