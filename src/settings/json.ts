import type * as z from 'zod';
import { invalid } from '../core/errors.js';

/** `what` is a noun phrase: "The request". An error never quotes the text, which may hold a secret. */
export function readJson<T>(text: string, schema: z.ZodType<T>, what: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw invalid(`${what} is not valid JSON.`);
  }
  return checked(value, schema, what);
}

export function checked<T>(value: unknown, schema: z.ZodType<T>, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw invalid(`${what} is wrong${path.length > 0 ? ` at '${path.join('.')}'` : ''}. ${message}`);
}
