import { type Batch, batchOf, type Picked } from '../../columns/batch.js';
import { type Column, layoutOf, NO_DICTIONARY, valueAt } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { type Code, js } from '../../core/codegen.js';
import { invalid } from '../../core/errors.js';
import { seededRandom } from '../../core/random.js';
import type { Value } from '../../values/value.js';
import { Run } from '../plan/run.js';
import { isInColumn, isUniform, literal, NO_COLUMN, type Scalar, Varies } from '../plan/scalar.js';
import { type ColumnKernel, LoopEmitter, type Operand, type Precomputed } from './emitter.js';
import { Meter } from './meter.js';
import { oncePerEntry, soleCodedInput } from './per-entry.js';

export type { ColumnKernel };

/** Work for each code of a dictionary pays off in a batch that is this much longer. */
export const ROWS_PER_CODE = 4;

/** An expression as a loop. The column that it gives is valid until its next call. */
export function compileColumn(scalar: Scalar): ColumnKernel {
  const { soleColumn } = scalar;
  if (scalar.kind === 'column') {
    const passing: ColumnKernel = (batch) => batch.column(soleColumn);
    passing.picked = (batch) => batch.picked?.(soleColumn);
    return passing;
  }
  const input = isInColumn(scalar) ? undefined : soleCodedInput(scalar);
  if (input) return compileByEntry(scalar, input);
  return precompute(scalar)?.kernel ?? compileLoop(scalar, precompute);
}

/** For a loop that does more with its expressions than store them. */
export function createEmitter(): LoopEmitter {
  return new LoopEmitter(precompute);
}

/** A column that a `Computed` works out. */
interface Cell {
  /** The scalar reads this one's source. */
  readonly owner: Computed;
  readonly scalar: Scalar;
  kernel: ColumnKernel | undefined;
  column: Column | undefined;
  /** The owner's turn in which the column was worked out. */
  turn: number;
}

/** Expressions over a batch, each worked out when it is first asked for. One instance serves batch after batch. */
export class Computed implements Batch {
  length = 0;
  /** For each column, its cell, or the column of the input that it just passes on. */
  private readonly origins: readonly (Cell | number)[];
  private turn = 0;
  private input: Batch = this;
  private run: Run = CONSTANT_RUN;

  /** With `below`, the scalars read what that makes of the input. */
  constructor(
    scalars: readonly Scalar[],
    private readonly below?: Computed,
  ) {
    this.origins = scalars.map((scalar) => {
      if (scalar.kind === 'column') return below ? below.origins[scalar.index] : scalar.index;
      return { owner: this, scalar, kernel: undefined, column: undefined, turn: 0 };
    });
  }

  over(input: Batch, run: Run): this {
    for (let layer: Computed | undefined = this; layer !== undefined; layer = layer.below) {
      layer.input = input;
      layer.run = run;
      layer.length = input.length;
      layer.turn++;
    }
    return this;
  }

  column(index: number): Column {
    const origin = this.origins[index];
    return typeof origin === 'number' ? this.input.column(origin) : origin.owner.workOut(origin);
  }

  picked(index: number): Picked | undefined {
    const origin = this.origins[index];
    if (typeof origin === 'number') return this.input.picked?.(origin);
    const { turn, below, input, run } = origin.owner;
    if (origin.turn === turn) return undefined;
    return (origin.kernel ??= compileColumn(origin.scalar)).picked?.(below ?? input, run);
  }

  private workOut(cell: Cell): Column {
    if (cell.turn !== this.turn || cell.column === undefined) {
      cell.column = (cell.kernel ??= compileColumn(cell.scalar))(this.below ?? this.input, this.run);
      cell.turn = this.turn;
    }
    return cell.column;
  }
}

const ONE_ROW = batchOf([], 1);
/** For expressions that use neither the time nor chance. */
export const CONSTANT_RUN = new Run(0n, seededRandom(0));
CONSTANT_RUN.limitsCalls = true;

/** An expression that reads no column. */
export function compileValue(scalar: Scalar): (run: Run) => Value {
  if (scalar.kind === 'literal') return () => scalar.value;
  if (scalar.isWindowed) throw invalid('A window function needs rows, and cannot give a single value.');
  const kernel = compileColumn(scalar);
  return (run) => valueAt(kernel(ONE_ROW, run), 0);
}

/** The expression as a literal, if nothing can change its value. */
export function folded(scalar: Scalar): Scalar {
  if (scalar.kind === 'literal' || scalar.soleColumn !== NO_COLUMN || scalar.varies !== Varies.never) return scalar;
  return literal(scalar.type, compileValue(scalar)(CONSTANT_RUN));
}

