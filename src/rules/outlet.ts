import type { Moment } from '../core/clock.js';
import { overLimit } from '../core/errors.js';
import type { Schema, Ticks } from '../core/types.js';
import { fromLosslessText, toLosslessText } from '../formats/lossless.js';
import type { Bag } from '../values/value.js';
import type { Alert, AlertState } from './alert.js';
import { AlertIds } from './alert-ids.js';
import { CarriedValues } from './carried-values.js';
import type { RuleDefinition } from './definition.js';
import { Outage, type SavedOutage } from './outage.js';
import { type SavedSilences, Silences } from './silences.js';
import type { RuleCounts } from './status.js';
import { type Finding, noticeWording, RaisedAlert, valuesOf, type Wording } from './wording.js';

interface Entry {
  readonly alert: RaisedAlert;
  readonly turn: number;
  readonly rule: number;
  readonly object: number;
}

function inOrder(left: Entry, right: Entry): number {
  return left.turn - right.turn || left.rule - right.rule || left.object - right.object;
}

const NO_ALERTS: readonly Alert[] = [];

/** Gathers the alerts of one call, and puts them in an order that does not depend on how rows were batched. */
export class AlertSink {
  /** Of the call under way, or else of the last one. */
  moment: Moment = { now: 0n, uptime: 0n };
  sequence = 0;
  /** Cleared by whatever may move the rules' next deadline, so that most batches need not ask each rule for its own. */
  isDeadlineKnown = false;
  /** With no alert left alive, a full collection would drop the shape of alerts, and all code optimised for it. */
  latest: Alert | undefined = undefined;
  readonly values = new CarriedValues();
  readonly ids: AlertIds;
  private readonly unsettled: Entry[] = [];
  private settled: Alert[] = [];
  private isInOrder = true;

  constructor(
    origin: string,
    readonly onError: (rule: string, error: unknown) => void,
  ) {
    this.ids = new AlertIds(origin);
  }

  add(entry: Entry): void {
    const { unsettled } = this;
    if (unsettled.length > 0 && inOrder(unsettled[unsettled.length - 1], entry) > 0) this.isInOrder = false;
    unsettled.push(entry);
    this.latest = entry.alert;
  }

  /** Numbers the alerts so far. Later ones come after them. */
  settle(): void {
    const { unsettled } = this;
    if (unsettled.length === 0) return;
    if (!this.isInOrder) unsettled.sort(inOrder);
    this.isInOrder = true;
    for (const { alert } of unsettled) {
      alert.number(this.ids, this.sequence++);
      this.settled.push(alert);
    }
    unsettled.length = 0;
  }

  take(): readonly Alert[] {
    this.settle();
    const alerts = this.settled;
    if (alerts.length === 0) return NO_ALERTS;
    this.settled = [];
    this.values.reset();
    return alerts;
  }
}

/** A resolved notice for an object that was in alarm when its rule stopped following it. */
export interface Farewell {
  readonly object: string;
  readonly row: Bag;
}

/** Why a rule stopped following objects. */
export type RuleChange = 'edited' | 'stopped' | 'removed';

export interface SavedOutlet {
  readonly counts: RuleCounts;
  readonly lastAlert?: string;
  readonly silences: SavedSilences;
  readonly outage: SavedOutage;
  readonly farewells: readonly { readonly object: string; readonly row: string; readonly change?: RuleChange }[];
}

const NO_VALUES: Bag = new Map();

/** Where one rule's alerts and errors go, and what keeps alerts back. It outlives the rule's objects. */
export class Outlet {
  counts: RuleCounts = { alerts: 0, suppressed: 0, silenced: 0, rows: 0, lateRows: 0, refusedRows: 0, errors: 0 };
  lastAlert: Ticks | undefined = undefined;
  /** The rule's place among the rules. */
  position = 0;
  readonly silences = new Silences();
  readonly outage = new Outage();
  /** An edit is not in the log, so these wait for the next entry that is. */
  private farewells: readonly (Farewell & { readonly change: RuleChange })[] = [];
  definition: RuleDefinition;
  /** A notice has the columns of the rule's alerts, which its actions' templates may name. */
  schema: Schema = [];

  constructor(
    private readonly name: string,
    readonly sink: AlertSink,
  ) {
    this.definition = { name };
  }

