import type { Batch, Picked } from '../../columns/batch.js';
import { type Column, isClearCode, layoutOf } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import { type Code, forEachRow, joinCode, js, Slots } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import { startCall } from '../plan/call-time.js';
import type { Run } from '../plan/run.js';
import { type Callee, type Comparison, isUniform, type Scalar } from '../plan/scalar.js';
import { CALL_COST, COST_BETWEEN_CHECKS, costOfDynamic, type Meter } from './meter.js';

export interface ColumnKernel {
  (batch: Batch, run: Run): Column;
  /** The result as chosen rows of another column, where the kernel would end by copying those. */
  picked?(batch: Batch, run: Run): Picked | undefined;
}

/** A subexpression that is worked out before the loop, as a column. */
export interface Precomputed {
  readonly kernel: ColumnKernel;
  /** Set when the column has a row for each dictionary entry of this input column, not for each row. */
  readonly byCodeOf?: Scalar;
}

/** A value in generated code. When it is null, `value` is a harmless placeholder of the same JavaScript type. */
export interface Operand {
  readonly value: Code;
  /** Absent when the value cannot be null. */
  readonly isNull?: Code;
  /** The placeholder is zero, as in a column. */
  readonly isZeroIfNull?: boolean;
  /** Where a coded value lies. Its `value` is then unpacked only by the code that uses it. */
  readonly entry?: Entry;
}

export interface Entry {
  readonly dictionary: Code;
  readonly code: Code;
}

interface Block {
  readonly lines: Code[];
  readonly operands: Map<Scalar, Operand>;
  readonly parent?: Block;
}

/** V8 keeps a bigint in a register only while it comes from, and goes to, a typed array: these are that array. */
const scratch = new BigInt64Array(1);
const scratchWords = new Int32Array(scratch.buffer);

const comparisons: Record<Comparison, Code> = {
  '==': js`===`,
  '!=': js`!==`,
  '<': js`<`,
  '<=': js`<=`,
  '>': js`>`,
  '>=': js`>=`,
};

function placeholder(type: ScalarType): Code {
  if (type === 'string') return js`''`;
  if (type === 'bool') return js`false`;
  if (layoutOf[type] === 'coded') return js`null`;
  return layoutOf[type] === 'int64' ? js`0n` : js`0`;
}

function anyNull(operands: readonly Operand[]): Code | undefined {
  const flags = operands.flatMap(({ isNull }) => isNull ?? []);
  return flags.length > 0 ? js`(${joinCode(flags, js` || `)})` : undefined;
}

/** Nulls are tested first, since the processor guesses that outcome well, and the value's then needs no branch. */
export function isTrue({ value, isNull }: Operand): Code {
  return isNull ? js`(!${isNull} && ${value})` : value;
}

/**
 * Writes one loop over `batch` for a whole expression. The code may use `batch`, `run`, `row`, and the 64-bit
 * `scratch` with its two `scratchWords`.
 */
export class LoopEmitter {
  readonly slots = new Slots();
  private readonly prologue: Block = { lines: [], operands: new Map() };
  private block: Block = { lines: [], operands: new Map(), parent: this.prologue };
  private readonly inputs = new Map<number, number>();
  private nextId = 0;
  /** Also before the loop, where a call is made once. */
  private callsAtAll = false;
  /** Those that the loop makes for a row. */
  private callCount = 0;

  constructor(private readonly precompute: (scalar: Scalar) => Precomputed | undefined) {
    this.beforeLoop(js`const scratch = ${this.slots.add(scratch)}, scratchWords = ${this.slots.add(scratchWords)};`);
  }

  beforeLoop(line: Code): void {
    this.prologue.lines.push(line);
  }

  line(line: Code): void {
    this.block.lines.push(line);
  }

  /** A name for what is worked out before the loop. */
  once(code: Code): Code {
    const name = this.freshName();
    this.beforeLoop(js`const ${name} = ${code};`);
    return name;
  }

  define(code: Code): Code {
    const name = this.freshName();
    this.line(js`const ${name} = ${code};`);
    return name;
  }

  /** A row of any column. */
  read(type: ScalarType, column: Code, row: Code, mayHaveNulls: boolean): Operand {
    return this.readInput(type, this.declareInput(type, column), row, mayHaveNulls);
  }

