import { seededRandom } from '../../src/core/random.js';

export const ROWS = 5_000_000;
export const STATIONS = 800;
export const RIDERS = 1_000_000;

/** The table that the queries run on, as plain columns that every contender loads. */
export interface Readings {
  readonly Station: string[];
  readonly District: string[];
  readonly Rider: Float64Array;
  readonly Bikes: Float64Array;
  readonly Battery: Float64Array;
  /** Milliseconds since 1970. No two are equal, so that `arg_max` has one right answer. */
  readonly Timestamp: Float64Array;
}

export const stationNames = Array.from({ length: STATIONS }, (_, index) => `BikePoints_${index}`);
export const districtNames = Array.from({ length: 20 }, (_, index) => `District ${index}`);
export const places = stationNames.map((Station, index) => ({
  Station,
  Region: `Region ${index % 12}`,
  Capacity: 20 + (index % 5) * 5,
}));

export function readings(): Readings {
  const random = seededRandom(11);
  const stations = Int32Array.from({ length: ROWS }, () => random() * STATIONS);
  const numbers = (value: (row: number) => number): Float64Array =>
    Float64Array.from({ length: ROWS }, (_, row) => value(row));
  return {
    Station: Array.from(stations, (station) => stationNames[station]),
    District: Array.from(stations, (station) => districtNames[station % districtNames.length]),
    // Sparse, so that no engine can use the key as an index.
    Rider: numbers(() => Math.floor(random() * RIDERS) * 7919 + 1e9),
    Bikes: numbers(() => Math.floor(random() * 40)),
    Battery: numbers(() => 10 + 5 * random()),
    Timestamp: numbers((row) => Date.UTC(2025, 0) + row * 500),
  };
}

export const queryNames = [
  'filter',
  'group',
  'arg_max',
  'join',
  'parse',
  'time bins',
  'top',
  'a million keys',
] as const;

export type QueryName = (typeof queryNames)[number];

/** Shapes that are as common on a gateway, and that have no target. */
export const otherQueryNames = [
  'a text and a number as keys',
  'each station by the hour',
  'distinct stations by the day',
  'distinct riders by district',
  'percentile',
  'sort and prev',
] as const;

export type AnyQueryName = QueryName | (typeof otherQueryNames)[number];

/** An engine with the readings loaded. A query gives its rows as arrays of strings and numbers, in any order. */
export interface QueryEngine<Name = AnyQueryName> {
  /** Called before each query, and not timed. */
  ready?(): Promise<unknown>;
  readonly run: (query: Name) => Promise<unknown[][]> | unknown[][];
}
