import type { Client } from 'pg';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { splitTlsModes } from './tls-modes.js';

/** SQLSTATE classes of a lost connection, a conflict, a lack of resources and a shutdown. */
const PASSING_FAULT = /^(?:08|40|53|57)/;
/** PgBouncer gives every refusal the SQLSTATE of a lost connection, so its words tell a mistake from an outage. */
const POOLER_REFUSAL = /no such (?:user|database)|unsupported startup parameter|SSL required|not allowed in statement/;
const WRONG_PASSWORD = /authentication failed/;
const NO_TLS = 'The server does not support SSL connections';

/** Runs `work` on a new connection. An error of the kind `unavailable` may pass by itself. */
export async function withClient<T>(
  url: string,
  timeout: number,
  signal: AbortSignal,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const { default: pg } = await import('pg');
  const { connectionString, encryptions } = splitTlsModes(url);
  const { host, port } = new pg.Client({ connectionString, sslnegotiation: 'postgres' });
  const deadline = AbortSignal.timeout(timeout);
  const errors: unknown[] = [];
  // A Unix socket is never encrypted.
  for (const ssl of host.startsWith('/') ? [false] : encryptions) {
    signal.throwIfAborted();
    // A pooler refuses most other settings here, so the transaction sets its own.
    const client = new pg.Client({ connectionString, ssl, application_name: 'edgehouse' });
    // A broken connection also fails the call that is under way.
    client.on('error', () => {});
    const cut = (): void => void client.connection.stream.destroy();
    for (const reason of [signal, deadline]) reason.addEventListener('abort', cut);
    let isConnected = false;
    try {
      await client.connect();
      isConnected = true;
      return await work(client);
    } catch (error) {
      if (error instanceof EdgehouseError) throw error;
      errors.push(error);
      // A password that failed under TLS is not sent again without it.
      if (isConnected || WRONG_PASSWORD.test(messageOf(error))) {
        errors.splice(0, errors.length - 1);
        break;
      }
    } finally {
      await client.end();
      for (const reason of [signal, deadline]) reason.removeEventListener('abort', cut);
    }
    if (deadline.aborted) break;
  }
  const isMistake = errors.some(
    (error) =>
      error instanceof pg.DatabaseError &&
      (!PASSING_FAULT.test(error.code ?? '') ||
        POOLER_REFUSAL.test(error.message) ||
        WRONG_PASSWORD.test(error.message)),
  );
  const cause = deadline.aborted ? `no whole answer came within ${timeout / 1000} s` : causeOf(errors);
  throw new EdgehouseError(isMistake ? 'failed' : 'unavailable', `PostgreSQL at ${host}:${port}: ${cause}.`);
}

function causeOf(errors: readonly unknown[]): string {
  const causes = new Set(errors.map((error) => messageOf(error) || 'the connection failed'));
  if (causes.size > 1) causes.delete(NO_TLS);
  return [...causes].join('; ');
}
