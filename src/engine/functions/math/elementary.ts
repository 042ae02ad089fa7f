import { type Example, type FunctionRecord, type ScalarFunction, scalar } from '../record.js';

/** A function from a real to a real, whose result keeps the name of its argument. */
export function ofReal(name: string, doc: string, example: Example, run: (x: number) => number | null): ScalarFunction {
  return scalar({
    name,
    usage: 'x',
    doc,
    examples: [example],
    keepsName: true,
    params: ['real'],
    returns: 'real',
    run,
  });
}

function realTest(name: string, doc: string, example: Example, run: (x: number) => boolean): FunctionRecord {
  return scalar({ name, usage: 'x', doc, examples: [example], params: ['real'], returns: 'bool', run });
}

/** As C's `pow`, which differs from JavaScript's at a base of 1 or -1. */
function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Number.POSITIVE_INFINITY)) return 1;
  // V8's powers of ten can be one bit off.
  return base === 10 && Number.isInteger(exponent) && Math.abs(exponent) < 400
    ? Number(`1e${exponent}`)
    : base ** exponent;
}

export const elementaryFunctions: FunctionRecord[] = [
  scalar({
    name: 'pow',
    usage: 'base, exponent',
    doc: 'The base raised to a power, as a real.',
    examples: [['pow(9, 0.5)', 3]],
    params: ['real', 'real'],
    returns: 'real',
    run: power,
  }),
  ofReal('sqrt', 'The square root, or null below 0.', ['sqrt(6.25)', 2.5], (x) => (x < 0 ? null : Math.sqrt(x))),
  ofReal('exp', 'e raised to a power.', ['exp(0)', 1], Math.exp),
  ofReal('exp2', '2 raised to a power.', ['exp2(-1)', 0.5], (x) => 2 ** x),
  ofReal('exp10', '10 raised to a power.', ['exp10(-5)', 0.00001], (x) => power(10, x)),
  ofReal('log', 'The natural logarithm, or null below 0.', ['log(1)', 0], (x) => (x < 0 ? null : Math.log(x))),
  ofReal('log2', 'The logarithm in base 2, or null below 0.', ['log2(64)', 6], (x) => (x < 0 ? null : Math.log2(x))),
  ofReal('log10', 'The logarithm in base 10, or null below 0.', ['log10(0.01)', -2], (x) =>
    x < 0 ? null : Math.log10(x),
  ),
  scalar({
    name: 'pi',
    usage: '',
    doc: 'The number π.',
    examples: [['round(pi(), 2)', 3.14]],
    params: [],
    returns: 'real',
    run: () => Math.PI,
  }),
  {
    ...ofReal('degrees', 'An angle in radians, as degrees.', ['degrees(pi())', 180], (x) => (x / Math.PI) * 180),
    keepsName: false,
  },
  {
    ...ofReal('radians', 'An angle in degrees, as radians.', ['radians(90) / pi()', 0.5], (x) => (x / 180) * Math.PI),
    keepsName: false,
  },
  ofReal('sin', 'The sine of an angle in radians.', ['sin(pi() / 2)', 1], Math.sin),
  ofReal('cos', 'The cosine of an angle in radians.', ['cos(pi())', -1], Math.cos),
  ofReal('tan', 'The tangent of an angle in radians.', ['tan(0)', 0], Math.tan),
  {
    ...ofReal('cot', 'The cotangent of an angle in radians.', ['round(cot(pi() / 4), 9)', 1], (x) => 1 / Math.tan(x)),
    keepsName: false,
  },
  ofReal('asin', 'The angle with that sine, or null beyond -1 to 1.', ['degrees(asin(1))', 90], (x) =>
    Math.abs(x) > 1 ? null : Math.asin(x),
  ),
  ofReal('acos', 'The angle with that cosine, or null beyond -1 to 1.', ['acos(1)', 0], (x) =>
    Math.abs(x) > 1 ? null : Math.acos(x),
  ),
  ofReal('atan', 'The angle with that tangent.', ['degrees(atan(1))', 45], Math.atan),
  scalar({
    name: 'atan2',
    usage: 'y, x',
    doc: 'The angle from the x axis to a point, from -π to π.',
    examples: [['degrees(atan2(-2, 0))', -90]],
    keepsName: true,
    params: ['real', 'real'],
    returns: 'real',
    run: Math.atan2,
  }),
  realTest('isnan', 'Whether a real is NaN.', ['isnan(0.0 / 0)', true], Number.isNaN),
  realTest('isinf', 'Whether a real is infinite.', ['isinf(-1.0 / 0)', true], (x) => Math.abs(x) > Number.MAX_VALUE),
  realTest('isfinite', 'Whether a real is neither infinite nor NaN.', ['isfinite(1e308)', true], Number.isFinite),
];
