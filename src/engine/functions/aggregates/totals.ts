import { type Batch, batchOf } from '../../../columns/batch.js';
import type { Column, Values } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, compileRowLoop, forEachRow, js, Slots } from '../../../core/codegen.js';
import { limits } from '../../../core/limits.js';
import type { Field, ScalarType } from '../../../core/types.js';
import { Decimal } from '../../../values/decimal.js';
import type { Value } from '../../../values/value.js';
import type { Accumulator, AccumulatorState, Aggregate } from '../../plan/aggregate.js';
import type { Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { asCondition } from '../core/comparison.js';
import { aggregate, type FunctionRecord } from '../record.js';
import { resolve } from '../signature.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';
import { folding } from './fold.js';

type Totalling = (totals: Values, groups: Int32Array, length: number, values?: Values | null) => void;

function totalling(body: Code, variant?: string): Totalling {
  return compileRowLoop(js`totals, groups, length, values`, js`const group = groups[row]; ${body}`, variant);
}

const countRows = totalling(js`totals[group]++;`);
const countSetBits = totalling(js`totals[group] += (values[row >> 3] >> (row & 7)) & 1;`);
// A null's slot holds zero, so the sums need not look for nulls.
const addBools = totalling(js`totals[group] += values[row];`, 'bool');
const addReals = totalling(js`totals[group] += values[row];`, 'real');
const addLongs = totalling(js`totals[group] = BigInt.asIntN(64, totals[group] + values[row]);`);
const addAndCount = compileRowLoop<
  (sums: Values, counts: Values, groups: Int32Array, length: number, values: Values) => void
>(
  js`sums, counts, groups, length, values`,
  js`const group = groups[row]; sums[group] += values[row]; counts[group]++;`,
);

/** Doubles hold the sums of a batch's low and high words exactly, and unlike a bigint they stay in registers. */
const totalOfLongs = new Slots().compile<(words: Int32Array, length: number) => bigint>(js`(words, length) => {
  let low = 0, high = 0;
  ${forEachRow(js`length`, js`low += words[row << 1] >>> 0; high += words[(row << 1) | 1];`)}
  return (BigInt(high) << 32n) + BigInt(low);
}`);

/** Counts rows or, given a bool, the rows where it is true. Doubles count exactly, and faster than bigints. */
class Count implements Accumulator {
  readonly vectors = [new Vector('real')];

  constructor(private readonly hasCondition: boolean) {}

  add(groups: Int32Array, args: Batch, groupCount: number): void {
    const counts = this.vectors[0].values as Float64Array;
    const { length } = args;
    if (this.hasCondition) addBools(counts, groups, length, args.column(0).values);
    else if (groupCount === 1) counts[0] += length;
    else countRows(counts, groups, length);
  }

  merge(groups: Int32Array, states: AccumulatorState, count: number): void {
    addReals(this.vectors[0].values, groups, count, states.vectors[0].values);
  }

  results(groupCount: number): Column[] {
    const counts = this.vectors[0].values as Float64Array;
    const result = new Vector('long', groupCount);
    for (let group = 0; group < groupCount; group++) {
      result.words[2 * group] = counts[group];
      result.words[2 * group + 1] = counts[group] / 2 ** 32;
    }
    return [result];
  }
}

class Sum implements Accumulator {
  readonly vectors: [Vector];

  constructor(type: ScalarType) {
    this.vectors = [new Vector(type)];
  }

  add(groups: Int32Array, args: Batch, groupCount: number): void {
    const [{ type, values: sums }] = this.vectors;
    const { values, words } = args.column(0);
    if (type === 'real') addReals(sums, groups, args.length, values);
    else if (groupCount > 1 || args.length > limits.batchRows) addLongs(sums, groups, args.length, values);
    else (sums as BigInt64Array)[0] += totalOfLongs(words, args.length);
  }

  merge(groups: Int32Array, states: AccumulatorState, count: number, groupCount: number): void {
    this.add(groups, batchOf(states.vectors, count), groupCount);
  }

  results(): Column[] {
    return this.vectors;
  }
}

class Average implements Accumulator {
  readonly vectors = [new Vector('real'), new Vector('real')];

  add(groups: Int32Array, args: Batch): void {
    const [{ values: sums }, { values: counts }] = this.vectors;
    const { values, validity } = args.column(0);
    if (validity === null) addAndCount(sums, counts, groups, args.length, values);
    else {
      addReals(sums, groups, args.length, values);
      countSetBits(counts, groups, args.length, validity);
    }
  }

  merge(groups: Int32Array, states: AccumulatorState, count: number): void {
    for (const [index, { values }] of this.vectors.entries())
      addReals(values, groups, count, states.vectors[index].values);
  }

  results(groupCount: number): Column[] {
    const [sums, counts] = this.vectors.map((vector) => vector.values as Float64Array);
    const result = new Vector('real', groupCount);
    for (let group = 0; group < groupCount; group++) result.values[group] = sums[group] / counts[group];
    return [result];
  }
}

/** A total in 34 digits, for decimals and for ticks, whose sum a double would round. */
function exactTotal(value: Scalar, output: Field, finish: (sum: Decimal, count: number) => Value): Aggregate {
  return folding({
    args: [cast(value, 'decimal')],
    outputs: [output],
    start: () => ({ sum: new Decimal(0), count: 0 }),
    add(total, addend) {
      if (addend !== null) {
        total.sum = total.sum.plus(addend as Decimal);
        total.count++;
      }
      return 0;
    },
    merge(total, later) {
      total.sum = total.sum.plus(later.sum);
      total.count += later.count;
      return 0;
    },
    finish: ({ sum, count }) => [finish(sum, count)],
  });
}

export function counting(name: string, condition?: Scalar): Aggregate {
  const args = condition ? [condition] : [];
  return { args, outputs: [{ name, type: 'long' }], create: () => new Count(condition !== undefined) };
}

function operandOf(site: CallSite, types: readonly ScalarType[]): Scalar {
  const args = site.args.map((arg) => (arg.type === 'bool' ? cast(arg, 'long') : arg));
  return resolve(
    { ...site, args },
    types.map((type) => ({ params: [type] })),
  ).args[0];
}

const sum = aggregate({
  name: 'sum',
  usage: 'value',
  doc: 'The total of the values that are not null.',
  examples: [
    ['range x from 1 to 4 step 1 | summarize sum(x)', 10],
    ['print x = 1 | where x > 1 | summarize sum(x)', 0],
  ],
  inViews: true,
  bind(site) {
    const value = operandOf(site, ['long', 'real', 'decimal', 'timespan']);
    const output = { name: resultName(site), type: value.type };
    if (value.type === 'decimal') return exactTotal(value, output, (total) => total);
    return { args: [value], outputs: [output], create: () => new Sum(value.type) };
  },
});

const avg = aggregate({
  name: 'avg',
  usage: 'value',
  doc: 'The mean of the values that are not null.',
  examples: [
    ['range x from 1 to 4 step 1 | summarize avg(x)', 2.5],
    ['range x from 1m to 2m step 1m | summarize avg(x)', '00:01:30'],
  ],
  inViews: true,
  bind(site) {
    const value = operandOf(site, ['real', 'decimal', 'timespan', 'datetime']);
    const output = { name: resultName(site), type: value.type };
    if (value.type === 'real') return { args: [value], outputs: [output], create: () => new Average() };
    return exactTotal(value, output, (total, count) => {
      if (count === 0) return null;
      const mean = total.dividedBy(count);
      return value.type === 'decimal' ? mean : BigInt(mean.trunc().toFixed());
    });
  },
});

export const totalAggregates: FunctionRecord[] = [
  aggregate({
    name: 'count',
    usage: '[condition]',
    doc: 'The number of rows or, given a bool, of those where it is true. Any other argument changes nothing.',
    examples: [['range x from 1 to 4 step 1 | summarize count()', 4]],
    inViews: true,
    bind(site) {
      expectArgumentCount(site, 0, 1);
      const [value] = site.args;
      return counting(resultName(site), value?.type === 'bool' ? value : undefined);
    },
  }),
  aggregate({
    name: 'countif',
    usage: 'condition',
    doc: 'The number of rows for which the condition holds.',
    examples: [['range x from 1 to 4 step 1 | summarize countif(x > 1)', 3]],
    inViews: true,
    bind(site) {
      expectArgumentCount(site, 1);
      return counting(resultName(site), asCondition(site.args[0], 'The argument of countif()'));
    },
  }),
  sum,
  conditional(sum, {
    name: 'sumif',
    usage: 'value, condition',
    examples: [['range x from 1 to 4 step 1 | summarize sumif(x, x > 2)', 7]],
    inViews: true,
  }),
  avg,
  conditional(avg, {
    name: 'avgif',
    usage: 'value, condition',
    examples: [['range x from 1 to 4 step 1 | summarize avgif(x, x > 2)', 3.5]],
    inViews: true,
  }),
];
