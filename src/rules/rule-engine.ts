// Rules turn rows, query results and the passing of time into alerts. A definition is bound to a plan, which holds no
// state. Rules on a table that filter, split and date it alike share a `Group`, which numbers the objects and keeps
// their clocks. Each rule's `Machine` keeps its state in typed arrays by those numbers, so that a row allocates nothing
// unless it alerts. `lifecycle.ts` has the meaning of it all, and `handover.ts` takes the objects through an edit.
import type { Batch } from '../columns/batch.js';
import type { Moment } from '../core/clock.js';
import { invalid, messageOf, unknownName } from '../core/errors.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Catalog } from '../engine/binder/catalog.js';
import type { Run } from '../engine/plan/run.js';
import type { PreparedQuery } from '../engine/query.js';
import type { Alert } from './alert.js';
import type { RuleDefinition } from './definition.js';
import { type Format1, fromFormat1 } from './format-1.js';
import { Groups, type SavedGroups } from './groups.js';
import { AlertSink, Outlet, type SavedOutlet } from './outlet.js';
import { planRule, type RulePlan } from './plan.js';
import { NO_OBJECTS, type Roster } from './roster.js';
import { Rule, type SavedRule, sooner } from './rule.js';
import { RuleError } from './rule-error.js';
import type { Attachments, SavedRules } from './saved.js';
import type { RuleStatus } from './status.js';

export interface RuleEngineOptions {
  /** Read again by `check`, `checkEdit`, `edit` and `restore`. */
  readonly catalog: Catalog;
  /** Sets this installation's alert ids apart from those of others. */
  readonly origin: string;
  /** Hears of a rule that broke, failed on a batch or reached its limit. The other rules go on. */
  readonly onError: (rule: string, error: unknown) => void;
}

/** A query to run now. Its first result goes to `applyResult`. */
export interface DueQuery {
  readonly rule: string;
  readonly text: string;
  readonly query: PreparedQuery;
  /** Set for a query rule while the gateway cannot hear something that it reads. */
  readonly outage?: { readonly since: Ticks; readonly reads: readonly string[]; readonly hasObjects: boolean };
}

/** What an operator does to a rule that leaves its definition alone. */
export type Operation = { readonly rule: string; readonly object?: string } & (
  | { readonly verb: 'silence'; readonly until: Ticks }
  | { readonly verb: 'unsilence' | 'acknowledge' }
);

/** What changes the list of rules, or what they are bound to. */
export type RuleEdit =
  | { readonly verb: 'add'; readonly definition: RuleDefinition }
  /** A rule that keeps its name keeps its objects. */
  | { readonly verb: 'replaceAll'; readonly definitions: readonly RuleDefinition[] }
  /** A stopped rule sees no rows, so it forgets its objects. */
  | { readonly verb: 'remove' | 'stop' | 'start'; readonly rule: string }
  /** A table, a view or a function has changed. */
  | { readonly verb: 'rebind' };

/** Why the gateway cannot hear them, by the names of tables and views. */
export type Unheard = ReadonlyMap<string, string>;

interface SavedEngine {
  readonly version: 2;
  readonly uptime: string;
  readonly unheard: readonly [string, string][];
  readonly sequence: number;
  readonly groups: SavedGroups;
  readonly rules: readonly SavedRule[];
  readonly removed?: readonly {
    readonly definition: RuleDefinition;
    readonly schema: Schema;
    readonly outlet: SavedOutlet;
  }[];
}

/**
 * All the rules of a database. It has no clock and does no I/O: the same calls give the same state and alerts.
 * A definition that is refused throws a `RuleError`.
 */
export class RuleEngine {
  private rules = new Map<string, Rule>();
  private groups = new Groups();
  private ordered: Rule[] = [];
  private timed: Rule[] = [];
  /** Of removed rules, until their resolved notices have gone out with the next entry of the log. */
  private removed: Outlet[] = [];
  /** Up to which timers have fired. */
  private uptime: Ticks = 0n;
  /** What `nextDeadline` last gave. */
  private deadline: Ticks | undefined = undefined;
  /** As `hear` was last told. */
  unheard: Unheard = new Map();
  private readonly sink: AlertSink;
  /** What the rules' expressions remember from batch to batch. */
  private readonly kept = new Set<{ readonly byteLength: number }>();

