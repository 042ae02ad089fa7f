import type { Column, Values } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, compileRowLoop, js } from '../../../core/codegen.js';
import type { Field, ScalarType } from '../../../core/types.js';
import { Decimal } from '../../../values/decimal.js';
import type { Value } from '../../../values/value.js';
import type { Accumulator, AccumulatorState, Aggregate, Step, StepSite } from '../../plan/aggregate.js';
import type { Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { asCondition } from '../core/comparison.js';
import { aggregate, type FunctionRecord } from '../record.js';
import { resolve } from '../signature.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';
import { folding } from './fold.js';

type Totalling = (totals: Values, groups: Int32Array, length: number, values: Values) => void;

/** A sum of longs wraps as it is stored. `BigInt.asIntN` would have V8 load every array again for each row. */
function totalling(type: ScalarType): Totalling {
  return compileRowLoop(js`totals, groups, length, values`, js`totals[groups[row]] += values[row];`, type);
}

const addReals = totalling('real');
const addLongs = totalling('long');

/** With no branch where that can be, since the processor cannot guess which rows are null. */
function adding(type: ScalarType, sum: Code, { value, isNull, isZeroIfNull }: StepSite): Code {
  if (!isNull || isZeroIfNull) return js`${sum} += ${value};`;
  return type === 'real' ? js`if (!${isNull}) ${sum} += ${value};` : js`${sum} += ${value} * BigInt(!${isNull} | 0);`;
}

const COUNTING_ROWS: Step = {
  stateTypes: ['real'],
  forRow: ({ state: [count] }) => js`${count}++;`,
  forRows: ([count], rows) => js`${count} += ${rows};`,
};

const COUNTING_TRUE: Step = {
  stateTypes: ['real'],
  forRow: ({ value, isNull, state: [count] }) => js`${count} += (!${isNull ?? js`false`} && ${value}) | 0;`,
};

const AVERAGING: Step = {
  stateTypes: ['real', 'real'],
  forRow: (site) => js`${adding('real', site.state[0], site)} ${site.state[1]} += !${site.isNull ?? js`false`} | 0;`,
};

function summing(type: ScalarType): Step {
  return { stateTypes: [type], isBranchFree: true, forRow: (site) => adding(type, site.state[0], site) };
}

/** Doubles count exactly, and faster than bigints. */
class Count implements Accumulator {
  readonly vectors = [new Vector('real')];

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

  merge(groups: Int32Array, states: AccumulatorState, count: number): void {
    const [{ type, values: sums }] = this.vectors;
    (type === 'real' ? addReals : addLongs)(sums, groups, count, states.vectors[0].values);
  }

  results(): Column[] {
    return this.vectors;
  }
}

class Average implements Accumulator {
  readonly vectors = [new Vector('real'), new Vector('real')];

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
  return {
    args,
    outputs: [{ name, type: 'long' }],
    create: () => new Count(),
    step: condition ? COUNTING_TRUE : COUNTING_ROWS,
  };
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
    return { args: [value], outputs: [output], create: () => new Sum(value.type), step: summing(value.type) };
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
    if (value.type === 'real')
      return { args: [value], outputs: [output], create: () => new Average(), step: AVERAGING };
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
