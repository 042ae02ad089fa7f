import { type Batch, Selection } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import { grown } from '../columns/int-arrays.js';
import { KeyIndex } from '../columns/key-index.js';
import { rowRange } from '../columns/rows.js';
import { Vector } from '../columns/vector.js';
import type { Moment } from '../core/clock.js';
import type { Schema } from '../core/types.js';
import type { ColumnKernel } from '../engine/codegen/kernels.js';
import { storedFields } from '../engine/plan/plan.js';
import type { Run } from '../engine/plan/run.js';
import type { Scalar } from '../engine/plan/scalar.js';
import type { MachineState } from './machine-state.js';
import { ObjectClocks } from './object-clocks.js';
import { ObjectRows } from './object-rows.js';
import type { Outlet } from './outlet.js';
import type { SavedArrays } from './per-object.js';
import { type Attachments, attachTable } from './saved.js';
import { compileScreens, type Screen, type Screened } from './screen.js';
import { objectName } from './split.js';
import type { GroupPlan } from './table-plan.js';
import { compileTolerantly } from './tolerant-kernel.js';

/** Forgotten objects keep their ids until there are this many more of them than of the others. */
const SPARE_IDS = 1024;
/** From this many rows, none of them refused, their ids are copied as a block. */
const BLOCK_ROWS = 64;

export interface SavedGroup {
  readonly size: number;
  readonly keys?: number;
  readonly arrays: SavedArrays;
  readonly latest?: number;
}

/** A rule, as its group sees it. */
export interface Member extends Screened {
  readonly outlet: Outlet;
  readonly objectCount: number;
  readonly state: MachineState;
  /** Whether it lets go of objects. Only a rule that has the group to itself does. */
  readonly forgets: boolean;
  /** A rule that waits for rows gets the late ones too, and no dates. */
  readonly takesLateRows: boolean;
  /** Whether it may raise an alert between rows. */
  readonly needsLatestRows: boolean;
  /** False for a rule that waits for rows, or sums them up. */
  readonly judgesEachRow: boolean;
  /** Takes the group's current batch, unless it judges each row. */
  consume(run: Run): void;
  reserve(objects: number): void;
  knownIds(): Int32Array;
  /** Keeps these objects alone, and numbers them from zero. */
  keep(ids: Int32Array): void;
}

/** The work that rules share when they filter, split and date a table alike: who each row is from, and when. */
export class Group {
  readonly members: Member[] = [];
  readonly clocks: ObjectClocks;
  /** Each object's latest row before this batch, less its keys. Kept only while a rule needs it. */
  latest: ObjectRows | undefined = undefined;
  /** The ids in use. */
  size = 0;
  /** The rows that the rules see in this call, and for each its object. */
  batch: Batch = new Selection();
  ids = new Int32Array(0);
  /** What `rowBefore` gives, once it has been asked in this call. */
  private earlier = new Int32Array(0);
  private isLinked = false;
  /** The members that take late rows, those that sum rows up, and the loops of the others. */
  private waiters: readonly Member[] = [];
  private summarizers: readonly Member[] = [];
  private screens: readonly Screen[] | undefined;
  private index: KeyIndex | undefined;
  private filter: ColumnKernel | undefined;
  private splits: ColumnKernel[] | undefined;
  private readonly keys: Column[] = [];
  /** For each key, the column of the table that the index holds as it is, or -1. */
  private keyColumns: readonly number[] = [];
  private isKeyColumn: readonly boolean[] = [];
  private readonly selection = new Selection();
  private rows = new Int32Array(0);
  private readonly filtered = new Selection();
  private filteredRows = new Int32Array(0);
  /** A row plus one, by object. All zero between calls. */
  private lastRows = new Int32Array(0);

  constructor(public plan: GroupPlan) {
    this.index = plan.splits.length > 0 ? new KeyIndex(plan.splits.map(({ type }) => type)) : undefined;
    this.clocks = new ObjectClocks(plan.timeColumn !== undefined);
  }

  /** The table's columns and then the stamp. */
  get storedSchema(): Schema {
    return storedFields({ schema: this.plan.schema, stamped: true });
  }

