// What a viewer has chosen lives in the address, so that a link or a wall display opens on the same view.
import { MILLISECONDS_IN } from '../../../core/duration-text.js';
import type { Field } from '../../../core/types.js';
import { quoteName, quoteString } from '../../../parser/quote.js';
import type { Parameter, ScopedQuery } from '../../../server/console/api.js';

/** The last so many milliseconds, or two times since 1970. */
export type TimeRange = { readonly last: number } | { readonly from: number; readonly to: number };

/** The text of each parameter, as `/live` takes it. */
export type Values = Readonly<Record<string, string>>;

const LONGEST = 36_500 * MILLISECONDS_IN.d;

export function timeRangeIn(address: URLSearchParams, usual: number): TimeRange {
  const [from, to] = ['from', 'to'].map((key) => Date.parse(address.get(key) ?? ''));
  if (!Number.isNaN(from + to)) return { from, to };
  const [, count, unit] = /^(\d+)(d|h|ms|m|s)$/.exec(address.get('last') ?? '') ?? [];
  return { last: Math.min(Number(count) * MILLISECONDS_IN[unit as keyof typeof MILLISECONDS_IN], LONGEST) || usual };
}

export function boundsOf(range: TimeRange, now: number): [from: number, to: number] {
  return 'last' in range ? [now - range.last, now] : [range.from, range.to];
}

export function timeValues(range: TimeRange, now: number): Values {
  const [_startTime, _endTime] = boundsOf(range, now).map((time) => new Date(time).toISOString());
  return { _startTime, _endTime };
}

export function addressKeyOf({ name }: Parameter): string {
  return `p-${name}`;
}

/** An empty list is "All". There is none yet while the choices are still being asked for. */
export function chosenIn(
  address: URLSearchParams,
  parameter: Parameter,
  offered: readonly string[] | undefined,
): readonly string[] | undefined {
  const written = address.getAll(addressKeyOf(parameter));
  if (written.length > 0) return written.filter((value) => value !== '');
  const isFreeText = !parameter.choices && !parameter.query;
  return parameter.default ?? (parameter.all || isFreeText ? [] : offered?.slice(0, 1));
}

const JSON_SCALAR = /^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?)$/;

/** There is none until the values that it takes are known. */
export function parameterText(
  { type, multiple, all }: Parameter,
  picked: readonly string[] | undefined,
  offered: readonly string[] | undefined,
): string | undefined {
  const chosen = picked?.length === 0 && all === 'values' ? offered : picked;
  if (!chosen) return undefined;
  if (!multiple) return chosen[0] ?? (type === 'string' ? '' : `${type}(null)`);
  if (chosen.length === 0) return 'dynamic(null)';
  return `[${chosen.map((value) => (type !== 'string' && JSON_SCALAR.test(value) ? value : JSON.stringify(value)))}]`;
}

/** The query with its present values as literals, for the editor. */
export function standaloneText({ parameters, text }: ScopedQuery, values: Values): string {
  const literalOf = ({ name, type }: Field): string => {
    if (type === 'string') return quoteString(values[name]);
    return values[name] === `${type}(null)` ? values[name] : `to${type}(${quoteString(values[name])})`;
  };
  return parameters.map((field) => `let ${quoteName(field.name)} = ${literalOf(field)};\n`).join('') + text.trim();
}
