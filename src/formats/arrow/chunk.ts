import { setImmediate } from 'node:timers/promises';
import * as arrow from 'apache-arrow';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { type Column, layoutOf } from '../../columns/column.js';
import type { Dictionary } from '../../columns/dictionary.js';
import { Vector } from '../../columns/vector.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { type Field, type Schema, scalarTypes } from '../../core/types.js';
import { untagged } from '../../values/dynamic.js';
import { Arena } from '../../values/packed/arena.js';
import { bodyOf, endOf, kindOf, Tag } from '../../values/packed/layout.js';
import { fromLosslessText } from '../lossless.js';
import { bufferOf } from '../utf8.js';
import { arrowField, fixedWidthData, recordBatchOf, storageTypeOf, TYPE_KEY } from './columns.js';

/**
 * Present in a field's metadata when its dictionary holds something other than plain text: `packed` values or, in
 * format 1, lossless `json`.
 */
const ENCODING_KEY = 'kql.encoding';

/** An Arrow IPC file from which `decodeChunk` gives back the very same rows. It makes way for ingestion. */
export async function encodeChunk(schema: Schema, batch: Batch): Promise<Uint8Array> {
  const parts: Part[] = [];
  for (const [index, field] of schema.entries())
    parts.push(await encodeColumn(field, index, batch.column(index), batch.length));
  const arrowSchema = new arrow.Schema(parts.map((part) => part.field));
  const children = parts.map((part) => part.data);
  return arrow.tableToIPC(new arrow.Table(arrowSchema, [recordBatchOf(arrowSchema, children, batch.length)]), 'file');
}

interface Part {
  readonly field: arrow.Field;
  readonly data: arrow.Data;
}

async function encodeColumn(field: Field, id: number, column: Column, length: number): Promise<Part> {
  if (layoutOf[field.type] !== 'coded') {
    const type = storageTypeOf(field.type);
    return { field: arrowField(field, type), data: fixedWidthData(column, type, length) };
  }
  await setImmediate();
  const used = new Vector(field.type, length);
  used.append(column, length, 0);
  const { dictionary } = used;
  const isPlain = field.type === 'string' && hasOnlyUtf8(dictionary);
  const entries = isPlain ? bodiesOf(dictionary) : packedEntriesOf(dictionary);
  const type = new arrow.Dictionary(entries.type, new arrow.Int32(), id);
  const described = arrowField(field, type);
  if (!isPlain) described.metadata.set(ENCODING_KEY, 'packed');
  const data = used.words.subarray(0, length);
  return {
    field: described,
    data: arrow.makeData({ type, length, nullCount: 0, data, dictionary: new arrow.Vector([entries]) }),
  };
}

function hasOnlyUtf8({ size, starts, arena }: Dictionary): boolean {
  return starts.subarray(0, size).every((start) => kindOf(arena.view, start) === Tag.Text);
}

function bodiesOf({ size, starts, arena: { view } }: Dictionary): arrow.Data {
  const texts = new Arena();
  const first = texts.length;
  const valueOffsets = new Int32Array(size + 1);
  for (let code = 0; code < size; code++) {
    texts.appendBytes(view, bodyOf(view, starts[code]), endOf(view, starts[code]));
    valueOffsets[code + 1] = texts.length - first;
  }
  return arrow.makeData({
    type: new arrow.Utf8(),
    length: size,
    data: texts.bytes.subarray(first, texts.length),
    valueOffsets,
  });
}

/** The entries must lie in the order of their codes. */
function packedEntriesOf({ size, starts, arena }: Dictionary): arrow.Data {
  const valueOffsets = new Int32Array(size + 1).fill(arena.length);
  valueOffsets.set(starts.subarray(0, size));
  valueOffsets[0] = 0;
  return arrow.makeData({
    type: new arrow.Binary(),
    length: size,
    data: arena.bytes.subarray(0, arena.length),
    valueOffsets,
  });
}

/** The result has its `schema`, and shares no memory with the bytes. */
export function decodeChunk(bytes: Uint8Array): BatchBuilder {
  try {
    const { schema, batches } = arrow.tableFromIPC(bytes);
    if (schema.fields.length === 0) throw new Error('it has no columns');
    const builder = new BatchBuilder(schema.fields.map(fieldOf));
    const [{ numRows, data }] = batches;
    if (numRows === 0) return builder;
    builder.reserve(numRows);
    for (const [index, field] of schema.fields.entries())
      decodeColumn(field, data.children[index], builder.vectors[index]);
    builder.length = numRows;
    return builder;
  } catch (error) {
    throw new EdgehouseError('failed', `The chunk cannot be read: ${messageOf(error)}.`);
  }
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
  const source = encoding === 'packed' ? arena : new Arena();
  const start = source.appendBlock(bytes);
  for (let code = 1; code < length; code++) {
    const at = start + valueOffsets[code];
    dictionary.add(source === arena ? at : arena.appendText(source.view, at, start + valueOffsets[code + 1]));
  }
  dictionary.seal();
}
