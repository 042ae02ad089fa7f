import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../../net/address.js';
import type { Role } from '../../settings/listen.js';
import type { Access, Grant } from '../access.js';
import { HttpError } from './errors.js';

/** A browser cannot set a WebSocket's headers, so it offers this subprotocol, followed by its token in base64url. */
export const TOKEN_PROTOCOL = 'edgehouse.token.';

export function urlOf({ url = '/' }: IncomingMessage): URL {
  const absolute = `http://host${url}`;
  if (!url.startsWith('/') || !URL.canParse(absolute)) throw new HttpError(400, 'The path must start with a slash.');
  return new URL(absolute);
}

/** Refuses what a page of another site could make a browser send. */
export function checkSite({ headers }: IncomingMessage, access: Access, isPublic: boolean): void {
  const { host = 'localhost', origin } = headers;
  // A site can point its own name at 127.0.0.1. Where there are tokens, it still has none.
  if (access.isOpen && !isLoopback(host.replace(/:\d*$/, '')))
    throw new HttpError(403, 'Without tokens, Edgehouse answers only to localhost and loopback addresses.');
  const isForeign =
    origin === undefined
      ? !isPublic && ['cross-site', 'same-site'].includes(String(headers['sec-fetch-site']))
      : !access.trusts(origin) && origin.replace(/^https?:\/\//, '') !== host.toLowerCase();
  if (isForeign) throw new HttpError(403, 'A page from another origin may not do this. List it in listen.origins.');
}

export function grantOf({ headers }: IncomingMessage, access: Access): Grant | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  const protocols = headers['sec-websocket-protocol']?.split(/\s*,\s*/);
  const offered = protocols?.find((protocol) => protocol.startsWith(TOKEN_PROTOCOL))?.slice(TOKEN_PROTOCOL.length);
  return access.grantFor(bearer ?? (offered && Buffer.from(offered, 'base64url')));
}

export function requireToken(grant: Grant | undefined): asserts grant is Grant {
  if (!grant) throw new HttpError(401, "This needs a valid token. Send it as 'Authorization: Bearer TOKEN'.");
}

export function requireRole(grant: Grant | undefined, role: Role): void {
  requireToken(grant);
  if (grant.roles.has(role)) return;
  if (grant.confinement.roles.includes(role))
    throw new HttpError(403, `This needs the role '${role}' for everything, and the token is confined by a list.`);
  throw new HttpError(403, `This needs the role '${role}', which the token lacks.`);
}

/** The tables to which a token's role is confined, or undefined for all of them. Throws if it has the role for none. */
export function tablesFor(grant: Grant | undefined, role: Role): readonly string[] | undefined {
  if (grant?.confinement.tables && grant.confinement.roles.includes(role)) return grant.confinement.tables;
  requireRole(grant, role);
  return undefined;
}

export function requireTable(grant: Grant | undefined, role: Role, table: string): void {
  if (tablesFor(grant, role)?.includes(table) === false)
    throw new HttpError(403, `'${table}' is not among the token's tables.`);
}
