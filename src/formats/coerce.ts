import { invalid } from '../core/errors.js';
import { type Field, isNumeric, type ScalarType, type Ticks } from '../core/types.js';
import { converter, toText } from '../values/convert.js';
import { parseDatetime } from '../values/datetime.js';
import type { Decimal } from '../values/decimal.js';
import { scalarTypeOf, untagged } from '../values/dynamic.js';
import { checkedInt, parseDecimal, parseLong } from '../values/number.js';
import { type Dynamic, missingValue, Tagged, type Value } from '../values/value.js';
import { findTimeZone } from '../values/zone.js';
import type { DecoderOptions } from './decoder.js';
import { datetimeFromEpoch, epochUnits, isLikelyTime, likelyEpochUnit } from './epoch.js';
import { Notation } from './notation.js';
import { asKey } from './settings.js';

/** Gives a column's value for what a message held, or undefined if that does not fit. */
export type Coercer = (value: Dynamic) => Value | undefined;

type Present = NonNullable<Dynamic>;

/** Ingestion is stricter than `toint` and its kin: it never truncates or wraps, nor takes a number for ticks. */
export function coercer(field: Field, options: DecoderOptions): Coercer {
  const { type } = field;
  if (type === 'dynamic') return (value) => value;
  const fit = type === 'datetime' ? datetimeFitter(field.name, options) : fitters[type];
  const missing = missingValue(type);
  const notation = type === 'string' ? undefined : notationOf(type, options);
  return (value) => {
    if (value === null || value === '') return missing;
    // Most fields of CSV come this way.
    if (type === 'real' && typeof value === 'string' && notation?.isPlainNumber(value)) return Number(value);
    const plain = notation && typeof value === 'string' ? notation.plain(value, type) : value;
    return plain === undefined ? undefined : (fit(plain) ?? undefined);
  };
}

function notationOf(type: ScalarType, options: DecoderOptions): Notation | undefined {
  const isSet = type === 'datetime' ? options.dateOrder : isNumeric(type) && options.decimalMark;
  if (options.readsAsKusto && !isSet) return undefined;
  return options.notation ?? Notation.of(options, options.setting);
}

/** C prints the sign of a NaN. */
const SIGNED_NAN = /^\s*[+-]nan\s*$/i;
const fitReal = convertingOnly(['string', 'long', 'real', 'decimal'], 'real');

const fitters: Record<Exclude<ScalarType, 'dynamic' | 'datetime'>, (value: Present) => Value> = {
  bool: fitBool,
  int: (value) => checkedInt(fitLong(value)),
  long: fitLong,
  real: (value) => (typeof value === 'string' && SIGNED_NAN.test(value) ? Number.NaN : fitReal(value)),
  decimal: convertingOnly(['string', 'long', 'real', 'decimal'], 'decimal'),
  timespan: convertingOnly(['string', 'timespan'], 'timespan'),
  guid: convertingOnly(['string', 'guid'], 'guid'),
  string: (value) => toText(value, 'dynamic'),
};

function convertingOnly(sources: readonly ScalarType[], to: ScalarType): (value: Present) => Value {
  const converters = new Map(sources.map((from) => [from, converter(from, to)]));
  return (value) => converters.get(scalarTypeOf(value))?.(untagged(value)) ?? null;
}

function fitBool(value: Present): boolean | null {
  if (typeof value === 'boolean') return value;
  const word = String(fitLong(value) ?? (typeof value === 'string' ? value.trim().toLowerCase() : null));
  if (word === 'true' || word === '1') return true;
  return word === 'false' || word === '0' ? false : null;
}

function fitLong(value: Present): bigint | null {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : null;
  if (value instanceof Tagged && value.type === 'decimal') return parseLong(toText(value, 'dynamic'));
  return typeof value === 'string' ? (parseLong(value) ?? parseWholeReal(value)) : null;
}

/** A spreadsheet saves a long id as 2.42011E+14, and its last digits are gone. */
const ROUNDED = /e\+?0*(?:1[1-9]|[2-9]\d|[1-9]\d{2,})\s*$/i;

/** pandas writes 1.0 in a column of whole numbers that has a gap. */
function parseWholeReal(text: string): bigint | null {
  const number = ROUNDED.test(text) ? null : parseDecimal(text);
  return number?.isInteger() ? parseLong(number.toFixed()) : null;
}

/** The number in a value that may be an epoch time. Some devices quote it. */
export function epochCountOf(value: Dynamic): bigint | number | Decimal | null {
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (typeof value === 'bigint') return value;
  return typeof value === 'string' ? (parseLong(value) ?? parseDecimal(value)) : null;
}

function datetimeFitter(column: string, options: DecoderOptions): (value: Present) => Value {
  const { timeZone } = options;
  const fromLocal = timeZone === undefined ? undefined : localReader(timeZone);
  return (value) => {
    if (value instanceof Tagged) return value.type === 'datetime' ? value.value : null;
    // Four digits alone would read as a year.
    const parsed = typeof value === 'string' && value.trim().length > 4 ? parseDatetime(value, fromLocal) : null;
    if (parsed !== null) return parsed;
    const count = epochCountOf(value);
    return count === null ? null : fitEpoch(column, count, options);
  };
}

function localReader(timeZone: string): (local: Ticks) => Ticks {
  const zone = findTimeZone(timeZone);
  if (!zone) throw invalid(`Unknown time zone '${timeZone}'. Use an IANA name, such as Europe/Oslo.`);
  return (local) => zone.toUtc(local);
}

function fitEpoch(column: string, count: bigint | number | Decimal, options: DecoderOptions): Ticks | null {
  const { epoch: unit, setting = asKey } = options;
  const ticks = unit ? datetimeFromEpoch(count, unit) : null;
  if (isLikelyTime(ticks)) return ticks;
  const likely = likelyEpochUnit(count);
  if (unit && !likely) return ticks;
  const problem = `The datetime column '${column}' was sent the number ${count}`;
  throw invalid(
    unit
      ? `${problem}, which looks like ${likely} since 1970, not ${unit}. Set ${setting('epoch', String(likely))}.`
      : `${problem}. Say what it counts since 1970: add ${setting('epoch', likely ?? epochUnits.join('|'))}, ` +
          'or a DateTimeFromUnix transform to the mapping.',
  );
}
