/** The most bytes that a varint of 64 bits takes. */
export const VARINT_BYTES = 10;
/** Up to this length, a loop copies ASCII faster than a call into Node does. */
const SHORT_TEXT = 40;

/** A buffer that grows at its end. Numbers are little-endian. */
export class ByteWriter {
  bytes = Buffer.allocUnsafeSlow(4096);
  length = 0;

  /** Replaces `bytes` when it grows it. */
  reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.length + count, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** An unsigned 32-bit number, seven bits a byte. */
  varint(value: number): void {
    this.reserve(5);
    const { bytes } = this;
    let at = this.length;
    let rest = value >>> 0;
    for (; rest > 127; rest >>>= 7) bytes[at++] = rest | 128;
    bytes[at] = rest;
    this.length = at + 1;
  }

  int32(value: number): void {
    this.reserve(4);
    this.length = this.bytes.writeInt32LE(value, this.length);
  }

  float64(value: number): void {
    this.reserve(8);
    this.length = this.bytes.writeDoubleLE(value, this.length);
  }

  block(source: Uint8Array, count = source.length, start = 0): void {
    this.reserve(count);
    if (count > SHORT_TEXT) this.bytes.set(source.subarray(start, start + count), this.length);
    else for (let index = 0; index < count; index++) this.bytes[this.length + index] = source[start + index];
    this.length += count;
  }

  /** Twice the length in bytes, plus one for UTF-16, and then the bytes. */
  text(value: string): void {
    if (value.length <= SHORT_TEXT && this.tryAscii(value)) return;
    // UTF-8 cannot hold half of a surrogate pair.
    const encoding = value.isWellFormed() ? 'utf8' : 'utf16le';
    const count = Buffer.byteLength(value, encoding);
    this.varint(count * 2 + (encoding === 'utf8' ? 0 : 1));
    this.reserve(count);
    this.length += this.bytes.write(value, this.length, count, encoding);
  }

  private tryAscii(value: string): boolean {
    this.reserve(value.length + 1);
    const { bytes } = this;
    let at = this.length;
    bytes[at++] = value.length * 2;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code > 127) return false;
      bytes[at++] = code;
    }
    this.length = at;
    return true;
  }
}

/** Reads what a `ByteWriter` wrote. The bytes have passed their checksum. */
export class ByteReader {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    return this.bytes[this.at++];
  }

  varint(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value |= (byte & 127) << shift;
      if ((byte & 128) === 0) return value >>> 0;
    }
  }

  int32(): number {
    return this.bytes.readInt32LE(this.skip(4));
  }

  float64(): number {
    return this.bytes.readDoubleLE(this.skip(8));
  }

  /** A view, not a copy. */
  block(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  text(): string {
    const header = this.varint();
    return this.bytes.toString(header & 1 ? 'utf16le' : 'utf8', this.skip(header >>> 1), this.at);
  }

  private skip(count: number): number {
    this.at += count;
    return this.at - count;
  }
}

/** A signed 32-bit number as one that is small, and so a short varint, when it is near zero. */
export function zigzag(value: number): number {
  return (value << 1) ^ (value >> 31);
}

export function unzigzag(code: number): number {
  return (code >>> 1) ^ -(code & 1);
}
