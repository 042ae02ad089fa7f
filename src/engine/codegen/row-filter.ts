/**
 * A test that holds for some rows and not for others costs the processor a wrong guess for many of them, which is
 * slower than the test itself. So these loops have no branch on its outcome. Each part of an `and` has a loop of its
 * own, which reads only the rows that passed the parts before it. Parts that are ranges of one column go first, through
 * a `Sieve`, for as long as many rows are left.
 */
import { type Batch, Selection } from '../../columns/batch.js';
import { grown } from '../../columns/int-arrays.js';
import { Sieve } from '../../columns/sieve.js';
import { type Code, forEachRow, js } from '../../core/codegen.js';
import type { Run } from '../plan/run.js';
import { type Scalar, Varies } from '../plan/scalar.js';
import { isTrue } from './emitter.js';
import { createEmitter } from './kernels.js';
import { Meter } from './meter.js';
import { compileRangeTest, type RangeTest } from './range-test.js';

/** Tests `length` rows, leaves those that pass in `chosen`, and gives their number. */
type Stage = (batch: Batch, run: Run, chosen: Int32Array, length: number) => number;

/** A part of an `and`. Each of its forms is compiled when it is first needed. */
interface Part {
  readonly test: Scalar;
  /** Null if it is no range. */
  asRange: RangeTest | null | undefined;
  overAll: Stage | undefined;
  overChosen: Stage | undefined;
  /** Whether the sieve has applied it to the batch at hand. */
  isSifted: boolean;
}

/** The sieve tests this many rows in the time that a loop takes for one. With fewer left than that share, the loop wins. */
const SIFTED_ROWS = 12;

/** The rows of a batch that pass a test. One instance serves batch after batch. */
export class RowFilter {
  /** The numbers of the rows that last passed, unless all did. */
  rows = new Int32Array(0);
  private readonly parts: readonly Part[];
  private readonly selection = new Selection();
  private sieve: Sieve | undefined = undefined;

  constructor(predicate: Scalar) {
    this.parts = partsOf(predicate).map((test) => ({
      test,
      asRange: undefined,
      overAll: undefined,
      overChosen: undefined,
      isSifted: false,
    }));
  }

  apply(batch: Batch, run: Run): Batch {
    const { parts } = this;
    const { length } = batch;
    const rows = (this.rows = grown(this.rows, length));
    const sieve = Sieve.suits(length) ? (this.sieve ??= new Sieve()) : undefined;
    let count = sieve ? this.sift(sieve, batch, run) : length;
    for (let place = 0; place < parts.length && count > 0; place++) {
      const part = parts[place];
      if (sieve && part.isSifted) continue;
      const stage =
        count === length
          ? (part.overAll ??= compileStage(part.test, overAll))
          : (part.overChosen ??= compileStage(part.test, overChosen));
      count = stage(batch, run, rows, count);
    }
    return count === length ? batch : this.selection.of(batch, rows, count);
  }

  private sift(sieve: Sieve, batch: Batch, run: Run): number {
    const { length } = batch;
    let count = length;
    sieve.start(length);
    for (const part of this.parts) {
      if (part.asRange === undefined) part.asRange = compileRangeTest(part.test) ?? null;
      const left = count > 0 ? part.asRange?.(sieve, batch, run, count * SIFTED_ROWS <= length) : undefined;
      part.isSifted = left !== undefined;
      count = left ?? count;
    }
    if (count > 0 && count < length) sieve.list(this.rows, count);
    return count;
  }
}

/** Tests of the same columns stay together, as the two of `between` do: they may share work, or a random number. */
function partsOf(predicate: Scalar): Scalar[] {
  const [left, right] = predicate.args;
  const splits = predicate.kind === 'and' && predicate.varies !== Varies.perRow && left.soleColumn !== right.soleColumn;
  return splits ? [...partsOf(left), ...partsOf(right)] : [predicate];
}

/** `repeat` makes a loop of code that sets `passes` for a `row`. */
function compileStage(test: Scalar, repeat: (test: Code) => Code): Stage {
  const emitter = createEmitter();
  emitter.line(js`passes = ${isTrue(emitter.emit(test))};`);
  const loop = emitter.loop(new Meter(test), js``, repeat);
  return emitter.slots.compile(js`(batch, run, chosen, length) => { let count = 0; ${loop} return count; }`);
}

function overAll(test: Code): Code {
  return forEachRow(js`length`, keeping(test));
}

function overChosen(test: Code): Code {
  return forEachRow(js`length`, js`const candidate = chosen[row]; { const row = candidate; ${keeping(test)} }`);
}

function keeping(test: Code): Code {
  return js`let passes; ${test} chosen[count] = row; count = (count + passes) | 0;`;
}
