import { invalid } from '../../../core/errors.js';
import { isInteger } from '../../../core/types.js';
import { choice, compare, isNull, literal, or, type Scalar } from '../../plan/scalar.js';
import { cast, commonType, keepingFractions } from '../cast.js';
import { type FunctionRecord, overloaded, special } from '../record.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { asCondition, not } from './comparison.js';

const ANY_NUMBER = Number.POSITIVE_INFINITY;

/** Kusto refuses results of different types, even a long beside a real. */
function ofOneType(site: CallSite, results: readonly Scalar[]): Scalar[] {
  const types = results.map((result) => result.type);
  const type = commonType(types);
  if (type === undefined || (!isInteger(type) && types.some((other) => other !== type && other !== 'dynamic'))) {
    throw invalid(`${site.name}() needs results of one type, not ${[...new Set(types)].join(' and ')}.`);
  }
  return results.map((result) => cast(result, type));
}

function bindCase(site: CallSite): Scalar {
  const { args } = site;
  if (args.length % 2 === 0) throw invalid(`${site.name}() needs a last argument for when no condition holds.`);
  const isResult = (_: Scalar, index: number): boolean => index % 2 === 1 || index === args.length - 1;
  const results = ofOneType(site, args.filter(isResult));
  const branches = results
    .slice(0, -1)
    .map((result, index) => [asCondition(args[2 * index], `A condition of ${site.name}()`), result] as const);
  return choice(branches, results[branches.length]);
}

export function isEmpty(operand: Scalar): Scalar {
  if (operand.type !== 'string' && operand.type !== 'dynamic') return isNull(operand);
  const isBlank = compare('==', cast(operand, 'string'), literal('string', ''));
  return operand.type === 'string' ? isBlank : or(isNull(operand), isBlank);
}

function onlyArgument(site: CallSite): Scalar {
  expectArgumentCount(site, 1);
  return site.args[0];
}

export const conditionalFunctions: FunctionRecord[] = [
  special({
    name: 'iff',
    aliases: ['iif'],
    usage: 'condition, then, else',
    doc: 'One of two values. A null condition chooses the second.',
    examples: [
      ['iff(3 > 2, "more", "less")', 'more'],
      ['iff(bool(null), 1, 2)', 2],
    ],
    bind(site) {
      expectArgumentCount(site, 3);
      return bindCase(site);
    },
  }),
  special({
    name: 'case',
    usage: 'condition, then [, condition, then ...], else',
    doc: 'The value after the first condition that holds.',
    examples: [['case(7 < 5, "low", 7 < 10, "middle", "high")', 'middle']],
    bind(site) {
      expectArgumentCount(site, 3, ANY_NUMBER);
      return bindCase(site);
    },
  }),
  special({
    name: 'coalesce',
    usage: 'value, value ...',
    doc: 'The first value that is not null or, among strings, not empty.',
    examples: [
      ['coalesce(long(null), 4, 5)', 4],
      ['coalesce("", "spare")', 'spare'],
    ],
    bind(site) {
      expectArgumentCount(site, 2, 64);
      const values = ofOneType(site, keepingFractions(site.args));
      const isMissing = values[0].type === 'string' ? isEmpty : isNull;
      const branches = values.slice(0, -1).map((value) => [not(isMissing(value)), value] as const);
      return choice(branches, values[branches.length]);
    },
  }),
  overloaded({
    name: 'not',
    usage: 'condition',
    doc: 'The opposite of a condition, or null for null.',
    examples: [
      ['not(1 == 2)', true],
      ['not(bool(null))', null],
    ],
    overloads: [
      { params: ['bool'], build: ([condition]) => not(condition) },
      { params: ['long'], build: ([number]) => not(cast(number, 'bool')) },
    ],
  }),
  special({
    name: 'isnull',
    usage: 'value',
    doc: 'Whether a value is null. A string never is.',
    examples: [
      ['isnull(toint("x"))', true],
      ['isnull("")', false],
    ],
    bind: (site) => isNull(onlyArgument(site)),
  }),
  special({
    name: 'isnotnull',
    aliases: ['notnull'],
    usage: 'value',
    doc: 'Whether a value is not null.',
    examples: [['isnotnull(0)', true]],
    bind: (site) => not(isNull(onlyArgument(site))),
  }),
  special({
    name: 'isempty',
    usage: 'value',
    doc: 'Whether a value is null or the empty string.',
    examples: [
      ['isempty("")', true],
      ['isempty(dynamic([]))', false],
    ],
    bind: (site) => isEmpty(onlyArgument(site)),
  }),
  special({
    name: 'isnotempty',
    aliases: ['notempty'],
    usage: 'value',
    doc: 'Whether a value is neither null nor the empty string.',
    examples: [['isnotempty("a")', true]],
    bind: (site) => not(isEmpty(onlyArgument(site))),
  }),
];
