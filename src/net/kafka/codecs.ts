import { gunzipSync } from 'node:zlib';
import { decompressLz4UpTo } from '../../formats/compression/lz4.js';
import { decompressZstdUpTo, loadZstd } from '../../formats/compression/zstd.js';
import { decompressSnappy } from '../../formats/parquet/snappy.js';
import { bufferOf } from '../../formats/utf8.js';
import { kafkaLimits } from './limits.js';
import { BadDataError, bytes, Reader } from './wire.js';

/** Java's clients put Snappy's blocks in a frame that starts so, and has two version numbers next. */
const SNAPPY_FRAME = Buffer.from('\x82SNAPPY\0', 'latin1');
const SNAPPY_HEADER_BYTES = 16;
const { batchBytes } = kafkaLimits;

/** By their numbers in a batch. */
const codecs: readonly { name: string; decompress(data: Buffer): Uint8Array | Promise<Uint8Array> }[] = [
  { name: 'plain', decompress: (data) => data },
  { name: 'gzip', decompress: (data) => gunzipSync(data, { maxOutputLength: batchBytes }) },
  { name: 'Snappy', decompress: fromSnappy },
  { name: 'LZ4', decompress: (data) => withEnoughRoom(data, decompressLz4UpTo) },
  { name: 'ZSTD', decompress: (data) => loadZstd().then(() => withEnoughRoom(data, decompressZstdUpTo)) },
];

export async function decompressBatch(data: Buffer, codec: number): Promise<Buffer> {
  if (codec >= codecs.length)
    throw new BadDataError(`it is compressed with codec ${codec}, which is not gzip, Snappy, LZ4 or ZSTD`);
  const { name, decompress } = codecs[codec];
  try {
    return bufferOf(await decompress(data));
  } catch {
    throw new BadDataError(`its ${name} data is damaged, or holds over ${batchBytes / 2 ** 20} MiB`);
  }
}

/** A batch does not state its size, and room for the largest would be wasted on nearly all. */
function withEnoughRoom(data: Buffer, decompress: (data: Buffer, room: number) => Uint8Array): Uint8Array {
  for (let room = 16 * (data.length + 1); room < batchBytes; room *= 4) {
    try {
      return decompress(data, room);
    } catch {
      // Too little room and damage look alike, until the last attempt.
    }
  }
  return decompress(data, batchBytes);
}

function fromSnappy(data: Buffer): Uint8Array {
  const isFramed = data.subarray(0, SNAPPY_FRAME.length).equals(SNAPPY_FRAME);
  const frame = new Reader(data.subarray(SNAPPY_HEADER_BYTES));
  const blocks: Buffer[] = [];
  let room = batchBytes;
  do {
    const block = isFramed ? bytes.read(frame, 0) : data;
    const size = new Reader(block).unsignedVarint();
    room -= size;
    if (room < 0) throw new RangeError();
    blocks.push(decompressSnappy(block, size));
  } while (isFramed && frame.remaining > 0);
  return Buffer.concat(blocks);
}
