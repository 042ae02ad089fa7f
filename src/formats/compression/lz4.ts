// LZ4's frame format: a header, then blocks that are either stored or a list of sequences. A sequence is some literal
// bytes and then a match, which repeats earlier output. It is written here because the libraries without an add-on
// check no bounds, so that a few bad bytes could keep them copying for minutes. Checksums are passed over.
import { bufferOf } from '../utf8.js';

const MAGIC = 0x184d2204;
const VERSION_1 = 0x40;
const Flag = { version: 0xc0, blockChecksums: 0x10, contentSize: 0x08, contentChecksum: 0x04, dictionary: 0x01 };
const IS_STORED = 2 ** 31;
const SHORTEST_MATCH = 4;
/** A length of 15 in a sequence's first byte goes on in further bytes. */
const LONG = 15;

/** Throws unless the frames hold exactly `size` bytes, and never writes more. */
export function decompressLz4(frames: Uint8Array, size: number): Uint8Array {
  const output = decompressLz4UpTo(frames, size);
  if (output.length !== size) throw damaged();
  return output;
}

/** Throws if the frames hold more than `size` bytes. */
export function decompressLz4UpTo(frames: Uint8Array, size: number): Uint8Array {
  const input = bufferOf(frames);
  const output = new Uint8Array(size);
  let [position, written] = [0, 0];
  const take = (count: number): Buffer => {
    if (position + count > input.length) throw damaged();
    position += count;
    return input.subarray(position - count, position);
  };
  while (position < input.length) {
    const header = take(6);
    const flags = header[4];
    if (header.readUInt32LE() !== MAGIC || (flags & (Flag.version | Flag.dictionary)) !== VERSION_1) throw damaged();
    take(flags & Flag.contentSize ? 9 : 1);
    for (let word = take(4).readUInt32LE(); word !== 0; word = take(4).readUInt32LE()) {
      const block = take(word % IS_STORED);
      if (word < IS_STORED) written = expandBlock(block, output, written);
      else if (written + block.length > size) throw damaged();
      else written += block.copy(output, written);
      if (flags & Flag.blockChecksums) take(4);
    }
    if (flags & Flag.contentChecksum) take(4);
  }
  return output.subarray(0, written);
}

/** As `decompressLz4`, for one block with no frame around it. */
export function decompressLz4Block(block: Uint8Array, size: number): Uint8Array {
  const output = new Uint8Array(size);
  if (expandBlock(block, output, 0) !== size) throw damaged();
  return output;
}

/** Gives the end of what is written. A match may reach into earlier blocks. */
function expandBlock(block: Uint8Array, output: Uint8Array, start: number): number {
  let [from, to] = [0, start];
  const lengthOf = (short: number): number => {
    let length = short;
    for (let isLong = short === LONG; isLong; isLong = block[from++] === 255) {
      if (from >= block.length) throw damaged();
      length += block[from];
    }
    return length;
  };
  while (from < block.length) {
    const token = block[from++];
    const literalsEnd = to + lengthOf(token >> 4);
    if (literalsEnd > output.length || literalsEnd - to > block.length - from) throw damaged();
    while (to < literalsEnd) output[to++] = block[from++];
    if (from === block.length) return to;
    const distance = block[from] | (block[from + 1] << 8);
    from += 2;
    const matchEnd = to + SHORTEST_MATCH + lengthOf(token & LONG);
    if (distance === 0 || distance > to || matchEnd > output.length) throw damaged();
    for (; to < matchEnd; to++) output[to] = output[to - distance];
  }
  // A block ends in literals.
  throw damaged();
}

function damaged(): Error {
  return new Error('its LZ4 data is damaged');
}
