import { attempt, EdgehouseError } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { Property } from '../../parser/ast.js';
import type { Value } from '../../values/value.js';
import type { Database, StoredFunction } from '../database/database.js';
import { parametersText, textOf } from '../database/definition-text.js';
import type { Table } from '../database/table.js';
import type { View } from '../database/view.js';
import type { ResultTable } from '../query.js';
import { bindFunction } from './functions.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';
import { columnList, queryText } from './schemas.js';

/** A function that no longer binds is still listed. */
function outputOf(database: Database, stored: StoredFunction): Schema {
  const outcome = attempt(() => bindFunction(database, stored));
  return outcome instanceof EdgehouseError ? [] : (outcome ?? []);
}

/** `.show databases entities`. Clients filter it by their own name for the database, so the rows carry that name. */
export function entityList(database: Database, databaseName: string, given: readonly Property[]): ResultTable {
  const resolves = new Properties(given, ['showObfuscatedStrings', 'resolveFunctionSchema']).flag(
    'resolveFunctionSchema',
  );
  const withRows = (type: string, { name, settings, schema }: Table | View, content: string): Value[] => [
    ...[type, name, settings.docString, settings.folder],
    ...['', content, columnList(schema, ', ')],
  ];
  const rows = [
    ...[...database.tables.values()].map((table) => withRows('Table', table, '')),
    ...[...database.views.values()].map((view) => withRows('MaterializedView', view, queryText(view))),
    ...[...database.functions.values()].map((stored) => [
      ...['Function', stored.name, stored.docString, stored.folder],
      ...[parametersText(stored.lambda), textOf(stored.lambda.body)],
      resolves ? columnList(outputOf(database, stored), ', ') : '',
    ]),
  ];
  return resultOf(
    'DatabaseName EntityType EntityName DocString Folder CslInputSchema Content CslOutputSchema Properties:dynamic',
    rows.map((row) => [databaseName, ...row, new Map()]),
  );
}
