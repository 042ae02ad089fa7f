import { invalid } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import { toDynamic } from '../../../values/dynamic.js';
import { isArray, type Value } from '../../../values/value.js';
import type { Aggregate } from '../../plan/aggregate.js';
import type { Scalar } from '../../plan/scalar.js';
import { type AggregateFunction, aggregate, type Documented, type FunctionRecord } from '../record.js';
import { resolve } from '../signature.js';
import { type CallSite, constantOf, expectArgumentCount } from '../site.js';
import { resultName } from './conditional.js';
import { folding } from './fold.js';
import { addToTally, emptyTally, mergeTally, type Ranked, tallyPacking, valuesAtPercents } from './tally.js';

const RANKED_TYPES: readonly ScalarType[] = ['long', 'real', 'decimal', 'datetime', 'timespan', 'bool', 'string'];

interface Form {
  readonly isWeighted?: boolean;
  readonly results: 'one' | 'columns' | 'array';
}

function percentsOf(site: CallSite, args: readonly Scalar[], { results }: Form): number[] {
  const given = args.map((arg) => constantOf(site, arg, 'a percentile'));
  const values = results === 'array' && given.length === 1 && isArray(given[0]) ? given[0] : given;
  return values.map((value) => {
    if ((typeof value === 'number' || typeof value === 'bigint') && value >= 0 && value <= 100) return Number(value);
    throw invalid(`A percentile of ${site.name}() must be a number from 0 to 100.`);
  });
}

function bindPercentiles(site: CallSite, form: Form): Aggregate {
  const operandCount = form.isWeighted ? 2 : 1;
  expectArgumentCount(site, operandCount + 1, form.results === 'one' ? operandCount + 1 : Number.POSITIVE_INFINITY);
  const { args } = resolve(
    { ...site, args: site.args.slice(0, operandCount) },
    RANKED_TYPES.map((type) => ({ params: form.isWeighted ? ([type, 'integer'] as const) : [type] })),
  );
  const [{ type }] = args;
  const percents = percentsOf(site, site.args.slice(operandCount), form);
  const nameOf = (percent: number): string => `${resultName(site, 'percentile')}_${String(percent).replace('.', '_')}`;
  return folding({
    args,
    outputs:
      form.results === 'array'
        ? [{ name: resultName(site, 'percentiles'), type: 'dynamic' }]
        : percents.map((percent) => ({ name: nameOf(percent), type })),
    start: emptyTally,
    add: (tally, value, weight: Value = 1) =>
      value === null || Number.isNaN(value) || !(Number(weight) > 0)
        ? 0
        : addToTally(tally, value as Ranked, weight as number),
    merge: mergeTally,
    packing: tallyPacking(type === 'real'),
    finish(tally) {
      const values = valuesAtPercents(tally, percents).map((value) =>
        type === 'real' && typeof value === 'bigint' ? Number(value) : value,
      );
      return form.results === 'array' ? [values.map((value) => toDynamic(value, type))] : values;
    },
  });
}

function percentiles(form: Form, record: Documented & Pick<AggregateFunction, 'inViews'>): FunctionRecord {
  return aggregate({
    ...record,
    differs: 'It is exact, where Kusto estimates for large groups, and its memory grows with the distinct values.',
    bind: (site) => bindPercentiles(site, form),
  });
}

const TEN = 'range x from 1 to 10 step 1 | summarize';
const WEIGHTED = 'datatable(x:long, n:long)[10, 1, 20, 8, 30, 1] | summarize';

export const percentileAggregates: FunctionRecord[] = [
  percentiles(
    { results: 'one' },
    {
      name: 'percentile',
      usage: 'value, percent',
      doc: 'The smallest value that at least that percentage of the values do not exceed. Null and NaN are left out.',
      examples: [[`${TEN} percentile(x, 85)`, 9]],
      inViews: true,
    },
  ),
  percentiles(
    { results: 'columns' },
    {
      name: 'percentiles',
      usage: 'value, percent ...',
      doc: 'A column for each `percentile`.',
      examples: [[`${TEN} percentiles(x, 50, 99.9) | project percentile_x_99_9`, 10]],
      inViews: true,
    },
  ),
  percentiles(
    { results: 'array' },
    {
      name: 'percentiles_array',
      usage: 'value, percent ... | percents',
      doc: 'An array with each `percentile`.',
      examples: [[`${TEN} percentiles_array(x, 0, 50)`, [1, 5]]],
    },
  ),
  percentiles(
    { results: 'one', isWeighted: true },
    {
      name: 'percentilew',
      usage: 'value, weight, percent',
      doc: '`percentile`, where each value counts `weight` times.',
      examples: [[`${WEIGHTED} percentilew(x, n, 90)`, 20]],
    },
  ),
  percentiles(
    { results: 'columns', isWeighted: true },
    {
      name: 'percentilesw',
      usage: 'value, weight, percent ...',
      doc: 'A column for each `percentilew`.',
      examples: [[`${WEIGHTED} percentilesw(x, n, 10, 11) | project percentile_x_11`, 20]],
    },
  ),
  percentiles(
    { results: 'array', isWeighted: true },
    {
      name: 'percentilesw_array',
      usage: 'value, weight, percent ... | percents',
      doc: 'An array with each `percentilew`.',
      examples: [[`${WEIGHTED} percentilesw_array(x, n, dynamic([10, 91]))`, [10, 30]]],
    },
  ),
];
