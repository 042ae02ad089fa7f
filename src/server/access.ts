import { createHash, timingSafeEqual } from 'node:crypto';
import { invalid } from '../core/errors.js';
import { type NetworkConfig, type Role, roles } from '../settings/listen.js';

/** What a client may do. */
export interface Grant {
  /** The same for the same token at every start, and no help in finding it. A name can pass to another token. */
  readonly id: string;
  /** The name of its token, which is safe to log. */
  readonly name: string;
  readonly roles: ReadonlySet<Role>;
}

interface KnownToken extends Grant {
  readonly digest: Buffer;
}

const EVERYTHING: Grant = { id: 'anonymous', name: 'anonymous', roles: new Set(roles) };

/** Who may do what. It is replaced whole when the settings change. */
export class Access {
  private readonly tokens: readonly KnownToken[];
  private readonly origins: ReadonlySet<string>;

  constructor({ tokens = [], listen }: NetworkConfig) {
    this.origins = new Set(listen?.origins?.map(originOf));
    this.tokens = tokens.map(({ name, token, role }) => {
      const twin = tokens.find((other) => other.token === token && other.name !== name);
      if (twin) throw invalid(`The tokens '${name}' and '${twin.name}' are the same. Give each its own.`);
      const named = [role].flat();
      const digest = digestOf(token);
      const id = digestOf(digest).toString('hex', 0, 16);
      return { id, name, digest, roles: new Set(named.includes('admin') ? roles : named) };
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
  upholds(grant: Grant): boolean {
    return this.isOpen || [...grant.roles].every((role) => this.allows(grant.id, role));
  }

  /** Whether the token with this id is still in the settings, with this role. */
  allows(id: string, role: Role): boolean {
    const grants = this.isOpen ? [EVERYTHING] : this.tokens;
    return grants.some((grant) => grant.id === id && grant.roles.has(role));
  }

  trusts(origin: string): boolean {
    return this.origins.has(origin);
  }
}

function digestOf(token: string | Buffer): Buffer {
  return createHash('sha256').update(token).digest();
}

function originOf(text: string): string {
  const origin = URL.canParse(text) ? new URL(text).origin : 'null';
  if (origin === 'null' || origin.includes('*'))
    throw invalid('Each of listen.origins must name one site with its scheme, such as https://panel.example.com.');
  return origin;
}
