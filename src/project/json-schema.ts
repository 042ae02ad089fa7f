import * as z from 'zod';
import { configSchema } from './schema.js';

export const JSON_SCHEMA_NAME = 'edgehouse.schema.json';

/** For editors. Draft 7 is the newest that they all read. */
export function jsonSchemaText(): string {
  const schema = z.toJSONSchema(configSchema, { target: 'draft-7', io: 'input' });
  return `${JSON.stringify({ title: 'An Edgehouse project', ...schema }, null, 2)}\n`;
}
