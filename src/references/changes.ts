import { setImmediate } from 'node:timers/promises';
import { type Batch, Selection } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { type Column, isNullAt } from '../columns/column.js';
import { KeyIndex } from '../columns/key-index.js';
import { rowRange } from '../columns/rows.js';
import { invalid, unknownName } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import { selectedPieces } from '../engine/operators/sort.js';
import type { Changes } from './origin.js';

/** As in Stream Analytics. Both are optional. */
const CHANGE_COLUMNS: Schema = [
  { name: '_operation_', type: 'long' },
  { name: '_watermark_', type: 'datetime' },
];
const DELETE = 2n;

/** Each change replaces or deletes the rows that have its key. */
export function keyedChanges(key: readonly string[]): Changes {
  return {
    columns: CHANGE_COLUMNS,
    apply: (table, changes) => changedRows(table, keyColumnsOf(table.schema, key), changes),
  };
}

export function keyColumnsOf(schema: Schema, key: readonly string[]): number[] {
  const names = schema.map(({ name }) => name);
  return key.map((name) => {
    if (!names.includes(name)) throw unknownName('column', name, names);
    if (schema[names.indexOf(name)].type === 'dynamic') throw invalid(`The dynamic column '${name}' cannot be a key.`);
    return names.indexOf(name);
  });
}

async function* changedRows(
  table: Table,
  key: readonly number[],
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const keysOf = (batch: Batch): Column[] => key.map((index) => batch.column(index));
  const keys = new KeyIndex(key.map((index) => table.schema[index].type));
  const changes = new BatchBuilder([...table.schema, ...CHANGE_COLUMNS]);
  const [operations, watermarks] = changes.vectors.slice(table.schema.length);
  const isDelete = (row: number): boolean => operations.get(row) === DELETE;
  // An update can be a delete and an insert at one watermark. Without watermarks, the later row counts.
  const outranks = (earlier: number, later: number): boolean => {
    const [first, second] = [earlier, later].map((row) => watermarks.get(row) as bigint | null);
    return first !== null && second !== null && (first > second || (first === second && isDelete(later)));
  };
  const latest: number[] = [];
  for await (const batch of batches) {
    const start = changes.length;
    const ids = keys.assign(keysOf(batch), batch.length);
    changes.append(batch);
    for (let row = start; row < changes.length; row++) {
      if (keysOf(changes).every((column) => isNullAt(column, row))) throw invalid('A row of deltaQuery has no key.');
      const id = ids[row - start];
      if (id === latest.length || !outranks(latest[id], row)) latest[id] = row;
    }
  }
  for (const batch of table.snapshot().batches(0, [])) {
    await setImmediate();
    const ids = keys.find(keysOf(batch), batch.length);
    const kept = rowRange(batch.length)
      .subarray(0, batch.length)
      .filter((row) => ids[row] < 0);
    yield new Selection().of(batch, kept, kept.length);
  }
  const added = Int32Array.from(latest).filter((row) => !isDelete(row));
  for (const batch of selectedPieces(changes, added)) {
    await setImmediate();
    yield batch;
  }
}
