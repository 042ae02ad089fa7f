import uPlot from 'uplot';
import { compactText, timespanText } from '../format.js';
import type { Run } from './runs.js';
import { type ChartData, colourOf, type Series, smallestStep } from './series.js';
import { shortLabels } from './short-labels.js';
import { spanOf } from './span.js';

export type Mark = 'line' | 'area' | 'column' | 'point';

export interface PlotProps {
  readonly data: ChartData;
  readonly mark: Mark;
  readonly low?: number;
  readonly high?: number;
  /** Levels to draw across, and times to mark. */
  readonly thresholds?: readonly number[];
  readonly events?: readonly number[];
}

const FONT = '11px Inter, system-ui, sans-serif';
const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];
/** For each least step between ticks: the text of a tick, and then its text where the year, month or day changes. */
const TIME_TICKS = [
  [365 * DAY, '{YYYY}', null, null, null, null, null, null, 1],
  [28 * DAY, '{MMM}', '\n{YYYY}', null, null, null, null, null, 1],
  [DAY, '{D} {MMM}', '\n{YYYY}', null, null, null, null, null, 1],
  [MINUTE, '{HH}:{mm}', null, null, '\n{D} {MMM}', null, null, null, 1],
  [SECOND, '{HH}:{mm}:{ss}', null, null, null, null, null, null, 1],
  [1, '{mm}:{ss}.{fff}', null, null, null, null, null, null, 1],
];

const DURATION_STEPS = [
  ...[0.001, 0.01, 0.1, 1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 60 * MINUTE),
  ...[1, 2, 5, 10, 20, 50, 100, 1000, 1e4, 1e5, 1e6, 1e7].map((days) => days * DAY),
];

function tickTexts(splits: readonly number[]): string[] {
  return new Set(splits.map(compactText)).size === splits.length && splits.some((value) => Math.abs(value) >= 10_000)
    ? splits.map(compactText)
    : splits.map((value) => value.toLocaleString('en-US', { maximumSignificantDigits: 12 }));
}

/** A canvas cannot read the style sheet's variables. */
function resolved(colour: string): string {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = colour;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function pixelOf(plot: uPlot, index: number): number {
  return Math.round(plot.valToPos(plot.data[0][index], 'x', true));
}

function gapsBetween(plot: uPlot, runs: readonly Run[]): uPlot.Series.Gaps {
  const { left, width } = plot.bbox;
  const starts = [left, ...runs.map(([, last]) => pixelOf(plot, last))];
  const ends = [...runs.map(([first]) => pixelOf(plot, first)), left + width];
  return starts.map((start, index): [number, number] => [start, ends[index]]).filter(([start, end]) => end > start);
}

/** The points of the runs that are too short to be seen as lines. */
function lonePoints(plot: uPlot, { runs, values }: Series): number[] {
  return runs
    .filter(([first, last]) => pixelOf(plot, last) - pixelOf(plot, first) < 2 * devicePixelRatio)
    .flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, offset) => first + offset))
    .filter((index) => values[index] !== null);
}

function seriesOptions(index: number, current: () => PlotProps): uPlot.Series {
  const { mark, data } = current();
  const stroke = resolved(colourOf(index));
  if (mark === 'point') return { stroke, paths: () => null, points: { show: true, size: 6, fill: stroke } };
  if (mark !== 'column') {
    // In a stack, each series is filled from zero, and covers the foot of those above it.
    const shade = data.tops
      ? stroke
      : resolved(`color-mix(in srgb, ${stroke} ${20 / data.series.length}%, transparent)`);
    return {
      stroke,
      fill: mark === 'area' ? shade : undefined,
      width: data.tops ? 0 : 1.75,
      gaps: (plot) => gapsBetween(plot, current().data.series[index].runs),
      points: { show: false, filter: (plot) => lonePoints(plot, current().data.series[index]), size: 6, fill: stroke },
    };
  }
  const [place, abreast] = data.tops ? [0, 1] : [index, data.series.length];
  const width = (): number => (0.76 * smallestStep(current().data.xs)) / abreast;
  const starts = (): number[] => {
    const offset = (place - abreast / 2) * width();
    return current().data.xs.map((x) => x + offset);
  };
  const disp = { x0: { unit: 1, values: starts }, size: { unit: 1, values: () => [width()] } } as const;
  return { fill: stroke, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ disp }) };
}

