import { invalid, unknownName, unsupported } from '../../../core/errors.js';
import { isInteger } from '../../../core/types.js';
import type { Call, EvaluateOperator, Expression } from '../../../parser/ast.js';
import type { NamedScalar } from '../../functions/site.js';
import { columnsOf } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import type { Binder } from '../binder.js';
import { columnIndex } from '../row.js';

/** A plugin's arguments. `usage` lists those that it needs and then, in brackets, any others. */
export function argumentsOf({ call, schema }: EvaluateOperator, usage: string): Expression[] {
  const { text } = call.name;
  if (schema) throw unsupported(`An output schema for ${text}()`);
  const least = usage.split(' [')[0].split(',').length;
  const most = usage.includes('...') ? Number.POSITIVE_INFINITY : usage.split(',').length;
  if (call.arguments.length < least || call.arguments.length > most) throw invalid(`Write ${text}(${usage}).`);
  return call.arguments.map(({ expression }) => expression);
}

/** A plugin's arguments in the order of its parameters, whether they were given by place or by name. */
export function argumentsInOrder(call: Call, parameters: readonly string[]): (Expression | undefined)[] {
  const args = call.arguments;
  if (args.length > parameters.length)
    throw invalid(`${call.name.text}() takes at most ${parameters.length} arguments, not ${args.length}.`);
  const given: Expression[] = [];
  for (const [position, { names, expression }] of args.entries()) {
    const [name] = names;
    const place = name ? parameters.findIndex((known) => known.toLowerCase() === name.text.toLowerCase()) : position;
    if (place < 0) throw unknownName('parameter', name.text, parameters, name.span);
    given[place] = expression;
  }
  return given;
}

/** An argument that names a column. */
export function columnArgument(table: Plan, argument: Expression): NamedScalar {
  if (argument.kind !== 'name') throw invalid('The name of a column is expected here.', argument.span);
  return columnsOf(table)[columnIndex(table.schema, argument)];
}

export function countArgument(binder: Binder, argument: Expression, least: number): number {
  const scalar = binder.scalar(argument);
  const count = isInteger(scalar.type) ? binder.constant(scalar) : null;
  if (count !== null && Number(count) >= least) return Number(count);
  throw invalid(`A whole number of at least ${least} is expected here.`, argument.span);
}