  /** Call when the plan is bound again, or the members change. */
  adopt(plan: GroupPlan): void {
    this.plan = plan;
    this.filter = this.splits = this.screens = undefined;
    this.waiters = this.members.filter((member) => member.takesLateRows);
    this.summarizers = this.members.filter((member) => !member.takesLateRows && !member.judgesEachRow);
    this.keyColumns = plan.splits.map((split) => (split.kind === 'column' ? split.index : -1));
    this.isKeyColumn = this.storedSchema.map((_, index) => this.keyColumns.includes(index));
    const old = this.latest;
    if (old && JSON.stringify(old.schema) !== JSON.stringify(this.storedSchema)) {
      this.latest = new ObjectRows(this.storedSchema);
      this.latest.load({ schema: old.schema, rows: old });
    }
    this.reviewLatestRows();
    this.reserve();
  }

  reviewLatestRows(): void {
    if (this.members.some((member) => member.needsLatestRows)) this.keepLatestRows();
    else this.latest = undefined;
  }

  /** Objects that are known already have an empty row until their next. */
  keepLatestRows(): ObjectRows {
    if (this.latest) return this.latest;
    this.latest = new ObjectRows(this.storedSchema);
    this.latest.reserve(this.size);
    this.latest.empty(rowRange(this.size).subarray(0, this.size));
    return this.latest;
  }

  byteLength(): number {
    const shared = (this.index?.byteLength() ?? 0) + (this.latest?.byteLength() ?? 0) + this.clocks.arrays.byteLength();
    return this.members.reduce((bytes, { state }) => bytes + state.byteLength(), shared);
  }

  nameOf(id: number): string {
    return this.index ? objectName(this.index.keys, id) : '';
  }

  /** The latest rows by object id, with their keys. */
  latestRows(): Batch | undefined {
    return this.latest && this.withKeys(this.latest, this.index?.keys ?? []);
  }

  withKeys(rows: ObjectRows, keys: readonly Column[]): Batch {
    const column = (at: number): Column =>
      (this.isKeyColumn[at] && keys[this.keyColumns.indexOf(at)]) || rows.column(at);
    return { length: rows.length, column };
  }

  /** A 1 for each row that exists for these rules. Absent when all do. */
  passesFilter(batch: Batch, run: Run): Uint8Array | undefined {
    const { filter } = this.plan;
    return filter && ((this.filter ??= this.compile(filter))(batch, run).values as Uint8Array);
  }

  /** Where a row of `batch` was among all the new rows. */
  sourceRow(row: number): number {
    return this.plan.filter ? this.filteredRows[this.rows[row]] : this.rows[row];
  }

  /** The previous row of the same object in `batch`, or -1. */
  rowBefore(row: number): number {
    if (!this.isLinked) this.linkRows(this.batch.length);
    return this.earlier[row];
  }

  process(source: Batch, moment: Moment, run: Run): void {
    const { plan, clocks, members, keys } = this;
    const batch = this.applyFilter(source, run);
    if (batch.length === 0) return;
    const splits = (this.splits ??= plan.splits.map((split) => this.compile(split)));
    for (let place = 0; place < splits.length; place++) keys[place] = splits[place](batch, run);
    const known = this.identify(keys, batch.length);
    clocks.setMoment(moment);
    this.select(batch, known);
    if (known < batch.length) for (const { outlet } of members) outlet.refuse(batch.length - known, plan.objectLimit);
    if (known > 0) for (const member of this.waiters) member.consume(run);
    let count = known;
    if (plan.timeColumn === undefined) clocks.admit(this.ids, count);
    else count = clocks.admitDated(batch.column(plan.timeColumn), this.rows, this.ids, count);
    if (count < known) {
      this.select(batch, count);
      for (const { outlet } of members) outlet.counts.lateRows += known - count;
    }
    this.isLinked = false;
    if (count > 0) this.judge(run);
    for (const member of members) member.outlet.counts.rows += member.takesLateRows ? known : count;
    if (this.latest) this.keepLatest(this.latest, source, count);
  }

