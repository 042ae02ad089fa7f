import { getHeapStatistics } from 'node:v8';
import { type Batch, rowAt } from '../columns/batch.js';
import { invalid, overLimit } from '../core/errors.js';
import { type Schema, TICKS_PER_MILLISECOND } from '../core/types.js';
import { fromNative, type Native, toNative } from '../values/native.js';
import { checkedLong } from '../values/number.js';
import { heapBytesOf } from '../values/tree-budget.js';
import { type Dynamic, isArray, isBag, Tagged } from '../values/value.js';
import { outlineOf } from './coverage.js';
import type { Decoder, DecoderOptions } from './decoder.js';
import { findAtPath } from './path.js';
import { RowWriter } from './row-writer.js';

/** Reads the library's rows: whatever `toObjects` gives, and anything that JSON could hold. */
export function createObjectDecoder(schema: Schema, options: DecoderOptions = {}): Decoder<Iterable<unknown>> {
  const rows = new RowWriter(schema, 'json', options);
  const { coverage } = rows;
  return rows.memoryDecoder((objects) => {
    for (const object of objects) {
      const record = fromNative(object);
      if (!isBag(record)) rows.expectOtherThanObject(isArray(record));
      const row = rows.addRow();
      coverage.startRecord();
      for (const column of rows.columns) {
        const field = findAtPath(record, column.path);
        if (field !== undefined) coverage.fill(column);
        const value = field ?? null;
        const { name, type } = column.field;
        if (type === 'datetime' && !options.epoch && (typeof value === 'number' || typeof value === 'bigint')) {
          throw invalid(
            `The datetime column '${name}' was given the number ${value}. Give it a date, or ISO 8601 text.`,
          );
        }
        column.write(row, type === 'timespan' ? fromMilliseconds(value) : value);
      }
      if (!coverage.passes()) rows.examine(outlineOf(record));
    }
  });
}

function fromMilliseconds(value: Dynamic): Dynamic {
  if (typeof value !== 'bigint' && !Number.isFinite(value)) return value;
  const exact = Math.round(Number(value) * Number(TICKS_PER_MILLISECOND));
  const ticks = Number.isFinite(exact) ? checkedLong(BigInt(exact)) : null;
  return ticks === null ? value : new Tagged('timespan', ticks);
}

/** The heap is looked at whenever about this much has been added to it. */
const BYTES_BETWEEN_LOOKS = 4 * 1024 * 1024;
/** The part of V8's heap that may be in use. Past it, the process is close to being ended. */
const FULL_HEAP_SHARE = 0.7;

/** Rows can take far more as objects than as columns, and are refused before they fill the heap. */
export function toObjects(schema: Schema, batch: Batch): Record<string, Native>[] {
  let [bytes, nextLook] = [0, BYTES_BETWEEN_LOOKS];
  return Array.from({ length: batch.length }, (_, row) => {
    const values = rowAt(batch, schema, row);
    for (const value of values) bytes += heapBytesOf(value);
    if (bytes > nextLook) {
      checkHeapTakes(bytes);
      nextLook = bytes + BYTES_BETWEEN_LOOKS;
    }
    return Object.fromEntries(schema.map(({ name, type }, index) => [name, toNative(values[index], type)]));
  });
}

/** Much of a full heap may be garbage, so a small result is not refused for it. */
function checkHeapTakes(bytes: number): void {
  const { heap_size_limit: limit, used_heap_size: used } = getHeapStatistics();
  if (used < limit * FULL_HEAP_SHARE || bytes < limit / 4) return;
  const stated = `${Math.round((limit * FULL_HEAP_SHARE) / 2 ** 20)} MB of Node's heap. Ask for fewer rows, or use toArrow()`;
  throw overLimit('The memory of a result as objects', stated);
}
