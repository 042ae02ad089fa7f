import { type ByteReader, type ByteWriter, VARINT_BYTES } from '../core/bytes.js';

/**
 * A series of 64-bit integers, each stored as the zigzag varint of its difference from the one before.
 * Values are pairs of 32-bit words, the low one first, so that no bigint is made. One instance writes or reads.
 */
export class Deltas {
  private low = 0;
  private high = 0;

  write(out: ByteWriter, words: Int32Array, count: number): void {
    out.reserve(count * VARINT_BYTES);
    const { bytes } = out;
    let at = out.length;
    let { low, high } = this;
    for (let word = 0; word < 2 * count; word += 2) {
      const lowStep = (words[word] - low) | 0;
      const highStep = (words[word + 1] - high - (words[word] >>> 0 < low >>> 0 ? 1 : 0)) | 0;
      low = words[word];
      high = words[word + 1];
      const sign = highStep >> 31;
      let restLow = (lowStep << 1) ^ sign;
      let restHigh = ((highStep << 1) | (lowStep >>> 31)) ^ sign;
      while (restHigh !== 0 || (restLow & ~127) !== 0) {
        bytes[at++] = restLow | 128;
        restLow = (restLow >>> 7) | (restHigh << 25);
        restHigh >>>= 7;
      }
      bytes[at++] = restLow;
    }
    out.length = at;
    this.low = low;
    this.high = high;
  }

  read(from: ByteReader, words: Int32Array, count: number): void {
    const { bytes } = from;
    let { at } = from;
    let { low, high } = this;
    for (let word = 0; word < 2 * count; word += 2) {
      let codeLow = 0;
      let codeHigh = 0;
      for (let shift = 0, byte = 128; byte & 128; shift += 7) {
        byte = bytes[at++];
        if (shift < 32) codeLow |= (byte & 127) << shift;
        if (shift === 28) codeHigh = (byte & 127) >>> 4;
        else if (shift > 28) codeHigh |= (byte & 127) << (shift - 32);
      }
      const sign = -(codeLow & 1);
      const sum = (low + (((codeLow >>> 1) | (codeHigh << 31)) ^ sign)) | 0;
      high = (high + ((codeHigh >>> 1) ^ sign) + (sum >>> 0 < low >>> 0 ? 1 : 0)) | 0;
      low = sum;
      words[word] = low;
      words[word + 1] = high;
    }
    from.at = at;
    this.low = low;
    this.high = high;
  }
}
