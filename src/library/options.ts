import * as z from 'zod';
import { invalid } from '../core/errors.js';
import type { Compression } from '../formats/compression.js';
import type { Format, MetadataKind } from '../formats/decoder.js';
import type { ValueSettings } from '../formats/settings.js';
import type { Log } from '../health/log.js';
import { validate } from '../settings/mistakes.js';
import { messageKeys, valueKeys } from '../settings/reading.js';
import { WHEN_FULL } from '../storage/settings.js';
import { toJsonText } from '../values/json.js';
import { fromNative } from '../values/native.js';

export interface OpenOptions {
  /** The folder in which everything lasts. Without it, everything is in memory. */
  readonly dataDir?: string;
  /** The memory budget. The default suits the machine. */
  readonly memoryBytes?: number;
  /** The most that the data folder may take. By default it may fill the disk. */
  readonly diskBytes?: number;
  /** What to do when there is no room for more rows. The default is to refuse them. */
  readonly whenFull?: 'refuse' | 'dropOldest';
  /** By default, warnings and errors go to stderr. */
  readonly log?: Log;
}

/** Give a timespan as text with its unit, such as `5m`. */
export type ParameterValue = string | number | bigint | boolean | Date | object;

export interface QueryOptions {
  /** Values for `declare query_parameters`. They are never read as KQL. One that is undefined takes its default. */
  readonly parameters?: Readonly<Record<string, ParameterValue | undefined>>;
  readonly signal?: AbortSignal;
}

export type RowOptions = ValueSettings;

export interface MessageOptions extends ValueSettings {
  /** The default is `json`. */
  readonly format?: Format;
  /** The name of an ingestion mapping. The default is by column name. */
  readonly mapping?: string;
  readonly compression?: Compression;
  /** Where a JSON or MessagePack message has its list of rows, such as `data.stations`. */
  readonly records?: string;
  /** Whether each message of CSV or text starts with a header. */
  readonly ignoreFirstRecord?: boolean;
  /** Columns that are filled from outside the records, by name. */
  readonly metadata?: Readonly<Record<string, MetadataKind>>;
}

export const openOptionsSchema: z.ZodType<OpenOptions> = z.strictObject({
  dataDir: z.string().optional(),
  memoryBytes: z.number().optional(),
  diskBytes: z.number().optional(),
  whenFull: z.enum(WHEN_FULL).optional(),
  log: z.custom<Log>((value) => typeof value === 'function', "'log' must be a function.").optional(),
});

export const queryOptionsSchema: z.ZodType<QueryOptions> = z.strictObject({
  parameters: z.custom<QueryOptions['parameters']>().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

export const rowOptionsSchema: z.ZodType<RowOptions> = z.strictObject(valueKeys);

export const messageOptionsSchema: z.ZodType<MessageOptions> = z.strictObject(messageKeys);

/** JavaScript has no compiler to catch a misspelt option, and a `dataDir` that went unread would lose every row. */
export function checked<T>(method: string, schema: z.ZodType<T>, given: unknown): T {
  if (typeof given !== 'object' || given === null) throw invalid(`${method}() takes its settings as an object.`);
  const result = validate(schema, given);
  if ('mistakes' in result) throw invalid(result.mistakes.map(({ message }) => message).join(' '));
  return result.value;
}

export function parameterTexts({ parameters = {} }: QueryOptions): Map<string, string> {
  const texts = new Map<string, string>();
  for (const [name, value] of Object.entries(parameters)) {
    if (value === null) throw invalid(`The parameter '${name}' is null. Leave it out, and declare a default for it.`);
    if (value instanceof Date) texts.set(name, value.toJSON() ?? String(value));
    else if (typeof value === 'object') texts.set(name, toJsonText(fromNative(value)));
    else if (value !== undefined) texts.set(name, String(value));
  }
  return texts;
}
