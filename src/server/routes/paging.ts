import * as z from 'zod';

/** The `limit` in the query string of a list. */
export function limitKey(most = 1000): z.ZodType<number> {
  return z.coerce.number().int().min(1).max(most).default(100);
}
