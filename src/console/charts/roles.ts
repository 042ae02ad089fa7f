import { isNumeric, type ScalarType } from '../../core/types.js';
import { type Cell, cellText, type Result } from '../results/result.js';

/** A result that does not fit the chart that it asks for. */
export class ChartError extends Error {}

export function labelOf(cell: Cell): string {
  return cellText(cell) || '(empty)';
}

/** Turns the arrays of `make-series` into rows. */
export function unpacked(result: Result): Result {
  const [first = []] = result.rows;
  const lead = first.findIndex(Array.isArray);
  if (lead < 0) return result;
  const typeOf = (cell: Cell): ScalarType => {
    const sample = (cell as Cell[]).find((element) => element !== null);
    if (typeof sample !== 'string' || !Number.isNaN(Number(sample)) || sample === 'NaN') return 'real';
    if (/^-?(?:\d+\.)?\d\d:\d\d:\d\d(?:\.\d+)?$/.test(sample)) return 'timespan';
    return /^\d{4}-\d\d-\d\dT/.test(sample) ? 'datetime' : 'string';
  };
  return {
    ...result,
    columns: result.columns.map((field, index) =>
      Array.isArray(first[index]) ? { ...field, type: typeOf(first[index]) } : field,
    ),
    rows: result.rows.flatMap((row) =>
      (Array.isArray(row[lead]) ? (row[lead] as Cell[]) : []).map((_, at) =>
        row.map((cell) => (Array.isArray(cell) ? (cell[at] ?? null) : cell)),
      ),
    ),
  };
}

/** Which columns give the x, the values, and the names of the series. */
export function rolesOf(
  { columns, visualization }: Result,
  isCategorical: boolean,
): { x: number; ys: number[]; splits: number[]; flags: number[] } {
  const named = (list: string | null | undefined): number[] | undefined =>
    list?.split(',').map((name) => {
      const index = columns.findIndex((column) => column.name === name.trim());
      if (index < 0) throw new ChartError(`The result has no column '${name}' to draw.`);
      return index;
    });
  const time = isCategorical ? -1 : columns.findIndex(({ type }) => type === 'datetime');
  const [x] = named(visualization?.XColumn) ?? [
    (isNumeric(columns[0].type) || columns[0].type === 'timespan') &&
    !/^(time|anomaly)chart$/.test(visualization?.Visualization ?? '')
      ? 0
      : Math.max(time, 0),
  ];
  const others = (fits: (type: ScalarType) => boolean): number[] =>
    columns.flatMap(({ type }, index) => (index !== x && fits(type) ? index : []));
  const splits =
    named(visualization?.Series) ?? others((type) => type === 'string' || type === 'bool' || type === 'guid');
  const flags = (visualization?.Visualization === 'anomalychart' && named(visualization.AnomalyColumns)) || [];
  const ys = (named(visualization?.YColumns) ?? others(isNumeric).filter((index) => !splits.includes(index))).filter(
    (index) => !flags.includes(index),
  );
  if (ys.length === 0) throw new ChartError('A chart needs a column for the x-axis, and then a column of numbers.');
  return { x, ys, splits, flags };
}
