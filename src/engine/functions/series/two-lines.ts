import type { Dynamic } from '../../../values/value.js';
import { type FunctionRecord, scalar } from '../record.js';
import { bagOf, centered, completeNumbersOf, seriesOf, severalResults } from './numbers.js';
import { lineThrough, qualityOf } from './regression.js';

/** The fewest points that fix a line. */
const LEAST_POINTS = 2;

/** At each count, the sum of squares that is left when a line is fitted to so many of the first values. */
function residualsOfPrefixes(values: Float64Array): Float64Array {
  const residuals = new Float64Array(values.length + 1);
  let [mean, squares, products] = [0, 0, 0];
  for (const [index, value] of values.entries()) {
    const count = index + 1;
    const step = value - mean;
    mean += step / count;
    squares += step * (value - mean);
    products += (step * index) / 2;
    if (count > LEAST_POINTS) residuals[count] = squares - (12 * products ** 2) / (count ** 3 - count);
  }
  return residuals;
}

/** The number of points in the left part. Of splits that are as good but for rounding, it is the first. */
function bestSplit(values: Float64Array): number {
  const deviations = centered(values);
  const rounding = 1e-13 * deviations.reduce((sum, deviation) => sum + deviation ** 2, 0);
  const [left, right] = [deviations, deviations.toReversed()].map(residualsOfPrefixes);
  const residualAt = (split: number): number => left[split] + right[values.length - split];
  let best = LEAST_POINTS;
  for (let split = best + 1; split <= values.length - LEAST_POINTS; split++) {
    if (residualAt(split) < residualAt(best) - rounding) best = split;
  }
  return best;
}

function fitPart(values: Float64Array, fitted: Float64Array) {
  const { slope, at } = lineThrough(values);
  fitted.set(values.map((_, index) => at(index)));
  const { rsquare, variance, rvariance } = qualityOf(values, fitted);
  return { rsquare, slope, interception: at(-1), variance, rvariance };
}

function fitTwoLines(series: Dynamic) {
  const values = completeNumbersOf(series);
  if (!values || values.length < 2 * LEAST_POINTS) return undefined;
  const split = bestSplit(values);
  const fitted = new Float64Array(values.length);
  const left = fitPart(values.subarray(0, split), fitted.subarray(0, split));
  const right = fitPart(values.subarray(split), fitted.subarray(split));
  const { rsquare, variance, rvariance } = qualityOf(values, fitted);
  return { whole: { rsquare, split_idx: BigInt(split), variance, rvariance, line_fit: seriesOf(fitted) }, right, left };
}

const PART_FIELDS = {
  rsquare: 'real',
  slope: 'real',
  interception: 'real',
  variance: 'real',
  rvariance: 'real',
} as const;

function prefixed<Side extends string, Part extends object>(side: Side, part: Part) {
  const entries = Object.entries(part).map(([field, value]) => [`${side}_${field}`, value]);
  return Object.fromEntries(entries) as { [Field in keyof Part & string as `${Side}_${Field}`]: Part[Field] };
}

const JUMP = 'dynamic([1, 2, 3, 10, 8, 6])';

export const twoLineFunctions: FunctionRecord[] = [
  severalResults({
    name: 'series_fit_2lines',
    usage: 'series',
    doc: 'Splits a series where two straight lines fit it best. The right part starts at `split_idx`, and each part at x = 1. A gap makes every result null.',
    differs:
      'Kusto does not say how short a part may be. Here it has two points or more, and a series of under four gives null.',
    examples: [[`print y = ${JUMP} | extend (rsquare, split) = series_fit_2lines(y) | project split`, 3]],
    params: ['dynamic'],
    fields: {
      rsquare: 'real',
      split_idx: 'long',
      variance: 'real',
      rvariance: 'real',
      line_fit: 'dynamic',
      ...prefixed('right', PART_FIELDS),
      ...prefixed('left', PART_FIELDS),
    },
    run(series) {
      const fit = fitTwoLines(series);
      return fit && { ...fit.whole, ...prefixed('right', fit.right), ...prefixed('left', fit.left) };
    },
  }),
  scalar({
    name: 'series_fit_2lines_dynamic',
    usage: 'series',
    doc: 'The results of `series_fit_2lines` as a bag, with a bag for each of `left` and `right`.',
    examples: [[`series_fit_2lines_dynamic(${JUMP}).right.slope`, -2]],
    params: ['dynamic'],
    returns: 'dynamic',
    run(series) {
      const fit = fitTwoLines(series);
      return fit && bagOf({ ...fit.whole, right: bagOf(fit.right), left: bagOf(fit.left) });
    },
  }),
];
