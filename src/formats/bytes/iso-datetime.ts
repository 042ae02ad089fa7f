import { daysFromDate, isValidDate } from '../../values/calendar.js';
import { SECONDS_PER_DAY } from '../../values/datetime.js';
import type { ColumnWriter } from '../column-writer.js';
import { bytes, isDigit, overInput, view } from './input.js';
import { storeTime } from './store.js';

/** Too large for any part of a date or time. */
const NOT_DIGITS = 10_000;
const COLON = 0x3a;
const HYPHEN = 0x2d;

/** Events come in order of time, so nearly every date is the one before. These are its ten bytes and its days. */
const lastDate = new Int32Array([0, 0, -1, 0]);

/**
 * Stores `yyyy-MM-ddTHH:mm:ss[.f][Z|±HH:mm]` and gives the position after it, or -1 for any other text.
 * The caller must still check that the text ends there.
 */
export const readIsoDatetime = overInput(
  ({ bytes, view }) =>
    (start: number, writer: Pick<ColumnWriter, 'vector' | 'hasTimeZone'>, row: number): number => {
      const isSameDate =
        view.getInt32(start, true) === lastDate[0] &&
        view.getInt32(start + 4, true) === lastDate[1] &&
        view.getUint16(start + 8, true) === lastDate[2];
      if (!isSameDate && !readDate(start)) return -1;
      const separator = bytes[start + 10];
      if ((separator !== 0x54 && separator !== 0x20) || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON)
        return -1;
      const hour = twoDigits(start + 11);
      const minute = twoDigits(start + 14);
      const second = twoDigits(start + 17);
      if (hour > 23 || minute > 59 || second > 59) return -1;
      let seconds = lastDate[3] * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;

      let position = start + 19;
      let fraction = 0;
      if (bytes[position] === 0x2e) {
        let digits = 0;
        for (position++; digits < 9 && isDigit(bytes[position]); position++, digits++) {
          fraction += (bytes[position] - 0x30) * TICKS_OF_DIGIT[digits];
        }
        if (digits === 0) return -1;
      }

      const zone = bytes[position];
      if (zone === 0x5a) position++;
      else if (zone === 0x2b || zone === HYPHEN) {
        const offset = offsetSeconds(position + 1);
        if (offset < 0) return -1;
        seconds += zone === HYPHEN ? offset : -offset;
        position += 6;
      } else if (writer.hasTimeZone) return -1;
      storeTime(writer.vector, row, seconds, fraction);
      return position;
    },
);

const TICKS_OF_DIGIT = new Int32Array([1e6, 1e5, 1e4, 1e3, 100, 10, 1, 0, 0]);

const twoDigits = overInput(({ bytes }) => (position: number): number => {
  const tens = bytes[position] - 0x30;
  const ones = bytes[position + 1] - 0x30;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : NOT_DIGITS;
});

function readDate(start: number): boolean {
  const year = twoDigits(start) * 100 + twoDigits(start + 2);
  const month = twoDigits(start + 5);
  const day = twoDigits(start + 8);
  if (bytes[start + 4] !== HYPHEN || bytes[start + 7] !== HYPHEN || !isValidDate(year, month, day)) return false;
  // In the first and the last year, an offset can take a time out of range.
  if (year === 1 || year === 9999) return false;
  lastDate[0] = view.getInt32(start, true);
  lastDate[1] = view.getInt32(start + 4, true);
  lastDate[2] = view.getUint16(start + 8, true);
  lastDate[3] = daysFromDate(year, month, day);
  return true;
}

function offsetSeconds(start: number): number {
  const hours = twoDigits(start);
  const minutes = twoDigits(start + 3);
  return hours > 14 || minutes > 59 || bytes[start + 2] !== COLON ? -1 : hours * 3600 + minutes * 60;
}
