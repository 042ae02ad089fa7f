import { type Batch, Selection } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import { Vector } from '../columns/vector.js';
import { seededRandom } from '../core/random.js';
import type { Ticks } from '../core/types.js';
import { Run } from '../engine/plan/run.js';
import { checkedDatetime } from '../values/datetime.js';
import { toDynamic } from '../values/dynamic.js';
import type { Dynamic, Value } from '../values/value.js';
import type { AlertState } from './alert.js';
import type { Group } from './group.js';
import { Judge } from './judge.js';
import type { Stage } from './lifecycle.js';
import type { MachineState } from './machine-state.js';
import { LEAD, NEWEST, SEEN_AT, TIMES } from './object-clocks.js';
import type { Outlet } from './outlet.js';
import type { TablePlan } from './table-plan.js';

/** Stands for the row while timers fire between batches, and for the stored row among the batch's. */
const NO_ROW = -1;

/** Where a machine stands: at which row, and at what time. It makes an alert of that. */
export class Scene implements Stage {
  /** The row being judged. */
  row = NO_ROW;
  /** The object's latest row at this time. For a timer that a row brings due, that is the row before. */
  shown = NO_ROW;
  /** The object's clock. */
  readonly clock = new BigInt64Array(1);
  /** The property of each row of the batch, where it has been worked out. */
  values: Column | undefined = undefined;
  readonly usesOwnTime: boolean;
  /** For single rows, apart from the one whose columns are in use for the batch. */
  private readonly judge: Judge;
  private readonly selection = new Selection();
  private readonly chosenRow = new Int32Array(1);
  private readonly chosenId = new Int32Array(1);
  private readonly summary = new Vector('real', 1);

  constructor(
    private readonly plan: TablePlan,
    private readonly group: Group,
    private readonly state: MachineState,
    private readonly outlet: Outlet,
  ) {
    this.usesOwnTime = plan.group.timeColumn !== undefined && plan.policy.trigger !== 'absence';
    this.judge = new Judge(plan, outlet);
  }

  /** To a time between batches. */
  moveTo(id: number, uptime: Ticks): void {
    this.row = this.shown = NO_ROW;
    this.clock[0] = uptime;
    if (this.usesOwnTime) this.clock[0] += this.group.clocks.times.values[TIMES * id + LEAD];
  }

  /** How far the object's clock is ahead of the uptime. */
  leadOf(id: number): Ticks {
    return this.usesOwnTime ? this.group.clocks.times.values[TIMES * id + LEAD] : 0n;
  }

  /** The date at the object's clock. */
  date(id: number): Ticks {
    const { dates, clocks, times } = this.group.clocks;
    if (this.usesOwnTime && this.row !== NO_ROW && this.shown === this.row) return dates[this.row];
    const clock = this.clock[0];
    if (!this.usesOwnTime) return this.outlet.sink.moment.now - this.outlet.sink.moment.uptime + clock;
    if (this.row !== NO_ROW) return dates[this.row] - clocks[this.row] + clock;
    const at = TIMES * id;
    return times.values[at + NEWEST] - times.values[at + SEEN_AT] - times.values[at + LEAD] + clock;
  }

  /** A silence goes by the gateway's date, whatever the object's own is. */
  isSilenced(id: number): boolean {
    const { outlet } = this;
    return outlet.silences.nextEnd !== undefined && outlet.isSilenced(this.gatewayDate(id), this.group.nameOf(id));
  }

  raise(id: number, state: AlertState): void {
    const { group, outlet, plan } = this;
    const object = group.nameOf(id);
    const time = checkedDatetime(this.date(id)) ?? outlet.sink.moment.now;
    const value = this.value(id);
    const source = this.source();
    const row = this.shown === NO_ROW ? id : this.shown;
    const values = new Array<Value>(plan.group.schema.length);
    for (let index = 0; index < values.length; index++)
      values[index] = outlet.sink.values.at(source.column(index), row);
    const finding = { state, object, time, value: Number.isNaN(value) ? null : value, values };
    outlet.raise(plan.wording, finding, this.turn(id), id);
  }

  /** Whether the gateway could not hear at some time in this long before the scene. */
  wentUnheard(id: number, duration: Ticks): boolean {
    return this.outlet.outage.touches(this.outlet.sink.moment.uptime - this.ticksAgo(id) - duration);
  }

  reportOutage(id: number): void {
    this.outlet.reportOutage(this.gatewayDate(id), this.turn(id));
  }

  /** The verdict on the summary that has just closed. A threshold reads the object's latest row. */
  judgeSummary(id: number, value: number): number {
    this.summary.values[0] = value;
    this.chosenId[0] = id;
    const previous = this.state.previous?.shift(this.summary, this.chosenId, 1);
    return this.judge.verdicts(this.shownRow(id), this.run(id), this.summary, previous)[0];
  }

  /** How long before the moment this is. What a row brings about happens at the moment. */
  private ticksAgo(id: number): Ticks {
    return this.row === NO_ROW ? this.outlet.sink.moment.uptime + this.leadOf(id) - this.clock[0] : 0n;
  }

  private gatewayDate(id: number): Ticks {
    return this.outlet.sink.moment.now - this.ticksAgo(id);
  }

  private turn(id: number): number {
    return this.row === NO_ROW ? -Number(this.ticksAgo(id)) : this.group.sourceRow(this.row);
  }

  private source(): Batch {
    return (this.shown === NO_ROW ? this.group.latestRows() : undefined) ?? this.group.batch;
  }

  private value(id: number): Dynamic {
    const { property, window } = this.plan;
    const summary = this.state.windows?.summaries.values[id];
    if (summary !== undefined) return window?.summary === 'count' ? BigInt(summary) : summary;
    if (!property) return null;
    const carried = this.outlet.sink.values;
    if (this.shown !== NO_ROW && this.values) return toDynamic(carried.at(this.values, this.shown), property.type);
    if (property.kind === 'column') {
      const row = this.shown === NO_ROW ? id : this.shown;
      return toDynamic(carried.at(this.source().column(property.index), row), property.type);
    }
    const column = this.judge.values(this.shownRow(id), this.run(id));
    return column ? toDynamic(carried.at(column, 0), property.type) : null;
  }

  private shownRow(id: number): Batch {
    this.chosenRow[0] = this.shown === NO_ROW ? id : this.shown;
    return this.selection.of(this.source(), this.chosenRow, 1);
  }

  private run(id: number): Run {
    return new Run(this.outlet.sink.moment.now, seededRandom(id));
  }
}
