import * as z from 'zod';

/** A setting that is not empty. Spaces around it, as from pasting, are dropped. */
export const text = z.string().trim().min(1);

export const oneOrMore = z.union([text, z.array(text).min(1)]);
