import * as arrow from 'apache-arrow';
import type { Batch } from '../../columns/batch.js';
import { type Column, isClear, isNullAt, valueAt } from '../../columns/column.js';
import { invalid } from '../../core/errors.js';
import { type Field, type ScalarType, type Schema, UNIX_EPOCH } from '../../core/types.js';
import { toText } from '../../values/convert.js';
import { checkedLong } from '../../values/number.js';
import { jsonAt } from '../text-encoders.js';
import { arrowField, fixedWidthData, recordBatchOf, storageTypeOf, utf8Data } from './columns.js';

/** A copy of the rows. Times are in nanoseconds, a guid or a decimal is its text, and a dynamic is JSON text. */
export function toArrowTable(schema: Schema, batches: Iterable<Batch>): arrow.Table {
  const arrowSchema = new arrow.Schema(schema.map((field) => arrowField(field, userTypeOf(field.type))));
  const recordBatches: arrow.RecordBatch[] = [];
  for (const batch of batches) {
    if (batch.length === 0) continue;
    const children = schema.map((field, index) => userData(field, batch.column(index), batch.length));
    recordBatches.push(recordBatchOf(arrowSchema, children, batch.length));
  }
  return new arrow.Table(arrowSchema, recordBatches);
}

/** The same in Arrow IPC. */
export function toArrowIpc(schema: Schema, batches: Iterable<Batch>, form: 'stream' | 'file' = 'stream'): Uint8Array {
  return arrow.tableToIPC(toArrowTable(schema, batches), form);
}

function userTypeOf(type: ScalarType): arrow.DataType {
  if (type === 'datetime') return new arrow.TimestampNanosecond('UTC');
  return type === 'timespan' ? new arrow.DurationNanosecond() : storageTypeOf(type);
}

function userData(field: Field, column: Column, length: number): arrow.Data {
  const { type } = field;
  if (column.layout === 'coded') return utf8Data(Array.from({ length }, (_, row) => textAt(column, row)));
  const data = fixedWidthData(column, userTypeOf(type), length);
  if (type === 'datetime' || type === 'timespan') {
    const values = data.values as BigInt64Array;
    for (let row = 0; row < length; row++) {
      if (!isClear(column.validity, row)) values[row] = nanosecondsOf(field, values[row]);
    }
  }
  return data;
}

function textAt(column: Column, row: number): string | null {
  if (isNullAt(column, row)) return null;
  return column.type === 'dynamic' ? jsonAt(column, row) : toText(valueAt(column, row), column.type);
}

function nanosecondsOf({ name, type }: Field, ticks: bigint): bigint {
  const nanoseconds = checkedLong((type === 'datetime' ? ticks - UNIX_EPOCH : ticks) * 100n);
  if (nanoseconds !== null) return nanoseconds;
  const range = type === 'datetime' ? 'the years 1678 to 2261' : '292 years';
  throw invalid(
    `The value ${toText(ticks, type)} in '${name}' does not fit Arrow's nanoseconds, which cover ${range}. ` +
      'Leave it out, or convert the column with tostring().',
  );
}
