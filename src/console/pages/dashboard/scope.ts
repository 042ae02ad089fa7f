import type { ScopedQuery } from '../../../server/console/api.js';
import { type LiveResult, useLiveQuery } from '../../server/live.js';
import type { Watched } from '../../server/watch.js';
import { type TimeRange, timeValues, type Values } from './choices.js';

/** What a page's queries run with. */
export interface Scope {
  readonly range: TimeRange;
  /** A parameter is missing until its value is known. */
  readonly values: Values;
  /** By the server's clock, which a wall display's may be far from. */
  now(): number;
}

export function isTime(name: string): boolean {
  return name === '_startTime' || name === '_endTime';
}

/** The present values of a query's parameters, once all are known. */
export function valuesFor({ parameters }: ScopedQuery, scope: Scope): Values | undefined {
  const all = { ...scope.values, ...timeValues(scope.range, scope.now()) };
  if (!parameters.every(({ name }) => Object.hasOwn(all, name))) return undefined;
  return Object.fromEntries(parameters.map(({ name }) => [name, all[name]]));
}

export function useScopedQuery(query: ScopedQuery | undefined, every: number, scope: Scope): Watched<LiveResult> {
  const text = query && valuesFor(query, scope) && query.declaration + query.text;
  const key = JSON.stringify(query?.parameters.map(({ name }) => (isTime(name) ? scope.range : scope.values[name])));
  return useLiveQuery(text, every, { key, read: () => ({ parameters: query && valuesFor(query, scope) }) });
}
