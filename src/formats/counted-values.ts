import { UNIX_EPOCH } from '../core/types.js';
import { checkedDatetime } from '../values/datetime.js';
import { checkedLong, parseDecimal } from '../values/number.js';
import { type Dynamic, Tagged } from '../values/value.js';

/** Values that binary formats keep as integers. One that is out of range becomes a text, and so a misfit that says why. */

/** The units in which they count time. */
const NANOSECONDS_PER = { s: 10n ** 9n, ms: 10n ** 6n, us: 1000n, ns: 1n } as const;

export type UnitOfTime = keyof typeof NANOSECONDS_PER;

export function ticksOf(count: bigint, unit: UnitOfTime): bigint {
  return (count * NANOSECONDS_PER[unit]) / 100n;
}

export function datetimeOf(ticksSinceUnixEpoch: bigint): Dynamic {
  const ticks = checkedDatetime(UNIX_EPOCH + ticksSinceUnixEpoch);
  return ticks === null ? 'a time outside the years 1 to 9999' : new Tagged('datetime', ticks);
}

export function timespanOf(ticks: bigint): Dynamic {
  return checkedLong(ticks) === null ? 'a duration beyond 29,000 years' : new Tagged('timespan', ticks);
}

export function decimalOf(digits: bigint, scale: number): Dynamic {
  const text = `${digits}e${-scale}`;
  const value = parseDecimal(text);
  return value ? new Tagged('decimal', value) : text;
}
