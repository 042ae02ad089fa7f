import { Scanner } from './thrift.js';

enum Element {
  Literal = 0,
  NearCopy = 1,
  Copy = 2,
}

/** A literal's tag holds a length below this, or else says how many bytes after it do. */
const LONG_LITERAL = 60;
/** The best that an element does is 64 bytes from 3. */
const MOST_GROWTH = 22;

/** One raw block, as Parquet has it, which must hold exactly `size` bytes. */
export function decompressSnappy(bytes: Buffer, size: number): Buffer {
  const from = new Scanner(bytes);
  if (from.varint() !== size || size > bytes.length * MOST_GROWTH) throw damaged();
  const out = Buffer.allocUnsafe(size);
  const unsigned = (count: number): number => bytes.readUIntLE(from.skip(count), count);
  let at = 0;
  while (from.at < bytes.length) {
    const tag = from.byte();
    const [element, high] = [tag & 3, tag >> 2];
    if (element === Element.Literal) {
      const length = 1 + (high < LONG_LITERAL ? high : unsigned(high - LONG_LITERAL + 1));
      if (at + length > size) throw damaged();
      at += bytes.copy(out, at, from.skip(length), from.at);
      continue;
    }
    const isNear = element === Element.NearCopy;
    const end = at + (isNear ? 4 + (high & 7) : 1 + high);
    const distance = isNear ? ((tag >> 5) << 8) | from.byte() : unsigned(element === Element.Copy ? 2 : 4);
    if (distance === 0 || distance > at || end > size) throw damaged();
    // Byte by byte, since a copy may overlap what it writes.
    for (; at < end; at++) out[at] = out[at - distance];
  }
  if (at < size) throw damaged();
  return out;
}

function damaged(): Error {
  return new Error('a page is not valid Snappy');
}
