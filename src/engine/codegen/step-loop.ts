/**
 * One loop adds each row to several aggregates. In V8 every read or write of a typed array costs about the same, so
 * the gain is in what is not written down in between: arguments that are plain arithmetic, the rows that a filter or
 * a join picked, and, for one key of texts, the rows' groups. The loop is compiled for each form that its inputs take.
 */
import type { Batch } from '../../columns/batch.js';
import { type Column, layoutOf } from '../../columns/column.js';
import { type Code, forEachRow, js } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import type { Accumulator, Step } from '../plan/aggregate.js';
import type { Run } from '../plan/run.js';
import { isUniform, nodesOf, type Scalar } from '../plan/scalar.js';
import { LoopEmitter, type Operand } from './emitter.js';
import type { Computed } from './kernels.js';
import { Meter } from './meter.js';

/** An aggregate that has a step. */
export interface Stepper {
  /** The index of its accumulator in the aggregation. */
  readonly place: number;
  readonly step: Step;
  readonly argument: Scalar | undefined;
  /** All its arguments. */
  readonly args: Computed;
}

/** How the loop learns a row's group: from a list, by the code of its key, or since all rows have the same. */
type Grouped = 'listed' | 'byCode' | 'together';

type Loop = (
  accumulators: readonly Accumulator[],
  run: Run,
  start: number,
  stop: number,
  groups: Int32Array | number,
  codes?: Int32Array,
) => number;

/** A column that the loop reads: one of the batch or, with `args`, a whole argument that is worked out before it. */
interface Input {
  readonly type: ScalarType;
  readonly index: number;
  readonly args?: Computed;
  /** The expressions that stand for it. */
  readonly scalars: Scalar[];
}

/** A shorter batch is not worth a loop of its own form. */
const FEWEST_ROWS = 256;
const UNROLLED_LENGTH = 9000;
/** The picking of an input that is read row by row, with no list. */
const UNPICKED = -1;

export class StepLoop {
  private readonly inputs: Input[] = [];
  /** For the batch at hand: each input's column, and the different lists by which rows are picked from them. */
  private readonly columns: Column[] = [];
  private readonly pickings: Int32Array[] = [];
  private pickingCount = 0;
  /** For each input, its picking and then whether it may have nulls. Last comes the picking of the key. */
  private readonly form: Int32Array;
  private readonly loopsByForm = new Map<string, Partial<Record<Grouped, Loop>>>();
  private loops: Partial<Record<Grouped, Loop>> | undefined;

  constructor(private readonly steppers: readonly Stepper[]) {
    for (const { argument, args } of steppers) {
      const columns = argument && layoutOf[argument.type] !== 'coded' ? plainColumnsOf(argument) : undefined;
      if (argument && !columns) this.inputs.push({ type: argument.type, index: 0, args, scalars: [argument] });
      for (const column of columns ?? []) this.readColumn(column);
    }
    this.form = new Int32Array(2 * this.inputs.length + 1);
  }

  /** Comes first for each batch. `keyRows` are those by which the codes for `addByCode` are picked. */
  begin(batch: Batch, run: Run, keyRows?: Int32Array): void {
    const { inputs, steppers } = this;
    const isLong = batch.length >= FEWEST_ROWS;
    for (let place = 0; place < steppers.length; place++) steppers[place].args.over(batch, run);
    this.pickingCount = 0;
    for (let place = 0; place < inputs.length; place++) {
      const { index, args } = inputs[place];
      const source: Batch = args ?? batch;
      const picked = isLong ? source.picked?.(index) : undefined;
      const column = (this.columns[place] = picked?.column ?? source.column(index));
      this.setForm(2 * place, this.pickingOf(picked?.rows));
      this.setForm(2 * place + 1, isLong && column.validity === null ? 0 : 1);
    }
    this.setForm(2 * inputs.length, this.pickingOf(keyRows));
  }

  /** Row `i` belongs to group `groups[i]`. */
  add(accumulators: readonly Accumulator[], run: Run, start: number, end: number, groups: Int32Array): void {
    this.loop('listed')(accumulators, run, start, end, groups);
  }

  addToGroup(accumulators: readonly Accumulator[], run: Run, start: number, end: number, group: number): void {
    this.loop('together')(accumulators, run, start, end, group);
  }

  /** `known` has the group of each code, plus one. It stops at a row whose code has none, and gives that row. */
  addByCode(accumulators: readonly Accumulator[], run: Run, end: number, known: Int32Array, codes: Int32Array): number {
    return this.loop('byCode')(accumulators, run, 0, end, known, codes);
  }

  /** Comes last for each batch. */
  end(accumulators: readonly Accumulator[], groupCount: number): void {
    const { steppers } = this;
    for (let index = 0; index < steppers.length; index++)
      accumulators[steppers[index].place].settle?.(steppers[index].args, groupCount);
  }

