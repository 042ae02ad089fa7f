import { valueAt } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { invalid } from '../../../core/errors.js';
import type { EvaluateOperator } from '../../../parser/ast.js';
import { Filter } from '../../operators/filter.js';
import type { Plan } from '../../plan/plan.js';
import { type ColumnFunction, windowed } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { rowOf } from '../row.js';
import { argumentsOf, countArgument } from './arguments.js';

function nearness(before: number, after: number): ColumnFunction {
  return (args) => {
    const { length } = args;
    const matches = args.column(0);
    const output = new Vector('bool', length);
    let next = 0;
    for (let row = 0; row < length; row++) {
      if (valueAt(matches, row) !== true) continue;
      for (; next < row - before; next++) output.set(next, false);
      for (; next <= row + after && next < length; next++) output.set(next, true);
    }
    for (; next < length; next++) output.set(next, false);
    return output;
  };
}

export function bindRowsNear(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [condition, before, after = before] = argumentsOf(operator, 'Condition, Rows [, RowsAfter]');
  if (!input.serialized) throw invalid('rows_near() needs ordered rows. Put sort or serialize before it.');
  const isNear = nearness(countArgument(binder, before, 0), countArgument(binder, after, 0));
  return new Filter(input, windowed('bool', isNear, [binder.condition(condition, rowOf(input))]));
}
