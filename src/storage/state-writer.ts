import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type Batch, batchOf, slice } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import type { Dictionary } from '../columns/dictionary.js';
import { ByteWriter } from '../core/bytes.js';
import type { Shape } from '../core/shape.js';
import type { Schema } from '../core/types.js';
import type { Chunk, StoredField } from '../engine/database/chunk.js';
import type { TableImage } from '../engine/database/image.js';
import type { ViewImage } from '../engine/database/restructuring.js';
import { copyOfColumns } from '../engine/database/saved-groups.js';
import type { PieceSummary } from '../engine/database/sealed/piece.js';
import { writeData } from '../values/data-codec.js';
import { BatchWriter } from './batch-codec.js';
import { BOUNDARY, directSink, type Encode, hashOf, type StateSink } from './capture.js';
import { BLOCK_BYTES } from './checkpoint-file.js';
import type { ChunkFile } from './chunk-rows.js';
import { CHUNK, CHUNK_FILE, DATABASE, GROUPS, HEAD, PIECE, SCHEMA, type State, TABLE, VIEW } from './state-shapes.js';

/** Rows that hold bags take about a millisecond for this many, during which ingestion waits. */
const ROWS_AT_ONCE = 256;
/** Each page of rows can be read by itself. */
const PAGE_ROWS = 8192;
const PAGE_OBJECTS = 256;
/** In a list of chunks, about one in so many ends a block. Its checksum picks it, so that a shift moves no boundary. */
const CHUNKS_PER_BLOCK = 64;

/** Puts the live state into a sink, in one turn. `StateReader` mirrors it, method for method. */
export class StateWriter {
  constructor(
    private readonly sink: StateSink,
    /** Asked only when the sink encodes the chunk. One that has no file is written with its rows. */
    private readonly fileOf: (chunk: Chunk) => ChunkFile | undefined,
  ) {}

  state(state: State): void {
    const { database, rules, ledgers } = state;
    this.data(HEAD.store(state));
    this.largeData(DATABASE.store(database));
    this.list(database.tables, (table) => this.table(table));
    this.list(database.views, (view) => this.view(view));
    this.largeData(rules.data);
    this.list(rules.arrays, (bytes) => this.array(bytes));
    this.list(rules.tables, ({ schema, rows }) => this.changingRows(schema, rows));
    this.data(ledgers.map(([name]) => name));
    for (const [, entries, shape] of ledgers) this.ledger(entries, shape);
  }

  view(view: ViewImage): void {
    const { groups, layers } = view;
    const { groupCount } = groups;
    const columns = (list: readonly Column[]): void => this.changingRows(schemaOf(list), batchOf(list, groupCount));
    this.data([VIEW.store(view), GROUPS.store(groups), layers.length]);
    for (const layer of layers)
      this.chunks(
        layer.map(({ chunk }) => chunk),
        layer,
      );
    columns(groups.keys);
    columns(groups.times);
    this.list(groups.accumulators, ({ vectors, objects }) => {
      columns(vectors);
      this.data(objects !== undefined);
      if (objects) this.objects(objects);
    });
  }

  chunks(chunks: readonly Chunk[], pieces?: readonly PieceSummary[]): void {
    const { fileOf } = this;
    this.sink.out.varint(chunks.length);
    this.sink.fixed(function* (out) {
      let fields: readonly StoredField[] | undefined;
      for (const [index, chunk] of chunks.entries()) {
        const { summary } = chunk.stored;
        const file = fileOf(chunk);
        writeChunkRecord(out, chunk, file, pieces?.[index], !isDeepStrictEqual(summary.fields, fields));
        fields = summary.fields;
        if (!file) new StateWriter(directSink(out), fileOf).fixedRows(fields, chunk.stored.read());
        yield file && file.checksum % CHUNKS_PER_BLOCK === 0 ? BOUNDARY : undefined;
      }
    });
  }

  private table(table: TableImage): void {
    const { tail } = table;
    this.data(TABLE.store(table));
    this.chunks(table.chunks);
    const columns = Array.from({ length: table.columns.length + 1 }, (_, index) => tail.column(index));
    this.fixedRows(schemaOf(columns), batchOf(columns, tail.length));
  }

  private fixedRows(schema: Schema, rows: Batch): void {
    this.pages(schema, rows, (page) => this.sink.fixed(encodeRows(schema, page)));
  }

