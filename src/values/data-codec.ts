import { type ByteReader, type ByteWriter, unzigzag, zigzag } from '../core/bytes.js';
import { Decimal } from './decimal.js';
import { RowBag, Tagged, type TaggedType, type ValueOf } from './value.js';

/** These numbers are part of the stored format. */
enum Tag {
  Undefined = 0,
  Null = 1,
  False = 2,
  True = 3,
  SmallNumber = 4,
  Number = 5,
  SmallBigint = 6,
  Bigint = 7,
  Text = 8,
  Decimal = 9,
  Tagged = 10,
  Array = 11,
  Map = 12,
  Object = 13,
  Set = 14,
  Numbers = 15,
}

/** A typed array is stored under its place here. */
const NUMBER_ARRAYS = [
  Uint8Array,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];

const SMALL = 2n ** 31n;

/** Writes a KQL value, or objects, arrays, Maps, Sets and typed arrays that hold such, and loses nothing of it. */
export function writeData(out: ByteWriter, data: unknown): void {
  switch (typeof data) {
    case 'string':
      out.byte(Tag.Text);
      out.text(data);
      break;
    case 'number':
      writeNumber(out, data);
      break;
    case 'bigint':
      if (data >= -SMALL && data < SMALL) writeCounted(out, Tag.SmallBigint, zigzag(Number(data)));
      else {
        out.byte(Tag.Bigint);
        out.text(data.toString());
      }
      break;
    case 'boolean':
      out.byte(data ? Tag.True : Tag.False);
      break;
    case 'undefined':
      out.byte(Tag.Undefined);
      break;
    default:
      if (data === null) out.byte(Tag.Null);
      else writeObject(out, data as object);
  }
}

function writeNumber(out: ByteWriter, number: number): void {
  if (Object.is(number, number | 0)) writeCounted(out, Tag.SmallNumber, zigzag(number));
  else {
    out.byte(Tag.Number);
    out.float64(number);
  }
}

function writeObject(out: ByteWriter, data: object): void {
  if (Array.isArray(data)) writeItems(out, Tag.Array, data);
  else if (Object.getPrototypeOf(data) === Object.prototype) writeFields(out, data as Record<string, unknown>);
  else if (data instanceof Map || data instanceof RowBag) writeEntries(out, data.size, data);
  else if (data instanceof Set) writeItems(out, Tag.Set, [...data]);
  else if (data instanceof Tagged) {
    out.byte(Tag.Tagged);
    out.text(data.type);
    writeData(out, data.value);
  } else if (data instanceof Decimal) {
    out.byte(Tag.Decimal);
    out.text(data.valueOf());
  } else if (ArrayBuffer.isView(data)) {
    writeCounted(
      out,
      Tag.Numbers,
      NUMBER_ARRAYS.findIndex((type) => data instanceof type),
    );
    out.varint(data.byteLength);
    out.block(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  } else throw new Error(`A ${data.constructor?.name} is not plain data, and cannot be stored.`);
}

function writeCounted(out: ByteWriter, tag: Tag, count: number): void {
  out.byte(tag);
  out.varint(count);
}

function writeItems(out: ByteWriter, tag: Tag, items: readonly unknown[]): void {
  writeCounted(out, tag, items.length);
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item === 'number') writeNumber(out, item);
    else writeData(out, item);
  }
}

function writeFields(out: ByteWriter, fields: Record<string, unknown>): void {
  const names = Object.keys(fields);
  writeCounted(out, Tag.Object, names.length);
  for (const name of names) {
    out.byte(Tag.Text);
    out.text(name);
    writeData(out, fields[name]);
  }
}

function writeEntries(out: ByteWriter, count: number, entries: Iterable<[unknown, unknown]>): void {
  writeCounted(out, Tag.Map, count);
  for (const [key, item] of entries) {
    writeData(out, key);
    writeData(out, item);
  }
}

export function readData(from: ByteReader): unknown {
  const tag: Tag = from.byte();
  switch (tag) {
    case Tag.Undefined:
      return undefined;
    case Tag.Null:
      return null;
    case Tag.False:
    case Tag.True:
      return tag === Tag.True;
    case Tag.SmallNumber:
      return unzigzag(from.varint());
    case Tag.Number:
      return from.float64();
    case Tag.SmallBigint:
      return BigInt(unzigzag(from.varint()));
    case Tag.Bigint:
      return BigInt(from.text());
    case Tag.Text:
      return from.text();
    case Tag.Decimal:
      return new Decimal(from.text());
    case Tag.Tagged:
      return new Tagged(from.text() as TaggedType, readData(from) as ValueOf[TaggedType]);
    case Tag.Array:
      return readList(from, () => readData(from));
    case Tag.Set:
      return new Set(readList(from, () => readData(from)));
    case Tag.Map:
      return readEntries(from);
    case Tag.Object:
      return Object.fromEntries(readEntries(from));
    case Tag.Numbers:
      return new NUMBER_ARRAYS[from.varint()](new Uint8Array(from.block(from.varint())).buffer);
    default:
      throw new Error(`no value has the tag ${tag}`);
  }
}

/** A count, and then that many items. */
export function readList<T>(from: ByteReader, readItem: () => T): T[] {
  const items: T[] = [];
  for (let count = from.varint(); count > 0; count--) items.push(readItem());
  return items;
}

function readEntries(from: ByteReader): Map<unknown, unknown> {
  const entries = new Map();
  for (let count = from.varint(); count > 0; count--) entries.set(readData(from), readData(from));
  return entries;
}
