import * as z from 'zod';
import { rateLimitSchema } from '../connector/rate-limit.js';
import { durationSchema } from '../rules/duration.js';
import { text } from '../settings/text.js';

/** Kusto takes 4 MB in one streaming request. This is under it, however a megabyte is counted. */
export const MAX_FORWARD_BYTES = 4_000_000;

/** The keys of every forward, besides its target's. */
export const forwardKeys = {
  name: text.optional().describe("For logs and metrics. The default is the table's."),
  table: z.string().describe('The table whose new rows are sent, or the view whose finished windows are.'),
  finishedAfter: durationSchema
    .optional()
    .describe("For a view: how long after a window's end, and its last change, it is sent. The default is 1m."),
  backfill: z.boolean().optional().describe('At the first start, also sends the rows that the table has already.'),
  every: durationSchema.optional().describe('The pause between sends while nothing is backed up. The default is 1s.'),
  timeout: durationSchema.optional().describe('How long one send may take. The default is 2m.'),
  maxRows: z.int().min(1).max(65_000).optional().describe('Of one send. The default is 65,000, and 100 for MQTT.'),
  maxBytes: z.int().min(1024).max(MAX_FORWARD_BYTES).optional().describe('Of one send, before compression.'),
  rateLimit: rateLimitSchema.optional().describe('No period of this length has more rows sent in it than count.'),
};

export type ForwardConfig = z.infer<z.ZodObject<typeof forwardKeys>>;

export function forwardNameOf({ name, table }: ForwardConfig): string {
  return name ?? table;
}
