import fc from 'fast-check';
import { Decimal } from '../../src/values/decimal.js';
import { Tagged } from '../../src/values/value.js';

export const long = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-(2n ** 33n), 2n ** 33n));
const anyUnit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
export const text = fc.oneof(
  fc.string({ unit: anyUnit }),
  fc.string({ maxLength: 80, size: 'max' }),
  fc.constant('__proto__'),
);
export const decimal = fc
  .constantFrom('-0', '1.5', '1e-30', '123456789012345678901234567890.1234')
  .map((it) => new Decimal(it));
export const { dynamic } = fc.letrec((tie) => ({
  dynamic: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constant(null), fc.boolean(), long, fc.double(), text),
    long.map((ticks) => new Tagged('timespan', ticks)),
    decimal.map((value) => new Tagged('decimal', value)),
    fc.array(tie('dynamic'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('dynamic')), { maxLength: 3 }).map((entries) => new Map(entries)),
  ),
}));