  private readColumn(scalar: Scalar): void {
    const input = this.inputs.find(({ index, args }) => !args && index === scalar.soleColumn);
    if (input) input.scalars.push(scalar);
    else this.inputs.push({ type: scalar.type, index: scalar.soleColumn, scalars: [scalar] });
  }

  private pickingOf(rows: Int32Array | undefined): number {
    if (!rows) return UNPICKED;
    for (let place = 0; place < this.pickingCount; place++) if (this.pickings[place] === rows) return place;
    this.pickings[this.pickingCount] = rows;
    return this.pickingCount++;
  }

  private setForm(place: number, value: number): void {
    if (this.form[place] !== value) this.loops = undefined;
    this.form[place] = value;
  }

  private loop(grouped: Grouped): Loop {
    if (!this.loops) {
      const key = this.form.join();
      this.loopsByForm.set(key, (this.loops = this.loopsByForm.get(key) ?? {}));
    }
    return (this.loops[grouped] ??= this.compile(grouped));
  }

  private compile(grouped: Grouped): Loop {
    const { form } = this;
    const emitter = new LoopEmitter(() => undefined);
    const [columns, pickings] = [emitter.slots.add(this.columns), emitter.slots.add(this.pickings)];
    const picks = Array.from({ length: this.pickingCount }, (_, place) =>
      emitter.define(js`${emitter.once(js`${pickings}[${place}]`)}[row]`),
    );
    const rowIn = (picking: number): Code => picks[picking] ?? js`row`;
    if (grouped === 'together') emitter.beforeLoop(js`const group = groups;`);
    else if (grouped === 'listed') emitter.line(js`const group = groups[row];`);
    else
      emitter.line(
        js`const group = (groups[codes[${rowIn(form[form.length - 1])}]] - 1) | 0; if (group < 0) return row;`,
      );
    this.inputs.forEach(({ type, scalars }, place) => {
      const operand = emitter.read(type, js`${columns}[${place}]`, rowIn(form[2 * place]), form[2 * place + 1] === 1);
      for (const scalar of scalars) emitter.assume(scalar, operand);
    });
    const kept = this.steppers.flatMap((stepper) => emitStep(emitter, stepper, grouped === 'together'));
    // V8 would box a long that outlived a turn of the loop.
    const turns = {
      codeLength: UNROLLED_LENGTH,
      before: kept.map(({ variable, slot }) => js`let ${variable} = ${slot};`),
      after: kept.map(({ variable, slot }) => js`${slot} = ${variable};`),
    };
    const repeat = (body: Code): Code => (body.text ? forEachRow(js`stop`, body, js`start`, turns) : body);
    const loop = emitter.loop(new Meter(this), js``, repeat);
    return emitter.slots.compile(js`(accumulators, run, start, stop, groups, codes) => { ${loop} return stop; }`);
  }
}

/** Gives the parts of the state that are kept in variables from row to row, as those of a single group can be. */
function emitStep(
  emitter: LoopEmitter,
  { place, step, argument }: Stepper,
  isOneGroup: boolean,
): { variable: Code; slot: Code }[] {
  const once = (code: Code): Code => emitter.once(code);
  const accumulator = once(js`accumulators[${place}]`);
  const slots = step.stateTypes.map((_, index) => js`${once(js`${accumulator}.vectors[${index}].values`)}[group]`);
  emitter.slots.specialize(step.stateTypes);
  if (isOneGroup && step.forRows) {
    emitter.beforeLoop(step.forRows(slots, js`(stop - start)`));
    return [];
  }
  const variables = step.stateTypes.map((type) =>
    isOneGroup && (type === 'real' || step.isBranchFree) ? emitter.freshName() : undefined,
  );
  const state = slots.map((slot, index) => variables[index] ?? slot);
  const value: Operand = argument ? emitter.emit(argument) : { value: js`true` };
  emitter.line(js`step: { ${step.forRow({ ...value, state, accumulator, once })} }`);
  return variables.flatMap((variable, index) => (variable ? { variable, slot: slots[index] } : []));
}

/** The columns that an expression reads, if it is only arithmetic and logic on numbers: that is cheap to do in the loop. */
function plainColumnsOf(scalar: Scalar): Scalar[] | undefined {
  const parts = nodesOf([scalar], isUniform).filter((part) => !isUniform(part));
  const isCostly = ({ kind, type }: Scalar): boolean =>
    layoutOf[type] === 'coded' || kind === 'call' || kind === 'columnwise' || kind === 'window';
  return parts.some(isCostly) ? undefined : parts.filter(({ kind }) => kind === 'column');
}
