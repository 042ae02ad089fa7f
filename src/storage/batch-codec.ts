import { type Batch, batchOf } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import { Dictionary } from '../columns/dictionary.js';
import { CodeMemo } from '../columns/per-dictionary.js';
import { Vector } from '../columns/vector.js';
import type { ByteReader, ByteWriter } from '../core/bytes.js';
import { unzigzag, zigzag } from '../core/bytes.js';
import type { ScalarType, Schema } from '../core/types.js';
import { readData } from '../values/data-codec.js';
import type { Arena } from '../values/packed/arena.js';
import { endOf, Place } from '../values/packed/layout.js';
import type { Value } from '../values/value.js';
import { Deltas } from './deltas.js';

/** Past either size a column starts a new dictionary, which bounds the memory of the writer and of the reader. */
const DICTIONARY_ENTRIES = 65_536;
const DICTIONARY_BYTES = 1024 * 1024;
/**
 * Stands before a block with the values of one or more rows, each of which takes the next code.
 * Any other number is one more than the code of an earlier value.
 */
const NEW_VALUES = 0;
/** In a coded column's flag. Format 1 lacks the second, and has its values as `writeData` writes them. */
const STARTS_ANEW = 1;
const IS_PACKED = 2;
/** Below this many rows a loop beats making a view for a block copy. */
const BLOCK_COPY_ROWS = 16;

/** Writes a series of batches of one schema. Each builds on those before it: a text that repeats is written once. */
export class BatchWriter {
  private readonly columns: ColumnWriter[];

  constructor(schema: Schema) {
    this.columns = schema.map(({ type }) => new ColumnWriter(type));
  }

  write(out: ByteWriter, batch: Batch): void {
    const { columns } = this;
    const { length } = batch;
    out.varint(length);
    if (length === 0) return;
    for (let index = 0; index < columns.length; index++) columns[index].write(out, batch.column(index), length);
  }
}

/** Reads, in order, every batch of one `BatchWriter`. */
export class BatchReader {
  private readonly columns: ColumnReader[];

  constructor(schema: Schema) {
    this.columns = schema.map(({ type }) => new ColumnReader(type));
  }

  /** Lets the batch that was read last stay valid for good. */
  keepLast(): void {
    for (const column of this.columns) column.keepLast();
  }

  /** The batch is valid until the next is read. */
  read(from: ByteReader): Batch {
    const length = from.varint();
    return batchOf(
      this.columns.map((column) => column.read(from, length)),
      length,
    );
  }
}

/** A column starts with a flag. Unless it is coded, that says whether a validity bitmap follows. */
class ColumnWriter {
  private readonly deltas = new Deltas();
  private written: Dictionary;
  private writtenBytes = 0;
  private recoding = new CodeMemo();

  constructor(private readonly type: ScalarType) {
    this.written = new Dictionary(type);
  }

  write(out: ByteWriter, column: Column, length: number): void {
    const { layout, words, validity } = column;
    if (layout === 'coded') {
      this.writeCoded(out, column, length);
      return;
    }
    out.byte(validity ? 1 : 0);
    if (validity) out.block(validity, (length + 7) >> 3);
    if (layout === 'int64') this.deltas.write(out, words, length);
    else if (layout === 'int32') for (let row = 0; row < length; row++) out.varint(zigzag(words[row]));
    else if (layout === 'byte') out.block(column.values as Uint8Array, length);
    else if (length < BLOCK_COPY_ROWS) for (let word = 0; word < 2 * length; word++) out.int32(words[word]);
    else out.block(new Uint8Array(words.buffer, words.byteOffset, length * 8));
  }

  private writeCoded(out: ByteWriter, { words, dictionary }: Column, length: number): void {
    const isFull = this.written.size > DICTIONARY_ENTRIES || this.writtenBytes > DICTIONARY_BYTES;
    out.byte(IS_PACKED | (isFull ? STARTS_ANEW : 0));
    if (isFull) {
      this.written = new Dictionary(this.type);
      this.writtenBytes = 0;
      this.recoding = new CodeMemo();
    }
    const { written } = this;
    const { starts, arena } = dictionary;
    const isDynamic = this.type === 'dynamic';
    const codes = this.recoding.for(dictionary);
    // New values that lie side by side in the arena are copied at once.
    let runStart = 0;
    let runEnd = 0;
    for (let row = 0; row < length; row++) {
      const code = words[row];
      const { size } = written;
      // A dynamic is not looked up again, so it just takes up a code.
      if (code !== 0 && codes[code] === 0)
        codes[code] = isDynamic ? written.add(Place.Null) : written.internPacked(arena.view, starts[code]);
      const isNew = written.size > size;
      if (runEnd > runStart && !(isNew && starts[code] === runEnd)) {
        this.writeValues(out, arena, runStart, runEnd);
        runStart = runEnd;
      }
      if (!isNew) out.varint(codes[code] + 1);
      else {
        if (runEnd === runStart) runStart = starts[code];
        runEnd = endOf(arena.view, starts[code]);
      }
    }
    if (runEnd > runStart) this.writeValues(out, arena, runStart, runEnd);
  }

  private writeValues(out: ByteWriter, { bytes }: Arena, start: number, end: number): void {
    out.byte(NEW_VALUES);
    out.varint(end - start);
    out.block(bytes, end - start, start);
    this.writtenBytes += end - start;
  }
}

class ColumnReader {
  private readonly deltas = new Deltas();
  private vector: Vector;

  constructor(type: ScalarType) {
    this.vector = new Vector(type);
  }

  keepLast(): void {
    const { type, dictionary } = this.vector;
    this.vector = Object.assign(new Vector(type), { dictionary });
  }

  read(from: ByteReader, length: number): Column {
    const { vector } = this;
    if (length === 0) return vector;
    vector.validity = null;
    vector.reserve(length);
    const { layout, words } = vector;
    const flag = from.byte();
    if (layout === 'coded') return this.readCoded(from, length, flag);
    if (flag === 1) vector.validity = from.block((length + 7) >> 3);
    if (layout === 'int64') this.deltas.read(from, words, length);
    else if (layout === 'int32') for (let row = 0; row < length; row++) words[row] = unzigzag(from.varint());
    else if (layout === 'byte') (vector.values as Uint8Array).set(from.block(length));
    else if (length < BLOCK_COPY_ROWS) for (let word = 0; word < 2 * length; word++) words[word] = from.int32();
    else new Uint8Array(words.buffer).set(from.block(length * 8));
    return vector;
  }

  private readCoded(from: ByteReader, length: number, flag: number): Column {
    const { vector } = this;
    if (flag & STARTS_ANEW) vector.dictionary = new Dictionary(vector.type);
    const { words, dictionary } = vector;
    const { arena } = dictionary;
    for (let row = 0; row < length; ) {
      const stored = from.varint();
      if (stored !== NEW_VALUES) words[row++] = stored - 1;
      else if (flag & IS_PACKED) {
        for (let at = arena.appendBlock(from.block(from.varint())); at < arena.length; at = endOf(arena.view, at))
          words[row++] = dictionary.add(at);
      } else words[row++] = dictionary.append(readData(from) as Value);
    }
    return vector;
  }
}
