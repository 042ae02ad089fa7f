import type { Batch } from '../columns/batch.js';
import type { Column } from '../columns/column.js';
import { invalid } from '../core/errors.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Machine } from './machine.js';
import type { SavedTable } from './saved.js';
import { bindSplit, keysAs } from './split.js';
import { State } from './states.js';

/**
 * Waits for the listed objects that the rule does not know, and stops waiting for those that left the list without
 * ever sending a row. Until its first row, an object's row is the list's, as far as the columns match.
 */
export function expectObjects(machine: Machine, schema: Schema, batch: Batch, uptime: Ticks): void {
  const { group, state, plan } = machine;
  const splits = bindSplit(plan.definition, schema);
  const keys = plan.group.splits.map(({ type }, place) => {
    const { name, type: given } = schema[splits[place]];
    const column = keysAs(type, batch, splits[place]);
    if (!column) throw invalid(`The expected objects' '${name}' is a ${given}, and the table's a ${type}.`);
    return column;
  });
  const count = group.identify(keys, batch.length);
  machine.outlet.refuse(batch.length - count, plan.group.objectLimit);
  const isListed = new Uint8Array(group.size);
  const [rows, ids] = [new Int32Array(count), new Int32Array(count)];
  let added = 0;
  for (let position = 0; position < count; position++) {
    const id = group.ids[position];
    isListed[id] = 1;
    if (state.states.values[id] !== State.absent) continue;
    machine.expect(id, uptime);
    rows[added] = group.identifiedRow(position);
    ids[added++] = id;
  }
  const keyAt = (index: number): Column | undefined => keys[splits.indexOf(index)];
  const listed: SavedTable = {
    schema: schema.map(({ name, type }, index) => ({ name, type: keyAt(index)?.type ?? type })),
    rows: { length: batch.length, column: (index) => keyAt(index) ?? batch.column(index) },
  };
  if (added > 0) group.latest?.writeByName(listed, rows, ids, added);
  for (const id of state.knownIds(group.size)) {
    if (isListed[id] === 0 && group.clocks.lastSeen(id) === undefined) machine.forget(id);
  }
}
