import type { ByteWriter } from '../../core/bytes.js';
import { paddedView } from './padding.js';
import type { Scanner } from './thrift.js';

/** Parquet's hybrid of runs of one value and bit-packed groups of eight. It holds levels and dictionary indexes. */

const GROUP = 8;
const SHORTEST_RUN = 32;

/** Widths that divide a byte, or fill two, leave patterns that gzip can find. */
export function indexWidthFor(entries: number): number {
  return [1, 2, 4, 8].find((width) => entries <= 1 << width) ?? 16;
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

/** Fills `byteLength` bytes, the lowest bits first. The width is one of `indexWidthFor`. */
export function writeBits(out: ByteWriter, values: Uint16Array, width: number, byteLength: number): void {
  out.reserve(byteLength);
  const { bytes, length: start } = out;
  bytes.fill(0, start, (out.length += byteLength));
  if (width === 16) bytes.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), start);
  else if (width === 8) bytes.set(values, start);
  else {
    for (let index = 0, bit = 0; index < values.length; index++, bit += width)
      bytes[start + (bit >> 3)] |= values[index] << (bit & 7);
  }
}

/** Fills `values`. */
export function readHybrid(from: Scanner, width: number, values: Int32Array): void {
  if (width > 32) throw new Error('a page is damaged');
  const view = paddedView(from.bytes);
  for (let done = 0; done < values.length; ) {
    const head = from.varint();
    const isRun = head % 2 === 0;
    const count = Math.min(isRun ? head / 2 : ((head - 1) / 2) * GROUP, values.length - done);
    // The last group may be cut off after its last value.
    const start = from.skip(Math.ceil(((isRun ? 1 : count) * width) / 8));
    if (isRun) values.fill(bitsAt(view, start, 0, width), done, done + count);
    else if (width === 8) values.set(from.bytes.subarray(start, from.at), done);
    else readBits(view, start, width, values, done, count);
    done += count;
  }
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
