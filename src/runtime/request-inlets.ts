import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { invalid, unknownName } from '../core/errors.js';
import type { Format } from '../formats/decoder.js';
import { asParameter } from '../formats/settings.js';
import { checked } from '../settings/json.js';
import { recordsKey, valueKeys } from '../settings/reading.js';
import type { Engine } from './engine.js';
import type { Inlet, InletOptions } from './inlet.js';

const KEPT_INLETS = 64;

export type RequestSource = 'http' | 'websocket';

const FORMATS = new Map<string, Format>([
  ['json', 'json'],
  ['multijson', 'json'],
  ['csv', 'csv'],
  ['txt', 'text'],
  ['text', 'text'],
  ['msgpack', 'msgpack'],
  ['arrow', 'arrow'],
]);

/** Takes Kusto's names as well as ours. */
export function formatNamed(name: string): Format {
  const format = FORMATS.get(name.toLowerCase());
  if (format) return format;
  throw invalid(`The format '${name}' is not supported. Use one of: ${[...FORMATS.keys()].join(', ')}.`);
}

/** The keys of a source that a client can give in its query string. */
export const requestSettingsSchema = z.strictObject({ ...valueKeys, records: recordsKey });

export type RequestSettings = z.infer<typeof requestSettingsSchema>;

const SETTING_NAMES = Object.keys(requestSettingsSchema.shape);

/**
 * Parts a query string into those settings and the route's `own` parameters. Names may be in any case, as in Kusto.
 * An unknown one is refused, since it may be a setting that the client counts on.
 */
export function readParameters<Own extends string>(
  search: URLSearchParams,
  own: readonly Own[],
): { settings: RequestSettings; given: Partial<Record<Own, string>> } {
  const known = [...own, ...SETTING_NAMES];
  const settings: Record<string, string> = {};
  const given: Partial<Record<string, string>> = {};
  for (const [written, value] of search) {
    const name = known.find((each) => each.toLowerCase() === written.toLowerCase());
    if (name === undefined) throw unknownName('parameter', written, known);
    if (value !== '') (SETTING_NAMES.includes(name) ? settings : given)[name] = value;
  }
  return { settings: checked(settings, requestSettingsSchema, 'The query string'), given };
}

/** The options of a way in at which the client chooses the table and how its messages are read. */
export function requestOptions(
  way: Pick<InletOptions, 'table' | 'format' | 'mapping' | 'ignoreFirstRecord'> & { source: RequestSource },
  settings: RequestSettings,
): InletOptions {
  const search = new URLSearchParams(settings as Record<string, string>);
  const parameters = search.size > 0 ? `?${search}` : undefined;
  return { ...way, ...settings, parameters, setting: asParameter, readsAsKusto: way.source === 'http' };
}

/** The inlets that clients have asked for lately, so that a request does not compile a decoder. */
export class InletCache {
  private readonly inlets: Inlet[] = [];
  private generation: number | undefined;

  constructor(private readonly engine: Engine) {}

  /** Throws if the table or the mapping does not exist. */
  get(options: InletOptions): Inlet {
    const { engine, inlets } = this;
    if (this.generation !== engine.database.generation) inlets.length = 0;
    this.generation = engine.database.generation;
    const known = inlets.find(
      (inlet) => inlet.options.table === options.table && isDeepStrictEqual(inlet.options, options),
    );
    if (known) return known;
    if (inlets.unshift(engine.inlet(options)) > KEPT_INLETS) inlets.pop();
    return inlets[0];
  }
}
