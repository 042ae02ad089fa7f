import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { withClient } from '../../src/net/postgres/client.js';
import { projectWith, start } from '../references/support.js';
import { startPostgres } from '../support/postgres.js';
import { makeCertificate } from '../support/programs.js';

type Server = Awaited<ReturnType<typeof startPostgres>>;
let secure: Server;
let plain: Server;

beforeAll(async () => {
  plain = await startPostgres();
  secure = await startPostgres([
    'hostssl all tls_only all trust',
    'hostnossl all plain_only all trust',
    'hostssl all guarded all scram-sha-256',
    'hostnossl all guarded all trust',
  ]);
  await secure.run("CREATE USER tls_only; CREATE USER plain_only; CREATE USER guarded PASSWORD 'other'");
  makeCertificate(secure.data, 'stranger');
});
afterAll(() => Promise.all([secure?.stop(), plain?.stop()]));

const QUERY = 'SELECT 1 AS id, ssl::text AS name FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
const urlOf = ({ url, data }: Server, parameters: string) =>
  `${url}?${parameters.replace(/\w+\.crt|FOLDER/, (name) => join(data, name.replace('FOLDER', '')))}`;
const load = (url: string) => start(projectWith({ postgres: { url, query: QUERY } }).directory);
const connect = (url: string) => withClient(url, 30_000, new AbortController().signal, (client) => client.query(QUERY));

it.each([
  ['', true],
  ['sslmode=disable', false],
  ['sslmode=allow', false],
  ['sslmode=allow&user=tls_only', true],
  ['sslmode=prefer', true],
  ['sslmode=prefer&user=plain_only', false],
  ['sslmode=require', true],
  ['sslmode=require&host=FOLDER', false],
  ['sslmode=require&sslrootcert=server.crt', true],
  ['sslmode=verify-ca&sslrootcert=server.crt&host=127.1', true],
  ['sslmode=verify-full&sslrootcert=server.crt', true],
])('reaches a server with a self-signed certificate by "%s", with TLS: %s', async (parameters, isEncrypted) => {
  const { rows } = await load(urlOf(secure, parameters));
  expect(await rows()).toEqual([String(isEncrypted)]);
});

it.each([
  ['sslmode=verify-full', 'self-signed'],
  ['ssl=true', 'self-signed'],
  ['sslrootcert=system', 'self-signed'],
  ['sslrootcert=stranger.crt', 'self-signed'],
  ['sslmode=require&sslrootcert=stranger.crt', 'self-signed'],
  ['sslmode=verify-full&sslrootcert=server.crt&host=127.1', 'does not match'],
  ['sslmode=require&user=plain_only', 'no pg_hba.conf entry'],
  ['sslmode=prefer&user=guarded', 'password authentication failed'],
])('refuses it by "%s"', async (parameters, cause) => {
  await expect(connect(urlOf(secure, parameters))).rejects.toThrow(cause);
});

it('falls back to plain text only where the mode lets it', async () => {
  expect(await (await load(urlOf(plain, 'sslmode=prefer'))).rows()).toEqual(['false']);
  await expect(connect(urlOf(plain, 'sslmode=require'))).rejects.toThrow('does not support SSL');
});

it.each([
  ['sslmode=required', "and not 'required'"],
  ['sslmode=verify-ca', 'needs a file as sslrootcert'],
  ['sslrootcert=missing.crt', 'TLS files cannot be used'],
])('names the mistake in "%s" before it starts', async (parameters, cause) => {
  await expect(load(urlOf(secure, parameters))).rejects.toThrow(cause);
});
