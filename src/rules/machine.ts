import type { Batch } from '../columns/batch.js';
import { type Column, isClear } from '../columns/column.js';
import type { Ticks } from '../core/types.js';
import type { Run } from '../engine/plan/run.js';
import { Verdict } from './conditions.js';
import type { Group, Member } from './group.js';
import { Judge } from './judge.js';
import { Event, Lifecycle, WAIT } from './lifecycle.js';
import { MachineState } from './machine-state.js';
import { LEAD, SEEN_AT, TIMES, UPTIME } from './object-clocks.js';
import type { Outlet } from './outlet.js';
import type { Roster } from './roster.js';
import { Scene } from './scene.js';
import { isAnnounced, isInAlarm, isWaiting, State } from './states.js';
import type { TablePlan } from './table-plan.js';
import { TimerQueue } from './timer-queue.js';
import type { Windows } from './windows.js';

/** A clock that leaps years would otherwise bring a reminder for every period in between. */
const MAX_MISSED_REMINDERS = 1000n;
const AWAITED = State.awaited;

/** One rule on a table. It turns its group's rows, and its own timers, into events for the lifecycle, in order of time. */
export class Machine implements Member {
  readonly state: MachineState;
  timers = new TimerQueue();
  objectCount = 0;
  readonly forgets: boolean;
  readonly takesLateRows: boolean;
  readonly judgesEachRow: boolean;
  judge: Judge;
  scene: Scene;
  lifecycle: Lifecycle;
  /** On the object's clock: the last time for which `catchUp` fires a timer, and that for which it closes a window. */
  private readonly horizon = new BigInt64Array(2);

  constructor(
    public plan: TablePlan,
    readonly group: Group,
    readonly outlet: Outlet,
  ) {
    this.state = new MachineState(plan);
    this.forgets = plan.policy.expireAfter !== undefined || plan.definition.expectedObjects !== undefined;
    this.takesLateRows = plan.policy.trigger === 'absence';
    this.judgesEachRow = !this.takesLateRows && !plan.window;
    [this.judge, this.scene, this.lifecycle] = this.parts();
  }

  /** A resolved notice may have to go out with no new row, as when an edit leaves its object out. */
  get needsLatestRows(): boolean {
    return this.isTimed || this.plan.policy.notifyResolved;
  }

  get isTimed(): boolean {
    return this.plan.hasTimers || this.timers.earliest() !== undefined || this.outlet.silences.nextEnd !== undefined;
  }

  /** Takes a plan with the same state key. */
  adopt(plan: TablePlan): void {
    this.plan = plan;
    [this.judge, this.scene, this.lifecycle] = this.parts();
    this.group.adopt(plan.group);
  }

  consume(run: Run): void {
    const { batch } = this.group;
    const { windows } = this.state;
    const values = (this.scene.values = this.judge.values(batch, run));
    if (this.takesLateRows) this.takePresence(batch.length);
    else if (windows && values) this.takeValues(windows, values, batch.length);
  }

  verdicts(batch: Batch, run: Run): Int32Array {
    const values = (this.scene.values = this.judge.values(batch, run));
    const before = values && this.state.previous?.shift(values, this.group.ids, batch.length);
    return this.judge.verdicts(batch, run, values, before);
  }

  takeRow(row: number, id: number, verdict: number): void {
    this.enter(row, id);
    this.onVerdict(id, verdict);
    if (this.plan.hasTimers) this.requeue(id);
  }

  fireThrough(uptime: Ticks): void {
    const { timers, scene, horizon } = this;
    const { outage } = this.outlet;
    while (timers.isDue(uptime)) {
      // An outage is told by the first timer that it excuses, so one that was put off must not fire before its turn.
      const isUntold = outage.cause !== undefined && outage.notice === 'unneeded';
      const through = isUntold ? (timers.earliest() ?? uptime) : uptime;
      const id = timers.take();
      scene.moveTo(id, through);
      horizon[0] = horizon[1] = scene.clock[0];
      if (this.plan.policy.expireAfter !== undefined) this.expire(id, this.plan.policy.expireAfter);
      this.catchUp(id);
      this.requeue(id);
    }
  }

  /** Raises the alerts that were held, and that no silence covers any more. */
  release(uptime: Ticks): void {
    for (const id of this.state.idsWhere(this.group.size, (state) => state === State.silenced)) {
      this.scene.moveTo(id, uptime);
      this.lifecycle.on(id, Event.silenceEnded);
      this.requeue(id);
    }
  }

  /** The objects in alarm: all, or those of one name. */
  alarms(object?: string): Int32Array {
    const ids = this.state.idsWhere(this.group.size, isInAlarm);
    return object === undefined ? ids : ids.filter((id) => this.group.nameOf(id) === object);
  }

