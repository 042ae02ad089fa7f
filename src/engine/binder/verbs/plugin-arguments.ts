import { invalid, unknownName } from '../../../core/errors.js';
import type { Call, Expression } from '../../../parser/ast.js';

/** A plug-in's arguments in the order of its parameters, whether they were given by place or by name. */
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
