import { BatchBuilder } from '../columns/builder.js';
import { ByteReader } from '../core/bytes.js';
import { Chunk, type StoredField } from '../engine/database/chunk.js';
import type { TableImage } from '../engine/database/image.js';
import type { ViewImage } from '../engine/database/restructuring.js';
import { readData, readList } from '../values/data-codec.js';
import { BatchReader } from './batch-codec.js';
import type { ChunkStore } from './chunk-store.js';
import { piecesNameOf } from './memory.js';
import { CHUNK, CHUNK_FILE, DATABASE, GROUPS, HEAD, PIECE, SCHEMA, type State, TABLE, VIEW } from './state-shapes.js';

export type ChunkSource = Pick<ChunkStore, 'restore'>;

/** Reads what `StateWriter` wrote, in either format. What it gives is the caller's own. */
export class StateReader {
  constructor(
    private readonly store: ChunkSource,
    private current: ByteReader,
    /** What follows `current`. */
    private readonly stretches: Iterator<Buffer> = [].values(),
  ) {}

  static ofCheckpoint(store: ChunkSource, stretches: Iterator<Buffer>): State {
    return new StateReader(store, new ByteReader(Buffer.alloc(0)), stretches).state();
  }

  view(): ViewImage {
    // Format 1 has no layers.
    const [head, shape, layerCount = 0] = this.data<[unknown, unknown, number?]>();
    const view = VIEW.load(head);
    const layers = Array.from({ length: layerCount }, () =>
      this.storedChunks(piecesNameOf(view.definition.name)).map(({ chunk, piece }) => ({
        ...PIECE.load(piece),
        chunk,
      })),
    ).filter((layer) => layer.length > 0);
    const keys = this.rows().vectors;
    const times = this.rows().vectors;
    const accumulators = this.list(() => ({
      vectors: this.rows().vectors,
      objects: this.data<boolean>() ? this.items() : undefined,
    }));
    return { ...view, layers, groups: { ...GROUPS.load(shape), keys, times, accumulators } };
  }

  chunks(table: string): Chunk[] {
    return this.storedChunks(table).map(({ chunk }) => chunk);
  }

  private get from(): ByteReader {
    while (this.current.isDone) {
      const next = this.stretches.next();
      if (next.done) throw new Error('the stored state ends too soon');
      this.current = new ByteReader(next.value);
    }
    return this.current;
  }

  private state(): State {
    return {
      ...HEAD.load(this.data()),
      database: {
        ...DATABASE.load(this.data()),
        tables: this.list(() => this.table()),
        views: this.list(() => this.view()),
      },
      rules: {
        data: this.data(),
        arrays: this.list(() => this.array()),
        tables: this.list(() => this.rows()).map((rows) => ({ schema: rows.schema, rows })),
        isShared: true,
      },
      ledgers: this.data<string[]>().map((name) => [name, this.items()]),
    };
  }

  private table(): TableImage {
    const table = TABLE.load(this.data());
    return { ...table, chunks: this.chunks(table.name), tail: this.rows() };
  }

  /** A chunk whose file was given up is left out. */
  private storedChunks(folder: string): { chunk: Chunk; piece: unknown }[] {
    let fields: readonly StoredField[] = [];
    return this.list(() => {
      const [stored, file, piece, gone] = this.data<[unknown, unknown, unknown, Uint8Array?]>();
      const summary = { fields, ...CHUNK.load(stored) };
      fields = summary.fields;
      const chunk = file
        ? this.store.restore(folder, summary, CHUNK_FILE.load(file))
        : new Chunk(summary, Chunk.sealing(this.rows(), fields, summary.newest).read);
      return chunk ? { chunk: gone ? chunk.without(gone) : chunk, piece } : [];
    }).flat();
  }

  private rows(): BatchBuilder {
    // Format 1 has one page.
    const [stored, length, pageRows = length] = this.data<[unknown, number, number?]>();
    const schema = SCHEMA.load(stored);
    const rows = new BatchBuilder(schema);
    rows.reserve(length);
    while (rows.length < length) {
      const reader = new BatchReader(schema);
      for (const end = Math.min(length, rows.length + pageRows); rows.length < end; )
        rows.append(reader.read(this.from));
    }
    return rows;
  }

  private array(): Uint8Array {
    // Format 1 has it in one piece.
    const head = this.data<number | Uint8Array>();
    if (typeof head !== 'number') return head;
    const bytes = new Uint8Array(head);
    for (let filled = 0; filled < head; ) {
      const { from } = this;
      const piece = from.block(Math.min(head - filled, from.bytes.length - from.at));
      bytes.set(piece, filled);
      filled += piece.length;
    }
    return bytes;
  }

  private items<T>(): T[] {
    return this.list(() => this.data<T>());
  }

  private list<T>(read: () => T): T[] {
    return readList(this.from, read);
  }

  private data<T>(): T {
    return readData(this.from) as T;
  }
}
