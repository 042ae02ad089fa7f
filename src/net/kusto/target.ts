import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Clock } from '../../core/clock.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { type Destination, Refusal, Throttled } from '../../forward/destination.js';
import type { KustoTarget } from '../../forward/settings.js';
import { entraTokens } from '../azure/entra.js';
import { type HttpReply, httpUrl, post, privateUrl, replyMembers, urlUnder } from '../http/client.js';

const MAX_DETAIL_LENGTH = 300;
const CLUSTER_HOST = /\.kusto\./;
/** A cluster cuts a longer string, and makes a larger dynamic null, unless the column's encoding policy allows more. */
const CLUSTER_VALUE_BYTES = 1024 * 1024;

/** Kusto's streaming ingestion. Throws if the settings cannot work. */
export function kustoDestination(target: KustoTarget, localTable: string, clock: Clock): Destination {
  const cluster = clusterOf(target);
  const url = urlUnder(cluster, 'v1', 'rest', 'ingest', target.database, target.table ?? localTable);
  url.search = `streamFormat=multijson${target.mapping ? `&mappingName=${encodeURIComponent(target.mapping)}` : ''}`;
  const tokens = target.entra && entraTokens(target.entra, cluster.origin, clock);
  return {
    maxRows: 65_000,
    // Another Edgehouse keeps every value whole.
    lossIn: target.entra || CLUSTER_HOST.test(cluster.hostname) ? oversizedValueIn : undefined,
    async send(rows, signal) {
      const token = (await tokens?.token(signal)) ?? target.token;
      const headers = {
        accept: 'application/json',
        'content-type': 'application/octet-stream',
        'content-encoding': 'gzip',
        'x-ms-app': 'Edgehouse',
        'x-ms-client-request-id': `Edgehouse.forward;${randomUUID()}`,
        ...(token && { authorization: `Bearer ${token}` }),
      };
      const body = await promisify(gzip)(`${rows.join('\n')}\n`);
      const reply = await post('The far side', { url, headers, body }, signal);
      // A captive portal or a mistaken URL also answers 200.
      if (reply.status === 200 && !reply.headers['content-type']?.includes('html')) return;
      if (token && reply.status === 401) tokens?.forget(token);
      throw failureOf(reply, `The far side answered ${reply.status}${detailOf(reply, token)}`);
    },
  };
}

function clusterOf({ url, token, entra }: KustoTarget): URL {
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

function failureOf({ status, headers }: HttpReply, reason: string): EdgehouseError {
  if (status === 400 || status === 413) return new Refusal(reason);
  const seconds = Number(headers['retry-after']);
  return seconds > 0 ? new Throttled(reason, seconds) : new EdgehouseError('unavailable', reason);
}

function detailOf(reply: HttpReply, token: string | undefined): string {
  if (reply.status === 200) return ' with a web page. Is the URL right?';
  const error = new Map(Object.entries(replyMembers(reply).get('error') ?? {}));
  const message = error.get('@message') ?? error.get('message');
  if (typeof message !== 'string') return '.';
  const safe = token ? message.replaceAll(token, '[token]') : message;
  return `: ${safe.replace(/\s+/g, ' ').slice(0, MAX_DETAIL_LENGTH)}`;
}
