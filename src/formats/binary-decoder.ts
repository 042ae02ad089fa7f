import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import type { Decoder, DecoderOptions } from './decoder.js';
import { RowWriter } from './row-writer.js';

/** A message is one row, which has only its metadata. */
export function createBinaryDecoder(schema: Schema, options: DecoderOptions): Decoder {
  if (options.mapping) throw invalid('The format binary has no fields, and so takes no mapping.');
  const rows = new RowWriter(schema, 'binary', { ...options, mapping: { kind: 'json', columns: [] } });
  if (!rows.keepsPayload) {
    throw invalid('The format binary needs a column for the bytes. Name it with `metadata: { COLUMN: payload }`.');
  }
  return rows.messageDecoder(() => void rows.addRow());
}
