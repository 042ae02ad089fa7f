import { Store, useStore } from '../store.js';

const hash = new Store(location.hash);
addEventListener('hashchange', () => hash.set(location.hash));

export interface Route {
  readonly page: string;
  readonly parameters: URLSearchParams;
}

function routeOf(address: string): Route {
  const [, page = '', search] = /^#\/([^?]*)(.*)/.exec(address) ?? [];
  return { page, parameters: new URLSearchParams(search) };
}

export function useRoute(): Route {
  return routeOf(useStore(hash));
}

export function linkTo(page: string, parameters?: Record<string, string>): string {
  return `#/${page}${parameters ? `?${new URLSearchParams(parameters)}` : ''}`;
}

type Changes = Readonly<Record<string, readonly string[]>>;

/** The present address, with these values in place of those that their keys have. */
export function addressWith(changes: Changes): string {
  const { page, parameters } = routeOf(location.hash);
  for (const [key, values] of Object.entries(changes)) {
    parameters.delete(key);
    for (const value of values) parameters.append(key, value);
  }
  return `#/${page}?${parameters}`;
}

export function changeAddress(changes: Changes): void {
  location.hash = addressWith(changes);
}