  acknowledge(id: number): void {
    this.lifecycle.on(id, Event.acknowledged);
    this.requeue(id);
  }

  /** Puts off each wait for a row by the part of it in which the gateway could not hear. */
  discount(since: Ticks, until: Ticks): void {
    const { wait = 0n } = this.plan.policy;
    const due = this.state.due.values;
    for (const id of this.state.idsWhere(this.group.size, (state) => state === AWAITED)) {
      const start = due[id] - wait;
      due[id] += until - (start > since ? start : since);
      this.requeue(id);
    }
  }

  /** Starts waiting for an object's first row. */
  expect(id: number, uptime: Ticks): void {
    this.group.clocks.times.values[TIMES * id + SEEN_AT] = this.scene.clock[0] = uptime;
    this.meet(id);
    this.lifecycle.on(id, Event.heard);
    this.requeue(id);
  }

  forget(id: number): void {
    this.state.clear(id);
    this.group.clocks.arrays.clear(id);
    this.objectCount--;
  }

  roster(): Roster {
    const { group } = this;
    return {
      states: this.state.states.values.subarray(0, group.size),
      hasAlarms: this.plan.policy.canRecover,
      nameOf: (id) => group.nameOf(id),
      lastSeen: (id) => group.clocks.lastSeen(id),
    };
  }

  knownIds(): Int32Array {
    return this.state.knownIds(this.group.size);
  }

  reserve(objects: number): void {
    this.state.reserve(objects);
  }

  keep(ids: Int32Array): void {
    this.state.keep(ids);
    this.recount();
  }

  /** Call after the state has been filled from elsewhere. */
  recount(): void {
    const ids = this.knownIds();
    this.objectCount = ids.length;
    this.timers = new TimerQueue();
    for (const id of ids) this.requeue(id);
  }

  private parts(): [Judge, Scene, Lifecycle] {
    const { plan, group, state, outlet } = this;
    const scene = new Scene(plan, group, state, outlet);
    return [new Judge(plan, outlet), scene, new Lifecycle(plan.policy, state, scene, outlet)];
  }

  private onVerdict(id: number, given: number): void {
    if (given === Verdict.none) return;
    const isFirst = this.state.states.values[id] === State.unknown;
    const verdict = isFirst ? (this.plan.firstVerdict ?? given) : given;
    if (verdict === Verdict.passes) this.lifecycle.on(id, Event.testTrue);
    else if (verdict === Verdict.fails || isFirst) this.lifecycle.on(id, Event.testFalse);
  }

  /** These timers are on the engine's clock, so those before this batch have already fired. */
  private takePresence(count: number): void {
    const { scene, lifecycle } = this;
    const { ids } = this.group;
    const { moment } = this.group.clocks;
    const states = this.state.states.values;
    const due = this.state.due.values;
    const { durations } = lifecycle;
    for (let row = 0; row < count; row++) {
      const id = ids[row];
      if (states[id] === AWAITED) due[id] = moment[UPTIME] + durations[WAIT];
      else {
        this.meet(id);
        scene.row = scene.shown = row;
        scene.clock[0] = moment[UPTIME];
        lifecycle.on(id, Event.heard);
        this.requeue(id);
      }
    }
  }

  private takeValues(windows: Windows, { values, validity }: Column, count: number): void {
    const { scene } = this;
    const { ids } = this.group;
    const { steps } = this.group.clocks;
    for (let row = 0; row < count; row++) {
      const id = ids[row];
      this.enter(row, id);
      if (steps.size > 0 && steps.has(row)) windows.align(id, scene.clock[0], scene.date(id));
      if (!isClear(validity, row)) {
        if (!windows.isOpen(id)) windows.open(id, scene.clock[0], scene.date(id));
        windows.add(id, values[row] as number);
      }
      this.requeue(id);
    }
  }

  private meet(id: number): void {
    if (this.state.states.values[id] !== State.absent) return;
    this.objectCount++;
    this.lifecycle.on(id, Event.seen);
  }

  /** Moves the scene to a row, by way of the object's timers that are due before it. */
  private enter(row: number, id: number): void {
    const { scene, horizon, group, state } = this;
    this.meet(id);
    scene.row = row;
    if (scene.usesOwnTime) horizon[1] = group.clocks.clocks[row];
    else horizon[1] = group.clocks.moment[UPTIME];
    const isTimerDue = this.lifecycle.hasTimer(state.states.values[id]) && state.due.values[id] < horizon[1];
    if (isTimerDue || state.windows?.isRunning(id)) {
      horizon[0] = horizon[1] - 1n;
      scene.shown = group.rowBefore(row);
      this.catchUp(id);
    }
    scene.shown = row;
    scene.clock[0] = horizon[1];
  }

