import { createHash } from 'node:crypto';
import { EdgehouseError } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import { call, type Scalar } from '../../plan/scalar.js';
import { type FunctionRecord, scalar, special } from '../record.js';
import { argumentsAs } from '../signature.js';
import type { CallSite } from '../site.js';
import { xxhash64 } from './xxhash.js';

/** The types whose bytes Kusto is known to hash as `bytesOf` gives them. */
const HASHED_TYPES: readonly ScalarType[] = ['string', 'long', 'datetime', 'timespan'];

function bytesOf(value: string | bigint): Buffer {
  if (typeof value === 'string') return Buffer.from(value);
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64LE(value);
  return bytes;
}

export function unsignedHash(value: string | bigint): bigint {
  return xxhash64(bytesOf(value));
}

function hash(value: string | bigint, modulus?: bigint): bigint | null {
  const unsigned = unsignedHash(value);
  if (modulus === undefined) return BigInt.asIntN(64, unsigned);
  return modulus > 0n ? unsigned % modulus : null;
}

function bindHash(site: CallSite): Scalar {
  const [, ...modulus] = argumentsAs(site, ['any', 'long?']);
  const [value] = site.args;
  if (HASHED_TYPES.includes(value.type)) return call('long', hash, [value, ...modulus]);
  const reason = `${site.name}() of the type ${value.type} is not supported. Convert it with tolong() or tostring().`;
  throw new EdgehouseError('unsupported', reason);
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
    doc: 'The XXH64 hash of a string, long, datetime or timespan. With a modulus, it is from 0 to one less than that.',
    differs: 'Other types are refused, since Kusto does not publish which of their bytes it hashes.',
    examples: [['hash("", 1000)', 921]],
    bind: bindHash,
  }),
  digest('md5', 'MD5', 'cf82720d'),
  digest('sha1', 'SHA-1', '94c8197e'),
  digest('sha256', 'SHA-256', '0b203c46'),
];
