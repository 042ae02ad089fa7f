import { invalid, unknownName } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { DefineFunctionCommand, DropCommand, Name, Parameter } from '../../parser/ast.js';
import { missingValue } from '../../values/value.js';
import type { Binder } from '../binder/binder.js';
import { asParameter, withinFunction } from '../binder/calls.js';
import { NO_ROW } from '../binder/row.js';
import type { Binding } from '../binder/scope.js';
import type { Database, StoredFunction } from '../database/database.js';
import { lambdaText, parametersText, textOf } from '../database/definition-text.js';
import { isSameList } from '../database/dependencies.js';
import { NotConstantError } from '../functions/site.js';
import { Scan } from '../operators/scan.js';
import { perRun } from '../plan/scalar.js';
import { Feed } from '../plan/source.js';
import { Prepared, type ResultTable } from '../query.js';
import { change } from './change.js';
import { checkNewName } from './entities.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';

export function functionList(functions: Iterable<StoredFunction>): ResultTable {
  const rows = [...functions].map(({ name, lambda, folder, docString }) => [
    name,
    parametersText(lambda),
    textOf(lambda.body),
    folder,
    docString,
  ]);
  return resultOf('Name Parameters Body Folder DocString', rows);
}

export function functionNamed({ functions }: Database, { text, span }: Name): StoredFunction {
  const stored = functions.get(text);
  if (!stored) throw unknownName('function', text, functions.keys(), span);
  return stored;
}

/** Leaves in place a function that is the same, so that the plans which call it stay as they are. */
export function storeFunction({ functions }: Database, stored: StoredFunction): void {
  const old = functions.get(stored.name);
  const partsOf = ({ lambda, folder, docString }: StoredFunction): unknown[] => [
    lambdaText(lambda),
    lambda.isView,
    folder,
    docString,
  ];
  if (!old || !isSameList(partsOf(old), partsOf(stored))) functions.set(stored.name, stored);
}

export function defineFunction(database: Database, command: DefineFunctionCommand): ResultTable {
  const { action, name } = command;
  const properties = new Properties(command.properties, ['folder', 'docstring', 'skipvalidation', 'view']);
  const old = action === 'alter' ? functionNamed(database, name) : database.functions.get(name.text);
  if (old && command.ifNotExists) return functionList([old]);
  if (old && action === 'create') {
    throw invalid(`The function '${name.text}' already exists. Use .create-or-alter function.`, name.span);
  }
  if (!old) checkNewName(database, name, 'function');
  const lambda = { ...command.lambda, isView: properties.flag('view') ?? false };
  const stored = { name: name.text, folder: '', docString: '', ...old, ...properties.description(), lambda };
  change(database, () => {
    storeFunction(database, stored);
    const isNew = database.functions.get(name.text) !== old;
    if (isNew && !properties.flag('skipvalidation')) bindFunction(database, stored);
  });
  return functionList([stored]);
}

function placeholderFor(binder: Binder, parameter: Parameter): Binding {
  if (parameter.kind === 'tabular') {
    const schema = parameter.columns.map(({ name, type }) => ({ name: name.text, type }));
    return { kind: 'table', plan: () => new Scan(new Feed(schema, true)) };
  }
  if (parameter.default) asParameter(binder.scalar(parameter.default), parameter);
  const scalar = perRun(parameter.type, () => missingValue(parameter.type));
  return { kind: 'scalar', scalar: () => scalar };
}

/** Binds the body as far as it can be without its arguments and without data. Gives its columns, if that tells them. */
export function bindFunction(database: Database, stored: StoredFunction): Schema | undefined {
  const { parameters, body } = stored.lambda;
  try {
    const { fixed } = new Prepared({ catalog: database }, (outer) => {
      const bindings = parameters.map((parameter) => placeholderFor(outer, parameter));
      return withinFunction(outer, stored, bindings, NO_ROW, (binder, row) =>
        binder.isTabular(body.result) ? binder.table(body.result) : binder.scalar(body.result, row),
      );
    });
    return fixed && 'schema' in fixed ? fixed.schema : undefined;
  } catch (error) {
    if (!(error instanceof NotConstantError)) throw error;
    return undefined;
  }
}

export function dropFunctions(database: Database, { names, plural, ifExists }: DropCommand): ResultTable {
  const present = names.filter(({ text }) => !ifExists || database.functions.has(text));
  const dropped = present.map((name) => functionNamed(database, name).name);
  change(database, () => {
    for (const name of dropped) database.functions.delete(name);
  });
  const rows = dropped.map((name) => [name]);
  return plural ? functionList(database.functions.values()) : resultOf('Name', rows);
}