  constructor(private readonly options: RuleEngineOptions) {
    this.sink = new AlertSink(options.origin, options.onError);
  }

  /** Tells the time without firing anything. The calls that are given no moment go by it, as do the ends of silences. */
  setMoment(moment: Moment): void {
    this.sink.moment = moment;
  }

  /** Throws if the rule could not run. Gives the columns of its alerts' rows, unless they depend on the data. */
  check(definition: RuleDefinition): Schema | undefined {
    return this.plan(definition).wording?.schema;
  }

  /** Throws if the edit would be refused. */
  checkEdit(edit: RuleEdit): void {
    if ('rule' in edit) this.named(edit.rule);
    const names = new Set(edit.verb === 'add' ? this.rules.keys() : []);
    for (const definition of definitionsIn(edit)) {
      this.plan(definition);
      if (names.has(definition.name)) throw nameTaken(definition.name);
      names.add(definition.name);
    }
  }

  /** Does what `checkEdit` has allowed. A rule that a later release cannot bind is broken, and stops no recovery. */
  edit(edit: RuleEdit, moment: Moment): void {
    this.setMoment(moment);
    switch (edit.verb) {
      case 'add':
        this.install(edit.definition, this.rules, moment);
        break;
      case 'replaceAll': {
        const names = new Set(edit.definitions.map(({ name }) => name));
        for (const [name, rule] of this.rules) if (!names.has(name)) this.retire(rule);
        const rules = new Map<string, Rule>();
        for (const definition of edit.definitions) this.install(definition, rules, moment);
        this.rules = rules;
        break;
      }
      case 'remove':
        this.retire(this.named(edit.rule));
        this.rules.delete(edit.rule);
        break;
      case 'stop':
        this.named(edit.rule).isStopped = true;
        this.named(edit.rule).discardState('stopped');
        break;
      case 'start':
        this.named(edit.rule).isStopped = false;
        this.bind(this.named(edit.rule), moment);
        break;
      case 'rebind':
        for (const rule of this.rules.values()) this.bind(rule);
    }
    this.reindex();
  }

  /** Fires the timers before the moment, then judges new rows, which have the table's columns and then a stamp. */
  process(table: string, batch: Batch, moment: Moment, run: Run): readonly Alert[] {
    if (this.isQuietAt(moment)) {
      this.sink.moment = moment;
      this.uptime = moment.uptime;
    } else this.fireTimers(moment, false);
    run.kept = this.kept;
    if (batch.length > 0) this.groups.process(table, batch, moment, run);
    return this.sink.take();
  }

  /**
   * The uptime at which to call both `advance` and `dueQueries`. It is never late, but they may find nothing to do,
   * since a row that puts a timer off does not move it in the queue.
   */
  nextDeadline(): Ticks | undefined {
    if (this.sink.isDeadlineKnown) return this.deadline;
    if (this.removed.length > 0) return 0n;
    this.deadline = undefined;
    for (const rule of this.timed) this.deadline = sooner(this.deadline, rule.nextDeadline());
    // A silence ends by the date, which can step.
    this.sink.isDeadlineKnown = this.timed.every(({ outlet }) => outlet.silences.nextEnd === undefined);
    return this.deadline;
  }

  /** Whether a running rule takes the table's rows. */
  watches(table: string): boolean {
    return this.groups.watches(table);
  }

  /** What the rules on tables keep for their objects, and for their expressions. */
  byteLength(): number {
    return [...this.kept].reduce((bytes, { byteLength }) => bytes + byteLength, this.groups.byteLength());
  }

  /** Fires the timers up to and at the moment. */
  advance(moment: Moment): readonly Alert[] {
    this.fireTimers(moment, true);
    return this.sink.take();
  }

  /** Gives each run once. Recovery need not repeat this call: `applyResult` moves the schedule as well. */
  dueQueries(moment: Moment): DueQuery[] {
    this.sink.isDeadlineKnown = false;
    const due: DueQuery[] = [];
    for (const { definition, plan, schedule, outlet } of this.ordered) {
      if (!plan?.cadence || !schedule?.pass(moment.uptime)) continue;
      const since = moment.now - moment.uptime + outlet.outage.since;
      const isUnheard = !plan.table && outlet.outage.cause !== undefined;
      const outage = isUnheard
        ? { since, reads: plan.reads, hasObjects: definition.splitColumn !== undefined }
        : undefined;
      due.push({ rule: definition.name, text: plan.cadence.text, query: plan.cadence.query, outage });
    }
    return due;
  }

