import type { Batch } from '../../columns/batch.js';
import { type Column, valueAt } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { packedSizeAt } from '../../columns/sizes.js';
import { Vector } from '../../columns/vector.js';
import type { Moment } from '../../core/clock.js';
import { limits } from '../../core/limits.js';
import type { Ticks } from '../../core/types.js';
import { heapBytesAt } from '../../values/tree-budget.js';
import { Aggregation } from '../operators/aggregation.js';
import { KeptResults } from '../plan/cached.js';
import { storedFields } from '../plan/plan.js';
import { Run } from '../plan/run.js';
import { Lookback } from './lookback.js';
import { chosenGroups, type SavedGroups, shownColumn, timeVectors } from './saved-groups.js';
import { type Layer, LayerWriter, type SealingLimits, sliceRowsOf } from './sealed/piece.js';
import type { Positions } from './sealed/position.js';
import type { SealedGroups } from './sealed/sealed-groups.js';
import type { StateColumns } from './sealed/state-columns.js';
import { schemaOf, type ViewPlan } from './view-plan.js';

/** The hot groups of a view: those that it keeps in memory, and adds its source's rows to. */
export class Groups {
  readonly plan: ViewPlan;
  private readonly aggregation: Aggregation;
  private readonly lookback: Lookback | undefined;
  /** An update counts as no sooner than this uptime, so that it follows each added column even on a clock that stands. */
  private readonly soonestUpdate: Ticks = 0n;
  /** As in `SavedGroups`. */
  private readonly times: Vector[];

  /** Takes over groups that suit the plan. Those that differ only in the era of a removed lookback become one. */
  constructor(
    readonly stored: StateColumns,
    saved: SavedGroups,
    private readonly kept = new KeptResults(),
  ) {
    const { grouping, lookback } = (this.plan = stored.plan);
    for (const { after } of stored.layout.addedColumns ?? [])
      if (after >= this.soonestUpdate) this.soonestUpdate = after + 1n;
    const { groupCount } = saved;
    this.aggregation = new Aggregation(grouping);
    const groups = this.aggregation.merge(saved);
    this.times = timeVectors(lookback !== undefined);
    this.times.forEach((times, index) => {
      times.reserve(this.count);
      times.scatter(saved.times[index], rowRange(groupCount), groups, groupCount);
    });
    this.lookback = lookback && new Lookback(grouping, lookback.period, lookback.time);
    this.lookback?.resume(this.keys, this.times[2], this.count);
  }

  /** With the era, if there is a lookback. */
  get keys(): readonly Column[] {
    return this.aggregation.state().keys;
  }

  /** The uptime of each group's last update. */
  get uptimes(): BigInt64Array {
    return (this.times[1].values as BigInt64Array).subarray(0, this.count);
  }

  get count(): number {
    return this.aggregation.groupCount;
  }

  /** Computes all that `add` would, and keeps none of it. */
  rehearse(batch: Batch, run: Run): void {
    const { feed, input, grouping, layout } = this.plan;
    feed.set(batch);
    let steps = 0;
    for (const rows of input.batches(run)) {
      if (steps++ > 0) run.check();
      if (rows.length === 0) continue;
      for (let key = 0; key < layout.keys.length; key++) grouping.keyKernels[key](rows, run);
      grouping.inputs.forEach(({ args, filter }, place) => {
        const chosen = filter ? filter.apply(rows, run) : rows;
        if (chosen.length === 0) return;
        const values = args.over(chosen, run);
        const aggregate = grouping.aggregates[place];
        for (let arg = 0; arg < aggregate.args.length; arg++) {
          const column = values.column(arg);
          if (column.layout === 'coded' && grouping.keepsObjects[place]) chargeAsObjects(column, values.length, run);
        }
      });
    }
  }

  /** Whether any row can have changed. If it throws, the groups are in no known state. */
  add(batch: Batch, run: Run, moment: Moment, sealed: SealedGroups): boolean {
    const { feed, input, deduplicates } = this.plan;
    const countBefore = this.count;
    let hasRows = false;
    run.kept = this.kept.of(input);
    feed.set(batch);
    for (const rows of input.batches(run)) {
      if (rows.length === 0) continue;
      hasRows = true;
      const keyed = this.lookback?.withEras(rows, storedFields(input).length, run, sealed) ?? rows;
      this.touch(this.aggregation.add(keyed, run), rows.length, moment);
    }
    run.kept = undefined;
    return deduplicates && this.plan.layout.keys.length > 0 ? this.count > countBefore : hasRows;
  }

  /** Adds rows of several commits, for a plan that `canWait`. `moments` has the date and then the uptime of each. */
  addLate(rows: Batch, moments: BigInt64Array): void {
    const groups = this.aggregation.add(rows, new Run(0n, 0));
    const [nows, uptimes] = this.reservedTimes();
    for (let row = 0; row < rows.length; row++) {
      nows[groups[row]] = moments[2 * row];
      uptimes[groups[row]] = moments[2 * row + 1];
      if (moments[2 * row + 1] < this.soonestUpdate) uptimes[groups[row]] = this.soonestUpdate;
    }
  }

