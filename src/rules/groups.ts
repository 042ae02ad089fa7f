import type { Batch } from '../columns/batch.js';
import type { Moment } from '../core/clock.js';
import type { Run } from '../engine/plan/run.js';
import { Group, type SavedGroup } from './group.js';
import { Machine } from './machine.js';
import type { Outlet } from './outlet.js';
import type { Attachments } from './saved.js';
import type { TablePlan } from './table-plan.js';

export type SavedGroups = readonly (readonly [key: string, group: SavedGroup])[];

/** The groups that running rules are in. One lasts as long as it has a rule. */
export class Groups {
  private readonly byKey = new Map<string, Group>();
  private readonly byTable = new Map<string, Group[]>();

  join(plan: TablePlan, outlet: Outlet): Machine {
    const { key, table } = plan.group;
    let group = this.byKey.get(key);
    if (!group) {
      group = new Group(plan.group);
      this.byKey.set(key, group);
      this.byTable.set(table, [...(this.byTable.get(table) ?? []), group]);
    }
    const machine = new Machine(plan, group, outlet);
    group.members.push(machine);
    group.adopt(plan.group);
    return machine;
  }

  leave(machine: Machine): void {
    const { group } = machine;
    const { key, table } = group.plan;
    group.members.splice(group.members.indexOf(machine), 1);
    group.adopt(group.plan);
    if (group.members.length > 0) return;
    this.byKey.delete(key);
    this.byTable.set(table, this.byTable.get(table)?.filter((other) => other !== group) ?? []);
  }

  watches(table: string): boolean {
    return (this.byTable.get(table)?.length ?? 0) > 0;
  }

  byteLength(): number {
    let bytes = 0;
    for (const group of this.byKey.values()) bytes += group.byteLength();
    return bytes;
  }

  process(table: string, batch: Batch, moment: Moment, run: Run): void {
    const groups = this.byTable.get(table);
    if (!groups) return;
    for (const group of groups) {
      try {
        group.process(batch, moment, run);
      } catch (error) {
        group.fail(error);
      }
    }
  }

  save(to: Attachments): SavedGroups {
    return [...this.byKey].map(([key, group]) => [key, group.save(to)]);
  }

  load(saved: SavedGroups, from: Attachments): void {
    for (const [key, group] of saved) this.byKey.get(key)?.load(group, from);
  }
}
