import { invalid } from '../../../core/errors.js';
import { isInteger, isNumeric } from '../../../core/types.js';
import { choice, literal, type Scalar, windowed } from '../../plan/scalar.js';
import { cast, wrapped } from '../cast.js';
import { asCondition } from '../core/comparison.js';
import { type FunctionRecord, type Overload, overloaded, special } from '../record.js';
import { type CallSite, constantOf, expectArgumentCount } from '../site.js';
import { ranks, rowNumbers, runningTotals, sessionStarts, shifted } from './compute.js';

const NEVER = literal('bool', false);

export function rowNumber(first: Scalar = literal('long', 1n), restart: Scalar = NEVER): Scalar {
  return windowed('long', rowNumbers, [first, restart]);
}

function bindNeighbour(site: CallSite, direction: 1 | -1): Scalar {
  expectArgumentCount(site, 1, 3);
  const [value, offset = literal('long', 1n), given] = site.args;
  const distance = constantOf(site, offset, 'the offset');
  if (!isInteger(offset.type) || distance === null || Number(distance) < 0) {
    throw invalid(`${site.name}(): the offset must be a whole number, and not negative.`);
  }
  const shift = shifted(direction * Number(distance));
  const neighbour = windowed(value.type, shift, [value]);
  if (site.args.length < 3) return neighbour;
  const types = [value.type, given.type];
  const converts = types.every(isNumeric) || (isInteger(given.type) && value.type !== 'guid');
  if (value.type !== given.type && !converts && !types.includes('dynamic')) {
    throw invalid(`${site.name}(): the default must be a ${value.type}, not a ${given.type}.`);
  }
  const fallback = value.type === 'dynamic' ? wrapped(given) : cast(given, value.type);
  const hasNeighbour = windowed('bool', shift, [literal('bool', true)]);
  return choice([[hasNeighbour, neighbour]], fallback);
}

function bindRank(site: CallSite, isDense: boolean): Scalar {
  expectArgumentCount(site, 1, 2);
  const [term, restart = NEVER] = site.args;
  return windowed('long', ranks(isDense), [term, asCondition(restart, `The restart of ${site.name}()`)]);
}

const overReadings = (expression: string): string =>
  `datatable(x: long) [4, 4, 7, 9] | serialize y = ${expression} | summarize make_list(y)`;

export const windowFamilies: Record<string, FunctionRecord[]> = {
  Windows: [
    special({
      name: 'prev',
      usage: 'value [, offset [, default]]',
      doc: 'The value in an earlier row. The rows must be ordered, by `sort` or `serialize`.',
      examples: [[overReadings('prev(x, 1, 0)'), [0, 4, 4, 7]]],
      bind: (site) => bindNeighbour(site, -1),
    }),
    special({
      name: 'next',
      usage: 'value [, offset [, default]]',
      doc: 'The value in a later row.',
      examples: [[overReadings('next(x, 2, -1)'), [7, 9, -1, -1]]],
      bind: (site) => bindNeighbour(site, 1),
    }),
    overloaded({
      name: 'row_number',
      usage: '[first [, restart]]',
      doc: 'Counts rows from 1, or from `first`, and begins again where `restart` holds.',
      examples: [[overReadings('row_number(0, x == 7)'), [0, 1, 0, 1]]],
      overloads: [{ params: ['long?', 'bool?'], build: ([first, restart]) => rowNumber(first, restart) }],
    }),
    overloaded({
      name: 'row_cumsum',
      usage: 'term [, restart]',
      doc: 'The sum of the terms so far. A null adds nothing.',
      examples: [[overReadings('row_cumsum(x)'), [4, 8, 15, 24]]],
      overloads: (['int', 'long', 'real', 'decimal', 'timespan'] as const).map(
        (type): Overload => ({
          params: [type, 'bool?'],
          build: ([term, restart = NEVER]) => windowed(type, runningTotals, [term, restart]),
        }),
      ),
    }),
    special({
      name: 'row_rank_dense',
      aliases: ['row_rank'],
      usage: 'term [, restart]',
      doc: 'A rank that goes up by one whenever the term changes.',
      examples: [[overReadings('row_rank_dense(x)'), [1, 1, 2, 3]]],
      bind: (site) => bindRank(site, true),
    }),
    special({
      name: 'row_rank_min',
      usage: 'term [, restart]',
      doc: 'The number of the row at which the term last changed.',
      examples: [[overReadings('row_rank_min(x)'), [1, 1, 3, 4]]],
      bind: (site) => bindRank(site, false),
    }),
    overloaded({
      name: 'row_window_session',
      usage: 'time, longestSession, longestGap [, restart]',
      doc: "The time at which the row's session began. A session ends when it, or a gap in it, reaches its limit.",
      examples: [
        [
          overReadings('(row_window_session(datetime(2025-01-01) + x * 1m, 1h, 3m) - datetime(2025-01-01)) / 1m'),
          [4, 4, 7, 7],
        ],
      ],
      overloads: [
        {
          params: ['datetime', 'timespan', 'timespan', 'bool?'],
          build: ([time, longestSession, longestGap, restart = NEVER]) =>
            windowed('datetime', sessionStarts, [time, longestSession, longestGap, restart]),
        },
      ],
    }),
  ],
};
