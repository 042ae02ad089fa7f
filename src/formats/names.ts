import { invalid } from '../core/errors.js';

/** What is left of a name without case, spaces and punctuation: `Station ID` is `station_id`. */
export function looseName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** For each column that a file has, its place among the file's names. An exact name comes before a loose one. */
export function matchNames(columns: readonly string[], names: readonly string[], file: string): Map<string, number> {
  const exact = new Set(columns);
  const placesByKey = new Map<string, number[]>();
  names.forEach((name, place) => {
    const key = exact.has(name) ? `=${name}` : looseName(name);
    if (key !== '') placesByKey.set(key, [...(placesByKey.get(key) ?? []), place]);
  });
  const matches = new Map<string, number>();
  for (const column of columns) {
    const [place, rival] = placesByKey.get(`=${column}`) ?? placesByKey.get(looseName(column)) ?? [];
    if (rival !== undefined) {
      throw invalid(`${file} has both '${names[place]}' and '${names[rival]}' for the column '${column}'. Rename one.`);
    }
    if (place !== undefined) matches.set(column, place);
  }
  return matches;
}

export const LISTED_NAMES = 8;

const quoted = (name: string): string => JSON.stringify(name.slice(0, 60));

export function listed(names: readonly string[], show = quoted): string {
  const shown = names.slice(0, LISTED_NAMES).map((name) => show(name));
  return shown.join(', ') + (names.length > LISTED_NAMES ? ` and ${names.length - LISTED_NAMES} more` : '');
}
