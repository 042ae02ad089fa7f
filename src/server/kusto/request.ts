import { invalid, unsupported } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import type { QueryOptions } from '../../runtime/engine.js';
import { parseJson, toJsonText } from '../../values/json.js';
import { parseTimespan } from '../../values/timespan.js';
import { type Bag, type Dynamic, isBag } from '../../values/value.js';
import type { Exchange } from '../http/exchange.js';

export interface KustoRequest {
  readonly text: string;
  readonly options: QueryOptions;
  /** The client has asked that nothing be changed. */
  readonly isReadOnly: boolean;
  /** The client wants each result of the second version in fragments. */
  readonly isFragmented: boolean;
}

/** Options that would change the answer. The others tune a cluster, and are ignored. */
const REFUSED_OPTION =
  /^query_(now|take_max_records|results_apply_getschema|datetimescope_\w+|bin_auto_\w+|cursor_\w+)$/;

/** It is read with the engine's own JSON parser, so that a parameter that is a long stays exact. */
export async function readRequest(exchange: Exchange): Promise<KustoRequest> {
  const fields =
    exchange.request.method === 'POST'
      ? bagOf(new TextDecoder().decode(await exchange.body()), 'The request')
      : new Map(exchange.search);
  const text = member(fields, 'csl');
  if (typeof text !== 'string') throw invalid("The request needs the text of the query or command in 'csl'.");
  const properties = bagOf(member(fields, 'properties'), "'properties'");
  const options = bagOf(member(properties, 'options'), "'Options'");
  for (const name of options.keys()) if (REFUSED_OPTION.test(name)) throw unsupported(`The option '${name}'`);
  const parameters = [...bagOf(member(properties, 'parameters'), "'Parameters'")];
  const databaseName = member(fields, 'db');
  return {
    text,
    isFragmented: member(options, 'results_v2_fragment_primary_tables') === true,
    isReadOnly: member(options, 'request_readonly') === true || 'x-ms-readonly' in exchange.request.headers,
    options: {
      signal: exchange.signal,
      databaseName: typeof databaseName === 'string' && databaseName !== '' ? databaseName : undefined,
      parameters: new Map(parameters.map(([name, value]) => [name, textOf(value)])),
      timeoutMilliseconds: timeoutOf(member(options, 'servertimeout')),
      maxRows: maxRowsOf(options),
    },
  };
}

/** Kusto ignores the case of these names. */
function member(bag: Bag, lowerCaseName: string): Dynamic {
  for (const [name, value] of bag) if (name.toLowerCase() === lowerCaseName) return value;
  return null;
}

/** Clients send an object, the JSON text of one, or nothing. */
function bagOf(value: Dynamic, what: string): Bag {
  const parsed = typeof value === 'string' && value !== '' ? parseJson(value) : value;
  if (parsed === null || parsed === '') return new Map();
  if (!isBag(parsed)) throw invalid(`${what} must be a JSON object.`);
  return parsed;
}

function textOf(value: Dynamic): string {
  return typeof value === 'string' ? value : toJsonText(value);
}

function timeoutOf(option: Dynamic): number | undefined {
  if (option === null) return undefined;
  const ticks = typeof option === 'bigint' ? option : parseTimespan(textOf(option));
  if (ticks === null || ticks <= 0n) throw invalid("The option 'servertimeout' must be a timespan, such as 00:01:00.");
  return Math.min(Number(ticks / TICKS_PER_MILLISECOND), limits.queryMilliseconds);
}

/** With no limit on rows, the limit on a query's memory still holds. */
function maxRowsOf(options: Bag): number | undefined {
  const option = member(options, 'truncationmaxrecords');
  if (option === null) return textOf(member(options, 'notruncation')) === 'true' ? Number.POSITIVE_INFINITY : undefined;
  if (!/^\d+$/.test(textOf(option))) throw invalid("The option 'truncationmaxrecords' must be a whole number.");
  return Number(textOf(option));
}
