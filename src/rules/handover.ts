// An edit gives a rule a new machine. The old one hands its objects over in their saved form, which is also what a
// broken rule keeps until it is mended.
import { isDeepStrictEqual } from 'node:util';
import { type Batch, Selection } from '../columns/batch.js';
import { type Column, valueAt } from '../columns/column.js';
import type { Moment } from '../core/clock.js';
import { seededRandom } from '../core/random.js';
import type { Ticks } from '../core/types.js';
import { Run } from '../engine/plan/run.js';
import { Verdict } from './conditions.js';
import type { RuleDefinition } from './definition.js';
import type { SavedGroup } from './group.js';
import { Event } from './lifecycle.js';
import type { Machine } from './machine.js';
import { MachineState, type SavedState } from './machine-state.js';
import { LEAD, ObjectClocks, TIMES } from './object-clocks.js';
import { ObjectRows } from './object-rows.js';
import type { Farewell } from './outlet.js';
import { type Policy, policyOf } from './policy.js';
import type { Attachments, SavedTable } from './saved.js';
import { keysAs, objectName, splitColumnsOf, splitsAlike } from './split.js';
import { isAnnounced, State } from './states.js';
import { planWindow } from './windows.js';
import { bagAt } from './wording.js';

/** The objects of a rule on a table, in saved form. */
export interface SavedObjects {
  readonly definition: RuleDefinition;
  /** When the rule last saw rows. */
  readonly uptime: string;
  readonly group: SavedGroup;
  readonly state: SavedState;
}

export interface Handover extends SavedObjects {
  readonly attachments: Attachments;
}

export function handOver({ plan, group, state }: Machine, uptime: Ticks): Handover {
  const attachments: Attachments = { arrays: [], tables: [] };
  const saved = { group: group.save(attachments), state: state.save(attachments, group.size) };
  return { definition: plan.definition, uptime: String(uptime), ...saved, attachments };
}

/** The objects of a handover, by their old ids. */
class OldObjects {
  readonly definition: RuleDefinition;
  readonly policy: Policy;
  readonly state: MachineState;
  readonly clocks: ObjectClocks;
  readonly keys: readonly Column[];
  readonly latest: SavedTable | undefined;
  readonly ids: Int32Array;

  constructor({ definition, group, state, attachments }: Handover) {
    const tableAt = (at?: number): SavedTable | undefined => (at === undefined ? undefined : attachments.tables[at]);
    const previousType = tableAt(state.previous)?.schema[0].type;
    this.definition = definition;
    this.policy = policyOf(definition);
    this.state = new MachineState({ policy: this.policy, window: planWindow(definition), previousType });
    this.state.load(state, attachments, group.size);
    this.clocks = new ObjectClocks(definition.timeColumn !== undefined);
    this.clocks.arrays.load(group.arrays, attachments, group.size);
    const keys = tableAt(group.keys);
    this.keys = keys?.schema.map((_, index) => keys.rows.column(index)) ?? [];
    this.latest = tableAt(group.latest);
    this.ids = this.state.knownIds(group.size);
  }

  leadOf(id: number): Ticks {
    const usesOwnTime = this.definition.timeColumn !== undefined && this.policy.trigger !== 'absence';
    return usesOwnTime ? this.clocks.times.values[TIMES * id + LEAD] : 0n;
  }

  /** For the objects that are owed a resolved notice, and are not among those kept. */
  farewells(kept: Int32Array = new Int32Array(0)): Farewell[] {
    const { policy, state, latest, keys } = this;
    const isKept = new Uint8Array(state.states.values.length);
    for (const id of kept) isKept[id] = 1;
    const keySchema = splitColumnsOf(this.definition).map((name, place) => ({ name, type: keys[place].type }));
    const keyRows: Batch = { length: isKept.length, column: (place) => keys[place] };
    const owed = this.ids.filter((id) => policy.notifyResolved && !isKept[id] && isAnnounced(state.states.values[id]));
    return Array.from(owed, (id) => ({
      object: objectName(keys, id),
      row: new Map([...(latest ? bagAt(latest.rows, latest.schema, id) : []), ...bagAt(keyRows, keySchema, id)]),
    }));
  }
}

export function farewellsOf(handover: Handover): Farewell[] {
  return new OldObjects(handover).farewells();
}

