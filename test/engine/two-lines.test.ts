import fc from 'fast-check';
import { expect, test } from 'vitest';
import { value } from '../support/kql.js';

const fit = (name, series) => value(`series_fit_${name}_dynamic(dynamic([${series}]))`);

test('series_fit_2lines finds the split that trying every one finds', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: -50, max: 50 }), { minLength: 4, maxLength: 10 }),
    (small) => {
      const series = small.map((item) => item + 1e6);
      const residual = (part) => fit('line', part).rvariance * (part.length - 1);
      const all = series
        .slice(3)
        .map((_, index) => residual(series.slice(0, index + 2)) + residual(series.slice(index + 2)));
      const { rvariance, split_idx, right } = fit('2lines', series);
      expect(rvariance * (series.length - 1)).toBeCloseTo(Math.min(...all), 5);
      expect(fit('line', series.slice(split_idx))).toMatchObject(right);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 25 });
});

test('a short series, or one with a gap, has no fit', () => {
  expect([fit('2lines', [1, 2, 3]), fit('2lines', [1, 2, 'null', 4, 5])]).toEqual([null, null]);
});
