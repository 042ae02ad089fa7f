import type { Batch } from '../columns/batch.js';
import type { Moment } from '../core/clock.js';
import { invalid } from '../core/errors.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Alert } from './alert.js';
import type { RuleDefinition } from './definition.js';
import { expectObjects } from './expected-objects.js';
import type { Groups } from './groups.js';
import { farewellsOf, type Handover, handOver, type SavedObjects, takeOver } from './handover.js';
import type { Machine } from './machine.js';
import type { SavedState } from './machine-state.js';
import { type AlertSink, Outlet, type RuleChange, type SavedOutlet } from './outlet.js';
import type { Cadence, RulePlan } from './plan.js';
import { QueryWatch, type SavedWatch } from './query-watch.js';
import { sampleAlert } from './sample.js';
import { type Attachments, attachAll, type Span, spanOf } from './saved.js';
import { Schedule } from './schedule.js';
import { splitsAlike } from './split.js';
import { State } from './states.js';
import type { RuleStatus } from './status.js';
import { bindWording } from './wording.js';

export interface SavedRule {
  readonly definition: RuleDefinition;
  readonly isStopped: boolean;
  readonly outlet: SavedOutlet;
  readonly stateKey?: string;
  readonly machine?: SavedState;
  readonly watch?: SavedWatch;
  readonly nextRun?: string;
  readonly dormant?: SavedObjects & { readonly span: Span };
}

/** A rule by name. Its objects last through edits and while it is broken, and end when it is stopped. */
export class Rule {
  readonly outlet: Outlet;
  isStopped = false;
  /** Absent while the rule is broken, and `problem` then says why. */
  plan: RulePlan | undefined;
  problem: string | undefined;
  machine: Machine | undefined;
  schedule: Schedule | undefined;
  private watch: QueryWatch | undefined;
  /** The objects of a rule on a table, while it has no machine. */
  private dormant: Handover | undefined;

  constructor(
    public definition: RuleDefinition,
    sink: AlertSink,
    private readonly groups: Groups,
  ) {
    this.outlet = new Outlet(definition.name, sink);
  }

  get state(): Machine | QueryWatch | undefined {
    return this.machine ?? this.watch;
  }

  /** Whether it can have anything to do between rows. Only an edit or a silence makes this turn true. */
  get isTimed(): boolean {
    const { machine, schedule, outlet } = this;
    return machine?.isTimed || outlet.hasFarewells || (schedule ?? outlet.silences.nextEnd) !== undefined;
  }

  /** Given a moment, a new query rule first runs one period later. Any other new schedule is due at once. */
  adopt(plan: RulePlan, moment?: Moment): void {
    const isEdited = plan.stateKey !== this.plan?.stateKey;
    if (isEdited) this.retireMachine();
    this.plan = plan;
    this.definition = plan.definition;
    this.problem = undefined;
    this.outlet.describe(plan.definition, plan.wording?.schema);
    if (this.isStopped) return;
    const { table, cadence } = plan;
    if (table && this.machine) this.machine.adopt(table);
    else if (table) this.startMachine(this.groups.join(table, this.outlet));
    else if (this.watch && !isEdited) this.watch.adopt(plan.definition);
    else this.startWatch(plan);
    if (isEdited || !this.schedule) this.schedule = cadence && this.scheduleFor(cadence, moment);
  }

  breakDown(problem: string): void {
    this.retireMachine();
    this.schedule = this.plan = undefined;
    this.problem = problem;
  }

  /** Lets go of every object. Those in alarm are owed their resolved notice, or a pager would stay open for ever. */
  discardState(change: RuleChange): void {
    const { outlet, watch } = this;
    if (this.definition.notifyResolved) this.retireMachine();
    if (this.dormant) outlet.addFarewells(farewellsOf(this.dormant), change);
    if (watch) outlet.addFarewells(watch.farewells(), change);
    outlet.leaveOutage(change);
    if (this.machine) this.groups.leave(this.machine);
    this.machine = this.watch = this.schedule = this.dormant = undefined;
  }

