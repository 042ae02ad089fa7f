import { ChartError } from './roles.js';
import { continuityOf } from './runs.js';
import { type ChartData, MAX_SERIES } from './series.js';

/** Piles the series up. With `asShares`, each value becomes its percentage of the pile. */
export function stacked(data: ChartData, asShares: boolean): ChartData {
  if (data.series.some(({ values }) => values.some((value) => (value ?? 0) < 0)))
    throw new ChartError('The console does not stack values below zero.');
  if (!data.hasAllSeries) throw new ChartError(`The console does not stack more than ${MAX_SERIES} series.`);
  const totals = data.xs.map((_, at) => data.series.reduce((sum, { values }) => sum + (values[at] ?? 0), 0));
  // Each layer rests on the others, so the pile breaks only where none has a value.
  const piled = totals.map((total, at) => (data.series.some(({ values }) => values[at] !== null) ? total : null));
  const { runs } = continuityOf(data.xs, piled, data.axis === 'time' || data.axis === 'duration');
  const series = data.series.map(({ name, values, isCurrent }) => ({
    name: asShares ? `${name} (%)` : name,
    values: asShares ? values.map((value, at) => value && (100 * value) / totals[at]) : values,
    runs,
    isCurrent,
  }));
  const tops: number[][] = [];
  for (const { values } of series.toReversed())
    tops.unshift(values.map((value, at) => (value ?? 0) + (tops[0]?.[at] ?? 0)));
  return { ...data, series, tops };
}