  /** Fills `ids` for the rows whose objects are within the limit, and gives their number. */
  identify(keys: readonly Column[], length: number): number {
    this.dropForgotten();
    const rows = (this.rows = grown(this.rows, length));
    const ids = (this.ids = grown(this.ids, length));
    const { index } = this;
    const { objectLimit } = this.plan;
    let found: Int32Array = ids;
    if (index) found = index.size < objectLimit ? index.assign(keys, length) : index.find(keys, length);
    const size = Math.min(index?.size ?? 1, objectLimit);
    if (size > this.size) {
      this.size = size;
      this.reserve();
    }
    if (index && index.size < objectLimit && length >= BLOCK_ROWS) {
      ids.set(found.subarray(0, length));
      rows.set(rowRange(length).subarray(0, length));
      return length;
    }
    let count = 0;
    for (let row = 0; row < length; row++) {
      const id = found[row];
      if (id < 0 || id >= size) continue;
      rows[count] = row;
      ids[count++] = id;
    }
    return count;
  }

  /** The row that `identify` gave each id for. */
  identifiedRow(position: number): number {
    return this.rows[position];
  }

  save(to: Attachments): SavedGroup {
    const { size, index } = this;
    return {
      size,
      keys:
        index &&
        attachTable(
          to,
          index.keys.map(({ type }) => ({ name: 'key', type })),
          index.keys,
          size,
        ),
      arrays: this.clocks.arrays.save(to, size),
      latest: this.latest?.save(to),
    };
  }

  load({ size, keys, arrays, latest }: SavedGroup, from: Attachments): void {
    this.size = size;
    if (keys !== undefined && size > 0) {
      const { schema, rows } = from.tables[keys];
      this.setKeys(
        schema.map((_, place) => rows.column(place)),
        rowRange(size),
      );
    }
    this.clocks.arrays.load(arrays, from, size);
    if (latest !== undefined) this.keepLatestRows().load(from.tables[latest]);
    this.reserve();
  }

  fail(error: unknown): void {
    for (const member of this.members) member.outlet.fail(error);
  }

  private compile(scalar: Scalar): ColumnKernel {
    return compileTolerantly(scalar, (error) => this.fail(error));
  }

  private applyFilter(source: Batch, run: Run): Batch {
    const passes = this.passesFilter(source, run);
    if (!passes) return source;
    const rows = (this.filteredRows = grown(this.filteredRows, source.length));
    let count = 0;
    for (let row = 0; row < source.length; row++) {
      rows[count] = row;
      count += passes[row];
    }
    return count === source.length ? source : this.filtered.of(source, rows, count);
  }

  private judge(run: Run): void {
    this.screens ??= compileScreens(this.members.filter((member) => member.judgesEachRow));
    for (const screen of this.screens) screen(this.batch, this.ids, run);
    for (const member of this.summarizers) member.consume(run);
  }

  private select(batch: Batch, count: number): void {
    this.batch = count === batch.length ? batch : this.selection.of(batch, this.rows, count);
  }

  private reserve(): void {
    this.clocks.arrays.reserve(this.size);
    for (const member of this.members) member.reserve(this.size);
    this.latest?.reserve(this.size);
  }

  private linkRows(count: number): void {
    const earlier = (this.earlier = grown(this.earlier, count));
    const lastRows = (this.lastRows = grown(this.lastRows, this.size));
    const { ids } = this;
    for (let row = 0; row < count; row++) {
      earlier[row] = lastRows[ids[row]] - 1;
      lastRows[ids[row]] = row + 1;
    }
    for (let row = 0; row < count; row++) lastRows[ids[row]] = 0;
    this.isLinked = true;
  }

  private keepLatest(latest: ObjectRows, source: Batch, count: number): void {
    const { rows } = this;
    if (this.plan.filter) for (let row = 0; row < count; row++) rows[row] = this.sourceRow(row);
    latest.writeLatest(source, rows, this.ids, count, this.isKeyColumn);
  }

  private dropForgotten(): void {
    const [member] = this.members;
    const { index, size } = this;
    if (!index || !member.forgets) return;
    const forgotten = size - member.objectCount;
    const isFull = size === this.plan.objectLimit;
    if (forgotten <= (isFull ? size >> 6 : member.objectCount + SPARE_IDS)) return;
    const kept = member.knownIds();
    this.size = kept.length;
    this.setKeys(index.keys, kept);
    this.clocks.arrays.keep(kept);
    this.latest?.keep(kept);
    this.lastRows = new Int32Array(0);
    member.keep(kept);
  }

  private setKeys(keys: readonly Column[], rows: Int32Array): void {
    this.index = new KeyIndex(keys.map(({ type }) => type));
    this.index.assign(
      keys.map((key) => new Vector(key.type).gather(key, rows, this.size)),
      this.size,
    );
  }
}
