import { EdgehouseError, invalid, type Span, unknownName, unsupported } from '../../core/errors.js';
import type { Call, Expression, Operator } from '../../parser/ast.js';
import { isDatabase } from '../../parser/rules/expressions.js';
import { Materialized } from '../operators/collect.js';
import { labelled } from '../operators/label.js';
import { Scan } from '../operators/scan.js';
import type { Plan } from '../plan/plan.js';
import type { Source } from '../plan/source.js';
import type { Binder } from './binder.js';
import { calleeBinder, callTabular, findUserFunction, unboundArguments, withinFunction } from './calls.js';
import { NO_ROW } from './row.js';
import { Scope } from './scope.js';
import { bindSource, isSource } from './verbs/index.js';

const TABULAR_BUILTINS = new Set(['materialize', 'table', 'materialized_view']);
const OTHER_PLACES = new Set(['cluster', 'external_table', 'stored_query_result', 'entity_group', 'graph']);

/** What `union isfuzzy=true` forgives. */
export class UnknownTableError extends EdgehouseError {
  constructor(
    readonly what: string,
    readonly wanted: string,
    known: Iterable<string>,
    span: Span,
  ) {
    super('invalid', unknownName(what, wanted, known).reason, span);
  }
}

function findSource(binder: Binder, name: string): Source | undefined {
  const { feeds, catalog } = binder.session.environment;
  return feeds?.get(name) ?? catalog.tables.get(name) ?? catalog.views.get(name);
}

export function isTabular(binder: Binder, expression: Expression): boolean {
  switch (expression.kind) {
    case 'pipe':
      return true;
    case 'member':
      return isDatabase(expression.object);
    case 'name': {
      const binding = binder.scope.get(expression.text);
      if (binding && binding.kind !== 'function') return binding.kind === 'table';
      return givesTable(binder, expression.text) ?? findSource(binder, expression.text) !== undefined;
    }
    case 'call':
      return (
        givesTable(calleeBinder(binder, expression), expression.name.text) ?? TABULAR_BUILTINS.has(expression.name.text)
      );
    default:
      return isSource(expression);
  }
}

function givesTable(binder: Binder, name: string): boolean | undefined {
  const callee = binder.session.callStack.includes(name) ? undefined : findUserFunction(binder, name);
  if (!callee) return undefined;
  const { result } = callee.lambda.body;
  return withinFunction(binder, callee, unboundArguments(callee), NO_ROW, (inner) => inner.isTabular(result));
}

export function bindTable(binder: Binder, expression: Expression): Plan {
  switch (expression.kind) {
    case 'pipe': {
      const operators: Operator[] = [];
      let head: Expression = expression;
      for (; head.kind === 'pipe'; head = head.input) operators.push(head.operator);
      return binder.pipeline(binder.table(head), operators.reverse());
    }
    case 'name':
      return bindTableName(binder, expression.text, expression.span);
    case 'call':
      return bindTabularCall(binder, expression);
    case 'member':
      // There is one database, and any name reaches it.
      if (isDatabase(expression.object))
        return bindTableName(binder.in(Scope.EMPTY), expression.name.text, expression.name.span);
      throw unsupported('A table of another cluster');
    default:
      if (isSource(expression)) return bindSource(binder, expression);
      throw invalid('A table is expected here. To show a value, write: print VALUE');
  }
}

export function bindTableName(binder: Binder, name: string, span: Span): Plan {
  const binding = binder.scope.get(name);
  if (binding?.kind === 'table') return binding.plan();
  if (binding?.kind === 'scalar') throw invalid(`'${name}' is a value, and a table is expected here.`, span);
  const callee = findUserFunction(binder, name);
  return callee ? labelled(callTabular(binder, callee, []), name) : scanOf(binder, name, span);
}

function scanOf(binder: Binder, name: string, span: Span): Plan {
  const { session } = binder;
  const source = findSource(binder, name);
  if (!source) throw new UnknownTableError('table', name, binder.knownNames('tables', 'views', 'functions'), span);
  session.names.add(name);
  session.sources.add(source);
  return new Scan(source, name);
}

function bindTabularCall(binder: Binder, call: Call): Plan {
  const { name, arguments: args } = call;
  const callee = findUserFunction(calleeBinder(binder, call), name.text);
  if (callee) return callTabular(binder, callee, args);
  if (OTHER_PLACES.has(name.text)) throw unsupported(`The function '${name.text}'`, name.span);
  if (!TABULAR_BUILTINS.has(name.text)) {
    const known = [...binder.knownNames('functions'), ...TABULAR_BUILTINS];
    throw new UnknownTableError('tabular function', name.text, known, name.span);
  }
  if (args.length === 0) throw invalid(`${name.text}() needs an argument.`);
  const { expression } = args[0];
  if (name.text === 'materialize') return new Materialized(binder.table(expression));
  const tableName = binder.constant(binder.scalar(expression));
  if (typeof tableName !== 'string') throw invalid(`${name.text}() takes a name in quotes.`, expression.span);
  // Inside a function that hides a table, table() is the way to that table.
  const isHidden = binder.session.callStack.includes(tableName);
  return name.text === 'table' && !isHidden
    ? bindTableName(binder, tableName, expression.span)
    : scanOf(binder, tableName, expression.span);
}
