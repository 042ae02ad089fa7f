import { invalid, located, unknownName, unsupported } from '../../core/errors.js';
import type { Binary, Call, Expression, NamedExpression, NameExpression } from '../../parser/ast.js';
import { folded } from '../codegen/kernels.js';
import { cast } from '../functions/cast.js';
import { arithmetic, negate } from '../functions/core/arithmetic.js';
import { between, comparison, not } from '../functions/core/comparison.js';
import { element, indexed } from '../functions/core/paths.js';
import type { FunctionRecord, Tuple } from '../functions/record.js';
import { functions } from '../functions/registry.js';
import type { CallSite } from '../functions/site.js';
import { textTest } from '../functions/text/operators.js';
import { unsupportedFunctions } from '../functions/unsupported.js';
import { and, literal, NO_COLUMN, or, type Scalar } from '../plan/scalar.js';
import type { Binder } from './binder.js';
import { bindArguments, calleeBinder, findUserFunction, type UserFunction, withinFunction } from './calls.js';
import { bindListTest } from './lists.js';
import { inferredName } from './naming.js';
import type { Row } from './row.js';
import { bindToScalar } from './subqueries.js';

export function bindScalar(binder: Binder, expression: Expression, row: Row): Scalar | Tuple {
  const result = row.intercept?.(expression) ?? bindNode(binder, expression, row);
  if (result.kind === 'tuple') return result;
  binder.session.fractions?.see(expression, result.type);
  return folded(result);
}

function bindNode(binder: Binder, expression: Expression, row: Row): Scalar | Tuple {
  const operand = (inner: Expression): Scalar => binder.scalar(inner, row);
  switch (expression.kind) {
    case 'literal':
      return literal(expression.type, expression.value);
    case 'name':
      return bindName(binder, expression, row);
    case 'unary':
      return expression.operator === '-' ? negate(operand(expression.operand)) : operand(expression.operand);
    case 'binary':
      return bindBinary(binder, expression, row);
    case 'between': {
      const test = between(operand(expression.operand), operand(expression.low), operand(expression.high));
      return expression.negated ? not(test) : test;
    }
    case 'list-test':
      return bindListTest(binder, expression, row);
    case 'member':
      return element(operand(expression.object), literal('string', expression.name.text));
    case 'index':
      return indexed(binder.scalarOrTuple(expression.object, row), operand(expression.index));
    case 'call':
      return bindCall(binder, expression, row);
    case 'typeof':
      if (expression.type) return literal(expression.type, null);
      throw invalid('typeof() needs a single type here.');
    case 'star':
    case 'wildcard':
      throw invalid("A '*' cannot stand here.");
    default:
      throw invalid('A value is expected here, not a table. toscalar() gives the first value of a table.');
  }
}

function bindBinary(binder: Binder, { operator, left, right }: Binary, row: Row): Scalar {
  if (operator === 'and' || operator === 'or') {
    return (operator === 'and' ? and : or)(binder.condition(left, row), binder.condition(right, row));
  }
  if (left.kind === 'star') {
    const needle = binder.scalar(right, row);
    const tests = row.columns.map(({ scalar }) => applyBinary(operator, cast(scalar, 'string'), needle));
    return tests.reduce(operator.startsWith('!') ? and : or, literal('bool', operator.startsWith('!')));
  }
  return applyBinary(operator, binder.scalar(left, row), binder.scalar(right, row));
}

function applyBinary(operator: Exclude<Binary['operator'], 'and' | 'or'>, left: Scalar, right: Scalar): Scalar {
  switch (operator) {
    case '+':
    case '-':
    case '*':
    case '/':
    case '%':
      return arithmetic(operator, left, right);
    case '==':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return comparison(operator, left, right);
    default:
      return textTest(operator, left, right);
  }
}

const expandedSizes = new WeakMap<Scalar, number>();

/** The nodes of an expression, counting one that has several parents once for each. */
function expandedSize(scalar: Scalar): number {
  const size = expandedSizes.get(scalar) ?? scalar.args.reduce((sum, arg) => sum + expandedSize(arg), 1);
  expandedSizes.set(scalar, size);
  return size;
}

