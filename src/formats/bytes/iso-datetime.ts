import { daysFromDate, isValidDate } from '../../values/calendar.js';
import { SECONDS_PER_DAY } from '../../values/datetime.js';
import type { ColumnWriter } from '../column-writer.js';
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

/** Events come in order of time, so nearly every one is in the minute of the one before. */
const lastMinute = {
  /** The four words of `yyyy-MM-ddTHH:mm`, and the seconds and the days since the year 1. */
  words: new Int32Array(Uint8Array.from(Buffer.from('0002-01-01T00:00')).buffer),
  seconds: Float64Array.of(365 * SECONDS_PER_DAY),
  days: Int32Array.of(365),
};

/**
 * Stores `yyyy-MM-ddTHH:mm:ss[.f][Z|±HH:mm]` and gives the position after it, or -1 for any other text.
 * The caller must still check that the text ends there.
 */
export function readIsoDatetime(
  view: DataView,
  start: number,
  writer: Pick<ColumnWriter, 'vector' | 'hasTimeZone'>,
  row: number,
): number {
  const { words } = lastMinute;
  const isSameMinute =
    view.getInt32(start + 12, true) === words[3] &&
    view.getInt32(start + 8, true) === words[2] &&
    view.getInt32(start + 4, true) === words[1] &&
    view.getInt32(start, true) === words[0];
  if (!isSameMinute && !readMinute(view, start)) return -1;
  const second = twoDigits(view, start + 17);
  if (view.getUint8(start + 16) !== Char.Colon || second > 59) return -1;
  let seconds = lastMinute.seconds[0] + second;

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
    seconds += byte === Char.Hyphen ? offset : -offset;
    position += 6;
  } else if (writer.hasTimeZone) return -1;
  storeTime(writer.vector, row, seconds, fraction);
  return position;
}

function twoDigits(view: DataView, position: number): number {
  const tens = view.getUint8(position) - Char.Zero;
  const ones = view.getUint8(position + 1) - Char.Zero;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : NOT_DIGITS;
}

function readMinute(view: DataView, start: number): boolean {
  const { words } = lastMinute;
  const separator = view.getUint8(start + 10);
  const hour = twoDigits(view, start + 11);
  const minute = twoDigits(view, start + 14);
  if ((separator !== Char.T && separator !== Char.Space) || view.getUint8(start + 13) !== Char.Colon) return false;
  if (hour > 23 || minute > 59) return false;
  const isSameDate =
    view.getInt32(start, true) === words[0] &&
    view.getInt32(start + 4, true) === words[1] &&
    view.getUint16(start + 8, true) === (words[2] & 0xffff);
  if (!isSameDate && !readDate(view, start)) return false;
  for (let word = 0; word < 4; word++) words[word] = view.getInt32(start + 4 * word, true);
  lastMinute.seconds[0] = lastMinute.days[0] * SECONDS_PER_DAY + hour * 3600 + minute * 60;
  return true;
}

function readDate(view: DataView, start: number): boolean {
  const year = twoDigits(view, start) * 100 + twoDigits(view, start + 2);
  const month = twoDigits(view, start + 5);
  const day = twoDigits(view, start + 8);
  if (view.getUint8(start + 4) !== Char.Hyphen || view.getUint8(start + 7) !== Char.Hyphen) return false;
  // In the first and the last year, an offset can take a time out of range.
  if (!isValidDate(year, month, day) || year === 1 || year === 9999) return false;
  lastMinute.days[0] = daysFromDate(year, month, day);
  return true;
}

function offsetSeconds(view: DataView, start: number): number {
  const hours = twoDigits(view, start);
  const minutes = twoDigits(view, start + 3);
  return hours > 14 || minutes > 59 || view.getUint8(start + 2) !== Char.Colon ? -1 : hours * 3600 + minutes * 60;
}
