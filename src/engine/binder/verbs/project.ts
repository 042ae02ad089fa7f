import { invalid } from '../../../core/errors.js';
import type {
  NamedExpression,
  NamePattern,
  ProjectAwayOperator,
  ProjectByNamesOperator,
  ProjectKeepOperator,
  ProjectOperator,
  ProjectRenameOperator,
  ProjectReorderOperator,
  ReorderedColumns,
} from '../../../parser/ast.js';
import { compareText } from '../../../values/order.js';
import type { NamedScalar } from '../../functions/site.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { bindAssignments, extended, named, namedBeside, replaced } from '../assignments.js';
import type { Binder } from '../binder.js';
import { ColumnNames, columnIndex, matchesPattern } from '../row.js';

export function bindProject(binder: Binder, input: Plan, { columns }: ProjectOperator): Plan {
  const { plan, assignments } = bindAssignments(binder, input, columns);
  return new Projection(plan, named(assignments));
}

export function bindExtend(
  binder: Binder,
  input: Plan,
  { columns }: { readonly columns: readonly NamedExpression[] },
): Plan {
  const { plan, assignments } = bindAssignments(binder, input, columns);
  return new Projection(plan, extended(input, namedBeside(input, assignments)));
}

/** The columns that a pattern names, in the input's order. A plain name has to exist. */
function matching(input: Plan, pattern: NamePattern): NamedScalar[] {
  const columns = columnsOf(input);
  if (pattern.kind === 'name') return [columns[columnIndex(input.schema, pattern)]];
  return pattern.kind === 'star' ? columns : columns.filter(({ name }) => matchesPattern(pattern.pattern, name));
}

export function bindProjectSubset(
  _binder: Binder,
  input: Plan,
  { kind, columns }: ProjectAwayOperator | ProjectKeepOperator,
): Plan {
  const listed = new Set(columns.flatMap((pattern) => matching(input, pattern).map(({ name }) => name)));
  const kept = columnsOf(input).filter(({ name }) => listed.has(name) === (kind === 'project-keep'));
  if (kept.length === 0) throw invalid(`${kind} leaves no column.`);
  return new Projection(input, kept);
}

export function bindProjectByNames(binder: Binder, input: Plan, { names }: ProjectByNamesOperator): Plan {
  const patterns = names.flatMap((expression) => {
    const listed = [binder.constant(binder.scalar(expression))].flat();
    if (listed.every((pattern) => typeof pattern === 'string')) return listed;
    throw invalid('project-by-names takes names in quotes, or arrays of them.', expression.span);
  });
  const columns = patterns.flatMap((pattern) => columnsOf(input).filter(({ name }) => matchesPattern(pattern, name)));
  if (columns.length === 0) throw invalid('project-by-names leaves no column.');
  return new Projection(input, replaced([], columns));
}

export function bindProjectRename(_binder: Binder, input: Plan, { columns }: ProjectRenameOperator): Plan {
  const renamed = new Map(columns.map(({ from, to }) => [columnIndex(input.schema, from), to]));
  const names = new ColumnNames(input.schema.filter((_, index) => !renamed.has(index)).map((field) => field.name));
  return new Projection(
    input,
    columnsOf(input).map(({ name, scalar }, index) => {
      const to = renamed.get(index);
      return { name: to ? names.declare(to.text, to.span) : name, scalar };
    }),
  );
}

/** "Granny" order puts a2 before a10. */
function sorted(columns: NamedScalar[], order: ReorderedColumns['order']): NamedScalar[] {
  if (!order) return columns;
  const keyOf = (name: string): string =>
    order.startsWith('granny') ? name.replace(/\d+/g, (digits) => digits.padStart(20, '0')) : name;
  const direction = order.endsWith('desc') ? -1 : 1;
  return columns.toSorted((left, right) => direction * compareText(keyOf(left.name), keyOf(right.name)));
}

export function bindProjectReorder(_binder: Binder, input: Plan, { columns }: ProjectReorderOperator): Plan {
  const listed = columns.flatMap(({ pattern, order }) => sorted(matching(input, pattern), order));
  return new Projection(input, replaced(listed, columnsOf(input)));
}
