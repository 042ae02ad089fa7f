import { type Batch, batchOf } from '../../columns/batch.js';
import { type Column, columnByteLength } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { KeyIndex } from '../../columns/key-index.js';
import { piecesOfBytes } from '../../columns/sizes.js';
import { type ColumnKernel, Computed, compileColumn, RowFilter } from '../codegen/kernels.js';
import { Meter } from '../codegen/meter.js';
import type { Accumulator, AccumulatorState, Aggregate } from '../plan/aggregate.js';
import type { Holding, Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';

/** An aggregate that makes objects of its values takes this many bytes of them between two checks of its limits. */
const BYTES_BETWEEN_CHECKS = 256 * 1024;

/** What a `summarize` computes, compiled. Its aggregations share its buffers, so feed only one at a time. */
export class Grouping {
  readonly keyKernels: readonly ColumnKernel[];
  readonly inputs: readonly { readonly args: Computed; readonly filter?: RowFilter }[];
  /** Every expression in it. */
  readonly scalars: readonly Scalar[];
  /** For each aggregate, whether its states are objects. */
  readonly keepsObjects: readonly boolean[];
  private ownSlicer: Slicer | undefined;

  constructor(
    readonly keys: readonly Scalar[],
    readonly aggregates: readonly Aggregate[],
  ) {
    this.keyKernels = keys.map(compileColumn);
    this.inputs = aggregates.map(({ args, where }) => ({
      args: new Computed(args),
      filter: where && new RowFilter(where),
    }));
    this.keepsObjects = aggregates.map((aggregate) => aggregate.create().objects !== undefined);
    this.scalars = [...keys, ...aggregates.flatMap(({ args, where }) => (where ? [...args, where] : args))];
  }

  get slicer(): Slicer {
    return (this.ownSlicer ??= new Slicer(
      this.scalars,
      this.aggregates.filter((_, place) => this.keepsObjects[place]),
    ));
  }
}

/** The whole state of an aggregation, with a row for each group. */
export interface AggregationState {
  readonly groupCount: number;
  readonly keys: readonly Column[];
  readonly accumulators: readonly AccumulatorState[];
}

/** Groups and their aggregates so far. A query reads it once at the end, and a view keeps adding to it. */
export class Aggregation {
  /** Absent without keys: there is then one group, even over no rows. */
  private readonly index: KeyIndex | undefined;
  private readonly accumulators: readonly Accumulator[];
  private readonly keyColumns: Column[] = [];
  private zeros = new Int32Array(0);
  private filteredGroups = new Int32Array(0);

  constructor(readonly grouping: Grouping) {
    this.index = grouping.keys.length > 0 ? new KeyIndex(grouping.keys.map((key) => key.type)) : undefined;
    this.accumulators = grouping.aggregates.map((aggregate) => aggregate.create());
    this.reserve();
  }

  get groupCount(): number {
    return this.index?.size ?? 1;
  }

  /** Gives the group of each row, valid until the next call. A query passes the `holding` that it is charged by. */
  add(batch: Batch, run: Run, holding?: Holding): Int32Array {
    const groups = this.groupsOf(batch, run);
    this.reserve();
    const { inputs } = this.grouping;
    for (let place = 0; place < inputs.length; place++) {
      const { args, filter } = inputs[place];
      const rows = filter ? filter.apply(batch, run) : batch;
      if (rows.length === 0) continue;
      const rowGroups = filter && rows !== batch ? this.groupsAt(groups, filter.rows, rows.length) : groups;
      const accumulator = this.accumulators[place];
      if (holding && accumulator.objects) this.addInPieces(place, rowGroups, args.over(rows, run), run, holding);
      else accumulator.add(rowGroups, args.over(rows, run), this.groupCount);
    }
    holding?.resize(this.byteLength(), this.heapBytes());
    return groups;
  }

  /** Adds groups that were made of later rows, and takes over their objects. Gives the group of each, as `add` does. */
  merge({ groupCount: count, keys, accumulators }: AggregationState): Int32Array {
    if (count === 0) return new Int32Array(0);
    const groups = this.index?.assign(keys.slice(0, this.grouping.keys.length), count) ?? new Int32Array(count);
    this.reserve();
    for (const [place, accumulator] of this.accumulators.entries())
      accumulator.merge?.(groups, accumulators[place], count, this.groupCount);
    return groups;
  }

  /** The group of each of these keys, or -1. Valid until the next call. */
  find(keys: readonly Column[], count: number): Int32Array {
    return this.index?.find(keys, count) ?? new Int32Array(count);
  }

  /** Makes sure that there are groups with these keys, even if no row is added to them. */
  open(keys: readonly Column[], count: number): void {
    this.index?.assign(keys, count);
    this.reserve();
  }

  /** The keys and then the aggregates, valid until the next `add`. */
  results(): Batch {
    const aggregates = this.accumulators.flatMap((accumulator) => accumulator.results(this.groupCount));
    return batchOf([...(this.index?.keys ?? []), ...aggregates], this.groupCount);
  }

  /** Not a copy: valid until the next `add`. */
  state(): AggregationState {
    return { groupCount: this.groupCount, keys: this.index?.keys ?? [], accumulators: this.accumulators };
  }

  byteLength(): number {
    let bytes = this.heapBytes() + (this.index?.byteLength() ?? 0);
    for (const { vectors } of this.accumulators) for (const vector of vectors) bytes += columnByteLength(vector);
    return bytes;
  }

  /** The part of `byteLength` that is objects. */
  heapBytes(): number {
    let bytes = 0;
    for (const accumulator of this.accumulators) bytes += accumulator.objectBytes?.() ?? 0;
    return bytes;
  }

  /** Many rows can share one large value, of which each then makes its own objects. */
  private addInPieces(place: number, groups: Int32Array, args: Batch, run: Run, holding: Holding): void {
    const aggregate = this.grouping.aggregates[place];
    // Their own loops are not this one's effort.
    for (let arg = 0; arg < aggregate.args.length; arg++) args.column(arg);
    const meter = new Meter(aggregate);
    meter.start(run);
    let start = 0;
    for (const piece of piecesOfBytes(args, aggregate.args.length, BYTES_BETWEEN_CHECKS)) {
      this.accumulators[place].add(groups.subarray(start), piece, this.groupCount);
      start += piece.length;
      holding.resize(this.byteLength(), this.heapBytes());
      meter.check(run);
    }
  }

  private groupsOf(batch: Batch, run: Run): Int32Array {
    if (!this.index) return (this.zeros = grown(this.zeros, batch.length));
    const { keyKernels } = this.grouping;
    for (let key = 0; key < keyKernels.length; key++) this.keyColumns[key] = keyKernels[key](batch, run);
    return this.index.assign(this.keyColumns, batch.length);
  }

  private groupsAt(groups: Int32Array, rows: Int32Array, count: number): Int32Array {
    this.filteredGroups = grown(this.filteredGroups, count);
    for (let index = 0; index < count; index++) this.filteredGroups[index] = groups[rows[index]];
    return this.filteredGroups;
  }

  private reserve(): void {
    for (const { vectors } of this.accumulators) for (const vector of vectors) vector.reserve(this.groupCount);
  }
}
