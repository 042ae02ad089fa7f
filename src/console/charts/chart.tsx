import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Empty, Problem } from '../parts/states.js';
import type { Result } from '../results/result.js';
import { Bars } from './bars.js';
import { PointMap } from './map.js';
import { mapPointsOf } from './map-points.js';
import { Pie } from './pie.js';
import { Plot } from './plot.js';
import type { Mark } from './plot-options.js';
import { ChartError } from './roles.js';
import { type ChartData, chartDataOf, smallestStep } from './series.js';
import { pieDataOf } from './slices.js';
import { stacked } from './stack.js';

const MARKS = new Map<string, Mark>([
  ['timechart', 'line'],
  ['anomalychart', 'line'],
  ['linechart', 'line'],
  ['areachart', 'area'],
  ['columnchart', 'column'],
  ['scatterchart', 'point'],
]);

const STACKABLE = ['areachart', 'columnchart', 'barchart'];

export function asksForChart({ visualization }: Result): boolean {
  return !['table', 'card'].includes(visualization?.Visualization ?? 'table');
}

/** Whether columns at their own places would be slivers, as they are when the numbers are ids and not bins. */
function isSparse({ axis, xs }: ChartData): boolean {
  return axis !== 'time' && xs[xs.length - 1] - xs[0] > smallestStep(xs) * Math.max(100, 4 * xs.length);
}

function drawing(result: Result, unit: string | undefined): VNode {
  const { Visualization, Kind, Ymin, Ymax } = result.visualization ?? {};
  const name = String(Visualization);
  const range = { low: typeof Ymin === 'number' ? Ymin : undefined, high: typeof Ymax === 'number' ? Ymax : undefined };
  if (result.rows.length === 0) return <Empty title="No rows to draw" />;
  if (Kind === 'map' && name === 'scatterchart') return <PointMap {...mapPointsOf(result, range)} unit={unit} />;
  const isStacked = (Kind === 'stacked' || Kind === 'stacked100') && STACKABLE.includes(name);
  if (Kind && !isStacked && Kind !== 'default' && Kind !== 'unstacked')
    throw new ChartError(`The console does not draw a ${name} with kind = ${Kind}.`);
  const dataOf = (isCategorical: boolean): ChartData => {
    const data = chartDataOf(result, isCategorical);
    return isStacked ? stacked(data, Kind === 'stacked100') : data;
  };
  if (name === 'piechart') return <Pie {...pieDataOf(result)} />;
  if (name === 'barchart') return <Bars data={dataOf(true)} />;
  const mark = MARKS.get(name);
  if (!mark) throw new ChartError(`The console does not draw a ${name}.`);
  const startsWithNames = result.columns[0].type === 'string' && !result.visualization?.XColumn;
  const data = dataOf(mark === 'column' && startsWithNames);
  return <Plot data={mark === 'column' && isSparse(data) ? dataOf(true) : data} mark={mark} {...range} />;
}

/** What a result's `render` asks for. */
export function Chart({ result, unit }: { result: Result; unit?: string }): VNode {
  return useMemo(() => {
    try {
      return drawing(result, unit);
    } catch (error) {
      if (!(error instanceof ChartError)) throw error;
      return <Problem error={error} />;
    }
  }, [result, unit]);
}
