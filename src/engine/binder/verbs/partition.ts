import { valueAt } from '../../../columns/column.js';
import { invalid } from '../../../core/errors.js';
import type { Name, PartitionOperator, PartitionQueryOperator } from '../../../parser/ast.js';
import { missingValue } from '../../../values/value.js';
import { ordered } from '../../operators/label.js';
import { partitioned } from '../../operators/partition.js';
import { columnsOf } from '../../operators/project.js';
import { Scan } from '../../operators/scan.js';
import type { Plan } from '../../plan/plan.js';
import { perRun } from '../../plan/scalar.js';
import { Feed } from '../../plan/source.js';
import type { Binder } from '../binder.js';
import { columnIndex } from '../row.js';
import { distinctValues } from './summarize.js';

function keyIndex(input: Plan, column: Name): number {
  const index = columnIndex(input.schema, column);
  if (input.schema[index].type !== 'dynamic') return index;
  throw invalid('Rows cannot be partitioned by a dynamic value. Convert it, for example with tostring().', column.span);
}

/** Where no column has the key's name, as inside `toscalar()`, the name stands for the partition's value. */
function withKey(binder: Binder, name: Name, feed: Feed, index: number): Binder {
  const { type } = feed.schema[index];
  const key = perRun(type, (run) => {
    const [rows] = run.read(feed).batches(0, []);
    return rows.length > 0 ? valueAt(rows.column(index), 0) : missingValue(type);
  });
  return binder.with(name.text, { kind: 'scalar', scalar: () => key });
}

export function bindPartition(binder: Binder, input: Plan, { column, operators }: PartitionOperator): Plan {
  const key = keyIndex(input, column);
  const feed = new Feed(input.schema, input.stamped);
  const rows = input.serialized ? ordered(new Scan(feed)) : new Scan(feed);
  const inner = binder.scope.get(column.text) ? binder : withKey(binder, column, feed, key);
  const subquery = binder.session.repeated(() => inner.pipeline(rows, operators));
  return partitioned(input, key, feed, subquery);
}

export function bindPartitionQuery(binder: Binder, input: Plan, { column, query }: PartitionQueryOperator): Plan {
  const keys = distinctValues(input, columnsOf(input)[keyIndex(input, column)]);
  const feed = new Feed(keys.schema, false);
  const inner = withKey(binder, column, feed, 0);
  const subquery = binder.session.repeated(() => inner.table(query));
  return partitioned(keys, 0, feed, subquery);
}
