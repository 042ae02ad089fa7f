import { valueAt } from '../../../columns/column.js';
import { invalid } from '../../../core/errors.js';
import type { EvaluateOperator } from '../../../parser/ast.js';
import { inOrder } from '../../functions/window/compute.js';
import { Filter } from '../../operators/filter.js';
import type { Plan } from '../../plan/plan.js';
import { type WindowFunction, windowed } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { rowOf } from '../row.js';
import { argumentsOf, countArgument } from './arguments.js';

function nearness(before: number, after: number): WindowFunction {
  return (args) => {
    const matches = args.column(0);
    let [ahead, lastMatch] = [0, Number.NEGATIVE_INFINITY];
    return inOrder('bool', args.length, (row) => {
      for (; ahead <= row + before && ahead < args.length; ahead++) {
        if (valueAt(matches, ahead) === true) lastMatch = ahead;
      }
      return lastMatch >= row - after;
    });
  };
}

export function bindRowsNear(binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  const [condition, before, after = before] = argumentsOf(operator, 'Condition, Rows [, RowsAfter]');
  if (!input.serialized) throw invalid('rows_near() needs ordered rows. Put sort or serialize before it.');
  const isNear = nearness(countArgument(binder, before, 0), countArgument(binder, after, 0));
  return new Filter(input, windowed('bool', isNear, [binder.condition(condition, rowOf(input))]));
}
