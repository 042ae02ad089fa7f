import {
  MAX_DATETIME,
  TICKS_PER_MILLISECOND,
  TICKS_PER_MINUTE,
  TICKS_PER_SECOND,
  type Ticks,
  UNIX_EPOCH,
} from '../core/types.js';
import { dateFromDays, daysFromDate, isValidDate } from './calendar.js';

export const SECONDS_PER_DAY = 86_400;

export interface Civil {
  readonly year: number;
  /** From 1. */
  readonly month: number;
  readonly day: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  /** Ticks within the second. */
  readonly fraction: number;
}

export function toCivil(ticks: Ticks): Civil {
  const seconds = Number(ticks / TICKS_PER_SECOND);
  const time = seconds % SECONDS_PER_DAY;
  const { year, month, day } = dateFromDays(Math.floor(seconds / SECONDS_PER_DAY));
  return {
    year,
    month,
    day,
    hour: Math.floor(time / 3600),
    minute: Math.floor(time / 60) % 60,
    second: time % 60,
    fraction: Number(ticks % TICKS_PER_SECOND),
  };
}

/** A part outside its range carries over, and the result may need `checkedDatetime`. */
export function fromCivil(
  year: number,
  month: number,
  day: number,
  hour = 0,
  minute = 0,
  second = 0,
  fraction = 0,
): Ticks {
  const seconds = daysFromDate(year, month, day) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
  return BigInt(seconds) * TICKS_PER_SECOND + BigInt(fraction);
}

/** Null outside the years 1 to 9999. */
export function checkedDatetime(ticks: Ticks): Ticks | null {
  return ticks >= 0n && ticks <= MAX_DATETIME ? ticks : null;
}

/** Null for an invalid date, and for one outside the years 1 to 9999. */
export function datetimeFromDate(date: Date): Ticks | null {
  const milliseconds = date.getTime();
  return Number.isNaN(milliseconds) ? null : checkedDatetime(UNIX_EPOCH + BigInt(milliseconds) * TICKS_PER_MILLISECOND);
}

export function dateFromDatetime(ticks: Ticks): Date {
  return new Date(Number(ticks / TICKS_PER_MILLISECOND - UNIX_EPOCH / TICKS_PER_MILLISECOND));
}

export function padDigits(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

const TWO_DIGITS = Array.from({ length: 60 }, (_, value) => padDigits(value, 2));

/** The second that was last written. Times come in runs, so most need only their fraction worked out. */
let lastSecond = { second: -1n, text: '' };

function formatSecond(ticks: Ticks): string {
  const wholeSeconds = ticks / TICKS_PER_SECOND;
  if (wholeSeconds === lastSecond.second) return lastSecond.text;
  const { year, month, day, hour, minute, second } = toCivil(ticks);
  const date = `${padDigits(year, 4)}-${TWO_DIGITS[month]}-${TWO_DIGITS[day]}`;
  const text = [date, 'T', TWO_DIGITS[hour], ':', TWO_DIGITS[minute], ':', TWO_DIGITS[second]].join('');
  lastSecond = { second: wholeSeconds, text };
  return text;
}

/** As `tostring` gives it: 2020-01-02T03:04:05.6000000Z. */
export function formatDatetime(ticks: Ticks): string {
  return `${formatSecond(ticks)}.${padDigits(Number(ticks % TICKS_PER_SECOND), 7)}Z`;
}

/** As Kusto's REST API gives it: 2020-01-02T03:04:05.6Z. */
export function formatIsoDatetime(ticks: Ticks): string {
  let [fraction, digits] = [Number(ticks % TICKS_PER_SECOND), 7];
  if (fraction === 0) return `${formatSecond(ticks)}Z`;
  for (; fraction % 10 === 0; digits--) fraction /= 10;
  return `${formatSecond(ticks)}.${padDigits(fraction, digits)}Z`;
}

const LONGEST_DATETIME_TEXT = 100;
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = '(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?';
const ZONE = String.raw`(?: *(?:(?<utc>z|utc?|gmt)|(?:utc|gmt)?(?<sign>[+-])(?<zoneHour>\d\d?)(?::?(?<zoneMinute>\d\d))?))?`;
const FRACTION = String.raw`(?:[.,](?<fraction>\d+))?`;
const TIME = String.raw`(?:(?:t|,? +)(?<hour>\d\d?)(?::(?<minute>\d\d?)(?::(?<second>\d\d?)${FRACTION})?)?(?: *(?<half>[ap])m)?)?`;
const COMPACT_TIME = String.raw`(?:[t ]?(?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d)${FRACTION})?)?`;

const DATETIME_FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)${TIME}${ZONE}`,
  String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)${COMPACT_TIME}${ZONE}`,
  String.raw`(?<year>\d{4})(?:-(?<month>\d\d?))?`,
  String.raw`(?<month>\d\d?)[-/.](?<day>\d\d?)[-/.](?<year>\d{4}|\d\d)${TIME}${ZONE}`,
  String.raw`${WEEKDAY}(?<day>\d\d?)[- ](?<monthName>[a-z]{3,9})[- ](?<year>\d{4}|\d\d)${TIME}${ZONE}`,
  String.raw`${WEEKDAY}(?<monthName>[a-z]{3,9}) +(?<day>\d\d?),? +(?<year>\d{4})${TIME}${ZONE}`,
].map((form) => new RegExp(`^${form}$`, 'i'));

