import { isDeepStrictEqual } from 'node:util';
import { type Batch, batchOf, slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import type { Column } from '../columns/column.js';
import type { ByteReader, ByteWriter } from '../core/bytes.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Chunk, ChunkSummary, StoredField } from '../engine/database/chunk.js';
import type { DatabaseImage, TableImage, ViewImage } from '../engine/database/image.js';
import type { SavedGroups } from '../engine/database/saved-groups.js';
import type { PieceSummary } from '../engine/database/sealed/piece.js';
import type { SavedRules } from '../rules/saved.js';
import { readData, readList, writeData } from '../values/data-codec.js';
import { BatchReader, BatchWriter } from './batch-codec.js';
import type { ChunkFile } from './chunk-rows.js';
import type { ChunkStore } from './chunk-store.js';
import type { LogPosition } from './log-writer.js';
import { piecesNameOf } from './memory.js';

/** All that a checkpoint holds. The engine's later work leaves it alone. */
export interface State {
  /** Where the log goes on. */
  readonly position: LogPosition;
  readonly origin: string;
  readonly uptime: Ticks;
  readonly database: DatabaseImage;
  readonly rules: SavedRules;
  readonly ledgers: readonly (readonly [name: string, entries: readonly (readonly [string, unknown])[]])[];
}

/** Rows that hold bags take about a millisecond for this many, during which ingestion waits. */
const ROWS_AT_ONCE = 256;

/** It yields wherever it can pause. */
type Writing = Iterable<void>;

/** Writes a state whose chunks all have files. `StateReader` mirrors it, method for method. */
export class StateWriter {
  constructor(
    private readonly out: ByteWriter,
    private readonly store: ChunkStore,
  ) {}

  *state({ database: { tables, views, ...definitions }, rules, ledgers, ...head }: State): Writing {
    yield* this.data(head);
    yield* this.data(definitions);
    yield* this.list(tables, (table) => this.table(table));
    yield* this.list(views, (view) => this.view(view));
    yield* this.data(rules.data);
    yield* this.items(rules.arrays);
    yield* this.list(rules.tables, ({ schema, rows }) => this.rows(schema, rows));
    yield* this.data(ledgers.map(([name]) => name));
    for (const [, entries] of ledgers) yield* this.items(entries);
  }

  private *table({ chunks, tail, ...rest }: TableImage): Writing {
    yield* this.data(rest);
    yield* this.chunks(chunks);
    const columns = Array.from({ length: rest.columns.length + 1 }, (_, index) => tail.column(index));
    yield* this.columns(columns, tail.length);
  }

  private chunks(chunks: readonly Chunk[]): Writing {
    let fields: readonly StoredField[] | undefined;
    return this.list(chunks, (chunk) => {
      const { summary } = chunk;
      const hasSameFields = isDeepStrictEqual(summary.fields, fields);
      fields = summary.fields;
      return this.data([hasSameFields ? { ...summary, fields: undefined } : summary, this.store.fileOf(chunk)]);
    });
  }

  private *view({ groups: { keys, times, accumulators, ...shape }, layers, ...rest }: ViewImage): Writing {
    const { groupCount } = shape;
    const summaries = layers.map((layer) => layer.map(({ chunk, ...summary }): PieceSummary => summary));
    yield* this.data([rest, shape, summaries]);
    for (const layer of layers) yield* this.chunks(layer.map(({ chunk }) => chunk));
    yield* this.columns(keys, groupCount);
    yield* this.columns(times, groupCount);
    yield* this.list(accumulators, (accumulator) => this.accumulator(accumulator, groupCount));
  }

  private *accumulator({ vectors, objects }: SavedGroups['accumulators'][number], groupCount: number): Writing {
    yield* this.columns(vectors, groupCount);
    yield* this.data(objects !== undefined);
    if (objects) yield* this.items(objects);
  }

  private columns(columns: readonly Column[], length: number): Writing {
    return this.rows(
      columns.map(({ type }) => ({ name: '', type })),
      batchOf(columns, length),
    );
  }

  private *rows(schema: Schema, rows: Batch): Writing {
    yield* this.data([schema.map(({ name, type }) => ({ name, type })), rows.length]);
    const writer = new BatchWriter(schema);
    for (let start = 0; start < rows.length; start += ROWS_AT_ONCE)
      yield writer.write(this.out, slice(rows, start, Math.min(start + ROWS_AT_ONCE, rows.length)));
  }

  private items(items: readonly unknown[]): Writing {
    return this.list(items, (item) => this.data(item));
  }

  private *list<T>(items: readonly T[], write: (item: T) => Writing): Writing {
    this.out.varint(items.length);
    for (const item of items) yield* write(item);
  }

  private *data(data: unknown): Writing {
    yield writeData(this.out, data);
  }
}

export class StateReader {
  constructor(
    private readonly from: ByteReader,
    private readonly store: Pick<ChunkStore, 'restore'>,
  ) {}

  state(): State {
    return {
      ...this.data<Pick<State, 'position' | 'origin' | 'uptime'>>(),
      database: {
        ...this.data<Omit<DatabaseImage, 'tables' | 'views'>>(),
        tables: this.list(() => this.table()),
        views: this.list(() => this.view()),
      },
      rules: {
        data: this.data(),
        arrays: this.items(),
        tables: this.list(() => this.rows()).map((rows) => ({ schema: rows.schema, rows })),
      },
      ledgers: this.data<string[]>().map((name) => [name, this.items()]),
    };
  }

  private table(): TableImage {
    const rest = this.data<Omit<TableImage, 'chunks' | 'tail'>>();
    return { ...rest, chunks: this.chunks(rest.name).flatMap((chunk) => chunk ?? []), tail: this.rows() };
  }

  /** A chunk whose file was given up is absent. */
  private chunks(folder: string): (Chunk | undefined)[] {
    let fields: readonly StoredField[] = [];
    return this.list(() => {
      const [summary, file] = this.data<[ChunkSummary, ChunkFile]>();
      fields = summary.fields ?? fields;
      return this.store.restore(folder, { ...summary, fields }, file);
    });
  }

  private view(): ViewImage {
    // Format 1 has no layers.
    const [rest, shape, summaries = []] =
      this.data<
        [Omit<ViewImage, 'groups' | 'layers'>, Pick<SavedGroups, 'layout' | 'groupCount'>, PieceSummary[][]?]
      >();
    const layers = summaries
      .map((layer) =>
        this.chunks(piecesNameOf(rest.definition.name)).flatMap((chunk, at) => (chunk ? { ...layer[at], chunk } : [])),
      )
      .filter((layer) => layer.length > 0);
    const keys = this.rows().vectors;
    const times = this.rows().vectors;
    const accumulators = this.list(() => ({
      vectors: this.rows().vectors,
      objects: this.data<boolean>() ? this.items() : undefined,
    }));
    return { ...rest, layers, groups: { ...shape, keys, times, accumulators } };
  }

  private rows(): BatchBuilder {
    const [schema, length] = this.data<[Schema, number]>();
    const reader = new BatchReader(schema);
    const rows = new BatchBuilder(schema);
    rows.reserve(length);
    while (rows.length < length) rows.append(reader.read(this.from));
    return rows;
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
