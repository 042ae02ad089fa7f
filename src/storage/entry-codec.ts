import { batchOf } from '../columns/batch.js';
import type { ByteReader, ByteWriter } from '../core/bytes.js';
import type { Moment } from '../core/clock.js';
import type { Commit, Write } from '../engine/database/commit.js';
import type { Database } from '../engine/database/database.js';
import { Stamp } from '../engine/database/staging.js';
import type { Table } from '../engine/database/table.js';
import { readData, readList, writeData } from '../values/data-codec.js';
import { BatchReader, BatchWriter } from './batch-codec.js';
import { directSink } from './capture.js';
import type { ChunkStore } from './chunk-store.js';
import { Deltas } from './deltas.js';
import { ENTRY, type PlainEntry, VIEW_CHANGE } from './entry-shapes.js';
import type { StorageHost } from './host.js';
import type { Entry } from './journal.js';
import { type ChunkSource, StateReader } from './state-reader.js';
import { FAILURE } from './state-shapes.js';
import { StateWriter } from './state-writer.js';

/** These numbers are part of the stored format. Commits and notes are most of a log, and the rest is stored as plain data. */
const COMMIT = 0;
const PLAIN = 1;
const NOTE = 2;

const NO_ROWS = batchOf([], 0);

/** A series of moments, each stored as its difference from the one before. */
class Moments {
  private readonly dates = new Deltas();
  private readonly uptimes = new Deltas();
  private readonly ticks = new BigInt64Array(1);
  private readonly words = new Int32Array(this.ticks.buffer);

  write(out: ByteWriter, { now, uptime }: Moment): void {
    this.ticks[0] = now;
    this.dates.write(out, this.words, 1);
    this.ticks[0] = uptime;
    this.uptimes.write(out, this.words, 1);
  }

  read(from: ByteReader): Moment {
    this.dates.read(from, this.words, 1);
    const now = this.ticks[0];
    this.uptimes.read(from, this.words, 1);
    return { now, uptime: this.ticks[0] };
  }
}

/** After such an entry, commits name their tables anew. */
function forgetsTables({ kind }: PlainEntry): boolean {
  return kind === 'definitions' || kind === 'rules';
}

/** Writes the entries of one segment. */
export class EntryWriter {
  private readonly moments = new Moments();
  private readonly tables = new Map<Table, { id: number; isRead: boolean; rows: BatchWriter }>();

  constructor(
    private readonly engine: StorageHost,
    private readonly store: ChunkStore,
  ) {}

  write(out: ByteWriter, entry: Entry): void {
    out.byte(entry.kind === 'commit' ? COMMIT : entry.kind === 'note' ? NOTE : PLAIN);
    if (entry.kind === 'commit') this.writeCommit(out, entry.commit);
    else if (entry.kind === 'note') {
      out.text(entry.ledger);
      out.text(entry.key);
      writeData(out, entry.value);
    } else this.writePlain(out, entry);
  }

  private writePlain(out: ByteWriter, entry: PlainEntry): void {
    writeData(out, ENTRY.store(entry));
    if (forgetsTables(entry)) this.tables.clear();
    if ('schema' in entry) new BatchWriter(entry.schema).write(out, entry.rows);
    const state = new StateWriter(directSink(out), (chunk) => this.store.fileForLog(chunk));
    if (entry.kind === 'swap') state.chunks(entry.chunks);
    if (entry.kind === 'viewRewrite') state.view(entry.view);
    if (entry.kind !== 'definitions') return;
    out.varint(entry.views.length);
    for (const view of entry.views) {
      writeData(out, 'from' in view ? VIEW_CHANGE.store(view) : undefined);
      if (!('from' in view)) state.view(view);
    }
  }

  private writeCommit(out: ByteWriter, { moment, seed, writes, failures }: Commit): void {
    this.moments.write(out, moment);
    out.int32(seed);
    out.varint(writes.length);
    for (const { table, batch } of writes) {
      let known = this.tables.get(table);
      out.varint(known?.id ?? this.tables.size);
      if (!known) {
        known = { id: this.tables.size, isRead: this.isRead(table), rows: new BatchWriter(table.schema) };
        this.tables.set(table, known);
        out.text(table.name);
      }
      known.rows.write(out, known.isRead ? batch : NO_ROWS);
    }
    out.varint(failures.length);
    for (const failure of failures) writeData(out, FAILURE.store(failure));
  }

  /** Rows that only feed update policies are not logged, since what the policies made of them is. */
  private isRead(table: Table): boolean {
    const { database, rules } = this.engine;
    return (
      database.keepsRows(table) ||
      database.viewsOn(table.name).length > 0 ||
      rules.list().some(({ definition }) => definition.table === table.name)
    );
  }
}

/** Reads the entries of one segment. Apply each before the next is read, which also spoils its batches. */
export class EntryReader {
  private readonly moments = new Moments();
  private readonly tables: { table: Table; rows: BatchReader }[] = [];
  private readonly stamp = new Stamp();

  constructor(
    private readonly database: Database,
    private readonly store: ChunkSource,
  ) {}

  read(from: ByteReader): Entry {
    const tag = from.byte();
    if (tag === COMMIT) return { kind: 'commit', commit: this.readCommit(from) };
    if (tag === NOTE) return { kind: 'note', ledger: from.text(), key: from.text(), value: readData(from) };
    return this.readPlain(from);
  }

  private readPlain(from: ByteReader): Entry {
    const entry = ENTRY.load(readData(from));
    if (forgetsTables(entry)) this.tables.length = 0;
    if ('schema' in entry) return { ...entry, rows: new BatchReader(entry.schema).read(from) };
    const state = new StateReader(this.store, from);
    if (entry.kind === 'swap') return { ...entry, chunks: state.chunks(entry.table) };
    if (entry.kind === 'viewRewrite') return { ...entry, view: state.view() };
    if (entry.kind !== 'definitions') return entry;
    const views = readList(from, () => {
      const change = readData(from);
      return change ? VIEW_CHANGE.load(change) : state.view();
    });
    return { ...entry, views };
  }

  private readCommit(from: ByteReader): Commit {
    const moment = this.moments.read(from);
    const seed = from.int32();
    const writes: Write[] = [];
    for (let count = from.varint(); count > 0; count--) {
      const { table, rows } = (this.tables[from.varint()] ??= this.readTable(from));
      // Two paths of a cascade can write to one table, and the first batch must outlive the second.
      if (writes.some((write) => write.table === table)) rows.keepLast();
      const batch = rows.read(from);
      writes.push({ table, batch: this.stamp.on(batch, table.schema.length, moment.now) });
    }
    return { moment, seed, writes, failures: readList(from, () => FAILURE.load(readData(from))) };
  }

  private readTable(from: ByteReader): { table: Table; rows: BatchReader } {
    const table = this.database.table(from.text());
    return { table, rows: new BatchReader(table.schema) };
  }
}
