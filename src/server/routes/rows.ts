// A query's rows with no protocol around them, for tools that read any JSON or CSV, such as Grafana's Infinity plug-in.

import { invalid } from '../../core/errors.js';
import type { ResultTable } from '../../engine/query.js';
import { csvHeader, csvLines, jsonObjects } from '../../formats/text-encoders.js';
import { isCommand } from '../../parser/parse.js';
import type { Engine } from '../../runtime/engine.js';
import type { Exchange } from '../http/exchange.js';
import { tablesFor } from '../http/guard.js';
import { type Route, tableRoute } from '../http/router.js';
import { piecesOf, rowPieces } from '../kusto/results.js';
import type { QueryGate } from '../query-gate.js';

const KEYS = ['query', 'format'];
const PARAMETER = 'param.';

function* asJson({ schema, rows }: ResultTable): Generator<string> {
  yield '[';
  yield* rowPieces(schema, rows, jsonObjects);
  yield ']';
}

function* asCsv({ schema, rows }: ResultTable): Generator<string> {
  yield csvHeader(schema);
  for (const piece of piecesOf(schema, rows)) yield csvLines(schema, piece);
}

function parametersOf(search: URLSearchParams): Map<string, string> {
  const parameters = new Map<string, string>();
  const seen = new Set<string>();
  for (const [key, value] of search) {
    if (seen.has(key))
      throw invalid(`'${key}' is given twice. For a list, give one JSON array to a dynamic parameter.`);
    seen.add(key);
    if (key.startsWith(PARAMETER)) parameters.set(key.slice(PARAMETER.length), value);
    else if (!KEYS.includes(key))
      throw invalid(`Unknown key '${key}'. The keys are query, format and, for a parameter, ${PARAMETER}${key}.`);
  }
  return parameters;
}

async function queryOf(exchange: Exchange): Promise<string> {
  const inAddress = exchange.search.get('query');
  const body = exchange.request.method === 'POST' ? new TextDecoder().decode(await exchange.body()) : '';
  const text = inAddress || body;
  if (!text || (inAddress && body)) throw invalid('Give the KQL either as ?query= or as the body of a POST.');
  if (isCommand(text)) throw invalid('This path takes a query. Send a command to /v1/rest/mgmt.');
  return text;
}

export function rowRoutes(engine: Engine, gate: QueryGate): Route[] {
  async function handle(exchange: Exchange): Promise<void> {
    const { search, signal, grant } = exchange;
    const options = { signal, parameters: parametersOf(search), caller: grant, tables: tablesFor(grant, 'read') };
    const format = search.get('format') ?? 'json';
    if (format !== 'json' && format !== 'csv') throw invalid('The format is json or csv.');
    const text = await queryOf(exchange);
    await gate.run(signal, async (sent) => {
      const results = await engine.query({ text }, { ...options, sent });
      if (results.length > 1) throw invalid(`The query has ${results.length} results, and this path gives one.`);
      if (format === 'json') await exchange.streamJson(asJson(results[0]));
      else await exchange.stream('text/csv; charset=utf-8', asCsv(results[0]));
    });
  }
  return [tableRoute('GET', '/api/rows', 'read', handle), tableRoute('POST', '/api/rows', 'read', handle)];
}
