import { hash, timingSafeEqual } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { EdgehouseError, invalid } from '../core/errors.js';
import { checkFilter, isShared } from '../net/mqtt/topics.js';
import { CLIENT_ID, type NetworkConfig, type Role, roles, type TokenConfig } from '../settings/listen.js';

/** A token's lists, and the roles that they narrow. */
export interface Confinement extends Pick<TokenConfig, 'publish' | 'subscribe' | 'tables'> {
  readonly roles: readonly Role[];
}

/** What a client may do. */
export interface Grant {
  /** A digest of the token, so it is the same at every start. Its name will not do, as that can pass to another token. */
  readonly id: string;
  /** The name of its token, which is safe to log. */
  readonly name: string;
  /** Only the roles that no list confines, so that code which checks just a role refuses a confined token. */
  readonly roles: ReadonlySet<Role>;
  readonly confinement: Confinement;
}

interface KnownToken extends Grant {
  readonly digest: Buffer;
}

const EVERYTHING: Grant = { id: 'anonymous', name: 'anonymous', roles: new Set(roles), confinement: { roles } };

/** Who may do what. It is replaced whole when the settings change. */
export class Access {
  private readonly tokens: readonly KnownToken[];
  private readonly origins: ReadonlySet<string>;

  constructor({ tokens = [], listen }: NetworkConfig) {
    this.origins = new Set(listen?.origins?.map(originOf));
    this.tokens = tokens.map((config) => {
      const { name, token } = config;
      const twin = tokens.find((other) => other.token === token && other.name !== name);
      if (twin) throw invalid(`The tokens '${name}' and '${twin.name}' are the same. Give each its own.`);
      const digest = digestOf(token);
      const id = digestOf(digest).toString('hex', 0, 16);
      const confinement = confinementOf(config);
      return { id, name, digest, confinement, roles: wholeRoles(confinement) };
    });
  }

  /** There are no tokens, so whoever reaches a loopback port may do anything. */
  get isOpen(): boolean {
    return this.tokens.length === 0;
  }

  /** The time that it takes tells nothing of any token. */
  grantFor(token: string | Buffer | undefined): Grant | undefined {
    if (this.isOpen) return EVERYTHING;
    const digest = digestOf(token ?? '');
    return this.tokens.filter((known) => timingSafeEqual(known.digest, digest))[0];
  }

  /** Whether a grant of earlier settings still holds in full. */
  upholds({ id, confinement: { roles: held, ...lists } }: Grant): boolean {
    if (this.isOpen) return true;
    const { roles: given = [], ...newLists } = this.withId(id)?.confinement ?? {};
    return held.every((role) => given.includes(role)) && isDeepStrictEqual(lists, newLists);
  }

  /** Undefined if that token is no longer in the settings. */
  withId(id: string): Grant | undefined {
    return (this.isOpen ? [EVERYTHING] : this.tokens).find((grant) => grant.id === id);
  }

  trusts(origin: string): boolean {
    return this.origins.has(origin);
  }
}

function confinementOf({ name, role, publish, subscribe, tables }: TokenConfig): Confinement {
  const named = [role].flat();
  const isAdmin = named.includes('admin');
  try {
    if (isAdmin && (publish ?? subscribe ?? tables))
      throw invalid("'admin' may do everything, so it takes no 'publish', 'subscribe' or 'tables'.");
    for (const filter of [...(publish ?? []), ...(subscribe ?? [])]) checkTokenFilter(filter);
  } catch (error) {
    throw error instanceof EdgehouseError ? invalid(`In the token '${name}': ${error.reason}`) : error;
  }
  return { roles: isAdmin ? roles : named, publish, subscribe, tables };
}

function checkTokenFilter(filter: string): void {
  checkFilter(filter);
  if (isShared(filter))
    throw invalid(`Leave the prefix out of '${filter}'. A filter allows its shared subscriptions too.`);
  if (/[{}]/.test(filter.replaceAll(CLIENT_ID, '')))
    throw invalid(`The only placeholder in '${filter}' can be ${CLIENT_ID}.`);
}

/** A list of topics also closes the other ways in or out, through which it could be got round. */
function wholeRoles({ roles: named, publish, subscribe, tables }: Confinement): Set<Role> {
  const lists = { ingest: publish ?? tables, read: subscribe ?? tables, admin: undefined };
  return new Set(named.filter((role) => !lists[role]));
}

function digestOf(token: string | Buffer): Buffer {
  return hash('sha256', token, 'buffer');
}

function originOf(text: string): string {
  const origin = URL.canParse(text) ? new URL(text).origin : 'null';
  if (origin === 'null' || origin.includes('*'))
    throw invalid('Each of listen.origins must name one site with its scheme, such as https://panel.example.com.');
  return origin;
}
