import { NO_DICTIONARY } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';
import { PADDING } from './padding.js';

/**
 * The memory into which a scan reads one column of file after file. Fresh buffers would cost more than the decoding:
 * their pages must be mapped, and V8 collects its whole heap for every few dozen megabytes of them.
 */
export class ColumnBuffers {
  private stored = Buffer.alloc(0);
  private vector: Vector | undefined;
  private dictionary: Dictionary | undefined;

  /** Room for the column as it lies in the file. */
  bytes(length: number): Buffer {
    // The next file is about as large, and should fit too.
    if (this.stored.length < length + PADDING) this.stored = Buffer.allocUnsafeSlow(length + (length >> 3) + PADDING);
    return this.stored;
  }

  /** It overwrites the last one that was given, and its dictionary. */
  emptyVector(type: ScalarType, length: number): Vector {
    if (this.vector?.type !== type) [this.vector, this.dictionary] = [new Vector(type), undefined];
    const { vector } = this;
    // The decoder may have left a shared dictionary in it, which `reset` must not recycle.
    vector.dictionary = NO_DICTIONARY;
    vector.reset(length);
    if (vector.layout === 'coded')
      vector.dictionary = this.dictionary = this.dictionary?.recycled() ?? new Dictionary(type);
    return vector;
  }
}
