import { type EdgehouseError, invalid, unsupported } from '../../core/errors.js';
import { loadFormat } from '../../formats/registry.js';
import { isCommand } from '../../parser/is-command.js';
import { parseScript } from '../../parser/parse.js';
import type { Engine } from '../../runtime/engine.js';
import { writableTable } from '../../runtime/inlet.js';
import { formatNamed, InletCache, readParameters, requestOptions } from '../../runtime/request-inlets.js';
import type { Exchange } from '../http/exchange.js';
import { requireRole, requireTable, tablesFor } from '../http/guard.js';
import { type Route, tableRoute } from '../http/router.js';
import type { QueryGate } from '../query-gate.js';
import { type KustoRequest, readRequest } from './request.js';
import { smallTable, v1Command, v1Query, v1Tables, v2Frames } from './results.js';

/** Kusto's REST protocol. There is one database, and any name in a request reaches it. */
export function kustoRoutes(engine: Engine, gate: QueryGate): Route[] {
  const inlets = new InletCache(engine);

  const run =
    (version: 1 | 2) =>
    async (exchange: Exchange): Promise<void> => {
      const request = await readRequest(exchange);
      const options = { ...request.options, caller: exchange.grant, tables: tablesFor(exchange.grant, 'read') };
      const source = { text: request.text };
      // Kusto's clients send a command that follows a comment to the query path, so the text decides.
      const isQuery = !isCommand(request.text);
      if (!isQuery) checkCommand(exchange, request);
      await gate.run(exchange.signal, async (sent) => {
        const results = await (isQuery ? engine.query(source, { ...options, sent }) : engine.execute(source, options));
        const now = engine.clock.now();
        if (version === 2) return exchange.streamJson(v2Frames(results, now, request.isFragmented));
        return exchange.streamJson(isQuery ? v1Query(results, now) : v1Command(results));
      });
    };

  return [
    tableRoute('POST', '/v1/rest/query', 'read', run(1)),
    tableRoute('GET', '/v1/rest/query', 'read', run(1)),
    tableRoute('POST', '/v2/rest/query', 'read', run(2)),
    tableRoute('GET', '/v2/rest/query', 'read', run(2)),
    tableRoute('POST', '/v1/rest/mgmt', 'read', run(1)),
    tableRoute('POST', '/v1/rest/ingest/:database/:table', 'ingest', (exchange) => ingest(engine, inlets, exchange)),
    // Not Kusto's. It lets a forward whose token may only ingest see whether a column would be dropped here.
    tableRoute('POST', '/v1/rest/ingest/:database/:table/schema', 'ingest', (exchange) => {
      const name = exchange.parameter('table');
      requireTable(exchange.grant, 'ingest', name);
      const OrderedColumns = writableTable(engine.database, name).schema.map((column) => ({ Name: column.name }));
      exchange.sendJson({ Tables: [{ Rows: [[name, JSON.stringify({ OrderedColumns })]] }] });
    }),
    // Clients ask, without their token, how to sign in to Azure. They all take a 404 for "as usual": Go's only if it is empty.
    {
      method: 'GET',
      path: '/v1/rest/auth/metadata',
      role: 'public',
      handle: (exchange) => exchange.send('text/plain', '', 404),
    },
  ];
}

function checkCommand({ grant, request }: Exchange, { text, isReadOnly }: KustoRequest): void {
  // Even .show tells of every table.
  requireRole(grant, 'read');
  const mayChange = request.method === 'POST' && !isReadOnly;
  if (mayChange && grant?.roles.has('admin')) return;
  if (parseScript({ text }).every((command) => command.kind === 'show')) return;
  requireRole(grant, 'admin');
  throw invalid('A GET or read-only request cannot run a command other than .show.');
}

const JSON_START = /^[\s[]*\{\s*"/;
const INGESTION_PARAMETERS = ['streamFormat', 'mappingName', 'ignoreFirstRecord', 'sourceKind'] as const;

async function ingest(engine: Engine, inlets: InletCache, exchange: Exchange): Promise<void> {
  const { search, request } = exchange;
  const { settings, given } = readParameters(search, INGESTION_PARAMETERS);
  if (given.sourceKind !== undefined) throw unsupported('Ingestion from a blob or another URI (sourceKind)');
  const ignoreFirstRecord = given.ignoreFirstRecord?.toLowerCase() ?? 'false';
  if (ignoreFirstRecord !== 'true' && ignoreFirstRecord !== 'false')
    throw invalid('ignoreFirstRecord is true or false.');
  const isJson = request.headers['content-type']?.includes('json');
  const format = formatNamed(given.streamFormat ?? (isJson ? 'json' : 'csv'));
  await loadFormat(format);
  const table = exchange.parameter('table');
  requireTable(exchange.grant, 'ingest', table);
  const way = { table, format, mapping: given.mappingName, ignoreFirstRecord: ignoreFirstRecord === 'true' };
  const inlet = inlets.get(requestOptions({ source: 'http', ...way }, settings));
  const payload = await exchange.body();
  if (given.streamFormat === undefined && !isJson && JSON_START.test(payload.toString('latin1', 0, 64))) {
    throw invalid('The body looks like JSON, and would be read as CSV. Add streamFormat=json, or streamFormat=csv.');
  }
  while (engine.congestion) await engine.congestion;
  exchange.signal.throwIfAborted();
  let rejection: EdgehouseError | undefined;
  let policies = ['Inactive', 'Unknown', ''];
  engine.accept(inlet, { payload }, (error, _, failure) => {
    rejection = error;
    if (failure) policies = ['Failed', failure.errorCode, failure.details];
    else if (!error && engine.database.targetsOf(inlet.table).length > 0) policies = ['Succeeded', 'Unknown', ''];
  });
  const rows = BigInt(inlet.decodedRows);
  await engine.durable();
  if (rejection) throw invalid(`${rejection.message}\nNothing was stored. The body is in DeadLetters.`);
  await exchange.streamJson(v1Tables([smallTable(INGESTION_RESULT, [[rows, ...policies]])]));
}

const INGESTION_RESULT = {
  ConsumedRecordsCount: 'long',
  UpdatePolicyStatus: 'string',
  UpdatePolicyFailureCode: 'string',
  UpdatePolicyFailureReason: 'string',
} as const;
