import { invalid, type Span } from '../../../core/errors.js';
import type { MvApplyOperator, MvExpandOperator } from '../../../parser/ast.js';
import type { NamedScalar } from '../../functions/site.js';
import { Expand } from '../../operators/expand.js';
import { Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { columnAt } from '../../plan/scalar.js';
import { extended, namedBeside } from '../assignments.js';
import type { Binder } from '../binder.js';
import { inferredName } from '../naming.js';
import { ColumnNames, rowOf } from '../row.js';

const OLD_SPELLING_LIMIT = 128;

/** Spelt without its hyphen, mv-expand has a limit of its own. */
function defaultLimit({ source, start }: Span): (() => number) | undefined {
  return source.text.startsWith('mvexpand', start) ? () => OLD_SPELLING_LIMIT : undefined;
}

/** The expansion, and the columns of it that are new or take the place of the input's. */
export function bindExpansion(
  binder: Binder,
  input: Plan,
  operator: MvExpandOperator | MvApplyOperator,
): { plan: Expand; added: NamedScalar[] } {
  const { kind, columns, limit, itemIndex } = operator;
  const row = rowOf(input);
  const expanded = columns.map(({ expression, type }) => {
    const container = binder.scalar(expression, row);
    if (container.type === 'dynamic') return { container, itemType: type ?? 'dynamic' };
    const advice = container.type === 'string' ? ' Parse it first, with parse_json().' : '';
    throw invalid(`${kind} needs a dynamic value, not a ${container.type}.${advice}`, expression.span);
  });
  const plan = new Expand(input, expanded, {
    pairsAsArrays: kind === 'mv-expand' && operator.bagExpansion === 'array',
    limitOf: limit ? binder.rowCount(limit) : defaultLimit(operator.span),
  });
  const added = namedBeside(
    input,
    columns.map(({ names, expression }, index) => ({
      scalar: columnAt(input.schema.length + index, expanded[index].itemType),
      declared: names[0],
      inferred: inferredName(expression, row),
    })),
  );
  if (!itemIndex) return { plan, added };
  const name = new ColumnNames([...input.schema, ...added].map((column) => column.name)).unique(itemIndex.text);
  return { plan, added: [...added, { name, scalar: columnAt(plan.schema.length - 1, 'long') }] };
}

export function bindMvExpand(binder: Binder, input: Plan, operator: MvExpandOperator): Plan {
  const { plan, added } = bindExpansion(binder, input, operator);
  return new Projection(plan, extended(input, added));
}
