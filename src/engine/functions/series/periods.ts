import { invalid } from '../../../core/errors.js';
import { spend } from '../../plan/call-time.js';
import type { FunctionRecord } from '../record.js';
import { fourier } from './fourier.js';
import { centered, completeNumbersOf, meanOf, severalResults } from './numbers.js';

const SHORTEST_PERIOD = 4;
const MAX_VALIDATED = 16;
const MAX_DETECTED = 1024;
/** How many times the mean power a frequency needs before its period is looked at. */
const NOTABLE_POWER = 2;
/** Scores this close differ only by rounding. */
const SCORE_TOLERANCE = 1e-9;

interface Period {
  readonly length: number;
  readonly score: number;
}

/** The power at each frequency, and the circular autocorrelation at each lag, scaled to run from 0 to 1. */
function spectrumOf(values: Float64Array): { power: Float64Array; correlation: Float64Array } {
  const zeros = new Float64Array(values.length);
  const { real, imag } = fourier({ real: centered(values), imag: zeros });
  const power = real.map((part, index) => part * part + imag[index] * imag[index]);
  const raw = fourier({ real: power, imag: zeros }).real;
  const lowest = raw.reduce((least, value) => Math.min(least, value));
  const isFlat = values.every((value) => value === values[0]);
  return { power, correlation: isFlat ? zeros : raw.map((value) => Math.min(1, (value - lowest) / (raw[0] - lowest))) };
}

function highestLag(correlation: Float64Array, from: number, to: number): number {
  spend(Math.abs(to - from));
  let best = Math.ceil(from);
  for (let lag = best + 1; lag <= to; lag++) if (correlation[lag] > correlation[best] + SCORE_TOLERANCE) best = lag;
  return best;
}

/** The correlation at a lag that tops the quarter period to each side of it, and 0 at any other. */
function scoreOf(correlation: Float64Array, lag: number): number {
  if (!(lag >= SHORTEST_PERIOD && lag <= correlation.length / 2)) return 0;
  const reach = Math.floor(lag / 4);
  const top = highestLag(correlation, lag - reach, lag + reach);
  return correlation[top] > correlation[lag] + SCORE_TOLERANCE ? 0 : correlation[lag];
}

/** Strong frequencies suggest periods, and the autocorrelation settles their lengths. The best comes first. */
export function detectPeriods(values: Float64Array): Period[] {
  const { length } = values;
  const { power, correlation } = spectrumOf(values);
  const notable = NOTABLE_POWER * meanOf(power);
  const lags = new Set<number>();
  for (let cycles = Math.ceil(length / SHORTEST_PERIOD); cycles >= 2; cycles--) {
    if (power[cycles] <= notable) continue;
    const longest = Math.min(length / 2, Math.ceil(length / (cycles - 1)));
    lags.add(highestLag(correlation, Math.floor(length / (cycles + 1)), longest));
  }
  return [...lags]
    .map((lag) => ({ length: lag, score: scoreOf(correlation, lag) }))
    .filter(({ score }) => score > SCORE_TOLERANCE)
    .sort((left, right) => (Math.abs(right.score - left.score) > SCORE_TOLERANCE ? right.score - left.score : 0));
}

const fields = { periods: 'dynamic', scores: 'dynamic' } as const;

export const periodFunctions: FunctionRecord[] = [
  severalResults({
    name: 'series_periods_detect',
    usage: 'series, shortest, longest, count',
    doc: 'Finds the strongest periods, from 4 points to half the series, and scores them from 0 to 1. Zeros pad the results.',
    differs:
      'Kusto does not document how it chooses periods. Here a period needs a strong frequency and a peak of autocorrelation, so a weak one may be found by one engine and not the other.',
    examples: [['series_periods_detect(dynamic([0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]), 0, 6, 2)', [4, 0]]],
    params: ['dynamic', 'real', 'real', 'integer'],
    fields,
    run(series, shortest, longest, count) {
      if (count < 1 || count > MAX_DETECTED) {
        throw invalid(`series_periods_detect(): the count must be from 1 to ${MAX_DETECTED}, not ${count}.`);
      }
      const values = completeNumbersOf(series);
      if (!values) return undefined;
      const found = detectPeriods(values).filter(({ length }) => length >= shortest && length <= longest);
      const best = Array.from({ length: count }, (_, place) => found[place] ?? { length: 0, score: 0 });
      return { periods: best.map(({ length }) => length), scores: best.map(({ score }) => score) };
    },
  }),
  severalResults({
    name: 'series_periods_validate',
    usage: 'series, period, ...',
    doc: `Scores up to ${MAX_VALIDATED} given periods from 0 to 1.`,
    differs:
      'Kusto does not document when a period scores 0. Here it does unless its nearest whole number is a peak of autocorrelation.',
    examples: [['series_periods_validate(dynamic([0, 1, 2, 1, 0, 1, 2, 1]), 4)', [4]]],
    params: ['dynamic', 'real', 'real...'],
    fields,
    run(series, ...periods) {
      if (periods.length > MAX_VALIDATED)
        throw invalid(`series_periods_validate() takes up to ${MAX_VALIDATED} periods.`);
      const values = completeNumbersOf(series);
      if (!values) return undefined;
      const { correlation } = spectrumOf(values);
      const scores = periods.map((period) => (period < SHORTEST_PERIOD ? 0 : scoreOf(correlation, Math.round(period))));
      return { periods, scores };
    },
  }),
];
