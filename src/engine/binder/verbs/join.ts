import { invalid, unsupported } from '../../../core/errors.js';
import { isInteger } from '../../../core/types.js';
import type { Expression, JoinOperator, LookupOperator, Name } from '../../../parser/ast.js';
import { cast } from '../../functions/cast.js';
import type { NamedScalar } from '../../functions/site.js';
import { Join } from '../../operators/join.js';
import type { JoinSide } from '../../operators/join-index.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { columnAt, type Scalar } from '../../plan/scalar.js';
import { Feed } from '../../plan/source.js';
import type { Binder } from '../binder.js';
import { ColumnNames, columnIndex } from '../row.js';

interface KeyPair {
  readonly left: Name;
  readonly right: Name;
}

function sideColumn(expression: Expression, side: string): Name | undefined {
  const isOfSide = expression.kind === 'member' && expression.object.kind === 'name' && expression.object.text === side;
  return isOfSide ? expression.name : undefined;
}

function keyPairs(condition: Expression): KeyPair[] {
  if (condition.kind === 'name') return [{ left: condition, right: condition }];
  if (condition.kind === 'binary' && condition.operator === 'and') {
    return [...keyPairs(condition.left), ...keyPairs(condition.right)];
  }
  if (condition.kind === 'binary' && condition.operator === '==') {
    const left = sideColumn(condition.left, '$left') ?? sideColumn(condition.right, '$left');
    const right = sideColumn(condition.right, '$right') ?? sideColumn(condition.left, '$right');
    if (left && right) return [{ left, right }];
  }
  throw invalid('A join condition is a column name, or $left.Column == $right.Column.', condition.span);
}

function bindSides(leftPlan: Plan, rightPlan: Plan, pairs: readonly KeyPair[]): [JoinSide, JoinSide] {
  const keyOf = ({ schema }: Plan, name: Name): Scalar => {
    const index = columnIndex(schema, name);
    if (schema[index].type !== 'dynamic') return columnAt(index, schema[index].type);
    throw invalid('A join key cannot be dynamic. Convert it, for example with tostring().', name.span);
  };
  const keys = pairs.map((pair) => {
    const [left, right] = [keyOf(leftPlan, pair.left), keyOf(rightPlan, pair.right)];
    if (left.type === right.type) return [left, right];
    if (isInteger(left.type) && isInteger(right.type)) return [cast(left, 'long'), cast(right, 'long')];
    throw invalid(
      `The join keys have different types: ${left.type} on the left and ${right.type} on the right.`,
      pair.left.span,
    );
  });
  return [
    { plan: leftPlan, keys: keys.map(([left]) => left) },
    { plan: rightPlan, keys: keys.map(([, right]) => right) },
  ];
}

/** The columns of a right side. A name that the left side has too is numbered. */
export function besideNames(left: Plan, right: readonly NamedScalar[]): NamedScalar[] {
  const leftNames = new Set(left.schema.map((field) => field.name));
  const names = new ColumnNames([...leftNames, ...right.map(({ name }) => name)]);
  return right.map(({ name, scalar }) => ({ name: leftNames.has(name) ? names.unique(name) : name, scalar }));
}

export function bindJoin(binder: Binder, left: Plan, operator: JoinOperator | LookupOperator): Plan {
  const { kind, flavor, conditions } = operator;
  if (conditions.length === 0) throw unsupported(`A ${kind} with no 'on'`);
  const right = binder.table(operator.right);
  const pairs = conditions.flatMap(keyPairs);
  const sides = bindSides(left, right, pairs);
  const runsForEachBatch = binder.session.environment.feeds !== undefined;
  const isLeftLasting = runsForEachBatch && left.rowwiseOver !== undefined && !(left.rowwiseOver instanceof Feed);
  if (flavor.endsWith('semi') || flavor.endsWith('anti')) {
    return new Join(flavor, ...sides, flavor.startsWith('left') ? left.schema : right.schema, isLeftLasting);
  }
  const joined = new Join(flavor, ...sides, [...left.schema, ...right.schema], isLeftLasting);
  // A lookup drops the right side's keys.
  const dropped = new Set(kind === 'lookup' ? pairs.map((pair) => pair.right.text) : []);
  const rightColumns = columnsOf(joined)
    .slice(left.schema.length)
    .filter(({ name }) => !dropped.has(name));
  return new Projection(joined, [...columnsOf(left), ...besideNames(left, rightColumns)]);
}
