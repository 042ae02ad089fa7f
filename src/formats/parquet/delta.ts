import type { ByteWriter } from '../../core/bytes.js';
import { type Code, js, Slots } from '../../core/codegen.js';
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

const integer = new Int32Array(2);

/** Reads a zigzag varint into `integer`, with no bigint made. */
function readInteger(from: Scanner): void {
  let low = 0;
  let high = 0;
  for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
    if (shift >= 64) throw new Error('a number is too long');
    byte = from.byte();
    if (shift < 32) low |= (byte & 127) << shift;
    if (shift >= 28) high |= shift === 28 ? (byte & 127) >> 4 : (byte & 127) << (shift - 32);
  }
  const sign = -(low & 1);
  integer[0] = ((low >>> 1) | (high << 31)) ^ sign;
  integer[1] = (high >>> 1) ^ sign;
}

/** Fills `words`. */
export function readDeltas(from: Scanner, words: Int32Array, stride: number): void {
  const view = paddedView(from.bytes);
  const [block, miniblocks, count] = [from.varint(), from.varint(), from.varint()];
  const miniblock = block / miniblocks;
  if (!(miniblock >= 8 && miniblock % 8 === 0) || count * stride < words.length) throw new Error('a page is damaged');
  readInteger(from);
  words.set(integer.subarray(0, Math.min(stride, words.length)));
  for (let at = stride; at < words.length; ) {
    readInteger(from);
    for (let place = from.skip(miniblocks), last = from.at; place < last && at < words.length; place++) {
      const width = from.bytes[place];
      if (width > 64) throw new Error('a page is damaged');
      const start = from.skip((miniblock * width) / 8);
      const end = Math.min(words.length, at + miniblock * stride);
      if (stride === 1) addSteps(view, start, width, words, at, end);
      else (wideAdders[width] ??= compileWideAdder(width))(view, start, integer, words, at, end);
      at = end;
    }
  }
}

function addSteps(view: DataView, start: number, width: number, words: Int32Array, first: number, end: number): void {
  const lowWidth = Math.min(width, 32);
  for (let at = first, bit = 0; at < end; at++, bit += width)
    words[at] = words[at - 1] + integer[0] + bitsAt(view, start, bit, lowWidth);
}

type WideAdder = (view: DataView, start: number, least: Int32Array, words: Int32Array, at: number, end: number) => void;

const wideAdders: WideAdder[] = [];

/** The same for 64-bit integers, eight to a turn, with the place of each in the code. */
function compileWideAdder(width: number): WideAdder {
  const bits = (bit: number, count: number): Code => {
    if (count <= 0) return js`0`;
    const [byte, shift] = [bit >> 3, bit & 7];
    const rest = shift + count > 32 ? js`view.getUint8((start + ${byte + 4}) | 0) << ${32 - shift}` : js`0`;
    return js`(view.getInt32((start + ${byte}) | 0, true) >>> ${shift} | ${rest}) & ${(2 ** count - 1) | 0}`;
  };
  // A sum of low words has carried if it is below its addend.
  const add = (low: Code, high: Code): Code =>
    js`low = (low + ${low}) | 0; high = (high + ${high} + (low >>> 0 < ${low} >>> 0)) | 0;`;
  const steps = Array.from({ length: 8 }, (_, index) => {
    const rest = js`const restLow = ${bits(index * width, Math.min(width, 32))};
      ${add(js`restLow`, js`(${bits(index * width + 32, width - 32)})`)}`;
    return js`{ ${add(js`leastLow`, js`leastHigh`)} ${width > 0 ? rest : js``}
      words[at] = low; words[(at + 1) | 0] = high;
      if ((at = (at + 2) | 0) === end) return; }`;
  });
  return new Slots().compile(js`(view, start, least, words, at, end) => {
    const leastLow = least[0], leastHigh = least[1];
    for (let low = words[at - 2], high = words[at - 1]; ; start = (start + ${width}) | 0) { ${steps} }
  }`);
}
