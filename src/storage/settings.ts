import * as z from 'zod';

export const SMALLEST_MEMORY_BYTES = 2 ** 20;
/** A smaller folder would hardly hold its log and a checkpoint. */
export const SMALLEST_DISK_BYTES = 16 * 2 ** 20;
export const WHEN_FULL = ['refuse', 'dropOldest'] as const;

/** They are read each time that they are needed, so whoever gave them can change them. */
export interface RoomSettings {
  /** The most that the data folder may take. */
  readonly diskBytes?: number;
  readonly whenFull?: (typeof WHEN_FULL)[number];
}

const SIZE = /^\s*(\d+(?:\.\d+)?)\s*([MmGgTt])i?[Bb]?\s*$/;
const SIZE_HELP = 'Write a size of at least 1MB, such as 256MB or 2GB.';
const DISK_HELP = 'Write a size of at least 16MB, such as 500MB or 8GB.';

function bytesOf(size: string): number {
  const [, count, unit = ''] = SIZE.exec(size) ?? [];
  return Math.round(Number(count) * 1024 ** (2 + 'MGT'.indexOf(unit.toUpperCase())));
}

/** The keys of edgehouse.yaml that bound memory and disk. */
export const storageKeys = {
  memory: z
    .string({ error: SIZE_HELP })
    .refine((size) => bytesOf(size) >= SMALLEST_MEMORY_BYTES, SIZE_HELP)
    .optional()
    .describe('The memory budget, such as 256MB. The default is a quarter of the machine.'),
  disk: z
    .string({ error: DISK_HELP })
    .refine((size) => bytesOf(size) >= SMALLEST_DISK_BYTES, DISK_HELP)
    .optional()
    .describe('The most that the data folder may take, such as 8GB. By default it may fill the disk.'),
  whenFull: z
    .enum(WHEN_FULL)
    .optional()
    .describe('When there is no room for more rows: refuse them, which is the default, or drop the oldest.'),
};

/** For `openEngine`. */
export function memoryBytesOf({ memory }: { readonly memory?: string }): number | undefined {
  return memory === undefined ? undefined : bytesOf(memory);
}

export function roomSettingsOf({ disk, whenFull }: Pick<RoomSettings, 'whenFull'> & { disk?: string }): RoomSettings {
  return { diskBytes: disk === undefined ? undefined : bytesOf(disk), whenFull };
}
