import type { Role } from '../../settings/listen.js';
import { HttpError } from './errors.js';
import type { Exchange, PathParameters } from './exchange.js';

export interface Route {
  /** GET also answers HEAD. */
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** A segment such as `:name` matches any one segment, which `exchange.parameter('name')` gives. */
  readonly path: string;
  readonly role: Role | 'public';
  /** It holds a confined token to its `tables` itself. Any other route refuses such a token. */
  readonly honoursTables?: boolean;
  /** It may move the listener itself, and its reply still has to leave. */
  readonly outlivesListener?: boolean;
  /** What it throws becomes the reply. */
  handle(exchange: Exchange): void | Promise<void>;
}

/** A route that replies with what `answer` gives, as JSON. */
export function jsonRoute(
  method: Route['method'],
  path: string,
  role: Route['role'],
  answer: (exchange: Exchange) => unknown,
): Route {
  return { method, path, role, handle: async (exchange) => exchange.sendJson(await answer(exchange)) };
}

/** A route that a confined token may use too. `handle` must hold it to its tables. */
export function tableRoute(method: Route['method'], path: string, role: Role, handle: Route['handle']): Route {
  return { method, path, role, handle, honoursTables: true };
}

/** Undefined if the path does not fit the pattern. */
export function matchPath(pattern: string, path: string): PathParameters | undefined {
  const wanted = pattern.split('/');
  const given = path.split('/');
  const fits = (segment: string, index: number): boolean => segment.startsWith(':') || segment === given[index];
  if (wanted.length !== given.length || !wanted.every(fits)) return undefined;
  const named = wanted.flatMap((segment, index) =>
    segment.startsWith(':') ? [[segment.slice(1), index] as const] : [],
  );
  try {
    return new Map(named.map(([name, index]) => [name, decodeURIComponent(given[index])]));
  } catch {
    throw new HttpError(400, 'The path is not valid percent-encoded UTF-8.');
  }
}

export function findRoute(routes: readonly Route[], method: string, path: string): [Route, PathParameters] {
  const methods: string[] = [];
  for (const route of routes) {
    const parameters = matchPath(route.path, path);
    if (!parameters) continue;
    if (route.method === (method === 'HEAD' ? 'GET' : method)) return [route, parameters];
    methods.push(route.method);
  }
  if (methods.length === 0) throw new HttpError(404, 'Nothing is served at this path.');
  throw new HttpError(405, `This path takes ${methods.join(' and ')}, not ${method}.`);
}
