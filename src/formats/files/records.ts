import { BatchBuilder } from '../../columns/builder.js';
import { EdgehouseError } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import type { Dynamic } from '../../values/value.js';
import type { Decoder, DecoderOptions } from '../decoder.js';

/** What a file has in the place of a message: a line of CSV, a JSON value, a row of Arrow. */
export interface Part<Input = unknown> {
  /** Its line or, in a binary file, its number. */
  readonly place: number;
  /** What the file's decoder takes. In CSV it is the array of fields. */
  value: Input;
  /** Why it cannot be read. */
  problem?: string;
  /** What is odd about it, though it can be read. */
  remark?: string;
  /** As the file has it. */
  readonly source: string | Uint8Array;
}

/** Some neighbouring parts. It is valid until the next block is asked for, though the parts that it gave stay so. */
export interface Block<Input = unknown> {
  parts(): Part<Input>[];
  /** All of them as one input, which is quicker to decode. */
  readonly whole?: Input;
}

/** A file whose layout is known. It only cuts the file into parts, and leaves their meaning to a message's decoder. */
export interface RecordFile<Input = unknown> {
  /** The names of the fields of CSV. */
  readonly header?: readonly string[];
  /** The names and types of the fields, where the file states them. */
  readonly schema?: Schema;
  readonly delimiter?: string;
  readonly remarks?: readonly string[];
  createDecoder(schema: Schema, options: DecoderOptions): Decoder<Input>;
  blocks(): AsyncIterable<Block<Input>>;
}

/** One record as a plain value: an array of texts in CSV, and otherwise usually a bag. */
export type FileRecord = Part<Dynamic>;

const WHOLE_RECORD: Schema = [{ name: 'record', type: 'dynamic' }];

/** A file's records a block at a time, for finding out what it holds. `records` is the setting of that name. */
export async function* recordsOf(file: RecordFile, records: string | undefined): AsyncGenerator<FileRecord[]> {
  if (file.header) {
    for await (const block of file.blocks()) yield block.parts() as FileRecord[];
    return;
  }
  const mapping = { kind: 'json', columns: [{ column: 'record', path: [] }] } as const;
  const decoder = file.createDecoder(WHOLE_RECORD, { mapping, records });
  const values = new BatchBuilder(WHOLE_RECORD);
  const recordsIn = (part: Part): FileRecord[] => {
    try {
      const length = part.problem ? 0 : decoder.decode(part.value, values.clear());
      if (part.problem) return [{ ...part, value: null }];
      return Array.from({ length }, (_, row) => ({ ...part, value: values.column(0).get(row) as Dynamic }));
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      return [{ ...part, value: null, problem: aboutRecord(error.message) }];
    }
  };
  for await (const block of file.blocks()) yield block.parts().flatMap(recordsIn);
}

/** A decoder's reason, in a file's words. */
export function aboutRecord(reason: string): string {
  return reason.replace(/^The message/, 'The record');
}