type Parts = Partial<Record<string, string>>;

/**
 * Reads ISO 8601, RFC 822, RFC 850 and month-first dates. Digits finer than a tick are dropped.
 * A time that names no zone is in UTC, unless `fromLocal` places it.
 */
export function parseDatetime(text: string, fromLocal?: (local: Ticks) => Ticks): Ticks | null {
  const trimmed = text.trim();
  if (trimmed.length > LONGEST_DATETIME_TEXT) return null;
  for (const form of DATETIME_FORMS) {
    const parts: Parts | undefined = form.exec(trimmed)?.groups;
    if (!parts) continue;
    const local = wallClockOf(parts);
    if (local === null) return null;
    if (parts.sign) return withoutOffset(local, parts);
    return parts.utc || !fromLocal ? local : checkedDatetime(fromLocal(local));
  }
  return null;
}

function wallClockOf(parts: Parts): Ticks | null {
  const year = fullYear(parts.year ?? '');
  const month = parts.monthName ? monthNamed(parts.monthName.toLowerCase()) : Number(parts.month ?? 1);
  const day = Number(parts.day ?? 1);
  const hour = hourOfDay(Number(parts.hour ?? 0), parts.half?.toLowerCase());
  const minute = Number(parts.minute ?? 0);
  const second = Number(parts.second ?? 0);
  if (!isValidDate(year, month, day) || hour > 23 || minute > 59 || second > 59) return null;
  return fromCivil(year, month, day, hour, minute, second, fractionTicks(parts.fraction ?? ''));
}

/** The ticks in the digits after a second's decimal point. */
export function fractionTicks(digits: string): number {
  return Number(digits.slice(0, 7).padEnd(7, '0'));
}

function fullYear(digits: string): number {
  const year = Number(digits);
  if (digits.length > 2) return year;
  return year < 50 ? 2000 + year : 1900 + year;
}

function monthNamed(name: string): number {
  return MONTHS.findIndex((month) => month.startsWith(name)) + 1;
}

function hourOfDay(hour: number, half: string | undefined): number {
  if (half === 'p') return hour < 12 ? hour + 12 : hour;
  if (half === 'a') return hour > 12 ? Number.POSITIVE_INFINITY : hour % 12;
  return hour;
}

function withoutOffset(local: Ticks, parts: Parts): Ticks | null {
  const hours = Number(parts.zoneHour);
  const minutes = Number(parts.zoneMinute ?? 0);
  if (hours > 14 || minutes > 59) return null;
  const offset = BigInt(hours * 60 + minutes) * TICKS_PER_MINUTE;
  return checkedDatetime(parts.sign === '-' ? local + offset : local - offset);
}
