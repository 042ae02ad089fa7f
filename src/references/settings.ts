import * as z from 'zod';
import { fileFormats } from '../formats/files/input.js';
import { durationSchema } from '../rules/duration.js';
import { recordsKey, valueKeys } from '../settings/reading.js';

/** The keys of every reference, besides its origin's. */
export const referenceKeys = {
  table: z.string().describe('The table whose rows are replaced by each version.'),
  dateFormat: z.string().optional().describe('How {date} is written, in UTC. The default is YYYY/MM/DD.'),
  timeFormat: z.string().optional().describe('How {time} is written, in UTC. The default is HH.'),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with each request for the URL.'),
  refresh: durationSchema
    .optional()
    .describe('How often to look for a new version. The default is 15m, and 1s for files.'),
  cron: z.string().optional().describe('When to look, in UTC, in place of refresh.'),
  timeout: durationSchema.optional().describe('How long a URL or a database may take. The default is 1m.'),
  minRows: z.int().min(0).optional().describe('A version with fewer rows is refused. 0 lets the table be emptied.'),
  format: z.enum(fileFormats).optional().describe('The default goes by the extension or the content type.'),
  mapping: z.string().optional().describe('An ingestion mapping of the table. The default is by column name.'),
  records: recordsKey,
  delimiter: z.string().optional().describe('Of CSV: one character, or tab.'),
  headerLine: z.int().min(1).max(9999).optional().describe('The line of CSV that names the columns.'),
  encoding: z.string().optional().describe('Of CSV. The default is utf-8.'),
  ...valueKeys,
};

/** A file is the one origin that needs no network, and this folder has it. */
export type ReferenceConfig = z.infer<z.ZodObject<typeof referenceKeys>> & { readonly file?: string };
