import type { ScalarType, Schema } from '../../core/types.js';
import { stringifyExactly } from '../server/json.js';

/** A datetime, a timespan, a decimal, NaN and the infinities are strings. A long is a bigint if it has to be. */
export type Cell = null | boolean | number | bigint | string | object;

/** What `render` asked for, under Kusto's names. */
export interface Visualization {
  readonly Visualization: string | null;
  readonly Title?: string | null;
  readonly Kind?: string | null;
  readonly XColumn?: string | null;
  readonly YColumns?: string | null;
  readonly AnomalyColumns?: string | null;
  readonly Series?: string | null;
  readonly Accumulate?: boolean;
  readonly Ymin?: number | null;
  readonly Ymax?: number | null;
}

export interface Result {
  readonly columns: Schema;
  readonly rows: readonly (readonly Cell[])[];
  readonly visualization?: Visualization;
}

export function cellText(cell: Cell, indent?: number): string {
  if (cell === null) return '';
  return typeof cell === 'object' ? stringifyExactly(cell, indent) : String(cell);
}

const TIMESPAN = /^(-?)(?:(\d+)\.)?(\d+):(\d+):([\d.]+)$/;

/** To draw or sort by. A datetime and a timespan are in milliseconds, and what is not a number is NaN. */
export function cellNumber(cell: Cell, type: ScalarType): number {
  if (cell === null || typeof cell === 'object') return Number.NaN;
  if (type === 'datetime') return Date.parse(String(cell));
  if (type !== 'timespan') return Number(cell);
  const [, sign, days = 0, hours, minutes, seconds] = TIMESPAN.exec(String(cell)) ?? [];
  return (sign ? -1000 : 1000) * (((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds));
}

/** For a query of the console's own, whose columns are known. */
export function objectsOf<T>({ columns, rows }: Result): T[] {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])) as T);
}
