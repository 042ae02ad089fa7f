import type { ByteWriter } from '../../core/bytes.js';

/** Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages. */

/** By field number. When written, a number is an i32 and a bigint an i64. Both are read as numbers, and texts as bytes. */
export interface Struct {
  readonly [field: number]: ThriftValue | undefined;
}

export type ThriftValue = boolean | number | bigint | string | Buffer | Struct | readonly ThriftValue[];

enum Kind {
  Stop = 0,
  True = 1,
  False = 2,
  Byte = 3,
  Int16 = 4,
  Int32 = 5,
  Int64 = 6,
  Double = 7,
  Binary = 8,
  List = 9,
  Set = 10,
  Struct = 12,
}

/** Parquet's own structures go six deep. */
const MAX_DEPTH = 16;
const LONG_LIST = 15;

function kindOf(value: ThriftValue): Kind {
  if (typeof value === 'boolean') return value ? Kind.True : Kind.False;
  if (typeof value === 'number') return Kind.Int32;
  if (typeof value === 'bigint') return Kind.Int64;
  if (typeof value === 'string' || Buffer.isBuffer(value)) return Kind.Binary;
  return Array.isArray(value) ? Kind.List : Kind.Struct;
}

export function writeZigzag(out: ByteWriter, value: bigint): void {
  let rest = BigInt.asUintN(64, (value << 1n) ^ (value >> 63n));
  for (; rest > 127n; rest >>= 7n) out.byte(Number(rest & 127n) | 128);
  out.byte(Number(rest));
}

/** A field's number must be within 15 of the one before. */
export function writeStruct(out: ByteWriter, struct: Struct): void {
  let previous = 0;
  for (const [key, value] of Object.entries(struct) as [string, ThriftValue | undefined][]) {
    if (value === undefined) continue;
    out.byte(((Number(key) - previous) << 4) | kindOf(value));
    previous = Number(key);
    if (typeof value !== 'boolean') writeValue(out, value);
  }
  out.byte(Kind.Stop);
}

function writeValue(out: ByteWriter, value: ThriftValue): void {
  if (typeof value === 'number' || typeof value === 'bigint') writeZigzag(out, BigInt(value));
  else if (typeof value === 'string') writeValue(out, Buffer.from(value));
  else if (Buffer.isBuffer(value)) {
    out.varint(value.length);
    out.block(value);
  } else if (Array.isArray(value)) {
    out.byte((Math.min(value.length, LONG_LIST) << 4) | kindOf(value[0] ?? {}));
    if (value.length >= LONG_LIST) out.varint(value.length);
    for (const item of value) writeValue(out, item);
  } else writeStruct(out, value as Struct);
}

/** Reads bytes that may be damaged: it throws rather than pass their end. */
export class Scanner {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  /** Steps over some bytes, and gives where they start. */
  skip(count: number): number {
    if (!(count >= 0 && this.at + count <= this.bytes.length)) throw new Error('a part is shorter than it says');
    return (this.at += count) - count;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  /** A view, not a copy. */
  block(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  int32(): number {
    return this.bytes.readInt32LE(this.skip(4));
  }

  /** Exact up to 53 bits. */
  varint(): number {
    for (let value = 0, scale = 1; scale < 2 ** 64; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error('a number is too long');
  }

  struct(depth = 0): Struct {
    const struct: Record<number, ThriftValue> = {};
    for (let field = 0, head = this.byte(); head !== Kind.Stop; head = this.byte()) {
      field = head >> 4 === 0 ? this.zigzag() : field + (head >> 4);
      const kind: Kind = head & 15;
      struct[field] = kind === Kind.True || kind === Kind.False ? kind === Kind.True : this.value(kind, depth + 1);
    }
    return struct;
  }

  private zigzag(): number {
    const code = this.varint();
    return code % 2 === 0 ? code / 2 : -(code + 1) / 2;
  }

  private value(kind: Kind, depth: number): ThriftValue {
    if (depth > MAX_DEPTH) throw new Error('its metadata is nested too deeply');
    switch (kind) {
      case Kind.True:
      case Kind.False:
        return this.byte() === Kind.True;
      case Kind.Byte:
        return this.byte();
      case Kind.Int16:
      case Kind.Int32:
      case Kind.Int64:
        return this.zigzag();
      case Kind.Double:
        return this.block(8).readDoubleLE();
      case Kind.Binary:
        return this.block(this.varint());
      case Kind.List:
      case Kind.Set: {
        const head = this.byte();
        const length = head >> 4 === LONG_LIST ? this.varint() : head >> 4;
        const items: ThriftValue[] = [];
        while (items.length < length) items.push(this.value(head & 15, depth + 1));
        return items;
      }
      case Kind.Struct:
        return this.struct(depth);
      default:
        throw new Error('its metadata is damaged');
    }
  }
}

/** A field that must be there, and be a size, a place or one of a list of choices. */
export function countIn(struct: Struct | undefined, field: number): number {
  const value = struct?.[field];
  if (typeof value !== 'number' || !Number.isSafeInteger(value) || value < 0)
    throw new Error('its metadata is damaged');
  return value;
}

export function structIn(struct: Struct | undefined, field: number): Struct | undefined {
  const value = struct?.[field];
  return typeof value === 'object' ? (value as Struct) : undefined;
}

export function structsIn(struct: Struct, field: number): readonly Struct[] {
  const value = struct[field];
  return Array.isArray(value) ? value : [];
}

export function textIn(struct: Struct, field: number): string {
  const value = struct[field];
  return Buffer.isBuffer(value) ? value.toString() : '';
}
