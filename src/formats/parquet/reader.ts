import { crc32, gunzipSync } from 'node:zlib';
import { limits } from '../../core/limits.js';
import type { ColumnBuffers } from './column-buffers.js';
import { ColumnDecoder } from './column-decoder.js';
import type { Footer } from './footer.js';
import { MAX_PAGE_BYTES, type Note } from './format.js';
import { pagesOf } from './pages.js';

/** Gives some bytes of a file. It may put them at the start of `into`, which has room for them. */
export type ReadRange = (start: number, byteLength: number, into?: Buffer) => Buffer;

const FLAT = { definition: 1, repetition: 0 };

/** Reads a file that we wrote, a column at a time. Damage is thrown as a plain `Error`, for the caller to name the file. */
export class ParquetReader {
  private readonly note: Note;

  constructor(
    private readonly footer: Footer,
    private readonly read: ReadRange,
  ) {
    if (!footer.note) throw new Error('another program wrote it');
    this.note = footer.note;
  }

  /** With `buffers`, the column is valid until they are used again. */
  column(index: number, group = 0, buffers?: ColumnBuffers): ColumnDecoder {
    const { length, columns } = this.footer.groups[group];
    const place = columns[index];
    if (length > limits.chunkRows || place.valueCount !== length) throw new Error('its footer is damaged');
    const bytes = this.checkedBytes(index, group, buffers);
    const annex =
      bytes.length > place.byteLength
        ? gunzipSync(bytes.subarray(place.byteLength), { maxOutputLength: MAX_PAGE_BYTES })
        : undefined;
    return new ColumnDecoder(this.note.types[index], length, pagesOf(bytes, place, FLAT), annex, buffers);
  }

  /** Checks every column without decoding it. */
  verify(): void {
    for (const [group, { columns }] of this.footer.groups.entries()) {
      for (const index of columns.keys()) this.checkedBytes(index, group);
    }
  }

  private checkedBytes(index: number, group: number, buffers?: ColumnBuffers): Buffer {
    const { start, byteLength } = this.footer.groups[group].columns[index];
    const [checksum, annexBytes] = this.note.columns[group][index];
    const bytes = this.read(start, byteLength + annexBytes, buffers?.bytes(byteLength + annexBytes));
    if (crc32(bytes) !== checksum) throw new Error('a column fails its checksum');
    return bytes;
  }
}
