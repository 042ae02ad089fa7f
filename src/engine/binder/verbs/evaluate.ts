import { EdgehouseError, invalid } from '../../../core/errors.js';
import type { EvaluateOperator } from '../../../parser/ast.js';
import { cast } from '../../functions/cast.js';
import { rowNumber } from '../../functions/window/index.js';
import { Expand } from '../../operators/expand.js';
import { ordered } from '../../operators/label.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { call, columnAt, literal } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import {
  bindActiveUsersCount,
  bindActivityCounts,
  bindRollingPercentile,
  bindSessionCount,
  bindSlidingWindowCounts,
} from '../plugins/activity.js';
import { bindGeoLookup } from '../plugins/geo-lookup.js';
import { bindIpLookup } from '../plugins/ip-lookup.js';
import { bindRowsNear } from '../plugins/rows-near.js';
import { bindBagUnpack } from './bag-unpack.js';
import { bindPivot } from './pivot.js';

const arrayOf = (...texts: string[]): string[] => texts;

function bindNarrow(_binder: Binder, input: Plan, operator: EvaluateOperator): Plan {
  if (operator.call.arguments.length > 0 || operator.schema)
    throw invalid('narrow() takes no arguments and no schema.');
  const texts = columnsOf(input).map(({ scalar }) => cast(scalar, 'string'));
  const numbered = new Projection(ordered(input), [
    { name: '', scalar: rowNumber(literal('long', 0n)) },
    { name: '', scalar: call('dynamic', arrayOf, texts) },
  ]);
  const names = input.schema.map(({ name }) => name);
  const containers = [literal('dynamic', names), columnAt(1, 'dynamic')];
  const cells = new Expand(
    numbered,
    containers.map((container) => ({ container, itemType: 'string' })),
    { pairsAsArrays: false },
  );
  return new Projection(cells, [
    { name: 'Row', scalar: columnAt(0, 'long') },
    { name: 'Column', scalar: columnAt(2, 'string') },
    { name: 'Value', scalar: columnAt(3, 'string') },
  ]);
}

const plugins = new Map([
  ['bag_unpack', bindBagUnpack],
  ['pivot', bindPivot],
  ['narrow', bindNarrow],
  ['rows_near', bindRowsNear],
  ['ipv4_lookup', bindIpLookup],
  ['ipv6_lookup', bindIpLookup],
  ['rolling_percentile', bindRollingPercentile],
  ['session_count', bindSessionCount],
  ['sliding_window_counts', bindSlidingWindowCounts],
  ['activity_counts_metrics', bindActivityCounts],
  ['active_users_count', bindActiveUsersCount],
  ['geo_polygon_lookup', bindGeoLookup],
  ['geo_line_lookup', bindGeoLookup],
]);

export function bindEvaluate(binder: Binder, input: Plan | undefined, operator: EvaluateOperator): Plan {
  const { text, span } = operator.call.name;
  const bind = plugins.get(text);
  if (!bind) {
    const supported = [...plugins.keys()].join(', ');
    throw new EdgehouseError(
      'unsupported',
      `The plugin '${text}' is not supported. The plugins are ${supported}.`,
      span,
    );
  }
  if (!input) throw invalid(`${text}() needs an input. Write: T | evaluate ${text}(...)`, span);
  return bind(binder, input, operator);
}
