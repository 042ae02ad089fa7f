import type { ByteWriter } from '../../core/bytes.js';
import { bitsAt } from './hybrid.js';
import { paddedView } from './padding.js';
import { type Scanner, writeZigzag } from './thrift.js';

/**
 * Parquet's DELTA_BINARY_PACKED: each integer as its step from the one before, less the smallest step of its block.
 * An integer is `stride` 32-bit words, the low one first.
 */

const BLOCK = 128;
const MINIBLOCKS = 4;
const MINIBLOCK = BLOCK / MINIBLOCKS;
const WORD = 2 ** 32;
/** Steps up to this are exact in a double. Larger ones would save next to nothing. */
const LARGEST_STEP = 2 ** 47;

const steps = new Float64Array(BLOCK);

/** Gives false, with nothing written, if the values lie too far apart. Widths are whole bytes, which suits gzip. */
export function tryWriteDeltas(out: ByteWriter, words: Int32Array, stride: number): boolean {
  const count = words.length / stride;
  const start = out.length;
  out.reserve(8 * (count + BLOCK) + Math.ceil(count / BLOCK) * (10 + MINIBLOCKS) + 32);
  const view = new DataView(out.bytes.buffer, out.bytes.byteOffset, out.bytes.length);
  out.varint(BLOCK);
  out.varint(MINIBLOCKS);
  out.varint(count);
  writeZigzag(out, stride === 1 ? BigInt(words[0]) : (BigInt(words[1]) << 32n) + BigInt(words[0] >>> 0));
  for (let first = 1; first < count; first += BLOCK) {
    const length = Math.min(BLOCK, count - first);
    let least = LARGEST_STEP;
    let most = -LARGEST_STEP;
    for (let index = 0, at = first * stride; index < length; index++, at += stride) {
      const step =
        stride === 1
          ? (words[at] - words[at - 1]) | 0
          : (words[at + 1] - words[at - 1]) * WORD + ((words[at] >>> 0) - (words[at - 2] >>> 0));
      steps[index] = step;
      if (step < least) least = step;
      if (step > most) most = step;
    }
    if (least <= -LARGEST_STEP || most >= LARGEST_STEP) {
      out.length = start;
      return false;
    }
    writeBlock(out, view, length, least, most - least);
  }
  return true;
}

function writeBlock(out: ByteWriter, view: DataView, length: number, least: number, range: number): void {
  let byteWidth = 0;
  while (range >= 256 ** byteWidth) byteWidth++;
  const used = Math.ceil(length / MINIBLOCK);
  writeZigzag(out, BigInt(least));
  for (let miniblock = 0; miniblock < MINIBLOCKS; miniblock++) out.byte(miniblock < used ? 8 * byteWidth : 0);
  if (byteWidth === 0) return;
  steps.fill(least, length);
  let at = out.length;
  for (let index = 0; index < used * MINIBLOCK; index++, at += byteWidth) {
    const rest = steps[index] - least;
    view.setInt32(at, rest | 0, true);
    if (byteWidth > 4) view.setInt32(at + 4, (rest / WORD) | 0, true);
  }
  out.length = at;
}

const wide = new BigInt64Array(1);
const wideWords = new Int32Array(wide.buffer);

/** Fills `words`. */
export function readDeltas(from: Scanner, words: Int32Array, stride: number): void {
  const view = paddedView(from.bytes);
  const [block, miniblocks, count] = [from.varint(), from.varint(), from.varint()];
  const miniblock = block / miniblocks;
  if (!(miniblock >= 8 && miniblock % 8 === 0) || count * stride < words.length) throw new Error('a page is damaged');
  wide[0] = from.zigzag64();
  let [low, high] = wideWords;
  words.set(wideWords.subarray(0, Math.min(stride, words.length)));
  for (let at = stride; at < words.length; ) {
    wide[0] = from.zigzag64();
    const leastLow = wideWords[0] >>> 0;
    const leastHigh = wideWords[1];
    for (const width of from.block(miniblocks)) {
      if (at >= words.length) break;
      if (width > 64) throw new Error('a page is damaged');
      const start = from.skip((miniblock * width) / 8);
      const lowWidth = Math.min(width, 32);
      for (let bit = 0, end = Math.min(words.length, at + miniblock * stride); at < end; at += stride, bit += width) {
        const sum = (low >>> 0) + leastLow + (bitsAt(view, start, bit, lowWidth) >>> 0);
        words[at] = low = sum | 0;
        if (stride === 1) continue;
        const upper = width > 32 ? bitsAt(view, start, bit + 32, width - 32) : 0;
        words[at + 1] = high = (high + leastHigh + upper + ((sum / WORD) | 0)) | 0;
      }
    }
  }
}