function xRange({ data, mark }: PlotProps, least: number, most: number): uPlot.Range.MinMax {
  const { xs, axis } = data;
  const [first = least, last = most] = [xs[0], xs.at(-1)];
  if (first === last && axis === 'time') return [first - 5 * SECOND, last + 5 * SECOND];
  const margin = mark === 'column' ? smallestStep(xs) / 2 : (last - first) / (mark === 'point' ? 50 : 200);
  return spanOf(first === last ? [first, last] : [first - margin, last + margin]);
}

function yRange(
  { mark, low, high, thresholds = [] }: PlotProps,
  least: number | null,
  most: number | null,
): uPlot.Range.MinMax {
  const levels = [least ?? 0, most ?? 1, ...thresholds, ...(mark === 'column' || mark === 'area' ? [0] : [])];
  return spanOf(uPlot.rangeNum(Math.min(...levels), Math.max(...levels), 0.1, true) as number[], low, high);
}

function drawMarkers(
  plot: uPlot,
  { data, thresholds = [], events = [] }: PlotProps,
  [levelColour, eventColour]: string[],
): void {
  const { ctx: pen, bbox } = plot;
  const scale = devicePixelRatio;
  pen.save();
  pen.fillStyle = levelColour;
  for (const level of thresholds) {
    for (let x = 0; x < bbox.width - 6 * scale; x += 10 * scale)
      pen.fillRect(bbox.left + x, plot.valToPos(level, 'y', true) - scale / 2, 6 * scale, 1.5 * scale);
  }
  pen.fillStyle = eventColour;
  for (const x of events.map((time) => plot.valToPos(time, 'x', true))) {
    if (x < bbox.left) continue;
    // An alert by timer can be later than the last value.
    const at = Math.min(x, bbox.left + bbox.width);
    pen.fillRect(at - scale / 2, bbox.top, scale, bbox.height);
    pen.fill(new Path2D(`M${at - 5 * scale} ${bbox.top - 6 * scale}h${10 * scale}L${at} ${bbox.top + 2 * scale}z`));
  }
  for (const { values, anomalies = [] } of data.series) {
    for (const at of anomalies.filter((index) => values[index] !== null)) {
      pen.beginPath();
      pen.arc(
        plot.valToPos(data.xs[at], 'x', true),
        plot.valToPos(values[at] ?? 0, 'y', true),
        4 * scale,
        0,
        2 * Math.PI,
      );
      pen.fill();
    }
  }
  pen.restore();
}

/** The options hold for as long as the theme, the kind of chart and the number of series do. */
export function plotOptions(
  current: () => PlotProps,
  onCursor: (index: number | undefined) => void,
): Omit<uPlot.Options, 'width' | 'height'> {
  const { axis, series } = current().data;
  const [text, line, ...markers] = ['muted', 'line', 'warn', 'bad'].map((name) => resolved(`var(--${name})`));
  const common = { stroke: text, font: FONT, ticks: { show: false } };
  const categories: uPlot.Axis = {
    incrs: [1, 2, 5, 10, 20, 50, 100, 1000, 10_000, 100_000],
    values: (_, splits) => shortLabels(splits.map((index) => current().data.labels[index] ?? '')),
  };
  const durations: uPlot.Axis = { incrs: DURATION_STEPS, values: (_, splits) => splits.map(timespanText) };
  // A tick between two whole numbers would name a value that the column cannot have.
  const numbers: uPlot.Axis = {
    values: (_, splits) => {
      const isWhole = current().data.xs.every(Number.isInteger);
      return tickTexts(splits).map((label, index) => (isWhole && !Number.isInteger(splits[index]) ? '' : label));
    },
  };
  const xAxis = { time: { values: TIME_TICKS }, duration: durations, number: numbers, category: categories }[axis];
  return {
    ms: 1,
    legend: { show: false },
    padding: [10, 24, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { time: axis === 'time', range: (_, least, most) => xRange(current(), least, most) },
      y: { range: (_, least, most) => yRange(current(), least, most) },
    },
    axes: [
      { ...common, ...xAxis, space: axis === 'category' ? 96 : 84, size: 34, grid: { show: false } },
      {
        ...common,
        values: (_, splits) => tickTexts(splits),
        size: (_, texts) => 14 + 7 * Math.max(2, ...(texts ?? []).map((label) => label.length)),
        grid: { stroke: line, width: 1 },
      },
    ],
    series: [{}, ...series.map((_, index) => seriesOptions(index, current))],
    hooks: {
      draw: [(plot) => drawMarkers(plot, current(), markers)],
      setCursor: [(plot) => onCursor(plot.cursor.idx ?? undefined)],
    },
  };
}