/** A column hides a `let` or a parameter of the same name. */
function bindName(binder: Binder, { text, span }: NameExpression, row: Row): Scalar | Tuple {
  const column = row.byName.get(text);
  if (column) return column;
  const binding = binder.scope.get(text);
  if (binding?.kind === 'scalar') {
    const scalar = binding.scalar();
    binder.session.grow(expandedSize(scalar), span);
    if (scalar.soleColumn === NO_COLUMN || binding.frame === row.frame) return scalar;
    throw invalid(`'${text}' differs from row to row, so a function cannot use it inside a subquery.`);
  }
  const callee = binding?.kind === 'table' ? undefined : findUserFunction(binder, text);
  if (callee) return callScalar(binder, callee, [], row);
  if (binding) throw invalid(`'${text}' is a table, and a value is expected here.`);
  if (text === 'null') throw invalid('KQL has no bare null. Write long(null), or test with isnull().');
  if (row.columns.length > 0) throw unknownName('column', text, [...row.byName.keys(), ...binder.knownNames()]);
  throw unknownName('name', text, binder.knownNames('tables', 'views', 'functions'));
}

function callScalar(binder: Binder, callee: UserFunction, args: readonly NamedExpression[], row: Row): Scalar | Tuple {
  const bindings = bindArguments(binder, callee, args, row);
  const { result } = callee.lambda.body;
  return withinFunction(binder, callee, bindings, row, (inner, innerRow) => inner.scalarOrTuple(result, innerRow));
}

function bindCall(binder: Binder, call: Call, row: Row): Scalar | Tuple {
  const { text, span } = call.name;
  const callee = findUserFunction(calleeBinder(binder, call), text);
  const record = functions.get(text);
  if (callee && (callee.scope || !record || call.isStored)) return callScalar(binder, callee, call.arguments, row);
  if (call.isStored)
    throw unknownName('stored function', text, binder.session.environment.catalog.functions.keys(), span);
  if (text === 'toscalar') return bindToScalar(binder, call);
  if (text === 'column_ifexists' || text === 'columnifexists') return bindColumnIfExists(binder, call, row);
  if (text === 'column_names_of') return bindColumnNames(binder, call);
  if (!record) {
    // Kusto's internal functions start with two underscores.
    if (unsupportedFunctions.has(text) || text.startsWith('__')) throw unsupported(`The function '${text}'`, span);
    throw unknownName('function', text, ['toscalar', ...functions.keys(), ...binder.knownNames('functions')], span);
  }
  if (text === 'ingestion_time') binder.session.ingestionTimeReads++;
  if (record.kind === 'scalar') return record.bind(callSite(binder, call, record, row));
  if (record.bindScalar && call.arguments.length > 1) return record.bindScalar(callSite(binder, call, record, row));
  if (row.aggregate) return row.aggregate(call, record);
  throw invalid(`${text}() is an aggregate. It belongs in summarize, and not inside another aggregate.`, span);
}

function bindColumnIfExists(binder: Binder, { arguments: args }: Call, row: Row): Scalar {
  if (args.length !== 2) throw invalid(`column_ifexists() takes 2 arguments, not ${args.length}.`);
  const [{ expression: name }, { expression: fallback }] = args;
  const text = located(name.span, () => binder.constant(binder.scalar(name, row)));
  return row.byName.get(String(text)) ?? binder.scalar(fallback, row);
}

function bindColumnNames(binder: Binder, { arguments: args }: Call): Scalar {
  if (args.length !== 1) throw invalid(`column_names_of() takes 1 argument, not ${args.length}.`);
  return literal(
    'dynamic',
    binder.table(args[0].expression).schema.map(({ name }) => name),
  );
}

/** A call's arguments. `*` stands for the columns that are neither `excluded` nor among the other arguments. */
export function callSite(
  binder: Binder,
  call: Call,
  record: FunctionRecord,
  row: Row,
  excluded: readonly string[] = [],
): CallSite {
  const listed = call.arguments.flatMap(({ expression }) => (expression.kind === 'name' ? [expression.text] : []));
  const skipped = new Set(record.kind === 'aggregate' ? [...excluded, ...listed] : []);
  const args = call.arguments.flatMap(({ names, expression }): { name?: string; scalar: Scalar }[] =>
    expression.kind === 'star' && record.expandsStar
      ? row.columns.filter(({ name }) => !skipped.has(name))
      : [{ name: names[0]?.text ?? inferredName(expression, row), scalar: binder.scalar(expression, row) }],
  );
  return {
    name: call.name.text,
    args: args.map((arg) => arg.scalar),
    argNames: args.map((arg) => arg.name),
    hasStar: call.arguments.some(({ expression }) => expression.kind === 'star'),
    columns: row.columns,
    ingestionTime: row.ingestionTime,
    options: binder.session.options,
  };
}
