import { invalid } from '../../../core/errors.js';
import type { Decimal } from '../../../values/decimal.js';
import { compareCoded } from '../../../values/order.js';
import type { Value } from '../../../values/value.js';
import { call, literal } from '../../plan/scalar.js';
import { cast, commonType, keepingFractions } from '../cast.js';
import { arithmetic } from '../core/arithmetic.js';
import { between } from '../core/comparison.js';
import { type Documented, type FunctionRecord, special } from '../record.js';
import { argumentsAs } from '../signature.js';
import { constantOf, expectArgumentCount } from '../site.js';

type Present = NonNullable<Value>;

function isLess(left: Present, right: Present): boolean {
  if (typeof left !== 'string' && typeof left !== 'object') return left < right;
  return compareCoded(left as string | Decimal, right as string | Decimal) < 0;
}

function extremeOf(
  beats: (next: Present, best: Present) => boolean,
  record: Omit<Documented, 'usage'>,
): FunctionRecord {
  const run = (best: Value, next: Value): Value =>
    best === null || (next !== null && (Number.isNaN(best) || beats(next, best))) ? next : best;
  return special({
    ...record,
    usage: 'value, value ...',
    bind(site) {
      expectArgumentCount(site, 2, 64);
      const args = keepingFractions(site.args);
      const types = args.map((arg) => arg.type);
      const type = commonType(types);
      if (type === undefined) throw invalid(`${site.name}() needs values of one type, not (${types.join(', ')}).`);
      if (type === 'dynamic') {
        throw invalid(`${site.name}() cannot order dynamic values. Convert them, for example with toreal().`);
      }
      const values = args.map((arg) => cast(arg, type));
      return values.reduce((best, next) => call(type, { run, acceptsNulls: true }, [best, next]));
    },
  });
}

export const comparingFunctions: FunctionRecord[] = [
  extremeOf((next, best) => isLess(best, next), {
    name: 'max_of',
    doc: 'The largest of the values that are not null.',
    examples: [['max_of(2, long(null), 3.5)', 3.5]],
  }),
  extremeOf(isLess, {
    name: 'min_of',
    doc: 'The smallest of the values that are not null.',
    examples: [['min_of(1h, 90s)', '00:01:30']],
  }),
  special({
    name: 'around',
    usage: 'value, center, delta',
    doc: 'Whether a value is at most `delta` from the center.',
    examples: [['around(20.5, 20, 0.5)', true]],
    bind(site) {
      expectArgumentCount(site, 3);
      const [value, ...range] = site.args;
      const [center, delta] = keepingFractions(range);
      return between(value, arithmetic('-', center, delta), arithmetic('+', center, delta));
    },
  }),
  special({
    name: 'assert',
    usage: 'condition, message',
    doc: 'True if a constant condition holds. If not, the query is refused with the message.',
    examples: [['assert(2 > 1, "Too small")', true]],
    bind(site) {
      const [condition, message] = argumentsAs(site, ['bool', 'string']);
      if (constantOf(site, condition, 'the condition')) return literal('bool', true);
      throw invalid(`assert() has failed with message: '${constantOf(site, message, 'the message')}'`);
    },
  }),
];
