import { invalid } from '../../../core/errors.js';
import type { Dynamic } from '../../../values/value.js';
import { type FunctionRecord, scalar } from '../record.js';
import { bagOf, centered, completeNumbersOf, dot, meanOf, seriesOf, severalResults, varianceOf } from './numbers.js';

const MAX_DEGREE = 32;

type Quality = Record<'rsquare' | 'variance' | 'rvariance', number>;

/** Kusto places the first point of a series at 1. */
function positionsOf(values: Float64Array): Float64Array {
  return values.map((_, index) => index + 1);
}

/** The least-squares line. `at` takes an index. */
export function lineThrough(values: Float64Array): { slope: number; at: (index: number) => number } {
  const offsets = centered(positionsOf(values));
  const slope = values.length > 1 ? dot(offsets, centered(values)) / dot(offsets, offsets) : 0;
  const mean = meanOf(values);
  return { slope, at: (index) => mean + slope * (index + offsets[0]) };
}

export function qualityOf(values: Float64Array, fitted: Float64Array): Quality {
  const variance = varianceOf(values);
  const rvariance = varianceOf(values.map((value, index) => value - fitted[index]));
  return { rsquare: variance === 0 ? 1 : Math.max(0, 1 - rvariance / variance), variance, rvariance };
}

function fitLine(series: Dynamic): Record<keyof Quality | 'slope' | 'interception' | 'line_fit', Dynamic> | undefined {
  const values = completeNumbersOf(series);
  if (!values) return undefined;
  const { slope, at } = lineThrough(values);
  const fitted = values.map((_, index) => at(index));
  const { rsquare, variance, rvariance } = qualityOf(values, fitted);
  return { rsquare, slope, variance, rvariance, interception: at(-1), line_fit: seriesOf(fitted) };
}

/** A polynomial's values at the points, and its coefficients from the lowest power up. */
interface Polynomial {
  readonly values: Float64Array;
  readonly coefficients: Float64Array;
}

function plusMultiple(base: Polynomial, factor: number, added: Polynomial): Polynomial {
  return {
    values: base.values.map((value, index) => value + factor * added.values[index]),
    coefficients: base.coefficients.map((value, index) => value + factor * added.coefficients[index]),
  };
}

/** Forsythe's method: it fits polynomials that are orthogonal over the points, and so solves no unstable system. */
function polynomialThrough(positions: Float64Array, values: Float64Array, degree: number): Polynomial {
  const zero: Polynomial = { values: new Float64Array(values.length), coefficients: new Float64Array(degree + 1) };
  let fit = zero;
  let previous = zero;
  let previousNorm = 1;
  let basis: Polynomial = {
    values: zero.values.map(() => 1),
    coefficients: zero.coefficients.map((_, power) => (power === 0 ? 1 : 0)),
  };
  for (let step = 0; step <= degree; step++) {
    const norm = dot(basis.values, basis.values);
    fit = plusMultiple(fit, (dot(values, basis.values) - dot(fit.values, basis.values)) / norm, basis);
    const raised: Polynomial = {
      values: basis.values.map((value, index) => value * positions[index]),
      coefficients: basis.coefficients.map((_, power, lower) => lower[power - 1] ?? 0),
    };
    const shifted = plusMultiple(raised, -dot(raised.values, basis.values) / norm, basis);
    [previous, previousNorm, basis] = [basis, norm, plusMultiple(shifted, -norm / previousNorm, previous)];
  }
  return fit;
}

export const regressionFunctions: FunctionRecord[] = [
  severalResults({
    name: 'series_fit_line',
    usage: 'series',
    doc: 'Fits a straight line, with the first point at x = 1. A gap makes every result null.',
    examples: [['series_fit_line(dynamic([3, 5, 7]))', 1]],
    params: ['dynamic'],
    fields: {
      rsquare: 'real',
      slope: 'real',
      variance: 'real',
      rvariance: 'real',
      interception: 'real',
      line_fit: 'dynamic',
    },
    run: fitLine,
  }),
  scalar({
    name: 'series_fit_line_dynamic',
    usage: 'series',
    doc: 'The results of `series_fit_line` as a bag.',
    examples: [['series_fit_line_dynamic(dynamic([3, 5, 7])).slope', 2]],
    params: ['dynamic'],
    returns: 'dynamic',
    run: (series) => bagOf(fitLine(series)),
  }),
  severalResults({
    name: 'series_fit_poly',
    usage: 'y [, x [, degree]]',
    doc: `Fits a polynomial of degree 1, or up to ${MAX_DEGREE}. The highest power's coefficient comes first.`,
    differs:
      'With no more distinct values of x than the degree, no one polynomial fits best, and the results are null.',
    examples: [['series_fit_poly(dynamic([1, 4, 9, 16]), dynamic([1, 2, 3, 4]), 2)', 1]],
    params: ['dynamic', 'dynamic?', 'integer?'],
    fields: { rsquare: 'real', coefficients: 'dynamic', variance: 'real', rvariance: 'real', poly_fit: 'dynamic' },
    run(series, places, degree = 1) {
      if (degree < 0 || degree > MAX_DEGREE) {
        throw invalid(`series_fit_poly(): the degree must be from 0 to ${MAX_DEGREE}, not ${degree}.`);
      }
      const values = completeNumbersOf(series);
      const positions = places === undefined ? values && positionsOf(values) : completeNumbersOf(places);
      if (!values || values.length !== positions?.length || new Set(positions).size <= degree) return undefined;
      const fit = polynomialThrough(positions, values, degree);
      const coefficients = seriesOf(fit.coefficients).reverse();
      return { ...qualityOf(values, fit.values), coefficients, poly_fit: seriesOf(fit.values) };
    },
  }),
];
