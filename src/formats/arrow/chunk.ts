import { setImmediate } from 'node:timers/promises';
import * as arrow from 'apache-arrow';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { type Column, layoutOf } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import type { Vector } from '../../columns/vector.js';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { type Field, type Schema, scalarTypes } from '../../core/types.js';
import { untagged } from '../../values/dynamic.js';
import type { Dynamic, Value } from '../../values/value.js';
import { fromLosslessText, toLosslessText } from '../lossless.js';
import { bufferOf } from '../utf8.js';
import {
  arrowField,
  fixedWidthData,
  recordBatchOf,
  storageTypeOf,
  TYPE_KEY,
  usedEntries,
  utf8Data,
} from './columns.js';

/** Present in a field's metadata when its dictionary holds lossless JSON rather than plain text. */
const ENCODING_KEY = 'kql.encoding';
/** UTF-8 cannot hold half of a surrogate pair. */
const LONE_SURROGATE = /\p{Surrogate}/u;
/** Bags take about a millisecond for this many. */
const VALUES_AT_ONCE = 128;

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
  const { entries, codes } = usedEntries(column, length);
  const isPlain = field.type === 'string' && !entries.some((text) => LONE_SURROGATE.test(text as string));
  const texts = isPlain ? (entries as string[]) : await losslessTexts(entries, field);
  const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32(), id);
  const described = arrowField(field, type);
  if (!isPlain) described.metadata.set(ENCODING_KEY, 'json');
  const dictionary = new arrow.Vector([utf8Data(texts)]);
  return { field: described, data: arrow.makeData({ type, length, nullCount: 0, data: codes, dictionary }) };
}

async function losslessTexts(values: readonly Value[], { type }: Field): Promise<string[]> {
  const texts: string[] = [];
  for (const value of values) if (texts.push(toLosslessText(value, type)) % VALUES_AT_ONCE === 0) await setImmediate();
  return texts;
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
  if (data.dictionary) {
    const texts = textsOf(data.dictionary.data[0]);
    const restore = vector.type === 'dynamic' ? (value: Dynamic): Value => value : untagged;
    const entries = field.metadata.has(ENCODING_KEY) ? texts.map((text) => restore(fromLosslessText(text))) : texts;
    vector.dictionary = new Dictionary(vector.type, entries);
  } else if (data.nullCount > 0) {
    for (let row = 0; row < length; row++) if (!data.getValid(row)) vector.setNull(row);
  }
}

function textsOf({ length, values, valueOffsets }: arrow.Data): string[] {
  const buffer = bufferOf(values);
  return Array.from({ length }, (_, row) => buffer.toString('utf8', valueOffsets[row], valueOffsets[row + 1]));
}