  /**
   * The result of a rule that has since been stopped or removed is ignored. `isExcused` tells that rows were left out of
   * it which only an outage brought about.
   */
  applyResult(ruleName: string, schema: Schema, batch: Batch, moment: Moment, isExcused = false): readonly Alert[] {
    this.fireTimers(moment, false);
    this.rules.get(ruleName)?.applyResult(schema, batch, moment, isExcused);
    return this.sink.take();
  }

  /** Whether some rule judges the rows of this table or view. */
  reads(name: string): boolean {
    return this.ordered.some(({ plan }) => plan?.reads.includes(name));
  }

  readersOf(name: string): RuleDefinition[] {
    return this.ordered.filter(({ plan }) => plan?.reads.includes(name)).map(({ definition }) => definition);
  }

  /** Takes all that the gateway cannot hear from now on. */
  hear(unheard: Unheard, moment: Moment): readonly Alert[] {
    this.unheard = unheard;
    // An outage may be noticed only because a timer is due, so it begins before that fires.
    for (const rule of this.ordered) this.beginOutage(rule, moment.uptime);
    this.fireTimers(moment, false);
    for (const rule of this.ordered) if (this.causeOfOutage(rule) === undefined) rule.endOutage(moment.uptime);
    return this.sink.take();
  }

  /** Throws if the operation would be refused. */
  checkOperation({ verb, rule, object }: Operation): void {
    const named = this.named(rule);
    if (verb === 'silence') named.outlet.silences.checkRoom(object);
    if (verb === 'acknowledge') named.alarms(object);
  }

  /** Fires the timers before the moment, and then does what `checkOperation` has allowed. */
  operate(operation: Operation, moment: Moment): readonly Alert[] {
    const { rule, object } = operation;
    this.fireTimers(moment, false);
    if (operation.verb === 'silence') this.silence(rule, operation.until, object);
    else if (operation.verb === 'unsilence') this.unsilence(rule, object);
    else this.acknowledge(rule, object);
    return this.sink.take();
  }

  /** Holds back the alerts of a rule, or of one of its objects, before the date `until`. State still advances. */
  silence(name: string, until: Ticks, object?: string): void {
    this.named(name).silence(until, object);
    this.sink.isDeadlineKnown = false;
    this.timed = this.ordered.filter((rule) => rule.isTimed);
  }

  /** Ends the silence of one object or, without one, that of the whole rule. */
  unsilence(name: string, object?: string): void {
    this.named(name).outlet.silences.end(this.sink.moment.now, object);
  }

  /** Quiets the alarm of one object, or all that there are now, until it recovers. */
  acknowledge(name: string, object?: string): void {
    const { state } = this.named(name);
    for (const id of state?.alarms(object) ?? []) state?.acknowledge(id);
  }

  list(): RuleStatus[] {
    return [...this.rules.values()].map((rule) => rule.status());
  }

  /** In order of first sight. A rule that has gone has none. */
  roster(name: string): Roster {
    return this.rules.get(name)?.state?.roster() ?? NO_OBJECTS;
  }

  /** An alert with made-up values, to try the rule's actions with. It changes no state. */
  sampleAlert(name: string, moment: Moment): Alert {
    return this.named(name).sample(moment);
  }

  save({ isShared }: Pick<Attachments, 'isShared'> = {}): SavedRules {
    const attachments: Attachments = { arrays: [], tables: [], isShared };
    const saved: SavedEngine = {
      version: 2,
      uptime: String(this.uptime),
      unheard: [...this.unheard],
      sequence: this.sink.sequence,
      groups: this.groups.save(attachments),
      rules: [...this.rules.values()].map((rule) => rule.save(attachments)),
      removed: this.removed.map((outlet) => ({
        definition: outlet.definition,
        schema: outlet.schema,
        outlet: outlet.save(),
      })),
    };
    return { ...attachments, data: JSON.stringify(saved) };
  }

