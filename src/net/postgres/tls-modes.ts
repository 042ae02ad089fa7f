import type { ConnectionOptions } from 'node:tls';
import { invalid } from '../../core/errors.js';
import { readCertificates } from '../tls.js';

/** One way to connect. `false` is plain text. */
export type Encryption = ConnectionOptions | false;

const TLS_PARAMETER = /^(?:ssl(?:mode|rootcert|cert|key)?|uselibpqcompat)=/;
/** What the pg library's own parameter `ssl` stands for. */
const MODE_BY_SSL = new Map([
  ['0', 'disable'],
  ['false', 'disable'],
  ['no-verify', 'require'],
]);

/**
 * Reads a URL's TLS parameters as libpq does, so that a URL which works in psql works here. The pg library takes every
 * mode for `verify-full`, and never tries a second way. Gives the URL without them, and the ways to try, in order.
 */
export function splitTlsModes(url: string): { connectionString: string; encryptions: Encryption[] } {
  const [, address, query = ''] = /^([^?]*)(?:\?(.*))?$/s.exec(url) ?? [];
  const others = query.split('&').filter((parameter) => !TLS_PARAMETER.test(parameter));
  return { connectionString: `${address}?${others.join('&')}`, encryptions: encryptionsOf(new URLSearchParams(query)) };
}

function encryptionsOf(parameters: URLSearchParams): Encryption[] {
  const setting = (name: string): string | undefined =>
    parameters.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
  const [ssl, root] = [parameters.get('ssl'), setting('sslrootcert')];
  const mode =
    parameters.get('sslmode') ||
    (ssl && (MODE_BY_SSL.get(ssl) ?? 'verify-full')) ||
    setting('sslmode') ||
    (root ? 'verify-full' : 'prefer');
  if (mode === 'disable') return [false];
  const usesPublicRoots = root === undefined || root === 'system';
  // Anyone can get a public certificate for some name, so only a check of the name gives it a meaning.
  if (mode !== 'verify-full' && (root === 'system' || (mode === 'verify-ca' && usesPublicRoots)))
    throw invalid(`sslmode=${mode} needs a file as sslrootcert. For a public authority, use sslmode=verify-full.`);
  const files = { ca: usesPublicRoots ? undefined : root, cert: setting('sslcert'), key: setting('sslkey') };
  const certificates = readCertificates(files);
  const anyName = { ...certificates, rejectUnauthorized: !usesPublicRoots, checkServerIdentity: () => undefined };
  switch (mode) {
    case 'allow':
      return [false, anyName];
    case 'prefer':
      return [anyName, false];
    case 'require':
    case 'verify-ca':
      return [anyName];
    case 'no-verify':
      return [{ ...anyName, rejectUnauthorized: false }];
    case 'verify-full':
      return [{ ...certificates }];
    default:
      throw invalid(`sslmode must be disable, allow, prefer, require, verify-ca or verify-full, and not '${mode}'.`);
  }
}