  /** The uptime at which the rule next has something to do, or an earlier one. */
  nextDeadline(): Ticks | undefined {
    if (this.outlet.hasFarewells) return 0n;
    return sooner(sooner(this.machine?.timers.earliest(), this.schedule?.next), this.nextSilenceEnd());
  }

  /** Fires what is due from `since` to the sink's moment, in order of time. */
  passTime(since: Ticks, includesMoment: boolean): void {
    const { outlet, machine } = this;
    const { uptime } = outlet.sink.moment;
    if (outlet.hasFarewells) outlet.sendFarewells();
    if (outlet.silences.nextEnd !== undefined) this.passSilences(since, includesMoment ? uptime : uptime - 1n);
    if (machine?.timers.isDue(uptime)) machine.fireThrough(includesMoment ? uptime : uptime - 1n);
  }

  silence(until: Ticks, object?: string): void {
    this.outlet.silences.set(until, object);
    this.machine?.group.keepLatestRows();
  }

  /** The ids of the alarms that an acknowledgement would take. Throws if there are none. */
  alarms(object?: string): Int32Array {
    const { name } = this.definition;
    if (this.machine?.plan.policy.canRecover === false)
      throw invalid(`The rule '${name}' reports events, which never recover. Silence it instead.`);
    const ids = this.state?.alarms(object);
    if (ids?.length) return ids;
    throw invalid(`The rule '${name}' has no ${object === undefined ? 'object' : `object '${object}'`} in alarm.`);
  }

  /** The gateway no longer hears what the rule reads, or that has a new cause. */
  beginOutage(cause: string, uptime: Ticks): void {
    const { outage } = this.outlet;
    if (outage.cause === undefined) outage.since = uptime;
    outage.cause = cause;
  }

  endOutage(uptime: Ticks): void {
    const { outage } = this.outlet;
    if (outage.cause === undefined) return;
    this.outlet.endOutage();
    this.machine?.discount(outage.since, uptime);
  }

  applyResult(schema: Schema, batch: Batch, { now, uptime }: Moment, isExcused: boolean): void {
    const { schedule, machine, watch, outlet } = this;
    if (!schedule) return;
    schedule.pass(uptime);
    try {
      if (isExcused) outlet.reportOutage(now, 0);
      if (machine) expectObjects(machine, schema, batch, uptime);
      else watch?.apply(schema, batch, schedule.last);
    } catch (error) {
      outlet.fail(error);
    }
  }

  status(): RuleStatus {
    const { definition, outlet, problem } = this;
    return {
      name: definition.name,
      definition,
      status: this.isStopped ? 'stopped' : problem === undefined ? 'running' : 'broken',
      problem,
      objects: this.state?.objectCount ?? 0,
      ...outlet.counts,
      lastAlert: outlet.lastAlert,
      silences: outlet.silences.activeAt(outlet.sink.moment.now),
    };
  }

  sample({ now }: Moment): Alert {
    const { name, severity, actions } = this.definition;
    if (!this.plan) throw invalid(`The rule '${name}' is broken. ${this.problem}`);
    const wording = this.plan.wording ?? bindWording({ name, severity, actions }, [], `matches ${name}`);
    return sampleAlert(wording, `${this.outlet.sink.ids.text(now, this.outlet.position)}-`, now);
  }

  save(to: Attachments): SavedRule {
    const { definition, isStopped, machine } = this;
    const savedDormant = ({ attachments, ...objects }: Handover): SavedRule['dormant'] => ({
      ...objects,
      span: attachAll(to, attachments),
    });
    return {
      definition,
      isStopped,
      outlet: this.outlet.save(),
      stateKey: this.plan?.stateKey,
      machine: machine?.state.save(to, machine.group.size),
      watch: this.watch?.save(),
      nextRun: this.schedule?.next.toString(),
      dormant: this.dormant && savedDormant(this.dormant),
    };
  }

