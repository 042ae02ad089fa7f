/** Microsoft's own analyzer of KQL. It runs nothing, and tells the columns of a query. */
import { createRequire } from 'node:module';
import type { Schema } from '../../src/core/types.js';
import type { Database } from '../../src/engine/database/database.js';
import { parametersText, textOf } from '../../src/engine/database/definition-text.js';
import { quoteName } from '../../src/parser/quote.js';

const require = createRequire(import.meta.url);
require('@kusto/language-service-next/bridge.min.js');
require('@kusto/language-service-next/Kusto.Language.Bridge.min.js');

const { Bridge, Kusto } = globalThis;
const { Aggregates, Functions, GlobalState, KustoCode, PlugIns, Symbols } = Kusto.Language;

const namesOf = (list): string[] => Bridge.toArray(list).map(({ Name }) => Name);
export const kustoFunctions = [...namesOf(Functions.All), ...namesOf(Aggregates.All)];
export const kustoPlugins = namesOf(PlugIns.All);

/** Knows the tables, views and functions that the database has now. */
export function analyzerFor({ tables, views, functions }: Pick<Database, 'tables' | 'views' | 'functions'>) {
  const schemaText = (schema: Schema) => `(${schema.map(({ name, type }) => `${quoteName(name)}:${type}`).join(', ')})`;
  const members = [
    ...[...tables.values(), ...views.values()].map(({ name, schema }) =>
      Symbols.TableSymbol.From(schemaText(schema)).WithName(name),
    ),
    ...[...functions.values()].map(
      ({ name, lambda }) => new Symbols.FunctionSymbol.$ctor16(name, parametersText(lambda), textOf(lambda.body), ''),
    ),
  ];
  const globals = GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor('Edgehouse', members));
  return (query: string): { columns: string[]; errors: string[] } => {
    const code = KustoCode.ParseAndAnalyze(query, globals);
    return {
      columns: Bridge.toArray(code.ResultType?.Columns ?? []).map(({ Name, Type }) => `${Name}:${Type.Name}`),
      errors: Bridge.toArray(code.GetDiagnostics())
        .filter(({ Severity }) => Severity === 'Error')
        .map(({ Message }) => Message),
    };
  };
}
