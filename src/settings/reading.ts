import * as z from 'zod';
import { compressions } from '../formats/compression.js';
import { formats, type MetadataKind, metadataKinds } from '../formats/decoder.js';
import { epochUnits } from '../formats/epoch.js';
import { dateOrders, decimalMarks } from '../formats/settings.js';

/** How values are read. Every way in takes these. */
export const valueKeys = {
  timeZone: z.string().optional().describe('The IANA zone of times that name none. The default is UTC.'),
  epoch: z.enum(epochUnits).optional().describe('The unit of numbers sent to datetime columns.'),
  dateOrder: z.enum(dateOrders).optional().describe('Whether 01/02/2025 has the day or the month first.'),
  decimalMark: z.enum(decimalMarks).optional().describe('Whether 1,234 and 1.234 have a fraction.'),
};

export const recordsKey = z
  .string()
  .optional()
  .describe('Where a JSON or MessagePack document has its list of rows, such as data.stations.');

export function metadataKey(kinds: readonly string[]): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodType<string>>> {
  return z.record(z.string(), z.enum(kinds)).optional().describe('Columns filled from outside the payload.');
}

/** How a message becomes rows, for a source and for the library. */
export const messageKeys = {
  format: z.enum(formats).optional().describe('The default is json.'),
  compression: z.enum(compressions).optional().describe('How each message is compressed. The default is none.'),
  records: recordsKey,
  ignoreFirstRecord: z.boolean().optional().describe('Whether each message of CSV or text starts with a header.'),
  mapping: z.string().optional().describe('An ingestion mapping of the table. The default is by column name.'),
  metadata: metadataKey(metadataKinds) as z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodType<MetadataKind>>>,
  ...valueKeys,
};
