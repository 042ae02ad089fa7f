import { compileRowLoop, js } from '../../core/codegen.js';
import { UNIX_EPOCH } from '../../core/types.js';

/** Datetimes to and from microseconds since 1970, with no bigint made on the heap. */

const WORD = 2 ** 32;
const EPOCH_LOW = Number((UNIX_EPOCH / 10n) & 0xffffffffn);
const EPOCH_HIGH = Number((UNIX_EPOCH / 10n) >> 32n);

/** Rounds down. `digits` has the tenths of a microsecond, unless they are all zero. */
export function toMicroseconds(ticks: Int32Array): { words: Int32Array; digits: Uint8Array | undefined } {
  const words = new Int32Array(ticks.length);
  let digits: Uint8Array | undefined;
  for (let at = 0; at < ticks.length; at += 2) {
    // The rows of a batch share their time of ingestion.
    if (at > 0 && ticks[at] === ticks[at - 2] && ticks[at + 1] === ticks[at - 1]) {
      words[at] = words[at - 2];
      words[at + 1] = words[at - 1];
      if (digits) digits[at >> 1] = digits[(at >> 1) - 1];
      continue;
    }
    const high = (ticks[at + 1] / 10) | 0;
    const rest = (ticks[at + 1] - high * 10) * WORD + (ticks[at] >>> 0);
    const low = Math.floor(rest / 10);
    if (rest !== low * 10) (digits ??= new Uint8Array(ticks.length >> 1))[at >> 1] = rest - low * 10;
    words[at] = low - EPOCH_LOW;
    words[at + 1] = high - EPOCH_HIGH - (low < EPOCH_LOW ? 1 : 0);
  }
  return { words, digits };
}

let scaleToTicks: ((values: BigInt64Array, length: number, epoch: bigint) => void) | undefined;

/** In place. */
export function fromMicroseconds({ buffer, byteOffset, length }: Int32Array): void {
  scaleToTicks ??= compileRowLoop(js`values, length, epoch`, js`values[row] = values[row] * 10n + epoch;`);
  scaleToTicks?.(new BigInt64Array(buffer, byteOffset, length / 2), length / 2, UNIX_EPOCH);
}

export function addDigits(ticks: Int32Array, digits: Uint8Array): void {
  for (let at = 0; at < ticks.length; at += 2) {
    const low = (ticks[at] >>> 0) + digits[at >> 1];
    ticks[at] = low;
    if (low >= WORD) ticks[at + 1]++;
  }
}
