import { createHash } from 'node:crypto';
import type { Ticks } from '../core/types.js';
import { Arena } from '../values/packed/arena.js';

const DASH = 0x2d;
const DIGITS = Buffer.from('0123456789abcdef');
/** Its length, the prefix, two dashes, and the digits of a time and of a sequence number. */
const MOST_BYTES = 1 + 16 + 2 + 16 + 16;

const time64 = new BigInt64Array(1);
const timeWords = new Int32Array(time64.buffer);

/**
 * An alert's id is `installation-time-sequence`, with the time in hexadecimal. The time keeps ids apart when a backup is
 * restored, and the sequence goes back with it. An id is written as bytes, since most go only into the table of alerts.
 */
export class AlertIds {
  private readonly prefix: Buffer;
  private readonly scratch = new Arena();

  constructor(origin: string) {
    this.prefix = Buffer.from(createHash('sha256').update(origin).digest('hex').slice(0, 16));
  }

  text(time: Ticks, sequence: number): string {
    const { scratch } = this;
    const start = this.pack(scratch, time, sequence);
    const text = scratch.bytes.toString('latin1', start + 1, scratch.length);
    scratch.length = start;
    return text;
  }

  /** Appends an id as a packed text, and gives where it starts. */
  pack(arena: Arena, time: Ticks, sequence: number): number {
    arena.reserve(MOST_BYTES);
    const { bytes, length: start } = arena;
    const { prefix } = this;
    let at = start + 1;
    for (let index = 0; index < prefix.length; index++) bytes[at++] = prefix[index];
    bytes[at++] = DASH;
    at = writeHexadecimal(bytes, at, time);
    bytes[at++] = DASH;
    arena.length = writeDecimal(bytes, at, sequence);
    bytes[start] = arena.length - start - 1;
    return start;
  }
}

function writeHexadecimal(bytes: Uint8Array, start: number, time: Ticks): number {
  time64[0] = time;
  let at = start;
  for (let place = 15; place >= 0; place--) {
    const digit = (timeWords[place >> 3] >>> (4 * (place & 7))) & 15;
    if (digit !== 0 || at > start || place === 0) bytes[at++] = DIGITS[digit];
  }
  return at;
}

function writeDecimal(bytes: Uint8Array, start: number, count: number): number {
  let end = start + 1;
  for (let power = 10; power <= count; power *= 10) end++;
  for (let at = end - 1, rest = count; at >= start; at--) {
    const tens = Math.floor(rest / 10);
    bytes[at] = DIGITS[rest - 10 * tens];
    rest = tens;
  }
  return end;
}
