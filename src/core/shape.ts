import type { Moment } from './clock.js';

/** How a record of the code is stored as plain data. The texts in a shape are the stored format: leave them as they are. */
export interface Shape<T> {
  store(value: T): unknown;
  load(stored: unknown): T;
}

type KeyOfAny<T> = T extends unknown ? keyof T : never;
type ValueOfAny<T, Key> = T extends unknown ? (Key extends keyof T ? NonNullable<T[Key]> : never) : never;

/** The stored name of each field, with a shape if it has fields of its own, or null if it is not stored with the rest. */
type Names<T> = { readonly [Key in KeyOfAny<T>]: string | readonly [string, Shape<ValueOfAny<T, Key>>] | null };

type Plain = Record<string, unknown>;

/** A field that is renamed or added in the code fails to compile here, and so cannot change a file unnoticed. */
export function record<T>(names: Names<T>): Shape<T> {
  const fields = Object.entries<string | readonly [string, Shape<unknown>] | null>(names).flatMap(([key, field]) => {
    if (field === null) return [];
    const [name, shape] = typeof field === 'string' ? [field] : field;
    return { key, name, shape };
  });
  return {
    store(value) {
      const stored: Plain = {};
      for (const { key, name, shape } of fields) {
        const field = (value as Plain)[key];
        if (field !== undefined) stored[name] = shape ? shape.store(field) : field;
      }
      return stored;
    },
    load(stored) {
      const value: Plain = {};
      for (const { key, name, shape } of fields) {
        const field = (stored as Plain)[name];
        if (field !== undefined) value[key] = shape ? shape.load(field) : field;
      }
      return value as T;
    },
  };
}

export const MOMENT = record<Moment>({ now: 'now', uptime: 'uptime' });

export function listOf<T>(shape: Shape<T>): Shape<readonly T[]> {
  return {
    store: (items) => items.map((item) => shape.store(item)),
    load: (stored) => (stored as unknown[]).map((item) => shape.load(item)),
  };
}

export function mapOf<Key, T>(shape: Shape<T>): Shape<ReadonlyMap<Key, T>> {
  return {
    store: (map) => new Map(Array.from(map, ([key, value]) => [key, shape.store(value)])),
    load: (stored) => new Map(Array.from(stored as Map<Key, unknown>, ([key, value]) => [key, shape.load(value)])),
  };
}

/** For what has the names that users write, as a rule's definition does. */
export function json<T>(): Shape<T> {
  return { store: (value) => JSON.stringify(value), load: (stored) => JSON.parse(stored as string) };
}