/** Gives a new machine the objects that it can follow, and returns what the others are owed. */
export function takeOver(machine: Machine, handover: Handover, { now, uptime }: Moment): Farewell[] {
  const old = new OldObjects(handover);
  const { plan, group } = machine;
  if (old.ids.length === 0 || !splitsAlike(old.definition, plan.definition, plan.group.schema)) return old.farewells();
  const oldKeys: Batch = { length: handover.group.size, column: (place) => old.keys[place] };
  const keys = plan.group.splits.map(({ type }, place) => keysAs(type, oldKeys, place));
  if (!keys.every((key) => key !== undefined)) return old.farewells();
  const run = new Run(now, seededRandom(0));
  const wanted = withinFilter(machine, old, keys, run);
  const wantedKeys = new Selection().of({ ...oldKeys, column: (place) => keys[place] }, wanted, wanted.length);
  const count = group.identify(
    keys.map((_, place) => wantedKeys.column(place)),
    wanted.length,
  );
  const ids = group.ids.slice(0, count);
  const oldIds = ids.map((_, position) => wanted[group.identifiedRow(position)]);
  inheritRows(machine, old, oldIds, ids);
  const handedAt = BigInt(handover.uptime);
  inheritStates(machine, old, oldIds, ids, handedAt);
  if (old.latest) judgeAgain(machine, old.definition, run);
  machine.recount();
  if (handedAt < uptime) {
    machine.outlet.outage.endedAt = uptime;
    machine.discount(handedAt, uptime);
  }
  return old.farewells(oldIds);
}

/** An object that a new `where` leaves out would be missed for ever, so it is let go if its latest row shows that. */
function withinFilter({ plan, group }: Machine, old: OldObjects, keys: readonly Column[], run: Run): Int32Array {
  const { latest, clocks, ids } = old;
  if (!latest || plan.definition.where === old.definition.where) return ids;
  const rows = new ObjectRows(group.storedSchema);
  rows.load(latest);
  const passes = group.passesFilter(group.withKeys(rows, keys), run);
  // A row that was not kept has no time of ingestion, and shows nothing.
  const stamps = rows.column(rows.schema.length - 1);
  return ids.filter(
    (id) => !passes || passes[id] === 1 || clocks.lastSeen(id) === undefined || valueAt(stamps, id) === null,
  );
}

/** Other rules of the group may know an object already, and may have seen a later row of it. */
function inheritRows({ plan, group }: Machine, old: OldObjects, oldIds: Int32Array, ids: Int32Array): void {
  const { clocks } = group;
  const isDatedAlike = plan.definition.timeColumn === old.definition.timeColumn;
  const added = ids.filter((id) => clocks.lastSeen(id) === undefined);
  group.latest?.empty(added);
  for (const [position, id] of ids.entries()) {
    if (clocks.lastSeen(id) === undefined) clocks.inherit(id, old.clocks, oldIds[position], isDatedAlike);
  }
  if (!old.latest) return;
  const isNewest = (_: number, position: number): boolean =>
    old.clocks.heardAt(oldIds[position]) >= clocks.heardAt(ids[position]);
  const targets = ids.filter(isNewest);
  group.keepLatestRows().writeByName(old.latest, oldIds.filter(isNewest), targets, targets.length);
}

/** Previous values and windows are kept only if they are of the same thing. */
function inheritStates(machine: Machine, old: OldObjects, oldIds: Int32Array, ids: Int32Array, uptime: Ticks): void {
  const { plan, scene, lifecycle } = machine;
  const { windows, previous } = machine.state;
  const measureOf = (rule: RuleDefinition): unknown => [rule.property, planWindow(rule)];
  const measuresAlike = isDeepStrictEqual(measureOf(old.definition), measureOf(plan.definition));
  for (const [position, id] of ids.entries()) {
    const oldId = oldIds[position];
    const lead = scene.leadOf(id);
    const offset = lead - old.leadOf(oldId);
    const heardAt = old.clocks.heardAt(oldId) + lead;
    scene.moveTo(id, uptime);
    lifecycle.inherit(id, { policy: old.policy, objects: old.state, id: oldId, offset, heardAt });
    if (!windows) continue;
    if (measuresAlike && old.state.windows) windows.inherit(id, old.state.windows, oldId, offset);
    else {
      windows.ends.values[id] = scene.clock[0] + windows.length;
      windows.idle(id);
    }
  }
  const stored = old.state.previous?.stored;
  if (measuresAlike && stored)
    previous?.stored.writeByName({ schema: stored.schema, rows: stored }, oldIds, ids, ids.length);
}

/** An alert that has yet to go out must pass the new test, since no row may come before it is due. */
function judgeAgain({ plan, group, state, judge, lifecycle }: Machine, before: RuleDefinition, run: Run): void {
  const testOf = ({ property, when, recoversAt }: RuleDefinition): unknown => [property, when, recoversAt];
  const rows = group.latestRows();
  if (!rows || plan.policy.trigger === 'absence' || isDeepStrictEqual(testOf(before), testOf(plan.definition))) return;
  const ids = state.idsWhere(group.size, (each) => each === State.pending || each === State.silenced);
  if (ids.length === 0 || plan.previousType || plan.window) return;
  const verdicts = judge.verdicts(rows, run, judge.values(rows, run));
  for (const id of ids) if (verdicts[id] === Verdict.fails) lifecycle.on(id, Event.testFalse);
}
