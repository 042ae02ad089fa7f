import { type Batch, rowAt } from '../columns/batch.js';
import type { Schema, Ticks } from '../core/types.js';
import { columnIndex } from '../engine/binder/row.js';
import { fromLosslessText, toLosslessText } from '../formats/lossless.js';
import { toDynamic } from '../values/dynamic.js';
import type { Bag, Value } from '../values/value.js';
import type { AlertState } from './alert.js';
import { DEFAULT_MAX_OBJECTS, type RuleDefinition } from './definition.js';
import { Event, Lifecycle, type Stage } from './lifecycle.js';
import type { Farewell, Outlet } from './outlet.js';
import { type Policy, policyOf } from './policy.js';
import type { Roster } from './roster.js';
import { atKey } from './rule-error.js';
import { bindSplit, keyText, objectName } from './split.js';
import { isAnnounced, isInAlarm, ObjectStates, State } from './states.js';
import { bagAt, bindWording, valuesOf, type Wording } from './wording.js';

interface ResultPlan {
  readonly wording: Wording;
  readonly splits: readonly number[];
  readonly property?: number;
}

export function bindResult(definition: RuleDefinition, schema: Schema): ResultPlan {
  const splits = bindSplit(definition, schema);
  const text = definition.property;
  const property =
    text === undefined ? undefined : atKey(definition, ['property'], () => columnIndex(schema, { text }));
  return { wording: bindWording(definition, schema, `matches ${definition.name}`), splits, property };
}

/** An object in the last result, or one that left it and is still suppressed. */
interface Entry {
  /** Its name or, where several columns split, the JSON of their texts. */
  readonly key: string;
  readonly object: string;
  lastSeen: Ticks;
  /** Its latest row, while an alert or a notice may have to show it. */
  row?: Bag;
}

export interface SavedWatch {
  /** The columns of the last result. */
  readonly schema: Schema;
  readonly objects: readonly {
    readonly key: string;
    readonly object: string;
    readonly state: number;
    readonly lastSeen: string;
    readonly due: string;
    readonly quietUntil: string;
    readonly row?: string;
  }[];
}

/** One query rule. It turns each result into events for the lifecycle: an object's test is true while it is listed. */
export class QueryWatch implements Stage {
  /** The uptime for which the run was scheduled, so that a run that starts late moves no reminder. */
  readonly clock = new BigInt64Array(1);
  private readonly policy: Policy;
  private readonly objects: ObjectStates;
  private readonly lifecycle: Lifecycle;
  private entries: Entry[] = [];
  private ids = new Map<string, number>();
  private schema: Schema = [];
  private plan: ResultPlan | undefined;
  /** The row of the result that is being judged. */
  private currentRow: (() => Value[]) | undefined;
  private ticksAgo = 0n;

  constructor(
    public definition: RuleDefinition,
    private readonly outlet: Outlet,
  ) {
    this.policy = policyOf(definition);
    this.objects = new ObjectStates(this.policy);
    this.lifecycle = new Lifecycle(this.policy, this.objects, this, outlet);
  }

  get objectCount(): number {
    return this.entries.length;
  }

  /** Takes a definition that differs only in its wording. */
  adopt(definition: RuleDefinition): void {
    this.definition = definition;
    this.plan = undefined;
  }

  /** Takes the objects of the rule as it was before an edit. */
  takeOver(old: QueryWatch, uptime: Ticks): void {
    const { policy, objects } = old;
    this.schema = old.schema;
    this.clock[0] = uptime;
    for (const [id, entry] of old.entries.entries())
      this.lifecycle.inherit(this.add(entry), { policy, objects, id, offset: 0n, heardAt: uptime });
  }

