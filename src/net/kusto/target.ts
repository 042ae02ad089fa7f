import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { invalid } from '../../core/errors.js';
import { defineTarget } from '../../forward/target.js';
import { readJson } from '../../settings/json.js';
import { text } from '../../settings/text.js';
import { entraSchema, entraTokens } from '../azure/entra.js';
import {
  type HttpReply,
  type HttpRequest,
  httpUrl,
  post,
  privateUrl,
  replyError,
  replyMembers,
  urlUnder,
} from '../http/client.js';

const MAX_DETAIL_LENGTH = 300;
const CLUSTER_HOST = /\.kusto\./;
/** A cluster cuts a longer string, and makes a larger dynamic null, unless the column's encoding policy allows more. */
const CLUSTER_VALUE_BYTES = 1024 * 1024;

/** What update policies make of a request counts toward Kusto's 4 MB too, so a request leaves them room. */
const REQUEST_BYTES = 1_000_000;
const MAX_SCHEMA_BYTES = 4 * 1024 * 1024;
/** Each node of a cluster has its own copy of the schema, so one may refuse what the next takes. */
const MAX_REFUSALS = 3;
/** Error codes that blame the table, its mapping or its policies, and not the rows. */
const NOT_OF_ROWS = /NotFound|NotEnabled|Disabled|Schema/;

const kustoSchema = z
  .strictObject({
    url: text.describe("The cluster's query URI, or the address of another Edgehouse."),
    database: text,
    table: text.optional().describe('The table there. The default is the same name as here.'),
    mapping: text.optional().describe('A JSON ingestion mapping there. The default is by column name.'),
    token: text
      .regex(/^[!-~]*$/, 'A bearer token holds only ASCII letters, digits and punctuation.')
      .optional()
      .describe('A bearer token, as for another Edgehouse.'),
    entra: entraSchema.optional().describe('An application that is an ingestor of the database.'),
  })
  .refine(({ token, entra }) => !(token && entra), "Give 'token' or 'entra', and not both.")
  .describe('Azure Data Explorer, a Fabric Eventhouse or another Edgehouse.');

type KustoSettings = z.infer<typeof kustoSchema>;

/** The answer to `.show table T schema as json`. */
const tablesSchema = z.object({ Tables: z.array(z.object({ Rows: z.array(z.array(z.unknown())) })) });
const columnsSchema = z.object({ OrderedColumns: z.array(z.object({ Name: z.string() })) });

