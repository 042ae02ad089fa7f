import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { folderWith } from '../support/cli.js';
import { LOOPBACK } from '../support/network.js';

export const [ADMIN, READER, CONFINED] = ['admin', 'reader', 'confined'].map((name) => `${name}-0123456789abcdef`);

export const TOKENS = `tokens:
  - { name: boss, token: ${ADMIN}, role: admin }
  - { name: wall, token: ${READER}, role: read }
  - { name: guest, token: ${CONFINED}, role: read, tables: [T] }
`;

/** A project with the table `T` and tokens. `call` takes a method and a path, such as `GET rules`. */
export async function plant(settings: string, files: Record<string, string> = {}) {
  const directory = folderWith({
    'schema.kql': '.create table T (Device: string, C: real)',
    'edgehouse.yaml': TOKENS + settings,
    ...files,
  });
  const gateway = await Gateway.start(folder(directory), LOOPBACK);
  onTestFinished(() => gateway.close());
  const url = gateway.network.httpUrl;
  const call = async (route: string, body?: object, headers = {}) => {
    const [method, path] = route.split(/ (.*)/);
    const options = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${ADMIN}`, ...headers } };
    const reply = await fetch(new URL(path, `${url}/api/`), options);
    return { status: reply.status, ...(await reply.json()) };
  };
  const ingest = (rows: object[]) => call('POST /v1/rest/ingest/db/T?streamFormat=json', rows);
  const read = (name = 'edgehouse.yaml') => readFileSync(join(directory, name), 'utf8').replace(TOKENS, '');
  return { gateway, directory, call, ingest, read };
}
