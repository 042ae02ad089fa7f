import type { Batch } from '../../../columns/batch.js';
import { type Column, valueAt } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import type { ScalarType } from '../../../core/types.js';
import type { Decimal } from '../../../values/decimal.js';
import { dynamicKey, toDynamic } from '../../../values/dynamic.js';
import type { Value } from '../../../values/value.js';
import type { ColumnFunction } from '../../plan/scalar.js';

/** A column of values that are worked out in the order of the rows. */
function inOrder(type: ScalarType, length: number, valueOfRow: (row: number) => Value): Column {
  const output = new Vector(type, length);
  for (let row = 0; row < length; row++) output.set(row, valueOfRow(row));
  return output;
}

function restarts(flags: Column, row: number): boolean {
  return row === 0 || valueAt(flags, row) === true;
}

/** Each row gets the value of the row that is `offset` further on, or the missing value where there is none. */
export function shifted(offset: number): ColumnFunction {
  return (args) => {
    const { length } = args;
    const rows = new Int32Array(length).fill(-1);
    for (let row = Math.max(0, -offset); row < Math.min(length, length - offset); row++) rows[row] = row + offset;
    const values = args.column(0);
    return new Vector(values.type).gather(values, rows, length, true);
  };
}

/** Takes the first number and the restart flags. */
export function rowNumbers(args: Batch): Column {
  const [first, flags] = [args.column(0), args.column(1)];
  let number: bigint | null = null;
  return inOrder('long', args.length, (row) => {
    if (restarts(flags, row)) number = valueAt(first, row) as bigint | null;
    else if (number !== null) number++;
    return number;
  });
}

function plus(total: Value, term: Value): Value {
  if (total === null || term === null) return total ?? term;
  return typeof total === 'object' ? (total as Decimal).plus(term as Decimal) : (total as number) + (term as number);
}

/** Takes the terms and the restart flags. */
export function runningTotals(args: Batch): Column {
  const [terms, flags] = [args.column(0), args.column(1)];
  let total: Value = null;
  return inOrder(terms.type, args.length, (row) => {
    total = plus(restarts(flags, row) ? null : total, valueAt(terms, row));
    return total;
  });
}

function keyAt(column: Column, row: number): unknown {
  const value = valueAt(column, row);
  if (Number.isNaN(value)) return 'NaN';
  return typeof value === 'object' ? dynamicKey(toDynamic(value, column.type)) : value;
}

/** Takes the terms and the restart flags. Without `isDense`, ties leave gaps. */
export function ranks(isDense: boolean): ColumnFunction {
  return (args) => {
    const [terms, flags] = [args.column(0), args.column(1)];
    let [start, rank] = [0, 0];
    return inOrder('long', args.length, (row) => {
      if (restarts(flags, row)) [start, rank] = [row, 1];
      else if (keyAt(terms, row) !== keyAt(terms, row - 1)) rank = isDense ? rank + 1 : row - start + 1;
      return BigInt(rank);
    });
  };
}

/** Takes the times, the longest session, the longest gap and the restart flags. */
export function sessionStarts(args: Batch): Column {
  const [times, longestSession, longestGap, flags] = [0, 1, 2, 3].map((index) => args.column(index));
  let start: bigint | null = null;
  return inOrder('datetime', args.length, (row) => {
    const time = valueAt(times, row) as bigint | null;
    const isPast = (since: Value, longest: Column): boolean =>
      time === null || since === null || time - (since as bigint) >= (valueAt(longest, row) as bigint);
    if (restarts(flags, row) || isPast(start, longestSession) || isPast(valueAt(times, row - 1), longestGap))
      start = time;
    return start;
  });
}
