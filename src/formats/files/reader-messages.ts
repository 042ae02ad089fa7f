import { type Batch, batchOf } from '../../columns/batch.js';
import type { BatchBuilder } from '../../columns/builder.js';
import { bytesPerValue, type Column, layoutOf, NO_DICTIONARY, viewOf } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import type { ErrorKind } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { Arena } from '../../values/packed/arena.js';
import type { Fault } from './faults.js';
import type { FileFormat } from './input.js';
import type { ReadOptions } from './options.js';

/** What the thread that reads a file is to do. */
export interface ReaderTask {
  readonly path: string;
  readonly name: string;
  readonly format: FileFormat;
  readonly schema: Schema;
  readonly options: Omit<ReadOptions, 'setting'>;
}

/** Some neighbouring pieces of the file, whose rows lie in one set of columns. */
export interface ReaderMessage {
  readonly columns: readonly SentColumn[];
  readonly length: number;
  readonly pieces: readonly SentPiece[];
  readonly bytesRead: number;
  readonly isLast: boolean;
  /** Why the file cannot be read after these pieces. */
  readonly failure?: { readonly kind: ErrorKind; readonly message: string };
}

export interface SentPiece {
  readonly start: number;
  readonly end: number;
  readonly faults: readonly Fault[];
}

/** Each array has a buffer of its own, to be given away. */
type SentColumn = {
  readonly words: Int32Array<ArrayBuffer>;
  readonly validity?: Uint8Array<ArrayBuffer>;
  readonly starts?: Int32Array<ArrayBuffer>;
  readonly arena?: Uint8Array<ArrayBuffer>;
};

/** The length must be a multiple of 8. */
export function sentColumns({ vectors, length }: BatchBuilder): SentColumn[] {
  return vectors.map(({ layout, words, validity, dictionary }) => ({
    words: words.slice(0, (length * bytesPerValue[layout]) / 4),
    ...(validity && { validity: validity.slice() }),
    ...(layout === 'coded' && {
      starts: dictionary.starts.slice(0, dictionary.size),
      arena: new Uint8Array(dictionary.arena.written()),
    }),
  }));
}

export function receivedRows(schema: Schema, { columns, length }: ReaderMessage): Batch {
  const received = columns.map(({ words, validity = null, starts, arena }, index): Column => {
    const { type } = schema[index];
    const layout = layoutOf[type];
    const dictionary = starts && arena ? Dictionary.over(type, Arena.over(arena), starts) : NO_DICTIONARY;
    return { type, layout, values: viewOf(layout, words), words, validity, dictionary };
  });
  return batchOf(received, length);
}
