import type { ScalarType } from '../../../core/types.js';
import { converter } from '../../../values/convert.js';
import { type Dynamic, isArray, Tagged, type Value } from '../../../values/value.js';
import { spend } from '../../plan/call-time.js';
import { type Callee, call } from '../../plan/scalar.js';
import { overloaded, type ScalarFunction, type Tuple } from '../record.js';
import type { ArgumentsOf, Parameter } from '../signature.js';

const realOfDynamic = converter('dynamic', 'real');

/** An element as a real, or undefined if it is not numeric. Times count as ticks. */
export function numberOf(element: Dynamic | undefined): number | undefined {
  if (typeof element === 'number') return element;
  if (typeof element === 'bigint') return Number(element);
  return element instanceof Tagged ? ((realOfDynamic?.(element) as number | null) ?? undefined) : undefined;
}

/** The elements of an array, with NaN for those that are not numeric. */
export function numbersOf(series: Dynamic): Float64Array | undefined {
  if (!isArray(series)) return undefined;
  const numbers = new Float64Array(series.length);
  for (let index = 0; index < series.length; index++) numbers[index] = numberOf(series[index]) ?? Number.NaN;
  return numbers;
}

export function isComplete(numbers: Float64Array): boolean {
  return numbers.length > 0 && numbers.every(Number.isFinite);
}

/** The elements of an array that has at least one, and only finite numbers. */
export function completeNumbersOf(series: Dynamic): Float64Array | undefined {
  const numbers = numbersOf(series);
  return numbers && isComplete(numbers) ? numbers : undefined;
}

/** The reverse of `numbersOf`. */
export function seriesOf(numbers: Float64Array): Dynamic[] {
  spend(numbers.length);
  return Array.from(numbers, (value) => (Number.isNaN(value) ? null : value));
}

/** Whether every number in it is a long. */
export function isWhole(series: readonly Dynamic[]): boolean {
  return series.every((element) => typeof element === 'bigint' || numberOf(element) === undefined);
}

export function sumOf(numbers: Float64Array): number {
  let sum = 0;
  for (const value of numbers) sum += value;
  return sum;
}

export function meanOf(numbers: Float64Array): number {
  return sumOf(numbers) / numbers.length;
}

export function dot(left: Float64Array, right: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < left.length; index++) sum += left[index] * right[index];
  return sum;
}

export function centered(numbers: Float64Array): Float64Array {
  const mean = meanOf(numbers);
  return numbers.map((value) => value - mean);
}

/** The sample variance, which is 0 for a single value. */
export function varianceOf(numbers: Float64Array): number {
  const deviations = centered(numbers);
  return dot(deviations, deviations) / Math.max(1, numbers.length - 1);
}

/** Interpolates between the two nearest ranks. */
export function quantileOf(sorted: Float64Array, fraction: number): number {
  const rank = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(rank)];
  return below + (sorted[Math.ceil(rank)] - below) * (rank % 1);
}

interface Several<Params extends readonly Parameter[], Field extends string>
  extends Omit<ScalarFunction, 'kind' | 'bind'> {
  readonly params: Params;
  readonly fields: Readonly<Record<Field, ScalarType>>;
  readonly run: (...args: ArgumentsOf<Params>) => Readonly<Record<NoInfer<Field>, Value>> | undefined;
}

/** A function that fills several columns, which are named after it and its first argument. */
export function severalResults<const Params extends readonly Parameter[], Field extends string>(
  record: Several<Params, Field>,
): ScalarFunction {
  const { name, params, fields, run } = record;
  const names = Object.keys(fields) as Field[];
  const inOrder = (...args: ArgumentsOf<Params>): Value[] | undefined => {
    const results = run(...args);
    return results && names.map((field) => results[field]);
  };
  return overloaded({
    ...record,
    doc: `${record.doc} Its columns are ${names.map((field) => `\`${field}\``).join(', ')}.`,
    overloads: [
      {
        params,
        build: (args, site): Tuple => ({
          kind: 'tuple',
          values: call('dynamic', inOrder as Callee['run'], args),
          fields: names.map((field) => ({ name: `${name}_${site.argNames[0] ?? ''}_${field}`, type: fields[field] })),
        }),
      },
    ],
  });
}

/** Named results as a property bag. */
export function bagOf(results: Readonly<Record<string, Dynamic>> | undefined): Dynamic {
  return results ? new Map(Object.entries(results)) : null;
}
