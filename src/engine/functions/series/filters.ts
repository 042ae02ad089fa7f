import { invalid, overLimit } from '../../../core/errors.js';
import type { Dynamic } from '../../../values/value.js';
import { spend } from '../../plan/call-time.js';
import { type Example, type FunctionRecord, scalar } from '../record.js';
import { type Complex, fourier, inverseFourier } from './fourier.js';
import { completeNumbersOf, numbersOf, seriesOf, severalResults, sumOf } from './numbers.js';

const MAX_FILTER_STEPS = 200_000_000;

function coefficientsOf(filter: Dynamic, input: Float64Array, name: string): Float64Array {
  const coefficients = completeNumbersOf(filter);
  if (!coefficients) throw invalid(`${name}(): the coefficients must be an array of one or more numbers.`);
  if (input.length * coefficients.length > MAX_FILTER_STEPS) {
    throw overLimit(`The length of the series times that of the filter in ${name}()`, MAX_FILTER_STEPS);
  }
  return coefficients;
}

/** Weighs the values from `newest` backwards. Those outside the series count as 0. */
function weighted(values: Float64Array, weights: Float64Array, newest: number): number {
  const last = Math.min(weights.length - 1, newest);
  spend(weights.length);
  let sum = 0;
  for (let age = Math.max(0, newest - values.length + 1); age <= last; age++)
    sum += weights[age] * values[newest - age];
  return sum;
}

function finiteResponse(series: Dynamic, filter: Dynamic, normalize?: boolean, center = false): Dynamic {
  const input = numbersOf(series);
  if (!input) return null;
  const weights = coefficientsOf(filter, input, 'series_fir');
  const hasNegative = weights.some((weight) => weight < 0);
  if (normalize && hasNegative) return null;
  const divisor = (normalize ?? !hasNegative) ? sumOf(weights) : 1;
  const lead = center ? (weights.length - 1) >> 1 : 0;
  return seriesOf(input.map((_, index) => weighted(input, weights, index + lead) / divisor));
}

function infiniteResponse(series: Dynamic, numerators: Dynamic, denominators: Dynamic): Dynamic {
  const input = numbersOf(series);
  if (!input) return null;
  const [forward, backward] = [numerators, denominators].map((filter) => coefficientsOf(filter, input, 'series_iir'));
  if (backward[0] === 0) throw invalid('series_iir(): the first denominator must not be 0.');
  const feedback = backward.subarray(1);
  const output = new Float64Array(input.length);
  for (let index = 0; index < input.length; index++) {
    output[index] = (weighted(input, forward, index) - weighted(output, feedback, index - 1)) / backward[0];
  }
  return seriesOf(output);
}

function transform(name: string, doc: string, apply: (input: Complex) => Complex, example: Example): FunctionRecord {
  return severalResults({
    name,
    usage: 'real [, imaginary]',
    doc,
    examples: [example],
    params: ['dynamic', 'dynamic?'],
    fields: { real: 'dynamic', imag: 'dynamic' },
    run(realParts, imaginaryParts) {
      const real = completeNumbersOf(realParts);
      const imag = imaginaryParts === undefined ? real?.map(() => 0) : completeNumbersOf(imaginaryParts);
      if (!real || real.length !== imag?.length) return undefined;
      const result = apply({ real, imag });
      return { real: seriesOf(result.real), imag: seriesOf(result.imag) };
    },
  });
}

export const filterFunctions: FunctionRecord[] = [
  scalar({
    name: 'series_fir',
    keepsName: true,
    usage: 'series, filter [, normalize [, center]]',
    doc: 'Applies a finite impulse response filter, such as a moving average. A filter with no negative weight is normalized by default.',
    differs:
      'A centered filter of even length reaches one point further back than ahead, and a null makes each result that it touches null. Kusto documents neither.',
    examples: [['series_fir(dynamic([2, 4, 8]), dynamic([1, 1]))', [1, 3, 6]]],
    params: ['dynamic', 'dynamic', 'bool?', 'bool?'],
    returns: 'dynamic',
    run: finiteResponse,
  }),
  scalar({
    name: 'series_iir',
    keepsName: true,
    usage: 'series, numerators, denominators',
    doc: 'Applies an infinite impulse response filter, such as a running total or exponential smoothing.',
    examples: [['series_iir(dynamic([8, 8, 8]), dynamic([0.5]), dynamic([1, -0.5]))', [4, 6, 7]]],
    params: ['dynamic', 'dynamic', 'dynamic'],
    returns: 'dynamic',
    run: infiniteResponse,
  }),
  transform('series_fft', 'The discrete Fourier transform.', fourier, ['series_fft(dynamic([5, 3]))', [8, 2]]),
  transform('series_ifft', 'The inverse of `series_fft`.', inverseFourier, ['series_ifft(dynamic([8, 2]))', [5, 3]]),
];
