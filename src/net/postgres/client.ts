import type { Client, DatabaseError } from 'pg';
import { withDeadline } from '../../connector/deadline.js';
import { systemClock } from '../../core/clock.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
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
  milliseconds: number,
  signal: AbortSignal,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const { default: pg } = await import('pg');
  const { connectionString, encryptions } = splitTlsModes(url);
  const { host, port } = new pg.Client({ connectionString, sslnegotiation: 'postgres' });
  const failure = (cause: string): string => `PostgreSQL at ${host}:${port}: ${cause}.`;
  const reason = failure(`no whole answer came within ${milliseconds / 1000} s`);
  const timeout = BigInt(milliseconds) * TICKS_PER_MILLISECOND;
  return withDeadline({ clock: systemClock, timeout, reason, signal }, async (deadline) => {
    let errors: unknown[] = [];
    // A Unix socket is never encrypted.
    for (const ssl of host.startsWith('/') ? [false] : encryptions) {
      deadline.throwIfAborted();
      // A pooler refuses most other settings here, so the transaction sets its own.
      const client = new pg.Client({ connectionString, ssl, application_name: 'edgehouse' });
      // A broken connection also fails the call that is under way.
      client.on('error', () => {});
      deadline.addEventListener('abort', () => client.connection.stream.destroy());
      let isConnected = false;
      try {
        await client.connect();
        isConnected = true;
        return await work(client);
      } catch (error) {
        if (error instanceof EdgehouseError) throw error;
        // A password that failed under TLS is not sent again without it.
        const isFinal = isConnected || WRONG_PASSWORD.test(messageOf(error));
        errors = isFinal ? [error] : [...errors, error];
        if (isFinal) break;
      } finally {
        await client.end();
      }
    }
    const isMistake = errors.some((error) => error instanceof pg.DatabaseError && !mayPass(error));
    throw new EdgehouseError(isMistake ? 'failed' : 'unavailable', failure(causeOf(errors)));
  });
}

function mayPass({ code = '', message }: DatabaseError): boolean {
  return PASSING_FAULT.test(code) && !POOLER_REFUSAL.test(message) && !WRONG_PASSWORD.test(message);
}

function causeOf(errors: readonly unknown[]): string {
  const causes = new Set(errors.map((error) => messageOf(error) || 'the connection failed'));
  if (causes.size > 1) causes.delete(NO_TLS);
  return [...causes].join('; ');
}
