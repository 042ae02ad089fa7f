import { valueAt } from '../../columns/column.js';
import { invalid, overLimit } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import type { Call } from '../../parser/ast.js';
import { dynamicKey, toDynamic } from '../../values/dynamic.js';
import { heapBytesOf } from '../../values/tree-budget.js';
import type { Dynamic, Value } from '../../values/value.js';
import { ONE_EMPTY_ROW } from '../operators/literal-rows.js';
import { Projection } from '../operators/project.js';
import { Cached } from '../plan/cached.js';
import { finish, PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { perRun, type Scalar } from '../plan/scalar.js';
import { Feed } from '../plan/source.js';
import type { Binder } from './binder.js';

/** Kusto's limit. */
const MAX_LIST_VALUES = 1_000_000;
/** For its place in the list, and in the set that tests for it. */
const BYTES_PER_LIST_VALUE = 32;

/** Work that reads two sources is redone whole, as it must be when new rows change a subquery over the same table. */
const SECOND_SOURCE = new Feed([], false);

/** A value that takes a plan to work out. It is worked out again only when what the plan reads has changed. */
function subquery(binder: Binder, type: ScalarType, compute: (run: Run) => Work<Value>): Scalar {
  const cached = new Cached({ compute, bytesOf: heapBytesOf });
  binder.session.subqueries.push(cached);
  return perRun(type, (run) => {
    run.read(SECOND_SOURCE);
    return cached.current(run) ?? finish(cached.get(run));
  });
}

function firstType({ schema }: Plan): ScalarType {
  if (schema.length === 0) throw invalid('The subquery has no column.');
  return schema[0].type;
}

export function bindToScalar(binder: Binder, { arguments: args }: Call): Scalar {
  if (args.length !== 1) throw invalid(`toscalar() takes 1 argument, not ${args.length}.`);
  const { expression } = args[0];
  const plan = binder.isTabular(expression)
    ? binder.table(expression)
    : new Projection(ONE_EMPTY_ROW, [{ name: 'value', scalar: binder.scalar(expression) }]);
  return subquery(binder, firstType(plan), function* (run) {
    for (const batch of plan.batches(run)) {
      if (batch.length > 0) return valueAt(batch.column(0), 0);
      run.check();
      yield PAUSE;
    }
    return null;
  });
}

/** The distinct values of a plan's first column, as a dynamic array. */
export function firstColumnList(binder: Binder, plan: Plan): Scalar {
  const type = firstType(plan);
  return subquery(binder, 'dynamic', function* (run) {
    const values = new Map<unknown, Dynamic>();
    let bytes = 0;
    for (const batch of plan.batches(run)) {
      for (let row = 0; row < batch.length; row++) {
        const value = toDynamic(valueAt(batch.column(0), row), type);
        const key = typeof value === 'object' ? dynamicKey(value) : value;
        if (values.has(key)) continue;
        values.set(key, value);
        bytes += BYTES_PER_LIST_VALUE + heapBytesOf(value);
      }
      run.holdingOf(plan).resize(bytes, bytes);
      if (values.size > MAX_LIST_VALUES) throw overLimit('The number of distinct values in a list', MAX_LIST_VALUES);
      run.check();
      yield PAUSE;
    }
    return [...values.values()];
  });
}