  /** Has `emit` give this operand for an expression. */
  assume(scalar: Scalar, operand: Operand): void {
    this.block.operands.set(scalar, operand);
  }

  freshName(): Code {
    return js`v${this.nextId++}`;
  }

  /** The statements of the loop and of what comes before it. Only a loop with calls uses the meter. */
  loop(
    meter: Meter,
    lastBeforeLoop: Code = js``,
    repeat = (body: Code): Code => forEachRow(js`batch.length`, body),
  ): Code {
    const first = this.callsAtAll ? js`${this.slots.add(startCall)}(run);` : js``;
    const lines = js`${first} ${this.prologue.lines}`;
    const rows = js`${lastBeforeLoop} ${repeat(js`${this.block.lines}`)}`;
    if (this.callCount === 0) return js`${lines} ${rows}`;
    return js`${lines} const meter = ${this.slots.add(meter)}; let cost = 0; meter.start(run); ${rows} meter.stop(run);`;
  }

  emit(scalar: Scalar): Operand {
    for (let block: Block | undefined = this.block; block; block = block.parent) {
      const known = block.operands.get(scalar);
      if (known) return known;
    }
    const current = this.block;
    if (isUniform(scalar)) this.block = this.prologue;
    const operand = this.emitNew(scalar);
    this.block.operands.set(scalar, operand);
    this.block = current;
    return operand;
  }

  /** Emits the tests of a choice, and has `emitResult` write the code of each branch. */
  emitBranches({ args }: Scalar, emitResult: (result: Scalar) => void): void {
    const label = this.freshName();
    const branches = this.nested(() => {
      for (let index = 0; index + 1 < args.length; index += 2) {
        const holds = isTrue(this.emit(args[index]));
        this.line(js`if (${holds}) { ${this.nested(() => emitResult(args[index + 1]))} break ${label}; }`);
      }
      emitResult(args[args.length - 1]);
    });
    this.line(js`${label}: { ${branches} }`);
  }

  /** An expression that is worked out only where `key` differs from what it was the last time. */
  unlessRepeated(key: Code, expression: Code): Code {
    const [lastKey, lastResult] = [this.freshName(), this.freshName()];
    this.beforeLoop(js`let ${lastKey}, ${lastResult};`);
    return js`(${key} === ${lastKey} ? ${lastResult} : (${lastKey} = ${key}, ${lastResult} = ${expression}))`;
  }

  private nested(write: () => void): Code[] {
    const outer = this.block;
    const inner: Block = { lines: [], operands: new Map(), parent: outer };
    this.block = inner;
    write();
    this.block = outer;
    return inner.lines;
  }

  private emitNew(scalar: Scalar): Operand {
    const precomputed = this.precompute(scalar);
    if (precomputed) return this.emitPrecomputed(scalar.type, precomputed);
    switch (scalar.kind) {
      case 'literal':
        return this.emitLiteral(scalar.type, scalar.value);
      case 'column':
        return this.readInput(scalar.type, this.inputFor(scalar.index, scalar.type), js`row`);
      case 'perRun':
        return this.fromNullable(scalar.type, js`${this.slots.add([scalar.read])}[0](run)`);
      case 'call':
        return this.emitCall(scalar, scalar);
      case 'inline': {
        const args = scalar.args.map((arg) => this.emit(arg));
        const values = args.map((arg) => arg.value);
        const memory = scalar.createMemory ? [this.slots.add(scalar.createMemory())] : [];
        const value = this.define(scalar.value(...values, ...memory));
        const ownNull = scalar.nullIf ? [{ value, isNull: js`(${scalar.nullIf(value, ...values)})` }] : [];
        const isNull = anyNull([...args, ...ownNull]);
        return { value, isNull: isNull && this.define(isNull), isZeroIfNull: scalar.keepsZero && args[0].isZeroIfNull };
      }
      case 'compare':
        return this.emitComparison(scalar.operator, scalar.args);
      case 'and':
      case 'or':
        return this.emitLogic(scalar.kind, scalar.args);
      case 'isNull':
        return { value: this.emit(scalar.args[0]).isNull ?? js`false` };
      case 'choice':
        return this.emitChoice(scalar);
      case 'window':
      case 'columnwise':
        throw new Error('A function of whole columns must be precomputed.');
    }
  }

