import { type Batch, batchOf } from '../../columns/batch.js';
import { type Column, columnByteLength, layoutOf } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { KeyIndex } from '../../columns/key-index.js';
import { Runs } from '../../columns/runs.js';
import { piecesOfBytes } from '../../columns/sizes.js';
import type { Ticks } from '../../core/types.js';
import { type ColumnKernel, Computed, compileColumn } from '../codegen/kernels.js';
import { Meter } from '../codegen/meter.js';
import { RowFilter } from '../codegen/row-filter.js';
import { StepLoop, type Stepper } from '../codegen/step-loop.js';
import type { Accumulator, AccumulatorState, Aggregate } from '../plan/aggregate.js';
import type { Holding, Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';
import { FirstSights } from './first-sights.js';

/** An aggregate that makes objects of its values takes this many bytes of them between two checks of its limits. */
const BYTES_BETWEEN_CHECKS = 256 * 1024;

/** More would make a loop too long for V8 to optimise well. */
const STEPS_IN_A_LOOP = 8;
const FEWEST_UNLISTED_ROWS = 256;
const FEWEST_DEDUPLICATED_ROWS = 1024;
const ONE_TICK = 1n;

/** One pass over a batch, or over the rows that pass a filter: a loop of steps, or else the `add` of one aggregate. */
type Pass = { readonly filter?: RowFilter } & (
  | { readonly loop: StepLoop }
  | { readonly loop?: undefined; readonly place: number }
);

/** What a `summarize` computes, compiled. Its aggregations share its buffers, so feed only one at a time. */
export class Grouping {
  readonly keyKernels: readonly ColumnKernel[];
  readonly inputs: readonly { readonly args: Computed; readonly filter?: RowFilter }[];
  /** Every expression in it. */
  readonly scalars: readonly Scalar[];
  /** For each aggregate, whether its states are objects. */
  readonly keepsObjects: readonly boolean[];
  readonly passes: readonly Pass[];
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
    this.passes = this.planPasses();
  }

  get slicer(): Slicer {
    return (this.ownSlicer ??= new Slicer(
      this.scalars,
      this.aggregates.filter((_, place) => this.keepsObjects[place]),
    ));
  }

  private planPasses(): Pass[] {
    const shared: Stepper[] = [];
    const passes = this.aggregates.flatMap(({ step, args: [argument] }, place): Pass[] => {
      const { args, filter } = this.inputs[place];
      if (!step) return [{ place, filter }];
      const stepper = { place, step, argument, args };
      if (filter) return [{ loop: new StepLoop([stepper]), filter }];
      shared.push(stepper);
      return [];
    });
    while (shared.length > 0) passes.push({ loop: new StepLoop(shared.splice(0, STEPS_IN_A_LOOP)) });
    return passes;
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
  private runs: Runs | undefined;
  /** By aggregate. Only a query has them. */
  private readonly firstSights: (FirstSights | undefined)[] = [];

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
    this.addToGroups(batch, run, groups, holding);
    return groups;
  }

  /** As `add`, for a caller with no use for the rows' groups. Often they then need not be listed. */
  addAll(batch: Batch, run: Run, holding: Holding): void {
    const { keys, passes } = this.grouping;
    const loop = passes.length === 1 && !passes[0].filter ? passes[0].loop : undefined;
    if (!loop || keys.length !== 1 || batch.length < FEWEST_UNLISTED_ROWS) this.add(batch, run, holding);
    else if (layoutOf[keys[0].type] === 'coded') this.addByCode(loop, batch, run, holding);
    else if (keys[0].type === 'datetime') this.addByRuns(loop, batch, run, holding);
    else this.add(batch, run, holding);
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
    for (const sights of this.firstSights) bytes += sights?.byteLength() ?? 0;
    return bytes;
  }

  /** The part of `byteLength` that is objects. */
  heapBytes(): number {
    let bytes = 0;
    for (const accumulator of this.accumulators) bytes += accumulator.objectBytes?.() ?? 0;
    return bytes;
  }

  private addToGroups(batch: Batch, run: Run, groups: Int32Array, holding: Holding | undefined): void {
    const { accumulators, groupCount } = this;
    const { passes, inputs } = this.grouping;
    this.reserve();
    for (let index = 0; index < passes.length; index++) {
      const pass = passes[index];
      const { filter, loop } = pass;
      const rows = filter ? filter.apply(batch, run) : batch;
      if (rows.length === 0) continue;
      const rowGroups =
        filter && rows !== batch && this.index ? this.groupsAt(groups, filter.rows, rows.length) : groups;
      if (loop) {
        loop.begin(rows, run);
        if (this.index) loop.add(accumulators, run, 0, rows.length, rowGroups);
        else loop.addToGroup(accumulators, run, 0, rows.length, 0);
        loop.end(accumulators, groupCount);
      } else {
        const { place } = pass;
        const args = inputs[place].args.over(rows, run);
        if (holding && accumulators[place].objects) this.addInPieces(place, rowGroups, args, run, holding);
        else accumulators[place].add?.(rowGroups, args, groupCount);
      }
    }
    holding?.resize(this.byteLength(), this.heapBytes());
  }

  /** The loop looks each code's group up itself, until it meets a code for the first time. */
  private addByCode(loop: StepLoop, batch: Batch, run: Run, holding: Holding): void {
    const { accumulators } = this;
    const index = this.index as KeyIndex;
    const [kernel] = this.grouping.keyKernels;
    const picked = kernel.picked?.(batch, run);
    const key = picked?.column ?? kernel(batch, run);
    loop.begin(batch, run, picked?.rows);
    const known = index.knownIds(key);
    const done = known ? loop.addByCode(accumulators, run, batch.length, known, key.words) : 0;
    if (done < batch.length) {
      const groups = index.assign([picked ? kernel(batch, run) : key], batch.length);
      this.reserve();
      loop.add(accumulators, run, done, batch.length, groups);
    }
    loop.end(accumulators, this.groupCount);
    holding.resize(this.byteLength());
  }

  /** Times come in order, so their bins come in runs. A run's group is looked up once, and its state stays at hand. */
  private addByRuns(loop: StepLoop, batch: Batch, run: Run, holding: Holding): void {
    const { accumulators } = this;
    const index = this.index as KeyIndex;
    const [{ binned, binSize }] = this.grouping.keys;
    const [kernel] = this.grouping.keyKernels;
    const runs = (this.runs ??= new Runs());
    // A column's bins are found from its times, and worked out only for the first row of each run.
    const keys = binned?.kind === 'column' ? undefined : kernel(batch, run);
    const times = keys ?? batch.column((binned as Scalar).soleColumn);
    if (!runs.find(times, batch.length, keys ? ONE_TICK : (binSize as Ticks))) {
      this.addToGroups(batch, run, index.assign([keys ?? kernel(batch, run)], batch.length), holding);
      return;
    }
    const { starts, count } = runs;
    const firstKeys = keys ? runs.firstsOf(batchOf([keys], batch.length)).column(0) : kernel(runs.firstsOf(batch), run);
    const groups = index.assign([firstKeys], count);
    this.reserve();
    loop.begin(batch, run);
    for (let place = 0; place < count; place++)
      loop.addToGroup(accumulators, run, starts[place], starts[place + 1], groups[place]);
    loop.end(accumulators, this.groupCount);
    holding.resize(this.byteLength());
  }

  /** Many rows can share one large value, of which each then makes its own objects. */
  private addInPieces(place: number, allGroups: Int32Array, allArgs: Batch, run: Run, holding: Holding): void {
    const aggregate = this.grouping.aggregates[place];
    const { groups, args } = this.withoutRepeats(place, allGroups, allArgs);
    // Their own loops are not this one's effort.
    for (let arg = 0; arg < aggregate.args.length; arg++) args.column(arg);
    const meter = new Meter(aggregate);
    meter.start(run);
    let start = 0;
    for (const piece of piecesOfBytes(args, aggregate.args.length, BYTES_BETWEEN_CHECKS)) {
      this.accumulators[place].add?.(groups.subarray(start), piece, this.groupCount);
      start += piece.length;
      holding.resize(this.byteLength(), this.heapBytes());
      meter.check(run);
    }
  }

  private withoutRepeats(place: number, groups: Int32Array, args: Batch): { groups: Int32Array; args: Batch } {
    const { ignoresRepeats, args: scalars } = this.grouping.aggregates[place];
    if (!ignoresRepeats || args.length < FEWEST_DEDUPLICATED_ROWS) return { groups, args };
    return (this.firstSights[place] ??= new FirstSights(scalars[0].type)).among(groups, args);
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
