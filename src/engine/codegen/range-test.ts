import type { Batch } from '../../columns/batch.js';
import { type Column, layoutOf } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import type { Sieve } from '../../columns/sieve.js';
import { MAX_LONG, MIN_LONG } from '../../values/number.js';
import type { Run } from '../plan/run.js';
import { boundOf, conjunctsOf, nodesOf, type Scalar } from '../plan/scalar.js';
import { compileColumn, compileValue, ROWS_PER_CODE } from './kernels.js';
import { entriesOf, soleCodedInput } from './per-entry.js';

/** Applies a test to a sieve, and gives the number of rows that are left, or nothing to leave the test to a loop. */
export type RangeTest = (sieve: Sieve, batch: Batch, run: Run, areFewLeft: boolean) => number | undefined;

const BYTE_CODES = 256;

type Ordered = number | bigint;

interface Order {
  readonly least: Ordered;
  readonly most: Ordered;
  /** The nearest value on one side. */
  beside(value: Ordered, side: 1 | -1): Ordered;
}

const real = new Float64Array(1);
const realBits = new BigInt64Array(real.buffer);

function realBeside(value: number, side: 1 | -1): number {
  if (value === 0) return side * Number.MIN_VALUE;
  real[0] = value;
  // Beyond an infinity lies NaN, which no value reaches.
  realBits[0] += BigInt(side * Math.sign(value));
  return real[0];
}

const ORDERS: Readonly<Record<string, Order | undefined>> = {
  int32: { least: -(2 ** 31), most: 2 ** 31 - 1, beside: (value: number, side) => value + side },
  int64: { least: MIN_LONG, most: MAX_LONG, beside: (value: bigint, side) => value + BigInt(side) },
  float64: { least: Number.NEGATIVE_INFINITY, most: Number.POSITIVE_INFINITY, beside: realBeside },
};

/** A test as a range of one column's numbers or codes, if it can be one. */
export function compileRangeTest(test: Scalar): RangeTest | undefined {
  return soleCodedInput(test)?.kind === 'column' ? overCodes(test) : overNumbers(test);
}

/** A test of one coded column has an outcome for each code. Often one code passes, as for `Device == "pump-7"`. */
function overCodes(test: Scalar): RangeTest {
  const kernel = compileColumn(test);
  // A call might fail on an entry that none of the rows has.
  const takesAnyEntry = nodesOf([test]).every(({ kind }) => kind !== 'call' && kind !== 'columnwise');
  return (sieve, batch, run, areFewLeft) => {
    if (areFewLeft) return undefined;
    const small = batch.small?.(test.soleColumn);
    if (small && takesAnyEntry) {
      // Its few entries are tested sooner than the column is widened to see which of them occur.
      const size = Math.min(small.dictionary.size, BYTE_CODES);
      const outcomes = kernel(entriesOf(small.dictionary, rowRange(size).subarray(0, size)), run);
      return keepPassing(outcomes, size, (first, last) => sieve.keepSmall(small, first, last));
    }
    const picked = kernel.picked?.(batch, run);
    if (picked?.codeCount === undefined || picked.codeCount * ROWS_PER_CODE > batch.length) return undefined;
    const codes = { layout: 'coded', values: picked.rows, validity: null } as const;
    return keepPassing(picked.column, picked.codeCount, (first, last) =>
      small ? sieve.keepSmall(small, first, last) : sieve.keep(codes, first, last),
    );
  };
}

/** Gives nothing unless the codes that pass are one range. */
function keepPassing(byCode: Column, count: number, keep: (first: number, last: number) => number): number | undefined {
  // A null's slot holds zero. A code that no row has may have either outcome.
  const outcomes = (byCode.values as Uint8Array).subarray(0, count);
  const [first, last] = [outcomes.indexOf(1), outcomes.lastIndexOf(1)];
  if (first < 0) return 0;
  return outcomes.subarray(first, last).includes(0) ? undefined : keep(first, last);
}

function overNumbers(test: Scalar): RangeTest | undefined {
  const conjuncts = conjunctsOf(test);
  const bounds = conjuncts.flatMap((conjunct) => boundOf(conjunct) ?? []);
  if (bounds.length < conjuncts.length || test.soleColumn < 0) return undefined;
  const order = ORDERS[layoutOf[bounds[0].column.type]];
  if (!order) return undefined;
  const ends = bounds.map(({ operator, value }) => ({ operator, valueIn: compileValue(value) }));
  return (sieve, batch, run, areFewLeft) => {
    const small = batch.small?.(test.soleColumn);
    if (areFewLeft && !small) return undefined;
    let { least: low, most: high } = order;
    for (const { operator, valueIn } of ends) {
      const value = valueIn(run) as Ordered | null;
      if (value === null || Number.isNaN(value)) return 0;
      const end = operator === '>' ? order.beside(value, 1) : operator === '<' ? order.beside(value, -1) : value;
      if (!operator.startsWith('<') && !(end <= low)) low = end;
      if (!operator.startsWith('>') && !(end >= high)) high = end;
      if (!(low <= high)) return 0;
    }
    return small ? sieve.keepSmall(small, low, high) : sieve.keep(batch.column(test.soleColumn), low, high);
  };
}
