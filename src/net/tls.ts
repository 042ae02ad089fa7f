import { readFileSync } from 'node:fs';
import { connect, isIP, type Socket } from 'node:net';
import { resolve } from 'node:path';
import { invalid, messageOf } from '../core/errors.js';
import type { Address } from './address.js';

export interface Certificates {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** Turns the paths of PEM files into their text, and checks that they fit together. */
export function readCertificates({ ca, cert, key }: Certificates, directory = '.'): Certificates {
  const read = (path?: string): string | undefined => {
    if (path?.includes('-----BEGIN')) throw new Error('give the path of a PEM file, not its text');
    return path && readFileSync(resolve(directory, path), 'utf8');
  };
  try {
    const certificates = { ca: read(ca), cert: read(cert), key: read(key) };
    nodeTls().createSecureContext(certificates);
    return certificates;
  } catch (error) {
    throw invalid(`The TLS files cannot be used: ${messageOf(error)}.`);
  }
}

/** Azure drops a connection that has been idle for 4 minutes. */
const KEEPALIVE_MILLISECONDS = 30_000;

/** With certificates, even none of its own, the connection is encrypted. */
export function connectTo({ host, port }: Address, tls: Certificates | undefined): Socket {
  const servername = isIP(host) === 0 ? host : undefined;
  const socket = tls ? nodeTls().connect({ host, port, servername, ...tls }) : connect({ host, port });
  return socket.setNoDelay().setKeepAlive(true, KEEPALIVE_MILLISECONDS);
}

/** Loaded on first use: an `import` of it reads every root certificate, at every start. */
export function nodeTls(): typeof import('node:tls') {
  return process.getBuiltinModule('node:tls');
}
