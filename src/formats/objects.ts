import { type Batch, rowsOf } from '../columns/batch.js';
import { invalid } from '../core/errors.js';
import { type Schema, TICKS_PER_MILLISECOND } from '../core/types.js';
import { fromNative, type Native, toNative } from '../values/native.js';
import { checkedLong } from '../values/number.js';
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

export function toObjects(schema: Schema, batch: Batch): Record<string, Native>[] {
  return rowsOf(batch, schema).map((values) =>
    Object.fromEntries(schema.map(({ name, type }, index) => [name, toNative(values[index], type)])),
  );
}
