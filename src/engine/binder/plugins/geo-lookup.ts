import { invalid, located } from '../../../core/errors.js';
import { isNumeric, type ScalarType } from '../../../core/types.js';
import type { EvaluateOperator, Expression } from '../../../parser/ast.js';
import type { Value } from '../../../values/value.js';
import { lineNear, polygonNear, ShapeIndex } from '../../functions/geo/shape-index.js';
import { MatchingLookup } from '../../operators/matching-lookup.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import type { Binder } from '../binder.js';
import { asDeclared } from '../calls.js';
import { columnIndex } from '../row.js';
import { besideNames } from '../verbs/join.js';
import { argumentsInOrder, columnArgument } from './arguments.js';

const OPTIONS = ['radius', 'return_unmatched', 'lookup_area_radius', 'return_lookup_key'];
const PARAMETERS = ['LookupTable', 'LookupKey', 'SourceLongitude', 'SourceLatitude', ...OPTIONS];

/** `geo_polygon_lookup` and `geo_line_lookup`. Their `lookup_area_radius` tunes Kusto's index, and changes nothing. */
export function bindGeoLookup(binder: Binder, input: Plan, { call, schema }: EvaluateOperator): Plan {
  const name = call.name.text;
  const isOfLines = name === 'geo_line_lookup';
  const [lookupTable, key, longitude, latitude, radius, unmatched, , keepsKey] = argumentsInOrder(call, PARAMETERS);
  if (!lookupTable || !key || !longitude || !latitude || (isOfLines && !radius) || schema) {
    const radiusUsage = isOfLines ? ', radius' : ' [, radius]';
    throw invalid(`Write: T | evaluate ${name}(Shapes, ShapeColumn, LongitudeColumn, LatitudeColumn${radiusUsage})`);
  }
  const columnOf = (plan: Plan, argument: Expression, wanted: 'dynamic' | 'numeric'): number => {
    const index = columnIndex(plan.schema, { text: columnArgument(plan, argument).name });
    const { type } = plan.schema[index];
    if (type === wanted || (wanted === 'numeric' && isNumeric(type))) return index;
    throw invalid(`${name}() needs a ${wanted} column, not a ${type}.`, argument.span);
  };
  const option = (argument: Expression | undefined, type: ScalarType): Value | undefined =>
    argument &&
    located(argument.span, () => binder.constant(asDeclared(binder.scalar(argument), type, 'This argument')));

  const table = binder.table(lookupTable);
  const keyColumn = columnOf(table, key, 'dynamic');
  const meters = option(radius, 'real') as number | null | undefined;
  if (meters === null || !((meters ?? 0) >= 0)) throw invalid('The radius must be 0 or more meters.', radius?.span);
  const joined = new MatchingLookup(input, table, {
    sourceColumns: [longitude, latitude].map((argument) => columnOf(input, argument, 'numeric')),
    keyColumn,
    keepsUnmatched: option(unmatched, 'bool') === true,
    createMatcher: () => new ShapeIndex(isOfLines ? lineNear : polygonNear, meters),
  });
  const dropped = option(keepsKey, 'bool') ? undefined : keyColumn;
  const added = columnsOf(joined)
    .slice(input.schema.length)
    .filter((_, index) => index !== dropped);
  return new Projection(joined, [...columnsOf(input), ...besideNames(input, added)]);
}
