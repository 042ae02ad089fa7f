import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { vi } from 'vitest';
import { findProgram, freePort, makeCertificate } from './programs.js';

const VERSIONS = '/usr/lib/postgresql';

function findPrograms(): string {
  const folders = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : []).map((version) => join(VERSIONS, version, 'bin'));
  const found = folders.findLast((folder) => existsSync(join(folder, 'initdb')));
  if (!found) throw new Error('PostgreSQL is not installed. On Debian: apt-get install postgresql');
  return found;
}

/** A new folder, and how to run a program in it. PostgreSQL and PgBouncer refuse to run as root. */
function newHome() {
  const data = mkdtempSync(join(tmpdir(), 'edgehouse-postgres-'));
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (user) chownSync(data, user.uid, user.gid);
  return { data, user, options: { ...user, cwd: data } };
}

async function runAt(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

async function serve(program: string, words: string[], { data, options }: ReturnType<typeof newHome>, url: string) {
  const server = spawn(program, words, { ...options, stdio: 'ignore' });
  const exited = once(server, 'exit');
  const run = (sql: string) => runAt(url, sql);
  const stop = async () => {
    server.kill('SIGINT');
    await exited;
    rmSync(data, { recursive: true, force: true });
  };
  await vi
    .waitFor(() => run('SELECT 1'), { timeout: 30_000 })
    .catch((error) => stop().then(() => Promise.reject(error)));
  return { url, run, stop, data };
}

/**
 * A new, empty server on a free loopback port. With `access`, which is lines of pg_hba.conf, it also speaks TLS, and
 * its self-signed certificate is `server.crt` in its folder.
 */
export async function startPostgres(access?: string[]) {
  const programs = findPrograms();
  const home = newHome();
  const { data, user, options } = home;
  execFileSync(
    join(programs, 'initdb'),
    ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync', '--no-locale'],
    options,
  );
  const port = await freePort();
  const settings = ['-D', data, '-p', String(port), '-h', '127.0.0.1', '-k', data, '-F'];
  if (access) {
    const { key } = makeCertificate(data, 'server');
    if (user) chownSync(key, user.uid, user.gid);
    writeFileSync(
      join(data, 'pg_hba.conf'),
      [...access, 'host all postgres all trust', 'local all all trust'].join('\n'),
    );
    settings.push('-l');
  }
  return serve(join(programs, 'postgres'), settings, home, `postgres://postgres:hush@127.0.0.1:${port}/postgres`);
}

/** PgBouncer in front of a server, with one connection to it. */
export async function startPgBouncer(serverUrl: string, mode: string) {
  const home = newHome();
  const url = new URL(serverUrl);
  const database = `postgres = host=127.0.0.1 port=${url.port}`;
  url.port = String(await freePort());
  const listener = ['listen_addr = 127.0.0.1', `listen_port = ${url.port}`, 'unix_socket_dir ='];
  const pool = ['auth_type = md5', 'auth_file = users', `pool_mode = ${mode}`, 'default_pool_size = 1'];
  writeFileSync(join(home.data, 'users'), '"postgres" "hush"\n');
  writeFileSync(
    join(home.data, 'pool.ini'),
    ['[databases]', database, '[pgbouncer]', ...listener, ...pool, ''].join('\n'),
  );
  return serve(findProgram('pgbouncer'), ['pool.ini'], home, url.href);
}
