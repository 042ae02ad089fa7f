import { overLimit } from '../../core/errors.js';
import { checkDepth } from '../../values/json.js';
import { MAX_MESSAGE_VALUES } from '../row-writer.js';
import { bufferOf } from '../utf8.js';

const FILE_MAGIC = 'ARROW1';
/** Writers may point at one string from several places, so the metadata can describe more bytes than it has. */
const SHARING_ALLOWANCE = 4;

/** Tags of the unions in Arrow's Message.fbs and Schema.fbs. Slots are numbered as those files order them. */
const SCHEMA = 1;
const DICTIONARY_BATCH = 2;
const RECORD_BATCH = 3;
const TIMESTAMP = 10;
const UNION = 14;

/**
 * Throws unless every count in some IPC bytes is within what they can hold.
 * apache-arrow trusts those counts, so that one wrong byte would have it allocate until the process dies.
 */
export function verifyIpc(payload: Uint8Array): void {
  const bytes = bufferOf(payload);
  const verifier = new Verifier(bytes.length * SHARING_ALLOWANCE);
  if (bytes.toString('latin1', 0, FILE_MAGIC.length) === FILE_MAGIC) verifier.file(bytes);
  else for (let position = 0; position < bytes.length; ) position = verifier.message(bytes, position);
}

function part(bytes: Buffer, start: number, length: number): Buffer {
  if (start < 0 || length < 0 || start + length > bytes.length) throw new Error('it is cut short, or damaged');
  return bytes.subarray(start, start + length);
}

function sizeAt(bytes: Buffer, position: number): number {
  const size = Number(bytes.readBigInt64LE(position));
  if (size < 0) throw new Error('a size is negative');
  return size;
}

/** A FlatBuffers table. A read outside its buffer throws. */
class Table {
  private readonly start: number;

  constructor(
    readonly bytes: Buffer,
    pointer: number,
  ) {
    this.start = pointer + bytes.readInt32LE(pointer);
  }

  /** Where a slot's value lies, or zero if it has none. */
  positionOf(slot: number): number {
    const layout = this.start - this.bytes.readInt32LE(this.start);
    const entry = 4 + 2 * slot;
    const offset = entry < this.bytes.readInt16LE(layout) ? this.bytes.readInt16LE(layout + entry) : 0;
    return offset && this.start + offset;
  }

  tag(slot: number): number {
    return this.positionOf(slot) && this.bytes.readUInt8(this.positionOf(slot));
  }

  size(slot: number): number {
    return this.positionOf(slot) && sizeAt(this.bytes, this.positionOf(slot));
  }

  table(slot: number): Table {
    if (this.positionOf(slot) === 0) throw new Error('a part of its metadata is missing');
    return new Table(this.bytes, this.positionOf(slot));
  }
}

class Verifier {
  private values = 0;

  constructor(private unspentBytes: number) {}

  file(bytes: Buffer): void {
    const footerEnd = bytes.length - FILE_MAGIC.length - 4;
    const footerLength = bytes.readInt32LE(footerEnd);
    const footer = new Table(part(bytes, footerEnd - footerLength, footerLength), 0);
    this.schema(footer.table(1));
    for (const slot of [2, 3]) {
      for (const block of this.items(footer, slot, 24)) this.message(bytes, sizeAt(footer.bytes, block));
    }
  }

  /** Gives the position after the message. */
  message(bytes: Buffer, start: number): number {
    const lengthAt = bytes.readInt32LE(start) === -1 ? start + 4 : start;
    const length = bytes.readInt32LE(lengthAt);
    if (length === 0) return lengthAt + 4;
    const message = new Table(part(bytes, lengthAt + 4, length), 0);
    const kind = message.tag(1);
    const body = part(bytes, lengthAt + 4 + length, message.size(3));
    this.spend(body.length);
    this.keyValues(message, 4);
    if (kind === SCHEMA && body.length === 0) this.schema(message.table(2));
    else if (kind === DICTIONARY_BATCH) this.batch(message.table(2).table(1), body);
    else if (kind === RECORD_BATCH) this.batch(message.table(2), body);
    else throw new Error('it holds something other than a table');
    return lengthAt + 4 + length + body.length;
  }

  private schema(schema: Table): void {
    for (const field of this.tables(schema, 1)) this.field(field, 0);
    this.keyValues(schema, 2);
  }

  private field(field: Table, depth: number): void {
    checkDepth(depth);
    this.vector(field, 0, 1);
    if (field.tag(2) === TIMESTAMP || field.tag(2) === UNION) this.vector(field.table(3), 1, 1);
    for (const child of this.tables(field, 5)) this.field(child, depth + 1);
    this.keyValues(field, 6);
  }

  private batch(batch: Table, body: Buffer): void {
    const { bytes } = batch;
    const lengths = this.items(batch, 1, 16).map((node) => sizeAt(bytes, node));
    if (lengths.length > 0 && lengths[0] !== batch.size(0)) throw new Error('its row counts disagree');
    this.values += lengths.reduce((sum, length) => sum + length, 0);
    if (this.values > MAX_MESSAGE_VALUES) throw overLimit('The number of values in a message', MAX_MESSAGE_VALUES);
    for (const region of this.items(batch, 2, 16)) {
      this.spend(part(body, sizeAt(bytes, region), sizeAt(bytes, region + 8)).length);
    }
    for (const count of this.items(batch, 4, 8)) this.spend(sizeAt(bytes, count));
  }

  private keyValues(owner: Table, slot: number): void {
    for (const entry of this.tables(owner, slot)) {
      this.vector(entry, 0, 1);
      this.vector(entry, 1, 1);
    }
  }

  private tables(owner: Table, slot: number): Table[] {
    return this.items(owner, slot, 4).map((pointer) => new Table(owner.bytes, pointer));
  }

  /** The positions of a vector's elements. */
  private items(owner: Table, slot: number, width: number): number[] {
    const { start, length } = this.vector(owner, slot, width);
    return Array.from({ length }, (_, index) => start + index * width);
  }

  private vector(owner: Table, slot: number, width: number): { start: number; length: number } {
    const pointer = owner.positionOf(slot);
    if (pointer === 0) return { start: 0, length: 0 };
    const start = pointer + owner.bytes.readInt32LE(pointer) + 4;
    const length = owner.bytes.readInt32LE(start - 4);
    this.spend(part(owner.bytes, start, length * width).length);
    return { start, length };
  }

  private spend(bytes: number): void {
    this.unspentBytes -= bytes;
    if (this.unspentBytes < 0) throw new Error('it describes more than it holds');
  }
}
