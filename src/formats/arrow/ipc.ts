import { CompressionType, compressionRegistry, type RecordBatch, RecordBatchReader } from 'apache-arrow';
import { overLimit } from '../../core/errors.js';
import { decompressLz4 } from '../compression/lz4.js';
import { decompressZstd } from '../compression/zstd.js';
import { verifyIpc } from './verify.js';

const CODECS = [
  [CompressionType.LZ4_FRAME, decompressLz4],
  [CompressionType.ZSTD, decompressZstd],
] as const;

/** The batches of an IPC stream or file, and the bytes that were decompressed for them. Await `loadZstd` first. */
export function readIpc(
  bytes: Uint8Array,
  maxExpandedBytes: number,
): { batches: RecordBatch[]; expandedBytes: number } {
  verifyIpc(bytes);
  let expandedBytes = 0;
  const allowedSizeOf = ({ buffer, byteOffset }: Uint8Array): number => {
    // IPC puts a buffer's size in the eight bytes before its frames. apache-arrow passes on only the frames.
    const size = Number(new DataView(buffer).getBigUint64(byteOffset - 8, true));
    expandedBytes += size;
    if (expandedBytes > maxExpandedBytes)
      throw overLimit('The size of a message in bytes, after decompression,', maxExpandedBytes);
    return size;
  };
  // A program that embeds Edgehouse shares the registry, so its own codecs are put back.
  const before = CODECS.map(([type]) => [type, compressionRegistry.get(type) ?? {}] as const);
  try {
    for (const [type, decompress] of CODECS)
      compressionRegistry.set(type, { decode: (frames) => decompress(frames, allowedSizeOf(frames)) });
    const reader = RecordBatchReader.from(bytes).open();
    if (!reader.schema) throw new Error('it has no schema');
    const batches = [...reader];
    return { batches, expandedBytes };
  } finally {
    for (const [type, codec] of before) compressionRegistry.set(type, codec);
  }
}
