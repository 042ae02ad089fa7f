import type { ColumnDeclaration, Expression, ParseKvOperator, ParseOperator } from '../../../parser/ast.js';
import type { Value } from '../../../values/value.js';
import { cast } from '../../functions/cast.js';
import { not } from '../../functions/core/comparison.js';
import { tupleMember } from '../../functions/core/paths.js';
import { keyValueParser } from '../../functions/text/key-values.js';
import { patternParser } from '../../functions/text/parse-pattern.js';
import { Filter } from '../../operators/filter.js';
import { Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { call, columnAt, isNull } from '../../plan/scalar.js';
import { extended, spread } from '../assignments.js';
import type { Binder } from '../binder.js';
import { ColumnNames, rowOf } from '../row.js';

interface Extraction {
  readonly source: Expression;
  readonly columns: readonly ColumnDeclaration[];
  /** A value for each column, or null if the text does not fit. */
  readonly parse: (text: string) => Value[] | null;
  readonly dropsMisfits?: boolean;
}

function bindExtraction(binder: Binder, input: Plan, { source, columns, parse, dropsMisfits }: Extraction): Plan {
  const names = new ColumnNames();
  const fields = columns.map(({ name, type }) => ({ name: names.declare(name.text, name.span), type }));
  const values = call('dynamic', parse, [cast(binder.scalar(source, rowOf(input)), 'string')]);
  const tuple = { kind: 'tuple', values, fields } as const;
  // A column for all the values is needed only where several things read them.
  const isShared = fields.length !== 1 || dropsMisfits;
  const { plan, members } = isShared ? spread(input, [tuple]) : { plan: input, members: [[tupleMember(tuple, 0)]] };
  const kept = dropsMisfits ? new Filter(plan, not(isNull(columnAt(plan.schema.length - 1, 'dynamic')))) : plan;
  const added = fields.map(({ name }, index) => ({ name, scalar: members[0][index] }));
  return new Projection(kept, extended(input, added));
}

export function bindParse(binder: Binder, input: Plan, operator: ParseOperator): Plan {
  return bindExtraction(binder, input, {
    source: operator.input,
    columns: operator.pattern.filter((part) => part.kind === 'capture'),
    parse: patternParser(operator),
    dropsMisfits: operator.kind === 'parse-where',
  });
}

export function bindParseKv(binder: Binder, input: Plan, operator: ParseKvOperator): Plan {
  const { input: source, columns } = operator;
  return bindExtraction(binder, input, { source, columns, parse: keyValueParser(operator) });
}
