import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { invalid, messageOf } from '../core/errors.js';
import type { NetworkConfig } from '../settings/listen.js';
import type { MqttSourceConfig } from './mqtt/source.js';

export interface NetworkSettings extends NetworkConfig {
  readonly sources?: readonly MqttSourceConfig[];
  /** The topics, with placeholders, on which actions and forwards publish to the embedded broker. */
  readonly ownTopics?: readonly string[];
  /** Whether a table's rows could bring about a publication of this origin. */
  readonly leadsTo?: (table: string, origin: string) => boolean;
  /** What the paths of certificates are relative to. The default is the working directory. */
  readonly directory?: string;
  /** The engine keeps nothing, so no later run will come back for a session on an outside broker. */
  readonly inMemory?: boolean;
}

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
    createSecureContext(certificates);
    return certificates;
  } catch (error) {
    throw invalid(`The TLS files cannot be used: ${messageOf(error)}.`);
  }
}
