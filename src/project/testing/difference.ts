import { displayText } from '../../rules/template.js';
import { converter } from '../../values/convert.js';
import { scalarTypeOf } from '../../values/dynamic.js';
import { formatTagged, toJsonText } from '../../values/json.js';
import { type Bag, type Dynamic, isArray, isBag, Tagged } from '../../values/value.js';

/** Lets 0.3 stand for 0.1 + 0.2. */
const TOLERANCE = 1e-12;
const SHOWN_LINES = 40;

function sameNumber(expected: Dynamic, actual: number | bigint): boolean {
  if (typeof expected === 'string') return expected === String(actual);
  if (typeof expected !== 'number' && typeof expected !== 'bigint') return false;
  if (typeof actual === 'bigint') return Number.isInteger(Number(expected)) && BigInt(expected) === actual;
  if (!Number.isFinite(actual)) return Object.is(expected, actual);
  return Math.abs(Number(expected) - actual) <= Math.abs(actual) * TOLERANCE;
}

/** A map need list only the keys that matter. YAML has no dates or decimals, so such a value is read as the actual's type. */
export function matches(expected: Dynamic, actual: Dynamic): boolean {
  if (isBag(expected)) {
    return isBag(actual) && [...expected].every(([key, value]) => matches(value, actual.get(key) ?? null));
  }
  if (isArray(expected)) {
    return (
      isArray(actual) &&
      actual.length === expected.length &&
      expected.every((item, index) => matches(item, actual[index]))
    );
  }
  if (expected === null || actual === null) return expected === actual;
  if (typeof actual === 'number' || typeof actual === 'bigint') return sameNumber(expected, actual);
  if (!(actual instanceof Tagged)) return expected === actual || displayText(expected) === actual;
  const value = converter('string', scalarTypeOf(actual))?.(displayText(expected)) ?? null;
  return value !== null && formatTagged(new Tagged(actual.type, value as Tagged['value'])) === formatTagged(actual);
}

function shown(value: Dynamic): string {
  if (isBag(value)) return `{ ${[...value].map(([key, item]) => `${key}: ${shown(item)}`).join(', ')} }`;
  return value instanceof Tagged ? displayText(value) : toJsonText(value);
}

/**
 * Nothing if the lists match in order. Otherwise a line for each item: `-` for one that was expected and did not come,
 * and `+` for one that came instead. Of what came, it shows the `usual` keys and those that the test lists.
 */
export function difference(expected: readonly Bag[], actual: readonly Bag[], usual: readonly string[]): string[] {
  if (matches(expected, actual)) return [];
  const keys = [...new Set([...usual, ...expected.flatMap((item) => [...item.keys()])])];
  const line = (mark: string, item: Bag): string =>
    `${mark} ${shown(new Map(keys.map((key) => [key, item.get(key) ?? null])))}`;
  const lines: string[] = [];
  let next = 0;
  for (const wanted of expected) {
    const found = actual.findIndex((item, index) => index >= next && matches(wanted, item));
    if (found < 0) lines.push(`- ${shown(wanted)}`);
    for (; next <= found; next++) lines.push(line(next === found ? ' ' : '+', actual[next]));
  }
  for (const item of actual.slice(next)) lines.push(line('+', item));
  const start = Math.max(0, lines.findIndex((text) => !text.startsWith(' ')) - 3);
  const after = lines.length - start - SHOWN_LINES;
  return [
    ...(start > 0 ? [`  (${start} that match)`] : []),
    ...lines.slice(start, start + SHOWN_LINES),
    ...(after > 0 ? [`  (${after} more)`] : []),
  ];
}
