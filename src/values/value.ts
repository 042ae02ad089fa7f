import type { ScalarType } from '../core/types.js';
import type { Decimal } from './decimal.js';

/** How a value that is not null is held, for each type. */
export interface ValueOf {
  bool: boolean;
  int: number;
  long: bigint;
  real: number;
  decimal: Decimal;
  datetime: bigint;
  timespan: bigint;
  string: string;
  /** Lower case, with hyphens. */
  guid: string;
  dynamic: NonNullable<Dynamic>;
}

/** Any scalar. Its type is kept beside it. A `string` is never null, and no value is changed once made. */
export type Value = ValueOf[ScalarType] | null;

/** Inside a dynamic, a bigint is a long and a number is a real. */
export type Dynamic = null | boolean | bigint | number | string | Tagged | readonly Dynamic[] | Bag;

export type Bag = ReadonlyMap<string, Dynamic>;

export type TaggedType = 'datetime' | 'timespan' | 'guid' | 'decimal';

/** A value inside a dynamic whose type JSON cannot tell. */
export class Tagged<T extends TaggedType = TaggedType> {
  constructor(
    readonly type: T,
    readonly value: ValueOf[T],
  ) {}
}

/** A bag whose keys are shared with many others, as those of alerts' rows are. It takes a fifth of a Map's memory. */
export class RowBag implements Bag {
  constructor(
    /** The place of each key, in order. */
    private readonly places: ReadonlyMap<string, number>,
    readonly items: readonly Dynamic[],
  ) {}

  get size(): number {
    return this.items.length;
  }

  get(key: string): Dynamic | undefined {
    const place = this.places.get(key);
    return place === undefined ? undefined : this.items[place];
  }

  has(key: string): boolean {
    return this.places.has(key);
  }

  keys(): MapIterator<string> {
    return this.places.keys();
  }

  values(): MapIterator<Dynamic> {
    return this.items.values();
  }

  *entries(): MapIterator<[string, Dynamic]> {
    for (const [key, place] of this.places) yield [key, this.items[place]];
  }

  [Symbol.iterator](): MapIterator<[string, Dynamic]> {
    return this.entries();
  }

  forEach(visit: (item: Dynamic, key: string, bag: Bag) => void): void {
    let place = 0;
    for (const key of this.places.keys()) visit(this.items[place++], key, this);
  }
}

export function isArray(value: Value | undefined): value is readonly Dynamic[] {
  return Array.isArray(value);
}

export function isBag(value: Value | undefined): value is Bag {
  return value instanceof Map || value instanceof RowBag;
}

/** What a missing value of a type reads as. */
export function missingValue(type: ScalarType): Value {
  return type === 'string' ? '' : null;
}
