import { gunzipSync, gzipSync } from 'node:zlib';
import { invalid, messageOf, overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';

export const compressions = ['none', 'gzip'] as const;

export type Compression = (typeof compressions)[number];

/** Stops at the limit of a message, so that a small bomb costs no more than a large message. */
export function decompressed(payload: Uint8Array, compression: Compression): Uint8Array {
  if (compression === 'none') return payload;
  try {
    return gunzipSync(payload, { maxOutputLength: limits.messageBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') {
      throw overLimit('The size of a message in bytes, after decompression,', limits.messageBytes);
    }
    throw invalid(`The message is not valid gzip: ${messageOf(error)}.`);
  }
}

export function compressed(payload: Uint8Array, compression: Compression): Uint8Array {
  return compression === 'none' ? payload : gzipSync(payload);
}

export function looksLikeGzip(payload: Uint8Array): boolean {
  return payload[0] === 0x1f && payload[1] === 0x8b;
}