  /** The view's columns and then the time of each row's last update. Valid until the next `add`. */
  columns(): Column[] {
    const { layout } = this.stored;
    const results = this.aggregation.results();
    const placeOf = (index: number): number => (this.lookback && index >= layout.keys.length ? index + 1 : index);
    const columns = schemaOf(layout).map(({ name }, index) =>
      shownColumn(layout, name, results.column(placeOf(index)), this.times[1], this.count),
    );
    return [...columns, this.times[0]];
  }

  /** The groups that pass a test. The one row of a view without keys is there before any update, and never passes. */
  where(passes: (group: number) => boolean): Int32Array {
    const dates = this.times[0].words;
    const { count } = this;
    const passed: number[] = [];
    for (let group = 0; group < count; group++)
      if ((dates[2 * group] | dates[2 * group + 1]) !== 0 && passes(group)) passed.push(group);
    return new Int32Array(passed);
  }

  /** The group of each of these keys, or -1. Valid until the next call. */
  find(keys: readonly Column[], count: number): Int32Array {
    return this.aggregation.find(keys, count);
  }

  /** The other groups, which take over from these. */
  without(groups: Int32Array): Groups {
    const isGone = new Uint8Array(this.count);
    for (const group of groups) isGone[group] = 1;
    const kept = this.where((group) => isGone[group] === 0);
    return new Groups(this.stored, chosenGroups(this.saved(), kept), this.kept);
  }

  /** Some groups in order of position, with the columns of `columns`. Valid until the next `add`. */
  shown(groups: Int32Array): Batch {
    const { length } = groups;
    const inOrder = this.sorted(groups).order.map((place) => groups[place]);
    const { keys, times, accumulators } = chosenGroups(this.saved(), inOrder);
    return this.stored.shown(
      length,
      (key) => keys[key],
      (time) => times[time],
      (place) => {
        const accumulator = this.stored.accumulatorFor(place, length);
        accumulator.merge?.(rowRange(length), accumulators[place], length, length);
        return accumulator;
      },
    );
  }

  /** How many groups to handle at once. */
  sliceRows(limits: SealingLimits): number {
    return sliceRowsOf(this.count, this.groupBytes(), limits);
  }

  /** A copy of some groups, as pieces. */
  layerOf(groups: Int32Array, limits: SealingLimits): Layer {
    const { stored } = this;
    const saved = this.saved();
    const { hashes, compare, order } = this.sorted(groups);
    const writer = new LayerWriter(stored, limits);
    const step = this.sliceRows(limits);
    for (let start = 0, end = 0; start < order.length; start = end) {
      end = Math.min(start + step, order.length);
      while (end < order.length && compare(order[end - 1], order[end]) === 0) end++;
      const places = order.subarray(start, end);
      const chosen = chosenGroups(
        saved,
        places.map((place) => groups[place]),
      );
      writer.add(
        stored.rowsOf(
          chosen,
          places.map((place) => hashes[place]),
        ),
      );
    }
    return writer.finish();
  }

  /** Not a copy: valid until the next `add`. */
  saved(): SavedGroups {
    return { ...this.aggregation.state(), layout: this.stored.layout, times: this.times };
  }

  /** The part of `byteLength` that sealing can free. */
  groupBytes(): number {
    const timeBytes = this.times.length * this.times[0].words.byteLength;
    return this.aggregation.byteLength() + timeBytes + (this.lookback?.byteLength() ?? 0);
  }

  byteLength(): number {
    return this.groupBytes() + this.kept.byteLength();
  }

  heapBytes(): number {
    return this.aggregation.heapBytes();
  }

  /** The places in the list, in order of position. */
  private sorted(groups: Int32Array): Pick<Positions, 'hashes' | 'compare'> & { order: Int32Array } {
    const keys = this.keys.map((key) => new Vector(key.type).gather(key, groups, groups.length));
    const { hashes, compare } = this.stored.positionsOf(keys, groups.length);
    return { hashes, compare, order: rowRange(groups.length).slice(0, groups.length).sort(compare) };
  }

  private reservedTimes(): BigInt64Array[] {
    for (const times of this.times) times.reserve(this.count);
    return [this.times[0].values as BigInt64Array, this.times[1].values as BigInt64Array];
  }

  private touch(groups: Int32Array, length: number, { now, uptime }: Moment): void {
    const [nows, uptimes] = this.reservedTimes();
    const updatedAt = uptime < this.soonestUpdate ? this.soonestUpdate : uptime;
    for (let row = 0; row < length; row++) {
      nows[groups[row]] = now;
      uptimes[groups[row]] = updatedAt;
    }
    if (!this.lookback) return;
    const latest = this.times[2].values;
    const { values } = this.lookback.rowTimes;
    for (let row = 0; row < length; row++) latest[groups[row]] = values[row];
  }
}

/** A smaller value cannot take much of the heap. */
const LARGE_VALUE_BYTES = 1024;

/** Refuses a batch whose values would not fit the heap as the objects of a list, a set or a bag. */
function chargeAsObjects(column: Column, length: number, run: Run): void {
  const { words, dictionary } = column;
  for (let row = 0; row < length; row++) {
    if (packedSizeAt(column, row) < LARGE_VALUE_BYTES) continue;
    const bytes = heapBytesAt(dictionary.arena.view, dictionary.starts[words[row]]);
    run.charge(bytes, bytes);
    // Only unpacking it tells whether it is within the limit on one value.
    if (bytes > limits.treeBytes / 2) valueAt(column, row);
  }
}
