import { once } from 'node:events';
import { chmod, lstat, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { EdgehouseError, messageOf } from '../core/errors.js';
import type { Log } from '../health/log.js';
import { errorReply, HttpError } from '../server/http/errors.js';
import { jsonRoute, type Route } from '../server/http/router.js';

export const RELOAD_PATH = '/api/reload';

/** Gives the project's warnings, and throws if it is refused. */
type Reload = () => Promise<readonly string[]>;

export function reloadRoute(reload: Reload): Route {
  const route = jsonRoute('POST', RELOAD_PATH, 'admin', async () => ({ warnings: await reload() }));
  return { ...route, outlivesListener: true };
}

/**
 * Takes reloads on a Unix socket that only this user can open, so that a service manager needs to know neither the
 * project's address nor a token. Gives a function that closes it.
 */
export async function openControlSocket(path: string, reload: Reload, log: Log): Promise<() => void> {
  const server = createServer(async ({ method, url }, response) => {
    try {
      if (method !== 'POST' || url !== RELOAD_PATH) throw new HttpError(404, 'This socket takes only reloads.');
      response.end(JSON.stringify({ warnings: await reload() }));
    } catch (error) {
      const { status, headers, body } = errorReply(error, log);
      response.writeHead(status, headers).end(body);
    }
  });
  try {
    if (await isAbandoned(path)) await rm(path);
    await once(server.listen({ path }), 'listening');
    await chmod(path, 0o600);
  } catch (error) {
    server.close();
    throw new EdgehouseError('failed', `Cannot open the control socket ${path}: ${messageOf(error)}.`);
  }
  return () => void server.close();
}

/** A process that was killed leaves its socket behind. */
async function isAbandoned(path: string): Promise<boolean> {
  if (!(await lstat(path).catch(() => undefined))?.isSocket()) return false;
  const socket = connect({ path });
  return once(socket, 'connect')
    .then(
      () => false,
      ({ code }) => code === 'ECONNREFUSED',
    )
    .finally(() => socket.destroy());
}
