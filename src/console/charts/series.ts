import { isNumeric, type ScalarType } from '../../core/types.js';
import { counted } from '../format.js';
import { type Cell, cellNumber, cellText, type Result } from '../results/result.js';

export const MAX_SERIES = 24;

export interface Series {
  readonly name: string;
  /** One for each x. */
  readonly values: readonly (number | null)[];
  /** Where among the xs an `anomalychart` marks it. */
  readonly anomalies?: readonly number[];
}

export interface ChartData {
  readonly axis: 'time' | 'number' | 'category';
  /** Ascending. For categories, they count from 0. */
  readonly xs: readonly number[];
  readonly labels: readonly string[];
  readonly series: readonly Series[];
  /** In a stack, where the top of each series is. The first series is uppermost. */
  readonly tops?: readonly (readonly number[])[];
  readonly hasAllSeries: boolean;
  /** What was left out. */
  readonly notes: readonly string[];
}

/** A result that does not fit the chart that it asks for. */
export class ChartError extends Error {}

export function colourOf(index: number): string {
  return `var(--series-${index % 8})`;
}

/** Turns the arrays of `make-series` into rows. */
function unpacked(result: Result): Result {
  const [first = []] = result.rows;
  const lead = first.findIndex(Array.isArray);
  if (lead < 0) return result;
  const typeOf = (cell: Cell): ScalarType => {
    const sample = (cell as Cell[]).find((element) => element !== null);
    if (typeof sample !== 'string' || !Number.isNaN(Number(sample)) || sample === 'NaN') return 'real';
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
function rolesOf(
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
    isNumeric(columns[0].type) && !/^(time|anomaly)chart$/.test(visualization?.Visualization ?? '')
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

function runningTotals(values: readonly (number | null)[]): (number | null)[] {
  let total = 0;
  return values.map((value) => (value === null ? null : (total += value)));
}

function notesOf(series: number, rowsWithoutX: number, infinities: number): string[] {
  return [
    series > MAX_SERIES && `Only the first ${MAX_SERIES} of ${series} series are drawn.`,
    rowsWithoutX > 0 && `Left out: ${counted(rowsWithoutX, 'row')} with no x.`,
    infinities > 0 && `Left out: ${counted(infinities, 'infinite value')}.`,
  ].filter((note) => note !== false);
}

interface Slot {
  readonly x: number;
  readonly label: string;
  /** By series. */
  readonly values: number[];
  readonly isAnomaly: boolean[];
}

/** Rows of one series with the same x stay apart: adding them up or keeping one would show a value that is not there. */
export function chartDataOf(given: Result, isCategorical: boolean): ChartData {
  const result = unpacked(given);
  const { columns, rows } = result;
  const { x, ys, splits, flags } = rolesOf(result, isCategorical);
  const { type } = columns[x];
  const axis =
    isCategorical || !(isNumeric(type) || type === 'datetime') ? 'category' : type === 'datetime' ? 'time' : 'number';
  const seriesIds = new Map<string, number>();
  const places = new Map<string, { slots: Slot[]; used: number[] }>();
  let [rowsWithoutX, infinities] = [0, 0];
  for (const row of rows) {
    const label = cellText(row[x]) || '(empty)';
    const position = axis === 'category' ? 0 : cellNumber(row[x], type);
    if (!Number.isFinite(position)) {
      rowsWithoutX++;
      continue;
    }
    const place = places.get(label) ?? { slots: [], used: [] };
    places.set(label, place);
    for (const [order, y] of ys.entries()) {
      const parts = splits.map((index) => cellText(row[index]) || '(empty)');
      const name = (ys.length > 1 || parts.length === 0 ? [...parts, columns[y].name] : parts).join(' · ');
      const id = seriesIds.get(name) ?? seriesIds.size;
      seriesIds.set(name, id);
      if (id >= MAX_SERIES) continue;
      const turn = (place.used[id] = (place.used[id] ?? -1) + 1);
      const value = cellNumber(row[y], columns[y].type);
      if (Math.abs(value) === Infinity) infinities++;
      const slot = (place.slots[turn] ??= { x: position, label, values: [], isAnomaly: [] });
      slot.values[id] = value;
      // The first column of flags marks the first column of values, and so on.
      slot.isAnomaly[id] = order < flags.length && Boolean(cellNumber(row[flags[order]], 'real'));
    }
  }
  const slots = [...places.values()].flatMap((place) => place.slots).sort((left, right) => left.x - right.x);
  const series = [...seriesIds].slice(0, MAX_SERIES).map(([name, id]) => {
    const own = slots.map(({ values }) => (Number.isFinite(values[id]) ? values[id] : null));
    const anomalies = flags.length > 0 ? slots.flatMap(({ isAnomaly }, at) => (isAnomaly[id] ? at : [])) : undefined;
    return { name, values: result.visualization?.Accumulate ? runningTotals(own) : own, anomalies };
  });
  // A series then keeps its colour as the rows come and go.
  if (splits.length > 0) series.sort((left, right) => left.name.localeCompare(right.name, 'en', { numeric: true }));
  return {
    axis,
    xs: slots.map((slot, index) => (axis === 'category' ? index : slot.x)),
    labels: slots.map(({ label }) => label),
    series,
    hasAllSeries: seriesIds.size <= MAX_SERIES,
    notes: notesOf(seriesIds.size, rowsWithoutX, infinities),
  };
}
