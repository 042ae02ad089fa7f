import { dateFromDays } from '../calendar.js';
import { padDigits, SECONDS_PER_DAY } from '../datetime.js';

/** `formatDatetime` as bytes, from the two words of a time's ticks, and with no bigint. */

const TICKS_PER_SECOND = 10_000_000;
/** What one unit of the high word is worth. */
const WORD_SECONDS = Math.floor(2 ** 32 / TICKS_PER_SECOND);
const WORD_TICKS = 2 ** 32 % TICKS_PER_SECOND;
const ZERO = 0x30;

/** Both letters of each number below 100, as a little-endian integer. */
const TWO_DIGITS = Uint16Array.from({ length: 100 }, (_, value) => Buffer.from(padDigits(value, 2)).readUInt16LE());

/** Times come in runs, so the last one's `yyyy-MM-ddT` is kept. */
const lastDate = { days: -1, view: new DataView(new ArrayBuffer(12)) };

/** Writes at most 28 bytes, and gives the position after them. With `dropsZeros` it is `formatIsoDatetime`. */
export function writeDatetime(view: DataView, start: number, low: number, high: number, dropsZeros: boolean): number {
  const rest = high * WORD_TICKS + (low >>> 0);
  const restSeconds = Math.floor(rest / TICKS_PER_SECOND);
  const fraction = (rest - restSeconds * TICKS_PER_SECOND) | 0;
  const seconds = high * WORD_SECONDS + restSeconds;
  const days = Math.floor(seconds / SECONDS_PER_DAY);
  const time = (seconds - days * SECONDS_PER_DAY) | 0;
  if (days !== lastDate.days) turnTo(days);
  view.setFloat64(start, lastDate.view.getFloat64(0));
  view.setInt32(start + 8, lastDate.view.getInt32(8));
  view.setInt32(start + 11, TWO_DIGITS[(time / 3600) | 0] | 0x3a0000, true);
  view.setInt32(start + 14, TWO_DIGITS[((time / 60) | 0) % 60] | 0x3a0000, true);
  view.setInt32(start + 17, TWO_DIGITS[time % 60] | 0x2e0000, true);
  view.setUint8(start + 20, ZERO + ((fraction / 1_000_000) | 0));
  view.setUint16(start + 21, TWO_DIGITS[((fraction / 10_000) | 0) % 100], true);
  view.setUint16(start + 23, TWO_DIGITS[((fraction / 100) | 0) % 100], true);
  view.setUint16(start + 25, TWO_DIGITS[fraction % 100], true);
  let end = start + 27;
  if (dropsZeros && fraction === 0) end = start + 19;
  else if (dropsZeros) while (view.getUint8(end - 1) === ZERO) end--;
  view.setUint8(end, 0x5a);
  return end + 1;
}

function turnTo(days: number): void {
  const { year, month, day } = dateFromDays(days);
  lastDate.days = days;
  Buffer.from(lastDate.view.buffer).write(`${padDigits(year, 4)}-${padDigits(month, 2)}-${padDigits(day, 2)}T`);
}