  private changingRows(schema: Schema, rows: Batch): void {
    this.pages(schema, rows, (page) => {
      const { length } = page;
      const columns = schema.map((_, index) => page.column(index));
      this.sink.page(
        () => hashOf(...columns.flatMap((column) => contentsOf(column, length))),
        () => encodeRows(schema, batchOf(copyOfColumns(columns, length), length)),
      );
    });
  }

  private pages(schema: Schema, rows: Batch, write: (page: Batch) => void): void {
    this.data([SCHEMA.store(schema), rows.length, PAGE_ROWS]);
    for (let start = 0; start < rows.length; start += PAGE_ROWS)
      write(slice(rows, start, Math.min(start + PAGE_ROWS, rows.length)));
  }

  private array(bytes: Uint8Array): void {
    this.data(bytes.length);
    for (let start = 0; start < bytes.length; start += BLOCK_BYTES)
      this.page(bytes.subarray(start, start + BLOCK_BYTES));
  }

  /** The states of aggregates. Their bytes are quicker to make than copies, and much smaller. */
  private objects(objects: readonly unknown[]): void {
    const page = new ByteWriter();
    this.sink.out.varint(objects.length);
    for (let start = 0; start < objects.length; start += PAGE_OBJECTS) {
      page.length = 0;
      for (const object of objects.slice(start, start + PAGE_OBJECTS)) writeData(page, object);
      this.page(page.bytes.subarray(0, page.length));
    }
  }

  private page(bytes: Uint8Array): void {
    this.sink.page(
      () => hashOf(bytes),
      () => encodeBytes(new Uint8Array(bytes)),
    );
  }

  private ledger(entries: readonly (readonly [string, unknown])[], shape: Shape<unknown> | undefined): void {
    this.sink.out.varint(entries.length);
    this.sink.fixed(function* (out) {
      for (const [key, value] of entries) yield writeData(out, [key, shape ? shape.store(value) : value]);
    });
  }

  private list<T>(items: readonly T[], write: (item: T) => void): void {
    this.sink.out.varint(items.length);
    for (const item of items) write(item);
  }

  private largeData(data: unknown): void {
    this.sink.fixed((out) => [writeData(out, data)]);
  }

  private data(data: unknown): void {
    writeData(this.sink.out, data);
  }
}

/** Every checkpoint lists all chunks. The record of one that has a file is encoded once, as Latin-1 to take little room. */
const chunkRecords = new WeakMap<Chunk, string>();

/** Its fields are left out unless they differ from those of the chunk before it. */
function writeChunkRecord(
  out: ByteWriter,
  chunk: Chunk,
  file: ChunkFile | undefined,
  piece: PieceSummary | undefined,
  hasNewFields: boolean,
): void {
  const isUsual = file !== undefined && !hasNewFields;
  const known = isUsual ? chunkRecords.get(chunk) : undefined;
  const start = out.length;
  if (known !== undefined) {
    out.reserve(known.length);
    out.length += out.bytes.write(known, start, 'latin1');
    return;
  }
  const { stored, thinning } = chunk;
  const summary = hasNewFields ? stored.summary : { ...stored.summary, fields: undefined };
  writeData(out, [CHUNK.store(summary), file && CHUNK_FILE.store(file), piece && PIECE.store(piece), thinning?.gone]);
  if (isUsual) chunkRecords.set(chunk, out.bytes.toString('latin1', start, out.length));
}

function schemaOf(columns: readonly Column[]): Schema {
  return columns.map(({ type }) => ({ name: '', type }));
}

function encodeBytes(bytes: Uint8Array): Encode {
  return (out) => [out.block(bytes)];
}

function encodeRows(schema: Schema, rows: Batch): Encode {
  return function* (out) {
    const writer = new BatchWriter(schema);
    for (let start = 0; start < rows.length; start += ROWS_AT_ONCE)
      yield writer.write(out, slice(rows, start, Math.min(start + ROWS_AT_ONCE, rows.length)));
  };
}

/** A dictionary only grows, so a code of the same one is the same value. */
const dictionaryNames = new WeakMap<Dictionary, string>();

/** All that decides a column's values. */
function contentsOf({ type, layout, values, validity, dictionary }: Column, length: number): (Uint8Array | string)[] {
  if (layout === 'coded' && !dictionaryNames.has(dictionary)) dictionaryNames.set(dictionary, randomUUID());
  return [
    `${type} ${length} ${layout === 'coded' ? dictionaryNames.get(dictionary) : validity !== null} `,
    new Uint8Array(values.buffer, values.byteOffset, length * values.BYTES_PER_ELEMENT),
    validity?.subarray(0, (length + 7) >> 3) ?? '',
  ];
}
