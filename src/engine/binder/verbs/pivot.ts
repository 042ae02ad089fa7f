import { rowsOf } from '../../../columns/batch.js';
import { invalid, overLimit } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import type { EvaluateOperator, Expression, TableSchema } from '../../../parser/ast.js';
import { toJsonText } from '../../../values/json.js';
import { compareText } from '../../../values/order.js';
import { counting } from '../../functions/aggregates/totals.js';
import { cast } from '../../functions/cast.js';
import { functions } from '../../functions/registry.js';
import type { NamedScalar } from '../../functions/site.js';
import { collect } from '../../operators/collect.js';
import { columnsOf, Projection } from '../../operators/project.js';
import { Take } from '../../operators/take.js';
import type { Aggregate } from '../../plan/aggregate.js';
import type { Plan, Work } from '../../plan/plan.js';
import { Holding, type Run } from '../../plan/run.js';
import { and, call, columnsReadBy, compare, literal, type Scalar } from '../../plan/scalar.js';
import { replaced } from '../assignments.js';
import type { Binder } from '../binder.js';
import { asDeclared } from '../calls.js';
import { ColumnNames, columnIndex, matchesPattern, type Row, rowOf } from '../row.js';
import { callSite } from '../scalars.js';
import { declaredSchema } from './sources.js';
import { aggregateOf, distinctValues, groupedBy } from './summarize.js';

function bindCell(binder: Binder, row: Row, cell: Expression | undefined): Aggregate {
  if (cell?.kind !== 'call') return counting('');
  const record = functions.get(cell.name.text);
  const aggregate = record?.kind === 'aggregate' ? record.bind(callSite(binder, cell, record, row)) : undefined;
  if (aggregate?.outputs.length === 1) return aggregate;
  throw invalid('pivot() needs an aggregate with one result, such as sum(x).', cell.span);
}

function listedKeys(input: Plan, listed: Expression, unused: NamedScalar[]): NamedScalar[] {
  if (listed.kind === 'name') return [columnsOf(input)[columnIndex(input.schema, listed)]];
  if (listed.kind === 'star') return unused;
  if (listed.kind === 'wildcard') return unused.filter(({ name }) => matchesPattern(listed.pattern, name));
  throw invalid('pivot() needs the name of a column here.', listed.span);
}

function* discoveredHeadings(input: Plan, heading: Scalar, run: Run): Work<string[]> {
  const plan = new Take(distinctValues(input, { name: '', scalar: heading }), () => limits.columns + 1);
  const headings = rowsOf(yield* collect(plan, run, new Holding(run)), plan.schema).map(([text]) => text as string);
  if (headings.length > limits.columns) throw overLimit('The number of columns', limits.columns);
  return headings.sort(compareText);
}

/** The keys and then the cells. A dynamic key groups by its JSON, and shows the first value that has it. */
function grouped(input: Plan, keys: readonly NamedScalar[], cells: readonly Aggregate[], names: string[]): Plan {
  const values = keys.map(({ scalar }) => scalar);
  const dynamics = values.filter(({ type }) => type === 'dynamic');
  const groupKeys = values.map((key) => (dynamics.includes(key) ? call('string', toJsonText, [key]) : key));
  const aggregates = [...cells, ...dynamics.map((value) => aggregateOf('take_any', value))];
  const groups = groupedBy(input, groupKeys, aggregates);
  const results = columnsOf(groups).map(({ scalar }) => scalar);
  const placeOf = (index: number): number =>
    dynamics.includes(values[index]) ? keys.length + cells.length + dynamics.indexOf(values[index]) : index;
  return new Projection(
    groups,
    names.map((name, index) => ({ name, scalar: results[placeOf(index)] })),
  );
}

function withSchema(plan: Plan, keys: readonly NamedScalar[], { columns, isOpen }: TableSchema): Plan {
  const declared = declaredSchema(columns).map(({ name, type }) => {
    const { scalar } = columnsOf(plan)[columnIndex(plan.schema, { text: name })];
    return { name, scalar: asDeclared(scalar, type, `The column '${name}'`) };
  });
  const others = columnsOf(plan).slice(0, isOpen ? keys.length : 0);
  return new Projection(plan, replaced(others, declared));
}

export function bindPivot(binder: Binder, input: Plan, { call: { arguments: args }, schema }: EvaluateOperator): Plan {
  const [pivot, ...rest] = args.map(({ expression }) => expression);
  if (pivot?.kind !== 'name') throw invalid('pivot() needs the name of a column.', pivot?.span);
  const row = rowOf(input);
  const pivotColumn = row.columns[columnIndex(input.schema, pivot)].scalar;
  const cell = bindCell(binder, row, rest[0]?.kind === 'call' ? rest.shift() : undefined);
  const used = columnsReadBy([pivotColumn, ...cell.args, ...(cell.where ? [cell.where] : [])]);
  const unused = row.columns.filter((_, index) => !used.has(index));
  const keys = rest.length > 0 ? [...new Set(rest.flatMap((listed) => listedKeys(input, listed, unused)))] : unused;
  const heading = cast(pivotColumn, 'string');
  const headings = schema
    ? schema.columns.map(({ name }) => name.text).filter((text) => !keys.some(({ name }) => name === text))
    : binder.session.demand((run) => discoveredHeadings(input, heading, run));
  const cells = headings.map((text) => {
    const isOfHeading = compare('==', heading, literal('string', text));
    return { ...cell, where: cell.where ? and(isOfHeading, cell.where) : isOfHeading };
  });
  const names = new ColumnNames();
  const finalNames = [...keys.map(({ name }) => name), ...headings].map((name) => names.unique(name || undefined));
  const plan = grouped(input, keys, cells, finalNames);
  return schema ? withSchema(plan, keys, schema) : plan;
}
