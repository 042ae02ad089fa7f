import { createHash } from 'node:crypto';
import { TICKS_PER_MILLISECOND } from '../core/types.js';
import type { FileInput } from '../formats/files/input.js';
import { ticksOf } from '../rules/duration.js';
import type { ReferenceConfig } from './settings.js';

/** One answer of a server or a database, which is held in memory while it is read. */
export const MAX_DOWNLOAD_BYTES = 256 * 1024 * 1024;

export function timeoutOf({ timeout = '1m' }: ReferenceConfig): number {
  return Math.min(Math.ceil(Number(ticksOf(timeout)) / Number(TICKS_PER_MILLISECOND)), 2 ** 31 - 1);
}

export async function digestOf(input: FileInput): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of input.chunks()) hash.update(chunk);
  return hash.digest('base64url');
}
