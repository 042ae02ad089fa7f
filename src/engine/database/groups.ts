import type { Batch } from '../../columns/batch.js';
import { type Column, valueAt } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { packedSizeAt } from '../../columns/sizes.js';
import { Vector } from '../../columns/vector.js';
import type { Moment } from '../../core/clock.js';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Ticks } from '../../core/types.js';
import { heapBytesAt } from '../../values/tree-budget.js';
import { Aggregation } from '../operators/aggregation.js';
import { KeptResults } from '../plan/cached.js';
import { storedFields } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { Lookback } from './lookback.js';
import type { SavedGroups, SavedLayout } from './saved-groups.js';
import { schemaOf, type ViewPlan } from './view-plan.js';

export const MAX_VIEW_ROWS = 10_000_000;

/** The rows of a view, as they are kept up to date. */
export class Groups {
  private readonly aggregation: Aggregation;
  private readonly lookback: Lookback | undefined;
  private readonly layout: SavedLayout;
  /** An update counts as no sooner than this uptime, so that it follows each added column even on a clock that stands. */
  private readonly soonestUpdate: Ticks = 0n;
  private readonly kept = new KeptResults();
  /** As in `SavedGroups`. */
  private readonly times = [new Vector('datetime'), new Vector('timespan')];

  /** Starts with the chosen groups of a state that suits the plan, or all of them. */
  constructor(
    readonly plan: ViewPlan,
    saved?: SavedGroups,
    chosen?: Int32Array,
  ) {
    const { grouping, lookback } = plan;
    this.layout = saved?.layout ?? plan.layout;
    for (const { after } of this.layout.addedColumns ?? [])
      if (after >= this.soonestUpdate) this.soonestUpdate = after + 1n;
    this.aggregation = saved ? Aggregation.from(grouping, saved, chosen) : new Aggregation(grouping);
    this.lookback = lookback && new Lookback(grouping, lookback.period, lookback.time);
    if (lookback) this.times.push(new Vector('datetime'));
    const count = chosen?.length ?? saved?.groupCount ?? 0;
    this.times.forEach((times, index) => {
      times.reserve(this.count);
      if (saved) times.appendRows(saved.times[index], chosen ?? rowRange(count), count, 0);
    });
    this.lookback?.resume(this.aggregation.state().keys, this.times[2], count);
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
  add(batch: Batch, run: Run, moment: Moment): boolean {
    const { feed, input, deduplicates } = this.plan;
    const countBefore = this.count;
    let hasRows = false;
    run.kept = this.kept.of(input);
    feed.set(batch);
    for (const rows of input.batches(run)) {
      if (rows.length === 0) continue;
      hasRows = true;
      const keyed = this.lookback?.withEras(rows, storedFields(input).length, run) ?? rows;
      this.touch(this.aggregation.add(keyed, run), rows.length, moment);
      if (this.count > MAX_VIEW_ROWS) throw overLimit('The number of rows in a materialized view', MAX_VIEW_ROWS);
    }
    run.kept = undefined;
    return deduplicates && this.plan.layout.keys.length > 0 ? this.count > countBefore : hasRows;
  }

  /** The view's columns and then the time of each row's last update. Valid until the next `add`. */
  columns(): Column[] {
    const { layout, lookback } = this.plan;
    const results = this.aggregation.results();
    const placeOf = (index: number): number => (lookback && index >= layout.keys.length ? index + 1 : index);
    const columns = schemaOf(layout).map(({ name }, index) => this.shown(name, results.column(placeOf(index))));
    return [...columns, this.times[0]];
  }

  updatedAt(group: number): Moment {
    return { now: this.times[0].values[group] as bigint, uptime: this.times[1].values[group] as bigint };
  }

  /** Not a copy: valid until the next `add`. */
  saved(): SavedGroups {
    return { ...this.aggregation.state(), layout: this.layout, times: this.times };
  }

  byteLength(): number {
    const timeBytes = this.times.length * this.times[0].words.byteLength;
    return this.aggregation.byteLength() + timeBytes + (this.lookback?.byteLength() ?? 0) + this.kept.byteLength();
  }

  heapBytes(): number {
    return this.aggregation.heapBytes();
  }

  /** As in Kusto, a column that was added is null until its group takes a row. A count would otherwise claim 0. */
  private shown(name: string, column: Column): Column {
    const added = this.layout.addedColumns?.find((each) => each.name === name);
    if (!added) return column;
    const uptimes = this.times[1].values as BigInt64Array;
    const rows = Int32Array.from({ length: this.count }, (_, group) => (uptimes[group] > added.after ? group : -1));
    return new Vector(column.type).gather(column, rows, rows.length, true);
  }

  private touch(groups: Int32Array, length: number, { now, uptime }: Moment): void {
    for (const times of this.times) times.reserve(this.count);
    const nows = this.times[0].values as BigInt64Array;
    const uptimes = this.times[1].values as BigInt64Array;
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
