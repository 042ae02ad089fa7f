import { crc32, gunzipSync } from 'node:zlib';
import { limits } from '../../core/limits.js';
import { ColumnDecoder } from './column-decoder.js';
import type { Footer } from './footer.js';
import { MAX_PAGE_BYTES, type Note } from './format.js';
import { pagesOf } from './pages.js';

/** Gives some bytes of a file. */
export type ReadRange = (start: number, byteLength: number) => Buffer;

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

  column(index: number, group = 0): ColumnDecoder {
    const { length, columns } = this.footer.groups[group];
    const place = columns[index];
    if (length > limits.chunkRows || place.valueCount !== length) throw new Error('its footer is damaged');
    const bytes = this.checkedBytes(index, group);
    const annex =
      bytes.length > place.byteLength
        ? gunzipSync(bytes.subarray(place.byteLength), { maxOutputLength: MAX_PAGE_BYTES })
        : undefined;
    return new ColumnDecoder(this.note.types[index], length, pagesOf(bytes, place, FLAT), annex);
  }

  /** Checks every column without decoding it. */
  verify(): void {
    for (const [group, { columns }] of this.footer.groups.entries()) {
      for (const index of columns.keys()) this.checkedBytes(index, group);
    }
  }

  private checkedBytes(index: number, group: number): Buffer {
    const { start, byteLength } = this.footer.groups[group].columns[index];
    const [checksum, annexBytes] = this.note.columns[group][index];
    const bytes = this.read(start, byteLength + annexBytes);
    if (crc32(bytes) !== checksum) throw new Error('a column fails its checksum');
    return bytes;
  }
}
