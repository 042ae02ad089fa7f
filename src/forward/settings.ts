import * as z from 'zod';
import { entraSchema } from '../actions/settings.js';
import { durationSchema } from '../rules/duration.js';
import { brokerKeys } from '../settings/listen.js';

/** Kusto takes 4 MB in one streaming request. This is under it, however a megabyte is counted. */
export const MAX_FORWARD_BYTES = 4_000_000;

const text = z.string().trim().min(1);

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
  .refine(({ token, entra }) => !(token && entra), "Give 'token' or 'entra', and not both.");

const mqttSchema = z.strictObject({
  ...brokerKeys,
  url: text.describe('mqtt://HOST:PORT or mqtts://HOST:PORT.'),
  topic: text.describe('Each row is published to it as a JSON object, at QoS 1.'),
});

const forwardSchema = z
  .strictObject({
    name: text.optional().describe("For logs and metrics. The default is the table's."),
    table: z.string().describe('The table whose new rows are sent.'),
    kusto: kustoSchema.optional().describe('Azure Data Explorer, a Fabric Eventhouse or another Edgehouse.'),
    mqtt: mqttSchema.optional().describe('An upstream broker.'),
    backfill: z.boolean().optional().describe('At the first start, also sends the rows that the table has already.'),
    every: durationSchema.optional().describe('The pause between sends while nothing is backed up. The default is 1s.'),
    timeout: durationSchema.optional().describe('How long one send may take. The default is 2m.'),
    maxRows: z.int().min(1).max(65_000).optional().describe('Of one send. The default is 65,000, and 100 for MQTT.'),
    maxBytes: z.int().min(1024).max(MAX_FORWARD_BYTES).optional().describe('Of one send, before compression.'),
  })
  .refine(({ kusto, mqtt }) => !kusto !== !mqtt, "A forward needs exactly one of 'kusto' and 'mqtt'.");

export type ForwardConfig = z.infer<typeof forwardSchema>;
export type KustoTarget = z.infer<typeof kustoSchema>;
export type MqttTarget = z.infer<typeof mqttSchema>;

export const forwardKeys = {
  forward: z.array(forwardSchema).optional().describe('Tables whose new rows are sent to a cluster or a broker.'),
};

export function forwardNameOf({ name, table }: ForwardConfig): string {
  return name ?? table;
}