function precompute(scalar: Scalar): Precomputed | undefined {
  if (scalar.kind === 'window') return { kernel: (batch) => batch.column(scalar.index) };
  if (scalar.kind === 'columnwise') {
    const args = new Computed(scalar.args);
    const compute = scalar.create();
    return { kernel: (batch, run) => compute(args.over(batch, run)) };
  }
  const input = soleCodedInput(scalar);
  if (!input) return undefined;
  if (input.kind !== 'column') return { kernel: compileByEntry(scalar, input) };
  const { index } = input;
  const perEntry = compilePerEntry(scalar, input);
  return { kernel: (batch, run) => perEntry(batch.column(index), batch.length, run), byCodeOf: input };
}

/** A function of one coded input, which is worked out for its entries and then given to its rows. */
function compileByEntry(scalar: Scalar, input: Scalar): ColumnKernel {
  const perEntry = compilePerEntry(scalar, input);
  const inputKernel = compileColumn(input);
  const output = new Vector(scalar.type);
  const kernel: ColumnKernel = (batch, run) => {
    const column = inputKernel(batch, run);
    return output.gather(perEntry(column, batch.length, run), column.words, batch.length);
  };
  // Any other input would be worked out again if the rows were then asked for as well.
  if (input.kind !== 'column') return kernel;
  let byInnerCode: Vector | undefined;
  kernel.picked = (batch, run) => {
    const inner = inputKernel.picked?.(batch, run);
    if (inner?.codeCount === undefined || inner.codeCount * ROWS_PER_CODE > batch.length) {
      const column = inputKernel(batch, run);
      return { column: perEntry(column, batch.length, run), rows: column.words, codeCount: column.dictionary.size };
    }
    // The input is itself a function of a coded column, as the parts of a `parse` are, and so is the result.
    const { column, rows, codeCount } = inner;
    byInnerCode ??= new Vector(scalar.type);
    return { column: byInnerCode.gather(perEntry(column, codeCount, run), column.words, codeCount), rows, codeCount };
  };
  return kernel;
}

function compilePerEntry(scalar: Scalar, input: Scalar): ReturnType<typeof oncePerEntry> {
  const entries: Precomputed = { kernel: (batch) => batch.column(0) };
  const loop = compileLoop(scalar, (part) => (part === input && part.kind !== 'column' ? entries : undefined));
  return oncePerEntry(scalar.type, loop);
}

function compileLoop(scalar: Scalar, precomputeParts: typeof precompute): ColumnKernel {
  const emitter = new LoopEmitter(precomputeParts);
  emitter.slots.specialize([scalar.type]);
  const output = new Vector(scalar.type);
  emitter.beforeLoop(js`const output = ${emitter.slots.add(output)}; output.reset(batch.length);`);
  emitStore(emitter, scalar);
  const meter = new Meter(scalar, output.layout === 'coded' ? output : undefined);
  const loop = emitter.loop(meter, js`const { values: results, dictionary } = output;`);
  return emitter.slots.compile(js`(batch, run) => { ${loop} return output; }`);
}

function emitStore(emitter: LoopEmitter, scalar: Scalar): void {
  if (scalar.kind === 'choice') {
    emitter.emitBranches(scalar, (result) => emitStore(emitter, result));
    return;
  }
  const operand = emitter.emit(scalar);
  const { value, isNull } = operand;
  if (layoutOf[scalar.type] === 'coded') emitter.line(js`results[row] = ${codeOf(emitter, scalar, operand)};`);
  else {
    const store = js`results[row] = ${value}${scalar.type === 'bool' ? js` ? 1 : 0` : js``};`;
    emitter.line(isNull ? js`if (${isNull}) output.setNull(row); else ${store}` : store);
  }
}

/** Puts a value in the output's dictionary. One that many rows share, and that may be large, is put there once. */
function codeOf(emitter: LoopEmitter, scalar: Scalar, { value, isNull, entry }: Operand): Code {
  if (entry) {
    const { dictionary: source, code } = entry;
    return emitter.unlessRepeated(code, js`dictionary.internPacked(${source}.arena.view, ${source}.starts[${code}])`);
  }
  const interned = js`dictionary.intern(${value})`;
  if (scalar.kind === 'literal' && scalar.type === 'string') {
    const last = emitter.slots.add({ dictionary: NO_DICTIONARY, code: 0 });
    return js`(${last}.dictionary === dictionary || (${last}.code = ${interned}, ${last}.dictionary = dictionary), ${last}.code)`;
  }
  // Zero and minus zero are the only values that `===` confuses.
  const key = js`(typeof ${value} === 'number' ? NaN : ${value})`;
  const code = scalar.type === 'dynamic' || isUniform(scalar) ? emitter.unlessRepeated(key, interned) : interned;
  return isNull ? js`${isNull} ? 0 : ${code}` : code;
}
