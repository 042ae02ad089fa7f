import * as arrow from 'apache-arrow';
import { BatchBuilder } from '../../columns/builder.js';
import type { Dictionary } from '../../columns/dictionary.js';
import type { Vector } from '../../columns/vector.js';
import { type Field, scalarTypes } from '../../core/types.js';
import { untagged } from '../../values/dynamic.js';
import { Arena } from '../../values/packed/arena.js';
import { fromLosslessText } from '../lossless.js';
import { bufferOf } from '../utf8.js';
import { TYPE_KEY } from './columns.js';

/** Format 1 kept each chunk as an Arrow IPC file. They are read only until they have been converted. */

/** It is `json` in a field's metadata when its dictionary holds lossless JSON, and not plain text. */
const ENCODING_KEY = 'kql.encoding';

/** The result has its `schema`, and shares no memory with the bytes. */
export function decodeChunk(bytes: Uint8Array): BatchBuilder {
  const { schema, batches } = arrow.tableFromIPC(bytes);
  const builder = new BatchBuilder(schema.fields.map(fieldOf));
  const [{ numRows, data }] = batches;
  builder.reserve(numRows);
  for (const [index, field] of schema.fields.entries())
    decodeColumn(field, data.children[index], builder.vectors[index]);
  builder.length = numRows;
  return builder;
}

function fieldOf({ name, metadata }: arrow.Field): Field {
  const type = scalarTypes.find((candidate) => candidate === metadata.get(TYPE_KEY));
  if (!type) throw new Error(`the column '${name}' has no KQL type`);
  return { name, type };
}

function decodeColumn(field: arrow.Field, data: arrow.Data, vector: Vector): void {
  const { length, values } = data;
  if (vector.layout === 'byte') {
    for (let row = 0; row < length; row++) vector.values[row] = (values[row >> 3] >> (row & 7)) & 1;
  } else {
    if (values.length < length) throw new Error(`the column '${field.name}' is cut short`);
    vector.values.set(values.subarray(0, length));
  }
  if (data.dictionary) readEntries(field.metadata.get(ENCODING_KEY), data.dictionary.data[0], vector.dictionary);
  else if (data.nullCount > 0) {
    for (let row = 0; row < length; row++) if (!data.getValid(row)) vector.setNull(row);
  }
}

/** The first entry is the missing value, which every dictionary has. */
function readEntries(
  encoding: string | undefined,
  { length, values, valueOffsets }: arrow.Data,
  dictionary: Dictionary,
): void {
  const { arena, type } = dictionary;
  const bytes = bufferOf(values).subarray(0, valueOffsets[length]);
  if (encoding === 'json') {
    for (let code = 1; code < length; code++) {
      const value = fromLosslessText(bytes.toString('utf8', valueOffsets[code], valueOffsets[code + 1]));
      dictionary.append(type === 'dynamic' ? value : untagged(value));
    }
    return;
  }
  const source = new Arena();
  const start = source.appendBlock(bytes);
  for (let code = 1; code < length; code++)
    dictionary.add(arena.appendText(source.view, start + valueOffsets[code], start + valueOffsets[code + 1]));
  dictionary.seal();
}
