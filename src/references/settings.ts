import * as z from 'zod';
import { fileFormats } from '../formats/files/input.js';
import { durationSchema } from '../rules/duration.js';
import { recordsKey, valueKeys } from '../settings/reading.js';

const postgresSchema = z.strictObject({
  url: z.string().describe('postgres://user:password@host/database'),
  query: z.string().describe('Gives every row.'),
  deltaQuery: z.string().optional().describe('Gives the rows that changed since the time $1.'),
  key: z.array(z.string()).min(1).optional().describe('The columns that identify a row, for deltaQuery.'),
});

const keysSchema = z.strictObject({
  table: z.string().describe('The table whose rows are replaced by each version.'),
  file: z.string().optional().describe('A path, which may have {date} and {time} in it.'),
  dateFormat: z.string().optional().describe('How {date} is written, in UTC. The default is YYYY/MM/DD.'),
  timeFormat: z.string().optional().describe('How {time} is written, in UTC. The default is HH.'),
  url: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with each request for the URL.'),
  postgres: postgresSchema.optional(),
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
});

export type ReferenceConfig = z.infer<typeof keysSchema>;
export type PostgresConfig = z.infer<typeof postgresSchema>;

export const referenceSchema = keysSchema
  .refine(
    ({ file, url, postgres }) => [file, url, postgres].filter((origin) => origin !== undefined).length === 1,
    'A reference needs exactly one of file, url and postgres.',
  )
  .refine(({ refresh, cron }) => !(refresh && cron), 'A reference takes refresh or cron, and not both.')
  .refine(({ postgres }) => !postgres?.deltaQuery || postgres.key, {
    error: 'deltaQuery needs key, the list of columns that identify a row.',
    path: ['postgres', 'deltaQuery'],
  });