  /** A summary is a value, and so comes before a timer of the same instant. */
  private catchUp(id: number): void {
    const { horizon, scene, lifecycle } = this;
    const { windows } = this.state;
    const states = this.state.states.values;
    const due = this.state.due.values;
    for (;;) {
      const isTimerDue = lifecycle.hasTimer(states[id]) && due[id] <= horizon[0];
      const ends = windows?.isRunning(id) ? windows.ends.values : undefined;
      if (windows && ends && ends[id] <= horizon[1] && !(isTimerDue && due[id] < ends[id])) {
        scene.clock[0] = ends[id];
        this.summarize(id, windows);
        continue;
      }
      if (!isTimerDue) return;
      if (isInAlarm(states[id])) this.skipReminders(id, ends && ends[id] <= horizon[0] ? ends[id] - 1n : horizon[0]);
      scene.clock[0] = due[id];
      if (this.isExcused(id)) {
        scene.reportOutage(id);
        return;
      }
      lifecycle.on(id, Event.timer);
    }
  }

  /** An object cannot be missed while the gateway does not hear. `discount` sets its timer again. */
  private isExcused(id: number): boolean {
    return this.state.states.values[id] === AWAITED && this.outlet.outage.cause !== undefined;
  }

  /** A count or a sum that may lack rows can show that there was too much, and nothing else. */
  private summarize(id: number, windows: Windows): void {
    const { scene, plan } = this;
    windows.close(id);
    const summary = windows.summaries.values[id];
    if (!windows.addsUp || !scene.wentUnheard(id, windows.length)) {
      this.onVerdict(id, scene.judgeSummary(id, summary));
      return;
    }
    windows.idle(id);
    if (!plan.previousType && scene.judgeSummary(id, summary) !== Verdict.passes) return;
    if (plan.looksForExcess) this.onVerdict(id, Verdict.passes);
    else if (!isInAlarm(this.state.states.values[id])) scene.reportOutage(id);
  }

  private skipReminders(id: number, until: Ticks): void {
    const period = this.plan.policy.repeatEvery ?? 1n;
    const missed = (until - this.state.due.values[id]) / period;
    if (missed > MAX_MISSED_REMINDERS) this.state.due.values[id] += missed * period;
  }

  /** An object stays for as long as it may yet raise an alert that is not a mere reminder, or is owed a notice. */
  private canExpire(id: number): boolean {
    const state = this.state.states.values[id];
    const isOwed = state === State.silenced || (isAnnounced(state) && this.plan.policy.notifyResolved);
    return state !== State.absent && !isWaiting(state) && !isOwed && !this.state.windows?.isRunning(id);
  }

  /** Takes an idle object from deadline to deadline, and forgets it at the first at which it can expire. */
  private expire(id: number, after: Ticks): void {
    const { horizon, state } = this;
    const last = horizon[0];
    for (let next = this.group.clocks.heardAt(id) + after + this.scene.leadOf(id); next <= last; ) {
      horizon.fill(next);
      this.catchUp(id);
      if (this.canExpire(id)) this.forget(id);
      if (state.windows?.isRunning(id)) next = state.windows.ends.values[id];
      else if (isWaiting(state.states.values[id]) && !this.isExcused(id)) next = state.due.values[id];
      else break;
    }
    horizon.fill(last);
  }

  private requeue(id: number): void {
    const { timers, state } = this;
    this.outlet.sink.isDeadlineKnown = false;
    const { expireAfter } = this.plan.policy;
    const isParked = this.isExcused(id) && this.outlet.outage.notice !== 'unneeded';
    if (this.lifecycle.hasTimer(state.states.values[id]) && !isParked) this.wakeAt(id, state.due.values);
    if (state.windows?.isRunning(id)) this.wakeAt(id, state.windows.ends.values);
    if (expireAfter !== undefined && this.canExpire(id)) {
      timers.deadline[0] = this.group.clocks.heardAt(id) + expireAfter;
      timers.wakeBy(id);
    }
  }

  private wakeAt(id: number, clockTimes: BigInt64Array): void {
    const { timers } = this;
    if (!this.scene.usesOwnTime) timers.deadline[0] = clockTimes[id];
    else {
      const { times, moment } = this.group.clocks;
      timers.deadline[0] = clockTimes[id] - times.values[TIMES * id + LEAD];
      // The lead is already that of the batch's last row. A past alarm would ring amid this instant's rows.
      if (timers.deadline[0] < moment[UPTIME]) timers.deadline[0] = moment[UPTIME];
    }
    timers.wakeBy(id);
  }
}
