import type { Batch } from '../../../columns/batch.js';
import { type Column, valueAt } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { limits } from '../../../core/limits.js';
import type { ScalarType } from '../../../core/types.js';
import type { Decimal } from '../../../values/decimal.js';
import { dynamicKey, toDynamic } from '../../../values/dynamic.js';
import type { Value } from '../../../values/value.js';
import { PAUSE, type Work } from '../../plan/plan.js';
import type { WindowFunction } from '../../plan/scalar.js';

/** Calls `visit` on one stretch of rows after another, with a pause after each. */
function* inStretches(length: number, visit: (start: number, end: number) => void): Work<void> {
  for (let start = 0; start < length; start += limits.batchRows) {
    visit(start, Math.min(length, start + limits.batchRows));
    yield PAUSE;
  }
}

/** A column of values that are worked out in the order of the rows. */
export function* inOrder(type: ScalarType, length: number, valueOfRow: (row: number) => Value): Work<Column> {
  const output = new Vector(type, length);
  yield* inStretches(length, (start, end) => {
    for (let row = start; row < end; row++) output.set(row, valueOfRow(row));
  });
  return output;
}

function restarts(flags: Column, row: number): boolean {
  return row === 0 || valueAt(flags, row) === true;
}

/** Each row gets the value of the row that is `offset` further on, or the missing value where there is none. */
export function shifted(offset: number): WindowFunction {
  return function* (args) {
    const { length } = args;
    const values = args.column(0);
    const output = new Vector(values.type, length);
    output.dictionary = values.dictionary;
    yield* inStretches(length, (start, end) => {
      for (let row = start; row < end; row++) {
        if (row + offset >= 0 && row + offset < length) output.copyValue(values, row + offset, row);
        else output.setNull(row);
      }
    });
    return output;
  };
}

/** Takes the first number and the restart flags. */
export function rowNumbers(args: Batch): Work<Column> {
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
export function runningTotals(args: Batch): Work<Column> {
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
export function ranks(isDense: boolean): WindowFunction {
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
export function sessionStarts(args: Batch): Work<Column> {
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