  /** State that no longer fits the tables is left behind. */
  load(saved: SavedRule, from: Attachments): void {
    const { machine, outlet, schedule } = this;
    outlet.load(saved.outlet);
    if (machine?.needsLatestRows) machine.group.keepLatestRows();
    if (saved.watch) (this.watch ??= new QueryWatch(saved.definition, outlet)).load(saved.watch);
    if (saved.dormant) {
      const { span, ...objects } = saved.dormant;
      this.dormant = { ...objects, attachments: spanOf(from, span) };
      if (machine) this.startMachine(machine);
    }
    if (saved.stateKey !== this.plan?.stateKey) return;
    if (saved.machine) machine?.state.load(saved.machine, from, machine.group.size);
    machine?.recount();
    if (saved.nextRun !== undefined && schedule) schedule.next = BigInt(saved.nextRun);
  }

  private retireMachine(): void {
    const { machine } = this;
    if (!machine) return;
    const { outage, sink } = this.outlet;
    if (outage.cause !== undefined) {
      machine.discount(outage.since, sink.moment.uptime);
      outage.since = sink.moment.uptime;
    }
    this.dormant = handOver(machine, sink.moment.uptime);
    this.groups.leave(machine);
    this.machine = undefined;
  }

  private startMachine(machine: Machine): void {
    const { dormant, watch, outlet } = this;
    this.machine = machine;
    this.dormant = this.watch = undefined;
    if (watch) outlet.addFarewells(watch.farewells());
    if (!dormant) return;
    outlet.addFarewells(takeOver(machine, dormant, outlet.sink.moment));
    // A silence may have ended while the rule was broken.
    if (machine.state.states.values.includes(State.silenced)) outlet.silences.reviewBy(outlet.sink.moment.now);
    // The time in which it had no machine is already taken off its objects' waits.
    outlet.outage.since = outlet.sink.moment.uptime;
  }

  private startWatch({ definition, wording }: RulePlan): void {
    const { dormant, watch, outlet } = this;
    this.watch = new QueryWatch(definition, outlet);
    this.dormant = undefined;
    if (dormant) outlet.addFarewells(farewellsOf(dormant));
    if (!watch) return;
    if (splitsAlike(watch.definition, definition, wording?.schema))
      this.watch.takeOver(watch, outlet.sink.moment.uptime);
    else outlet.addFarewells(watch.farewells());
  }

  /** An edit does not put off a run, or frequent edits would keep the query from ever running. */
  private scheduleFor({ every }: Cadence, moment?: Moment): Schedule {
    const first = moment ? moment.uptime + (this.machine ? 0n : every) : 0n;
    return new Schedule(every, sooner(first, this.schedule?.next) ?? first);
  }

  private nextSilenceEnd(): Ticks | undefined {
    const { silences, sink } = this.outlet;
    return silences.nextEnd === undefined ? undefined : silences.nextEnd - sink.moment.now + sink.moment.uptime;
  }

  private passSilences(since: Ticks, through: Ticks): void {
    const { now, uptime } = this.outlet.sink.moment;
    for (let end = this.nextSilenceEnd(); end !== undefined; end = this.nextSilenceEnd()) {
      // The date can leap, as over a restart. What has happened since cannot be undone.
      if (end < since) end = since;
      if (end > through) return;
      this.machine?.fireThrough(end);
      this.endSilences(now - uptime + end, end);
    }
  }

  private endSilences(date: Ticks, uptime: Ticks): void {
    const { outlet } = this;
    outlet.silences.dropEndedBy(date);
    try {
      if (outlet.outage.notice === 'owed') outlet.reportOutage(date, Number(uptime - outlet.sink.moment.uptime));
      if (!outlet.silences.covers(date)) this.state?.release(uptime);
    } catch (error) {
      outlet.fail(error);
    }
    this.machine?.group.reviewLatestRows();
  }
}

export function sooner(left: Ticks | undefined, right: Ticks | undefined): Ticks | undefined {
  return left === undefined || (right !== undefined && right < left) ? right : left;
}
