// A column reaches the encoder's thread as a copy in shared memory. Transferring a buffer would save nothing, as the
// table goes on reading its own, and once any buffer is detached V8 checks for that in every loop over a typed array.
import { bytesPerValue, type Column, viewOf } from '../../columns/column.js';
import { Arena } from '../../values/packed/arena.js';
import type { BareColumn } from './column-encoder.js';

export interface SharedColumn extends Pick<Column, 'type' | 'layout'> {
  readonly length: number;
  readonly words: Uint8Array;
  /** Empty where there is none. */
  readonly validity: Uint8Array;
  readonly starts: Uint8Array;
  readonly arena: Uint8Array;
}

/** Holds one column at a time. It is reused, since fresh pages cost more than the copy does. */
export class SharedMemory {
  private bytes = new Uint8Array(new SharedArrayBuffer(0));

  /** Valid until the next call. */
  share(column: Column, length: number): SharedColumn {
    const parts = partsOf(column, length);
    const size = parts.reduce((sum, part) => sum + aligned(part.length), 0);
    if (size > this.bytes.length) this.bytes = new Uint8Array(new SharedArrayBuffer(2 * size));
    let end = 0;
    const [words, validity, starts, arena] = parts.map((part) => {
      const copy = this.bytes.subarray(end, end + part.length);
      // Unlike `set`, this does not copy to shared memory with atomic steps.
      Buffer.from(copy.buffer, end, part.length).fill(part.length > 0 ? part : 0);
      end += aligned(part.length);
      return copy;
    });
    return { type: column.type, layout: column.layout, length, words, validity, starts, arena };
  }
}

export function receivedColumn({ type, layout, ...parts }: SharedColumn): BareColumn {
  const [words, starts] = [parts.words, parts.starts].map(
    ({ buffer, byteOffset, length }) => new Int32Array(buffer as ArrayBuffer, byteOffset, Math.ceil(length / 4)),
  );
  const validity = parts.validity.length > 0 ? parts.validity : null;
  const dictionary = { size: starts.length, starts, arena: Arena.over(parts.arena) };
  return { type, layout, values: viewOf(layout, words), words, validity, dictionary };
}

/** What sharing a column copies. */
export function sharedBytesOf(column: Column, length: number): number {
  return partsOf(column, length).reduce((sum, part) => sum + part.length, 0);
}

function partsOf({ layout, values, validity, dictionary }: Column, length: number): Uint8Array[] {
  return [
    new Uint8Array(values.buffer, values.byteOffset, length * bytesPerValue[layout]),
    validity?.subarray(0, Math.ceil(length / 8)) ?? new Uint8Array(0),
    new Uint8Array(dictionary.starts.buffer, dictionary.starts.byteOffset, 4 * dictionary.size),
    dictionary.arena.written(),
  ];
}

function aligned(byteLength: number): number {
  return Math.ceil(byteLength / 8) * 8;
}
