import { type ScalarType, scalarTypes } from '../core/types.js';
import { checkedDatetime, formatDatetime, parseDatetime } from './datetime.js';
import { Decimal } from './decimal.js';
import { scalarTypeOf, toDynamic, untagged } from './dynamic.js';
import { parseGuid } from './guid.js';
import { formatTagged, parseJson, toJsonText } from './json.js';
import {
  checkedInt,
  formatDecimal,
  formatReal,
  MAX_INT,
  MAX_LONG,
  MIN_INT,
  MIN_LONG,
  parseDecimal,
  parseLong,
  parseReal,
} from './number.js';
import { formatTimespan, parseTimespan } from './timespan.js';
import { type Dynamic, missingValue, Tagged, type Value, type ValueOf } from './value.js';

export type Converter = (value: Value) => Value;

type Conversions<To extends ScalarType> = {
  readonly [From in ScalarType]?: (value: ValueOf[From]) => ValueOf[To] | null;
};

const same = <T>(value: T): T => value;
const wrapToInt = (value: bigint): number => Number(BigInt.asIntN(32, value));
const decimalFromLong = (value: bigint): Decimal => new Decimal(String(value));

function intFromReal(value: number): number | null {
  return Number.isFinite(value) ? Math.max(MIN_INT, Math.min(MAX_INT, value)) | 0 : null;
}

function clampToLong(value: bigint): bigint {
  if (value > MAX_LONG) return MAX_LONG;
  return value < MIN_LONG ? MIN_LONG : value;
}

function longFromReal(value: number): bigint | null {
  return Number.isFinite(value) ? clampToLong(BigInt(Math.trunc(value))) : null;
}

function longFromDecimal(value: Decimal): bigint | null {
  return value.abs().lt(1e19) ? clampToLong(BigInt(value.trunc().toFixed())) : longFromReal(value.toNumber());
}

function datetimeFromTicks(ticks: bigint | null): bigint | null {
  return ticks === null ? null : checkedDatetime(ticks);
}

export function parseBool(text: string): boolean | null {
  const word = text.trim().toLowerCase();
  if (word === 'true' || word === 'false') return word === 'true';
  const number = parseLong(word);
  return number === null ? null : number !== 0n;
}

function dynamicFromText(text: string): Dynamic {
  if (text === '') return null;
  const parsed = parseJson(text);
  return parsed === undefined ? text : parsed;
}

function textFromDynamic(value: Dynamic): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number') return formatReal(value);
  return value instanceof Tagged ? formatTagged(value) : toJsonText(value);
}

/** By target, then by source. Those to and from dynamic that are not listed follow from the others. */
const conversions: { readonly [To in ScalarType]: Conversions<To> } = {
  bool: {
    int: Boolean,
    long: Boolean,
    real: (value) => (Number.isNaN(value) ? null : value !== 0),
    decimal: (value) => !value.isZero(),
    datetime: Boolean,
    timespan: Boolean,
    string: parseBool,
  },
  int: {
    bool: Number,
    long: wrapToInt,
    real: intFromReal,
    decimal: (value) => intFromReal(value.trunc().toNumber()),
    datetime: wrapToInt,
    timespan: wrapToInt,
    string: (text) => checkedInt(parseLong(text)),
  },
  long: {
    bool: BigInt,
    int: BigInt,
    real: longFromReal,
    decimal: longFromDecimal,
    datetime: same,
    timespan: same,
    string: parseLong,
  },
  real: {
    bool: Number,
    int: same,
    long: Number,
    decimal: (value) => value.toNumber(),
    datetime: Number,
    timespan: Number,
    string: parseReal,
  },
  decimal: {
    bool: (value) => new Decimal(Number(value)),
    int: (value) => new Decimal(value),
    long: decimalFromLong,
    real: (value) => (Number.isFinite(value) ? new Decimal(value) : null),
    datetime: decimalFromLong,
    timespan: decimalFromLong,
    string: parseDecimal,
  },
  datetime: {
    int: (value) => checkedDatetime(BigInt(value)),
    long: checkedDatetime,
    real: (value) => datetimeFromTicks(longFromReal(value)),
    decimal: (value) => datetimeFromTicks(longFromDecimal(value)),
    timespan: checkedDatetime,
    string: parseDatetime,
  },
  timespan: {
    int: BigInt,
    long: same,
    real: longFromReal,
    decimal: longFromDecimal,
    datetime: same,
    // Only a literal takes a bare number for days.
    string: (text) => (Number.isNaN(Number(text)) ? parseTimespan(text) : null),
  },
  string: {
    bool: (value) => (value ? 'True' : 'False'),
    int: String,
    long: String,
    real: formatReal,
    decimal: formatDecimal,
    datetime: formatDatetime,
    timespan: formatTimespan,
    guid: same,
    dynamic: textFromDynamic,
  },
  guid: { string: parseGuid },
  dynamic: { string: dynamicFromText },
};

function buildConverter(from: ScalarType, to: ScalarType): Converter | undefined {
  if (from === to) return (value) => value ?? missingValue(to);
  const convert = conversions[to][from] as Converter | undefined;
  const missing = missingValue(to);
  if (convert) return (value) => (value === null ? missing : convert(value));
  if (to === 'dynamic') return (value) => toDynamic(value, from);
  if (from !== 'dynamic') return undefined;
  return (value) => {
    const type = scalarTypeOf(value as Dynamic);
    return type === 'dynamic' ? null : (converter(type, to)?.(untagged(value as Dynamic)) ?? null);
  };
}

const converters = new Map(
  scalarTypes.map((to) => [to, new Map(scalarTypes.map((from) => [from, buildConverter(from, to)]))]),
);

/** Kusto's `toint`, `tostring` and so on, or undefined where it has none. A pair always gives the same function. */
export function converter(from: ScalarType, to: ScalarType): Converter | undefined {
  return converters.get(to)?.get(from);
}

/** Kusto's `tostring`. */
export function toText(value: Value, type: ScalarType): string {
  return converter(type, 'string')?.(value) as string;
}
