import type { Grant } from '../access.js';

// The embedded broker knows a session by its token and its client id together. Two tokens that use one client id have
// two sessions, so neither can read, end or take the other's, nor keep it out by connecting first.

/** A token's id has no slash, so no client id can make the key of another token's session. */
export function sessionKey(grant: Grant, clientId: string): string {
  return `${grant.id}/${clientId}`;
}

export function tokenIdOf(key: string): string {
  return key.slice(0, key.indexOf('/'));
}

export function clientIdOf(key: string): string {
  return key.slice(key.indexOf('/') + 1);
}