  get hasFarewells(): boolean {
    return this.farewells.length > 0;
  }

  describe(definition: RuleDefinition, schema: Schema = []): void {
    this.definition = definition;
    this.schema = schema;
  }

  /** Alerts are ordered by `turn`, which is a row number or a time, then by rule, and then by `object`. */
  raise(wording: Wording, finding: Finding, turn: number, object: number): void {
    this.counts.alerts++;
    this.lastAlert = finding.time;
    this.sink.add({ alert: new RaisedAlert(wording, finding), turn, rule: this.position, object });
  }

  isSilenced(date: Ticks, object: string): boolean {
    return this.silences.covers(date) || this.silences.covers(date, object);
  }

  /** Says once that the gateway cannot hear, in place of an alert that would blame a device. */
  reportOutage(time: Ticks, turn: number): void {
    const { outage } = this;
    if (outage.cause === undefined || outage.notice === 'sent') return;
    outage.notice = this.silences.covers(time) ? 'owed' : 'sent';
    if (outage.notice === 'sent') this.raiseOutage('firing', time, turn);
  }

  endOutage(): void {
    const { outage } = this;
    const { now, uptime } = this.sink.moment;
    if (outage.notice === 'sent' && this.definition.notifyResolved) this.raiseOutage('resolved', now, 0);
    outage.cause = undefined;
    outage.endedAt = uptime;
    outage.notice = 'unneeded';
  }

  /** The rule will not see the outage end. If it has told of it, that is resolved with the next farewells. */
  leaveOutage(change: RuleChange): void {
    const isOwed = this.outage.notice === 'sent' && this.definition.notifyResolved;
    if (isOwed) this.addFarewells([{ object: '', row: NO_VALUES }], change);
    this.outage.notice = 'unneeded';
  }

  addFarewells(farewells: readonly Farewell[], change: RuleChange = 'edited'): void {
    this.farewells = this.farewells.concat(farewells.map((farewell) => ({ ...farewell, change })));
  }

  sendFarewells(): void {
    const { definition, schema } = this;
    const time = this.sink.moment.now;
    for (const change of new Set(this.farewells.map((farewell) => farewell.change))) {
      const wording = noticeWording(definition, schema, `the rule was ${change}, and no longer follows this object`);
      for (const { object, row } of this.farewells.filter((farewell) => farewell.change === change)) {
        const finding: Finding = { state: 'resolved', object, time, value: null, values: valuesOf(row, schema) };
        this.raise(object === '' && row.size === 0 ? { ...wording, isOutage: true } : wording, finding, 0, 0);
      }
    }
    this.farewells = [];
  }

  refuse(rows: number, objectLimit: number): void {
    if (rows === 0) return;
    if (this.counts.refusedRows === 0)
      this.fail(overLimit(`The number of objects of rule '${this.name}'`, objectLimit));
    this.counts.refusedRows += rows;
  }

  fail(error: unknown): void {
    this.counts.errors++;
    this.sink.onError(this.name, error);
  }

  save(): SavedOutlet {
    return {
      counts: this.counts,
      lastAlert: this.lastAlert?.toString(),
      silences: this.silences.save(),
      outage: this.outage.save(),
      farewells: this.farewells.map(({ object, row, change }) => ({
        object,
        row: toLosslessText(row, 'dynamic'),
        change,
      })),
    };
  }

  load({ counts, lastAlert, silences, outage, farewells }: SavedOutlet): void {
    this.counts = counts;
    this.lastAlert = lastAlert === undefined ? undefined : BigInt(lastAlert);
    this.silences.load(silences);
    this.outage.load(outage);
    this.farewells = farewells.map(({ object, row, change = 'edited' }) => ({
      object,
      row: fromLosslessText(row) as Bag,
      change,
    }));
  }

  private raiseOutage(state: AlertState, time: Ticks, turn: number): void {
    const { definition, schema } = this;
    const text = `The gateway cannot receive data, so this rule cannot tell which devices are silent. ${this.outage.cause}`;
    const finding = { state, object: '', time, value: null, values: valuesOf(NO_VALUES, schema) };
    this.raise({ ...noticeWording(definition, schema, text), isOutage: true }, finding, turn, -1);
  }
}