  private emitLiteral(type: ScalarType, value: unknown): Operand {
    if (value === null) return { value: placeholder(type), isNull: js`true` };
    if (layoutOf[type] === 'int64') {
      return { value: this.define(js`${this.slots.add(BigInt64Array.of(value as bigint))}[0]`) };
    }
    return { value: this.define(this.slots.add(value)) };
  }

  private inputFor(index: number, type: ScalarType): number {
    const input = this.inputs.get(index) ?? this.declareInput(type, js`batch.column(${index})`);
    this.inputs.set(index, input);
    return input;
  }

  private declareInput(type: ScalarType, column: Code): number {
    const input = this.nextId++;
    this.slots.specialize([type]);
    const parts =
      layoutOf[type] === 'coded'
        ? js`words: codes${input}, dictionary: dictionary${input}`
        : js`values: values${input}, validity: validity${input}`;
    this.beforeLoop(js`const { ${parts} } = ${column};`);
    return input;
  }

  private readInput(type: ScalarType, input: number, row: Code, mayHaveNulls = true): Operand {
    if (layoutOf[type] === 'coded') {
      const entry = { dictionary: js`dictionary${input}`, code: this.define(js`codes${input}[${row}]`) };
      const value = this.unlessRepeated(entry.code, js`${entry.dictionary}.get(${entry.code})`);
      return { value, entry, isNull: type === 'string' ? undefined : js`${entry.dictionary}.isNull(${entry.code})` };
    }
    return {
      value: this.define(js`values${input}[${row}]${type === 'bool' ? js` !== 0` : js``}`),
      isNull: mayHaveNulls ? this.define(isClearCode(js`validity${input}`, row)) : undefined,
      isZeroIfNull: true,
    };
  }

  private emitPrecomputed(type: ScalarType, { kernel, byCodeOf }: Precomputed): Operand {
    // Wrapped, since a kernel is called once a batch and need not be part of the loop's identity.
    const input = this.declareInput(type, js`${this.slots.add([kernel])}[0](batch, run)`);
    if (!byCodeOf) return this.readInput(type, input, js`row`);
    return this.readInput(type, input, this.define(js`codes${this.inputFor(byCodeOf.soleColumn, byCodeOf.type)}[row]`));
  }

  private fromNullable(type: ScalarType, code: Code): Operand {
    if (type === 'string') return { value: this.define(js`(${code}) ?? ''`) };
    const result = this.define(js`(${code}) ?? null`);
    const isNull = js`(${result} === null)`;
    if (layoutOf[type] === 'coded') return { value: result, isNull };
    const value = js`${result} ?? ${placeholder(type)}`;
    return { value: this.define(layoutOf[type] === 'int64' ? js`(scratch[0] = ${value}, scratch[0])` : value), isNull };
  }

  private emitCall({ type, args: scalars }: Scalar, { run, runPacked, acceptsNulls, isVolatile }: Callee): Operand {
    const args = scalars.map((arg) => this.emit(arg));
    const entry = args[0]?.entry;
    if (runPacked && entry) return this.emitPackedCall(type, runPacked, entry);
    const values = args.map(({ value, isNull }) => (acceptsNulls && isNull ? js`${isNull} ? null : ${value}` : value));
    const invocation = js`${this.slots.add(run)}(${joinCode(isVolatile ? [js`run`, ...values] : values, js`, `)})`;
    const skip = acceptsNulls ? undefined : anyNull(args);
    const result = this.fromNullable(type, skip ? js`${skip} ? null : ${invocation}` : invocation);
    this.callsAtAll = true;
    if (this.block !== this.prologue) this.countCost([...args, result], [...scalars.map((arg) => arg.type), type]);
    return result;
  }

  private emitPackedCall(type: ScalarType, run: Callee['runPacked'], { dictionary, code }: Entry): Operand {
    const result = this.fromNullable(type, js`${this.slots.add(run)}(${dictionary}, ${code})`);
    this.callsAtAll = true;
    if (this.block !== this.prologue) {
      this.callCount++;
      this.addCost([js`+ ${dictionary}.sizeOf(${code})`]);
    }
    return result;
  }

