import { brotliDecompressSync, gunzipSync, type ZlibOptions } from 'node:zlib';
import { unsupported } from '../../core/errors.js';
import { bufferOf } from '../utf8.js';
import { Codec } from './format.js';
import { PADDING } from './padding.js';

/** Each gives no more than `size` bytes. */
export type Decompressors = Partial<Record<Codec, (bytes: Buffer, size: number) => Uint8Array>>;

/** Enough for our own files. `records.ts` adds those that need more code to be loaded. */
export const ZLIB_DECOMPRESSORS: Decompressors = {
  [Codec.Gzip]: (bytes, size) => gunzipSync(bytes, optionsFor(size)),
  [Codec.Brotli]: (bytes, size) => brotliDecompressSync(bytes, optionsFor(size)),
};

/** One buffer takes all of the output, and leaves room for `paddedView`. */
function optionsFor(size: number): ZlibOptions {
  return { maxOutputLength: size, chunkSize: size + 2 * PADDING };
}

export function pageDecompressor(codec: Codec, known: Decompressors): (bytes: Buffer, size: number) => Buffer {
  const decompress = known[codec];
  if (!decompress && codec !== Codec.None)
    throw unsupported(`Parquet that is compressed with ${Codec[codec] ?? `codec ${codec}`}`);
  return (bytes, size) => {
    const page = decompress && size > 0 ? bufferOf(decompress(bytes, size)) : bytes.subarray(0, size);
    if (page.length !== size) throw new Error('a page has the wrong size');
    return page;
  };
}
