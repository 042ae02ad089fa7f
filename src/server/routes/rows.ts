// A query's rows with no protocol around them: `/api/rows` for tools that read any JSON or CSV, such as Grafana's
// Infinity plug-in, and `/api/download` for a file to keep.

import * as z from 'zod';
import { pieces } from '../../columns/batch.js';
import { invalid } from '../../core/errors.js';
import type { ResultTable } from '../../engine/query.js';
import { BYTE_ORDER_MARK } from '../../formats/csv-text.js';
import { exportParquet } from '../../formats/parquet/writer.js';
import { csvHeader, csvLines, jsonLines, jsonObjects } from '../../formats/text-encoders.js';
import { networkLimits } from '../../net/limits.js';
import { isCommand } from '../../parser/is-command.js';
import type { Engine } from '../../runtime/engine.js';
import type { Exchange } from '../http/exchange.js';
import { tablesFor } from '../http/guard.js';
import { type Route, tableRoute } from '../http/router.js';
import { piecesOf, rowPieces } from '../kusto/results.js';
import type { QueryGate } from '../query-gate.js';

const KEYS = ['query', 'format'];
const PARAMETER = 'param.';
const CSV_TYPE = 'text/csv; charset=utf-8';

const downloadSchema = z.strictObject({
  query: z.string(),
  format: z.enum(['csv', 'json', 'arrow', 'parquet']),
  /** Which of the query's results. */
  result: z.int().min(0).default(0),
});

function* asJson({ schema, rows }: ResultTable): Generator<string> {
  yield '[';
  yield* rowPieces(schema, rows, jsonObjects);
  yield ']';
}

function* asJsonLines({ schema, rows }: ResultTable): Generator<string> {
  for (const piece of piecesOf(schema, rows)) yield jsonLines(schema, piece);
}

function* asCsv({ schema, rows }: ResultTable, start = ''): Generator<string> {
  yield start + csvHeader(schema);
  for (const piece of piecesOf(schema, rows)) yield csvLines(schema, piece);
}

async function sendFile(
  exchange: Exchange,
  table: ResultTable,
  format: z.infer<typeof downloadSchema>['format'],
): Promise<void> {
  if (format === 'csv') return exchange.stream(CSV_TYPE, asCsv(table, BYTE_ORDER_MARK));
  if (format === 'json') return exchange.stream('application/jsonl; charset=utf-8', asJsonLines(table));
  const { schema, rows } = table;
  exchange.response.setTimeout(networkLimits.stallMilliseconds);
  if (format === 'parquet') return exchange.send('application/vnd.apache.parquet', await exportParquet(schema, rows));
  const { toArrowIpc } = await import('../../formats/arrow/encoder.js');
  exchange.send('application/vnd.apache.arrow.stream', toArrowIpc(schema, pieces(rows)));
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
      else await exchange.stream(CSV_TYPE, asCsv(results[0]));
    });
  }

  async function download(exchange: Exchange): Promise<void> {
    const { signal, grant: caller } = exchange;
    const { query: text, format, result } = await exchange.json(downloadSchema);
    await gate.run(signal, async (sent) => {
      const table = (await engine.query({ text }, { signal, sent, caller })).at(result);
      if (!table) throw invalid(`The query has no result number ${result}. The first is 0.`);
      await sendFile(exchange, table, format);
    });
  }

  return [
    tableRoute('GET', '/api/rows', 'read', handle),
    tableRoute('POST', '/api/rows', 'read', handle),
    { method: 'POST', path: '/api/download', role: 'read', handle: download },
  ];
}
