// Protocol Buffers: a message is a run of fields, each a key and a value. The key holds the field's number and how to
// find the value's end, so a field that we do not know can be passed over.
import { type EdgehouseError, invalid } from '../../core/errors.js';
import { bytes, textBetween, view } from '../bytes/input.js';

export enum Wire {
  Varint = 0,
  Fixed64 = 1,
  Bytes = 2,
  Fixed32 = 5,
}

const WORD = 2 ** 32;

export function malformed(fault: string): EdgehouseError {
  return invalid(`The message is not Sparkplug B: ${fault}.`);
}

/** Reads the fields of a message that lies in the decoders' input, one at a time. */
export class Fields {
  /** Of the field that was read last. */
  number = 0;
  wire = Wire.Varint;
  /** The two halves of a varint. */
  low = 0;
  high = 0;
  /** Where any other value starts. It ends at `at`. */
  start = 0;
  /** V8 would load and check the import at each use. */
  private readonly input = bytes;

  constructor(
    public at = 0,
    private end = 0,
  ) {}

  /** Starts on another message. */
  over(start: number, end: number): this {
    this.at = start;
    this.end = end;
    return this;
  }

  /** False after the last field. */
  next(): boolean {
    if (this.at >= this.end) return false;
    const key = this.readVarint();
    const wire = key & 7;
    this.number = key >>> 3;
    this.wire = wire;
    if (key >>> 3 === 0 || this.high !== 0) throw malformed('a field has no valid number');
    if (wire === Wire.Varint) this.low = this.readVarint();
    else {
      const size = wire === Wire.Bytes ? this.readVarint() >>> 0 : fixedSize(wire);
      if (this.high !== 0 || size > this.end) throw malformed('it ends inside a field');
      this.start = this.at;
      this.at += size;
    }
    if (this.at > this.end) throw malformed('it ends inside a field');
    return true;
  }

  /** The field's value as an unsigned number, which is exact up to 2^53. */
  unsigned(): number {
    this.expect(Wire.Varint);
    return this.high === 0 ? this.low >>> 0 : (this.high >>> 0) * WORD + (this.low >>> 0);
  }

  flag(): boolean {
    return this.unsigned() !== 0;
  }

  real(wire: Wire.Fixed32 | Wire.Fixed64): number {
    this.expect(wire);
    return wire === Wire.Fixed32 ? view.getFloat32(this.start, true) : view.getFloat64(this.start, true);
  }

  text(): string {
    this.expect(Wire.Bytes);
    return textBetween(this.start, this.at);
  }

  /** The field's value as a message of its own. */
  inner(): Fields {
    this.expect(Wire.Bytes);
    return new Fields(this.start, this.at);
  }

  /** The numbers of a repeated field, which may each have a key or be packed behind one. */
  *numbers(): Generator<number> {
    if (this.wire !== Wire.Bytes) return yield this.unsigned();
    for (const packed = this.inner(); packed.at < this.at; yield packed.unsigned()) packed.low = packed.readVarint();
  }

  expect(wire: Wire): void {
    if (this.wire !== wire) throw malformed(`its field ${this.number} has the wrong type`);
  }

  /** Gives the low half. Keys, sizes and most values take one byte. */
  private readVarint(): number {
    const byte = this.input[this.at++];
    this.high = 0;
    return byte < 128 ? byte : this.readRest(byte & 127);
  }

  /** The zeros after the input end a varint that runs over. */
  private readRest(first: number): number {
    const { input } = this;
    let { at } = this;
    let low = first;
    let high = 0;
    for (let shift = 7, byte = 128; byte > 127; shift += 7) {
      if (shift > 63) throw malformed('a number in it has no end');
      byte = input[at++];
      if (shift < 32) low |= (byte & 127) << shift;
      if (shift >= 28) high |= shift === 28 ? (byte & 127) >>> 4 : (byte & 127) << (shift - 32);
    }
    this.at = at;
    this.high = high;
    return low;
  }
}

function fixedSize(wire: Wire): number {
  if (wire !== Wire.Fixed64 && wire !== Wire.Fixed32) throw malformed('it is not Protocol Buffers');
  return wire === Wire.Fixed64 ? 8 : 4;
}

export function unsignedOf({ low, high }: { readonly low: number; readonly high: number }): bigint {
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

/** A field to send. A number becomes a varint. */
export function field(number: number, value: number | Uint8Array): Buffer {
  if (typeof value === 'number') return Buffer.from([...varint(number * 8 + Wire.Varint), ...varint(value)]);
  return Buffer.from([...varint(number * 8 + Wire.Bytes), ...varint(value.length), ...value]);
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))];
}