  /** Replaces every rule, with its definition and state. The catalog must hold the tables already. */
  restore({ data, arrays, tables, isShared }: SavedRules): void {
    const from: Attachments = { arrays: [...arrays], tables, isShared };
    const stored = JSON.parse(data) as SavedEngine | Format1;
    const { sequence, groups, rules, uptime, unheard } =
      stored.version === undefined ? { ...stored, uptime: '0', unheard: [], ...fromFormat1(stored, from) } : stored;
    this.sink.sequence = sequence;
    this.uptime = BigInt(uptime);
    this.unheard = new Map(unheard);
    this.groups = new Groups();
    this.rules = new Map();
    for (const saved of rules) {
      const rule = new Rule(saved.definition, this.sink, this.groups);
      rule.isStopped = saved.isStopped;
      this.rules.set(saved.definition.name, rule);
      this.bind(rule);
    }
    this.removed = ((stored.version && stored.removed) || []).map((saved) => {
      const outlet = new Outlet(saved.definition.name, this.sink);
      outlet.describe(saved.definition, saved.schema);
      outlet.load(saved.outlet);
      return outlet;
    });
    this.groups.load(groups, from);
    for (const saved of rules) this.named(saved.definition.name).load(saved, from);
    this.reindex();
  }

  private plan(definition: RuleDefinition): RulePlan {
    return planRule(definition, this.options.catalog);
  }

  private named(name: string): Rule {
    const rule = this.rules.get(name);
    if (!rule) throw unknownName('rule', name, this.rules.keys());
    return rule;
  }

  private install(definition: RuleDefinition, into: Map<string, Rule>, moment: Moment): void {
    const rule = this.rules.get(definition.name) ?? new Rule(definition, this.sink, this.groups);
    this.bind(rule, moment, definition);
    into.set(definition.name, rule);
  }

  private retire(rule: Rule): void {
    rule.discardState('removed');
    if (rule.outlet.hasFarewells) this.removed.push(rule.outlet);
  }

  private bind(rule: Rule, moment?: Moment, definition = rule.definition): void {
    try {
      rule.adopt(this.plan(definition), moment);
    } catch (error) {
      if (rule.problem !== messageOf(error)) rule.outlet.fail(error);
      rule.breakDown(messageOf(error));
      rule.definition = definition;
    }
  }

  private reindex(): void {
    this.sink.isDeadlineKnown = false;
    this.ordered = [...this.rules.values()];
    this.kept.clear();
    for (const [position, rule] of this.ordered.entries()) {
      rule.outlet.position = position;
      this.beginOutage(rule, this.sink.moment.uptime);
      // An edit took the rule to a table that is heard.
      if (rule.plan && this.causeOfOutage(rule) === undefined) {
        rule.outlet.leaveOutage('edited');
        rule.endOutage(this.sink.moment.uptime);
      }
    }
    this.timed = this.ordered.filter((rule) => rule.isTimed);
  }

  private causeOfOutage({ plan }: Rule): string | undefined {
    return plan?.reads.map((name) => this.unheard.get(name)).find((cause) => cause !== undefined);
  }

  private beginOutage(rule: Rule, uptime: Ticks): void {
    const cause = this.causeOfOutage(rule);
    if (cause !== undefined) rule.beginOutage(cause, uptime);
  }

  /** Whether no rule has anything to do before the moment, as far as that can be told without asking each. */
  private isQuietAt({ uptime }: Moment): boolean {
    return this.sink.isDeadlineKnown && (this.deadline === undefined || uptime < this.deadline);
  }

  private fireTimers(moment: Moment, includesMoment: boolean): void {
    this.sink.isDeadlineKnown = false;
    this.sink.moment = moment;
    if (this.removed.length > 0) {
      for (const outlet of this.removed.splice(0)) outlet.sendFarewells();
      this.sink.settle();
    }
    for (const rule of this.timed) rule.passTime(this.uptime, includesMoment);
    this.uptime = moment.uptime;
    this.sink.settle();
  }
}

function definitionsIn(edit: RuleEdit): readonly RuleDefinition[] {
  return edit.verb === 'add' ? [edit.definition] : edit.verb === 'replaceAll' ? edit.definitions : [];
}

function nameTaken(name: string): RuleError {
  return new RuleError(name, ['name'], invalid('Another rule has this name.'));
}
