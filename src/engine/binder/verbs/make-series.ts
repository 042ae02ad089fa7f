import { invalid, located } from '../../../core/errors.js';
import { isInteger, isNumeric, type ScalarType } from '../../../core/types.js';
import type { MakeSeriesOperator, SeriesAggregate } from '../../../parser/ast.js';
import { toDynamic } from '../../../values/dynamic.js';
import type { Dynamic } from '../../../values/value.js';
import { compileValue } from '../../codegen/kernels.js';
import { cast, wrapped } from '../../functions/cast.js';
import { arithmetic } from '../../functions/core/arithmetic.js';
import { stepsBetween } from '../../functions/core/bin.js';
import { not } from '../../functions/core/comparison.js';
import { Filter } from '../../operators/filter.js';
import { type Axis, Series } from '../../operators/series.js';
import type { Plan } from '../../plan/plan.js';
import type { Run } from '../../plan/run.js';
import { and, compare, isNull, literal, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { inferredName } from '../naming.js';
import { ColumnNames, type Row, rowOf } from '../row.js';
import { bindGroupKeys, summarized } from './summarize.js';

/** All have the axis's type, except that the step of a datetime is a timespan. */
interface Scale {
  readonly value: Scalar;
  readonly step: Scalar;
  readonly from?: Scalar;
  readonly to?: Scalar;
  /** Where bin 0 starts. */
  readonly origin: Scalar;
}

function bindScale(binder: Binder, row: Row, operator: MakeSeriesOperator): Scale {
  const value = binder.scalar(operator.axis.expression, row);
  const step = binder.scalar(operator.step);
  const [from, to] = [operator.from, operator.to].map((bound) => bound && binder.scalar(bound));
  const isTime = value.type === 'datetime' || value.type === 'timespan';
  if (!isTime && !isNumeric(value.type)) {
    throw invalid(`The axis must be a number, a datetime or a timespan, not a ${value.type}.`, operator.axis.span);
  }
  const numberType = [value, step, from, to].every((part) => !part || isInteger(part.type)) ? 'long' : 'real';
  const type = isTime ? value.type : numberType;
  const converted = (part: Scalar, wanted: ScalarType): Scalar => {
    if (part.type === wanted || part.type === 'dynamic' || (!isTime && isNumeric(part.type))) return cast(part, wanted);
    throw invalid(`An axis of type ${value.type} needs a ${wanted} here, not a ${part.type}.`);
  };
  const [start, end] = [from, to].map((bound) => bound && converted(bound, type));
  return {
    value: cast(value, type),
    step: located(operator.step.span, () => converted(step, isTime ? 'timespan' : type)),
    from: start,
    to: end,
    origin: (operator.inRange ? undefined : (start ?? end)) ?? cast(literal('long', 0n), type),
  };
}

function compileAxis({ value, step, from, to, origin }: Scale, includesEnd: boolean): (run: Run) => Axis {
  const lastBin = (end: Scalar): Scalar =>
    includesEnd
      ? stepsBetween(origin, end, step)
      : arithmetic('-', literal('long', -1n), stepsBetween(end, origin, step));
  const ends = [from && stepsBetween(origin, from, step), to && lastBin(to)].map((end) => end && compileValue(end));
  const [originOf, stepOf] = [origin, step].map(compileValue);
  return (run) => {
    const [start, size] = [originOf(run), stepOf(run)];
    if (!(Number(size) > 0)) throw invalid('The step of make-series must be above zero.');
    const bins = ends.map((end) => end?.(run));
    if (bins.includes(null)) throw invalid("The 'from' and 'to' of make-series cannot be null.");
    const [first, last] = bins.map((end) => (end === undefined ? end : Number(end)));
    const pointAt = (index: number): Dynamic =>
      typeof start === 'bigint'
        ? toDynamic(start + BigInt(index) * (size as bigint), value.type)
        : (start as number) + index * (size as number);
    return { first, last, pointAt };
  };
}

function bindDefault(binder: Binder, aggregate: SeriesAggregate, type: ScalarType): (run: Run) => Dynamic {
  if (type === 'string' || type === 'dynamic' || type === 'guid') {
    throw invalid(`An aggregate of make-series must give a number, not a ${type}.`, aggregate.span);
  }
  const given = aggregate.default ? binder.scalar(aggregate.default) : literal('long', 0n);
  return compileValue(wrapped(isInteger(given.type) ? cast(given, type) : given)) as (run: Run) => Dynamic;
}

export function bindMakeSeries(binder: Binder, input: Plan, operator: MakeSeriesOperator): Plan {
  const { aggregates, axis, inRange, nonEmpty } = operator;
  const row = rowOf(input);
  const scale = bindScale(binder, row, operator);
  const { value, step, from, to, origin } = scale;
  const binNumber = stepsBetween(origin, value, step);
  const bounds = [from && compare('>=', value, from), to && compare(inRange ? '<=' : '<', value, to)];
  const inside = new Filter(
    input,
    [...bounds.filter((test) => test !== undefined), not(isNull(binNumber))].reduce(and),
  );
  const keys = bindGroupKeys(binder, row, operator.by);
  const bins = summarized(binder, inside, row, [...keys, { scalar: binNumber, inferred: '$bin' }], aggregates);
  const series = bins.schema.slice(keys.length + 1);
  if (series.length !== aggregates.length) throw invalid('Each aggregate of make-series must give one column.');
  const defaults = aggregates.map((aggregate, index) => bindDefault(binder, aggregate, series[index].type));
  const fields = [
    ...bins.schema.slice(0, keys.length),
    ...series.map(({ name }) => ({ name, type: 'dynamic' as const })),
  ];
  const axisName = new ColumnNames(fields.map(({ name }) => name)).unique(
    axis.names[0]?.text ?? inferredName(axis.expression, row),
  );
  const shape = {
    keyCount: keys.length,
    nonEmpty,
    axisOf: compileAxis(scale, inRange),
    defaultsOf: (run: Run) => defaults.map((valueOfDefault) => valueOfDefault(run)),
  };
  return new Series(bins, shape, [...fields, { name: axisName, type: 'dynamic' }]);
}
