import { isNumeric, type ScalarType } from '../../core/types.js';
import { counted, numberText } from '../format.js';
import { cellNumber, type Result } from '../results/result.js';
import { labelOf, rolesOf, unpacked } from './roles.js';
import { type Continuity, continuityOf } from './runs.js';

export const MAX_SERIES = 24;

export interface Series extends Continuity {
  readonly name: string;
  /** One for each x. */
  readonly values: readonly (number | null)[];
  /** Where among the xs an `anomalychart` marks it. */
  readonly anomalies?: readonly number[];
}

export interface ChartData {
  readonly axis: 'time' | 'duration' | 'number' | 'category';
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

const HUES = 8;

/** Each hue comes as it is, then nearer to the text's colour, and then nearer to the background's. */
export function colourOf(index: number): string {
  const hue = `var(--series-${index % HUES})`;
  if (index < HUES) return hue;
  return `color-mix(in srgb, ${hue} 55%, var(${index < 2 * HUES ? '--text' : '--surface'}))`;
}

function axisOf(type: ScalarType): ChartData['axis'] {
  if (type === 'datetime') return 'time';
  if (type === 'timespan') return 'duration';
  return isNumeric(type) ? 'number' : 'category';
}

export function smallestStep(xs: readonly number[]): number {
  const step = xs.reduce(
    (least, x, index) => (x > xs[index - 1] ? Math.min(least, x - xs[index - 1]) : least),
    Infinity,
  );
  return Number.isFinite(step) ? step : 1;
}

function runningTotals(values: readonly (number | null)[]): (number | null)[] {
  let total = 0;
  return values.map((value) => (value === null ? null : (total += value)));
}

function notesOf(series: number, rowsWithoutX: number, infinities: number): string[] {
  return [
    series > MAX_SERIES && `Only the first ${MAX_SERIES} of ${numberText(series)} series are drawn.`,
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
  const scale = axisOf(type);
  const axis = isCategorical ? 'category' : scale;
  const seriesIds = new Map<string, number>();
  const places = new Map<string, { slots: Slot[]; used: number[] }>();
  let [rowsWithoutX, infinities] = [0, 0];
  for (const row of rows) {
    const label = labelOf(row[x]);
    // Categories that have an order of their own keep it, and those with no value come last.
    const position = scale === 'category' ? 0 : cellNumber(row[x], type);
    if (axis !== 'category' && !Number.isFinite(position)) {
      rowsWithoutX++;
      continue;
    }
    const place = places.get(label) ?? { slots: [], used: [] };
    places.set(label, place);
    for (const [order, y] of ys.entries()) {
      const parts = splits.map((index) => labelOf(row[index]));
      const name = (ys.length > 1 || parts.length === 0 ? [...parts, columns[y].name] : parts).join(' · ');
      const id = seriesIds.get(name) ?? seriesIds.size;
      seriesIds.set(name, id);
      if (id >= MAX_SERIES) continue;
      const turn = (place.used[id] = (place.used[id] ?? -1) + 1);
      const value = cellNumber(row[y], columns[y].type);
      if (Math.abs(value) === Infinity) infinities++;
      const slot = (place.slots[turn] ??= {
        x: Number.isNaN(position) ? Number.MAX_VALUE : position,
        label,
        values: [],
        isAnomaly: [],
      });
      slot.values[id] = value;
      // The first column of flags marks the first column of values, and so on.
      slot.isAnomaly[id] = order < flags.length && Boolean(cellNumber(row[flags[order]], 'real'));
    }
  }
  const slots = [...places.values()].flatMap((place) => place.slots).sort((left, right) => left.x - right.x);
  const xs = slots.map((slot, index) => (axis === 'category' ? index : slot.x));
  const series = [...seriesIds].slice(0, MAX_SERIES).map(([name, id]) => {
    const own = slots.map(({ values }) => (Number.isFinite(values[id]) ? values[id] : null));
    const present = own.map((value, at) => (slots[at].values[id] === undefined ? undefined : value));
    const continuity = continuityOf(xs, present, axis === 'time' || axis === 'duration');
    const anomalies = flags.length > 0 ? slots.flatMap(({ isAnomaly }, at) => (isAnomaly[id] ? at : [])) : undefined;
    return { name, values: result.visualization?.Accumulate ? runningTotals(own) : own, anomalies, ...continuity };
  });
  // A series then keeps its colour as the rows come and go.
  if (splits.length > 0) series.sort((left, right) => left.name.localeCompare(right.name, 'en', { numeric: true }));
  return {
    axis,
    xs,
    labels: slots.map(({ label }) => label),
    series,
    hasAllSeries: seriesIds.size <= MAX_SERIES,
    notes: notesOf(seriesIds.size, rowsWithoutX, infinities),
  };
}
