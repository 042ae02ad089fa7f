import type { ByteWriter } from '../../core/bytes.js';
import { js, Slots } from '../../core/codegen.js';
import { paddedView } from './padding.js';
import type { Scanner } from './thrift.js';

/** Parquet's hybrid of runs of one value and bit-packed groups of eight. It holds levels and dictionary indexes. */

const GROUP = 8;
const SHORTEST_RUN = 32;

/** The fewest bits that hold the index of any entry. */
export function indexWidthFor(entries: number): number {
  return Math.max(1, 32 - Math.clz32(Math.max(0, entries - 1)));
}

/** Widths that divide a byte, or fill two, leave patterns that gzip can find. */
export function alignedWidth(width: number): number {
  return [1, 2, 4, 8].find((aligned) => width <= aligned) ?? 16;
}

export function writeHybrid(out: ByteWriter, values: Uint16Array, width: number): void {
  const { length } = values;
  let packedFrom = 0;
  for (let start = 0; start < length; ) {
    const value = values[start];
    let end = start + 1;
    while (end < length && values[end] === value) end++;
    if (end - start < SHORTEST_RUN) start += GROUP;
    else {
      writePacked(out, values.subarray(packedFrom, start), width);
      writeRun(out, value, end - start, width);
      packedFrom = start = end;
    }
  }
  writePacked(out, values.subarray(packedFrom), width);
}

export function writeRun(out: ByteWriter, value: number, count: number, width: number): void {
  out.varint(2 * count);
  out.byte(value & 255);
  if (width > 8) out.byte(value >> 8);
}

function writePacked(out: ByteWriter, values: Uint16Array, width: number): void {
  if (values.length === 0) return;
  const groups = Math.ceil(values.length / GROUP);
  out.varint(2 * groups + 1);
  writeBits(out, values, width, groups * width);
}

/** Fills `byteLength` bytes, the lowest bits first. The width is at most 16. */
export function writeBits(out: ByteWriter, values: Uint16Array, width: number, byteLength: number): void {
  out.reserve(byteLength);
  const { bytes, length: start } = out;
  bytes.fill(0, start, (out.length += byteLength));
  if (width === 16) bytes.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), start);
  else if (width === 8) bytes.set(values, start);
  else {
    let at = start;
    let pending = 0;
    for (let index = 0, bits = 0; index < values.length; index++) {
      pending |= values[index] << bits;
      for (bits += width; bits >= 8; bits -= 8, pending >>= 8) bytes[at++] = pending;
    }
    if (at < out.length) bytes[at] = pending;
  }
}

/** Fills `values`. */
export function readHybrid(from: Scanner, width: number, values: Int32Array): void {
  if (width > 32) throw new Error('a page is damaged');
  const view = paddedView(from.bytes);
  forEachStretch(from, width, values.length, (start, done, count, isRun) => {
    if (isRun) values.fill(bitsAt(view, start, 0, width), done, done + count);
    else if (width === 8) values.set(from.bytes.subarray(start, from.at), done);
    else readBits(view, start, width, values, done, count);
  });
}

/** Fills `words` with the entries that a page of our own has the indexes of. An entry is `stride` words. */
export function readEntries(from: Scanner, entryWords: Int32Array, words: Int32Array, stride: number): void {
  if (words.length === 0) return;
  const width = from.byte();
  if (width > 16) throw new Error('a page is damaged');
  const view = paddedView(from.bytes);
  const [entries, values] = [entryWords, words].map((array) =>
    stride === 1 ? array : new BigInt64Array(array.buffer, array.byteOffset, array.length / 2),
  ) as Int32Array[];
  const lookUp = (lookUps[2 * width + stride] ??= compileLookUp(width, stride));
  forEachStretch(from, width, values.length, (start, done, count, isRun) => {
    if (isRun) values.fill(entries[bitsAt(view, start, 0, width)], done, done + count);
    else lookUp(view, start, entries, values, done, done + count);
  });
}

/** `read` is given where the bytes of a run or of packed groups start, and which values they hold. */
function forEachStretch(
  from: Scanner,
  width: number,
  length: number,
  read: (start: number, done: number, count: number, isRun: boolean) => void,
): void {
  for (let done = 0; done < length; ) {
    const head = from.varint();
    const isRun = head % 2 === 0;
    const count = Math.min(isRun ? head / 2 : ((head - 1) / 2) * GROUP, length - done);
    // The last group may be cut off after its last value.
    read(from.skip(Math.ceil(((isRun ? 1 : count) * width) / 8)), done, count, isRun);
    done += count;
  }
}

type LookUp = (view: DataView, start: number, entries: Int32Array, to: Int32Array, at: number, end: number) => void;

const lookUps: LookUp[] = [];

/** With the width in the code, one word that is read gives several indexes, each by a constant shift. */
function compileLookUp(width: number, stride: number): LookUp {
  const mask = 2 ** width - 1;
  let wordStart = Number.NEGATIVE_INFINITY;
  const group = Array.from({ length: GROUP }, (_, index) => {
    const bit = index * width;
    const isInWord = bit + width <= 8 * wordStart + 32;
    if (!isInWord) wordStart = bit >> 3;
    return js`${isInWord ? js`` : js`word = view.getInt32((start + ${wordStart}) | 0, true);`}
      to[(at + ${index}) | 0] = entries[(word >>> ${bit - 8 * wordStart}) & ${mask}];`;
  });
  const slots = new Slots();
  slots.specialize([String(stride)]);
  return slots.compile(js`(view, start, entries, to, at, end) => {
    for (let word = 0; at + ${GROUP} <= end; at = (at + ${GROUP}) | 0, start = (start + ${width}) | 0) { ${group} }
    for (let bit = 0; at < end; at++, bit += ${width})
      to[at] = entries[(view.getInt32(start + (bit >> 3), true) >>> (bit & 7)) & ${mask}];
  }`);
}

export function readBits(
  view: DataView,
  start: number,
  width: number,
  to: Int32Array,
  at: number,
  count: number,
): void {
  if (width > 24) {
    for (let index = 0; index < count; index++) to[at + index] = bitsAt(view, start, index * width, width);
    return;
  }
  const mask = (1 << width) - 1;
  for (let index = at, end = at + count, bit = 0; index < end; index++, bit = (bit + width) | 0)
    to[index] = (view.getInt32((start + (bit >>> 3)) | 0, true) >>> (bit & 7)) & mask;
}

/** Up to 32 bits, from a bit after the byte `start`. */
export function bitsAt(view: DataView, start: number, bit: number, width: number): number {
  const at = start + (bit >>> 3);
  const shift = bit & 7;
  const word = (view.getInt32(at, true) >>> shift) | ((view.getUint8(at + 4) << 1) << (31 - shift));
  return width === 32 ? word : word & ~(-1 << width);
}
