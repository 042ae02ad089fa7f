import { createHash } from 'node:crypto';
import { EdgehouseError } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import type { Value } from '../../../values/value.js';
import { call, type Scalar } from '../../plan/scalar.js';
import { type FunctionRecord, scalar, special } from '../record.js';
import { argumentsAs } from '../signature.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { xxhash64 } from './xxhash.js';

/** What Kusto gives for a null of any type, and for the empty text. It is not the XXH64 of no bytes. */
const HASH_OF_NOTHING = 0x747ae40250d1f50bn;
const MAX_COMBINED = 64;

function written(length: number, write: (bytes: Buffer) => unknown): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  write(bytes);
  return bytes;
}

const bytesOfLong = (value: Value): Buffer => written(8, (bytes) => bytes.writeBigInt64LE(value as bigint));

/** The bytes that Kusto hashes: each value as .NET holds it, but for a text, which is UTF-8. */
const encoders: Partial<Record<ScalarType, (value: Value) => Buffer>> = {
  string: (value) => Buffer.from(value as string),
  long: bytesOfLong,
  datetime: bytesOfLong,
  timespan: bytesOfLong,
  int: (value) => written(4, (bytes) => bytes.writeInt32LE(value as number)),
  real: (value) => written(8, (bytes) => bytes.writeDoubleLE(value as number)),
  bool: (value) => Buffer.of(Number(value)),
  guid(value) {
    const bytes = Buffer.from((value as string).replaceAll('-', ''), 'hex');
    bytes.subarray(0, 4).swap32();
    bytes.subarray(4, 8).swap16();
    return bytes;
  },
};

export function unsignedHash(value: string | bigint): bigint {
  return xxhash64(typeof value === 'string' ? Buffer.from(value) : bytesOfLong(value));
}

const signed = (value: bigint): bigint => BigInt.asIntN(64, value);

function hashOf(value: Scalar, site: CallSite): Scalar {
  const encode = encoders[value.type];
  if (!encode) {
    const reason = `${site.name}() of the type ${value.type} is not supported. Convert it with tolong() or tostring().`;
    throw new EdgehouseError('unsupported', reason);
  }
  const run = (each: Value): bigint =>
    each === null || each === '' ? HASH_OF_NOTHING : signed(xxhash64(encode(each)));
  return call('long', { run, acceptsNulls: true }, [value]);
}

function remainder(hash: bigint, modulus: bigint): bigint | null {
  return modulus > 0n ? BigInt.asUintN(64, hash) % modulus : null;
}

function bindHash(site: CallSite): Scalar {
  const [, modulus] = argumentsAs(site, ['any', 'long?']);
  const hash = hashOf(site.args[0], site);
  return modulus ? call('long', remainder, [hash, modulus]) : hash;
}

/** Jenkins's one-at-a-time hash of the numbers' bytes, in a signed state of 64 bits, as LaurieRhodes/gokql found Kusto's to be. */
function combine(...hashes: bigint[]): bigint {
  let state = 0n;
  for (const hash of hashes) {
    for (const byte of bytesOfLong(hash)) {
      state = signed((state + BigInt(byte)) * 1025n);
      state ^= state >> 6n;
    }
  }
  state = signed(state * 9n);
  return signed((state ^ (state >> 11n)) * 32_769n);
}

function bindHashMany(site: CallSite): Scalar {
  expectArgumentCount(site, 1, MAX_COMBINED);
  const hashes = site.args.map((value) => hashOf(value, site));
  return hashes.length === 1 ? hashes[0] : call('long', combine, hashes);
}

function bindHashCombine(site: CallSite): Scalar {
  expectArgumentCount(site, 2, MAX_COMBINED);
  return call(
    'long',
    combine,
    argumentsAs(
      site,
      site.args.map(() => 'long'),
    ),
  );
}

function digest(algorithm: string, title: string, startForPump: string): FunctionRecord {
  return scalar({
    name: `hash_${algorithm}`,
    usage: 'value',
    doc: `The ${title} hash of the value as text, in hexadecimal. The empty text gives itself.`,
    examples: [[`substring(hash_${algorithm}("pump"), 0, 8)`, startForPump]],
    params: ['text'],
    returns: 'string',
    run: (text) => text && createHash(algorithm).update(text).digest('hex'),
  });
}

export const hashFunctions: FunctionRecord[] = [
  special({
    name: 'hash',
    aliases: ['hash_xxhash64'],
    usage: 'value [, modulus]',
    doc: 'The XXH64 hash of a value. Nulls and the empty text share one hash. With a modulus, it is from 0 to one less than that.',
    differs: 'A decimal is refused, since Kusto does not publish which of its bytes it hashes.',
    examples: [['hash("World", 100)', 51]],
    bind: bindHash,
  }),
  special({
    name: 'hash_combine',
    usage: 'hash, hash, ...',
    doc: 'One hash of several, which depends on their order.',
    differs: 'A null among them gives null.',
    examples: [['hash_combine(hash("a"), hash(7)) == hash_many("a", 7)', true]],
    bind: bindHashCombine,
  }),
  special({
    name: 'hash_many',
    usage: 'value, ...',
    doc: 'The `hash_combine` of the hashes of the values.',
    examples: [['hash_many("a", "bc") == hash_many("ab", "c")', false]],
    bind: bindHashMany,
  }),
  digest('md5', 'MD5', 'cf82720d'),
  digest('sha1', 'SHA-1', '94c8197e'),
  digest('sha256', 'SHA-256', '0b203c46'),
];