/** Kusto's streaming ingestion. */
export const kustoTarget = defineTarget({
  settings: kustoSchema,
  create(settings, { clock, table: ownTable }) {
    const { database, table = ownTable, mapping, entra } = settings;
    const cluster = clusterOf(settings);
    const ingestUrl = urlUnder(cluster, 'v1', 'rest', 'ingest', database, table);
    ingestUrl.search = `streamFormat=multijson${mapping ? `&mappingName=${encodeURIComponent(mapping)}` : ''}`;
    const tokens = entra && entraTokens(entra, cluster.origin, clock);

    const ask = async (request: HttpRequest, signal: AbortSignal, maxReplyBytes?: number): Promise<HttpReply> => {
      const token = (await tokens?.token(signal)) ?? settings.token;
      const headers = {
        accept: 'application/json',
        ...request.headers,
        'x-ms-app': 'Edgehouse',
        'x-ms-client-request-id': `Edgehouse.forward;${randomUUID()}`,
        ...(token && { authorization: `Bearer ${token}` }),
      };
      const reply = await post('The far side', { ...request, headers }, signal, maxReplyBytes);
      // A captive portal or a mistaken URL also answers 200.
      if (reply.status === 200 && !reply.headers['content-type']?.includes('html')) return reply;
      if (token && reply.status === 401) tokens?.forget(token);
      const reason = `The far side answered ${reply.status}${detailOf(reply, token)}`;
      throw replyError(reason, reply, clock, mayBeOfRows(reply) ? MAX_REFUSALS : undefined);
    };

    const columns = async (signal: AbortSignal): Promise<string[]> => {
      const body = JSON.stringify({ db: database, csl: `.show table [${JSON.stringify(table)}] schema as json` });
      const askAt = (url: URL): Promise<HttpReply> =>
        ask({ url, headers: { 'content-type': 'application/json' }, body }, signal, MAX_SCHEMA_BYTES);
      // Another Edgehouse runs no command for a token that may only ingest, and has a route for this instead.
      const reply = await askAt(urlUnder(cluster, 'v1', 'rest', 'mgmt')).catch((error) => {
        if (!settings.token) throw error;
        return askAt(urlUnder(ingestUrl, 'schema')).catch(() => Promise.reject(error));
      });
      const schema = readJson(reply.body, tablesSchema, 'Its answer').Tables[0]?.Rows[0]?.[1];
      return readJson(String(schema), columnsSchema, 'Its schema').OrderedColumns.map(({ Name }) => Name);
    };

    return {
      maxRows: 65_000,
      maxBytes: REQUEST_BYTES,
      // Another Edgehouse keeps every value whole.
      lossIn: entra || CLUSTER_HOST.test(cluster.hostname) ? oversizedValueIn : undefined,
      // A mapping says which columns are wanted.
      columns: mapping ? undefined : columns,
      async send(rows, signal) {
        const headers = { 'content-type': 'application/octet-stream', 'content-encoding': 'gzip' };
        await ask({ url: ingestUrl, headers, body: await compressed(`${rows.join('\n')}\n`) }, signal);
        return undefined;
      },
    };
  },
});

/** A shorter text is compressed in a fraction of a millisecond, which is less than handing it to another thread costs. */
const SHORTEST_HANDED_OVER = 16 * 1024;

async function compressed(text: string): Promise<Buffer> {
  return text.length < SHORTEST_HANDED_OVER ? gzipSync(text) : promisify(gzip)(text);
}

function clusterOf({ url, token, entra }: KustoSettings): URL {
  const cluster = token || entra ? privateUrl(url) : httpUrl(url);
  if (cluster.username || cluster.password || cluster.search)
    throw invalid("'url' cannot hold a login or a query. Use 'token' or 'entra'.");
  // The portal also shows an ingestion URI, which serves only queued ingestion.
  if (CLUSTER_HOST.test(cluster.hostname)) cluster.hostname = cluster.hostname.replace(/^ingest-/, '');
  return cluster;
}

function oversizedValueIn(row: string): string | undefined {
  // A UTF-16 unit is at most three bytes, so most rows need no closer look.
  if (3 * row.length <= CLUSTER_VALUE_BYTES) return undefined;
  for (const [column, value] of Object.entries(JSON.parse(row))) {
    if (Buffer.byteLength(typeof value === 'string' ? value : JSON.stringify(value)) > CLUSTER_VALUE_BYTES)
      return `The row was sent, but '${column}' is over 1 MB. A cluster cuts or drops such a value, unless the column's encoding policy allows it.`;
  }
  return undefined;
}

function errorIn(reply: HttpReply): ReadonlyMap<string, unknown> {
  return new Map(Object.entries(replyMembers(reply).get('error') ?? {}));
}

function mayBeOfRows(reply: HttpReply): boolean {
  const error = errorIn(reply);
  if (error.get('@permanent') === false || NOT_OF_ROWS.test(String(error.get('code')))) return false;
  return reply.status === 400 || reply.status === 413;
}

function detailOf(reply: HttpReply, token: string | undefined): string {
  if (reply.status === 200) return ' with a web page. Is the URL right?';
  const error = errorIn(reply);
  const message = error.get('@message') ?? error.get('message');
  if (typeof message !== 'string') return '.';
  const safe = token ? message.replaceAll(token, '[token]') : message;
  return `: ${safe.replace(/\s+/g, ' ').slice(0, MAX_DETAIL_LENGTH)}`;
}
