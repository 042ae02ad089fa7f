import { invalid, type Span, unknownName } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { Call, Expression } from '../../parser/ast.js';
import type { AggregateFunction } from '../functions/record.js';
import type { NamedScalar } from '../functions/site.js';
import { columnsOf } from '../operators/project.js';
import type { Plan } from '../plan/plan.js';
import { columnAt, type Scalar } from '../plan/scalar.js';

/** What the expressions of one operator can see. */
export interface Row {
  readonly columns: readonly NamedScalar[];
  readonly byName: ReadonlyMap<string, Scalar>;
  readonly ingestionTime?: Scalar;
  /** Stands for the batch that the column numbers refer to. */
  readonly frame: object;
  /** Set where aggregates may be called. Gives the call's first result. */
  readonly aggregate?: (call: Call, record: AggregateFunction) => Scalar;
  /** The name of a part that the operator names itself, as `summarize` does an aggregate. */
  readonly nameOf?: (expression: Expression) => string | undefined;
  /** Lets an operator give its own meaning to an expression, as `scan` does to `step.column`. */
  readonly intercept?: (expression: Expression) => Scalar | undefined;
}

export function rowWith(columns: readonly NamedScalar[], frame: object = {}): Row {
  return { columns, byName: new Map(columns.map(({ name, scalar }) => [name, scalar])), frame };
}

export function rowOf(input: Pick<Plan, 'schema' | 'stamped'>): Row {
  const ingestionTime = input.stamped ? columnAt(input.schema.length, 'datetime') : undefined;
  return { ...rowWith(columnsOf(input)), ingestionTime };
}

export const NO_ROW: Row = rowWith([]);

export function columnIndex(schema: Schema, name: { readonly text: string; readonly span?: Span }): number {
  const index = schema.findIndex((field) => field.name === name.text);
  if (index < 0)
    throw unknownName(
      'column',
      name.text,
      schema.map((field) => field.name),
      name.span,
    );
  return index;
}

/** Hands out the names of a result's columns, as Kusto does. */
export class ColumnNames {
  private readonly taken: Set<string>;

  constructor(taken: Iterable<string> = []) {
    this.taken = new Set(taken);
  }

  /** A name that the query gave, which may not repeat. */
  declare(name: string, span: Span): string {
    if (this.taken.has(name)) throw invalid(`The result already has a column named '${name}'.`, span);
    this.taken.add(name);
    return name;
  }

  /** The name, with the first number that makes it new. With none: `Column1`, `Column2` and so on. */
  unique(wanted?: string): string {
    let name = wanted ?? 'Column1';
    for (let number = 1; this.taken.has(name); number++) name = `${wanted ?? 'Column'}${number}`;
    this.taken.add(name);
    return name;
  }
}

/** Whether a name fits a pattern in which `*` stands for any text. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first, ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return name === first;
  let position = first.length;
  for (const part of rest) {
    position = name.indexOf(part, position);
    if (position < 0) return false;
    position += part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && position <= name.length - last.length;
}
