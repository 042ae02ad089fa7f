import { invalid, located, unknownName } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import type { Call, Lambda, NamedExpression, Parameter, ScalarParameter, TabularParameter } from '../../parser/ast.js';
import { cast, fitsDeclared, wrapped } from '../functions/cast.js';
import { columnsOf, Projection } from '../operators/project.js';
import type { Plan } from '../plan/plan.js';
import type { Scalar } from '../plan/scalar.js';
import type { Binder } from './binder.js';
import { NO_ROW, type Row, rowWith } from './row.js';
import { type Binding, Scope } from './scope.js';

/** A function that the query or the database defines. */
export interface UserFunction {
  readonly name: string;
  readonly lambda: Lambda;
  /** Absent for a stored function, which sees nothing of the query that calls it. */
  readonly scope?: Scope;
}

/** Where the name of a call is looked up. Its arguments are still the caller's. */
export function calleeBinder(binder: Binder, { isStored }: Call): Binder {
  return isStored ? binder.in(Scope.EMPTY) : binder;
}

export function findUserFunction(binder: Binder, name: string): UserFunction | undefined {
  const binding = binder.scope.get(name);
  if (binding?.kind === 'function') return { name, lambda: binding.lambda, scope: binding.scope };
  const stored = binder.session.environment.catalog.functions.get(name);
  return stored && { name, lambda: stored.lambda };
}

/** A value for something that has a declared type. */
export function asDeclared(argument: Scalar, type: ScalarType, what: string): Scalar {
  if (type === 'dynamic') return wrapped(argument);
  if (fitsDeclared(argument.type, type)) return cast(argument, type);
  throw invalid(`${what} is a ${type}, and was given a ${argument.type}.`);
}

export function asParameter(argument: Scalar, { name, type }: ScalarParameter): Scalar {
  return asDeclared(argument, type, `The parameter '${name.text}'`);
}

/** A table with the columns that a parameter declares, in their types. Its other columns pass on too. */
export function asTableParameter(argument: Plan, { name, columns }: TabularParameter): Plan {
  const given = new Map(columnsOf(argument).map((column) => [column.name, column.scalar]));
  const declared = new Map(
    columns.map((column) => {
      const scalar = given.get(column.name.text);
      if (!scalar) throw invalid(`The table given as '${name.text}' has no column '${column.name.text}'.`);
      return [column.name.text, asParameter(scalar, { ...column, kind: 'scalar', span: column.name.span })];
    }),
  );
  if ([...declared].every(([column, scalar]) => given.get(column) === scalar)) return argument;
  return new Projection(
    argument,
    [...given].map(([column, scalar]) => ({ name: column, scalar: declared.get(column) ?? scalar })),
  );
}

function matchArguments(
  { name, lambda }: UserFunction,
  args: readonly NamedExpression[],
  skipped: number,
): Map<Parameter, NamedExpression> {
  const parameters = lambda.parameters.slice(skipped);
  const matched = new Map<Parameter, NamedExpression>();
  args.forEach((argument, index) => {
    const [given] = argument.names;
    const parameter = given ? parameters.find((candidate) => candidate.name.text === given.text) : parameters[index];
    if (!parameter && given) {
      throw unknownName(
        'parameter',
        given.text,
        parameters.map((candidate) => candidate.name.text),
        given.span,
      );
    }
    if (!parameter) throw invalid(`${name}() takes ${parameters.length} arguments, not ${args.length}.`, argument.span);
    if (matched.has(parameter)) throw invalid(`The parameter '${parameter.name.text}' is given twice.`, argument.span);
    matched.set(parameter, argument);
  });
  return matched;
}

function bindArgument(
  caller: Binder,
  callee: UserFunction,
  parameter: Parameter,
  argument: NamedExpression | undefined,
  row: Row,
): Binding {
  const expression = argument?.expression ?? (parameter.kind === 'scalar' ? parameter.default : undefined);
  if (!expression) throw invalid(`${callee.name}() needs a value for its parameter '${parameter.name.text}'.`);
  if (parameter.kind === 'scalar') {
    const scalar = located(expression.span, () =>
      asParameter(caller.scalar(expression, argument ? row : NO_ROW), parameter),
    );
    return { kind: 'scalar', scalar: () => scalar, frame: row.frame };
  }
  const binding = caller.bindingFor(expression);
  const plan = binding.kind === 'table' ? binding.plan : (): Plan => caller.table(expression);
  return { kind: 'table', plan: () => located(expression.span, () => asTableParameter(plan(), parameter)) };
}

/** Binds a function's body with its parameters in force. A stored function cannot call itself. */
export function withinFunction<T>(
  caller: Binder,
  callee: UserFunction,
  bindings: readonly Binding[],
  row: Row,
  bindResult: (binder: Binder, row: Row) => T,
): T {
  const { name, lambda, scope } = callee;
  const { callStack, names } = caller.session;
  const inner = lambda.parameters.reduce(
    (binder, parameter, index) => binder.with(parameter.name.text, bindings[index]),
    caller.in(scope ?? Scope.EMPTY),
  );
  const innerRow = { ...rowWith([], row.frame), ingestionTime: row.ingestionTime };
  if (scope) return bindResult(inner.inside(lambda.body, innerRow), innerRow);
  if (callStack.includes(name)) throw invalid(`The function '${name}' calls itself, which KQL does not allow.`);
  names.add(name);
  callStack.push(name);
  try {
    return bindResult(inner.inside(lambda.body, innerRow), innerRow);
  } finally {
    callStack.pop();
  }
}

/** What each parameter stands for in a call. `invoke` supplies the first itself. */
export function bindArguments(
  caller: Binder,
  callee: UserFunction,
  args: readonly NamedExpression[],
  row: Row,
  first?: Binding,
): Binding[] {
  const matched = matchArguments(callee, args, first ? 1 : 0);
  return callee.lambda.parameters.map((parameter, index) =>
    first && index === 0 ? first : bindArgument(caller, callee, parameter, matched.get(parameter), row),
  );
}

/** Bindings that have only the parameters' kinds. They serve to tell whether a function gives a table. */
export function unboundArguments({ lambda }: UserFunction): Binding[] {
  const unbound = (): never => {
    throw new Error('An unbound parameter was used.');
  };
  return lambda.parameters.map(({ kind }) =>
    kind === 'scalar' ? { kind, scalar: unbound } : { kind: 'table', plan: unbound },
  );
}

export function callTabular(
  caller: Binder,
  callee: UserFunction,
  args: readonly NamedExpression[],
  first?: Binding,
): Plan {
  const bindings = bindArguments(caller, callee, args, NO_ROW, first);
  return withinFunction(caller, callee, bindings, NO_ROW, (binder) => binder.table(callee.lambda.body.result));
}
