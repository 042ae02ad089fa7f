import * as z from 'zod';
import { durationSchema } from '../rules/duration.js';
import type { InletOptions } from '../runtime/inlet.js';
import { brokerKeys } from '../settings/listen.js';
import { messageKeys } from '../settings/reading.js';

const mqttSchema = z.strictObject({
  topic: z.string().min(1).describe('A topic filter, with + and # as wildcards.'),
  qos: z.literal([0, 1, 2]).optional().describe('The highest QoS asked of an outside broker. The default is 2.'),
  ...brokerKeys,
});

const httpSchema = z.strictObject({
  url: z.string().min(1).describe('Each new answer is a message.'),
  every: durationSchema.optional().describe('How often to ask. The default is 1m.'),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with each request.'),
  timeout: durationSchema.optional().describe('How long one answer may take. The default is 30s.'),
});

const keysSchema = z.strictObject({
  name: z.string().min(1),
  mqtt: mqttSchema.optional(),
  http: httpSchema.optional().describe('A URL to poll, in place of mqtt.'),
  table: z.string().describe('The table that takes the messages.'),
  ...messageKeys,
});

export const sourceSchema = keysSchema.refine(({ mqtt, http }) => !mqtt !== !http, {
  error: "A source needs exactly one of 'mqtt' and 'http'.",
  when: ({ issues }) => issues.length === 0,
});

export type SourceConfig = z.infer<typeof sourceSchema>;
export type MqttSourceConfig = SourceConfig & { readonly mqtt: z.infer<typeof mqttSchema> };
export type HttpSourceConfig = SourceConfig & { readonly http: z.infer<typeof httpSchema> };

export function isMqttSource(source: SourceConfig): source is MqttSourceConfig {
  return source.mqtt !== undefined;
}

export function isHttpSource(source: SourceConfig): source is HttpSourceConfig {
  return source.http !== undefined;
}

/** Takes a source, or just its keys that say how messages are read. */
export function inletOptionsOf(source: Omit<SourceConfig, 'mqtt' | 'http'>): InletOptions {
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
    timeZone,
    epoch,
    dateOrder,
    decimalMark,
  };
}
