import { invalid, located, type Span } from '../../../core/errors.js';
import type { Field } from '../../../core/types.js';
import type {
  Call,
  CountOperator,
  DistinctOperator,
  Expression,
  NamedExpression,
  SummarizeOperator,
} from '../../../parser/ast.js';
import { counting } from '../../functions/aggregates/totals.js';
import type { AggregateFunction } from '../../functions/record.js';
import { functions } from '../../functions/registry.js';
import type { NamedScalar } from '../../functions/site.js';
import { Grouping } from '../../operators/aggregation.js';
import { Projection } from '../../operators/project.js';
import { Summarize } from '../../operators/summarize.js';
import type { Aggregate } from '../../plan/aggregate.js';
import type { Plan } from '../../plan/plan.js';
import { columnAt, type Scalar } from '../../plan/scalar.js';
import { type Assignment, named } from '../assignments.js';
import type { Binder } from '../binder.js';
import { inferredName } from '../naming.js';
import { ColumnNames, type Row, rowOf, rowWith } from '../row.js';
import { callSite } from '../scalars.js';

function groupable(key: Assignment, span: Span): Assignment {
  if (key.scalar.type !== 'dynamic') return key;
  throw invalid('Rows cannot be grouped by a dynamic value. Convert it, for example with tostring().', span);
}

export function bindGroupKey(binder: Binder, row: Row, expression: Expression): Assignment {
  return groupable(
    { scalar: binder.scalar(expression, row), inferred: inferredName(expression, row) },
    expression.span,
  );
}

export function bindGroupKeys(binder: Binder, row: Row, by: readonly NamedExpression[]): Assignment[] {
  return by.flatMap(({ names, expression }) =>
    expression.kind === 'star'
      ? row.columns.map(({ name, scalar }) => groupable({ scalar, inferred: name }, expression.span))
      : { ...bindGroupKey(binder, row, expression), declared: names[0] },
  );
}

export function distinctValues(input: Plan, { name, scalar }: NamedScalar): Plan {
  return new Summarize(input, new Grouping([scalar], []), [{ name, type: scalar.type }]);
}

/** An aggregate that an operator uses for its own ends. */
export function aggregateOf(name: string, ...args: Scalar[]): Aggregate {
  return (functions.get(name) as AggregateFunction).bind({
    name,
    args,
    argNames: args.map(() => undefined),
    columns: [],
  });
}

/** The keys and then the aggregates' results, with no names. */
export function groupedBy(input: Plan, keys: readonly Scalar[], aggregates: readonly Aggregate[]): Plan {
  const fields = [...keys, ...aggregates.flatMap(({ outputs }) => outputs)].map(({ type }) => ({ name: '', type }));
  return new Summarize(input, new Grouping(keys, aggregates), fields);
}

/** Gathers the aggregates of a `summarize`. Expressions over them read the columns after the keys. */
class AggregateList {
  readonly aggregates: Aggregate[] = [];
  readonly fields: Field[];
  /** The results of each call. */
  private readonly results = new Map<Expression, Assignment[]>();
  private readonly outerRow: Row;

  constructor(
    private readonly binder: Binder,
    private readonly row: Row,
    private readonly keys: readonly Assignment[],
  ) {
    this.fields = keys.map(({ scalar }) => ({ name: '', type: scalar.type }));
    const keyColumns = named(keys).map(({ name, scalar }, index) => ({ name, scalar: columnAt(index, scalar.type) }));
    const visible = rowWith(keyColumns);
    this.outerRow = {
      ...visible,
      aggregate: (call, record) => this.add(call, record),
      nameOf: (expression) => this.results.get(expression)?.[0].inferred,
      intercept: (expression) => {
        if (expression.kind !== 'name' || visible.byName.has(expression.text) || !row.byName.has(expression.text))
          return undefined;
        throw invalid(`The column '${expression.text}' has to be inside an aggregate, or among the keys after 'by'.`);
      },
    };
  }

  bind({ names, expression, span }: NamedExpression): Assignment[] {
    const countBefore = this.aggregates.length;
    const scalar = this.binder.scalar(expression, this.outerRow);
    if (this.aggregates.length === countBefore && scalar.kind !== 'literal') {
      throw invalid('An aggregate, such as count() or max(x), is expected here.', span);
    }
    const results = this.results.get(expression) ?? [{ scalar, inferred: inferredName(expression, this.outerRow) }];
    if (names.length > results.length) throw invalid('There are more names than results.', span);
    return results.map((result, index) => ({ ...result, declared: names[index] }));
  }

  private add(call: Call, record: AggregateFunction): Scalar {
    const keyNames = this.row.columns.flatMap(({ name, scalar }) => {
      const isKey = this.keys.some((key) => key.scalar === scalar || key.declared?.text === name);
      return isKey ? [name] : [];
    });
    const aggregate = located(call.span, () => record.bind(callSite(this.binder, call, record, this.row, keyNames)));
    const results = aggregate.outputs.map((field) => ({
      scalar: columnAt(this.fields.push(field) - 1, field.type),
      inferred: field.name,
    }));
    this.aggregates.push(aggregate);
    this.results.set(call, results);
    return results[0].scalar;
  }
}

/** Groups by keys that are already bound. The plan is a bare `Summarize` unless something is done to the aggregates. */
export function summarized(
  binder: Binder,
  input: Plan,
  row: Row,
  keys: readonly Assignment[],
  items: readonly NamedExpression[],
): Plan {
  const list = new AggregateList(binder, row, keys);
  const values = items.flatMap((item) => list.bind(item));
  const keyColumns = keys.map((key, index) => ({ ...key, scalar: columnAt(index, key.scalar.type) }));
  const names = new ColumnNames();
  const columns = [...named(keyColumns, names), ...named(values, names)];
  const grouping = new Grouping(
    keys.map((key) => key.scalar),
    list.aggregates,
  );
  const isBare =
    columns.length === list.fields.length &&
    columns.every(({ scalar }, index) => scalar.kind === 'column' && scalar.index === index);
  if (!isBare) return new Projection(new Summarize(input, grouping, list.fields), columns);
  return new Summarize(
    input,
    grouping,
    columns.map(({ name, scalar }) => ({ name, type: scalar.type })),
  );
}

export function bindSummarize(binder: Binder, input: Plan, { aggregates, by }: SummarizeOperator): Plan {
  if (aggregates.length + by.length === 0) throw invalid('summarize needs an aggregate or a key.');
  const row = rowOf(input);
  return summarized(binder, input, row, bindGroupKeys(binder, row, by), aggregates);
}

export function bindDistinct(binder: Binder, input: Plan, { columns }: DistinctOperator): Plan {
  const row = rowOf(input);
  return summarized(binder, input, row, bindGroupKeys(binder, row, columns), []);
}

export function bindCount(_binder: Binder, input: Plan, { name }: CountOperator): Plan {
  const count = counting(name?.text ?? 'Count');
  return new Summarize(input, new Grouping([], [count]), count.outputs);
}
