import type { SampleDistinctOperator, SampleOperator } from '../../../parser/ast.js';
import { Take } from '../../operators/take.js';
import type { Plan } from '../../plan/plan.js';
import type { Run } from '../../plan/run.js';
import { call } from '../../plan/scalar.js';
import { named } from '../assignments.js';
import type { Binder } from '../binder.js';
import { rowOf } from '../row.js';
import { sortedBy } from './sort.js';
import { bindGroupKey, distinctValues } from './summarize.js';

const lot = call('real', { run: (run: Run) => run.random(), isVolatile: true }, []);

export function bindSample(binder: Binder, input: Plan, { count }: SampleOperator): Plan {
  return sortedBy(input, [{ scalar: lot, descending: false, nullsFirst: false }], binder.rowCount(count));
}

export function bindSampleDistinct(binder: Binder, input: Plan, { count, column }: SampleDistinctOperator): Plan {
  const [key] = named([bindGroupKey(binder, rowOf(input), column)]);
  return new Take(distinctValues(input, key), binder.rowCount(count));
}
