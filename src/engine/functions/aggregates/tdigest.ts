import { invalid } from '../../../core/errors.js';
import { toDynamic, untagged } from '../../../values/dynamic.js';
import { type Dynamic, isArray, type Value } from '../../../values/value.js';
import { call } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { aggregate, type FunctionRecord, scalar, special } from '../record.js';
import { argumentsAs, resolve } from '../signature.js';
import { expectArgumentCount } from '../site.js';
import { resultName } from './conditional.js';
import { addToDigest, DIGESTED_TYPES, emptyDigest, mergeDigest, readDigest, writeDigest } from './digest.js';
import { folding } from './fold.js';
import { mergingSketches } from './sketch-merge.js';
import { valuesAtPercents } from './tally.js';

function percentilesOf(value: Dynamic, ...given: Dynamic[]): Dynamic[] | undefined {
  const percents = (given.length === 1 && isArray(given[0]) ? given[0] : given).map((percent) => {
    if ((typeof percent === 'number' || typeof percent === 'bigint') && percent >= 0 && percent <= 100)
      return Number(percent);
    throw invalid('A percentile of a tdigest() must be a number from 0 to 100.');
  });
  const digest = readDigest(value);
  return digest && valuesAtPercents(digest.tally, percents).map((found) => toDynamic(found, digest.type));
}

/** The weight of the values that do not exceed the limit, and that of all. */
function rankOf(value: Dynamic, limit: Dynamic): { rank: number; total: number } | undefined {
  const tally = readDigest(value)?.tally;
  const most = untagged(limit);
  if (!tally || (typeof most !== 'number' && typeof most !== 'bigint')) return undefined;
  const found = { rank: 0, total: 0 };
  for (const [index, weight] of tally.weights.entries()) {
    found.total += weight;
    if ((tally.values[index] as number | bigint) <= most) found.rank += weight;
  }
  return found;
}

const TEN = 'range x from 1 to 10 step 1';
const DIGEST = `${TEN} | summarize d = tdigest(x) | project`;

export const tdigestFunctions: FunctionRecord[] = [
  aggregate({
    name: 'tdigest',
    usage: 'value [, weight]',
    doc: 'A sketch of numbers or times, for percentiles and ranks. It is exact up to 1,024 distinct values.',
    differs: "A digest cannot be exchanged with Kusto, and its estimates are not the same as Kusto's.",
    examples: [[`${TEN} | summarize d = tdigest(x, x) | project percentile_tdigest(d, 50)`, 7]],
    inViews: true,
    bind(site) {
      const isDecimal = site.args[0]?.type === 'decimal';
      const { chosen, args } = resolve(
        isDecimal ? { ...site, args: site.args.with(0, cast(site.args[0], 'real')) } : site,
        DIGESTED_TYPES.map((type) => ({ type, params: [type, 'integer?'] as const })),
      );
      return folding({
        args,
        outputs: [{ name: resultName(site), type: 'dynamic' }],
        start: () => emptyDigest(chosen.type),
        add: (digest, value, weight: Value = 1) =>
          (typeof value === 'bigint' || Number.isFinite(value)) && Number(weight) > 0
            ? addToDigest(digest, value as number | bigint, weight as number)
            : 0,
        merge: mergeDigest,
        finish: (digest) => [writeDigest(digest)],
      });
    },
  }),
  aggregate({
    name: 'tdigest_merge',
    aliases: ['merge_tdigest'],
    usage: 'digest ...',
    doc: "One digest from several of the same type: those of a group's rows or, with several arguments, of one row.",
    examples: [
      [`${TEN} | summarize d = tdigest(x) by x % 3 | summarize percentile_tdigest(tdigest_merge(d), 50)`, 5],
      [
        `${TEN} | summarize a = tdigest(x), b = tdigest(x + 10) | project percentile_tdigest(merge_tdigest(a, b), 75)`,
        15,
      ],
    ],
    ...mergingSketches(
      { empty: emptyDigest, read: readDigest, merge: mergeDigest, write: writeDigest },
      'merge_tdigests',
    ),
  }),
  special({
    name: 'percentile_tdigest',
    usage: 'digest, percent [, typeof(type)]',
    doc: 'The `percentile` of the values in a digest, as a dynamic unless a type is given.',
    examples: [[`${DIGEST} percentile_tdigest(d, 85, typeof(long))`, 9]],
    bind(site) {
      expectArgumentCount(site, 2, 3);
      const args = argumentsAs({ ...site, args: site.args.slice(0, 2) }, ['dynamic', 'real']);
      const found = call('dynamic', (digest: Dynamic, percent: number) => percentilesOf(digest, percent)?.[0], args);
      return cast(found, site.args[2]?.type ?? 'dynamic');
    },
  }),
  special({
    name: 'percentiles_array_tdigest',
    usage: 'digest, percent ... | percents',
    doc: 'An array with each `percentile_tdigest`.',
    examples: [[`${DIGEST} percentiles_array_tdigest(d, range(0, 100, 50))`, [1, 5, 10]]],
    bind(site) {
      // A type may follow an array of percents. The items keep the digest's own.
      const args = site.args[1]?.type === 'dynamic' && site.args.length === 3 ? site.args.slice(0, 2) : site.args;
      return call('dynamic', percentilesOf, argumentsAs({ ...site, args }, ['dynamic', 'any', 'real...']));
    },
  }),
  scalar({
    name: 'rank_tdigest',
    usage: 'digest, value',
    doc: 'How many of the values in a digest do not exceed this one.',
    examples: [[`${DIGEST} rank_tdigest(d, 7)`, 7]],
    params: ['dynamic', 'any'],
    returns: 'real',
    run: (digest, value) => rankOf(digest, value)?.rank,
  }),
  scalar({
    name: 'percentrank_tdigest',
    usage: 'digest, value',
    doc: '`rank_tdigest` as a percentage.',
    examples: [[`${DIGEST} percentrank_tdigest(d, 7)`, 70]],
    params: ['dynamic', 'any'],
    returns: 'real',
    run(digest, value) {
      const found = rankOf(digest, value);
      return found?.total ? (100 * found.rank) / found.total : null;
    },
  }),
];
