import * as z from 'zod';
import { chosenBy, type Registry } from '../connector/connector.js';
import type { InletOptions } from '../runtime/inlet.js';
import { messageKeys } from '../settings/reading.js';
import type { SourceConnector } from './source.js';

/** The keys of every source, besides its connector's. */
export const sourceKeys = {
  name: z.string().min(1),
  table: z.string().describe('The table that takes the messages.'),
  ...messageKeys,
};

export interface SourceConfig extends Omit<z.infer<z.ZodObject<typeof sourceKeys>>, 'metadata'> {
  readonly metadata?: Readonly<Record<string, string>>;
}

/** With the attributes of the connector that the source names. */
export function inletOptionsIn(sources: Registry<SourceConnector>, source: SourceConfig): InletOptions {
  return inletOptionsOf(source, chosenBy(sources, source).connector);
}

/** Takes a source, or just its keys that say how messages are read. */
export function inletOptionsOf(source: SourceConfig, connector?: SourceConnector): InletOptions {
  const { name, table, format = 'json', compression, records, ignoreFirstRecord, mapping, metadata } = source;
  const { timeZone, epoch, dateOrder, decimalMark } = source;
  return {
    source: name,
    table,
    format,
    compression: compression === 'none' ? undefined : compression,
    records,
    ignoreFirstRecord,
    mapping,
    metadata: metadata && new Map(Object.entries(metadata)),
    attributeTypes: connector?.attributes,
    timeZone,
    epoch,
    dateOrder,
    decimalMark,
  };
}
