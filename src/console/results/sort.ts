import { isNumeric, type ScalarType } from '../../core/types.js';
import { type Cell, cellNumber, cellText, type Result } from './result.js';

export interface Order {
  readonly column: number;
  readonly isDescending: boolean;
}

function keyOf(cell: Cell, type: ScalarType): number | bigint | string | null {
  if (cell === null || typeof cell === 'bigint') return cell;
  if (type === 'dynamic' && typeof cell === 'number') return cell;
  // Without its Z, a time with no fraction sorts before the same second with one.
  if (type === 'datetime') return String(cell).slice(0, -1);
  if (!isNumeric(type) && type !== 'timespan') return cellText(cell);
  const value = cellNumber(cell, type);
  return Number.isNaN(value) ? null : value;
}

/** Nulls come last either way. In a dynamic column, numbers are less than all else. */
export function sortedRows({ columns, rows }: Result, order: Order | undefined): Result['rows'] {
  if (!order || order.column >= columns.length) return rows;
  const direction = order.isDescending ? -1 : 1;
  return rows
    .map((row) => ({ row, key: keyOf(row[order.column], columns[order.column].type) }))
    .sort(({ key: left }, { key: right }) => {
      if (left === null || right === null) return Number(left === null) - Number(right === null);
      const byKind = Number(typeof left === 'string') - Number(typeof right === 'string');
      return direction * (byKind || Number(left > right) - Number(left < right));
    })
    .map(({ row }) => row);
}
