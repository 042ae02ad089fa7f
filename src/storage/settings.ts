import * as z from 'zod';

export const SMALLEST_MEMORY_BYTES = 2 ** 20;

const SIZE = /^\s*(\d+(?:\.\d+)?)\s*([MmGg])i?[Bb]?\s*$/;
const SIZE_HELP = 'Write a size of at least 1MB, such as 256MB or 2GB.';

function bytesOf(size: string): number {
  const [, count, unit = ''] = SIZE.exec(size) ?? [];
  return Math.round(Number(count) * 2 ** (unit.toUpperCase() === 'G' ? 30 : 20));
}

/** The keys of edgehouse.yaml that bound memory and disk. */
export const storageKeys = {
  memory: z
    .string({ error: SIZE_HELP })
    .refine((size) => bytesOf(size) >= SMALLEST_MEMORY_BYTES, SIZE_HELP)
    .optional()
    .describe('The memory budget, such as 256MB. The default is a quarter of the machine.'),
};

/** For `openEngine`. */
export function memoryBytesOf({ memory }: { readonly memory?: string }): number | undefined {
  return memory === undefined ? undefined : bytesOf(memory);
}