  apply(schema: Schema, batch: Batch, slot: Ticks): void {
    const { splits } = (this.plan = bindResult(this.definition, schema));
    const { maxObjects = DEFAULT_MAX_OBJECTS } = this.definition;
    const { outlet, lifecycle, objects, entries } = this;
    const keys = batch.length === 0 ? [] : splits.map((index) => batch.column(index));
    const listed = new Set<number>();
    this.schema = schema;
    this.clock[0] = slot;
    this.ticksAgo = 0n;
    outlet.counts.rows += batch.length;
    for (let row = 0; row < batch.length; row++) {
      const object = objectName(keys, row);
      const key = keys.length > 1 ? JSON.stringify(keys.map((column) => keyText(column, row))) : object;
      if (!this.ids.has(key) && entries.length >= maxObjects) {
        outlet.refuse(1, maxObjects);
        continue;
      }
      const id = this.ids.get(key) ?? this.add({ key, object, lastSeen: 0n });
      this.currentRow = () => rowAt(batch, schema, row);
      lifecycle.on(id, Event.testTrue);
      // A held alert could not go out at the silence's end if an edit gave it columns that its row lacked.
      lifecycle.on(id, Event.silenceEnded);
      if (lifecycle.hasTimer(objects.states.values[id]) && objects.due.values[id] <= slot)
        lifecycle.on(id, Event.timer);
      const state = objects.states.values[id];
      entries[id].row = state === State.silenced || this.policy.notifyResolved ? bagAt(batch, schema, row) : undefined;
      entries[id].lastSeen = outlet.sink.moment.now;
      listed.add(id);
    }
    this.currentRow = undefined;
    for (const id of entries.keys()) if (!listed.has(id)) lifecycle.on(id, Event.testFalse);
    const quietUntil = objects.quietUntil.values;
    this.keep(Int32Array.from(entries.keys()).filter((id) => listed.has(id) || slot < (quietUntil[id] ?? 0n)));
  }

  /** Raises the alerts that were held, and that no silence covers any more. */
  release(uptime: Ticks): void {
    this.clock[0] = uptime;
    this.ticksAgo = this.outlet.sink.moment.uptime - uptime;
    this.currentRow = undefined;
    for (const id of this.entries.keys()) this.lifecycle.on(id, Event.silenceEnded);
  }

  /** The objects in alarm: all, or those of one name. */
  alarms(object?: string): Int32Array {
    const ids = this.objects.idsWhere(this.entries.length, isInAlarm);
    return object === undefined ? ids : ids.filter((id) => this.entries[id].object === object);
  }

  acknowledge(id: number): void {
    this.lifecycle.on(id, Event.acknowledged);
  }

  /** What the objects are owed if the rule stops following them. */
  farewells(): Farewell[] {
    const ids = this.policy.notifyResolved ? this.objects.idsWhere(this.entries.length, isAnnounced) : [];
    return Array.from(ids, (id) => ({ object: this.entries[id].object, row: this.entries[id].row ?? new Map() }));
  }

  isSilenced(id: number): boolean {
    return this.outlet.isSilenced(this.outlet.sink.moment.now - this.ticksAgo, this.entries[id].object);
  }

  raise(id: number, state: AlertState): void {
    const { wording, property } = (this.plan ??= bindResult(this.definition, this.schema));
    const { object, row = new Map() } = this.entries[id];
    const values = this.currentRow?.() ?? valuesOf(row, wording.schema);
    const value = property === undefined ? null : toDynamic(values[property], wording.schema[property].type);
    const time = this.outlet.sink.moment.now - this.ticksAgo;
    this.outlet.raise(wording, { state, object, time, value, values }, -Number(this.ticksAgo), 0);
  }

  roster(): Roster {
    const { entries } = this;
    return {
      states: this.objects.states.values.subarray(0, entries.length),
      hasAlarms: true,
      nameOf: (id) => entries[id].object,
      lastSeen: (id) => entries[id].lastSeen,
    };
  }

  save(): SavedWatch {
    const { states, due, quietUntil } = this.objects;
    const objects = this.entries.map(({ key, object, lastSeen, row }, id) => ({
      key,
      object,
      state: states.values[id],
      lastSeen: String(lastSeen),
      due: String(due.values[id]),
      quietUntil: String(quietUntil.values[id] ?? 0n),
      row: row && toLosslessText(row, 'dynamic'),
    }));
    return { schema: this.schema.map(({ name, type }) => ({ name, type })), objects };
  }

  load({ schema, objects }: SavedWatch): void {
    this.schema = schema;
    for (const { key, object, state, lastSeen, due, quietUntil, row } of objects) {
      const id = this.add({
        key,
        object,
        lastSeen: BigInt(lastSeen),
        row: row ? (fromLosslessText(row) as Bag) : undefined,
      });
      this.objects.states.values[id] = state;
      this.objects.due.values[id] = BigInt(due);
      if (this.policy.suppressFor) this.objects.quietUntil.values[id] = BigInt(quietUntil);
    }
  }

  private add(entry: Entry): number {
    const id = this.entries.push(entry) - 1;
    this.ids.set(entry.key, id);
    this.objects.arrays.reserve(id + 1);
    return id;
  }

  private keep(ids: Int32Array): void {
    if (ids.length === this.entries.length) return;
    this.objects.arrays.keep(ids);
    this.entries = Array.from(ids, (id) => this.entries[id]);
    this.ids = new Map(this.entries.map(({ key }, id) => [key, id]));
  }
}