  /** A call costs by the size of what it takes and gives. One on numbers alone is short, and needs no check. */
  private countCost(operands: readonly Operand[], types: readonly ScalarType[]): void {
    this.callCount++;
    if (types.every((type) => layoutOf[type] !== 'coded')) return;
    const sizes = operands.flatMap(({ value }, index) => {
      if (types[index] === 'string') return js`+ ${value}.length`;
      return types[index] === 'dynamic' ? js`+ ${this.slots.add(costOfDynamic)}(${value})` : [];
    });
    this.addCost(sizes);
  }

  private addCost(sizes: readonly Code[]): void {
    this.line(js`if ((cost += ${CALL_COST} ${sizes}) >= ${COST_BETWEEN_CHECKS}) { cost = 0; meter.check(run); }`);
  }

  private emitComparison(operator: Comparison, args: readonly Scalar[]): Operand {
    const [left, right] = args.map((arg) => this.emit(arg));
    const eitherNull = anyNull([left, right]);
    const test = this.comparisonTest(operator, args, left, right);
    if (!eitherNull) return { value: this.define(test) };
    if (operator !== '==' && operator !== '!=') return { value: this.define(test), isNull: this.define(eitherNull) };
    // One null is unequal to anything. Two nulls give null.
    return {
      value: this.define(operator === '==' ? js`!${eitherNull} && ${test}` : js`${eitherNull} || ${test}`),
      isNull: left.isNull && right.isNull && this.define(js`${left.isNull} && ${right.isNull}`),
    };
  }

  private comparisonTest(operator: Comparison, args: readonly Scalar[], left: Operand, right: Operand): Code {
    const sign = comparisons[operator];
    if (args[0].type === 'decimal') return js`${left.value}?.comparedTo(${right.value} ?? 0) ${sign} 0`;
    const mayCompareBytes = (left.entry || right.entry) && (operator === '==' || operator === '!=');
    const [one, other] = mayCompareBytes
      ? [left.entry ?? this.entryOf(args[0]), right.entry ?? this.entryOf(args[1])]
      : [];
    if (one && other) return js`${one.dictionary}.equals(${one.code}, ${other.dictionary}, ${other.code}) ${sign} true`;
    return js`${left.value} ${sign} ${right.value}`;
  }

  private entryOf(scalar: Scalar): Entry | undefined {
    if (scalar.kind !== 'literal') return undefined;
    const dictionary = new Dictionary(scalar.type);
    return { dictionary: this.slots.add(dictionary), code: js`${dictionary.append(scalar.value)}` };
  }

  private emitLogic(kind: 'and' | 'or', [leftScalar, rightScalar]: readonly Scalar[]): Operand {
    const decides = ({ value, isNull }: Operand): Code =>
      isTrue({ value: kind === 'or' ? value : js`!${value}`, isNull });
    const left = this.emit(leftScalar);
    const [isDecided, isUnknown] = [this.freshName(), this.freshName()];
    const callsBefore = this.callCount;
    let unknown: Code | undefined;
    const rest = this.nested(() => {
      const right = this.emit(rightScalar);
      unknown = anyNull([left, right]);
      this.line(js`${isDecided} |= ${decides(right)}; ${unknown ? js`${isUnknown} = ${unknown};` : js``}`);
    });
    // Without calls, the right side costs less than a branch that depends on the data.
    const guard = this.callCount === callsBefore ? js`` : js`if (${isDecided} === 0)`;
    this.line(js`let ${isDecided} = ${decides(left)} | 0, ${isUnknown} = false; ${guard} { ${rest} }`);
    return {
      value: this.define(js`${isDecided} ${kind === 'or' ? js`!==` : js`===`} 0`),
      isNull: unknown && this.define(js`${isUnknown} && ${isDecided} === 0`),
    };
  }

  private emitChoice(scalar: Scalar): Operand {
    const [value, isNull] = [this.freshName(), this.freshName()];
    const isWide = layoutOf[scalar.type] === 'int64';
    const target = isWide ? js`scratch[0]` : value;
    this.line(js`let ${value} = ${placeholder(scalar.type)}, ${isNull} = false;`);
    this.emitBranches(scalar, (branch) => {
      const result = this.emit(branch);
      this.line(js`${target} = ${result.value}; ${isNull} = ${result.isNull ?? js`false`};`);
    });
    return { value: isWide ? this.define(target) : value, isNull: scalar.type === 'string' ? undefined : isNull };
  }
}
