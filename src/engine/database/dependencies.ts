import type { Catalog } from '../binder/catalog.js';

export function isSameList(first: readonly unknown[], second: readonly unknown[]): boolean {
  return first.length === second.length && first.every((item, index) => item === second[index]);
}

/**
 * What binding has asked of a catalog, and so which changes make its plan stale. A name that it did not find counts,
 * since a new function can hide a table or a built-in. So does a listing, as for `union T*`.
 */
export class Dependencies {
  /** Bind against this one. */
  readonly catalog: Catalog;
  private readonly checks: (() => boolean)[] = [];

  constructor({ tables, views, functions, onCaution }: Catalog) {
    this.catalog = {
      tables: this.watched(tables),
      views: this.watched(views),
      functions: this.watched(functions),
      onCaution,
    };
  }

  areUnchanged(): boolean {
    return this.checks.every((check) => check());
  }

  private watched<T>(entities: ReadonlyMap<string, T>): ReadonlyMap<string, T> {
    // The listing has no name.
    const asked = new Set<string | undefined>();
    const note = (name?: string): void => {
      if (asked.has(name)) return;
      asked.add(name);
      const look = (): unknown[] => (name === undefined ? [...entities].flat() : [entities.get(name)]);
      const seen = look();
      this.checks.push(() => isSameList(seen, look()));
    };
    return new Proxy(entities, {
      get(_, property) {
        const isLookup = property === 'get' || property === 'has';
        if (!isLookup) note();
        const member = Reflect.get(entities, property);
        if (typeof member !== 'function') return member;
        return (...args: [string]) => {
          if (isLookup) note(args[0]);
          return member.apply(entities, args);
        };
      },
    });
  }
}
