import { Vector } from '../../columns/vector.js';
import { daysFromDate, isValidDate } from '../../values/calendar.js';
import { SECONDS_PER_DAY } from '../../values/datetime.js';
import { isDigit } from './input.js';
import { storeTime } from './store.js';

enum Char {
  Space = 0x20,
  Plus = 0x2b,
  Hyphen = 0x2d,
  Point = 0x2e,
  Zero = 0x30,
  Colon = 0x3a,
  T = 0x54,
  Z = 0x5a,
}

/** Too large for any part of a date or time. */
const NOT_DIGITS = 10_000;
const TICKS_OF_DIGIT = new Int32Array([1e6, 1e5, 1e4, 1e3, 100, 10, 1, 0, 0]);

/**
 * Events come in order of time, so nearly every one is in the minute of the one before. This holds the two halves of its
 * `yyyy-MM-ddTHH:mm`. Comparing eight bytes as one double is exact, because a valid half is never NaN or zero.
 */
const minuteText = Float64Array.of(Number.NaN, Number.NaN);
/** That minute's start: in seconds since the year 1, and as the two words of its ticks. */
const minuteSeconds = new Float64Array(1);
const minuteStart = new Vector('datetime', 1);
const minuteTicks = minuteStart.words;
const lastDate = { date: 0, days: 0 };

/**
 * Stores `yyyy-MM-ddTHH:mm:ss[.f][Z|±HH:mm]` and gives the position after it, or -1 for any other text, and
 * with `needsZone` for one that names no zone. The caller must still check that the text ends there.
 */
export function readIsoDatetime(
  view: DataView,
  start: number,
  vector: Vector,
  row: number,
  needsZone: boolean,
): number {
  const isSameMinute =
    view.getFloat64(start + 8, true) === minuteText[1] && view.getFloat64(start, true) === minuteText[0];
  if (!isSameMinute && !readMinute(view, start)) return -1;
  // The colon and two digits, each less what it would be in `:00`.
  const digits = (view.getInt32(start + 16, true) ^ 0x30303a) & 0xffffff;
  if ((((digits + 0x060a00) | digits) & 0xf0f0ff) !== 0) return -1;
  const second = ((digits >> 8) & 15) * 10 + (digits >> 16);

  let position = start + 19;
  let byte = view.getUint8(position);
  let fraction = 0;
  // The point, three digits and a byte that is no digit: milliseconds, as most devices send.
  const thousandths = view.getInt32(position, true) ^ 0x3030302e;
  if ((((thousandths + 0x06060600) | thousandths) & 0xf0f0f0ff) === 0 && !isDigit(view.getUint8(position + 4))) {
    fraction =
      ((thousandths >> 8) & 15) * 1_000_000 + ((thousandths >> 16) & 15) * 100_000 + (thousandths >> 24) * 10_000;
    byte = view.getUint8((position += 4));
  } else if (byte === Char.Point) {
    let digits = 0;
    for (byte = view.getUint8(++position); digits < 9 && isDigit(byte); byte = view.getUint8(++position), digits++) {
      fraction += (byte - Char.Zero) * TICKS_OF_DIGIT[digits];
    }
    if (digits === 0) return -1;
  }

  if (byte === Char.Z) position++;
  else if (byte === Char.Plus || byte === Char.Hyphen) {
    const offset = offsetSeconds(view, position + 1);
    if (offset < 0) return -1;
    storeTime(vector, row, minuteSeconds[0] + second + (byte === Char.Hyphen ? offset : -offset), fraction);
    return position + 6;
  } else if (needsZone) return -1;
  const low = (minuteTicks[0] + second * 10_000_000 + fraction) | 0;
  // The sum is under 2 ** 31, so it carries exactly when it clears the low word's top bit.
  vector.words[2 * row + 1] = minuteTicks[1] + ((minuteTicks[0] & ~low) >>> 31);
  vector.words[2 * row] = low;
  vector.markValid(row);
  return position;
}

function twoDigits(view: DataView, position: number): number {
  const tens = view.getUint8(position) - Char.Zero;
  const ones = view.getUint8(position + 1) - Char.Zero;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : NOT_DIGITS;
}

function readMinute(view: DataView, start: number): boolean {
  const separator = view.getUint8(start + 10);
  const hour = twoDigits(view, start + 11);
  const minute = twoDigits(view, start + 14);
  if ((separator !== Char.T && separator !== Char.Space) || view.getUint8(start + 13) !== Char.Colon) return false;
  if (hour > 23 || minute > 59) return false;
  const days = daysAt(view, start);
  if (days < 0) return false;
  minuteText[0] = view.getFloat64(start, true);
  minuteText[1] = view.getFloat64(start + 8, true);
  minuteSeconds[0] = days * SECONDS_PER_DAY + hour * 3600 + minute * 60;
  storeTime(minuteStart, 0, minuteSeconds[0], 0);
  return true;
}

/** The days from the year 1 to `yyyy-MM-dd`, or -1. */
function daysAt(view: DataView, start: number): number {
  const year = twoDigits(view, start) * 100 + twoDigits(view, start + 2);
  const month = twoDigits(view, start + 5);
  const day = twoDigits(view, start + 8);
  if (view.getUint8(start + 4) !== Char.Hyphen || view.getUint8(start + 7) !== Char.Hyphen) return -1;
  // In the first and the last year, an offset can take a time out of range.
  if (!isValidDate(year, month, day) || year === 1 || year === 9999) return -1;
  const date = (year * 16 + month) * 32 + day;
  if (date !== lastDate.date) lastDate.days = daysFromDate(year, month, day);
  lastDate.date = date;
  return lastDate.days;
}

function offsetSeconds(view: DataView, start: number): number {
  const hours = twoDigits(view, start);
  const minutes = twoDigits(view, start + 3);
  return hours > 14 || minutes > 59 || view.getUint8(start + 2) !== Char.Colon ? -1 : hours * 3600 + minutes * 60;
}
